"""A run's page: the whole report.html in its folder, or one without pictures that a summary leads to."""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from phytolab.data.cache import cached, entry_path
from phytolab.deploy.costs import cost_of
from phytolab.deploy.provenance import locate_photos
from phytolab.errors import UserError
from phytolab.evaluation.headline import asked
from phytolab.evaluation.reviewed import review_note
from phytolab.evaluation.scorecard import Scorecard
from phytolab.evaluation.site_tables import BySite
from phytolab.evaluation.sweeps.configurations import Configuration, Result, pool
from phytolab.evaluation.sweeps.ranking import Budget, Ranking, Standing, rank
from phytolab.output.checksums import checksum
from phytolab.output.commands import command_line
from phytolab.output.destinations import single_file
from phytolab.output.terminal import warn
from phytolab.reports import ranking_tables, run_charts, score_tables
from phytolab.reports.charts import Chart, chart_uri, mark_optimistic
from phytolab.reports.methods.paragraph import describe_run
from phytolab.reports.methods.protocol import describe_protocol
from phytolab.reports.mistakes import Mistake, worst_mistakes
from phytolab.reports.more_photos import learning_curves
from phytolab.reports.pages import PAGE_OPENING, href, render_page, write_page
from phytolab.reports.ranking_tables import Link
from phytolab.reports.set_map import set_map
from phytolab.reports.target_charts import score_charts, trust_charts
from phytolab.runs import Run, find_runs

RUN_FILES = ("predictions.csv", "validation.csv", "split.csv", "history.csv", "metrics.json", "config.yaml")


@dataclass(frozen=True)
class Place:
    """Where a run stands among others, and the summary that says so."""

    result: Result
    entry: Standing
    ranking: Ranking
    summary: Path | None


def write_run_report(
    run: Run,
    path: Path | None = None,
    machine_is_busy: bool = False,
    photos: Path | None = None,
    summary: Path | None = None,
) -> Path:
    """It leads back to `summary`, or else to that of its sweep."""
    path = path or run.report
    destination = single_file(path, PAGE_OPENING)
    destination.check()
    place = _in_its_sweep(run, machine_is_busy, summary)
    result, scorecard = place.result, _scorecard(place.result)
    mistakes = _pictured_mistakes(run, scorecard, _photos_to_show(run, photos))
    count = sum(bool(each.photo) + bool(each.heat) for own in mistakes for each in own)
    if path.exists() and path.read_bytes().count(b"data:image/jpeg") > count:
        warn(f"{path} is kept as it is, since a new one would lack some of its pictures.")
        return path
    context = _context(place, scorecard, path.parent, lambda _: "")
    with destination.writing() as folder:
        write_page(
            folder / path.name,
            "run.html",
            **context,
            mistakes=mistakes,
            pictures=_pictures(result, scorecard),
        )
    return path


def run_page(place: Place, folder: Path, link: Link) -> str:
    """For `folder`. It draws nothing and opens no photo, so that every run of a sweep can have one."""
    run, scorecard = place.result.run, _scorecard(place.result)
    return render_page(
        "run.html",
        **_context(place, scorecard, folder, link),
        mistakes=worst_mistakes(run, scorecard, None),
        pictures=None,
        report=href(run.report, folder) if run.report.exists() else "",
        command=command_line(["phytolab", "report", run.folder.resolve()]),
    )


def _context(place: Place, scorecard: Scorecard, folder: Path, link: Link) -> dict[str, Any]:
    result, configuration = place.result, place.entry.configuration
    files = (result.run.folder / name for name in RUN_FILES)
    return {
        "result": result,
        "metrics": result.metrics,
        "scorecard": scorecard,
        "ranking": place.ranking,
        "entry": place.entry,
        "summary": href(place.summary, folder) if place.summary else "",
        "review": review_note([each.metrics for each in configuration.results], result.targets),
        "runs": ranking_tables.runs(place.ranking, configuration, link),
        "run_name": ranking_tables.run_name(result),
        "protocol": describe_protocol(result),
        "methods": describe_run(result),
        "sites": BySite.of(result.metrics),
        "asked": asked(result.targets),
        "tables": score_tables,
        "files": {file.name: href(file, folder) for file in files if file.exists()},
    }


