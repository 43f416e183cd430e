"""The wall time and peak memory of a whole process, and a table of them that survives an interruption.

A child's peak is never below its parent's size, so this module loads no large library.
"""

import csv
import os
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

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


def is_recorded(table: Path, **key: str) -> bool:
    lines = table.read_text().splitlines() if table.exists() else []
    return any(key.items() <= row.items() for row in csv.DictReader(lines))


def record(table: Path, *rows: Mapping[str, object]) -> None:
    table.parent.mkdir(parents=True, exist_ok=True)
    with table.open("a") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        if not file.tell():
            writer.writeheader()
        writer.writerows(
            {k: round(v, 3) if isinstance(v, float) else v for k, v in row.items()} for row in rows
        )
