"""How well `phytolab review` orders doubtful labels, beside cleanlab, and new photos, beside chance.

    python benchmarks/review.py flipped OUT RUN... [--refit]
    python benchmarks/review.py labelling OUT RUN [--folds 2 3 4]

Each RUN is SET/fit, as benchmarks/fit.py leaves it. A whole fit for every trial would take hours, so the model
is the ridge of `fit` alone, on the run's frozen features, which OUT keeps. Needs `pip install cleanlab`.
"""

from collections.abc import Callable, Iterator
from itertools import islice, product
from pathlib import Path
from typing import Annotated

import cyclopts
import numpy as np
import pandas as pd
import torch
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores

import phytolab
from phytolab.audits.next_labels import teaching_order
from phytolab.audits.suspects import Opinion, suspects
from phytolab.data.target import Targets
from phytolab.evaluation.calibration import fit_calibration
from phytolab.fusion.ridge import Ridge
from phytolab.models.checkpoint import load_model
from phytolab.output.terminal import track
from phytolab.runs import Run, targets_of

FLIPPED, LOOKED_AT = 0.05, 0.07
START, ROUND, MOST, RANDOM = 50, 50, 600, 1000
SEVERAL = cyclopts.Parameter(consume_multiple=True)

app = cyclopts.App(help=__doc__)


@app.command
def flipped(out: Path, *runs: Path, seeds: int = 20, refit: bool = False) -> None:
    """The share of flipped labels at the head of the list. --refit makes a whole fit for each seed."""
    rows = []
    for run in map(Run, runs):
        targets, split = targets_of(run.metrics), run.split
        labels = [with_flips(split["label"], seed) for seed in range(seeds)]
        if refit:
            models = {
                "fit, flipped labels": [refitted(run, own, out, seed) for seed, own in enumerate(labels)]
            }
        else:
            models = {
                "ridge, flipped labels": list(ridge_answers(run, features_of(run, out), labels)),
                "fit, true labels": [run.predictions.assign(label=own) for own in labels],
            }
        for model, tables in models.items():
            for table in tables:
                wrong, head = (table["label"] != split["label"]).to_numpy(), int(LOOKED_AT * len(table))
                found = {
                    name: 100 * wrong[order[:head]].sum() / wrong.sum()
                    for name, order in orders(targets, table)
                }
                rows.append({"set": run.folder.parent.name, "probabilities": model} | found)
    trials = pd.DataFrame(rows).groupby(["set", "probabilities"], sort=False)
    print(trials.mean().assign(deviation=trials["phytolab"].std()).round(1).to_string())


def with_flips(labels: pd.Series, seed: int) -> pd.Series:
    random, (numbers, classes) = np.random.default_rng(seed), pd.factorize(labels, sort=True)
    rows = random.choice(len(labels), round(FLIPPED * len(labels)), replace=False)
    numbers[rows] += random.integers(1, len(classes), len(rows))
    return pd.Series(classes[numbers % len(classes)])


def ridge_answers(run: Run, features: np.ndarray, labels: list[pd.Series]) -> Iterator[pd.DataFrame]:
    """Out of fold. The trials are outputs of one ridge, and so share nothing but its penalty."""
    (target,), split = targets_of(run.metrics), run.split
    truth = np.hstack([target.truth(own) for own in labels])
    scores = np.empty_like(truth)
    for fold in track(sorted(set(split["fold"])), "Fitting"):
        out = (split["fold"] == fold).to_numpy()
        ridge = Ridge().fit(features[~out], truth[~out], groups=split["group"].to_numpy()[~out])
        scores[out] = ridge.scores(features[out])
    for own, outputs in zip(labels, np.hsplit(scores, len(labels)), strict=True):
        yield split.assign(
            label=own, **fit_calibration(target, outputs, target.truth(own)).columns(target, outputs)
        )


def refitted(run: Run, labels: pd.Series, out: Path, seed: int) -> pd.DataFrame:
    folder = out / f"{run.folder.parent.name}-{seed}"
    folder.mkdir(parents=True, exist_ok=True)
    run.split[["path", "group", "fold"]].assign(label=labels).to_csv(folder / "labels.csv", index=False)
    typed = (
        each for each in run.status["overrides"] if not each.startswith(("data.labels", "data.col", "output"))
    )
    return Run(
        phytolab.fit(*typed, f"data.labels={folder / 'labels.csv'}", f"output_dir={folder / 'fit'}")
    ).predictions


