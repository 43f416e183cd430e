"""Which figure leads, and what must be said beside it: alike in the terminal, the pages and the card."""

from collections.abc import Mapping
from typing import Any, Literal

from phytolab.data.index.listing import some
from phytolab.data.target import Targets
from phytolab.evaluation.figures import FIGURES, NOUNS
from phytolab.output.wording import counted, percent

# Keys of metrics.json. One label has the first two, and any other targets have the last.
Measure = Literal["accuracy", "balanced_accuracy", "score"]
NEAR = 0.1


def measures_of(targets: Targets) -> tuple[Measure, ...]:
    """Those that may lead."""
    return ("accuracy", "balanced_accuracy") if targets.is_one_label else ("score",)


def leading_measure(scores: Mapping[str, Any]) -> Measure:
    """Balanced accuracy where the largest class alone comes near the accuracy, or small classes lag far."""
    if "score" in scores:
        return "score"
    accuracy = scores["accuracy"]
    hollow = accuracy - scores["baseline_accuracy"] <= NEAR or accuracy - scores["balanced_accuracy"] > NEAR
    return "balanced_accuracy" if hollow and scores["classes_present"] > 1 else "accuracy"


def measure_name(measure: Measure, targets: Targets | None = None) -> str:
    """A run's score goes by the name of its one target's leading figure, if it has no others."""
    if measure != "score":
        return measure.replace("_", " ")
    return (
        FIGURES[targets.each[0].kind][0].in_sentence if targets and len(targets.each) == 1 else "mean score"
    )


def measure_text(value: float | None, targets: Targets) -> str:
    """A leading figure as a sentence gives it: a lone target's in its own way, and any other in %."""
    return FIGURES[targets.each[0].kind][0].text(value) if len(targets.each) == 1 else percent(value)


def asked(targets: Targets) -> str:
    """What follows a count of photos: "of 5 classes", or "for severity (4 grades) and area (an amount)"."""
    sizes = [
        counted(len(each.classes), *NOUNS[each.kind]) if each.classes else "an amount" for each in targets
    ]
    if targets.is_one_label:
        return f"of {sizes[0]}"
    *others, last = (f"{each.name} ({size})" for each, size in zip(targets, sizes, strict=True))
    return f"for {', '.join(others)} and {last}" if others else f"for {last}"


def headline(scores: Mapping[str, Any], where: str = "") -> str:
    """A sentence or two. `where` follows the leading figure, as in "on 90 held-out photos"."""
    if "targets" in scores:
        return _of_targets(scores, where)
    measure = leading_measure(scores)
    lead = f"{measure_name(measure).capitalize()} {percent(scores[measure])} {where}".rstrip()
    return f"{lead}." if measure == "accuracy" else f"{lead}. {against_baseline(scores)}"


def _of_targets(scores: Mapping[str, Any], where: str) -> str:
    named = scores["targets"]
    if len(named) == 1:
        ((name, own),) = named.items()
        lead, beside = FIGURES[own["kind"]][:2]
        first = f"{lead.name} {lead.text(own[lead.key])} for {name} {where}".rstrip()
        return f"{first}. {beside.name} {beside.text(own[beside.key])}."
    each = "; ".join(f"{name}: {in_brief(own)}" for name, own in named.items())
    return f"Mean score {percent(scores['score'])} {where}".rstrip() + f". For {each}."


def in_brief(scores: Mapping[str, Any]) -> str:
    """One target's first two figures."""
    if not scores["photos"]:
        return "no known truth"
    return ", ".join(
        f"{each.in_sentence} {each.text(scores[each.key])}" for each in FIGURES[scores["kind"]][:2]
    )


def shown_name(scores: Mapping[str, Any], name: str) -> str:
    """A class's display name, where these scores carry one."""
    return scores.get("display_names", {}).get(name, name)


def against_baseline(scores: Mapping[str, Any]) -> str:
    return (
        f"Plain accuracy is {percent(scores['accuracy'])}, against a baseline of "
        f"{percent(scores['baseline_accuracy'])} for always answering the largest class."
    )


def caveats(scores: Mapping[str, Any]) -> list[str]:
    """Sentences that name the classes with no photo among those scored, or with only one."""
    absent, lone = (
        [
            repr(shown_name(scores, name))
            for name, row in scores.get("per_class", {}).items()
            if row["support"] == photos
        ]
        for photos in (0, 1)
    )
    sentences = []
    if absent:
        present = counted(scores["classes_present"], *NOUNS[scores.get("kind", "label")])
        sentences.append(f"Macro averages are over the {present} present: no photo is of {some(absent)}.")
    if lone:
        sentences.append(f"Scored on only one photo, so that recall is all or nothing: {some(lone)}.")
    return sentences
