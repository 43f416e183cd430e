"""Every study's jobs have their paper's settings, and its table holds what its runs measured."""

import importlib.util
import re
from functools import cache
from pathlib import Path

import pandas as pd
import pytest

from phytolab import cli
from phytolab.config import command
from phytolab.config.composition import composer
from phytolab.config.identity import identity
from phytolab.config.schema import TrainSettings, check
from phytolab.fusion.settings import FusionSettings
from phytolab.runs import find_runs

EXPERIMENTS = Path(__file__).parents[1] / "experiments"
spec = importlib.util.spec_from_file_location("studies", EXPERIMENTS / "run.py")
spec.loader.exec_module(studies := importlib.util.module_from_spec(spec))

CUTS = {"data.size", "trainer.max_epochs", "trainer.precision", "fold"}
CHILI_NET = "[[1, 24, 1, 1], [6, 32, 3, 2], [6, 96, 4, 2]]"
PLAIN = {"trainer.label_smoothing": 0, "trainer.class_balance": 0, "trainer.precision": "32-true"}
A = PLAIN | {"data.name": "chili", "data.size": 128, "data.batch_size": 64, "model.pretrained": False}
A |= {"protocol": "paper", "split.copies": 3, "split.folds": 5, "model.stages": CHILI_NET}
A |= {"trainer.max_epochs": 50, "scheduler.name": "ConstantLR", "preprocess.median": 0}
SGD = {"optimizer.name": "SGD", "optimizer.lr": 0.01, "optimizer.momentum": 0.9}
ADAMW = {"optimizer.name": "AdamW", "optimizer.lr": 0.001, "optimizer.weight_decay": 0.01}
B = {"data.name": "pomegranate", "data.size": 224, "protocol": "random", "split.folds": 5}
B |= {"preprocess.median": 5, "preprocess.clahe_clip": 2, "model.pretrained": True}
DSPP = B | PLAIN | {"model.name": "efficientnet_b0.ra_in1k", "model.pyramid": "deformable"}
DSPP |= {"optimizer.name": "Adam", "optimizer.lr": 0.001, "trainer.max_epochs": 6, "augment.flip": True}
FUSED = {"features.name": "fused", "fusion.name": "concat", "classifier.name": "svm"}
DEEP = FUSED | {"features.name": "deep"}

# The verb, what the jobs share, how many there are in a fold, and the keys in which they differ.
EXPECTED = {
    "a_baselines": ("train", A | SGD, 6, ["model.name", "model.stages", "data.size"]),
    "a_pruning": ("train", A | SGD | {"trainer.max_epochs": 10, "full_epochs": 50}, 12, ["model.stages"]),
    "a_optimizers": ("train", A, 18, list(SGD)),
    "a_schedulers": ("train", A | ADAMW, 7, ["scheduler.name"]),
    "a_final": ("train", A | ADAMW | {"scheduler.name": "PolynomialLR"}, 2, ["protocol"]),
    "a_enlargement": (
        "train",
        A | ADAMW | {"scheduler.name": "PolynomialLR"},
        5,
        ["enlarge.flip", "enlarge.rotation"],
    ),
    "a_unpruned": (
        "train",
        A | SGD | {"protocol": "grouped"},
        2,
        ["model.name", "model.stages", "data.size"],
    ),
    "paper_b": ("train", DSPP, 1, []),
    "b_pyramid": ("train", DSPP, 3, ["model.pyramid"]),
    "b_preprocess": ("train", DSPP, 4, ["preprocess.median", "preprocess.clahe_clip"]),
    "b_final": ("train", DSPP, 2, ["protocol"]),
    "paper_b_fusion": ("fuse", FUSED, 1, []),
    "b_features": ("fuse", FUSED, 6, ["features.name"]),
    "b_fusions": ("fuse", FUSED, 3, ["fusion.name", "classifier.name"]),
    "b_classifiers": ("fuse", DEEP, 4, ["classifier.name"]),
    "b_extractors": ("fuse", B | DEEP, 4, ["model.name"]),
}


@cache
def grid(experiment):
    with composer(EXPECTED[experiment][0], None) as hydra:
        return dict(hydra.compose([f"experiment={experiment}"]).hydra.sweeper.params or {})


@cache
def jobs(experiment):
    """The resolved configs of the first fold."""
    with composer(EXPECTED[experiment][0], None) as hydra:
        study = command.Command(hydra, [f"experiment={experiment}", "fold=0"])
        return [study.resolved(point) for point in command.grid(study.axes)]


