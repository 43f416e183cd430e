"""The whole job on the reference splits, every fold and a final model: `phytolab fit` beside its peers.

    python benchmarks/fit.py DATA OUT [--sets chili beans] [--peers probe lightning]

DATA holds the sets and their label tables. Every contender is a whole process on the CPU, from a cold start;
only the pretrained weights are on the disk already. A peer that trains a network runs the first fold, and its
time is multiplied by the number of models. OUT gets fit.csv. Run it again to carry on, and nothing beside it.
"""

import shutil
import tempfile
from pathlib import Path
from typing import Annotated, Literal, get_args

import cyclopts
import pandas as pd
from contenders import MOBILENET_V2, MOBILENET_V3, PEERS, install_peers, tuned
from process import PHYTOLAB, is_recorded, measure, record
from reference import copy_split

from phytolab.runs import Run

SETS = {
    "chili": ["chili-folds.csv"],
    "pomegranate": ["pomegranate-folds.csv"],
    "beans": ["beans-split.csv"],
    "coffee": ["coffee-folds.csv", "data.columns.label=stress"],
    "weeds": ["weeds-folds.csv"],
}
Peer = Literal["probe", "lightning", "fastai", "autogluon"]
SEVERAL = cyclopts.Parameter(consume_multiple=True)
FIGURES = ("seconds", "peak_gb", "accuracy", "first_fold_accuracy")
OWN_FIGURES = ("worst_loss", "most_unfamiliar", "least_right_if_confident")


def main(
    data: Path,
    out: Path,
    *,
    sets: Annotated[tuple[str, ...], SEVERAL] = tuple(SETS),
    peers: Annotated[tuple[Peer, ...], SEVERAL] = get_args(Peer),
) -> None:
    table = out / "fit.csv"
    for name in sets:
        run = Run(out / name / "fit")
        for contender in ("phytolab", *peers):
            if not is_recorded(table, set=name, contender=contender):
                figures = (
                    ours(data, name, run) if contender == "phytolab" else peer(contender, name, run, out)
                )
                record(
                    table,
                    {"set": name, "contender": contender} | dict.fromkeys(FIGURES + OWN_FIGURES) | figures,
                )
    print(pd.read_csv(table).round(1).to_string(index=False, na_rep=""))


def ours(data: Path, name: str, run: Run) -> dict[str, float]:
    labels, *settings = SETS[name]
    settings += [f"data.root={data / name}", f"data.labels={data / labels}", f"output_dir={run.folder}"]
    shutil.rmtree(run.folder, ignore_errors=True)  # a run that was stopped would resume, and seem quick
    with tempfile.TemporaryDirectory() as cache:
        command = [*PHYTOLAB, "fit", *settings, "logger.offline=true"]
        usage = measure(command, PHYTOLAB_CACHE=cache, CUDA_VISIBLE_DEVICES="")
    first, changes = run.predictions.query("fold == 0"), pd.DataFrame(run.metrics["changes"].values())
    shares = {
        "accuracy": run.metrics["accuracy"],
        "first_fold_accuracy": (first["label"] == first["predicted"]).mean(),
        "worst_loss": (changes["unchanged_accuracy"] - changes["accuracy"]).max(),
        "most_unfamiliar": changes["unfamiliar"].max(),
        "least_right_if_confident": changes["confident_accuracy"].min(),
    }
    return {"seconds": usage.seconds, "peak_gb": usage.peak_gb} | {key: 100 * v for key, v in shares.items()}


def peer(contender: str, name: str, run: Run, out: Path) -> dict[str, float]:
    own_environment = contender == "autogluon"
    python = install_peers(out / (contender if own_environment else "peers"), own_environment)
    with tempfile.TemporaryDirectory() as scratch:
        if contender == "probe":
            command = [PEERS / "with_linear_probe.py", run.root, run.folder / "split.csv", scratch]
            figure, models = "accuracy", 1
        else:
            roles = (pd.to_numeric(run.split["fold"]) == 0).map({True: "test", False: "train"})
            copy_split(run.root, run.split.assign(role=roles), photos := Path(scratch, "photos"), "test")
            options = tuned(contender, name, MOBILENET_V2 if contender == "lightning" else MOBILENET_V3)
            command = [PEERS / f"with_{contender}.py", photos, scratch, *options]
            figure, models = "first_fold_accuracy", run.metrics["fit"]["folds"] + 1
        usage = measure([python, *command], CUDA_VISIBLE_DEVICES="")
        accuracy = pd.read_csv(Path(scratch, "curve.csv"), header=None).iloc[-1, 1]
    return {"seconds": models * usage.seconds, "peak_gb": usage.peak_gb, figure: 100 * accuracy}


if __name__ == "__main__":
    cyclopts.run(main)
