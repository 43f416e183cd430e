"""The model card: what a bundle learned from, how well it does, and where it stops."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2
import pandas as pd

from phytolab.deploy.comparison import Comparison
from phytolab.evaluation.verdicts import FAMILIAR_SHARE, VERDICTS, Verdicts
from phytolab.models.checkpoint import Model
from phytolab.runs import Run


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
    environment.filters |= {"text": _as_markdown, "percent": _percent}
    metrics, split = run.metrics, run.split
    held_out = "accuracy" in metrics
    card = environment.get_template("card.md").render(
        model=model,
        status=run.status,
        metrics=metrics,
        held_out=held_out,
        scores=metrics if held_out else metrics["validation"],
        counts=pd.crosstab(split["label"], split["role"]).to_dict("index"),
        verdicts=Verdicts.from_arrays(model.verdicts),
        familiar_share=FAMILIAR_SHARE,
        by_verdict=_by_verdict(run.predictions if held_out else run.validation),
        trials=trials,
    )
    path.write_text(card, encoding="utf-8")


def _by_verdict(table: pd.DataFrame | None) -> list[tuple[str, float, float | None]]:
    """Each verdict with its share of the photos, and the accuracy on those."""
    if table is None:
        return []
    right = {
        verdict: (table["label"] == table["predicted"])[table["verdict"] == verdict] for verdict in VERDICTS
    }
    return [(verdict, len(r) / len(table), r.mean() if len(r) else None) for verdict, r in right.items()]


def _as_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(text.split()))


def _percent(share: float | None) -> str:
    return "–" if share is None else f"{100 * share:.1f} %"
