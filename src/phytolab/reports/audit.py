"""`phytolab audit`: look a set of photos over, and write `audit.html`, `images.csv` and `findings.csv`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from phytolab.audits.findings import Finding, list_findings
from phytolab.audits.leaks import Leaks, find_leaks, under_two_labels
from phytolab.audits.shortcuts import BORDER, find_shortcuts
from phytolab.audits.stamps import find_stamp
from phytolab.data.grouping.groups import BURST_SECONDS
from phytolab.data.index.source import Source
from phytolab.data.photo_set import PhotoSet, survey_photos
from phytolab.data.target import Tags, Target
from phytolab.errors import UserError
from phytolab.output import files, terminal
from phytolab.output.commands import command_line
from phytolab.output.destinations import Destination, require_outside
from phytolab.output.wording import counted
from phytolab.reports.audit_exhibits import Exhibits
from phytolab.reports.pages import PAGE_OPENING, write_page

COLUMNS = ("path", "label", "group", "problem")
FINDING_COLUMNS = ("finding", "topic", "serious", "case", "path", "label")
_COUNTED_AS = {"label": ("class", "classes"), "grade": ("grade",), "tags": ("tag",)}


def audit(source: Source, out: Path) -> Path:
    """Audit any set that can be indexed, even one that training would refuse. Returns the page."""
    require_outside(out, [source.root])
    destination = Destination(
        out, ("audit.html", "images.csv", "findings.csv"), ".images.csv.sha256", {"audit.html": PAGE_OPENING}
    )
    destination.check()
    if own := {(out / name).resolve() for name in destination.patterns} & set(
        map(Path.resolve, source.labels)
    ):
        raise UserError(f"The audit would replace its label table, {own.pop()}. Give --out another name.")

    photos = survey_photos(source)
    table = photos.table
    leaks, shortcuts, stamp = find_leaks(table), find_shortcuts(photos), find_stamp(photos)
    findings = list_findings(photos, leaks, shortcuts, stamp)
    commands = {finding.site: _holding_out(finding.site, source) for finding in findings if finding.site}

    with destination.writing() as folder:
        files.write_csv(folder / "images.csv", *_images(photos, leaks))
        files.write_csv(folder / "findings.csv", FINDING_COLUMNS, _named_files(photos, findings))
        write_page(
            folder / "audit.html",
            "audit.html",
            name=source.root.resolve().name,
            photos=photos,
            table=table,
            has_split=leaks.column != "group",
            shortcuts=shortcuts,
            stamp=stamp,
            findings=findings,
            commands=commands,
            show=Exhibits(photos),
            burst_seconds=BURST_SECONDS,
            border=BORDER,
        )

    asked = "; ".join(map(_in_brief, photos.targets))
    terminal.say(f"{counted(len(table), 'photo')}, {asked}, {counted(table['group'].nunique(), 'group')}.")
    for note in photos.notes:
        terminal.say(note)
    for finding in findings:
        terminal.say(f"{'Serious' if finding.serious else 'Note'}: {finding.text}")
        if finding.site:
            terminal.say(f"  To hold out each one, and see what that costs:\n  {commands[finding.site]}")
    page = out / "audit.html"
    terminal.say(f"The pictures, and what to do: {page}")
    return page


def _holding_out(site: str, source: Source) -> str:
    keys = replace(source, columns=replace(source.columns, site=site)).keys
    return command_line(["phytolab", "fit", "protocol=sites", *keys])


def _in_brief(target: Target) -> str:
    if not (words := _COUNTED_AS.get(target.kind)):
        return f"the amount {target.name}"
    named = target.name not in ("", target.kind)
    return counted(len(target.classes), *words) + f" of {target.name}" * named


def _named_files(photos: PhotoSet, findings: Sequence[Finding]) -> Iterator[tuple[object, ...]]:
    """Findings are numbered as on the page."""
    for number, finding in enumerate(findings, 1):
        own = photos.table.loc[finding.cases.index]
        rows = list(zip(finding.cases, own["path"], own["label"], strict=True))
        if finding.topic == "unreadable":
            rows = [(photos.skipped[entry.path], entry.path, entry.label) for entry in photos.unreadable]
        yield from ((number, finding.topic, finding.serious, *row) for row in rows)


def _images(photos: PhotoSet, leaks: Leaks) -> tuple[list[str], list[tuple[str, ...]]]:
    """The header and rows of images.csv. Of several targets each has a column, and `label` has the tags."""
    rows, targets = sorted(_rows(photos, leaks)), photos.targets.each
    if len(targets) == 1:
        return list(COLUMNS), rows
    columns = [target.truth_column for target in targets]
    cells = {path: own for path, *own in photos.table[["path", *columns]].itertuples(index=False)}
    cells |= {entry.path: list(entry.cells) for entry in photos.unreadable}
    tagged = isinstance(targets[-1], Tags)
    return [*COLUMNS, *columns], [
        (path, cells[path][-1] if tagged else label, *rest, *cells[path]) for path, label, *rest in rows
    ]


def _rows(photos: PhotoSet, leaks: Leaks) -> Iterator[tuple[str, ...]]:
    """A row for every file. A photo's problems are separated by semicolons."""
    table = photos.table
    for entry in photos.unreadable:
        yield entry.path, entry.label, "", f"unreadable: {photos.skipped[entry.path]}"
    # The photo to keep is never one that leaks.
    original = table["path"].mask(leaks.copies).groupby(table["copies"]).transform("first")
    problems = (
        _twin(table, "copies", "label", "same photo under another label")[under_two_labels(photos)],
        _twin(table, "copies", leaks.column, f"copy across the {leaks.column}")[leaks.copies],
        _twin(table, "related", leaks.column, f"related photo across the {leaks.column}")[leaks.relatives],
        _twin(table, "group", leaks.column, f"same group across the {leaks.column}")[leaks.groups],
    )
    texts = [problem.to_dict() for problem in problems]
    for row, path, label, group, first in zip(
        table.index, table["path"], table["label"], table["group"], original, strict=True
    ):
        found = [text[row] for text in texts if row in text]
        yield path, label, group, "; ".join(found) or ("" if first == path else f"copy of {first}")


def _twin(table: pd.DataFrame, kind: str, side: str, problem: str) -> pd.Series:
    """For each photo, the problem and a photo of its family that lies on another side."""
    sides = table.drop_duplicates([kind, side]).groupby(kind)[["path", side]]
    first, last = (ends.loc[table[kind]].set_axis(table.index) for ends in (sides.first(), sides.last()))
    return f"{problem}: " + first["path"].where(first[side] != table[side], last["path"])
