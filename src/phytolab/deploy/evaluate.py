"""The `evaluate` verb: a model's scores on labelled photos, with classes matched by name."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from phytolab.data.decode import Unreadable
from phytolab.data.index.layouts import index
from phytolab.data.index.listing import PARTS, Entry, Listing, class_key, some
from phytolab.data.index.source import Source
from phytolab.data.skipped import require_readable
from phytolab.deploy import predict
from phytolab.deploy.bundle import is_bundle
from phytolab.deploy.predictor import Prediction, Predictor
from phytolab.deploy.seen import find_seen, late_fingerprints
from phytolab.errors import UserError, did_you_mean
from phytolab.evaluation.display import show_classes
from phytolab.evaluation.headline import headline
from phytolab.evaluation.metrics import score
from phytolab.models.verdicts import UNFAMILIAR, VERDICTS
from phytolab.output import files
from phytolab.output.destinations import require_outside, whole_folder
from phytolab.output.terminal import say, show_table, track, warn
from phytolab.output.wording import counted, percent

FORMAT = 1
METRICS, PREDICTIONS = FILES = ("metrics.json", "predictions.csv")


class _Result(NamedTuple):
    entry: Entry
    label: str | None  # as the model spells it, or None for a class that it does not know
    prediction: Prediction


def evaluate(model: Path, source: Source, out: Path) -> dict[str, Any]:
    require_outside(out, [source.root])
    listing = index(source)
    for note in listing.notes:
        warn(note)
    with whole_folder(out, FILES) as folder:
        predictor = Predictor.load(model)
        names = _match(sorted({entry.label for entry in listing.entries}), predictor.classes)
        fingerprints = predictor.description.fingerprints or _fingerprints_of_old_run(model)
        paths = [entry.path for entry in listing.entries]
        seen = find_seen(fingerprints, listing.root, paths) if fingerprints else []
        results, skipped = _predict(predictor, listing, names, set(seen))
        known = [result for result in results if result.label is not None]
        if seen and not known:
            raise UserError(
                f"No photo is left to score without the {len(seen):,} that the model has seen in training or "
                "validation, or copies of such.\nGive photos that are new to it, or use `phytolab predict`."
            )
        if not known:
            raise UserError("No photo of a class that the model knows could be read.")
        metrics = _metrics(known, predictor.classes) | {
            "unknown_classes": _unknown_classes(results),
            "skipped": skipped,
            "seen": seen if fingerprints else None,
        }
        files.write_json(folder / METRICS, metrics)
        rows = ([entry.path, label, *predict.cells(prediction)] for entry, label, prediction in known)
        files.write_csv(folder / PREDICTIONS, ["path", "label", *predict.columns(predictor.classes)], rows)
    _show(metrics)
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


def _predict(
    predictor: Predictor, listing: Listing, names: Mapping[str, str], seen: set[str]
) -> tuple[list[_Result], dict[str, str]]:
    entries = [entry for entry in listing.entries if entry.path not in seen]
    predictions = predictor.predict_many(listing.root / entry.path for entry in entries)
    results, skipped = [], {}
    for entry, (_, result) in zip(entries, track(predictions, "Predicting", len(entries)), strict=True):
        if isinstance(result, Unreadable):
            warn(f"Skipped {entry.path}: {result}.")
            skipped[entry.path] = str(result)
        else:
            results.append(_Result(entry, names.get(entry.label), result))
    require_readable(skipped, len(listing.entries))
    return results, skipped


def _match(labels: Sequence[str], classes: Sequence[str]) -> dict[str, str]:
    spellings = {class_key(name): name for name in classes}
    names = {label: spellings[class_key(label)] for label in labels if class_key(label) in spellings}
    if not names:
        raise UserError(
            f"The model knows none of the classes {some(labels)}.\n"
            f"Name the folders or labels as it does: {some(classes, 20)}."
        )
    for label in labels:
        if label not in names:
            hint = did_you_mean(label, set(classes) - set(names.values()))
            warn(f"The model does not know the class {label}, whose photos are left out of the scores.{hint}")
    return names


def _metrics(results: Sequence[_Result], classes: Sequence[str]) -> dict[str, Any]:
    numbers = {name: number for number, name in enumerate(classes)}
    labels = np.array([numbers[result.label or ""] for result in results])
    probabilities = np.array([list(result.prediction.probabilities.values()) for result in results])
    right = probabilities.argmax(axis=1) == labels

    def by(key: Callable[[_Result], str | None], values: Sequence[str]) -> dict[str, dict[str, float]]:
        keys = np.array([key(result) for result in results])
        chosen = {value: right[keys == value] for value in values}
        return {value: {"photos": len(r), "accuracy": r.mean()} for value, r in chosen.items() if len(r)}

    return {
        "format": FORMAT,
        **score(labels, probabilities, classes),
        "classes": list(classes),
        "verdicts": by(lambda result: result.prediction.verdict, VERDICTS),
        "splits": by(lambda result: result.entry.split, PARTS),
    }


def _unknown_classes(results: Sequence[_Result]) -> dict[str, dict[str, int]]:
    unknown = [result for result in results if result.label is None]
    photos = Counter(result.entry.label for result in unknown)
    unfamiliar = Counter(result.entry.label for result in unknown if result.prediction.verdict == UNFAMILIAR)
    return {name: {"photos": count, "unfamiliar": unfamiliar[name]} for name, count in photos.items()}


def _show(metrics: Mapping[str, Any]) -> None:
    show_classes("Classes", metrics)
    for key in ("verdicts", "splits"):
        if rows := [[name, part["photos"], percent(part["accuracy"])] for name, part in metrics[key].items()]:
            show_table(key.capitalize(), [key[:-1], "photos", "accuracy"], rows)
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
    if unknown := sum(counts["photos"] for counts in metrics["unknown_classes"].values()):
        warn(
            f"That leaves out {counted(unknown, 'photo')} of other classes. If they are the model's under "
            f"other names, rename them: it knows {some(metrics['classes'], 20)}."
        )
