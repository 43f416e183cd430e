"""`phytolab fit` on the reference splits: its accuracy, its members', and the worst under any change.

    python benchmarks/fit.py DATA RUNS [--sets chili beans]

DATA holds the sets and their label tables. Run it again to carry on, or to print the table alone.
"""

import subprocess
import sys
from pathlib import Path
from typing import Annotated

import cyclopts
import pandas as pd
from process import PHYTOLAB

from phytolab.runs import Run

SETS = {
    "chili": ["chili-folds.csv"],
    "pomegranate": ["pomegranate-folds.csv"],
    "beans": ["beans-split.csv"],
    "coffee": ["coffee-folds.csv", "data.columns.label=stress"],
    "weeds": ["weeds-folds.csv"],
}


def main(
    data: Path,
    runs: Path,
    *,
    sets: Annotated[tuple[str, ...], cyclopts.Parameter(consume_multiple=True)] = tuple(SETS),
) -> None:
    rows = []
    for name in sets:
        run, (table, *settings) = Run(runs / name), SETS[name]
        settings += [f"data.root={data / name}", f"data.labels={data / table}", f"output_dir={run.folder}"]
        if not run.done:
            subprocess.run([*PHYTOLAB, "fit", *settings, "logger=csv"], stdout=sys.stderr, check=True)
        metrics = run.metrics
        changes = pd.DataFrame(metrics["changes"].values())
        shares = {
            "accuracy": metrics["accuracy"],
            **{member: scores["accuracy"] for member, scores in metrics["fit"]["members"].items()},
            "worst_loss": (changes["unchanged_accuracy"] - changes["accuracy"]).max(),
            "most_unfamiliar": changes["unfamiliar"].max(),
            "least_right_if_confident": changes["confident_accuracy"].min(),
        }
        rows.append({"set": name, "photos": metrics["photos"]} | {key: 100 * v for key, v in shares.items()})
    pd.DataFrame(rows).to_csv(sys.stdout, index=False, float_format="%.1f")


if __name__ == "__main__":
    cyclopts.run(main)
