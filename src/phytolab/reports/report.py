"""`phytolab report`."""

import os
from collections.abc import Sequence
from pathlib import Path

from phytolab.deploy.costs import any_at_work
from phytolab.errors import UserError
from phytolab.evaluation.sweeps.ranking import Budget
from phytolab.output import terminal
from phytolab.reports.run_report import write_run_report
from phytolab.reports.summary import Summary, show_ranking, summarise
from phytolab.runs import Run, find_runs
from phytolab.training.process import keep_freed_memory


def report(
    folders: Sequence[Path],
    out: Path | None = None,
    max_mb: float | None = None,
    max_ms: float | None = None,
    photos: Path | None = None,
) -> Summary:
    """Summarise the runs under the folders. A folder that is itself a finished run also gets its report."""
    budget, runs = Budget(max_mb, max_ms), find_runs(folders)
    if not runs:
        where = f"in {', '.join(map(str, folders))}" if folders else "to report on"
        raise UserError(f"There is no run {where}. Name a folder that train or fuse wrote.")
    # Several folders have no place in common, and the first may have a summary of its own.
    out = out or (folders[0] if len(folders) == 1 else Path())
    keep_freed_memory()  # as in a sweep, or the latencies measured here would not compare with those
    busy = any_at_work(runs)
    for run in map(Run, folders):
        if run.done:
            path = (
                run.report
                if os.access(run.folder, os.W_OK)
                else out / f"report-{run.folder.resolve().name}.html"
            )
            terminal.say(f"Report: {write_run_report(run, path, busy, photos)}")
    summary = summarise(runs, out, budget, photos)
    show_ranking(summary)
    if not summary.rankings:
        raise UserError("None of these runs is finished. Give their command again to finish them.")
    return summary
