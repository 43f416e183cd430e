"""`phytolab dashboard`: a sweep's summary as a W&B run of its own, and a workspace over all its runs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import wandb
import wandb_workspaces.reports.v2.interface as panels
import wandb_workspaces.workspaces as workspaces

from phytolab.config.schema import LoggerSettings, check
from phytolab.data.cache import digest
from phytolab.errors import UserError
from phytolab.evaluation.figures import curve_name, leading_figures
from phytolab.evaluation.headline import measures_of
from phytolab.output import files, terminal
from phytolab.reports.summary import FIGURES, place_for_summary, summarise
from phytolab.runs import Run, find_runs, holds_out, targets_of
from phytolab.tracking import wandb_runs
from phytolab.tracking.tables import AMOUNTS, result_tables

CURVES = ("train_loss", "val_loss", "train_accuracy", "val_accuracy", "val_macro_f1", "val_score", "lr")
RANKING = "sweep/ranking"
_TABLES = {RANKING: "summary.csv", "sweep/runs": "summary-runs.csv"}
_PRIVATE_COLUMNS = ("folder", "error")  # an error may name photos


def dashboard(sweep: Path) -> None:
    sweep = sweep.resolve()
    runs = find_runs([sweep])
    logged = [run for run in runs if run.done and run.status.get("wandb_group")]
    if not logged:
        raise UserError(f"There is no finished job of a sweep with logger=wandb in {sweep}.")
    settings = _destination(logged)
    summary = summarise(runs, place_for_summary(sweep))  # latency is measured here, once the jobs are over
    group = _groups(logged)[0]
    with wandb_runs.start(settings, sweep, id=digest(group)[:12], group=group, job_type="summary") as session:
        _log_summary(session, summary.out)
        online, entity = session.settings.mode == "online", session.entity
    wandb_runs.show_sync(sweep)
    if not online:
        raise UserError(
            "A workspace cannot be made offline. Run `wandb login`, unset WANDB_MODE, and try again."
        )
    view = workspace(logged, entity, settings.project)
    try:
        terminal.say(f"Dashboard: {view.save().url}")
    except Exception as error:  # its transport's errors have no public class
        raise UserError(f"W&B did not save the workspace: {error}") from None


def workspace(runs: Sequence[Run], entity: str, project: str) -> workspaces.Workspace:
    """Nothing is sent until it is saved."""
    statuses, groups = [run.status for run in runs], _groups(runs)
    swept = dict.fromkeys(key for status in statuses for key in status["swept"])
    logged = {name for run in runs if (history := run.history) is not None for name in history}
    # One run of each sort will do: the others have tables of the same names.
    sorts = {(holds_out(metrics := run.metrics), targets_of(metrics)): run for run in runs}
    tables = dict.fromkeys(key for run in sorts.values() for key in result_tables(run))
    measures = dict.fromkeys(measures_of(targets)[0] for _, targets in sorts)
    own_curves = (curve_name(name, key) for _, targets in sorts for _, name, key in leading_figures(targets))
    sections: dict[str, list[Any]] = {
        "Configurations": [
            *map(_against_latency, measures),
            *(_parallel_coordinates(list(swept), measure) for measure in measures),
            _table(RANKING),
        ],
        "Curves": [_curve(name) for name in dict.fromkeys([*CURVES, *own_curves]) if name in logged],
        "Classes": [_table(key) for key in tables if not key.endswith(AMOUNTS)],
        "Amounts": [_against_truth(key) for key in tables if key.endswith(AMOUNTS)],
    }
    return workspaces.Workspace(
        entity=entity,
        project=project,
        name=f"Sweep {groups[0].encode('ascii', 'replace').decode()}",  # W&B refuses symbols in this name
        sections=[workspaces.Section(name, shown, is_open=True) for name, shown in sections.items() if shown],
        settings=workspaces.WorkspaceSettings(x_axis="epoch", max_runs=len(runs) + 1),
        runset_settings=workspaces.RunsetSettings(
            filters=workspaces.And(workspaces.Metric("Group").isin(groups))
        ),
    )


def _curve(name: str) -> panels.LinePlot:
    return panels.LinePlot(
        title=name,
        x="epoch",
        y=[name],
        groupby=panels.Config("configuration"),
        groupby_aggfunc="mean",
        groupby_rangefunc="minmax",
    )


def _parallel_coordinates(swept: Sequence[str], measure: str) -> panels.ParallelCoordinatesPlot:
    column = panels.ParallelCoordinatesPlotColumn
    settings = [column(panels.Config(f"swept.{wandb_runs.axis_name(key)}"), key) for key in swept]
    results = [column(panels.SummaryMetric(name)) for name in ("parameters", f"validation/{measure}")]
    return panels.ParallelCoordinatesPlot(
        columns=settings + results, title=f"Settings and validation {measure}"
    )


def _against_latency(measure: str) -> panels.CustomChart:
    """From the summary's table, so that a point is a configuration with its folds pooled."""
    return panels.CustomChart(
        query={"summaryTable": {"tableKey": RANKING}},
        chart_name="wandb/scatter/v0",
        chart_fields={"x": "latency_ms", "y": f"val_{measure}"},
        chart_strings={"title": f"Validation {measure} against latency"},
    )


def _against_truth(table: str) -> panels.CustomChart:
    return panels.CustomChart(
        query={"summaryTable": {"tableKey": table}},
        chart_name="wandb/scatter/v0",
        chart_fields={"x": "true", "y": "predicted"},
        chart_strings={"title": table},
    )


def _table(name: str) -> panels.WeavePanelSummaryTable:
    return panels.WeavePanelSummaryTable(table_name=name)


def _log_summary(session: Any, folder: Path) -> None:
    artifact = wandb.Artifact(f"summary-{session.id}", type="summary")
    for key, name in _TABLES.items():
        rows = pd.read_csv(
            folder / name,
            usecols=lambda column: column not in _PRIVATE_COLUMNS,
            converters={"configuration": files.from_cell},
        )
        table = wandb.Table(list(rows), rows.astype(object).where(rows.notna(), None).values.tolist())
        artifact.add(table, Path(name).stem)
        session.log({key: table})
    artifact.add_dir(str(folder / FIGURES), FIGURES)
    session.log_artifact(artifact)


def _destination(runs: Sequence[Run]) -> LoggerSettings:
    """To ask for a dashboard is to ask for W&B's server, also for a sweep that was logged offline."""
    loggers = [check(LoggerSettings, run.config["logger"] | {"offline": False}) for run in runs]
    if len({(logger.entity, logger.project) for logger in loggers}) > 1:
        raise UserError("These runs were logged to several W&B projects. Name the folder of one sweep.")
    return loggers[0]


def _groups(runs: Sequence[Run]) -> list[str]:
    return sorted({run.status["wandb_group"] for run in runs})
