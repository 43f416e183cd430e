"""Find the copies among many pictures without comparing each with every other.

Landmarks vote for the few pictures that have landmarks like them, and only those pairs are compared.
Every picture votes again when the set changes, so that the result owes nothing to earlier sets.
"""

from collections.abc import Sequence
from itertools import compress

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse import coo_array
from scipy.spatial import KDTree

from phytolab.data.grouping.cut_outs import fill_marks, find_cut_outs
from phytolab.data.grouping.landmarks import PER_PHOTO, Landmarks, find_landmarks, rough_warp
from phytolab.data.grouping.memory import Memory
from phytolab.data.grouping.overlay import grey, same_picture
from phytolab.data.shelf import Row
from phytolab.output.terminal import track
from phytolab.parallel import in_threads

DIMENSIONS = 24
NEIGHBOURS = 5
LEAF_SIZE = 64
# The search may miss many a nearest neighbour, since a few of a copy's landmarks are enough to name it.
SLACK = 10
MIN_VOTES = 1.5
SUSPECTS = 3
SAMPLE = 2000
BATCH = 10_000


def find_copies(pictures: Sequence[np.ndarray]) -> list[set[int]]:
    """The families of square thumbnails that show one picture, by their places in the sequence."""
    memory = Memory(pictures)
    marks = memory.of_each("marks", _marks, "Looking for copies")
    padded = zip(marks.whole("points"), marks.whole("sift"), marks.values("count"), strict=True)
    landmarks = [Landmarks(points[:count], sift[:count]) for points, sift, count in padded]
    families = DisjointSet(place for place, own in enumerate(landmarks) if own.usable)
    tried: set[tuple[int, int]] = set()

    def judge(pair: tuple[int, int]) -> tuple[tuple[int, int], bool]:
        first, second = pair
        warp = rough_warp(landmarks[first], landmarks[second])
        return pair, warp is not None and same_picture(pictures[first], pictures[second], warp)

    heads = voters = list(families)
    while voters and len(heads) > 1:
        sizes = {head: families.subset_size(head) for head in heads}
        pairs = [pair for pair in _suspects(landmarks, heads, voters) if pair not in tried]
        tried.update(pairs)
        known, judged = memory.verdicts(pairs), {}
        for pair in compress(pairs, known):
            families.merge(*pair)
        new = [pair for pair, same in zip(pairs, known, strict=True) if same is None]
        apart = (pair for pair in track(new, "Comparing") if not families.connected(*pair))
        for pair, same in in_threads(judge, apart):
            judged[pair] = same
            if same:
                families.merge(*pair)
        memory.keep(judged)
        # In a large family every landmark's neighbours are its own kin, who hide the other relatives.
        # So each that has grown votes again, with one member standing for every family.
        heads = sorted(min(family) for family in families.subsets())
        voters = [head for head in heads if families.subset_size(head) > max(sizes[head], 2)]
    for pair in find_cut_outs(pictures, marks):
        for place in pair:
            families.add(place)
        families.merge(*pair)
    return [family for family in families.subsets() if len(family) > 1]


def _marks(picture: np.ndarray) -> Row:
    found = find_landmarks(grey(picture))
    count = len(found.points)
    padded = {name: np.resize(rows, (PER_PHOTO, rows.shape[1])) for name, rows in vars(found).items()}
    return {"count": count, **padded, **fill_marks(picture)}


def _suspects(landmarks: list[Landmarks], among: list[int], voters: list[int]) -> list[tuple[int, int]]:
    """Each picture's likeliest copies, as pairs, the likeliest first."""
    tree = KDTree(_shortened([landmarks[place] for place in among]), LEAF_SIZE)
    owners = np.repeat(among, [len(landmarks[place].points) for place in among]).astype(np.int32)

    def search(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        distances, found = tree.query(tree.data[rows], NEIGHBOURS + 1, eps=SLACK)
        # A landmark's vote counts as far as its neighbour stands out from the next best.
        weights = 1 - (distances[:, :-1] / (distances[:, -1:] + 1e-9)) ** 2
        return owners[found[:, :-1]].ravel(), weights.astype(np.float32).ravel()

    # In the tree's own order, each search finds its leaves still in the processor's cache.
    asking = tree.indices[np.isin(owners[tree.indices], voters)]
    batches = np.array_split(asking, len(asking) // BATCH + 1)
    answers = track(in_threads(search, batches), "Matching landmarks", len(batches))
    named, weights = map(np.concatenate, zip(*answers, strict=True))
    votes = coo_array((weights, (np.repeat(owners[asking], NEIGHBOURS), named)), shape=(len(landmarks),) * 2)
    return _best_pairs((votes + votes.T).tocoo())


def _best_pairs(votes: coo_array) -> list[tuple[int, int]]:
    table = pd.DataFrame({"own": votes.row, "other": votes.col, "votes": votes.data})
    table = table[(table["own"] != table["other"]) & (table["votes"] >= MIN_VOTES)]
    best = table.sort_values("votes", ascending=False, kind="stable").groupby("own").head(SUSPECTS)
    return list(dict.fromkeys(map(tuple, np.sort(best[["own", "other"]].to_numpy()).tolist())))


def _shortened(landmarks: list[Landmarks]) -> np.ndarray:
    """All the looks, along the few directions in which they differ most."""
    sample = np.vstack([marks.unhanded() for marks in landmarks[:SAMPLE]])
    directions = np.linalg.eigh(np.cov(sample.T))[1][:, -DIMENSIONS:].astype(np.float32)
    return np.vstack([marks.unhanded() @ directions for marks in landmarks], dtype=float)
