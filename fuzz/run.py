"""Fuzz each reader in turn with atheris, under caps on memory and time, and go on past its faults.

Each fault's input and traceback land in OUT/faults. To see one again: run.py --replay OUT/faults/FILE
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
import traceback
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["phytolab"]):
    from targets import TARGETS

    from phytolab.errors import UserError

MEMORY_MB = 2048
SECONDS_PER_INPUT = 30
LONGEST_INPUT = 8192


def read(name: str, data: bytes) -> None:
    with tempfile.TemporaryDirectory() as folder, suppress(UserError):
        TARGETS[name].read(data, Path(folder))


def fuzz(name: str, seconds: int, out: Path) -> None:
    """libFuzzer takes over this process, and ends it when the time is up or an input passes a cap."""
    target, corpus, words = TARGETS[name], out / "corpus" / name, out / f"{name}.dict"
    corpus.mkdir(parents=True, exist_ok=True)
    seeds = list(target.seeds())
    for number, seed in enumerate(seeds):
        (corpus / f"seed-{number}").write_bytes(seed)
    escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in target.words.split())
    words.write_text("".join(f'"{word}"\n' for word in escaped))

    def one_input(data: bytes) -> None:
        try:
            read(name, data)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            place = [frame for frame in frames if "site-packages" not in frame.filename][-1]
            fault = (
                out / "faults" / f"{name}-{type(error).__name__}-{Path(place.filename).stem}-{place.lineno}"
            )
            if not fault.exists():
                fault.write_bytes(data)
                fault.with_suffix(".txt").write_text(traceback.format_exc(), errors="backslashreplace")

    with atheris.instrument_imports(include=["phytolab"]):  # what a target imports late, outside the caps
        one_input(seeds[0])
    options = {"max_total_time": seconds, "rss_limit_mb": MEMORY_MB, "timeout": SECONDS_PER_INPUT}
    options |= {"max_len": LONGEST_INPUT, "dict": words, "print_final_stats": 1}
    options |= {"artifact_prefix": f"{out / 'faults' / name}-"}
    atheris.Setup(
        [sys.argv[0], *(f"-{key}={value}" for key, value in options.items()), str(corpus)], one_input
    )
    atheris.Fuzz()


def executions_in(name: str, seconds: float, out: Path) -> int:
    """In a process of its own, started again whenever an input has ended it."""
    end, executions = time.monotonic() + seconds, 0
    while (left := round(end - time.monotonic())) > 0:
        command = [sys.executable, __file__, "--out", out, "--worker", str(left), name]
        environment = os.environ | {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
        log = subprocess.run(
            command, env=environment, capture_output=True, text=True, errors="replace"
        ).stderr
        (out / f"{name}.log").write_text(log)
        executions += sum(map(int, re.findall(r"number_of_executed_units: (\d+)", log)))
    return executions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=list(TARGETS), help=", ".join(TARGETS))
    parser.add_argument("--minutes", type=float, default=60, help="for all targets together")
    parser.add_argument("--out", type=Path, default=Path("build/fuzz"))
    parser.add_argument("--replay", type=Path)
    parser.add_argument("--worker", type=int, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.replay:
        return read(arguments.replay.name.partition("-")[0], arguments.replay.read_bytes())
    out = arguments.out.resolve()
    (out / "faults").mkdir(parents=True, exist_ok=True)
    if arguments.worker:
        return fuzz(arguments.targets[0], arguments.worker, out)
    for name in arguments.targets:
        executions = executions_in(name, 60 * arguments.minutes / len(arguments.targets), out)
        print(f"{name}: {executions:,} executions", flush=True)
    faults = [path for path in (out / "faults").iterdir() if not path.suffix and "slow-unit" not in path.name]
    sys.exit("\n".join(["Faults:", *map(str, sorted(faults))]) if faults else 0)


if __name__ == "__main__":
    main()
