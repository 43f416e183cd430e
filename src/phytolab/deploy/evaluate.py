"""The `evaluate` verb: a model's scores on labelled photos, with targets and classes matched by name."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from phytolab.data.decode import Unreadable
from phytolab.data.index.expected import expecting
from phytolab.data.index.layouts import index
from phytolab.data.index.listing import PARTS, Entry, Listing, Review, some
from phytolab.data.index.source import Source
from phytolab.data.skipped import require_readable
from phytolab.data.target import Targets
from phytolab.deploy.bundle import is_bundle
from phytolab.deploy.matching import Match, match
from phytolab.deploy.prediction import NO_EMBEDDING
from phytolab.deploy.predictor import Prediction, Predictor
from phytolab.deploy.seen import find_seen, late_fingerprints
from phytolab.errors import UserError
from phytolab.evaluation.display import show_classes
from phytolab.evaluation.headline import headline
from phytolab.evaluation.reviewed import review_note, review_record
from phytolab.evaluation.scorecard import Scorecard
from phytolab.models.verdicts import UNFAMILIAR, VERDICTS
from phytolab.output import files
from phytolab.output.destinations import require_outside, whole_folder
from phytolab.output.terminal import say, show_table, track, warn
from phytolab.output.wording import counted, percent

FORMAT = 1
METRICS, PREDICTIONS = FILES = ("metrics.json", "predictions.csv")


class _Result(NamedTuple):
    entry: Entry
    cells: tuple[str, ...]  # its truths as the model spells them; empty for a class that it does not know
    prediction: Prediction


def evaluate(model: Path, source: Source, out: Path) -> dict[str, Any]:
    require_outside(out, [source.root])
    predictor = Predictor.load(model)
    source = expecting(predictor.targets, source)
    listing = index(source)
    for note in listing.notes:
        warn(note)
    with whole_folder(out, FILES) as folder:
        matches = match(predictor.targets, listing, source.columns)
        fingerprints = predictor.description.fingerprints or _fingerprints_of_old_run(model)
        paths = [entry.path for entry in listing.entries]
        seen = find_seen(fingerprints, listing.root, paths) if fingerprints else []
        results, skipped = _predict(predictor, listing, matches, set(seen))
        known = [result for result in results if any(result.cells)]
        if seen and not known:
            raise UserError(
                f"No photo is left to score without the {len(seen):,} that the model has seen in training or "
                "validation, or copies of such.\nGive photos that are new to it, or use `phytolab predict`."
            )
        if not known:
            raise UserError("No photo of a class that the model knows could be read.")
        targets = Targets(tuple(each.target for each in matches))
        table = _table(known, targets)
        metrics = _metrics(known, table, targets) | {
            "unknown_classes": _unknown_classes(results, matches),
            "skipped": skipped,
            "seen": seen if fingerprints else None,
            **review_record(listing.review and _in_its_words(listing.review, matches), table),
        }
        files.write_json(folder / METRICS, metrics)
        files.write_csv(folder / PREDICTIONS, table, zip(*table.values(), strict=True))
    _show(metrics)
    if note := review_note([metrics], targets):
        warn(note)
    say(f"Wrote {METRICS} and {PREDICTIONS} in {out}")
    return metrics


def _fingerprints_of_old_run(model: Path) -> bytes:
    """Empty unless the model is a run whose photos are still as they were."""
    if is_bundle(model):
        return b""
    from phytolab.deploy.provenance import locate_photos
    from phytolab.runs import open_run

    try:
        run = open_run(model)
        return late_fingerprints(run, locate_photos(run))
    except UserError:
        return b""


def _in_its_words(review: Review, matches: Sequence[Match]) -> Review:
    targets = Targets(tuple(each.target for each in matches))
    originals = (
        old.with_cells(targets, tuple(each.cell(old) for each in matches)) for old in review.originals
    )
    return replace(review, originals=tuple(originals), targets=targets)


def _predict(
    predictor: Predictor, listing: Listing, matches: Sequence[Match], seen: set[str]
) -> tuple[list[_Result], dict[str, str]]:
    entries = [entry for entry in listing.entries if entry.path not in seen]
    predictions = predictor.predict_many(listing.root / entry.path for entry in entries)
    results, skipped = [], {}
    for entry, (_, result) in zip(entries, track(predictions, "Predicting", len(entries)), strict=True):
        if isinstance(result, Unreadable):
            warn(f"Skipped {entry.path}: {result}.")
            skipped[entry.path] = str(result)
        else:
            cells = tuple(each.cell(entry) for each in matches)
            results.append(_Result(entry, cells, replace(result, embedding=NO_EMBEDDING)))  # which is large
    require_readable(skipped, len(listing.entries))
    return results, skipped


def _table(results: Sequence[_Result], targets: Targets) -> dict[str, list[Any]]:
    truths = zip(targets, zip(*(result.cells for result in results), strict=True), strict=True)
    return {
        "path": [result.entry.path for result in results],
        "label": [targets.caption(result.cells) for result in results],
        **{target.truth_column: list(cells) for target, cells in truths},
        **{name: [result.prediction.row[name] for result in results] for name in results[0].prediction.row},
    }


def _metrics(results: Sequence[_Result], table: dict[str, list[Any]], targets: Targets) -> dict[str, Any]:
    groups = [result.entry.group or result.entry.path for result in results]
    scorecard = Scorecard.from_table(table | {"group": groups}, targets)
    label = targets.records()[0] if targets.is_one_label else {}

    def by(key: Callable[[_Result], str | None], values: Sequence[str]) -> dict[str, dict[str, float]]:
        keys = np.array([key(result) for result in results])
        chosen = {value: scorecard.right[keys == value] for value in values}
        return {value: {"photos": len(r), "accuracy": r.mean()} for value, r in chosen.items() if len(r)}

    return {
        "format": FORMAT,
        **scorecard.metrics,
        **{key: label[key] for key in ("classes", "display_names") if label.get(key)},
        "verdicts": by(lambda result: result.prediction.verdict, VERDICTS),
        "splits": by(lambda result: result.entry.split, PARTS),
    }


def _unknown_classes(results: Sequence[_Result], matches: Sequence[Match]) -> dict[str, dict[str, int]]:
    unknown = [
        (f"{each.target.name}: " * bool(each.target.name) + name, result.prediction.verdict)
        for result in results
        for each in matches
        for name in each.unknown(result.entry)
    ]
    photos = Counter(name for name, _ in unknown)
    unfamiliar = Counter(name for name, verdict in unknown if verdict == UNFAMILIAR)
    return {name: {"photos": count, "unfamiliar": unfamiliar[name]} for name, count in photos.items()}


def _show(metrics: Mapping[str, Any]) -> None:
    show_classes("Targets" if "targets" in metrics else "Classes", metrics)
    for key in ("verdicts", "splits"):
        if rows := [[name, part["photos"], percent(part["accuracy"])] for name, part in metrics[key].items()]:
            right = "every answer right" if "targets" in metrics else "accuracy"
            show_table(key.capitalize(), [key[:-1], "photos", right], rows)
    if rows := [[name, *counts.values()] for name, counts in metrics["unknown_classes"].items()]:
        show_table("Classes that the model does not know", ["class", "photos", "called unfamiliar"], rows)
    if (seen := metrics["seen"]) is None:
        warn(
            "This model is from before 0.4.0 and cannot tell its training photos. If any are among these, "
            "the score is too high. Export its run again, with its photos, for a bundle that can."
        )
    elif seen:
        warn(
            f"Left out of the scores: {counted(len(seen), 'photo')} that the model has seen in training or "
            f"validation, or copies of such: {some(seen)}."
        )
    say(headline(metrics, f"on {counted(metrics['photos'], 'photo')}"))
    unknown = sum(counts["photos"] for counts in metrics["unknown_classes"].values())
    if unknown and "targets" not in metrics:
        warn(
            f"That leaves out {counted(unknown, 'photo')} of other classes. If they are the model's under "
            f"other names, rename them with --classes: it knows {some(metrics['classes'], 20)}."
        )
