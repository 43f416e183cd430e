"""`phytolab fit` from an empty cache, and again under `split.like` with 1 % more photos.

    python benchmarks/growing.py PHOTOS OUT [KEY=VALUE ...]

PHOTOS is a folder of class folders. It is copied, and every hundredth photo is kept back for the second run.
Each run is a whole process on the CPU; only the pretrained weights are on the disk already. OUT, which must
be new, gets both runs and growing.csv. Run nothing beside it.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cyclopts
from process import PHYTOLAB, record

from phytolab.data.index.layouts import index
from phytolab.data.index.source import Source
from phytolab.runs import Run

FIRST_FIGURE = "A first figure"


def main(photos: Path, out: Path, *settings: str) -> None:
    out.mkdir(parents=True)
    paths = sorted(entry.path for entry in index(Source(photos)).entries)
    later, before, after = paths[99::100], Run(out / "before"), Run(out / "after")
    with tempfile.TemporaryDirectory() as scratch:
        root, cache = Path(scratch, "photos"), Path(scratch, "cache")
        copy(photos, set(paths) - set(later), root)
        cold = timed_fit(before, cache, f"data.root={root}", *settings)
        copy(photos, set(later), root)
        warm = timed_fit(after, cache, f"data.root={root}", f"split.like={before.folder}", *settings)
    known = before.split.merge(after.split, on="path", suffixes=("_before", "_after"))
    moved = int((known["fold_before"] != known["fold_after"]).sum())
    record(out / "growing.csv", cold | {"changed_fold": ""}, warm | {"changed_fold": moved})
    print((out / "growing.csv").read_text())
    share = warm["first_figure_seconds"] / cold["first_figure_seconds"]
    print(f"The first figure took {share:.1%} of the cold time. {moved} of {len(known)} photos changed fold.")


def copy(photos: Path, paths: set[str], root: Path) -> None:
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(photos / path, root / path)


def timed_fit(run: Run, cache: Path, *settings: str) -> dict[str, float]:
    command = [*PHYTOLAB, "fit", "logger.offline=true", *settings, f"output_dir={run.folder}"]
    environment = os.environ | {"PHYTOLAB_CACHE": str(cache), "CUDA_VISIBLE_DEVICES": ""}
    start, first_figure = time.perf_counter(), None
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout:
            if line.startswith(FIRST_FIGURE):
                first_figure = time.perf_counter() - start
            print(f"{time.perf_counter() - start:6.1f} s  {line}", end="", file=sys.stderr)
    if process.returncode or first_figure is None:
        sys.exit("That command failed.")
    return {
        "photos": len(run.split),
        "first_figure_seconds": first_figure,
        "seconds": time.perf_counter() - start,
        "accuracy": 100 * run.metrics["accuracy"],
    }


if __name__ == "__main__":
    cyclopts.run(main)
