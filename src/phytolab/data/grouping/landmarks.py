"""Spots of a thumbnail that can be found again after a flip, a turn, a crop or a change of light."""

from dataclasses import dataclass

import cv2
import numpy as np

PER_PHOTO = 64
MIN_LIKENESS = 0.85
MIN_AGREEING = 4
TOLERANCE_PIXELS = 1.5
MOST_ZOOM = 2.2

# SIFT describes 4 x 4 cells by 8 directions. A mirror reverses the rows of cells and the directions.
_MIRRORED = np.arange(128).reshape(4, 4, 8)[::-1, :, -np.arange(8)].ravel()


@dataclass(frozen=True)
class Landmarks:
    points: np.ndarray
    """(n, 2): x and y in the thumbnail."""
    sift: np.ndarray
    """(n, 128) bytes."""

    @property
    def usable(self) -> bool:
        return len(self.points) >= MIN_AGREEING

    def looks(self) -> np.ndarray:
        """Unit vectors that compare well by their dot product (RootSIFT)."""
        return np.sqrt(self.sift / self.sift.sum(axis=1, keepdims=True, dtype=np.float32).clip(1))

    def unhanded(self) -> np.ndarray:
        """The looks, each mirrored if need be to lean the same way, so that a flip does not change them."""
        looks = self.looks()
        leans = looks[:, :64].sum(axis=1) < looks[:, 64:].sum(axis=1)
        return np.where(leans[:, None], looks[:, _MIRRORED], looks)


def find_landmarks(grey: np.ndarray) -> Landmarks:
    # A thumbnail is sharp and nearly free of noise, so faint and fine spots count too.
    sift = cv2.SIFT.create(PER_PHOTO, 3, 0.004, 10, 1.0, cv2.CV_8U, True)
    spots, described = sift.detectAndCompute(grey, None)
    if not spots:
        return Landmarks(np.empty((0, 2), np.float32), np.empty((0, 128), np.uint8))
    # OpenCV keeps every spot that ties with the last, and on a regular pattern all do.
    return Landmarks(np.asarray(cv2.KeyPoint.convert(spots))[:PER_PHOTO], described[:PER_PHOTO])


def rough_warp(first: Landmarks, second: Landmarks) -> np.ndarray | None:
    """An affine map from the first thumbnail to the second, if enough landmarks agree on one."""
    looks, others = first.looks(), second.looks()
    best, most = None, MIN_AGREEING - 1
    for hand, likeness in ((1, looks @ others.T), (-1, looks @ others[:, _MIRRORED].T)):
        partners = likeness.argmax(axis=1)
        mutual = likeness.argmax(axis=0)[partners] == np.arange(len(looks))
        paired = mutual & (likeness.max(axis=1) > MIN_LIKENESS)
        if paired.sum() <= most:
            continue
        warp, agreeing = cv2.estimateAffine2D(
            first.points[paired],
            second.points[partners[paired]],
            ransacReprojThreshold=TOLERANCE_PIXELS,
            maxIters=100,
        )
        if warp is not None and agreeing.sum() > most and _plausible(warp[:, :2], hand):
            best, most = warp.astype(np.float32), agreeing.sum()
    return best


def _plausible(linear: np.ndarray, hand: int) -> bool:
    if not np.isfinite(linear).all():
        return False
    most, least = np.linalg.svd(linear, compute_uv=False)
    return bool(hand * np.linalg.det(linear) > 0 and 1 / MOST_ZOOM < least <= most < MOST_ZOOM)
