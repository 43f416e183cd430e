"""The summary of many runs: its files, and its ranking in the terminal."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path

from phytolab.deploy.costs import any_at_work, cost_of
from phytolab.evaluation.headline import Measure
from phytolab.evaluation.kinds.base import TargetPredictions
from phytolab.evaluation.scorecard import Scorecard
from phytolab.evaluation.site_tables import BySite, show_sites
from phytolab.evaluation.sweeps.configurations import LeftOut, pool
from phytolab.evaluation.sweeps.pairs import pairs_among
from phytolab.evaluation.sweeps.ranking import Budget, Ranking, Standing, rank
from phytolab.evaluation.sweeps.sites import pooled_sites
from phytolab.output import terminal
from phytolab.output.destinations import Destination, Occupied, require_outside
from phytolab.output.wording import counted, number, points
from phytolab.reports.pages import PAGE_OPENING
from phytolab.reports.pairs import BeforeAndAfter
from phytolab.reports.run_report import write_run_report
from phytolab.reports.summary_charts import CHART_NAMES
from phytolab.reports.summary_pages import FIGURES as FIGURES
from phytolab.reports.summary_pages import PAGES, Block, write_pages
from phytolab.reports.summary_tables import write_tables
from phytolab.runs import Run

# Each file of a summary, and how it begins.
OPENINGS = {
    "summary.html": PAGE_OPENING,
    "summary.tex": "% Written by phytolab",
    "summary.bib": "% Written by phytolab",
    "summary.csv": "(rank,)?configuration,state,",
    "summary-runs.csv": "configuration,state,",
    "summary-comparisons.csv": "ranking,optimistic,",
    f"{PAGES}/*.html": PAGE_OPENING,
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

    @cached_property
    def blocks(self) -> list[Block]:
        """Only the first ranking's pick is shown by class."""
        scorecards = [self.scorecard] + [None] * len(self.rankings)
        return list(map(Block, self.rankings, self.sites, scorecards))

    @cached_property
    def pairs(self) -> list[BeforeAndAfter]:
        """Each ranking's pick, against that of the ranking whose split it follows."""
        picks = [ranking.pick.configuration for ranking in self.rankings if ranking.pick]
        return list(map(BeforeAndAfter, pairs_among(picks)))

    @property
    def winner(self) -> Run | None:
        """The pick's first fold and seed: its best would flatter it."""
        return self.pick.configuration.first.run if self.pick else None

    @property
    def predictions(self) -> TargetPredictions | None:
        """The scorecard's first target, as the charts take it."""
        return self.scorecard.each[0] if self.scorecard else None

    @property
    def scorecard(self) -> Scorecard | None:
        """The pick's, on the held-out photos of all its folds."""
        return self.pick.configuration.scorecard if self.pick and self.rankings[0].first.holds_out else None


def summarise(
    runs: Sequence[Run], out: Path, budget: Budget | None = None, photos: Path | None = None
) -> Summary:
    """Write the summary's tables, pages and figures into `out`, and the winner's report if it has none."""
    _destination(out).check()
    configurations, left_out = pool(runs)
    require_outside(out, [photos or each.first.run.root for each in configurations])
    busy = any_at_work(runs)
    costs = {each: cost_of(each.first, busy) for each in terminal.track(configurations, "Measuring latency")}
    summary = Summary(out, rank(costs, budget or Budget()), left_out)

    if (winner := summary.winner) and not winner.report.exists() and os.access(winner.folder, os.W_OK):
        # Nothing in a run's folder leads to a summary elsewhere, which may not last.
        back = out / "summary.html" if winner.folder.resolve().parent == out.resolve() else None
        write_run_report(winner, machine_is_busy=busy, photos=photos, summary=back)
    with _destination(out).writing() as folder:
        write_tables(folder, summary.rankings, left_out)
        write_pages(folder, out, summary.blocks, summary.pairs, left_out)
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
    for block in summary.blocks:
        ranking = block.ranking
        shown = [entry for entry in ranking.entries if entry.rank <= MOST_PRINTED or entry is ranking.pick]
        columns = "configuration", "runs", "validation %", "held out %", "MB", "ms"
        title = ranking.title if ranking.measure == "accuracy" else f"{ranking.title}: {ranking.measure_name}"
        terminal.show_table(title, columns, (_printed_row(entry, ranking.measure) for entry in shown))
        if unshown := len(ranking.entries) - len(shown):
            terminal.say(f"{unshown} more are in the summary.")
        terminal.say(f"{ranking.outcome} {ranking.evidence}".strip())
        if block.review:
            terminal.warn(block.review)
        if block.sites:
            show_sites(block.sites)
        if ranking.retrain_command:
            terminal.say(f"Retrain it in full:\n  {ranking.retrain_command}")
    if len(summary.rankings) > 1:
        terminal.say(
            "\nThe tables differ in photos, splits or targets, so they are not ranked against each other."
        )
    for pair in summary.pairs:
        pair.show()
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
