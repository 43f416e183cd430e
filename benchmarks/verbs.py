"""The wall time and peak memory of every verb, in the order that a user runs them, with the defaults.

    python benchmarks/verbs.py PHOTOS... --out verbs.csv [--interface python]

Each verb is a process of its own. The cache starts empty, so `audit` pays for finding copies and `train` for
decoding. `fuse` works on the trained run, and `predict` and `evaluate` give the bundle all of the photos.
large_set.py makes folders of any size. A folder that the table has already is not timed again.
"""

import sys
import tempfile
from pathlib import Path
from typing import Literal

import cyclopts
from process import PHYTOLAB, is_recorded, measure, record

Interface = Literal["command", "python"]


def calls(photos: Path, scratch: Path) -> dict[str, tuple[list[object], Path | None]]:
    """Each verb's arguments, and its `out`."""
    run, bundle, offline = scratch / "run", scratch / "bundle", "logger.offline=true"
    return {
        "audit": ([photos], scratch / "audit"),
        "train": ([f"data.root={photos}", f"output_dir={run}", offline], None),
        "fuse": ([f"run={run}", f"output_dir={scratch / 'fused'}", offline], None),
        "report": ([run], None),
        "export": ([run], bundle),
        "predict": ([bundle, photos], scratch / "predictions.csv"),
        "evaluate": ([bundle, photos], scratch / "scores"),
    }


def command(interface: Interface, verb: str, arguments: list[object], out: Path | None) -> list[object]:
    if interface == "command":
        return [*PHYTOLAB, verb, *arguments, *(["--out", out] if out else [])]
    options = {"out": str(out)} if out else {}
    return [
        sys.executable,
        "-c",
        f"import phytolab; phytolab.{verb}(*{list(map(str, arguments))}, **{options})",
    ]


def main(*folders: Path, out: Path, interface: Interface = "command") -> None:
    for photos in folders:
        key = {"photos": photos.name, "interface": interface}
        if is_recorded(out, **key):
            continue
        rows = []
        with tempfile.TemporaryDirectory() as scratch:
            for verb, call in calls(photos, Path(scratch)).items():
                usage = measure(command(interface, verb, *call), PHYTOLAB_CACHE=Path(scratch, "cache"))
                rows.append(key | {"verb": verb, "seconds": usage.seconds, "peak_gb": usage.peak_gb})
        record(out, *rows)


if __name__ == "__main__":
    cyclopts.run(main)
