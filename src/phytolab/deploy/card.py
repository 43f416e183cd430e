"""The model card: what a bundle learned from, how well it does, and where it stops."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2
import pandas as pd

from phytolab.deploy.comparison import Comparison
from phytolab.evaluation.verdicts import FAMILIAR_SHARE, tally
from phytolab.models.architecture import Architecture
from phytolab.models.checkpoint import Model
from phytolab.models.names import network_name
from phytolab.output.wording import FILTERS
from phytolab.runs import Run, holds_out, reported_scores


@dataclass(frozen=True)
class Trial:
    """One precision that export tried. `asked` says that the user named it."""

    precision: str
    megabytes: float
    comparison: Comparison
    asked: bool


def write_card(path: Path, run: Run, model: Model, trials: Sequence[Trial]) -> None:
    """Only counts, scores and class names go in: no path, file name or capture date."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= FILTERS | {"text": _as_markdown}
    metrics, split = run.metrics, run.split
    held_out = holds_out(metrics)
    table = run.predictions if held_out else run.validation
    card = environment.get_template("card.md").render(
        model=model.description,
        origin=_origin(model.architecture),
        network=network_name(model.architecture.model_dump()),
        status=run.status,
        metrics=metrics,
        held_out=held_out,
        scores=reported_scores(metrics),
        counts=pd.crosstab(split["label"], split["role"]).to_dict("index"),
        verdicts=model.description.verdicts,
        familiar_share=FAMILIAR_SHARE,
        by_verdict=[] if table is None else tally(table["verdict"], table["label"] == table["predicted"]),
        trials=trials,
    )
    path.write_text(card, encoding="utf-8")


def _origin(architecture: Architecture) -> str:
    if architecture.family == "custom":
        return "defined by its author's own code"
    return "started from pretrained weights" if architecture.pretrained else "trained from scratch"


def _as_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(text.split()))
