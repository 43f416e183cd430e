"""Whether two thumbnails, laid over each other, show the same picture."""

from functools import cache

import cv2
import numpy as np

# A turned copy has made-up corners, so only a disc is compared. Radii are shares of the side.
DISC = 0.45
NEVER_FILLED = 0.28
MIN_OVERLAP = 0.15

MIN_AGREEMENT = 0.95
# Two leaves on one background agree nearly everywhere, so the worst patches count on their own.
WORST_PERCENT = 3
MIN_WORST_AGREEMENT = 0.8
# Loose, since augmentation shifts hues, and may take all colour away.
MIN_COLOUR_AGREEMENT = 0.7
COLOURLESS = 2
# Squared grey levels of detail that JPEG and resampling make up.
NOISE = 1.0
# Added noise is forgiven up to this many times its usual energy, but most of the detail must be left.
GRAIN_PEAKS = 2.5
MIN_NOISY_AGREEMENT = 0.6

_OPPONENT_COLOURS = np.array([[1, 0.5], [-1, 0.5], [0, -1]], np.float32)
_FEW_STEPS = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 1e-3)


def same_picture(first: np.ndarray, second: np.ndarray, rough: np.ndarray) -> bool:
    """`rough` is an affine map from the first thumbnail to the second, good to a pixel or two."""
    if abs(np.linalg.det(rough[:, :2])) < 1:  # the closer view is shrunk, since nothing can add detail
        first, second, rough = second, first, cv2.invertAffineTransform(rough)
    warp = _refined(first, second, rough)
    if warp is None:
        return False
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    second = cv2.warpAffine(second, warp, first.shape[:2], flags=flags, borderMode=cv2.BORDER_REPLICATE)
    shared = _shared(first, second, warp)
    return bool(shared.mean() >= MIN_OVERLAP) and agree(first, second, shared)


def agree(first: np.ndarray, second: np.ndarray, shared: np.ndarray) -> bool:
    """Whether two thumbnails that lie over each other differ only in light and noise, where `shared`."""
    one, other = (_colours(picture[shared]) for picture in (first, second))
    if min(one.std(), other.std()) < COLOURLESS:
        first, second = (cv2.cvtColor(grey(picture), cv2.COLOR_GRAY2RGB) for picture in (first, second))
    elif (one * other).mean() < MIN_COLOUR_AGREEMENT * one.std() * other.std():
        return False
    # Brightening burns detail out, which can be done to the dimmer picture but not undone in the other.
    dim, bright = sorted((first, second), key=lambda picture: picture[shared].sum())
    return _details_agree(_relit(dim, bright, shared), bright, shared)


def grey(picture: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)


def _refined(first: np.ndarray, second: np.ndarray, warp: np.ndarray) -> np.ndarray | None:
    """Faint and strong edges get an equal say, or a black corner would decide the fit."""
    details = [_detail(picture, np.ones(picture.shape[:2], np.float32)) for picture in (first, second)]
    fixed, moving = (detail / np.sqrt(_blurred(detail**2, 2) + 4 * NOISE) for detail in details)
    disc = _disc(len(first), DISC)
    try:
        return cv2.findTransformECC(fixed, moving, warp.copy(), cv2.MOTION_AFFINE, _FEW_STEPS, disc, 1)[1]
    except cv2.error:  # OpenCV's way to say that the two have nothing in common
        return None


def _shared(first: np.ndarray, second: np.ndarray, warp: np.ndarray) -> np.ndarray:
    """The pixels that both pictures took from the scene."""
    side = len(first)
    corners = np.array([[0, 0, side, side], [0, side, 0, side], [1, 1, 1, 1]])
    # Where nothing moved, as on a tripod, the corners are real, and the leaf may lie in one.
    still = np.abs(warp @ corners - corners[:2]).max() < 1
    disc = _disc(side, 1 if still else DISC)
    both = disc & cv2.warpAffine(disc, warp, disc.shape, flags=cv2.WARP_INVERSE_MAP)
    blank = [(levels < 6) | (levels > 251) for levels in map(grey, (first, second))]
    filled = (blank[0] ^ blank[1]) & (1 - _disc(side, NEVER_FILLED))
    return both > cv2.dilate(filled, np.ones((5, 5), np.uint8))


def _colours(pixels: np.ndarray) -> np.ndarray:
    """Red against green and yellow against blue, about their means."""
    colours = pixels @ _OPPONENT_COLOURS
    return colours - colours.mean(axis=0)


def _relit(picture: np.ndarray, model: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """The picture with its channels mixed as in the model, and then given the model's histograms."""
    pixels = np.column_stack([picture[shared], np.ones(shared.sum())])
    mix = np.linalg.solve(pixels.T @ pixels + np.eye(4), pixels.T @ model[shared])
    picture = cv2.transform(picture, mix.T)
    tables = []
    for own, wanted in zip(picture[shared].T, model[shared].T, strict=True):
        counts = np.bincount(own, minlength=256)
        ranks = (np.cumsum(counts) - (counts + 1) // 2).clip(max=len(own) - 1)
        tables.append(np.sort(wanted, kind="stable")[ranks])
    return cv2.LUT(picture, np.dstack(tables))


def _details_agree(first: np.ndarray, second: np.ndarray, shared: np.ndarray) -> bool:
    one, other = (_detail(picture, shared.astype(np.float32)) for picture in (first, second))
    difference = _blurred((one - other) ** 2, 2.5)[shared]
    own, others = (_blurred(detail**2, 2.5)[shared] for detail in (one, other))
    energy = own + others
    # Added noise differs everywhere alike, and adds to one picture alone. Another leaf does neither.
    grain = min(np.median(difference), 1.5 * abs(np.median(own - others)))
    noisy = 1 - difference / (energy + NOISE)
    agreement = 1 - (difference - GRAIN_PEAKS * grain).clip(0) / (energy + NOISE)
    # A plain background agrees with any other, and proves nothing.
    evidence = energy / (energy + NOISE)
    return bool(
        noisy @ evidence > MIN_NOISY_AGREEMENT * evidence.sum()
        and agreement @ evidence > MIN_AGREEMENT * evidence.sum()
        and 100 * np.mean(agreement < MIN_WORST_AGREEMENT) <= WORST_PERCENT
    )


def _detail(picture: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Veins, spots and edges: the picture without its shading. Nothing outside the mask bleeds in."""
    levels = grey(picture) * mask
    fine, coarse = (_blurred(levels, sigma) / (_blurred(mask, sigma) + 1e-6) for sigma in (0.8, 2))
    return (fine - coarse) * mask


def _blurred(values: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(values, (0, 0), sigma)


@cache
def _disc(side: int, radius: float) -> np.ndarray:
    return (np.hypot(*(np.indices((side, side)) - (side - 1) / 2)) < radius * side).astype(np.uint8)
