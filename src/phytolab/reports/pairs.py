"""Before and after, in words and tables: for the summary and for the terminal."""

import os
from dataclasses import dataclass

from phytolab.data.index.listing import some
from phytolab.evaluation.sweeps.pairs import UNCHANGED, Gap, Pair
from phytolab.output import terminal
from phytolab.output.wording import capitalised, counted
from phytolab.reports.tables import Table


@dataclass(frozen=True)
class BeforeAndAfter:
    pair: Pair

    @property
    def title(self) -> str:
        folders = [folder.resolve() for folder in self.pair.folders]
        if folders[0] == folders[1]:
            return f"From {self.pair.before.name} to {self.pair.after.name}"
        if folders[0].anchor != folders[1].anchor:  # two drives of Windows
            return "From {} to {}".format(*folders)
        common = os.path.commonpath([folder.parent for folder in folders])
        return "From {} to {}".format(*(folder.relative_to(common).as_posix() for folder in folders))

    @property
    def outcome(self) -> str:
        pair = self.pair
        if not pair.shared:
            return (
                "They cannot be paired, since they held out no photo in common: their folds differ, or the "
                "files have been edited."
            )
        before, after = pair.held_out
        text = (
            f"They share {counted(pair.shared, 'held-out photo')}, of {before:,} before and {after:,} after."
        )
        if not pair.targets:
            return f"{text} They have no target in common."
        if changed := list(dict.fromkeys(each.path for each in pair.relabelled)):
            text += f" The labels differ for {len(changed):,} of them: {some(changed, 3)}."
        leading = {gap.target: gap for gap in reversed(pair.gaps)}
        return " ".join([text, *map(_sentence, reversed(leading.values()))])

    @property
    def scores(self) -> Table | None:
        columns = "Figure", "Labels", "Photos", "Before", "After", "Difference", "95 % interval"
        rows = [
            [
                _name(gap),
                gap.labels,
                f"{gap.photos:,}",
                *map(gap.figure.cell, (gap.before, gap.after, gap.difference)),
                gap.figure.span(gap.interval),
            ]
            for gap in self.pair.gaps
        ]
        caption = f"{self.title}: the photos that both held out, with shares in %"
        return Table("paired", caption, columns, rows, 2, optimistic=self.pair.optimistic) if rows else None

    @property
    def relabelled(self) -> Table | None:
        rows = [[each.path, each.target or "label", each.before, each.after] for each in self.pair.relabelled]
        caption = f"{self.title}: the labels that differ"
        return Table("relabelled", caption, ("Photo", "Target", "Before", "After"), rows, 4) if rows else None

    def show(self) -> None:
        if table := self.scores:
            terminal.show_table(
                table.caption + " (optimistic)" * table.optimistic, table.headings, table.rows
            )
        terminal.say(self.outcome if table else f"\n{self.title}: {self.outcome}")


def _name(gap: Gap) -> str:
    return f"{gap.target.name}: {gap.figure.in_sentence}" if gap.target.name else gap.figure.name


def _sentence(gap: Gap) -> str:
    against = "" if gap.labels == UNCHANGED else f" against the {gap.labels} labels"
    verdict = "more than the choice of photos explains" if gap.is_beyond_noise else "within the noise"
    subject = f"For {_name(gap)}" if gap.target.name else capitalised(gap.figure.name)
    return (
        f"{subject} went from {gap.figure.text(gap.before)} to {gap.figure.text(gap.after)} "
        f"on {counted(gap.photos, 'photo')}{against}, which is {verdict}."
    )
