"""What a job tells the user before it starts and when it is over."""

from collections.abc import Iterator, Mapping
from typing import Any

from phytolab.config.schema import FitSettings, Settings, TrainSettings
from phytolab.data.index.listing import some
from phytolab.data.skipped import name_skipped
from phytolab.data.splitting.folds import AllFolds
from phytolab.data.splitting.parts import Parts
from phytolab.data.transforms import Augmentation
from phytolab.evaluation.display import show_classes
from phytolab.evaluation.headline import asked, headline, leading_measure, measure_text
from phytolab.evaluation.reviewed import review_note
from phytolab.evaluation.site_tables import BySite, show_sites
from phytolab.jobs.work import Work
from phytolab.models.names import network_name
from phytolab.models.stages import inheriting_stages
from phytolab.output import terminal
from phytolab.output.wording import counted
from phytolab.runs import Run, holds_out, optimism, reported_scores, targets_of
from phytolab.training import cards, hardware

_said: set[str] = set()


def show_start(work: Work, findings: list[str], *, resuming: bool) -> None:
    parts, model = work.parts, work.settings.model
    photos = parts.photos
    warnings = [*photos.notes, *([" ".join([*findings, "See `phytolab audit`."])] if findings else [])]
    if photos.skipped:
        warnings.insert(0, f"Skipped, because they cannot be read: {name_skipped(photos.skipped)}.")
    for warning in [*warnings, *_dropped(parts), *_overruled(parts), *_cautions(work.settings), *_idle(work)]:
        _warn_once(warning)
    counts = parts.table["role"].value_counts()
    names = {"train": "to train", "val": "to validate", "test": "held out", "dropped": "dropped"}
    sizes = ", ".join(f"{counts[role]:,} {name}" for role, name in names.items() if role in counts)
    if isinstance(parts, AllFolds):
        sizes = f"{len(parts.folds)} folds" if len(parts.folds) > 1 else "the given split"
        sizes += f" of whole sites, {len(parts.grouped)} grouped folds" * bool(parts.grouped)
        sizes += ", and a final model of them all"
    features = work.config.get("features")
    subject = network_name(model.model_dump())
    if features and not features.get("deep"):
        subject = f"{features['name']} features"
    terminal.say(
        f"{'Resuming ' * resuming}{subject} on {len(photos.table):,} photos "
        f"{asked(photos.targets)}: {sizes}{', counting copies' * parts.validates_on_held_out}."
    )
    show_device(work.settings)


def show_device(settings: Settings) -> None:
    chose_device = isinstance(settings, TrainSettings) and settings.trainer.accelerator != "auto"
    if not chose_device and (idle := cards.why_idle()):
        _warn_once(idle)
    if isinstance(settings, TrainSettings):
        device, devices = hardware.accelerator(settings.trainer), settings.trainer.devices
        precision = hardware.precision(settings.trainer) + f", in {devices} processes" * (devices > 1)
    else:
        device = hardware.present()[0]
        precision = (
            "bf16-mixed" if isinstance(settings, FitSettings) and hardware.has_bf16(device) else "32-true"
        )
    terminal.say(f"Computing on {hardware.name_of(device)}, with precision {precision}.")


def _warn_once(warning: str) -> None:
    """Once per sweep is enough."""
    if warning not in _said:
        _said.add(warning)
        terminal.warn(warning)


def _dropped(parts: Parts) -> Iterator[str]:
    if reasons := [f"{path} is {reason}" for path, reason in parts.dropped.items()]:
        yield (
            f"Dropped {counted(len(reasons), 'photo')} that would flatter the score: {some(reasons, 3)}. "
            "split.csv names them all."
        )


def _overruled(parts: Parts) -> Iterator[str]:
    table = parts.photos.table
    if parts.protocol == "sites" and parts.plan.protocol != "sites":
        yield "The given folds have names, so they are held out as sites. protocol=sites says so."
    elif parts.protocol == "sites" and "site" in table and ("split" in table or "fold" in table):
        yield "Holding out sites, and not following the split or folds that came with the photos."


def _cautions(settings: Settings) -> Iterator[str]:
    model = settings.model
    for stages in (backbone.stages for backbone in model.backbones if model.pretrained and backbone.stages):
        if (count := inheriting_stages(stages)) < len(stages):
            yield f"Stage {count + 1} is larger than ImageNet's: from there on, weights start at random."
    augment = settings.augment if isinstance(settings, TrainSettings) else None
    if isinstance(augment, Augmentation) and model.views > 1 and not augment.turns_over:
        yield "Predictions average rotations that training never shows. If up matters, give model.views=1."


def _idle(work: Work) -> Iterator[str]:
    if isinstance(settings := work.settings, TrainSettings):
        used = work.config["trainer"]
        if settings.trainer.label_smoothing != used["label_smoothing"]:
            yield f"trainer.label_smoothing is 0, since {settings.loss.name} does not take it from there."
        if settings.trainer.class_balance != used["class_balance"]:
            yield f"trainer.class_balance is 0, since {settings.loss.name} gives no value for each photo."


def outcome(run: Run) -> str:
    metrics = run.metrics
    return f"{_figure(metrics)} {review_note([metrics], targets_of(metrics))}".rstrip()


def _figure(metrics: Mapping[str, Any]) -> str:
    scores, mark = reported_scores(metrics), ", optimistic" * metrics["optimistic"]
    if not holds_out(metrics):
        return headline(scores, f"on validation{mark}; a final model holds nothing out")
    split = f"{metrics['protocol']} split"
    if sites := BySite.of(metrics):
        split = f"site {sites.names[0]!r}" if len(sites.names) == 1 else f"{len(sites.names)} sites"
    where = f"on {counted(scores['photos'], 'held-out photo')} ({split}{mark})"
    if metrics["protocol"] != "paper":
        on_validation = metrics["validation"][leading_measure(scores)]
        where += f", {measure_text(on_validation, targets_of(metrics))} on validation"
    return headline(scores, where)


def show_scores(run: Run) -> None:
    metrics = run.metrics
    names = {"display_names": metrics.get("display_names", {})}
    show_classes(outcome(run), {**reported_scores(metrics), **names})
    if sites := BySite.of(metrics):
        show_sites(sites)
    if reason := optimism(metrics):
        terminal.warn(f"These figures are optimistic. {reason}")
