"""The time to `fit`'s first figure: from an empty cache, and under `split.like` with 1 % more photos.

    python benchmarks/growing.py PHOTOS OUT [KEY=VALUE ...]

PHOTOS is a folder of class folders. It is copied, and every hundredth photo is kept back for the second run.
Each run is a whole process on the CPU, and is stopped at its first figure; only the pretrained weights are on
the disk already. `split.like` needs a finished run, so between them a token `train` deals the same folds.
OUT, which must be new, gets the runs and growing.csv. Run nothing beside it.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cyclopts
from process import PHYTOLAB, measure, record

from phytolab.data.index.layouts import index
from phytolab.data.index.source import Source
from phytolab.runs import Run

FIRST_FIGURE = "A first figure"
TOKEN = "model=mobilechilinet", "model.stages=[[1,8,1,2]]", "data.size=32", "trainer.max_epochs=1"


def main(photos: Path, out: Path, *settings: str) -> None:
    out.mkdir(parents=True)
    paths = sorted(entry.path for entry in index(Source(photos)).entries)
    later, (before, dealt, after) = paths[99::100], (Run(out / name) for name in ("before", "dealt", "after"))
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "photos")
        os.environ.update(PHYTOLAB_CACHE=str(Path(scratch, "cache")), CUDA_VISIBLE_DEVICES="")
        keys = f"data.root={root}", "logger.offline=true"
        copy(photos, set(paths) - set(later), root)
        cold = seconds_to_first_figure(before, *keys, *settings)
        measure([*PHYTOLAB, "train", *keys, *TOKEN, f"output_dir={dealt.folder}"])
        copy(photos, set(later), root)
        warm = seconds_to_first_figure(after, *keys, f"split.like={dealt.folder}", *settings)
    known = before.photos.merge(after.photos, on="path", suffixes=("_before", "_after"))
    moved = int((known["fold_before"] != known["fold_after"]).sum())
    counts = {"set": photos.name, "known": len(known), "new": len(later), "changed_fold": moved}
    record(out / "growing.csv", counts | {"cold_seconds": cold, "warm_seconds": warm, "share": warm / cold})
    print((out / "growing.csv").read_text())


def copy(photos: Path, paths: set[str], root: Path) -> None:
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(photos / path, root / path)


def seconds_to_first_figure(run: Run, *settings: str) -> float:
    command, start = [*PHYTOLAB, "fit", *settings, f"output_dir={run.folder}"], time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout:
            print(f"{(seconds := time.perf_counter() - start):6.1f} s  {line}", end="", file=sys.stderr)
            if line.startswith(FIRST_FIGURE):
                process.terminate()
                return seconds
    sys.exit("That command failed.")


if __name__ == "__main__":
    cyclopts.run(main)
