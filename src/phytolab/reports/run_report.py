"""A run's report.html."""

from pathlib import Path

from phytolab.deploy.costs import cost_of
from phytolab.evaluation.predictions import SCORE_NAMES, Predictions
from phytolab.evaluation.sweeps.configurations import Result
from phytolab.reports import run_charts
from phytolab.reports.charts import chart_uri
from phytolab.reports.methods import describe_protocol, describe_run
from phytolab.reports.pages import write_page
from phytolab.runs import Run


def write_run_report(run: Run, path: Path | None = None, machine_is_busy: bool = False) -> Path:
    """A run that holds nothing out is described by its validation photos, and the page says so."""
    from phytolab.reports.mistakes import worst_mistakes  # loads torch, which a summary may do without

    result = Result.read(run)
    table = result.table(held_out=result.holds_out)
    predictions = Predictions.from_table(table, result.metrics["classes"])
    return write_page(
        path or run.report,
        "run.html",
        result=result,
        metrics=result.metrics,
        protocol=describe_protocol(result),
        methods=describe_run(result),
        predictions=predictions,
        score_names=SCORE_NAMES,
        charts=_charts(result, predictions),
        mistakes=worst_mistakes(run, predictions),
        cost=cost_of(result, machine_is_busy),
    )


def _charts(result: Result, predictions: Predictions) -> dict[str, str]:
    charts = {
        "confusion": run_charts.confusion_chart(predictions),
        "roc": run_charts.roc_chart(predictions),
        "calibration": run_charts.calibration_chart(predictions, result.metrics["temperature"]),
        "coverage": run_charts.coverage_chart(predictions),
    }
    if (history := result.run.history) is not None:
        for quantity in "loss", "accuracy":
            charts[quantity] = run_charts.learning_chart(history, quantity, result.metrics.get("best_epoch"))
    return {name: chart_uri(axes) for name, axes in charts.items()}
