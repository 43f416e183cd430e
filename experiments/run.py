"""Run one study of the two papers, and write its table beside the paper's figures."""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
from omegaconf import OmegaConf
from sklearn import metrics

from phytolab.data.cache import digest
from phytolab.evaluation.kinds.labels import LabelPredictions
from phytolab.evaluation.scorecard import Scorecard
from phytolab.evaluation.sweeps.configurations import pool
from phytolab.output import files
from phytolab.output.commands import command_line
from phytolab.output.scratch import scratch_in
from phytolab.runs import Run, find_runs

HERE = Path(__file__).parent
SETS = {"a": "chili", "b": "pomegranate"}
NETWORKS = ("train", "paper_b")
# A verb and an experiment for each step. A later step fuses the runs of the one before, or adds to them.
STUDIES = {
    "a_baselines": [("train", "a_baselines")],
    "a_pruning": [("train", "a_pruning")],
    "a_unpruned": [("train", "a_unpruned")],
    "a_optimizers": [("train", "a_optimizers")],
    "a_schedulers": [("train", "a_schedulers")],
    "a_final": [("train", "a_final")],
    "a_enlargement": [("train", "a_final"), ("train", "a_enlargement")],
    "b_extractors": [("fuse", "b_extractors")],
    "b_features": [NETWORKS, ("fuse", "b_features")],
    "b_classifiers": [NETWORKS, ("fuse", "b_classifiers")],
    "b_fusions": [NETWORKS, ("fuse", "b_fusions")],
    "b_pyramid": [NETWORKS, ("train", "b_pyramid")],
    "b_preprocess": [NETWORKS, ("train", "b_preprocess")],
    "b_final": [NETWORKS, ("train", "b_final"), ("fuse", "paper_b_fusion")],
}
PERCENT = ["accuracy", "accuracy_low", "accuracy_high", "accuracy_std"]
PERCENT += ["macro_precision", "macro_recall", "macro_f1", "macro_specificity"]
COSTS = ["parameters", "multiply_adds", "latency_ms"]


def phytolab(arguments: list[str]) -> int:
    print(command_line(["phytolab", *arguments]), flush=True)
    return subprocess.run([sys.executable, "-m", "phytolab", *arguments]).returncode


def run_study(study: str, photos: Path, cuts: list[str], runs: Path, jobs: int = 1) -> Path:
    """The folder of the last step's sweep. Only there may a job fail, which is then a row of the table."""
    earlier = None
    launcher = ["launcher=joblib", f"hydra.launcher.n_jobs={jobs}"] if jobs > 1 else []
    for verb, experiment in STUDIES[study]:
        sweep = runs / digest(sorted(cuts))[:8] / experiment  # runs with other cuts must not join a summary
        source = [f"data.root={photos}", *cuts]
        if earlier and verb == "fuse":
            source = [f"run={earlier}"]
        elif earlier:
            _share_runs(earlier, sweep)
        (sweep / "summary.csv").unlink(missing_ok=True)
        failed = phytolab(
            [verb, "-m", f"experiment={experiment}", "logger=csv", *launcher, *source, f"output_dir={sweep}"]
        )
        if not (sweep / "summary.csv").exists() or (failed and (verb, experiment) != STUDIES[study][-1]):
            sys.exit(f"{experiment} is not finished, so no table was written. The same command carries on.")
        earlier = sweep
    return sweep


def _share_runs(source: Path, sweep: Path) -> None:
    """A sweep finds a job by the hash in its folder's name, and skips it if it is finished."""
    for run in find_runs([source]):
        if not any(sweep.glob(f"*_{run.folder.name.rpartition('_')[2]}")):
            sweep.mkdir(exist_ok=True)
            with scratch_in(sweep.parent) as scratch:
                shutil.copytree(run.folder, scratch / "run").rename(sweep / run.folder.name)


def read_paper(study: str) -> tuple[pd.DataFrame, list[str]]:
    """The paper's figures, and the config keys that tell its rows apart."""
    paper = pd.read_csv(HERE / study / "paper.csv", dtype=str, keep_default_na=False)
    return paper, [column for column in paper if not column.startswith("paper_")]


def setting(config: dict, key: str) -> str:
    return str(OmegaConf.select(OmegaConf.create(config), key, default=""))


