"""Times whole MobileChiliNet epochs on the CPU, in phytolab and in a stock Lightning script.

    python benchmarks/epoch.py PHOTOS > epoch.csv

Each runs as a process of its own, on the same training and validation photos, batch size and input size.
An epoch includes loading, augmentation and validation. The first also pays for warming up, so `speedup`
compares the mean of the later ones. `process_seconds` adds start-up and, for phytolab, filling an empty
cache, scoring the held-out photos and writing the report.
"""

import sys
import tempfile
from pathlib import Path

import cyclopts
import pandas as pd
from process import PHYTOLAB, measure
from reference import copy_split

from phytolab.runs import open_run

STOCK_SCRIPT = Path(__file__).with_name("peers") / "with_lightning.py"
KEEP_FREED_MEMORY = {"MALLOC_MMAP_MAX_": 0, "MALLOC_TRIM_THRESHOLD_": 2**62}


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
    options = [
        "--backbone=mobilechilinet",
        f"--epochs={epochs}",
        f"--batch-size={batch_size}",
        f"--size={size}",
    ]
    with tempfile.TemporaryDirectory() as scratch:
        run, split, cache = (Path(scratch, name) for name in ("run", "split", "cache"))
        usage = measure([*PHYTOLAB, "train", *overrides, f"output_dir={run}"], PHYTOLAB_CACHE=cache)
        rows = {"phytolab": (usage.seconds, open_run(run).history["seconds"][1:].mean())}
        copy_split(open_run(run).root, open_run(run).split, split, scored_on="val")
        for name, environment in {"stock": {}, "stock + allocator": KEEP_FREED_MEMORY}.items():
            out = Path(scratch, name)
            usage = measure([sys.executable, STOCK_SCRIPT, split, out, *options], **environment)
            rows[name] = usage.seconds, pd.read_csv(out / "curve.csv", header=None)[0].diff().mean()
    table = pd.DataFrame.from_dict(rows, "index", columns=["process_seconds", "epoch_seconds"])
    table["speedup"] = table.loc["stock", "epoch_seconds"] / table["epoch_seconds"]
    table.to_csv(sys.stdout, float_format="%.2f", index_label="script")


if __name__ == "__main__":
    cyclopts.run(main)
