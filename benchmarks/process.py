"""The wall time and peak memory of a whole process, and a table of them that survives an interruption."""

import os
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

PHYTOLAB = (sys.executable, "-m", "phytolab")


@dataclass(frozen=True)
class Usage:
    started: float
    seconds: float
    peak_gb: float  # of the largest single process, so loader workers are not added to it


def measure(command: Iterable[object], **environment: object) -> Usage:
    words = list(map(str, command))
    print(*words, file=sys.stderr)
    variables = os.environ | {name: str(value) for name, value in environment.items()}
    started = time.time()
    process = subprocess.Popen(words, env=variables, stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("That command failed.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Usage(started, time.time() - started, peak / 1e9)


def is_recorded(table: Path, **key: object) -> bool:
    return table.exists() and (pd.read_csv(table)[list(key)] == pd.Series(key)).all(axis="columns").any()


def record(table: Path, *rows: Mapping[str, object]) -> None:
    table.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(rows).to_csv(table, mode="a", header=not table.exists(), index=False, float_format="%.5g")
