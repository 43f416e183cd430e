"""How well `phytolab review` orders doubtful labels, beside cleanlab, and new photos, beside chance.

    python benchmarks/review.py flipped DATA OUT [--sets coffee weeds]
    python benchmarks/review.py labelling DATA OUT

DATA holds the sets and their reference folds. A whole `fit` for each trial would take days, so the model is
its ridge alone, on frozen features that OUT keeps. OUT also gets a table. `flipped` needs cleanlab.
"""

from collections.abc import Callable, Iterator
from itertools import islice, product
from pathlib import Path
from typing import Annotated

import cyclopts
import numpy as np
import pandas as pd
from frozen_features import ASPECTS, SUBJECT, FrozenSet, frozen_set

from phytolab.audits.next_labels import teaching_order
from phytolab.audits.suspects import Opinion, suspects
from phytolab.data.target import Target, Targets
from phytolab.evaluation.calibration import fit_calibration
from phytolab.fusion.ridge import Ridge
from phytolab.output.terminal import track

FLIPPED, LOOKED_AT = 0.05, 0.07
ROUND, MOST, RANDOM = 50, 600, 1000  # labels
INNER_FOLDS = 5
SEVERAL = cyclopts.Parameter(consume_multiple=True)
ORDERS: dict[str, Callable[[np.ndarray, np.ndarray], Iterator[int]]] = {
    "phytolab": teaching_order,
    "margin": lambda uncertainty, _: iter(np.argsort(-uncertainty)),
}

app = cyclopts.App(help=__doc__)


@app.command
def flipped(
    data: Path, out: Path, *, sets: Annotated[tuple[str, ...], SEVERAL] = tuple(ASPECTS), seeds: int = 20
) -> None:
    """The share of flipped labels at the head of the list."""
    rows = []
    for name in sets:
        photos = frozen_set(data, name, out)
        for table in out_of_fold(photos, [with_flips(photos.table["label"], seed) for seed in range(seeds)]):
            wrong, head = (table["label"] != photos.table["label"]).to_numpy(), int(LOOKED_AT * len(table))
            for order, places in rankings(photos.target, table):
                rows.append({"set": name, "order": order, "found": wrong[places[:head]].sum() / wrong.sum()})
    summarise(rows, out / "review_flipped.csv")


def with_flips(labels: pd.Series, seed: int) -> pd.Series:
    random, (numbers, classes) = np.random.default_rng(seed), pd.factorize(labels, sort=True)
    rows = random.choice(len(labels), round(FLIPPED * len(labels)), replace=False)
    numbers[rows] += random.integers(1, len(classes), len(rows))
    return pd.Series(classes[numbers % len(classes)])


def out_of_fold(photos: FrozenSet, trials: list[pd.Series]) -> Iterator[pd.DataFrame]:
    """Each trial's answers. They are outputs of one ridge, and so share nothing but its penalty."""
    target, table = photos.target, photos.table
    truth = np.hstack([target.truth(labels) for labels in trials])
    scores = np.empty_like(truth)
    for fold in track(sorted(set(table["fold"])), "Fitting"):
        out = (table["fold"] == fold).to_numpy()
        ridge = Ridge().fit(photos.features[~out], truth[~out], groups=table["group"].to_numpy()[~out])
        scores[out] = ridge.scores(photos.features[out])
    for labels, outputs in zip(trials, np.hsplit(scores, len(trials)), strict=True):
        calibration = fit_calibration(target, outputs, target.truth(labels))
        yield table.assign(label=labels, **calibration.columns(target, outputs))


def rankings(target: Target, table: pd.DataFrame) -> Iterator[tuple[str, np.ndarray]]:
    from cleanlab.filter import find_label_issues
    from cleanlab.rank import get_label_quality_scores

    yield "phytolab", pd.Index(table["path"]).get_indexer(suspects(Targets((target,)), table).table["path"])
    given = target.truth(table["label"]).argmax(axis=1), table[target.probability_columns].to_numpy()
    quality = get_label_quality_scores(*given)
    yield "cleanlab, its issues first", np.lexsort([quality, ~find_label_issues(*given, n_jobs=1)])
    yield "cleanlab, default score", quality.argsort()
    yield "cleanlab, margin", get_label_quality_scores(*given, method="normalized_margin").argsort()


@app.command
def labelling(
    data: Path, out: Path, *, folds: Annotated[tuple[int, ...], SEVERAL] = (2, 3, 4), seeds: int = 4
) -> None:
    """Accuracy on a held-out fold of weeds by the number of labels, which are chosen among the others."""
    photos, rows = frozen_set(data, "weeds", out), []
    for fold, seed in track(list(product(folds, range(seeds))), "Labelling"):
        scored = (photos.table["fold"] == fold).to_numpy()
        pool = np.random.default_rng([seed, fold]).permutation(np.flatnonzero(~scored))
        models = {name: rounds(photos, pool, order) for name, order in ORDERS.items()}
        models["random"] = ((n, learned(photos, pool[:n])) for n in (*range(100, MOST + 1, 100), RANDOM))
        for order, each in models.items():
            for labels, ridge in each:
                answers = ridge.scores(photos.features[scored]).argmax(axis=1)
                accuracy = photos.truth[scored, answers].mean()
                rows.append({"order": order, "labels": labels, "accuracy": accuracy})
    summarise(rows, out / "review_labelling.csv")


def rounds(
    photos: FrozenSet, pool: np.ndarray, order: Callable[[np.ndarray, np.ndarray], Iterator[int]]
) -> Iterator[tuple[int, Ridge]]:
    """The first round is random, since there is no model yet."""
    labelled = pool[:ROUND]
    while True:
        yield len(labelled), (ridge := learned(photos, labelled))
        if len(labelled) >= MOST:
            return
        rest = np.setdiff1d(pool, labelled)
        chosen = order(uncertainty(photos, ridge, labelled, rest), photos.features[rest, :SUBJECT])
        labelled = np.append(labelled, rest[list(islice(chosen, ROUND))])


def learned(photos: FrozenSet, rows: np.ndarray, penalty: float | None = None) -> Ridge:
    groups = photos.table["group"].to_numpy()[rows]
    return Ridge(penalty).fit(photos.features[rows], photos.truth[rows], groups=groups)


def uncertainty(photos: FrozenSet, ridge: Ridge, labelled: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Calibrated out of fold on the labelled photos."""
    target, outputs = photos.target, np.empty_like(photos.truth[labelled])
    for fold in range(INNER_FOLDS):
        out = np.arange(len(labelled)) % INNER_FOLDS == fold
        outputs[out] = learned(photos, labelled[~out], ridge.penalty_).scores(photos.features[labelled[out]])
    calibration = fit_calibration(target, outputs, photos.truth[labelled])
    answers = pd.DataFrame(calibration.columns(target, ridge.scores(photos.features[rows])))
    return Opinion(target, answers).uncertainty


def summarise(rows: list[dict[str, object]], file: Path) -> None:
    """Of each row's last value, in per cent: the mean and the deviation over the trials."""
    *keys, figure = (trials := pd.DataFrame(rows))
    table = (100 * trials.groupby(keys, sort=False)[figure].agg(["mean", "std"])).round(1)
    table.to_csv(file)
    print(table.to_string())


if __name__ == "__main__":
    app()
