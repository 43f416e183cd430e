"""`phytolab review`: a page on which to correct doubtful labels, and to label new photos."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from phytolab.audits.next_labels import next_labels
from phytolab.audits.suspects import Ranking, suspects
from phytolab.data.decode import Unreadable
from phytolab.data.index.layouts import index
from phytolab.data.index.listing import Listing, some
from phytolab.data.index.source import OWN_CAMERA, OWN_DAY, Source
from phytolab.data.index.walk import files_under
from phytolab.data.index.worksheet import unlabelled, worksheet
from phytolab.data.skipped import name_skipped
from phytolab.data.target import Targets
from phytolab.deploy.predictor import Predictor
from phytolab.deploy.provenance import locate_photos, source_at
from phytolab.errors import UserError
from phytolab.evaluation.sweeps.configurations import Configuration
from phytolab.evaluation.unseen import Unseen
from phytolab.output import files
from phytolab.output.commands import command_line
from phytolab.output.destinations import Destination, require_outside
from phytolab.output.terminal import say, track, warn
from phytolab.output.wording import counted
from phytolab.reports.pages import PAGE_OPENING
from phytolab.reports.review_page import PAGE, PICTURES, ReviewPage
from phytolab.runs import Run

SUSPECTS = "suspects.csv"
_SAVED = re.compile(r"reviewed(?:-(\d{1,9}))?")

# What the saved table says itself, and what the next run must not share with this one.
_REPLACED = re.compile(
    r"[+~]*(fold|output_dir|split\.like|hydra\..*|data\.(root|labels|label_from|classes|grades|columns.*))"
)


def review(run: Path, out: Path, photos: Path | None = None, root: Path | None = None) -> Path:
    unseen = Unseen.of(run)
    first = unseen.configuration.first
    split = first.run.split
    folder = locate_photos(first.run, root, "--root")
    require_outside(out, [folder, *filter(None, [photos])])
    destination = Destination(out, [PAGE, SUSPECTS, f"{PICTURES}/*"], ".review.sha256", {PAGE: PAGE_OPENING})
    destination.check()
    source = source_at(first.run, folder)
    listing = _listing(source, first.targets)

    doubted, new = suspects(first.targets, unseen.answers), None
    if photos:
        in_archive = (root or first.run.root).is_file()
        found = _paths_of(photos, folder, in_archive)
        if not listing.sheets:  # among class folders, a folder of new photos passes for a class
            fresh = set(found) - set(split["path"])
            listing = replace(listing, entries=tuple(e for e in listing.entries if e.path not in fresh))
        if not (paths := unlabelled(listing, found)):
            raise UserError(f"There is no photo without a label under {photos}. Name a folder of new photos.")
        new = _new_photos(first.run, paths, folder)
    site = photos.resolve().name if photos else ""
    sheet = worksheet(listing, source.grades, list(new.table["path"]) if new else (), site)
    unranked = split[~split["path"].isin(unseen.answers["path"])]
    saved = _saved_name(source)
    command = _next_command(run, unseen.configuration, source, root or first.run.root, saved)
    notes = list(_notes(unranked, site if new and first.metrics["protocol"] == "sites" else ""))
    page = ReviewPage(first.data_name, listing, sheet, doubted, new, saved, command, notes)
    with destination.writing() as scratch:
        _write_list(scratch / SUSPECTS, new or doubted, unranked[:0] if new else unranked)
        page.write(scratch)
    for note in page.notes:
        warn(note)
    say(f"{page.lead}\nOpen {out / PAGE}, save {saved} from it, and train again:\n  {command}")
    return out / PAGE


def _listing(source: Source, targets: Targets) -> Listing:
    """Today's, and not the run's split.csv: that lacks the user's other columns, and any later edits."""
    try:
        listing = index(source)
    except UserError as error:
        raise UserError(f"The run's labels are read again, to keep their other columns. {error}") from None
    if [(each.kind, each.name) for each in listing.targets] != [(each.kind, each.name) for each in targets]:
        raise UserError("The label table no longer holds the targets of the run. Train on it again first.")
    return listing


