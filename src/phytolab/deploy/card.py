"""The model card: what a bundle learned from, how well it does, and where it stops."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2
import pandas as pd

from phytolab.deploy.comparison import Agreement
from phytolab.evaluation.predictions import Predictions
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
    agreement: Agreement
    asked: bool


@dataclass(frozen=True)
class Scored:
    """The answers that every score on a card is computed from."""

    predictions: Predictions
    held_out: bool
    source: str  # a sentence that says who gave them
    teacher: Predictions | None = None  # of a distilled model, on the same photos


def write_card(path: Path, run: Run, model: Model, tried: Sequence[Candidate], scored: Scored) -> None:
    """Only counts, scores, class names and warnings go in: no path or file name."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= FILTERS | {"text": _as_markdown}
    metrics, split = run.metrics, run.split
    card = environment.get_template("card.md").render(
        model=model.description,
        origin=_origin(model.architecture),
        network=network_name(model.architecture.model_dump()),
        parameters=count_parameters(model.network),
        status=run.status,
        metrics=metrics,
        counts=pd.crosstab(split["label"], split["role"]).to_dict("index"),
        scored=scored,
        optimism=optimism(metrics | {"without_copies": None}),  # that figure is not the bundle's
        findings=[_without_paths(finding, split) for finding in metrics.get("findings", [])],
        tried=tried,
    )
    path.write_text(card, encoding="utf-8")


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
