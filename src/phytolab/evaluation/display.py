"""Scores by class in the terminal, for `train`, `fuse` and `evaluate` alike."""

from collections.abc import Mapping
from typing import Any

from phytolab.evaluation.headline import caveats
from phytolab.output import terminal
from phytolab.output.wording import counted, points

MOST_CLASSES_SHOWN = 20
_FIGURES = ("precision", "recall", "f1", "specificity")


def show_classes(title: str, scores: Mapping[str, Any]) -> None:
    """Of many classes, only the weakest."""
    classes = {name: figures for name, figures in scores["per_class"].items() if figures["support"]}
    weakest = sorted(classes, key=lambda name: classes[name]["f1"] or 0)[:MOST_CLASSES_SHOWN]
    rows = [
        [name, figures["support"], *(points(figures[key]) for key in _FIGURES)]
        for name, figures in classes.items()
        if name in weakest
    ]
    means = (points(scores[f"macro_{key}"]) for key in _FIGURES)
    rows.append([f"mean of {counted(len(classes), 'class', 'classes')}", scores["photos"], *means])
    terminal.show_table(title, ["class", "photos", "precision", "recall", "F1", "specificity"], rows)
    for caveat in caveats(scores):
        terminal.warn(caveat)
