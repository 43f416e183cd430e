"""Running one job, or many through Hydra's launcher, and what follows when they are over."""

import os
import re
import shlex
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from phytolab.config.composition import Composer, resolve
from phytolab.config.identity import identity
from phytolab.config.keys import PHOTOS, SPLIT, means
from phytolab.config.overrides import key_of, quoted
from phytolab.data.index.layouts import index
from phytolab.data.index.source import Source
from phytolab.data.splits import FIXED_SPLIT
from phytolab.errors import Outdated, UserError, cause_of
from phytolab.jobs import display
from phytolab.jobs.job import Job, execute
from phytolab.jobs.launchers import as_worker, run_jobs
from phytolab.output import terminal
from phytolab.output.destinations import require_outside
from phytolab.reports.run_report import write_run_report
from phytolab.reports.summary import place_for_summary, show_ranking, summarise
from phytolab.runs import Run, find_runs
from phytolab.tracking.wandb_runs import show_sync
from phytolab.training.process import keep_freed_memory, quieten_libraries, release_memory

NAME_LENGTH = 80
_PLACE_KEYS = ("output_dir", "launcher")


def run_single(verb: str, config: dict[str, Any], typed: list[str]) -> None:
    _prepare_process()
    job = Job(verb, config, typed)
    with _resumable(job.run.folder):
        if not execute(job):
            terminal.say("This run is finished already.")
    display.show_scores(job.run)
    terminal.say(f"Report: {job.run.report if job.run.report.exists() else write_run_report(job.run)}")
    show_sync(job.run.folder)
    terminal.say(f"Run: {job.run.folder}")


def run_sweep(verb: str, hydra: Composer, config: DictConfig, overrides: list[str], swept: list[str]) -> None:
    _prepare_process()
    folder = Path(config.output_dir).resolve()
    if "output_dir" in swept:
        raise UserError("A sweep has one output_dir, which holds a folder for each job.")
    if Run(folder).exists:
        raise UserError(f"{folder} holds a single run, which is kept. Give the sweep a new output_dir.")
    if config.data.root:
        require_outside(folder, [Path(config.data.root)], "output_dir")
        if [key for key in swept if means(key, PHOTOS | SPLIT)] == ["fold"] and not config.split.refold:
            _require_folds(config.data)
    # The default holds the time of day, which each job would otherwise read anew.
    overrides = [
        *(item for item in overrides if key_of(item) != "output_dir"),
        f"output_dir={quoted(str(folder))}",
    ]

    def launch() -> list[str | None]:
        with hydra.explaining(overrides):
            batches = hydra.hydra.multirun(
                hydra.name, _Task(verb, swept), overrides, with_log_configuration=False
            )
        causes = [result.return_value for batch in batches for result in batch]
        for cause in causes:
            if isinstance(cause, Outdated):
                raise cause
        return causes

    terminal.say(f"Working in {folder}")  # a process that is killed cannot say where to carry on
    with _resumable(folder):
        unfinished = run_jobs(config, folder, launch)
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


def _require_folds(data: DictConfig) -> None:
    """Before the first job: fold 0 of a fixed split would train, and only the others be refused."""
    listing = index(Source.of({str(key): data[key] for key in data}))
    if any(entry.split for entry in listing.entries):
        raise UserError(FIXED_SPLIT)


@dataclass(frozen=True)
class _Task:
    """What the launcher runs, here or elsewhere. It returns a failure, so that the other jobs go on."""

    verb: str
    swept: list[str]
    outdated: list[Outdated] = field(default_factory=list)  # after one, no further job is begun

    @as_worker()
    def __call__(self, config: DictConfig) -> str | Outdated | None:
        if self.outdated:
            return self.outdated[0]
        _prepare_process()
        overrides = [item for item in HydraConfig.get().overrides.task if key_of(item) not in _PLACE_KEYS]
        swept = {key_of(item): item.partition("=")[2] for item in overrides if key_of(item) in self.swept}
        title = " ".join(f"{key}={value}" for key, value in swept.items()) or self.verb
        name = f"Job {HydraConfig.get().job.num + 1}"
        terminal.say(f"\n{name}: {title}")
        try:
            plain = resolve(config)
            sweep = Path(plain["output_dir"])
            job = Job(
                self.verb, plain | {"output_dir": str(_folder(sweep, plain, swept))}, overrides, swept, sweep
            )
            terminal.say(f"{name}: {'' if execute(job) else 'Finished already. '}{display.outcome(job.run)}")
        except Outdated as error:
            self.outdated.append(error)
            return error
        except Exception as error:
            if os.environ.get("PHYTOLAB_DEBUG"):
                traceback.print_exc()
            terminal.complain(f"Failed: {title}: {cause_of(error)}")
            return cause_of(error)
        finally:
            release_memory()
        return None


def _folder(sweep: Path, config: dict[str, Any], swept: dict[str, str]) -> Path:
    """Found by its settings and not by its place in the grid, so that a grid can grow."""
    mark = identity(config)[:8]
    words = (f"{key.rpartition('.')[2]}-{value}" for key, value in swept.items() if key != "run")
    name = "_".join(re.sub(r"[^A-Za-z0-9.]+", "-", word).strip("-") for word in words)[:NAME_LENGTH]
    return next(sweep.glob(f"*_{mark}"), sweep / f"{name or 'job'}_{mark}")


@contextmanager
def _resumable(folder: Path) -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        terminal.warn(
            f"Stopped. To carry on, give the same command with {shlex.quote(f'output_dir={folder}')}"
        )
        raise


def _prepare_process() -> None:
    keep_freed_memory()
    quieten_libraries()
