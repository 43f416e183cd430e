"""A finished run's single figures, under the names that every logger gets."""

from collections.abc import Mapping
from typing import Any

from phytolab.output.wording import loggable
from phytolab.runs import holds_out


def target_key(name: str) -> str:
    """What a target's keys start with."""
    return loggable(name) + "/" if name else ""


def by_target(scores: Mapping[str, Any]) -> Mapping[str, Mapping[str, Any]]:
    """One label has no name."""
    return scores.get("targets", {"": scores})


def final_scores(metrics: dict[str, Any]) -> dict[str, float]:
    parts = {"validation": metrics["validation"]}
    if holds_out(metrics):
        parts["held_out"] = {name: metrics[name] for name in metrics["validation"]}
    scores = {
        f"{part}/{target_key(target)}{name}": value
        for part, found in parts.items()
        for target, own in {"": found, **by_target(found)}.items()
        for name, value in own.items()
    }
    scores |= metrics["timings"] | {
        key: metrics[key] for key in ("parameters", "multiply_adds", "optimistic")
    }
    return {name: value for name, value in scores.items() if isinstance(value, int | float)}
