"""A run's report.html."""

from pathlib import Path

from phytolab.deploy.costs import cost_of
from phytolab.deploy.provenance import locate_photos
from phytolab.errors import UserError
from phytolab.evaluation.predictions import Predictions
from phytolab.evaluation.sweeps.configurations import Result
from phytolab.output.destinations import single_file
from phytolab.output.terminal import warn
from phytolab.reports import run_charts
from phytolab.reports.charts import chart_uri
from phytolab.reports.methods import describe_protocol, describe_run
from phytolab.reports.pages import PAGE_OPENING, write_page
from phytolab.runs import Run


def write_run_report(
    run: Run, path: Path | None = None, machine_is_busy: bool = False, photos: Path | None = None
) -> Path:
    """A run that holds nothing out is described by its validation photos, and the page says so."""
    from phytolab.reports.mistakes import worst_mistakes  # loads torch, which a summary may do without

    path = path or run.report
    destination = single_file(path, PAGE_OPENING)
    destination.check()
    result = Result.read(run)
    table = result.table(held_out=result.holds_out)
    predictions = Predictions.from_table(table, result.metrics["classes"])
    mistakes = worst_mistakes(run, predictions, _photos_to_show(run, photos))
    pictures = sum(bool(each.photo) + bool(each.heat) for each in mistakes)
    if path.exists() and path.read_bytes().count(b"data:image/jpeg") > pictures:
        warn(f"{path} is kept as it is, since a new one would lack some of its pictures.")
        return path
    with destination.writing() as folder:
        write_page(
            folder / path.name,
            "run.html",
            result=result,
            metrics=result.metrics,
            protocol=describe_protocol(result),
            methods=describe_run(result),
            predictions=predictions,
            charts=_charts(result, predictions),
            mistakes=mistakes,
            cost=cost_of(result, machine_is_busy),
        )
    return path


def _photos_to_show(run: Run, moved_to: Path | None) -> Path | None:
    """A run may have been shared without its photos. A folder that the user names must hold them."""
    try:
        return locate_photos(run, moved_to)
    except UserError as error:
        if moved_to:
            raise
        warn(f"No pictures can be drawn. {error}")
        return None


def _charts(result: Result, predictions: Predictions) -> dict[str, str]:
    temperature = None if "fit" in result.metrics else result.metrics["temperature"]  # each fold has its own
    charts = {
        "confusion": run_charts.confusion_chart(predictions),
        "roc": run_charts.roc_chart(predictions),
        "calibration": run_charts.calibration_chart(predictions, temperature),
        "coverage": run_charts.coverage_chart(predictions),
    }
    if (history := result.run.history) is not None:
        kept = result.metrics.get("best_epoch")
        # Until 0.3.0 the kept epoch's row had the score of one view, and not that of the saved model.
        history.loc[history["epoch"] == kept, "val_accuracy"] = result.metrics["validation"]["accuracy"]
        for quantity in "loss", "accuracy":
            charts[quantity] = run_charts.learning_chart(history, quantity, kept)
    return {name: chart_uri(axes) for name, axes in charts.items()}
