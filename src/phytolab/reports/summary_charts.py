"""The charts that set configurations side by side."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from phytolab.evaluation.scorecard import Scorecard
from phytolab.evaluation.sweeps.configurations import Configuration, varying_keys
from phytolab.evaluation.sweeps.ranking import COSTS, Ranking
from phytolab.output.wording import capitalised, points
from phytolab.reports.charts import GREEN, GREY, ORANGE, Chart, chart, heat_map, shortened
from phytolab.reports.target_charts import SCORE_CHART_NAMES, score_charts

CHART_NAMES = ("scores", "grid", *COSTS.values(), *SCORE_CHART_NAMES)
MOST_ROWS = 20
MOST_NUMBERED = 15
KEYS = re.compile(r" ?[^\s=]+=")  # the table beside a chart names them
COST_LABELS = {"latency_ms": "Latency, ms", "megabytes": "Size, MB"}


def ranking_charts(ranking: Ranking) -> Iterator[Chart]:
    if len(ranking.entries) > 1 and ranking.first.holds_out:
        caption = (
            f"Held-out {ranking.measure_name} with its 95 % interval, in the order of the validation scores."
        )
        yield Chart("scores", "Scores", caption, _scores_chart(ranking))
    if grid := _grid_chart(ranking):
        yield Chart("grid", "The grid", f"Validation {ranking.measure_name} in %.", grid)
    for cost, name in COSTS.items():
        if ranking.has_tradeoff and any(cost in entry.fronts for entry in ranking.entries):
            caption = (
                "The line is the Pareto front: nothing else is both better and cheaper. Numbers are ranks."
            )
            yield Chart(
                name,
                f"{capitalised(ranking.measure_name)} against {name}",
                caption,
                _pareto_chart(ranking, cost),
            )


def winner_charts(scorecard: Scorecard) -> Iterator[list[Chart]]:
    """For each target. Its place tells its files apart, since its name may not suit one."""
    for place, predictions in enumerate(scorecard.each, 1):
        prefix = f"{place}-" * (len(scorecard.each) > 1)
        yield [replace(each, name=prefix + each.name) for each in score_charts(predictions)]


def _scores_chart(ranking: Ranking) -> Axes:
    entries = ranking.entries[:MOST_ROWS]
    rows, shown = range(len(entries)), [entry.configuration for entry in entries]
    spans = 100 * np.array([each.intervals[ranking.measure] or (math.nan, math.nan) for each in shown])
    names = [f"{entry.rank}. {KEYS.sub(', ', entry.configuration.name).lstrip(', ')}" for entry in entries]
    with chart(
        f"{capitalised(ranking.measure_name)}, %", size=(4.4, max(2.2, 1 + 0.22 * len(entries)))
    ) as axes:
        axes.hlines(rows, *spans.T, color=GREEN, linewidth=1.2)
        axes.plot(
            [100 * each.mean(ranking.measure) for each in shown], rows, "o", color=GREEN, label="held out"
        )
        axes.plot([_validation(each, ranking) for each in shown], rows, "x", color=ORANGE, label="validation")
        axes.set_yticks(rows, [shortened(name, 26) for name in names], size=8.5)
        axes.set_ylim(len(entries) - 0.5, -0.5)
        _legend_above(axes)
    return axes


def _grid_chart(ranking: Ranking) -> Axes | None:
    """The first half of the keys that vary spans the rows, and the rest the columns."""
    configurations = [entry.configuration for entry in ranking.entries]
    keys = varying_keys(configurations)
    sides = keys[: (len(keys) + 1) // 2], keys[(len(keys) + 1) // 2 :]
    cells = {(_values(each, sides[0]), _values(each, sides[1])): each for each in configurations}
    rows, columns = (sorted({cell[side] for cell in cells}, key=_natural_order) for side in (0, 1))
    is_grid = len(keys) > 1 and len(cells) == len(configurations) > len(rows) * len(columns) / 2
    if not is_grid:
        return None
    scores = np.full((len(rows), len(columns)), np.nan)
    for (row, column), each in cells.items():
        scores[rows.index(row), columns.index(column)] = each.mean("validation", ranking.measure)
    # One diverged job must not wash out the differences among the good ones.
    low, high = np.nanquantile(scores, [0.1, 1])
    shades = ((scores - low) / max(high - low, 0.02)).clip(0)
    size = max(4.4, 1.4 + 0.45 * len(columns)), max(2.8, 1.2 + 0.25 * len(rows))
    y_label, x_label = (shortened(", ".join(side), 40) for side in sides)
    with chart(x_label, y_label, size) as axes:
        texts = np.vectorize(points)(scores)
        heat_map(axes, shades, [shortened(row) for row in rows], [shortened(name) for name in columns], texts)
    return axes


def _pareto_chart(ranking: Ranking, cost: str) -> Axes:
    spots = {
        entry: (getattr(entry.cost, cost), _validation(entry.configuration, ranking))
        for entry in ranking.entries
    }
    front = [entry for entry in spots if cost in entry.fronts]
    limit = ranking.budget.limits[cost]
    with chart(COST_LABELS[cost], f"Validation {ranking.measure_name}, %") as axes:
        axes.plot(*np.transpose(list(spots.values())), "o", color=GREY)
        axes.plot(*np.transpose([spots[entry] for entry in front]), "o-", color=GREEN, drawstyle="steps-pre")
        if ranking.pick:
            axes.plot(
                *spots[ranking.pick], "o", color=ORANGE, fillstyle="none", markersize=10, label="picked"
            )
        if limit is not None:
            axes.axvline(limit, color=ORANGE, linestyle=":", linewidth=1.2, label="budget")
        numbered = list(spots) if len(spots) <= MOST_NUMBERED else front
        for spot in dict.fromkeys(map(spots.__getitem__, numbered)):
            ranks = ", ".join(str(entry.rank) for entry in numbered if spots[entry] == spot)
            axes.annotate(ranks, spot, (0, 7), textcoords="offset points", ha="center", size=8)
        axes.margins(0.1)
        axes.locator_params(nbins=6)
        _log_scale_if_wide(axes)
        _legend_above(axes)
    return axes


def _legend_above(axes: Axes) -> None:
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0, handletextpad=0.2)


def _log_scale_if_wide(axes: Axes) -> None:
    low, high = axes.dataLim.intervalx
    if high > 10 * low > 0:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())


def _validation(configuration: Configuration, ranking: Ranking) -> float:
    return 100 * configuration.mean("validation", ranking.measure)


def _values(configuration: Configuration, keys: Sequence[str]) -> str:
    return ", ".join(configuration.settings.get(key, "default") for key in keys)


def _natural_order(values: str) -> list[tuple[float, str]]:
    """Numbers by size, so that 1e-4 comes before 0.01, and then words."""

    def place(value: str) -> tuple[float, str]:
        try:
            return float(value), ""
        except ValueError:
            return math.inf, value

    return [place(value) for value in values.split(", ")]