def probability_errors(predictions: LabelPredictions) -> dict[str, float]:
    """Paper B's MSE, RMSE, MAE, MAPE and R², taken between the probabilities and the one-hot labels."""
    truth, probabilities = predictions.truth.astype(float), predictions.probabilities
    mse = metrics.mean_squared_error(truth, probabilities)
    return {
        "probability_mse": mse,
        "probability_rmse": mse**0.5,
        "probability_mae": metrics.mean_absolute_error(truth, probabilities),
        "true_class_probability_mape": 1 - probabilities[truth == 1].mean(),
        "probability_r2": metrics.r2_score(truth, probabilities, multioutput="variance_weighted"),
    }


def _errors_by_row(ours: pd.DataFrame, sweep: Path) -> pd.DataFrame:
    """A pooled row names the first run of its configuration."""
    found = {}
    for configuration in pool(find_runs([sweep]))[0]:
        (predictions,) = configuration.scorecard.each
        found[configuration.first.run.folder.name, True] = probability_errors(predictions)
        for result in configuration.results:
            (own,) = Scorecard.from_table(result.table(), result.targets).each
            found[result.run.folder.name, False] = probability_errors(own)
    rows = zip(ours["folder"], ours["pooled"], strict=True)
    return pd.DataFrame([found.get((Path(folder).name, pooled), {}) for folder, pooled in rows], ours.index)


def write_table(study: str, sweep: Path, cuts: list[str], out: Path) -> None:
    paper, keys = read_paper(study)
    ours = pd.read_csv(sweep / "summary.csv").assign(pooled=True)
    if "done" not in set(ours["state"]):
        sys.exit(f"No job in {sweep} is finished, so no table was written.")
    if "fold" in keys:
        single = pd.read_csv(sweep / "summary-runs.csv").assign(pooled=False)
        ours = pd.concat([ours[ours["state"] == "done"], single], ignore_index=True)
    configs = [Run(Path(folder)).config for folder in ours["folder"]]
    names = list(dict.fromkeys([*keys, "protocol"]))
    ours = ours.assign(**{key: [setting(config, key) for config in configs] for key in names})
    if "fold" in keys:
        ours.loc[ours["pooled"], "fold"] = "all"
    if ours[ours["state"] == "done"].duplicated(names).any():
        sys.exit(f"{sweep} holds several results for one row, as after a change of defaults. Move it away.")

    rivals = pd.read_csv(sweep / "summary-comparisons.csv").set_index(["ranking", "rival"])
    against = ours[ours["pooled"]].join(rivals[["gap", "verdict"]], on=["ranking", "configuration"])
    ours = ours.assign(pick_ahead_by=against["gap"].astype(float), pick_is=against["verdict"])

    figures = [column for column in paper if column not in keys]
    scores = [*PERCENT, "pick_ahead_by"]
    errors = _errors_by_row(ours, sweep) if study.startswith("b_") else pd.DataFrame()
    columns = [
        *names,
        "cuts",
        *figures,
        *scores,
        "pick_is",
        "rank",
        "runs",
        "optimistic",
        *COSTS,
        *errors,
        "error",
    ]
    table = ours.join(errors).merge(paper, how="left", on=keys).assign(cuts=" ".join(cuts) or "none")
    table = table.reindex(columns=columns)
    table[scores] = (100 * table[scores]).round(2) + 0.0  # adding zero drops the sign of -0.0
    table = table.round({column: 4 if column in errors else 2 for column in columns})
    files.write_text(out, table.convert_dtypes().to_csv(index=False, lineterminator="\n"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("sets", type=Path, help="the folder that holds chili/ and pomegranate/")
    parser.add_argument("cuts", nargs="*", metavar="KEY=VALUE", help="departures from the paper's settings")
    parser.add_argument("--runs", type=Path, default=Path("runs/studies"), help="where the runs are kept")
    parser.add_argument("--jobs", type=int, default=1, help="how many run at once; needs the joblib extra")
    given = parser.parse_args()
    sweep = run_study(given.study, given.sets / SETS[given.study[0]], given.cuts, given.runs, given.jobs)
    write_table(given.study, sweep, given.cuts, out := HERE / given.study / "results.csv")
    print(f"Table: {out}")


if __name__ == "__main__":
    main()
