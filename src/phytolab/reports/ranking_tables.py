"""The tables that set configurations and their runs side by side."""

from collections.abc import Callable, Sequence

from phytolab.evaluation.figures import MACRO_F1, Figure, Placed, leading_figures, run_figures
from phytolab.evaluation.sweeps.comparisons import NOISE
from phytolab.evaluation.sweeps.configurations import Configuration, LeftOut, Result
from phytolab.evaluation.sweeps.ranking import Ranking, Standing
from phytolab.output.wording import number, p_value, points
from phytolab.reports.score_tables import INTERVAL
from phytolab.reports.tables import Cell, Column, Rows, Table
from phytolab.runs import Run

Link = Callable[[Run], str]  # to a run's page, or empty

DEVIATION = "standard deviation"


def standings(ranking: Ranking, link: Link) -> Table:
    targets, measure = ranking.first.targets, _measure(ranking)
    beside: Placed = {(MACRO_F1.key,): MACRO_F1}
    if not targets.is_one_label:
        beside = leading_figures(targets, 1 if len(targets.each) > 1 else 2)
    rows: Rows = [
        [
            Cell(each.name, link=link(each.first.run), tags=_tags(ranking, entry)),
            str(entry.rank),
            str(len(each.results)),
            points(each.mean("validation", measure.key)),
            _mean(each, (measure.key,), measure, strong=True),
            measure.span(each.intervals[ranking.measure]),
            *(_mean(each, keys, figure) for keys, figure in beside.items()),
            number(entry.cost.megabytes, 2),
            number(entry.cost.latency_ms),
        ]
        for entry in ranking.entries
        for each in [entry.configuration]
    ]
    columns: list[str | Column] = [
        *("Configuration", "Rank", "Runs", "Validation", Column("Held out", DEVIATION), INTERVAL),
        *(Column(figure.name, DEVIATION) for figure in beside.values()),
        *("MB", "ms"),
    ]
    caption = f"{ranking.title.removesuffix(' (optimistic)')}: {measure.name} in %"
    if len(ranking.results) > len(ranking.entries):
        caption += f", as the mean weighted by photos ± the {DEVIATION} over the runs"
    picked = ranking.pick.rank - 1 if ranking.pick and len(rows) > 1 else None
    return Table("ranking", caption, columns, rows, marked=picked, optimistic=ranking.optimistic)


def comparisons(ranking: Ranking) -> Table | None:
    rows: Rows = [
        [
            each.rival.name,
            Cell(each.verdict, strong=each.verdict != NOISE),
            points(each.gap.value),
            _measure(ranking).span(each.gap.interval),
            p_value(each.adjusted_p),
        ]
        for each in ranking.comparisons
    ]
    if not rows:
        return None
    caption = (
        f"{ranking.comparisons[0].chosen.name} minus each rival, in points of held-out {ranking.measure_name}"
    )
    columns = "Rival", "The pick is", "Difference", f"{INTERVAL}, unadjusted", "Adjusted p"
    return Table("comparisons", caption, columns, rows, words=2, optimistic=ranking.optimistic)


def runs(ranking: Ranking, configuration: Configuration, link: Link) -> Table:
    """A configuration's, with all their held-out scores."""
    figures = run_figures(ranking.first.targets)
    rows: Rows = [
        [_run(result, link), *(figure.cell(result.figure(*keys)) for keys, figure in figures.items())]
        for result in configuration.results
    ]
    if several := len(rows) > 1:
        means = (_mean(configuration, keys, figure, strong=True) for keys, figure in figures.items())
        rows.append(["mean, weighted by photos", *means])
    return Table(
        "runs",
        f"{configuration.name}: each run's held-out scores, with shares in %",
        ["Run", *(Column(figure.name, DEVIATION) for figure in figures.values())],
        rows,
        marked=len(rows) - 1 if several else None,
        optimistic=ranking.optimistic,
    )


def every_run(ranking: Ranking, link: Link) -> Table | None:
    """None where the other tables already lead to each."""
    if len(ranking.results) == len(ranking.entries):
        return None
    if len(ranking.entries) == 1 and ranking.pick and ranking.first.holds_out:
        return None
    rows: Rows = [
        [
            entry.configuration.name,
            _run(result, link),
            points(result.figure("validation", ranking.measure)),
            points(result.figure(ranking.measure)),
        ]
        for entry in ranking.entries
        for result in entry.configuration.results
    ]
    columns = "Configuration", "Run", "Validation", "Held out"
    caption = f"Every run's {ranking.measure_name} in %"
    return Table("every-run", caption, columns, rows, words=2, optimistic=ranking.optimistic)


def left_out(jobs: Sequence[LeftOut]) -> Table:
    rows = [[job.settings or job.run.folder.name, job.state, job.cause] for job in jobs]
    return Table("failures", "Jobs that are in no figure", ("Job", "State", "Cause"), rows, words=3)


def run_name(result: Result) -> str:
    """Among the runs of its configuration."""
    if result.metrics["fold"] is None:
        return f"seed {result.seed}"
    return f"{'site' if 'sites' in result.metrics else 'fold'} {result.held_out_name}, seed {result.seed}"


def _run(result: Result, link: Link) -> Cell:
    return Cell(run_name(result), link=link(result.run))


def _measure(ranking: Ranking) -> Figure:
    return Figure(ranking.measure, ranking.measure_name)


def _mean(configuration: Configuration, keys: Sequence[str], figure: Figure, strong: bool = False) -> Cell:
    deviation = configuration.deviation(*keys)
    return Cell(
        figure.cell(configuration.mean(*keys)), f"± {figure.cell(deviation)}" * (deviation >= 0), strong
    )


def _tags(ranking: Ranking, entry: Standing) -> list[tuple[str, str]]:
    tags = {
        (f"picked among {len(ranking.candidates)}", ""): entry is ranking.pick and len(ranking.entries) > 1,
        ("Pareto", ""): entry.fronts and ranking.has_tradeoff,
        ("not in budget", "warning"): not entry.affordable,
    }
    return [tag for tag, applies in tags.items() if applies]
