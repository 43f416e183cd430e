"""A finished run's single figures, under the names that every logger gets."""

from typing import Any

from phytolab.runs import holds_out


def final_scores(metrics: dict[str, Any]) -> dict[str, float]:
    scores = {f"validation/{name}": value for name, value in metrics["validation"].items()}
    if holds_out(metrics):
        scores |= {f"held_out/{name}": metrics[name] for name in metrics["validation"]}
    scores |= metrics["timings"] | {
        key: metrics[key] for key in ("parameters", "multiply_adds", "optimistic")
    }
    return {name: value for name, value in scores.items() if isinstance(value, int | float)}
