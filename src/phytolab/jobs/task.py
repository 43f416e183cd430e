"""One job of a sweep, in whichever process the launcher runs it."""

import os
import traceback
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from phytolab.config.command import Launched
from phytolab.config.overrides import key_of
from phytolab.errors import Outdated, Pruned, cause_of
from phytolab.jobs import display
from phytolab.jobs.job import Job, execute, record_failure
from phytolab.jobs.launchers import as_worker
from phytolab.jobs.search.pruning import Pruning
from phytolab.jobs.sweep_folder import SweepFolder, discard_unstarted
from phytolab.jobs.verbs import prepare
from phytolab.jobs.work import Work
from phytolab.output import terminal
from phytolab.runs import Run
from phytolab.training.process import prepare_process, release_memory

_SWEEP_KEYS = ("output_dir", "launcher", "search")  # which say nothing about a single job


@dataclass(frozen=True)
class Outcome:
    """How a job ended. It is returned and not raised, so that the other jobs go on."""

    state: str  # as in status.json, or `outdated`
    cause: str = ""
    folder: Path | None = None


@dataclass(frozen=True)
class InSearch:
    """What a search adds to a job."""

    trial: int
    space: dict[str, str]
    pruning: Pruning


@dataclass(frozen=True)
class Task:
    verb: str
    folder: SweepFolder
    swept: list[str]
    searches: Mapping[int, InSearch] = field(default_factory=dict)  # by the job's number
    outdated: list[Outcome] = field(default_factory=list)  # after one, no further job is begun

    @as_worker()
    def __call__(self, launched: Launched) -> Outcome:
        if self.outdated:
            return self.outdated[0]
        prepare_process()
        overrides = [item for item in launched.overrides if key_of(item).split(".")[0] not in _SWEEP_KEYS]
        swept = {key_of(item): item.partition("=")[2] for item in overrides if key_of(item) in self.swept}
        title = " ".join(f"{key}={value}" for key, value in swept.items()) or self.verb
        search = self.searches.get(launched.number)
        name = f"Trial {search.trial}" if search else f"Job {launched.number + 1}"
        terminal.say(f"\n{name}: {title}")
        try:
            job, work = self._prepared(launched, Job(self.verb, {}, overrides, swept, self.folder.path))
            if search:
                about = {"search": {"trial": search.trial, "space": search.space}}
                job = replace(job, status=job.status | about, pruning=search.pruning)
            skipped = "" if execute(job, work) else "Finished already. "
            if not search:  # held-out scores would steer whoever watches a search
                terminal.say(f"{name}: {skipped}{display.outcome(job.run)}")
            return Outcome("done", folder=job.run.folder)
        except Pruned as error:
            terminal.say(f"{name}: Pruned. {error}")
            return Outcome("pruned", str(error), job.run.folder)
        except Outdated as error:
            self.outdated.append(Outcome("outdated", str(error)))
            return self.outdated[0]
        except Exception as error:
            if os.environ.get("PHYTOLAB_DEBUG"):
                traceback.print_exc()
            terminal.complain(f"Failed: {title}: {cause_of(error)}")
            return Outcome("failed", cause_of(error))
        finally:
            release_memory()

    def _prepared(self, launched: Launched, job: Job) -> tuple[Job, Work]:
        """A job that fails this early is recorded all the same, so that the summary lists it."""
        job = unresolved = self._placed(job, launched.unresolved())
        try:
            job = self._placed(job, launched.resolved())
            _leave(unresolved.run, job.run)
            work = prepare(job.kind, job.config, self.folder.inherited)
            # Only now is it known what `auto` comes to, and what a fusion takes from its trained run.
            if (earlier := self.folder.earlier(work.config)) and earlier != job.run.folder:
                _leave(job.run, Run(earlier))
                job = replace(job, config=job.config | {"output_dir": str(earlier)})
                work = prepare(job.kind, job.config, self.folder.inherited)
        except Exception as error:
            record_failure(job, error)
            raise
        return replace(job, status={"configuration": self.folder.configuration(work.config)}), work

    def _placed(self, job: Job, config: dict[str, Any]) -> Job:
        config = {key: value for key, value in config.items() if key != "search"}
        return replace(job, config=config | {"output_dir": str(self.folder.place(config, job.swept))})


def require_current(outcomes: list[Outcome]) -> list[Outcome]:
    for outcome in outcomes:
        if outcome.state == "outdated":
            raise Outdated(outcome.cause)
    return outcomes


def _leave(former: Run, found: Run) -> None:
    if former != found:
        discard_unstarted(former)
