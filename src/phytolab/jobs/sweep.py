"""Running one job, or many through Hydra's launcher, and what follows when they are over."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from phytolab.config.command import Command, grid
from phytolab.config.keys import PHOTOS, SPLIT, means
from phytolab.data.index.layouts import index
from phytolab.data.index.source import Source
from phytolab.data.splitting.splits import FIXED_SPLIT
from phytolab.errors import UserError, cause_of
from phytolab.jobs import display
from phytolab.jobs.job import Job, execute
from phytolab.jobs.launchers import Lost, run_jobs
from phytolab.jobs.sweep_folder import SweepFolder
from phytolab.jobs.task import Task, require_current
from phytolab.jobs.verbs import prepare
from phytolab.output import terminal
from phytolab.output.commands import shell_word
from phytolab.output.destinations import require_outside
from phytolab.reports.run_report import write_run_report
from phytolab.reports.summary import place_for_summary, show_ranking, summarise
from phytolab.runs import Run, find_runs
from phytolab.tracking.wandb_runs import show_sync
from phytolab.training.process import prepare_process


def run_single(verb: str, config: dict[str, Any], typed: list[str]) -> None:
    prepare_process()
    job = Job(verb, config, typed)
    with _resumable(job.run.folder):
        if not execute(job, prepare(verb, config)):
            terminal.say("This run is finished already.")
            if config["data"].get("display_names") != job.run.config["data"].get("display_names"):
                terminal.warn("It keeps its own data.display_names. For others, give another output_dir.")
    display.show_scores(job.run)
    terminal.say(f"Report: {job.run.report if job.run.report.exists() else write_run_report(job.run)}")
    show_sync(job.run.folder)
    terminal.say(f"Run: {job.run.folder}")


def run_sweep(verb: str, command: Command) -> None:
    prepare_process()
    folder, swept = command.folder, [axis.key for axis in command.axes]
    if Run(folder).exists:
        raise UserError(f"{folder} holds a single run, which is kept. Give the sweep a new output_dir.")
    if root := command.value("data.root"):
        require_outside(folder, [Path(root)], "output_dir")
        only_folds = [key for key in swept if means(key, PHOTOS | SPLIT)] == ["fold"]
        if only_folds and not command.value("split.refold") and command.value("protocol") != "sites":
            _require_folds(command.value("data"))
    terminal.say(f"Working in {folder}")  # a process that is killed cannot say where to carry on
    with _resumable(folder):
        unfinished = _run_all(command, Task(verb, SweepFolder.read(folder), swept))
    try:
        show_ranking(summarise(find_runs([folder]), place_for_summary(folder)))
    except (UserError, OSError) as error:  # such as a table that is open in Excel; the jobs' work stands
        terminal.warn(
            f"No summary was written: {cause_of(error)}\nGive `phytolab report` the sweep's folder."
        )
    show_sync(folder)
    terminal.say(f"Sweep: {folder}")
    if unfinished:
        raise UserError(unfinished)


def _run_all(command: Command, task: Task) -> str | None:
    """What to tell the user, if work is left."""
    try:
        if command.value("search"):
            from phytolab.jobs.search.rounds import Search  # Optuna is an extra

            return Search(command, task).run()
        outcomes = require_current(run_jobs(command, grid(command.axes), task))
    except Lost as lost:
        return str(lost)
    if failed := sum(outcome.state == "failed" for outcome in outcomes):
        return f"{failed} of {len(outcomes)} jobs failed. The same output_dir tries only those again."
    return None


def _require_folds(data: dict[str, Any]) -> None:
    """Before the first job: fold 0 of a fixed split would train, and only the others be refused."""
    if any(entry.split for entry in index(Source.of(data)).entries):
        raise UserError(FIXED_SPLIT)


@contextmanager
def _resumable(folder: Path) -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        terminal.warn(
            f"Stopped. To carry on, give the same command with {shell_word(f'output_dir={folder}')}"
        )
        raise
