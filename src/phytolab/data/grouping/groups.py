"""Which photos are related, and so must stay on one side of a split."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from phytolab.data.cache import cached
from phytolab.data.grouping.copies import find_copies
from phytolab.data.grouping.detail import THUMBNAIL
from phytolab.data.grouping.memory import VERSION
from phytolab.data.grouping.names import crops_of_one_shot, named_copies
from phytolab.data.survey import Survey

BURST_SECONDS = 10
# A chain of bursts is cut if it is too long to show one leaf and holds too much of a class to split the rest.
LONG_SECONDS = 30
LONG_PHOTOS = 50
SWALLOWED_SHARE = 1 / 4
PIECE_SHARE = 1 / 10


@dataclass(frozen=True)
class Groups:
    """Group numbers, one per row of the survey, counted in the order of the paths."""

    copies: np.ndarray
    """The same picture, however disguised."""
    crops: np.ndarray
    """Named as parts of one shot."""
    bursts: np.ndarray
    """Chains of shots taken within seconds of each other."""
    related: np.ndarray
    """All of the above, joined."""
    cut: np.ndarray
    """No numbers: true for the photos of a chain of bursts that had to be cut into several groups."""
    next_shot: np.ndarray
    """For the last shot before such a cut, the row of the first after it; otherwise NaN."""


def find_groups(survey: Survey, labels: Sequence[str]) -> Groups:
    """Group the photos. Give "" as the label of a photo whose class must not sway the groups."""
    facts = survey.facts.assign(label=list(labels))
    paths = facts["path"].tolist()
    readable = facts[facts["problem"] == ""]
    by_path = np.array(sorted(range(len(paths)), key=paths.__getitem__))

    def numbered(*links: np.ndarray) -> np.ndarray:
        return _components(np.vstack(links), by_path)

    copies = np.vstack([_same_content(survey, readable), _chained(named_copies(paths, labels))])
    crops = _chained(crops_of_one_shot(paths))
    bursts = _bursts(readable)
    cut = _swallows_a_class(readable, numbered(copies, crops, bursts))
    doubtful = cut[bursts[:, 0]]
    firm = (copies, crops, bursts[~doubtful])
    related = numbered(*firm, _within_limits(bursts[doubtful], numbered(*firm), facts["label"]))
    before, after = bursts[related[bursts[:, 0]] != related[bursts[:, 1]]].T
    next_shot = np.full(len(paths), np.nan)
    next_shot[before] = after
    return Groups(numbered(copies), numbered(crops), numbered(bursts), related, cut, next_shot)


def _same_content(survey: Survey, photos: pd.DataFrame) -> np.ndarray:
    """Pairs of rows that are the same file, or look like copies."""
    # In the order of their content, so that names decide nothing.
    ordered = photos.sort_values("digest")
    repeated = ordered["digest"].duplicated().to_numpy()
    identical = np.column_stack([ordered.index[:-1], ordered.index[1:]])[repeated[1:]]
    distinct = ordered.index[~repeated].to_numpy()

    def build(folder: Path) -> None:
        np.save(folder / "links.npy", _chained(find_copies(list(survey.thumbnails[distinct]))))

    key = [list(ordered["digest"][distinct]), THUMBNAIL, VERSION]
    return np.vstack([identical, distinct[np.load(cached("copies", key, build) / "links.npy")]])


def _chained(families: Iterable[Iterable[int]]) -> np.ndarray:
    """Pairs of rows that link each family."""
    return np.array([pair for rows in families for pair in pairwise(rows)], dtype=int).reshape(-1, 2)


def _components(links: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Each row's connected component, numbered as they first appear in `order`."""
    graph = coo_array((np.ones(len(links)), links.T), shape=(len(order), len(order)))
    components = connected_components(graph, directed=False)[1]
    numbers = np.empty(len(order), dtype=int)
    numbers[order] = pd.factorize(components[order])[0]
    return numbers


def _bursts(photos: pd.DataFrame) -> np.ndarray:
    """Pairs of consecutive shots of one camera that are close in time, the closest first."""
    shots = photos.dropna(subset="taken").sort_values(["camera", "taken", "path"])
    gaps = shots.groupby("camera")["taken"].diff().to_numpy()[1:]
    pairs = np.column_stack([shots.index[:-1], shots.index[1:]])
    close = gaps <= BURST_SECONDS
    return pairs[close][np.argsort(gaps[close], kind="stable")]


def _swallows_a_class(photos: pd.DataFrame, chains: np.ndarray) -> np.ndarray:
    """For each row, whether its chain is long and holds too much of some class."""
    timed = photos.assign(chain=chains[photos.index]).dropna(subset="taken")
    times = timed.groupby("chain")["taken"]
    long = (times.transform("max") - times.transform("min") > LONG_SECONDS) | (
        times.transform("size") > LONG_PHOTOS
    )
    held = timed.groupby(["chain", "label"])["taken"].transform("size")
    greedy = (held > 1) & (held > SWALLOWED_SHARE * timed["label"].map(photos["label"].value_counts()))
    return np.isin(chains, timed.loc[long & greedy, "chain"])


def _within_limits(links: np.ndarray, groups: np.ndarray, labels: pd.Series) -> np.ndarray:
    """The links, taken in order, that keep each piece small. So a chain breaks at its longest pauses."""
    limits = (PIECE_SHARE * labels.value_counts()).clip(lower=1).to_dict()
    pieces = DisjointSet(groups[links.ravel()])
    held: dict[int, Counter[str]] = {group: Counter() for group in pieces}
    for group, label in zip(groups, labels, strict=True):
        if group in held:
            held[group][label] += 1
    kept = np.zeros(len(links), dtype=bool)
    for index, ends in enumerate(groups[links]):
        first, second = (pieces[end] for end in ends)
        joint = held[first] + held[second]
        if all(joint[label] <= limits[label] for label in held[first] & held[second]):
            pieces.merge(first, second)
            held[pieces[first]] = joint
            kept[index] = True
    return links[kept]
