"""Which figure leads, and what must be said beside it: alike in the terminal, the pages and the card."""

from collections.abc import Mapping
from typing import Any, Literal, get_args

from phytolab.data.index.listing import some
from phytolab.output.wording import counted, percent

Measure = Literal["accuracy", "balanced_accuracy"]
MEASURES: tuple[Measure, ...] = get_args(Measure)
NEAR = 0.1


def leading_measure(scores: Mapping[str, Any]) -> Measure:
    """Balanced accuracy where the largest class alone comes near the accuracy, or small classes lag far."""
    accuracy = scores["accuracy"]
    hollow = accuracy - scores["baseline_accuracy"] <= NEAR or accuracy - scores["balanced_accuracy"] > NEAR
    return "balanced_accuracy" if hollow and scores["classes_present"] > 1 else "accuracy"


def measure_name(measure: Measure) -> str:
    return measure.replace("_", " ")


def headline(scores: Mapping[str, Any], where: str = "") -> str:
    """A sentence or two. `where` follows the leading figure, as in "on 90 held-out photos"."""
    measure = leading_measure(scores)
    lead = f"{measure_name(measure).capitalize()} {percent(scores[measure])} {where}".rstrip()
    return f"{lead}." if measure == "accuracy" else f"{lead}. {against_baseline(scores)}"


def against_baseline(scores: Mapping[str, Any]) -> str:
    return (
        f"Plain accuracy is {percent(scores['accuracy'])}, against a baseline of "
        f"{percent(scores['baseline_accuracy'])} for always answering the largest class."
    )


def caveats(scores: Mapping[str, Any]) -> list[str]:
    """Sentences that name the classes with no photo among those scored, or with only one."""
    absent, lone = (
        [repr(name) for name, figures in scores["per_class"].items() if figures["support"] == photos]
        for photos in (0, 1)
    )
    sentences = []
    if absent:
        present = counted(scores["classes_present"], "class", "classes")
        sentences.append(f"Macro averages are over the {present} present: no photo is of {some(absent)}.")
    if lone:
        sentences.append(f"Scored on only one photo, so that recall is all or nothing: {some(lone)}.")
    return sentences
