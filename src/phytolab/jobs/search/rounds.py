"""`search=optuna`: trials in rounds, each round the next fold of every trial that is still in the race."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from filelock import FileLock, Timeout

from phytolab.config.command import Axis, Command, Point, grid
from phytolab.config.identity import identity
from phytolab.config.keys import NO_RESULT, PHOTOS, REPEAT, SPLIT, means
from phytolab.config.schema import SearchSettings, check
from phytolab.errors import UserError
from phytolab.evaluation.headline import measure_name
from phytolab.jobs.launchers import run_jobs
from phytolab.jobs.search.proposals import dimension, propose
from phytolab.jobs.search.pruning import Pruning, halfway_score
from phytolab.jobs.search.trials import Trial, Trials, read_scores
from phytolab.jobs.task import InSearch, Outcome, Task, require_current
from phytolab.output import terminal
from phytolab.output.wording import counted, percent
from phytolab.runs import Run

TRIALS_ON_A_CLUSTER = 4
FAILURES_IN_A_ROW = 5  # then the fault lies with the command or the machine, and not with the values


class Search:
    """All of its state is in search.json, which is written before and after each round."""

    def __init__(self, command: Command, task: Task) -> None:
        self.command, self.task = command, task
        self.settings = check(SearchSettings, command.value("search"), prefix="search.")
        self.space = [dimension(axis) for axis in _searched(command.axes)]
        self.repeats = grid([axis for axis in command.axes if means(axis.key, REPEAT)])
        corner = self.repeats[0] | {each.axis.key: each.samples[0] for each in self.space}
        command.check(corner | {each.axis.key: value} for each in self.space for value in each.samples[1:])
        config = command.resolved(corner)
        if config["protocol"] == "paper":
            raise UserError(
                "Under protocol=paper the held-out photos validate, so they would steer a search."
            )
        space = {axis.key: "".join(axis.typed.split()) for axis in command.axes}
        self.record = Trials(space=space, config=config)

    def run(self) -> str | None:
        """What to tell the user if the search could not be finished."""
        self.command.folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.command.folder / ".search.lock").acquire(blocking=False)
        except Timeout:
            raise UserError(f"Another search is working in {self.command.folder}.") from None
        with lock:
            self._resume()
            while trials := self._filled():
                self._round(trials)
        counts = [f"{len(self.record.that_are(state))} {state}" for state in ("done", "pruned", "failed")]
        terminal.say(f"\n{counted(len(self.record.trials), 'trial')}: {', '.join(counts)}.")
        if self._futile or not self.record.that_are("done"):
            return "The search has stopped, since its trials fail. The same output_dir tries them again."
        return None

    @property
    def _futile(self) -> bool:
        ended = [trial.state for trial in self.record.trials if trial.state != "running"]
        return ended[-FAILURES_IN_A_ROW:].count("failed") == FAILURES_IN_A_ROW

    def _resume(self) -> None:
        stored = Trials.read(self.command.folder)
        if not stored or not any(trial.scores or trial.state == "running" for trial in stored.trials):
            return
        if stored.space != self.record.space or identity(stored.config) != identity(self.record.config):
            space = " ".join(f"{key}={values}" for key, values in stored.space.items())
            raise UserError(
                f"{self.command.folder} holds a search with other settings, over {space}, which is kept. "
                "Give a new output_dir."
            )
        self.record = stored
        for trial in [trial for trial in stored.trials if trial.scores][:1]:  # are these still its photos?
            self._here(trial, self.repeats[0], Pruning())
        again = stored.that_are("failed")
        for trial in again:
            trial.state = "running"
        while again := [trial for trial in again if trial.state == "running"]:
            self._round(again)

    def _filled(self) -> list[Trial]:
        """The trials of the next round: those under way, and new ones in the free places."""
        record, settings = self.record, self.settings
        while not self._futile and len(record.trials) < settings.trials and self._has_room():
            if (point := propose(self.space, record, settings.startup, settings.seed)) is None:
                break
            record.trials.append(Trial(number=len(record.trials) + 1, point=point))
        return record.that_are("running")

    def _has_room(self) -> bool:
        workers = self.command.value("hydra.launcher.n_jobs") or TRIALS_ON_A_CLUSTER
        places = 1 if self.command.launcher == "basic" else workers if workers > 0 else os.cpu_count() or 1
        return len(self.record.that_are("running")) < (self.settings.parallel or places)

    def _round(self, trials: Sequence[Trial]) -> None:
        self.record.write(self.command.folder)
        bar = self._bar(lambda trial: trial.halfway)
        prunings = [Pruning(bar=None if trial.scores else bar) for trial in trials]
        searches = dict(enumerate(map(self._in_search, trials, prunings)))
        points = [trial.point | self.repeats[len(trial.scores)] for trial in trials]
        outcomes = run_jobs(self.command, points, replace(self.task, searches=searches))
        for trial, outcome in zip(trials, require_current(outcomes), strict=True):
            self._take(trial, outcome)
        self.record.write(self.command.folder)

    def _take(self, trial: Trial, outcome: Outcome) -> None:
        if outcome.state == "failed" or outcome.folder is None:
            trial.state = "failed"
            return
        run = Run(outcome.folder)
        if not trial.scores:
            trial.halfway = halfway_score(run)
        if outcome.state == "pruned":
            trial.state = "pruned"
            return
        trial.scores.append(read_scores(run.metrics["validation"]))
        jobs = len(trial.scores)
        if jobs == len(self.repeats):
            trial.state = "done"
        measure = self.record.measure
        score, bar = trial.mean(measure), self._bar(lambda other: other.mean(measure, jobs))
        standing = f"validation {measure_name(measure)} was {percent(score)}"
        standing = f"After {counted(jobs, 'job')} of {len(self.repeats)}, its {standing}"
        if trial.state == "running" and bar is not None and score < bar:
            trial.state = "pruned"
            # The job that is spared gets a record, which tells the summary not to rank the trial.
            self._here(trial, self.repeats[jobs], Pruning(f"{standing}, under the bar of {percent(bar)}."))
        else:
            terminal.say(f"Trial {trial.number}: {standing}.")

    def _bar(self, score: Callable[[Trial], float | None]) -> float | None:
        """What a trial must reach, by where the finished ones stood at the same stage."""
        known = [value for value in map(score, self.record.that_are("done")) if value is not None]
        if self.settings.prune is None or len(known) < self.settings.startup:
            return None
        return float(np.quantile(known, self.settings.prune))

    def _here(self, trial: Trial, repeat: Point, pruning: Pruning) -> None:
        """A job that trains nothing is not worth a place in the launcher's queue."""
        task = replace(self.task, searches={0: self._in_search(trial, pruning)})
        [outcome] = require_current([task(self.command.here(trial.point | repeat))])
        if outcome.state == "failed":
            raise UserError(outcome.cause)

    def _in_search(self, trial: Trial, pruning: Pruning) -> InSearch:
        space = {each.axis.key: self.record.space[each.axis.key] for each in self.space}
        return InSearch(trial.number, space, pruning)


def _searched(axes: Sequence[Axis]) -> list[Axis]:
    for axis in axes:
        if means(axis.key, REPEAT):
            if axis.interval:
                raise UserError(f"Every trial runs each {axis.key}, so list them: {axis.key}=0,1,2")
        elif means(axis.key, PHOTOS | SPLIT):
            raise UserError(
                f"{axis.key} changes the validation photos, so a search cannot compare its values."
            )
        elif means(axis.key, NO_RESULT):
            raise UserError(f"{axis.key} changes no result, so there is nothing to search in it.")
    if not (searched := [axis for axis in axes if not means(axis.key, REPEAT)]):
        raise UserError(
            "A search needs a key with several values, such as 'optimizer.lr=interval(1e-4,1e-2)'."
        )
    return searched
