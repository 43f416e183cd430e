"""The model card: what a bundle learned from, how well it does, and where it stops."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2
import pandas as pd

from phytolab.data.target import Target, Targets
from phytolab.deploy.comparison import Agreement
from phytolab.evaluation.figures import NOUNS
from phytolab.evaluation.headline import against_baseline, caveats, leading_measure
from phytolab.evaluation.kinds.base import TargetPredictions
from phytolab.evaluation.reviewed import review_note
from phytolab.evaluation.scorecard import Scorecard
from phytolab.evaluation.site_tables import BySite
from phytolab.models.architecture import Architecture
from phytolab.models.checkpoint import Model
from phytolab.models.names import network_name
from phytolab.models.network import count_parameters
from phytolab.output.wording import FILTERS
from phytolab.runs import Run, optimism


@dataclass(frozen=True)
class Candidate:
    """One precision that export tried. `asked` says that the user named it."""

    precision: str
    megabytes: float
    agreements: Sequence[Agreement]
    asked: bool

    @property
    def flaw(self) -> str:
        return next((each.flaw for each in self.agreements if each.flaw), "")


@dataclass(frozen=True)
class Scored:
    """The answers that every score on a card is computed from."""

    scorecard: Scorecard
    held_out: bool
    source: str  # a sentence that says who gave them
    teacher: Scorecard | None = None  # of a distilled model, on the same photos


def write_card(path: Path, run: Run, model: Model, tried: Sequence[Candidate], scored: Scored) -> None:
    """Only counts, scores, the names of classes and sites, and warnings go in: no path or file name."""
    metrics, split = run.metrics, run.split
    card = render(
        "card.md",
        model=model.description,
        origin=_origin(model.architecture),
        network=network_name(model.architecture.model_dump()),
        parameters=count_parameters(model.network),
        status=run.status,
        metrics=metrics,
        counts=dict(each for target in model.description.targets for each in _counts(target, split)),
        remarks=[_remarks(each, scored.scorecard.targets) for each in scored.scorecard.each],
        nouns=NOUNS,
        scored=scored,
        sites=BySite.of(metrics),
        optimism=optimism(metrics | {"without_copies": None}),  # that figure is not the bundle's
        review=review_note([metrics], model.description.targets),
        findings=[_without_paths(finding, split) for finding in metrics.get("findings", [])],
        tried=tried,
    )
    path.write_text(card, encoding="utf-8")


def render(template: str, **values: object) -> str:
    """A Markdown file of a bundle. Its `text` filter keeps a user's words from being read as markup."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= FILTERS | {"text": _as_markdown}
    return environment.get_template(template).render(values)


def _counts(target: Target, split: pd.DataFrame) -> Iterator[tuple[str, Mapping[str, int]]]:
    """Each class with its photos by role. An amount has none, so all its measured photos are counted."""
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for cell, role in zip(split[target.truth_column], split["role"], strict=True):
        for name in target.names(cell) or ["measured"] * bool(cell):
            counts[name][role] += 1
    for name in dict.fromkeys([*target.classes, *counts]):
        if name in counts:
            yield f"{target.name}: " * bool(target.name) + target.shown(name), counts[name]


def _remarks(predictions: TargetPredictions, targets: Targets) -> list[str]:
    """What must be read with one target's scores."""
    target, scores = predictions.target, predictions.scores
    hollow = targets.is_one_label and leading_measure(scores) != "accuracy"
    named = scores | {"kind": target.kind, "display_names": target.display_names}
    return ([against_baseline(scores)] if hollow else []) + caveats(named)


def _without_paths(text: str, split: pd.DataFrame) -> str:
    """A bundle is passed on, and a file's name can give away a farm or a date."""
    labels = {path: label for path, label in zip(split["path"], split["label"], strict=True) if path in text}
    for path in sorted(labels, key=len, reverse=True):
        text = text.replace(path, f"a photo of '{labels[path]}'")
    return text


def _origin(architecture: Architecture) -> str:
    if architecture.family == "custom":
        return "built by code outside phytolab"
    return "started from pretrained weights" if architecture.pretrained else "trained from scratch"


def _as_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(text.split()))
