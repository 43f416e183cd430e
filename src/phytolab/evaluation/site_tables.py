"""Scores by site in words and rows: alike in the terminal, the pages and the card."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

from phytolab.data.target import Target, Targets
from phytolab.evaluation.figures import FIGURES, Figure
from phytolab.evaluation.sites import COMPARED_BY, worst_first
from phytolab.output import terminal
from phytolab.output.wording import counted, percent, points
from phytolab.runs import targets_of

MOST_SITES_PRINTED = 20
FEW_GROUPS = 5


@dataclass(frozen=True)
class SiteTable:
    """One target's. `scores` is its part of `sites` in metrics.json."""

    target: Target
    scores: Mapping[str, Any]

    @property
    def figures(self) -> list[Figure]:
        """Sites are compared by the first."""
        by_key = {figure.key: figure for figure in FIGURES[self.target.kind]}
        return [by_key[key] for key in self.scores["figures"]]

    @property
    def several(self) -> bool:
        return len(self.scores["by_site"]) > 1

    @property
    def columns(self) -> list[str]:
        first, second = self.figures
        grouped = ["Under grouped folds"] * self._has_grouped
        return ["Site", "Photos", "Groups", first.name, "95 % interval", *grouped, second.name]

    @property
    def rows(self) -> list[list[str]]:
        """The worst first."""
        sites = self.scores["by_site"]
        return [self._row(name, sites[name], sites[name].get("grouped")) for name in self._worst_first]

    @property
    def total(self) -> list[str]:
        gap = self.scores["gap"]
        return self._row("all sites", self.scores["pooled"], gap and gap[self.figures[0].key]["grouped"])

    @property
    def outcome(self) -> str:
        return " ".join([*self._worst(), *self._gaps()])

    @property
    def unseen(self) -> list[str]:
        return [
            f"The model for {site!r} had no photo of {self.target.shown(name)!r} to learn from, and missed "
            f"{counts['missed']:,} of {counted(counts['photos'], 'photo')} of it there."
            for site, own in self.scores["by_site"].items()
            for name, counts in own["unseen"].items()
        ]

    @property
    def _worst_first(self) -> list[str]:
        return worst_first(self.scores["by_site"], self.figures[0].key)

    @property
    def _has_grouped(self) -> bool:
        return any("grouped" in site for site in self.scores["by_site"].values())

    def _row(self, name: str, site: Mapping[str, Any], grouped: float | None) -> list[str]:
        first, second = self.figures
        return [
            name,
            f"{site['photos']:,}",
            f"{site['groups']:,}",
            first.text(site[first.key]),
            first.span(site["intervals"][first.key]),
            *[first.text(grouped)] * self._has_grouped,
            second.text(site[second.key]),
        ]

    def _worst(self) -> Iterator[str]:
        """A site of a plant or two is often the worst by luck, so the worst of the others is named too."""
        sites, figure = self.scores["by_site"], self.figures[0]

        def scored(name: str) -> str:
            value, photos = figure.text(sites[name][figure.key]), counted(sites[name]["photos"], "photo")
            return f"{name!r}: {figure.in_sentence} {value} on {photos}."

        if self.several and (worst := self.scores["worst"]):
            yield f"The worst site is {scored(worst)}"
            large = next((name for name in self._worst_first if sites[name]["groups"] >= FEW_GROUPS), worst)
            if large != worst:
                yield f"The worst with at least {FEW_GROUPS} groups is {scored(large)}"

    def _gaps(self) -> Iterator[str]:
        """By the figure that compares sites, and by the target's leading one if that is another."""
        gap = self.scores["gap"]
        for figure in self.figures[: 2 if self.target.kind in COMPARED_BY else 1] if gap else ():
            if (own := gap[figure.key])["difference"] is not None:
                size = (
                    figure.plain(own["difference"]) if figure.plain else f"{points(own['difference'])} points"
                )
                interval = f" (95 % interval {figure.span(own['interval'])})" if own["interval"] else ""
                yield (
                    f"{figure.name} is {figure.text(own['sites'])} on unseen sites and "
                    f"{figure.text(own['grouped'])} under grouped folds, on the same "
                    f"{counted(gap['photos'], 'photo')}: a gap of {size}{interval}."
                )


@dataclass(frozen=True)
class BySite:
    """`scores` is `sites` of metrics.json."""

    targets: Targets
    scores: Mapping[str, Any]

    @classmethod
    def of(cls, metrics: Mapping[str, Any]) -> Self | None:
        """None for a run that held out no site."""
        return cls(targets_of(metrics), metrics["sites"]) if "sites" in metrics else None

    @property
    def tables(self) -> list[SiteTable]:
        each = self.scores.get("targets", {"": self.scores})
        return [SiteTable(target, each[target.name]) for target in self.targets]

    @property
    def names(self) -> list[str]:
        return list(self.tables[0].scores["by_site"])

    @property
    def how(self) -> str:
        """Which sites were held out, and how."""
        count, folds = len(self.names), self.scores["folds"]
        if count < (total := self.scores["count"]):
            return (
                f"Of {total} sites, {f'{self.names[0]!r} was' if count == 1 else f'{count} were'} held out."
            )
        if folds == count:
            return f"Each of {count} sites was held out in turn."
        return f"{count} sites were dealt whole into {folds} folds, each of which was held out in turn."

    @property
    def caveat(self) -> str:
        share = percent(self.scores["training_share"], 0)
        text = "Intervals resample groups within these sites. For a new site, go by the spread between sites."
        if "grouped_folds" not in self.scores:
            return (
                f"{text} For the gap to grouped folds, use `phytolab fit`, or give `phytolab report` runs "
                "with protocol=grouped too."
            )
        grouped = percent(self.scores["grouped_training_share"], 0)
        return (
            f"{text} A site's model had {share} of the photos to learn from, and a grouped fold's {grouped}: "
            "any difference there is part of the gap."
        )


def show_sites(sites: BySite) -> None:
    """Of many sites, only the worst."""
    for table in sites.tables:
        rows = table.rows
        shown = f", the worst {MOST_SITES_PRINTED} of {len(rows)}" * (len(rows) > MOST_SITES_PRINTED)
        title = f"{table.target.name} by site" if table.target.name else "By site"
        terminal.show_table(
            title + shown, table.columns, rows[:MOST_SITES_PRINTED] + [table.total] * table.several
        )
        if table.outcome:
            terminal.say(table.outcome)
        for sentence in table.unseen:
            terminal.warn(sentence)
    terminal.say(f"{sites.how} {sites.caveat}")
