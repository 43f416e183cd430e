"""Would more photos help, and of which class? A `fit`'s learning curve, in words and figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from phytolab.data.target import Target, Targets
from phytolab.evaluation.figures import FIGURES, NOUNS, Figure
from phytolab.output.wording import capitalised, loggable, number, points
from phytolab.reports.charts import chart, chart_uri
from phytolab.reports.tables import Cell, Column, Table

SLIGHT = 0.01  # a gain that would hardly repay doubling a set


@dataclass(frozen=True)
class Curve:
    """Of one target."""

    name: str
    verdict: str
    evidence: str
    chart: tuple[str, str, str]  # its source, title and caption
    table: Table | None


def learning_curves(metrics: Mapping[str, Any], targets: Targets) -> list[Curve]:
    """One for each target. There are none unless `fit` of this release made the run."""
    if not (stored := metrics.get("learning_curve")):
        return []
    records = zip(targets, stored["targets"], strict=True)
    return [
        _curve(*pair, stored["photos"], metrics["optimistic"])
        for pair in records
        if None not in pair[1]["scores"]
    ]


def _curve(target: Target, record: Mapping[str, Any], photos: Sequence[int], optimistic: bool) -> Curve:
    figure = next(each for each in FIGURES[target.kind] if each.key == record["figure"])
    (before, last), interval = record["scores"][-2:], record["gain_interval"]
    evidence = (
        f"From {photos[-2]:,} to {photos[-1]:,} training photos, {figure.in_sentence} went from "
        f"{figure.text(before)} to {figure.text(last)}."
    )
    if interval:
        evidence += f" The gain's 95 % interval is {figure.span(interval)}{' points' * (not figure.plain)}."
    gains = {name: own for name, own in record["per_class"].items() if None not in own["f1"]}
    gains = dict(sorted(gains.items(), key=lambda item: -_last_gain(item[1])))
    return Curve(
        target.name,
        _verdict(last, last - before, interval),
        " ".join([evidence, _gainers(target, gains)]).strip(),
        _chart(target, figure, photos, record["scores"]),
        _table(target, gains, photos, optimistic) if gains else None,
    )


def _verdict(score: float, gain: float, interval: Sequence[float] | None) -> str:
    """Without an interval, all that is known is that no score passes 1."""
    low, high = interval or (0, 1 - score)
    if high < SLIGHT:
        return "More photos like these would probably add little."
    if low <= 0:
        return "This set cannot tell whether more photos would help."
    return f"More photos like these would probably help{' a little' * (gain < SLIGHT)}."


def _gainers(target: Target, gains: Mapping[str, Any]) -> str:
    if not gains:
        return ""
    clear = [
        target.shown(name)
        for name, own in gains.items()
        if _last_gain(own) >= SLIGHT and (own["gain_interval"] or [0])[0] > 0
    ]
    if clear:
        return f"If you add photos, start where F1 rose most: {', then '.join(clear[:3])}."
    weakest = min(gains, key=lambda name: gains[name]["f1"][-1])
    room = f" The weakest, with the most room to gain, is {target.shown(weakest)}."
    return f"No {NOUNS[target.kind][0]} gained clearly.{room * (gains[weakest]['f1'][-1] < 1 - SLIGHT)}"


def _last_gain(own: Mapping[str, Any]) -> float:
    return float(own["f1"][-1] - own["f1"][-2])


def _chart(
    target: Target, figure: Figure, photos: Sequence[int], scores: Sequence[float]
) -> tuple[str, str, str]:
    with chart("Training photos", figure.name + ", %" * (not figure.plain), size=(4.4, 2.9)) as axes:
        heights = np.array(scores) * (1 if figure.plain else 100)
        axes.plot(photos, heights, "o-")
        for size, height, score in zip(photos, heights, scores, strict=True):
            axes.annotate(figure.cell(score), (size, height), (0, 5), textcoords="offset points", ha="right")
        axes.set_xscale("log")
        axes.set_xticks(photos, [f"{size:,}" for size in photos])
        axes.minorticks_off()
        axes.margins(0.14, 0.2)
    title = f"Learning curve{f' of {target.name}' * bool(target.name)}"
    return chart_uri(axes), title, "On held-out photos."


def _table(target: Target, gains: Mapping[str, Any], photos: Sequence[int], optimistic: bool) -> Table:
    def row(name: str, own: Mapping[str, Any]) -> list[str | Cell]:
        gain = number(100 * _last_gain(own))
        interval = " to ".join(map(points, own["gain_interval"] or ()))
        return [target.shown(name), *map(points, own["f1"]), Cell(gain, interval, strong=True)]

    noun, sizes = NOUNS[target.kind][0], [f"{size:,} photos" for size in photos]
    return Table(
        "-".join(filter(None, ["learning-curve", loggable(target.name)])),
        f"F1 of each {noun} in %, by the number of training photos of all {NOUNS[target.kind][1]}",
        [capitalised(noun), *sizes, Column("Last gain", "95 % interval")],
        [row(name, own) for name, own in gains.items()],
        optimistic=optimistic,
    )
