"""The summary of many runs: its files, and its ranking in the terminal."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from urllib.parse import quote

from phytolab.deploy.costs import any_at_work, cost_of
from phytolab.evaluation.figures import leading_figures, run_figures
from phytolab.evaluation.headline import Measure
from phytolab.evaluation.kinds.base import TargetPredictions
from phytolab.evaluation.scorecard import Scorecard
from phytolab.evaluation.site_tables import BySite, show_sites
from phytolab.evaluation.sweeps.comparisons import describe_test
from phytolab.evaluation.sweeps.configurations import LeftOut, pool
from phytolab.evaluation.sweeps.ranking import Budget, Ranking, Standing, rank
from phytolab.evaluation.sweeps.sites import pooled_sites
from phytolab.output import files, terminal
from phytolab.output.destinations import Destination, Occupied, require_outside
from phytolab.output.wording import counted, number, points
from phytolab.reports.charts import Chart, chart_bytes
from phytolab.reports.latex import write_latex
from phytolab.reports.methods import describe_protocol, describe_ranking
from phytolab.reports.pages import PAGE_OPENING, data_uri, write_page
from phytolab.reports.run_report import write_run_report
from phytolab.reports.summary_charts import CHART_NAMES, ranking_charts, winner_charts
from phytolab.reports.summary_tables import write_tables
from phytolab.runs import Run

FIGURES = "summary-figures"
# Each file of a summary, and how it begins.
OPENINGS = {
    "summary.html": PAGE_OPENING,
    "summary.tex": "% Written by phytolab",
    "summary.csv": "(rank,)?configuration,state,",
    "summary-runs.csv": "configuration,state,",
    "summary-comparisons.csv": "ranking,optimistic,",
    **{f"{FIGURES}/*[0-9]-{name}.{kind}": "" for name in CHART_NAMES for kind in ("svg", "pdf")},
}
MOST_PRINTED = 15


@dataclass(frozen=True)
class Summary:
    out: Path
    rankings: list[Ranking]
    left_out: list[LeftOut]

    @property
    def pick(self) -> Standing | None:
        """Of the first ranking."""
        return self.rankings[0].pick if self.rankings else None

    @cached_property
    def sites(self) -> list[BySite | None]:
        """For each ranking that holds out sites, its pick's scores on them."""
        every = [entry.configuration for ranking in self.rankings for entry in ranking.entries]
        return [pooled_sites(each.pick.configuration, every) if each.pick else None for each in self.rankings]

    @property
    def winner(self) -> Run | None:
        """The pick's first fold and seed: its best would flatter it."""
        return self.pick.configuration.first.run if self.pick else None

    @property
    def predictions(self) -> TargetPredictions | None:
        """The scorecard's first target, as the charts take it."""
        return self.scorecard and self.scorecard.each[0]

    @property
    def scorecard(self) -> Scorecard | None:
        """The pick's, on the held-out photos of all its folds."""
        return self.pick.configuration.scorecard if self.pick and self.rankings[0].first.holds_out else None


def summarise(
    runs: Sequence[Run], out: Path, budget: Budget | None = None, photos: Path | None = None
) -> Summary:
    """Write the summary's tables, page and figures into `out`, and the winner's report if it has none."""
    _destination(out).check()
    configurations, left_out = pool(runs)
    require_outside(out, [photos or each.first.run.root for each in configurations])
    busy = any_at_work(runs)
    costs = {each: cost_of(each.first, busy) for each in terminal.track(configurations, "Measuring latency")}
    summary = Summary(out, rank(costs, budget or Budget()), left_out)

    if (winner := summary.winner) and not winner.report.exists() and os.access(winner.folder, os.W_OK):
        write_run_report(winner, machine_is_busy=busy, photos=photos)
    methods = [describe_ranking(ranking) for ranking in summary.rankings]
    with _destination(out).writing() as folder:
        write_tables(folder, summary.rankings, left_out)
        write_latex(folder / "summary.tex", "summary.tex", summary=summary, methods=methods)
        _write_page(folder, summary, methods)
    return summary


