"""Held-out accuracy of a preset on the reference splits: five folds pooled, or five seeds on a fixed split.

    python benchmarks/accuracy.py DATA RUNS [--preset accurate] [--sets chili beans]

DATA holds the three sets and their label tables. Run it again to carry on, or to print the table alone.
"""

import subprocess
import sys
from pathlib import Path
from typing import Literal

import cyclopts
import pandas as pd
from process import PHYTOLAB
from reference import LABELS, Sets, photo_overrides

from phytolab.runs import find_runs


def main(
    data: Path, runs: Path, *, preset: Literal["default", "accurate"] = "default", sets: Sets = tuple(LABELS)
) -> None:
    rows = []
    for name in sets:
        folder = runs / preset / name
        repeats = "seed=0,1,2,3,4" if name == "beans" else "fold=0,1,2,3,4"
        overrides = [*photo_overrides(data, name), repeats, "logger=csv", f"output_dir={folder}"]
        overrides += [f"experiment={preset}"] * (preset != "default")
        subprocess.run([*PHYTOLAB, "train", "-m", *overrides], stdout=sys.stderr, check=True)
        each = pd.DataFrame(run.metrics for run in sorted(find_runs([folder]), key=lambda run: run.folder))
        pooled = (each["accuracy"] * each["photos"]).sum() / each["photos"].sum()
        rows.append([preset, name, 100 * pooled, " ".join(f"{100 * one:.1f}" for one in each["accuracy"])])
    table = pd.DataFrame(rows, columns=["preset", "set", "accuracy", "each"])
    table.to_csv(sys.stdout, index=False, float_format="%.2f")


if __name__ == "__main__":
    cyclopts.run(main)
