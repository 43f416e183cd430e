"""The last step of every job: calibrate, score, and write it all into the run folder."""

import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from phytolab.data.embeddings import Embeddings
from phytolab.data.grouping.fingerprints import fingerprints_of
from phytolab.data.index.source import OWN_DAY
from phytolab.data.splitting.parts import Parts
from phytolab.data.splitting.sites import UNKNOWN, recorded_sites
from phytolab.data.variants import enough_to_check, is_unchanged, with_variants
from phytolab.evaluation.answers import Answers, calibrated, distance_sample, tabulated
from phytolab.evaluation.layout import laid_out
from phytolab.evaluation.reviewed import review_record
from phytolab.evaluation.robustness import under_changes
from phytolab.evaluation.scorecard import Scorecard
from phytolab.evaluation.sites import score_sites
from phytolab.evaluation.verdicts import fit_distance
from phytolab.models.checkpoint import Model, save_model
from phytolab.models.cost import multiply_adds
from phytolab.models.network import count_parameters
from phytolab.runs import Run, target_facts

# The logits and embeddings of these variants of photos.
Outputs = Callable[[pd.DataFrame], tuple[np.ndarray, np.ndarray]]


def write_results(run: Run, parts: Parts, model: Model, outputs: Outputs, details: Mapping[str, Any]) -> None:
    """The model is complete, and on the disk, before it sees a held-out photo."""
    variants = enough_to_check(parts.photos.survey.contents)
    embedded: dict[str, np.ndarray] = {}  # by path

    def noted(rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """`outputs`, with the photos' own embeddings kept, so that none is computed twice."""
        logits, embeddings = outputs(rows)
        own = is_unchanged(rows) & (rows["copy"] == 0).to_numpy()
        embedded.update(zip(rows["path"][own], embeddings[own], strict=True))
        return logits, embeddings

    sample = distance_sample(with_variants(parts.part("train"), variants), model.description.targets)
    start = time.perf_counter()
    distance = fit_distance(embeddings := noted(sample)[1], sample["label"])
    timings = {"inference_ms_per_photo": 1000 * (time.perf_counter() - start) / len(embeddings)}

    def answer(part: pd.DataFrame) -> Answers:
        rows = with_variants(part, variants)
        # Apart, since a batch's size sways the last bits, and the changes must not touch the reported scores.
        found = [noted(some) for some in (rows.iloc[: len(part)], rows.iloc[len(part) :]) if len(some)]
        logits, embeddings = map(np.concatenate, zip(*found, strict=True))
        return Answers(rows, model.description.targets.truth(rows), logits, distance.distance(embeddings))

    validation = answer(parts.part("val"))
    description = calibrated(model.description, distance, validation)
    model = Model(model.network, model.architecture, description)
    store_model(run, parts, model, pd.concat([parts.part("train"), parts.part("val")]))

    held_out = None
    if len(test := parts.part("test")):
        answers = validation if parts.validates_on_held_out else answer(test)
        held_out = tabulated(description, answers, parts.plan.fold)
    details = {**details, "timings": timings | details.get("timings", {})}
    run.write_table("split", parts.record)
    photos = parts.table.drop_duplicates("path").assign(copy=0)
    if len(rest := photos[~photos["path"].isin(embedded)]):
        noted(with_variants(rest, variants[is_unchanged(variants)]))
    store_embeddings(run, parts, photos["path"], np.stack([embedded[path] for path in photos["path"]]))
    write_scores(run, parts, model, tabulated(description, validation, parts.plan.fold), held_out, details)


def store_model(run: Run, parts: Parts, model: Model, seen: pd.DataFrame) -> None:
    """`seen` are the photos that it learned from, or that chose anything for it."""
    fingerprints = fingerprints_of(parts.photos, seen, model.description.fingerprints)
    save_model(run.checkpoint, model.described(fingerprints=fingerprints))


def store_embeddings(run: Run, parts: Parts, paths: pd.Series, vectors: np.ndarray) -> None:
    """With what the report's map needs: each photo's place on it, its day and its site."""
    photos = parts.photos.table.set_index("path").loc[paths].reset_index()
    days = recorded_sites(parts.photos.survey.facts)[OWN_DAY].replace(UNKNOWN, "")
    x, y = laid_out(vectors).T
    photos = photos.assign(day=days.to_numpy()[photos["row"]], site=photos.get("site", ""), x=x, y=y)
    run.write_embeddings(Embeddings.of(photos, vectors))


def write_scores(
    run: Run,
    parts: Parts,
    model: Model,
    validation: pd.DataFrame,
    held_out: pd.DataFrame | None,
    details: Mapping[str, Any],
    grouped: pd.DataFrame | None = None,
) -> None:
    """The tables are `tabulated` answers. `details` join the metrics, and take the place of any.

    Where sites were held out, `grouped` may have the same method's answers under grouped folds.
    """
    targets = model.description.targets

    def record(name: str, table: pd.DataFrame) -> pd.DataFrame:
        as_they_are = parts.with_site(table[is_unchanged(table)].drop(columns="change"))
        run.write_table(name, as_they_are)
        return as_they_are

    scores = {}
    if held_out is not None:
        scores = dict(Scorecard.from_table(predictions := record("predictions", held_out), targets).metrics)
        if "site" in predictions:
            splits = {turn.plan.fold: turn.record for turn in parts.turns}
            usual = None if grouped is None else record("grouped", grouped.sort_values("path", kind="stable"))
            scores["sites"] = score_sites(targets, predictions, splits, usual)
    reported = validation if held_out is None else held_out
    facts = {
        "parameters": count_parameters(model.network),
        "multiply_adds": multiply_adds(model.network, model.description.preprocess.size),
        **({} if "targets" in scores else target_facts(targets)),
        "protocol": parts.protocol,
        "optimistic": parts.optimistic,
        "leaked": parts.leaked,
        "dropped": parts.dropped,
        "fold": parts.plan.fold,
        **model.description.calibration_record(),
        "validation": Scorecard.from_table(record("validation", validation), targets).metrics,
        "changes": under_changes(reported, targets),
        **review_record(parts.photos.review, reported[is_unchanged(reported)]),
        "groups_given": parts.photos.groups_given,
        "skipped": parts.photos.skipped,
        "notes": list(parts.photos.notes),
    }
    run.write_metrics(scores | facts | dict(details))
