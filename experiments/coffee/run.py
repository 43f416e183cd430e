"""Fit the coffee leaves' stress, severity and tags at once, and write the table beside the published one."""

import argparse
from pathlib import Path

import pandas as pd

import phytolab
from phytolab.output import files
from phytolab.runs import open_run

TARGETS = (
    "data.columns.label=stress",
    "data.columns.grade=severity",
    "data.columns.tags=[miner,rust,phoma,cercospora]",
)
# Esgario, Krohling and Ventura (2020), doi:10.1016/j.compag.2019.105162: ResNet-50 on one split.
PUBLISHED = {
    ("stress", "accuracy"): 0.9524,
    ("severity", "accuracy"): 0.8651,
    ("severity", "kappa"): None,
    ("tags", "macro_f1"): None,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, help="the folder that holds coffee/ and coffee-folds.csv")
    parser.add_argument("--run", type=Path, default=Path("runs/studies/coffee"), help="where the run is kept")
    given = parser.parse_args()
    photos = f"data.root={given.sets / 'coffee'}", f"data.labels={given.sets / 'coffee-folds.csv'}"
    scores = open_run(phytolab.fit(*photos, *TARGETS, "logger=csv", f"output_dir={given.run}")).metrics[
        "targets"
    ]
    rows = [
        (name, key, scores[name]["photos"], published, scores[name][key], *scores[name]["intervals"][key])
        for (name, key), published in PUBLISHED.items()
    ]
    table = pd.DataFrame(rows, columns=["target", "score", "photos", "published", "ours", "low", "high"])
    out = Path(__file__).with_name("results.csv")
    files.write_text(out, table.round(4).to_csv(index=False, lineterminator="\n"))
    print(f"Table: {out}")


if __name__ == "__main__":
    main()
