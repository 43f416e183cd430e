"""What joblib and Slurm need beyond Hydra's plugins: an answer for a process that is stopped or killed."""

import multiprocessing
import os
import shutil
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

from phytolab.config.command import Command, Launched, Point
from phytolab.errors import UserError
from phytolab.output import terminal

_CARRY_ON = "The same command, with the same output_dir, carries on."
T = TypeVar("T")


class Lost(UserError):
    """Jobs were ended before they could answer."""


def run_jobs(command: Command, points: Sequence[Point], task: Callable[[Launched], T]) -> list[T]:
    """Returns or raises only once no job is at work any more."""
    launch = partial(command.launch, points, task)
    try:
        return (
            _on_slurm(launch, command.folder / "slurm") if command.launcher == "submitit_slurm" else launch()
        )
    except BrokenExecutor:
        raise Lost(
            "A worker was killed, most likely for lack of memory, and joblib has stopped the other jobs.\n"
            f"{_CARRY_ON} A smaller hydra.launcher.n_jobs needs less memory."
        ) from None


@contextmanager
def as_worker() -> Iterator[None]:
    """Around one job, in whichever process the launcher runs it."""
    if multiprocessing.get_start_method(allow_none=True) == "loky":
        multiprocessing.set_start_method(None, force=True)  # loaders and DDP cannot start under joblib's own
    if os.environ.get("SUBMITIT_EXECUTOR") != "slurm":
        yield
        return
    # SIGTERM comes before both a requeue and a cancellation, and Lightning stops on it. To return now would
    # tell the sweep that the job is over, so it waits for submitit's USR2, which requeues, or for SIGKILL.
    stopped = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopped.set())
    try:
        yield
    finally:
        while stopped.is_set():
            signal.pause()


def _on_slurm(launch: Callable[[], list[T]], logs: Path) -> list[T]:
    from submitit import SlurmJob
    from submitit.core.utils import FailedJobError, UncompletedJobError

    def submitted() -> set[str]:
        return {path.parent.name for path in logs.glob("*/*_submitted.pkl")}

    if not shutil.which("sbatch"):
        raise UserError("launcher=slurm needs Slurm's sbatch, which is not on PATH. Run it on a login node.")
    terminal.say(f"Submitting to Slurm, with the logs in {logs}. The jobs go on if this command is stopped.")
    earlier = submitted()
    try:
        return launch()
    except UncompletedJobError as error:
        jobs = [SlurmJob[object](logs / "%j", name) for name in sorted(submitted() - earlier)]
        if isinstance(error, FailedJobError) and not jobs:
            raise UserError(f"Slurm refused the jobs: {' '.join(str(error).split())}") from None
    # Hydra gives up at the first job that is lost, while the others are still at work.
    lost = [job for job in jobs if job.exception()]
    states = ", ".join(f"{job.job_id} ({job.get_info().get('State', 'UNKNOWN')})" for job in lost)
    raise Lost(
        f"Slurm ended {len(lost)} of {len(jobs)} jobs early: {states}. Their logs are in {logs}.\n"
        f"{_CARRY_ON} If memory ran out, raise hydra.launcher.mem_gb."
    )
