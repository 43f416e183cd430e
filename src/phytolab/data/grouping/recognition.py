"""Whether a photo is one of those that fingerprints were taken of, or a copy of one.

A fingerprint cannot be turned or cropped, so the photo is: it is sampled through a warp, which takes the
spot x + iy of the original to a x + b y + c. Two searches suggest originals and warps; the grid decides.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from phytolab.data.grouping.detail import blurred, detail, levels, sample
from phytolab.data.grouping.fills import find_fill
from phytolab.data.grouping.fingerprints import COARSE, FINE, GRID, RINGS, digest, read_fingerprints

SHORTLIST = 16
SUSPECTS = 3
MIN_RING_AGREEMENT = 0.55
HARMONICS = 8
STEPS = 4
DISC = 29  # a copy that was moved has made-up corners, so only spots this near the middle count
MIN_DETAIL = 0.25
NOISE_MARGIN = 1.3
MIN_CUT_AWAY = 0.25
# Standard deviations above chance: few spots may all agree by luck with one of 50,000 fingerprints.
MIN_SIGNIFICANCE = 7

POSES = np.array([(turn, hand * 1j * turn, 0) for hand in (1, -1) for turn in (1, 1j, -1, -1j)])
"""The warps of the flips and quarter turns."""

_TURNS = 2 * RINGS.shape[1]
_DENSE_RINGS = np.abs(RINGS[:, :1]) * np.exp(2j * np.pi * np.arange(_TURNS) / _TURNS)


@dataclass(frozen=True)
class _Tolerance:
    wrong: float
    """The share of spots that may differ."""
    wrong_in_a_patch: float
    """Two leaves on one background agree nearly everywhere, so the worst patch counts on its own."""
    clear: float
    """How much of a spot's surroundings must be free of any fill for it to count."""


_STRICT = _Tolerance(wrong=0.06, wrong_in_a_patch=0.15, clear=0.97)
# Most of a cut-out lies near its edge, where the original's bits still felt the background.
_FOR_CUT_OUTS = _Tolerance(wrong=0.15, wrong_in_a_patch=0.4, clear=0.6)