def _scorecard(result: Result) -> Scorecard:
    """A run that holds nothing out is described by its validation photos, and the page says so."""
    return Scorecard.from_table(result.table(held_out=result.holds_out), result.targets)


def _in_its_sweep(run: Run, machine_is_busy: bool, summary: Path | None) -> Place:
    """Beside its configuration's other folds and seeds, since their pooled figure is the one to quote."""
    result = Result.read(run)
    configuration = Configuration(result.model_name, ((result,),))
    if result.status["swept"]:
        sweep = run.folder.resolve().parent
        summary = summary or next(sweep.glob("summary.html"), None)
        pooled, _ = pool([run, *(other for other in find_runs([sweep]) if _is_fellow(other, result))])
        configuration = next(
            (each for each in pooled if run in [own.run for own in each.results]), configuration
        )
    (ranking,) = rank({configuration: cost_of(result, machine_is_busy)}, Budget())
    return Place(result, ranking.entries[0], ranking, summary)


def _is_fellow(other: Run, result: Result) -> bool:
    with suppress(UserError):  # the summary lists what cannot be read
        folder, own = other.folder.resolve(), result.run.folder.resolve()
        alike = other.status["configuration"] == result.status["configuration"]
        return bool(alike and folder != own and folder.parent == own.parent)
    return False


def _photos_to_show(run: Run, moved_to: Path | None) -> Path | None:
    """A run may have been shared without its photos. A folder that the user names must hold them."""
    try:
        return locate_photos(run, moved_to)
    except UserError as error:
        if moved_to:
            raise
        warn(f"No pictures can be drawn. {error}")
        return None


def _pictured_mistakes(run: Run, scorecard: Scorecard, photos: Path | None) -> list[list[Mistake]]:
    """Maps are remembered, since loading torch to draw them again takes longer than all the rest."""
    drawn = cache(lambda: worst_mistakes(run, scorecard, photos))
    if not (photos and run.checkpoint.exists()):
        return drawn()
    sources = [file for file in (run.checkpoint, *map(run.folder.joinpath, RUN_FILES)) if file.exists()]
    key = [version("phytolab"), run.status["fingerprint"], *map(checksum, sources)]
    if not entry_path("mistakes", key).exists() and not all(each.heat for own in drawn() for each in own):
        return drawn()  # whatever stood in the way may be mended

    def store(folder: Path) -> None:
        (folder / "mistakes.json").write_text(json.dumps(drawn(), default=asdict))

    stored = json.loads((cached("mistakes", key, store) / "mistakes.json").read_text())
    return [[Mistake(**each) for each in own] for own in stored]


def _pictures(result: Result, scorecard: Scorecard) -> dict[str, Any]:
    def shown(charts: Iterable[Chart]) -> list[tuple[str, str, str]]:
        flattered = result.metrics["optimistic"] or not result.holds_out
        return [
            (chart_uri(mark_optimistic(each.axes, flattered)), each.title, each.caption) for each in charts
        ]

    return {
        "scores": [shown(score_charts(each)) for each in scorecard.each],
        "trust": shown(trust_charts(scorecard, _temperature(result))),
        "learning": _learning_charts(result),
        "curves": learning_curves(result.metrics, result.targets),
        "map": set_map(result.run, result.targets),
    }


def _temperature(result: Result) -> float | None:
    """The one that scaled every answer, if there is one. Under `fit` each fold has its own."""
    return (
        result.metrics["temperature"] if result.targets.is_one_label and "fit" not in result.metrics else None
    )


def _learning_charts(result: Result) -> dict[str, str]:
    if (history := result.run.history) is None:
        return {}
    kept = result.metrics.get("best_epoch")
    if result.targets.is_one_label:
        # Until 0.3.0 the kept epoch's row had the score of one view, and not that of the saved model.
        history.loc[history["epoch"] == kept, "val_accuracy"] = result.metrics["validation"]["accuracy"]
    quantities = [name for name in ("loss", "accuracy", "score") if f"val_{name}" in history]
    return {name: chart_uri(run_charts.learning_chart(history, name, kept)) for name in quantities}
