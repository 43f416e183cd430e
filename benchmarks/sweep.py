"""What a job costs in a sweep besides its training, and whether memory grows from job to job.

python benchmarks/sweep.py PHOTOS [KEY=VALUE...]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from phytolab.runs import find_runs

JOBS = 50
PAGE_MB = 4096 / 1e6


def main(photos: str, *overrides: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        grid = [f"data.root={photos}", f"seed=range({JOBS})", "trainer.max_epochs=1", f"output_dir={folder}"]
        command = [
            sys.executable,
            "-u",
            "-m",
            "phytolab",
            "train",
            "-m",
            *grid,
            "logger.offline=true",
            *overrides,
        ]
        starts, memory = [], []
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            for line in process.stdout:
                if line.startswith("Job") and "seed=" in line:
                    starts.append(time.perf_counter())
                    memory.append(int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * PAGE_MB)
        runs = sorted(find_runs([Path(folder)]), key=lambda run: run.config["seed"])
        training = [run.metrics["timings"]["train_seconds"] for run in runs]
    # The first job also reads the photos and loads the libraries.
    overheads = [starts[job + 1] - starts[job] - training[job] for job in range(1, JOBS - 1)]
    print(f"overhead of a job: median {median(overheads):.2f} s, most {max(overheads):.2f} s")
    print("resident MB before job", ", ".join(f"{job}: {memory[job - 1]:.0f}" for job in (2, 10, 25, JOBS)))


if __name__ == "__main__":
    main(*sys.argv[1:])