@dataclass(frozen=True)
class _Detail:
    coarse: np.ndarray
    fine: np.ndarray
    noise: np.ndarray
    """In the units of `fine`."""
    trusted: np.ndarray
    """1 away from a fill."""
    tolerance: _Tolerance

    def signs_at(self, spots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which spots are lighter than their surroundings, and which are so beyond the noise."""
        fine = sample(self.fine, spots)
        sure = np.abs(fine) > np.maximum(MIN_DETAIL, NOISE_MARGIN * sample(self.noise, spots))
        return fine > 0, sure & (sample(self.trusted, spots) > self.tolerance.clear)


class Recogniser:
    def __init__(self, fingerprints: bytes) -> None:
        self._records = records = read_fingerprints(fingerprints)
        self._digests = set(records["digest"].tolist())
        self._grid_words = np.ascontiguousarray(records["grid"].copy().view(np.uint64).T)
        self._spectra = np.fft.rfft(_signs(records["rings"]).reshape(-1, *RINGS.shape))
        invariants = _invariants(self._spectra)
        # Photos of one set look alike. What they share tells none from another.
        self._usual = invariants.mean(axis=0)
        self._invariants = _unit(invariants - self._usual)

    def knows(self, thumbnail: np.ndarray, aspect: float) -> bool:
        """`aspect` is the photo's width over its height, before it was squashed to a thumbnail."""
        return digest(thumbnail) in self._digests or any(
            _fits(seen, warp, _signs(self._records["grid"][row]))
            for seen in _details(thumbnail)
            for search in (self._in_place(seen), self._moved(seen, aspect))
            for row, warp in search
        )

    def _in_place(self, seen: _Detail) -> Iterator[tuple[int, np.ndarray]]:
        """For each flip and quarter turn, the grid that differs least."""
        lighter, sure = np.packbits(seen.signs_at(_warped(GRID, POSES)), axis=-1)
        for pose, bits, mask in zip(POSES, lighter.view(np.uint64), sure.view(np.uint64), strict=True):
            wrong = np.bitwise_count((self._grid_words ^ bits[:, None]) & mask[:, None]).sum(0, np.uint16)
            if wrong.min() <= seen.tolerance.wrong * np.bitwise_count(mask).sum():
                yield int(wrong.argmin()), pose

    def _moved(self, seen: _Detail, aspect: float) -> Iterator[tuple[int, np.ndarray]]:
        """The rings most like those of some framing of the photo, each with the warp that fits best."""
        framings = _framings(aspect)
        rings = np.tanh(3 * sample(seen.coarse, _warped(_DENSE_RINGS, framings)))
        spectra = np.fft.rfft(rings.reshape(-1, *_DENSE_RINGS.shape))[..., : self._spectra.shape[-1]] / 2
        likeness = _unit(_invariants(spectra) - self._usual) @ self._invariants.T
        rows = np.argpartition(-likeness.max(axis=0), min(SHORTLIST, len(self._records)) - 1)[:SHORTLIST]
        framed = likeness[:, rows].argmax(axis=0)
        # The correlation of the rings at every turn, as they are and mirrored.
        products = [
            (spectra[framed] * own).sum(axis=1) for own in (self._spectra[rows].conj(), self._spectra[rows])
        ]
        agreement = np.hstack(list(np.fft.irfft(products, _TURNS)))
        for place in np.argsort(-agreement.max(axis=1))[:SUSPECTS]:
            mirrored, step = divmod(agreement[place].argmax(), _TURNS)
            axes = np.exp(2j * np.pi * step / _TURNS) * np.array([1, -1j if mirrored else 1j])
            across, down, shift = framings[framed[place]]
            record = self._records[rows[place]]
            signs = _signs(record["rings"])
            warp = _refined(
                seen.coarse, RINGS, signs, np.append(across * axes.real + down * axes.imag, shift)
            )
            if _unit(sample(seen.coarse, _warped(RINGS, warp))) @ _unit(signs) > MIN_RING_AGREEMENT:
                yield rows[place], _refined(seen.fine, GRID, _signs(record["grid"]), warp)


def _details(thumbnail: np.ndarray) -> Iterator[_Detail]:
    """Of the whole photo, then without what may have been painted over."""
    grey = levels(thumbnail)
    yield _detail(grey, np.ones_like(grey), _STRICT)
    if fill := find_fill(thumbnail):
        narrow, wide = ((blurred(fill.where, edge) < 0.03).astype(np.float32) for edge in (0.7, 1))
        yield _detail(grey, narrow, _STRICT)
        if fill.where.mean() > MIN_CUT_AWAY:
            yield from (_detail(grey, kept, _FOR_CUT_OUTS) for kept in (wide, narrow))


def _detail(grey: np.ndarray, kept: np.ndarray, tolerance: _Tolerance) -> _Detail:
    """Faint and strong detail get an equal say."""
    grain = _noise(grey, kept)
    coarse, fine = detail(grey, COARSE, kept), detail(grey, FINE, kept)
    coarse, scale = coarse / _strength(coarse, 4, 0.3 + grain), _strength(fine, 2, 0.5 + 2 * grain)
    return _Detail(coarse, fine / scale, grain / scale, blurred(kept, 1.2), tolerance)


def _fits(seen: _Detail, warp: np.ndarray, signs: np.ndarray) -> bool:
    spots = _warped(GRID, warp)
    lighter, sure = (flags.ravel() for flags in seen.signs_at(spots))
    # Where nothing moved, as on a tripod, the corners are real, and the leaf may lie in one.
    if np.abs(_warped(GRID, POSES) - spots).max(axis=1).min() > 1:
        sure &= np.maximum(np.abs(spots), np.abs(GRID.ravel())) < DISC
    wrong = sure & (lighter != (signs > 0))
    wrong_nearby, sure_nearby = (blurred(flags.reshape(GRID.shape), 2.2) for flags in (wrong, sure))
    return bool(
        wrong.sum() <= seen.tolerance.wrong * sure.sum()
        and (wrong_nearby < seen.tolerance.wrong_in_a_patch * (sure_nearby + 0.1)).all()
        and sure.sum() - 2 * wrong.sum() > MIN_SIGNIFICANCE * np.sqrt(sure.sum())
    )


def _refined(field: np.ndarray, spots: np.ndarray, signs: np.ndarray, warp: np.ndarray) -> np.ndarray:
    """Gauss-Newton steps towards the warp through which the field is some multiple of the signs."""
    down, across = np.gradient(field := np.tanh(1.5 * field))
    slopes, terms = across + 1j * down, _warped(spots, np.eye(3))
    for _ in range(STEPS):
        slope = sample(slopes, moved := warp @ terms)
        jacobian = np.vstack([slope.real * terms, slope.imag * terms, signs])
        step = np.linalg.solve(jacobian @ jacobian.T + 0.01 * np.eye(7), jacobian @ -sample(field, moved))
        warp = warp + step[:3] + 1j * step[3:6]
    return warp


@lru_cache(16)
def _framings(aspect: float) -> np.ndarray:
    """Warps near enough to the usual crops and turns, but for a turn and a mirror of the rings themselves."""
    zooms: dict[float, tuple[float, ...]] = dict.fromkeys((0.85, 0.92, 1, 1.3, 1.42), (0,))
    zooms |= {1.08: (-2.2, 0, 2.2), 1.18: (-5, -2.5, 0, 2.5, 5)}  # a crop is seldom from the middle
    warps = [
        (zoom, 1j * zoom, x + 1j * y)
        for zoom, shifts in zooms.items()
        for x in shifts
        for y in shifts
        if abs(x) + abs(y) < 7
    ]
    # Each turn with the original's width and height. Squashed to a square, an oblong's turn is a shear too.
    turns = [(angle, aspect, 1.0) for angle in np.radians(range(10, 180, 10)) if abs(aspect - 1) > 0.05]
    for angle in np.radians(range(-42, 43, 6)):  # on a canvas that grew to hold the corners
        cos, sin = np.cos(angle), abs(np.sin(angle))
        turns.append((angle, *np.linalg.solve([[cos, sin], [sin, cos]], [aspect, 1])))
    for angle, width, height in turns:
        cos, sin = np.cos(angle), np.sin(angle)
        if min(width, height) > 0.25:
            warps.append((width * (cos / aspect + 1j * sin), height * (-sin / aspect + 1j * cos), 0))
    return np.array(warps)


def _invariants(spectra: np.ndarray) -> np.ndarray:
    """How each ring's harmonics go with its neighbours', which no turn or mirror changes."""
    low = spectra[..., :HARMONICS]
    products = np.hstack([(low[:, gap:] * low[:, : len(RINGS) - gap].conj()).real for gap in range(3)])
    evened_out: np.ndarray = np.sign(products) * np.sqrt(np.abs(products))
    return evened_out.reshape(len(spectra), -1).astype(np.float32)


def _warped(spots: np.ndarray, warps: np.ndarray) -> np.ndarray:
    """A row of spots for each warp."""
    return np.asarray(warps @ np.array([spots.real.ravel(), spots.imag.ravel(), np.ones(spots.size)]))


def _strength(values: np.ndarray, sigma: float, floor: np.ndarray) -> np.ndarray:
    return np.asarray(np.sqrt(blurred(values**2, sigma) + floor**2))


def _noise(grey: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """About how far noise moves the fine detail. An edge is rough too, so the usual roughness caps it."""
    rough = np.pad(np.abs(np.diff(np.diff(grey, 2, axis=0), 2, axis=1)), 1, "edge")
    usual = np.median(rough[kept > 0]) if kept.any() else 0
    return np.asarray(0.1 * np.minimum(0.85 * blurred(rough, 2.5), 1.3 * usual))


def _signs(bits: np.ndarray) -> np.ndarray:
    return 2 * np.unpackbits(bits, axis=-1).astype(np.float32) - 1


def _unit(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-6))