def _paths_of(photos: Path, root: Path, in_archive: bool) -> list[str]:
    """As the saved table names them: from the root, so that both folders can move together."""
    if not photos.is_dir():
        raise UserError(f"--photos {photos} is not a folder. Name a folder of photos, unpacked for good.")
    folder, root = photos.resolve(), root.resolve()
    absolute = in_archive or folder.anchor != root.anchor  # Windows has no way from one drive to another
    places = (folder / name for name in files_under(folder).photos)
    return [(place if absolute else Path(os.path.relpath(place, root))).as_posix() for place in places]


def _new_photos(run: Run, paths: Sequence[str], root: Path) -> Ranking:
    predictor, rows, embeddings, skipped = Predictor.load(run.folder), [], [], {}
    answers = track(predictor.predict_many(root / path for path in paths), "Predicting", len(paths))
    for path, (_, answer) in zip(paths, answers, strict=True):
        if (name := path.encode(errors="backslashreplace").decode()) != path:
            skipped[name] = "its name is not UTF-8"
        elif isinstance(answer, Unreadable):
            skipped[path] = str(answer)
        else:
            rows.append({"path": path, **answer.row})
            embeddings.append(answer.embedding)
    if not rows:
        raise UserError(f"No new photo can be read: {name_skipped(skipped)}.")
    if skipped:
        warn(f"Skipped, because they cannot be read: {name_skipped(skipped)}.")
    table = pd.DataFrame(rows).assign(**{target.truth_column: "" for target in predictor.targets})
    return next_labels(predictor.targets, table, np.array(embeddings))


def _notes(unranked: pd.DataFrame, site: str) -> Iterator[str]:
    if len(unranked):
        yield (
            f"{counted(len(unranked), 'photo')} cannot be ranked, since no model of this run left them out: "
            f"{some(list(unranked['path']), 3)}. `fit`, or a sweep over all folds, ranks every photo."
        )
    if site:
        yield f"New photos get the site {site!r}. If they come from a known one, say so in the saved table."


def _write_list(path: Path, ranking: Ranking, unranked: pd.DataFrame) -> None:
    targets, opinions = ranking.targets, ranking.opinions
    given, likely = (
        [targets.caption(cells) for cells in zip(*columns, strict=True)]
        for columns in ([each.given for each in opinions], [each.likely for each in opinions])
    )
    table = pd.DataFrame({"path": ranking.table["path"], "label": given, "likely": likely})
    table["score"] = ranking.scores
    if len(opinions) > 1:
        table["target"] = [targets.each[cause].name for cause in ranking.causes]
    table = pd.concat([table, unranked[["path", "label"]]]).astype(object).fillna("")
    files.write_csv(path, table.columns, table.itertuples(index=False, name=None))


def _saved_name(source: Source) -> str:
    """Not an earlier round's: the browser would rename the new table, and the command read the old one."""
    rounds = [int(found[1] or 1) for table in source.labels if (found := _SAVED.match(table.name))]
    return f"reviewed-{max(rounds) + 1}.csv" if rounds else "reviewed.csv"


def _next_command(folder: Path, configuration: Configuration, source: Source, root: Path, saved: str) -> str:
    """The run's own, on the saved table and the same folds."""
    first, words = configuration.first, ["fit"]
    if (kind := first.status["kind"]) != "fuse":
        typed = first.status["overrides"]
        words = [kind, *(each for each in typed if not _REPLACED.fullmatch(each.partition("=")[0]))]
    if kind == "train":
        folds = [str(fold[0].metrics["fold"]).lower() for fold in configuration.folds]
        words += [*["-m"] * (len(folds) > 1), f"fold={','.join(dict.fromkeys(folds))}"]
    if source.columns.site in (OWN_DAY, OWN_CAMERA):
        words.append(f"data.columns.site={source.columns.site}")
    words += [f"data.root={root.resolve()}", f"data.labels={saved}"]
    if first.metrics["protocol"] != "given":
        words.append(f"split.like={folder.resolve()}")
    return command_line(["phytolab", *words])