def orders(targets: Targets, table: pd.DataFrame) -> Iterator[tuple[str, np.ndarray]]:
    (target,) = targets
    yield "phytolab", pd.Index(table["path"]).get_indexer(suspects(targets, table).table["path"])
    given = target.truth(table["label"]).argmax(axis=1), table[target.probability_columns].to_numpy()
    quality = get_label_quality_scores(*given)
    yield "cleanlab's issues first", np.lexsort([quality, ~find_label_issues(*given, n_jobs=1)])
    yield "its default score", quality.argsort()
    yield "its margin", get_label_quality_scores(*given, method="normalized_margin").argsort()


@app.command
def labelling(
    out: Path, run: Path, *, folds: Annotated[tuple[int, ...], SEVERAL] = (2, 3, 4), seeds: int = 3
) -> None:
    """Accuracy on a held-out fold by the number of labels, which are chosen among the other folds."""
    split, (target,) = Run(run).split, targets_of(Run(run).metrics)
    features, truth, groups = (
        features_of(Run(run), out),
        target.truth(split["label"]),
        split["group"].to_numpy(),
    )
    embeddings = features[:, : load_model(Run(run).checkpoint).network.subject]

    def learned(rows: np.ndarray) -> Ridge:
        return Ridge().fit(features[rows], truth[rows], groups=groups[rows])

    def uncertainty(ridge: Ridge, labelled: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Calibrated out of fold on the labelled photos, as `fit` does it."""
        outputs, inner = np.empty_like(truth[labelled]), np.arange(len(labelled)) % 5
        for left_out in (inner == fold for fold in range(5)):
            own = Ridge(ridge.penalty_).fit(features[labelled[~left_out]], truth[labelled[~left_out]])
            outputs[left_out] = own.scores(features[labelled[left_out]])
        answers = fit_calibration(target, outputs, truth[labelled]).columns(
            target, ridge.scores(features[rows])
        )
        return Opinion(target, pd.DataFrame(answers)).uncertainty

    choices: dict[str, Callable[..., Iterator[int]]] = {
        "phytolab": teaching_order,
        "margin": lambda unsure, *_: iter(np.argsort(-unsure)),
    }
    results = []
    for fold, seed in track(list(product(folds, range(seeds))), "Labelling"):
        scored = (split["fold"] == fold).to_numpy()
        pool = np.random.default_rng([seed, fold]).permutation(np.flatnonzero(~scored))

        def note(order: str, rows: np.ndarray, scored: np.ndarray = scored) -> Ridge:
            ridge = learned(rows)
            right = ridge.scores(features[scored]).argmax(axis=1) == truth[scored].argmax(axis=1)
            results.append({"order": order, "labels": len(rows), "accuracy": 100 * right.mean()})
            return ridge

        for count in (*range(100, MOST + 1, 100), RANDOM):
            note("random", pool[:count])
        for name, choose in choices.items():
            labelled = pool[:START]
            while (ridge := note(name, labelled)) and len(labelled) < MOST:
                rest = np.setdiff1d(pool, labelled)
                order = choose(uncertainty(ridge, labelled, rest), embeddings[rest], embeddings[labelled])
                labelled = np.append(labelled, rest[list(islice(order, ROUND))])
    table = pd.DataFrame(results).pivot_table("accuracy", "order", "labels")
    print(table.round(1).to_string(na_rep=""))


def features_of(run: Run, out: Path) -> np.ndarray:
    file = out / f"{run.folder.parent.name}.npy"
    if not file.exists():
        model, rows = load_model(run.checkpoint), []
        for path in track(run.split["path"], "Extracting features"):
            with torch.inference_mode():
                pixels = torch.from_numpy(model.description.preprocess.load(run.root / path)[None])
                rows.append(model.network.eval().describe(pixels)[0].numpy())
        out.mkdir(parents=True, exist_ok=True)
        np.save(file, np.vstack(rows))
    return np.load(file)


if __name__ == "__main__":
    app()
