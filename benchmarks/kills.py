"""Kill a 12-job sweep at random moments, again and again, and compare it with an undisturbed one.

python benchmarks/kills.py [KEY=VALUE...]
"""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from phytolab.runs import find_runs

GRID = ["optimizer=adamw,sgd", "scheduler=onecycle,plateau", "fold=0,1,2", "logger.offline=true"]
SIGNALS = (signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT)
KILLS = 15


def start(folder: Path, overrides: list[str]) -> subprocess.Popen:
    """Returns once the first job begins. Each sweep has a cache of its own, so a kill can hit that too."""
    command = [
        sys.executable,
        "-u",
        "-m",
        "phytolab",
        "train",
        "-m",
        *GRID,
        *overrides,
        f"output_dir={folder}",
    ]
    environment = os.environ | {"PHYTOLAB_CACHE": f"{folder}-cache"}
    process = subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, start_new_session=True)
    process.stdout.readline()
    return process


def main(overrides: list[str]) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # started in the background, all would ignore it
    draw, kills = random.Random(0), 0
    with tempfile.TemporaryDirectory() as scratch:
        calm, killed = Path(scratch, "calm"), Path(scratch, "killed")
        process, began = start(calm, overrides), time.perf_counter()
        process.communicate()
        seconds = time.perf_counter() - began
        while True:
            process = start(killed, overrides)
            try:
                process.communicate(timeout=draw.uniform(0, seconds / 8) if kills < KILLS else None)
                break
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, draw.choice(SIGNALS))
                process.communicate()
                kills += 1
        pairs = list(zip(find_runs([calm]), find_runs([killed]), strict=True))
        same = sum(ours.done and ours.predictions.equals(theirs.predictions) for theirs, ours in pairs)
    print(f"{kills} kills; {same} of {len(pairs)} jobs have the same predictions, to the last digit")
    sys.exit(process.returncode or same != len(pairs))


if __name__ == "__main__":
    main(sys.argv[1:])