def values(experiment, *keys):
    return {tuple(studies.setting(job, key) for key in keys) for job in jobs(experiment)}


@pytest.mark.parametrize("experiment", EXPECTED)
@pytest.mark.slow
def test_a_study_s_jobs_have_the_paper_s_settings(experiment):
    verb, shared, count, varied = EXPECTED[experiment]
    assert len(jobs(experiment)) == len(values(experiment, *varied)) == count
    for job in jobs(experiment):
        fixed = {key: str(value) for key, value in shared.items() if key not in varied}
        assert {key: studies.setting(job, key) for key in fixed} == fixed
        if verb == "train":
            check(TrainSettings, job)
        else:
            check(FusionSettings, {key: job[key] for key in FusionSettings.model_fields})
        if job["data"]["name"] == "chili":
            assert not any(job["augment"].values())
    if shared.get("data.name") == "pomegranate" or experiment in ("a_unpruned", "a_final", "a_enlargement"):
        assert grid(experiment)["fold"] == "0,1,2,3,4"


@pytest.mark.slow
def test_paper_a_s_grids_hold_what_it_names():
    assert (CHILI_NET,) in values("a_pruning", "model.stages")
    small = {name for name, size in values("a_baselines", "model.name", "data.size") if size != "224"}
    assert small == {"mobilechilinet"}
    decays = values("a_optimizers", "optimizer.name", "optimizer.weight_decay")
    assert {pair for pair in decays if pair[1] != "0"} == {("AdamW", "0.01")}


@pytest.mark.parametrize("experiment", ["b_pyramid", "b_preprocess", "b_final"])
@pytest.mark.slow
def test_paper_b_s_studies_have_its_network_among_their_jobs(experiment):
    assert identity(jobs("paper_b")[0]) in map(identity, jobs(experiment))


def test_the_strongest_enlargement_is_the_final_model_s():
    assert identity(jobs("a_enlargement")[-1]) == identity(jobs("a_final")[0])


@pytest.mark.parametrize("study", sorted(path.parent.name for path in EXPERIMENTS.glob("*/paper.csv")))
@pytest.mark.slow
def test_a_study_has_a_command_and_a_job_for_each_figure_of_the_paper(study):
    paper, keys = studies.read_paper(study)
    keys = [key for key in keys if key != "fold"]
    assert len(values(study, *keys)) == len(jobs(study))
    assert set(paper[keys].itertuples(index=False, name=None)) <= values(study, *keys)
    assert all(EXPECTED[experiment][0] == verb for verb, experiment in studies.STUDIES[study])

    [cuts] = re.findall(rf"run\.py {study} SETS(.*)", (EXPERIMENTS / study / "README.md").read_text())
    assert {cut.partition("=")[0] for cut in cuts.split()} <= CUTS

    table = pd.read_csv(EXPERIMENTS / study / "results.csv", dtype=str, keep_default_na=False)
    assert set(table[keys].itertuples(index=False, name=None)) == values(study, *keys)
    assert set(table["cuts"]) == {cuts.strip() or "none"}


@pytest.mark.slow
def test_the_table_sets_the_runs_scores_beside_the_paper_s(leaves, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(studies, "phytolab", cli.run)
    cuts = ["model.name=test_efficientnet", "model.pretrained=false", "data.size=32", "trainer.max_epochs=1"]
    cuts += ["fold=1", "trainer.accelerator=cpu"]
    sweep = studies.run_study("b_final", leaves, cuts, tmp_path)
    assert capsys.readouterr().out.count("Finished already") == 1  # the network on random folds is shared

    studies.write_table("b_final", sweep, cuts, tmp_path / "results.csv")
    table = pd.read_csv(tmp_path / "results.csv").set_index(["protocol", "fold"])
    assert table["paper_accuracy"].dropna().to_dict() == {("random", "all"): 96.66, ("random", "1"): 96.80}
    assert list(table["cuts"]) == [" ".join(cuts)] * 4
    for run in find_runs([sweep]):
        rows, pooled = table.loc[run.config["protocol"]], table.loc[run.config["protocol"], "all"]
        assert list(rows["accuracy"]) == pytest.approx([100 * run.metrics["accuracy"]] * 2, abs=0.01)
        true_class = [row[f"p_{row['label']}"] for row in run.predictions.to_dict("records")]
        missing = 1 - sum(true_class) / len(true_class)
        assert list(rows["true_class_probability_mape"]) == pytest.approx([missing] * 2, abs=1e-3)
        assert pooled["accuracy_low"] <= pooled["accuracy"] <= pooled["accuracy_high"]
