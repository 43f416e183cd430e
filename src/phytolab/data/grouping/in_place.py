"""Which photo a cut-out may have been made from, if it has not moved but for a flip or a quarter turn.

A ragged edge leaves no landmark whole. But what is left of the photo lies where it lay, so what it shows at
fixed places serves as keys, and a key that few photos have is a vote for those few.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from phytolab.data.grouping.detail import detail, levels
from phytolab.data.grouping.fills import Fill

POSES = 8
SUSPECTS = 3
MIN_VOTES = 1.0
# A commoner key is dropped, which bounds the work for one cut-out however large the set is.
MOST_SHARING = 64

SIGMAS = (0.7, 1.5)
WINDOW = 4
COLOUR_STEP = 6
_KEY_BITS = WINDOW**2


def posed(picture: np.ndarray, pose: int) -> np.ndarray:
    """One of the flips and quarter turns."""
    return np.rot90(picture[:, ::-1] if pose >= 4 else picture, pose)


class KeyIndex:
    def __init__(self, keys: np.ndarray) -> None:
        """`keys` has a row for each picture, as it lies."""
        # Each column's keys lie above those of the one before. Sorted all at once, they would take gigabytes.
        self._keys, self._owners = map(np.concatenate, zip(*map(_rare, keys.T), strict=True))

    def suspects(self, place: int, keys: np.ndarray) -> list[tuple[int, int]]:
        """The likeliest other pictures, each with the pose that lays this one over it."""
        first, end = (self._keys.searchsorted(keys.ravel(), side) for side in ("left", "right"))
        sharing = end - first
        asked = np.arange(keys.size).repeat(sharing)
        owners = self._owners[(end - sharing.cumsum())[asked] + np.arange(len(asked))]
        named, which = np.unique(owners * POSES + asked // keys.shape[1], return_inverse=True)
        totals = np.bincount(which, sharing[asked].astype(np.float32) ** -0.5) * (named // POSES != place)
        best = np.argsort(-totals, kind="stable")[:SUSPECTS]
        return [divmod(int(suspect), POSES) for suspect in named[best[totals[best] >= MIN_VOTES]]]


def _rare(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those that few pictures share, in order, and the place of each."""
    owners = keys.argsort(kind="stable").astype(np.int32)
    distinct, sharing = np.unique(keys, return_counts=True)
    owners = owners[((distinct > 0) & (sharing <= MOST_SHARING)).repeat(sharing)]
    return keys[owners], owners


def keys_of(picture: np.ndarray, fill: Fill | None, poses: int = POSES) -> np.ndarray:
    """A row for each pose. A key also says where it was taken, and is 0 where the fill hides it."""
    left = ~fill.where if fill else np.ones(picture.shape[:2], bool)
    # Patterns of light and dark outlast a change of light, and single colours a mask full of holes.
    lighter = _cells(detail(levels(picture), SIGMAS, left.astype(np.float32))) > 0
    whole = _cells(left) == 4
    colours = left * (1 + (picture // COLOUR_STEP % 32) @ np.array([1, 32, 32**2], np.int32))
    keys = np.array(
        [
            np.append(_patterns(posed(lighter, n), posed(whole, n)), posed(colours, n)[1::4, 1::4])
            for n in range(poses)
        ]
    )
    return np.where(keys, keys + (np.arange(keys.shape[1]) << _KEY_BITS), 0).astype(np.int32)


def _cells(values: np.ndarray) -> np.ndarray:
    """The sums of 2 x 2 pixels."""
    rows = values[::2].astype(np.float32) + values[1::2]
    return np.asarray(rows[:, ::2] + rows[:, 1::2])


def _patterns(lighter: np.ndarray, whole: np.ndarray) -> np.ndarray:
    bits, usable = (
        sliding_window_view(cells[1:-1, 1:-1], (WINDOW, WINDOW))[::2, ::2].reshape(-1, _KEY_BITS)
        for cells in (lighter, whole)
    )
    return np.asarray(usable.all(axis=1) * (bits @ (1 << np.arange(_KEY_BITS))))
