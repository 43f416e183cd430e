"""A run's report.html."""

from collections.abc import Iterable
from pathlib import Path

from phytolab.deploy.costs import cost_of
from phytolab.deploy.provenance import locate_photos
from phytolab.errors import UserError
from phytolab.evaluation.figures import leading_figures
from phytolab.evaluation.headline import asked
from phytolab.evaluation.scorecard import Scorecard
from phytolab.evaluation.site_tables import BySite
from phytolab.evaluation.sweeps.configurations import Result
from phytolab.output.destinations import single_file
from phytolab.output.terminal import warn
from phytolab.reports import run_charts
from phytolab.reports.charts import Chart, chart_uri
from phytolab.reports.methods import describe_protocol, describe_run
from phytolab.reports.pages import PAGE_OPENING, write_page
from phytolab.reports.target_charts import score_charts, trust_charts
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
    scorecard = Scorecard.from_table(table, result.targets)
    mistakes = worst_mistakes(run, scorecard, _photos_to_show(run, photos))
    pictures = sum(bool(each.photo) + bool(each.heat) for own in mistakes for each in own)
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
            scorecard=scorecard,
            sites=BySite.of(result.metrics),
            asked=asked(result.targets),
            leading=list(leading_figures(result.targets).values()),
            score_charts=[_shown(score_charts(each)) for each in scorecard.each],
            trust_charts=_shown(trust_charts(scorecard, _temperature(result))),
            learning_charts=_learning_charts(result),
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


def _temperature(result: Result) -> float | None:
    """The one that scaled every answer, if there is one. Under `fit` each fold has its own."""
    return (
        result.metrics["temperature"] if result.targets.is_one_label and "fit" not in result.metrics else None
    )


def _shown(charts: Iterable[Chart]) -> list[tuple[str, str, str]]:
    return [(chart_uri(each.axes), each.title, each.caption) for each in charts]


def _learning_charts(result: Result) -> dict[str, str]:
    if (history := result.run.history) is None:
        return {}
    kept = result.metrics.get("best_epoch")
    if result.targets.is_one_label:
        # Until 0.3.0 the kept epoch's row had the score of one view, and not that of the saved model.
        history.loc[history["epoch"] == kept, "val_accuracy"] = result.metrics["validation"]["accuracy"]
    quantities = [name for name in ("loss", "accuracy", "score") if f"val_{name}" in history]
    return {name: chart_uri(run_charts.learning_chart(history, name, kept)) for name in quantities}
