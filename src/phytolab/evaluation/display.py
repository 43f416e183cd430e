"""Scores in the terminal, for `fit`, `train`, `fuse` and `evaluate` alike."""

from collections.abc import Mapping
from typing import Any

from phytolab.evaluation.figures import CLASS_FIGURES, FIGURES, NOUNS
from phytolab.evaluation.headline import caveats, shown_name
from phytolab.output import terminal
from phytolab.output.wording import counted, points

MOST_CLASSES_SHOWN = 20
MOST_FIGURES_SHOWN = 4


def show_classes(title: str, scores: Mapping[str, Any]) -> None:
    """A table of one label's classes. For other targets, each one's scores and then its classes."""
    if "targets" not in scores:
        _show_by_class(title, scores)
        return
    terminal.say(title)
    for name, own in scores["targets"].items():
        intervals = own.get("intervals")
        rows = [
            [each.name, each.text(own[each.key]), *([each.span(intervals[each.key])] if intervals else [])]
            for each in FIGURES[own["kind"]]
        ]
        columns = ["score", "value", *["95 % interval"] * bool(intervals)]
        terminal.show_table(f"{name}, on {counted(own['photos'], 'photo')}", columns, rows)
        if own.get("classes_present"):
            _show_by_class(f"{name} by {_noun(own)[0]}, in %", own)


def _show_by_class(title: str, scores: Mapping[str, Any]) -> None:
    """Of many classes, only the weakest."""
    shown = CLASS_FIGURES[scores.get("kind", "label")][:MOST_FIGURES_SHOWN]
    classes = {name: figures for name, figures in scores["per_class"].items() if figures["support"]}
    weakest = sorted(classes, key=lambda name: classes[name]["f1"] or 0)[:MOST_CLASSES_SHOWN]
    rows = [
        [shown_name(scores, name), figures["support"], *(points(figures[each.key]) for each in shown)]
        for name, figures in classes.items()
        if name in weakest
    ]
    means = (points(scores[f"macro_{each.key}"]) for each in shown)
    rows.append([f"mean of {counted(len(classes), *_noun(scores))}", scores["photos"], *means])
    terminal.show_table(title, [_noun(scores)[0], "photos", *(each.in_sentence for each in shown)], rows)
    for caveat in caveats(scores):
        terminal.warn(caveat)


def _noun(scores: Mapping[str, Any]) -> tuple[str, str]:
    return NOUNS[scores.get("kind", "label")]
