"""What a summary gives a reader: its page, a page for each run, its figures, and all its tables as LaTeX."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from phytolab.evaluation.kinds.classes import ClassPredictions
from phytolab.evaluation.reviewed import review_note
from phytolab.evaluation.scorecard import Scorecard
from phytolab.evaluation.site_tables import BySite
from phytolab.evaluation.sweeps.comparisons import describe_test
from phytolab.evaluation.sweeps.configurations import LeftOut
from phytolab.evaluation.sweeps.ranking import Ranking
from phytolab.output import files, terminal
from phytolab.reports import latex, ranking_tables, score_tables
from phytolab.reports.charts import Chart, chart_bytes, mark_optimistic
from phytolab.reports.methods.paragraph import describe_ranking
from phytolab.reports.methods.protocol import describe_protocol
from phytolab.reports.methods.references import Cited
from phytolab.reports.pages import data_uri, href, write_page
from phytolab.reports.pairs import BeforeAndAfter
from phytolab.reports.run_report import Place, run_page
from phytolab.reports.summary_charts import ranking_charts, winner_charts
from phytolab.reports.tables import Table
from phytolab.runs import Run

FIGURES, PAGES = "summary-figures", "summary-pages"


@dataclass(frozen=True)
class Block:
    """A ranking, with its pick's scores by site and by class where those are shown."""

    ranking: Ranking
    sites: BySite | None
    scorecard: Scorecard | None

    @cached_property
    def methods(self) -> Cited:
        return describe_ranking(self.ranking)

    @property
    def protocol(self) -> tuple[str, str]:
        return describe_protocol(*self.ranking.results)

    @property
    def review(self) -> str:
        if not (pick := self.ranking.pick):
            return ""
        return review_note(
            [result.metrics for result in pick.configuration.results], self.ranking.first.targets
        )


def write_pages(
    folder: Path,
    out: Path,
    blocks: Sequence[Block],
    pairs: Sequence[BeforeAndAfter],
    left_out: Sequence[LeftOut],
) -> None:
    """Into `folder`, whose files will be moved to `out`."""
    pages = _write_run_pages(folder, out, [block.ranking for block in blocks])
    _write_latex(folder, blocks, pairs, left_out)
    of_winner = winner_charts(blocks[0].scorecard) if blocks and blocks[0].scorecard else ()
    write_page(
        folder / "summary.html",
        "summary.html",
        name=out.resolve().name,
        blocks=blocks,
        pairs=pairs,
        left_out=left_out,
        charts=[
            [_save(folder, chart, block, number) for chart in ranking_charts(block.ranking)]
            for number, block in enumerate(blocks, 1)
        ],
        winner_charts=[[_save(folder, chart, blocks[0], 1) for chart in own] for own in of_winner],
        link=lambda run: href(pages[run], out),
        tables=ranking_tables,
        score_tables=score_tables,
        describe_test=describe_test,
    )


def _write_run_pages(folder: Path, out: Path, rankings: Sequence[Ranking]) -> Mapping[Run, Path]:
    """They are the summary's and not the runs', so they say what it says, however the sweep has grown."""
    places = [
        Place(result, entry, ranking, out / "summary.html")
        for ranking in rankings
        for entry in ranking.entries
        for result in entry.configuration.results
    ]
    runs = [place.result.run for place in places]
    if len(runs) == 1 and runs[0].report.exists():
        return {runs[0]: runs[0].report}
    pages = {run: out / PAGES / name for run, name in zip(runs, _page_names(runs), strict=True)}
    for place in terminal.track(places, "Writing each run's page"):
        text = run_page(place, out / PAGES, lambda run: href(pages[run], out / PAGES))
        files.write_text(folder / pages[place.result.run].relative_to(out), text)
    return pages


def _page_names(runs: Sequence[Run]) -> Iterator[str]:
    """After their folders. Where those are alike, if only to a disk that ignores case, they are numbered."""
    names = [run.folder.resolve().name for run in runs]
    uses = Counter(name.casefold() for name in names)
    for number, name in enumerate(names, 1):
        yield f"{name}.html" if uses[name.casefold()] == 1 else f"{name} ({number}).html"


def _write_latex(
    folder: Path, blocks: Sequence[Block], pairs: Sequence[BeforeAndAfter], left_out: Sequence[LeftOut]
) -> None:
    sections = [
        latex.Section(
            block.ranking.title,
            [f"{block.ranking.outcome} {block.ranking.evidence} {block.review}", block.methods.latex],
            [replace(table, optimistic=block.ranking.optimistic) for table in _tables(block) if table],
        )
        for block in blocks
    ]
    sections += [
        latex.Section(pair.title, [pair.outcome], [pair.scores] if pair.scores else []) for pair in pairs
    ]
    if left_out:
        sections.append(latex.Section("Jobs left out", tables=[ranking_tables.left_out(left_out)]))
    works = {work.key: work for block in blocks for work in block.methods.references}
    bibliography = {key: work.text for key, work in works.items()}
    files.write_text(folder / "summary.tex", latex.document(sections, bibliography))
    entries = ["% Written by phytolab.\n", *(work.bibtex for work in works.values())]
    files.write_text(folder / "summary.bib", "\n".join(entries))


def _tables(block: Block) -> Iterator[Table | None]:
    ranking = block.ranking
    yield ranking_tables.standings(ranking, lambda _: "")
    yield ranking_tables.comparisons(ranking)
    if ranking.pick and ranking.first.holds_out:
        yield ranking_tables.runs(ranking, ranking.pick.configuration, lambda _: "")
    yield from map(score_tables.sites, block.sites.tables if block.sites else ())
    for predictions in (each for each in block.scorecard.each if len(each.rows)) if block.scorecard else ():
        if predictions.target.name:
            yield score_tables.scores(predictions)
        if isinstance(predictions, ClassPredictions):
            yield score_tables.classes(predictions)


def _save(folder: Path, chart: Chart, block: Block, number: int) -> tuple[str, str, str, str]:
    """Write a chart of that ranking as SVG and PDF, and give what the page needs to show it."""
    axes, name = mark_optimistic(chart.axes, block.ranking.optimistic), f"{FIGURES}/{number}-{chart.name}"
    contents = {kind: chart_bytes(axes, kind) for kind in ("svg", "pdf")}
    for kind, content in contents.items():
        with files.whole(folder / f"{name}.{kind}") as scratch:
            scratch.write_bytes(content)
    return data_uri(contents["svg"], "image/svg+xml"), chart.title, chart.caption, f"{name}.pdf"
