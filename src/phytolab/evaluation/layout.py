"""Photos laid out on a plane by t-SNE, so that those which a model finds alike lie close together.

Every run pays for this. On so few photos the exact method in NumPy is quicker than scikit-learn's.
"""

import numpy as np

from phytolab.models.verdicts import unit_length

MOST_PHOTOS = 1000
PERPLEXITY = 30
STEPS, EARLY_STEPS = 250, 70
EXAGGERATION = 12


def laid_out(embeddings: np.ndarray) -> np.ndarray:
    """Each photo's x and y. In a large set, all but a random sample get NaN."""
    places = np.full((len(embeddings), 2), np.nan, np.float32)
    sample = np.random.default_rng(0).permutation(len(embeddings))[:MOST_PHOTOS]
    places[sample] = _descend(_affinities(unit_length(embeddings[sample])))
    return places


def _affinities(points: np.ndarray) -> np.ndarray:
    """A Gaussian around each photo, as wide as takes in PERPLEXITY others. They are made mutual."""
    gaps = 1 - points @ points.T
    np.fill_diagonal(gaps, np.inf)
    count = min(3 * PERPLEXITY, len(points) - 1)
    nearest = np.argpartition(gaps, count - 1, axis=1)[:, :count]
    near = np.take_along_axis(gaps, nearest, axis=1).astype(np.float64)
    near -= near.min(axis=1, keepdims=True)
    log_sharpness = np.full((len(points), 1), 8.0)
    for step in 8 / 2 ** np.arange(14):  # a bisection for every photo at once
        weights = np.exp(-np.exp(log_sharpness) * near)
        weights /= weights.sum(axis=1, keepdims=True)
        entropy = -(weights * np.log(weights.clip(1e-30))).sum(axis=1, keepdims=True)
        log_sharpness += step * np.sign(entropy - np.log(count / 3))
    affinities = np.zeros_like(gaps)
    np.put_along_axis(affinities, nearest, weights * (weights > 1e-12), axis=1)  # smaller floats are slow
    return (affinities + affinities.T) / (2 * len(points))


def _descend(affinities: np.ndarray) -> np.ndarray:
    """At first the attraction is exaggerated, so that clusters can pass through each other."""
    places = np.random.default_rng(0).normal(0, 1e-2, (len(affinities), 2)).astype(np.float32)
    speed, ones = np.zeros_like(places), np.ones((len(places), 1), np.float32)
    closeness, forces = np.empty_like(affinities), np.empty_like(affinities)
    for step in range(STEPS):
        pull, momentum = (EXAGGERATION, 0.5) if step < EARLY_STEPS else (1, 0.85)
        squares = np.square(places).sum(axis=1, keepdims=True)
        np.matmul(
            np.hstack([places, squares, ones]), np.hstack([-2 * places, ones, squares + 1]).T, closeness
        )
        np.reciprocal(closeness, closeness)  # 1 / (1 + distance²)
        np.fill_diagonal(closeness, 0)
        np.multiply(closeness, -1 / (pull * closeness.sum()), forces)
        forces += affinities
        forces *= closeness
        totals = forces @ np.hstack([places, ones])
        speed = momentum * speed + len(places) * (totals[:, :2] - totals[:, 2:] * places)
        places += speed
    return places