def place_for_summary(sweep: Path) -> Path:
    """The sweep's folder, or a folder inside it if the user has edited the summary there."""
    place, numbers = sweep, count(2)
    while True:
        try:
            _destination(place).check()
        except Occupied:
            terminal.warn(f"The summary in {place} has been changed, so it is kept as it is.")
            place = sweep / f"summary-{next(numbers)}"
        else:
            return place


def _destination(out: Path) -> Destination:
    return Destination(out, OPENINGS, ".summary.sha256", OPENINGS)


def show_ranking(summary: Summary) -> None:
    for ranking, sites in zip(summary.rankings, summary.sites, strict=True):
        shown = [entry for entry in ranking.entries if entry.rank <= MOST_PRINTED or entry is ranking.pick]
        columns = "configuration", "runs", "validation %", "held out %", "MB", "ms"
        title = ranking.title if ranking.measure == "accuracy" else f"{ranking.title}: {ranking.measure_name}"
        terminal.show_table(title, columns, (_printed_row(entry, ranking.measure) for entry in shown))
        if unshown := len(ranking.entries) - len(shown):
            terminal.say(f"{unshown} more are in the summary.")
        terminal.say(f"{ranking.outcome} {ranking.evidence}".strip())
        if sites:
            show_sites(sites)
        if ranking.retrain_command:
            terminal.say(f"Retrain it in full:\n  {ranking.retrain_command}")
    if len(summary.rankings) > 1:
        terminal.say(
            "\nThe tables differ in photos, splits or targets, so they are not ranked against each other."
        )
    if left_out := [job for job in summary.left_out if job.state != "pruned"]:
        terminal.warn(f"\n{counted(len(left_out), 'job')} left out:")
    for job in left_out:
        terminal.warn(f"  {job.run.folder} ({job.state}): {job.cause}")
    terminal.say(f"\nSummary: {summary.out / 'summary.html'}")


def _printed_row(entry: Standing, measure: Measure) -> tuple[object, ...]:
    each = entry.configuration
    spread = f" ± {points(each.deviation(measure))}" if each.deviation(measure) >= 0 else ""
    scores = points(each.mean("validation", measure)), points(each.mean(measure)) + spread
    costs = number(entry.cost.megabytes, 2), number(entry.cost.latency_ms)
    return f"{entry.rank}. {each.name}", len(each.results), *scores, *costs


def _write_page(folder: Path, summary: Summary, methods: Sequence[str]) -> None:
    def link(run: Run) -> str:
        return quote(Path(os.path.relpath(run.report, summary.out)).as_posix()) if run.report.exists() else ""

    charts = [
        [_save(folder, chart, summary, place) for chart in ranking_charts(ranking)]
        for place, ranking in enumerate(summary.rankings)
    ]
    of_winner = winner_charts(summary.scorecard) if summary.scorecard else ()
    write_page(
        folder / "summary.html",
        "summary.html",
        summary=summary,
        name=summary.out.resolve().name,
        charts=charts,
        winner_charts=[[_save(folder, chart, summary, 0) for chart in own] for own in of_winner],
        methods=methods,
        run_figures=run_figures,
        leading_figures=leading_figures,
        link=link,
        describe_protocol=describe_protocol,
        describe_test=describe_test,
    )


def _save(folder: Path, chart: Chart, summary: Summary, place: int) -> tuple[str, str, str]:
    """Write a chart of the ranking at `place` as SVG and PDF, and give what the page needs to show it."""
    if summary.rankings[place].optimistic:
        chart.axes.set_title("optimistic", loc="left", size=9, style="italic")
    contents = {kind: chart_bytes(chart.axes, kind) for kind in ("svg", "pdf")}
    for kind, content in contents.items():
        with files.whole(folder / FIGURES / f"{place + 1}-{chart.name}.{kind}") as scratch:
            scratch.write_bytes(content)
    return data_uri(contents["svg"], "image/svg+xml"), chart.title, chart.caption
