"""Times whole MobileChiliNet epochs on the CPU, in phytolab and in a stock Lightning script.

    python benchmarks/epoch.py PHOTOS > epoch.csv

Each runs as a process of its own, on the same training and validation photos, batch size and input size.
An epoch includes loading, augmentation and validation. The first also pays for warming up, so `speedup`
compares the mean of the later ones. `process_seconds` adds start-up and, for phytolab, filling an empty
cache, scoring the held-out photos and writing the report.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cyclopts
import pandas as pd

from phytolab.runs import Run, open_run

STOCK_SCRIPT = Path(__file__).with_name("stock_lightning.py")
TRAIN_SCRIPT = Path(__file__).parents[1] / "train.py"


def timed(name: str, arguments: list[object], out: Path) -> dict[str, object]:
    """Run a Python script that leaves a history.csv in `out`."""
    print(f"Timing {name}", file=sys.stderr)
    environment = os.environ | {"PHYTOLAB_CACHE": str(out.with_name("cache"))}
    started = time.perf_counter()
    subprocess.run([sys.executable, *map(str, arguments)], env=environment, stdout=sys.stderr, check=True)
    process_seconds = time.perf_counter() - started
    first, *later = pd.read_csv(out / "history.csv")["seconds"]
    return {
        "script": name,
        "process_seconds": process_seconds,
        "first_epoch_seconds": first,
        "epoch_seconds": sum(later) / len(later),
    }


def copy_split(run: Run, folder: Path) -> None:
    """Lay out the run's training and validation photos as ImageFolder wants them."""
    for photo in run.split.query("role != 'test'").itertuples():
        copy = folder / photo.role / photo.label / f"{photo.Index}{Path(photo.path).suffix}"
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(run.root / photo.path, copy)


def main(photos: Path, *, epochs: int = 3, batch_size: int = 64, size: int = 128) -> None:
    if epochs < 2:
        sys.exit("Give at least 2 epochs: the first is the warm-up.")
    overrides = [
        "model=mobilechilinet",
        "logger=csv",
        "trainer.accelerator=cpu",
        f"trainer.max_epochs={epochs}",
        f"data.batch_size={batch_size}",
        f"data.size={size}",
        f"data.root={photos}",
    ]
    options = [f"--epochs={epochs}", f"--batch-size={batch_size}", f"--size={size}"]
    with tempfile.TemporaryDirectory() as scratch:
        run, split, stock, tuned = (Path(scratch, name) for name in ("run", "split", "stock", "tuned"))
        ours = timed("phytolab", [TRAIN_SCRIPT, *overrides, f"output_dir={run}"], run)
        copy_split(open_run(run), split)
        rows = [
            timed("stock", [STOCK_SCRIPT, split, stock, *options], stock),
            timed("stock + allocator", [STOCK_SCRIPT, split, tuned, *options, "--tuned-allocator"], tuned),
            ours,
        ]
    table = pd.DataFrame(rows).set_index("script")
    table["speedup"] = table.loc["stock", "epoch_seconds"] / table["epoch_seconds"]
    table.to_csv(sys.stdout, float_format="%.2f")


if __name__ == "__main__":
    cyclopts.run(main)
