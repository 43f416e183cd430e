"""The summary's figures as CSV: fractions, unrounded, with an empty cell where there is none."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from phytolab.data.target import Targets
from phytolab.evaluation.figures import FIGURES, run_figures
from phytolab.evaluation.headline import measures_of
from phytolab.evaluation.sweeps.configurations import Configuration, LeftOut, Result, varying_keys
from phytolab.evaluation.sweeps.ranking import COSTS, Ranking, Standing
from phytolab.output import files

Row = dict[str, Any]

LESSER_SCORES = ("macro_recall", "baseline_accuracy", "ece", "log_loss")
VALIDATION_SCORES = ("accuracy", "balanced_accuracy", "macro_f1", "log_loss")
TIMINGS = ("train_seconds", "inference_ms_per_photo")
COMPARISON_COLUMNS = (
    "ranking",
    "optimistic",
    "picked",
    "rival",
    "gap",
    "gap_low",
    "gap_high",
    "p",
    "adjusted_p",
    "verdict",
    "measure",
)


def write_tables(out: Path, rankings: Sequence[Ranking], left_out: Sequence[LeftOut]) -> None:
    """summary.csv has a row per configuration, summary-runs.csv one per run. Both list the jobs left out."""
    entries = [(ranking, entry) for ranking in rankings for entry in ranking.entries]
    keys = varying_keys([entry.configuration for _, entry in entries])
    others = [
        {"configuration": job.settings, "state": job.state, "folder": str(job.run.folder), "error": job.cause}
        for job in left_out
    ]
    pooled = [_pooled_row(ranking, entry, keys) for ranking, entry in entries]
    single = [_run_row(r, e.configuration, result) for r, e in entries for result in e.configuration.results]
    _write(out / "summary.csv", pd.DataFrame(pooled + others, dtype=object))
    _write(out / "summary-runs.csv", pd.DataFrame(single + others, dtype=object))
    files.write_csv(out / "summary-comparisons.csv", COMPARISON_COLUMNS, _comparison_rows(rankings))


def _pooled_row(ranking: Ranking, entry: Standing, keys: Sequence[str]) -> Row:
    each, targets = entry.configuration, ranking.first.targets
    first = measures_of(targets)[0]
    return {
        "rank": entry.rank,
        "configuration": each.name,
        "state": "done",
        "runs": len(each.results),
        f"val_{first}": each.mean("validation", first),
        first: each.mean(first),
        f"{first}_std": each.deviation(first),
        **{
            f"{measure}_{end}": getattr(interval, end, None)
            for measure, interval in each.intervals.items()
            for end in ("low", "high")
        },
        **{
            column: value
            for name, path in _scores(targets).items()
            for column, value in ((name, each.mean(*path)), (f"{name}_std", each.deviation(*path)))
        },
        **{name: each.mean(*path) for name, path in _validation_scores(targets).items()},
        **vars(entry.cost),
        **{name: each.mean("timings", name) for name in TIMINGS},
        **{f"pareto_{name}": cost in entry.fronts for cost, name in COSTS.items()},
        "ranked_by": f"val_{ranking.measure}",
        "picked_among": len(ranking.candidates) if entry is ranking.pick else None,
        **_protocol(ranking),
        **{key: each.settings.get(key) for key in keys if key != "protocol"},
        "folder": str(each.first.run.folder),
        "error": "",
    }


def _run_row(ranking: Ranking, configuration: Configuration, result: Result) -> Row:
    return {
        "configuration": configuration.name,
        "state": "done",
        "fold": result.metrics["fold"],
        **(
            {"site": result.held_out_name}
            if "sites" in result.metrics and "fit" not in result.metrics
            else {}
        ),
        "seed": result.seed,
        **{name: result.figure(*path) for name, path in _validation_scores(result.targets).items()},
        **{name: result.figure(*path) for name, path in _scores(result.targets).items()},
        **{name: result.figure("timings", name) for name in TIMINGS},
        **_protocol(ranking),
        "folder": str(result.run.folder),
        "error": "",
    }


def _scores(targets: Targets, most: int | None = None) -> dict[str, tuple[str, ...]]:
    """Each column's keys in metrics.json."""
    if targets.is_one_label:
        return {name: (name,) for name in (*(name for (name,) in run_figures(targets)), *LESSER_SCORES)}
    return {"score": ("score",)} | {
        f"{target.name}/{each.key}": ("targets", target.name, each.key)
        for target in targets
        for each in FIGURES[target.kind][:most]
    }


def _validation_scores(targets: Targets) -> dict[str, tuple[str, ...]]:
    paths = (
        {name: (name,) for name in VALIDATION_SCORES} if targets.is_one_label else _scores(targets, most=1)
    )
    return {f"val_{name}": ("validation", *path) for name, path in paths.items()}


def _protocol(ranking: Ranking) -> Row:
    return {
        "ranking": ranking.title,
        "protocol": ranking.first.metrics["protocol"],
        "optimistic": ranking.optimistic,
    }


def _comparison_rows(rankings: Sequence[Ranking]) -> Iterator[Sequence[object]]:
    for ranking in rankings:
        for each in ranking.comparisons:
            names = ranking.title, ranking.optimistic, each.chosen.name, each.rival.name
            figures = each.gap.value, *each.gap.interval, each.gap.p_value, each.adjusted_p
            yield *names, *figures, each.verdict, ranking.measure


def _write(path: Path, table: pd.DataFrame) -> None:
    files.write_csv(path, table.columns, table.where(table.notna(), None).itertuples(index=False))
