"""What offline W&B logging adds to a job, by logging a finished run again and again.

    python benchmarks/wandb_overhead.py RUN

The first job also pays for starting W&B's service, whose CPU time is counted apart.
"""

import os
import shutil
import statistics
import tempfile
import time
from pathlib import Path

import cyclopts

from phytolab.config.schema import LoggerSettings
from phytolab.runs import Run, open_run
from phytolab.tracking.wandb_runs import logging_to_wandb

SETTINGS = LoggerSettings(name="wandb", project="phytolab", offline=True)


def log(run: Run, epochs: list[dict[str, float]]) -> tuple[float, float]:
    """Wall and CPU seconds."""
    wall, cpu = time.perf_counter(), time.process_time()
    with logging_to_wandb(run, SETTINGS, None) as logger:
        for scores in epochs:
            logger.log_metrics(scores)
    return time.perf_counter() - wall, time.process_time() - cpu


def main(run: Path, jobs: int = 11) -> None:
    epochs = open_run(run).history.to_dict("records")
    with tempfile.TemporaryDirectory() as scratch:
        copy = Run(shutil.copytree(run, Path(scratch, "run"), ignore=shutil.ignore_patterns("last.ckpt")))
        first, *later = (log(copy, epochs) for _ in range(jobs))
        import wandb

        wandb.teardown()
    wall, cpu = map(statistics.median, zip(*later, strict=True))
    service = os.times().children_user + os.times().children_system
    print(f"{len(epochs)} epochs. First job: {first[0]:.2f} s wall, {first[1]:.2f} s CPU.")
    print(
        f"Later jobs, median: {wall:.2f} s wall, {cpu:.2f} s CPU. Service: {service / jobs:.2f} s CPU a job."
    )


if __name__ == "__main__":
    cyclopts.run(main)
