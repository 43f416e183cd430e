"""Fusion for a label, a grade, an amount and tags at once."""

import json
from dataclasses import replace

import numpy as np
import onnx
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.feature_selection import f_regression
from sklearn.metrics import r2_score
from sklearn.svm import SVR

from phytolab.data.target import Amount, Targets
from phytolab.fusion.fuse import learn
from phytolab.fusion.graph import count_numbers, to_onnx
from phytolab.fusion.head import FusedHead
from phytolab.fusion.pipeline import build_pipeline, fit
from phytolab.fusion.questions import Examples
from phytolab.models.description import Fusion
from phytolab.runs import Run

AMOUNT = 5
CLASSIFIERS = {
    "svm": (),
    "nystroem": ("classifier.exact_up_to=10", "classifier.landmarks=30", "fusion=anova"),
    "sum": (
        "fusion=sum",
        "fusion.steps=30",
        "fusion.width=16",
        "+classifier.solver=lbfgs",
        "classifier.max_iter=15",
    ),
    "ridge": ("classifier=ridge",),
    "forest": ("classifier=random_forest", "classifier.n_estimators=4", "+classifier.criterion=entropy"),
    "tree": ("classifier=decision_tree",),
    "xgboost": ("classifier=xgboost", "classifier.n_estimators=10", "classifier.colsample_bytree=1"),
}


@pytest.fixture(scope="module")
def examples(trial):
    """Each feature is a truth with some noise. A truth that the table lacks is that of a like photo."""
    truth = trial.targets.truth(trial.table)
    whole = np.where(np.isnan(truth), np.roll(truth, 4, axis=0), truth)
    signal = np.hstack([whole / whole.std(axis=0)] * 2)

    def draw(seed):
        vectors = signal + np.random.default_rng(seed).normal(0, 0.2, signal.shape)
        return Examples(vectors.astype(np.float32), trial.targets, truth, np.arange(len(truth)))

    return draw


def outputs(pipeline, vectors):
    graph = to_onnx(pipeline, 4)
    onnx.checker.check_model(graph, full_check=True)
    return FusedHead(Fusion({}, True, graph)).classify(vectors)[0]


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_the_head_gives_each_estimators_answers_side_by_side(name, fusion_settings, examples):
    if name == "xgboost":
        pytest.importorskip("xgboost")
    fixed = ("classifier.C=3", "classifier.gamma=0.5") if name in ("svm", "nystroem") else ()
    new = examples(1)
    pipeline, _ = learn(fusion_settings(*CLASSIFIERS[name], *fixed), 4, examples(0), new)
    logits, fused = outputs(pipeline, new.vectors), pipeline[:-1].transform(new.vectors)

    label, *steps, amount, mosaic, mildew = (estimator for _, estimator in pipeline[-1].fitted_)
    yes = np.column_stack([each.predict_proba(fused)[:, 1] for each in (*steps, mosaic, mildew)])
    expected = np.hstack([target.expect(logits[:, span]) for target, span in new.targets.spans])
    assert expected[:, :3] == pytest.approx(label.predict_proba(fused), abs=1e-3)
    assert expected[:, [3, 4, 6, 7]] == pytest.approx(yes, abs=1e-3)
    assert logits[:, AMOUNT] == pytest.approx(amount.predict(fused), abs=1e-2)
    for truth, answers in zip(new.truth.T, expected.T, strict=True):
        assert r2_score(truth[~np.isnan(truth)], answers[~np.isnan(truth)]) > 0.6


def test_an_amount_is_scikit_learns_svr_on_its_f_scores_and_picks_its_own_c(fusion_settings, examples):
    train, new = (
        replace(each, targets=Targets((Amount((), "percent"),)), truth=each.truth[:, [AMOUNT]])
        for each in (examples(0), examples(1))
    )
    settings = fusion_settings("fusion=anova", "classifier.gamma=0.5", "classifier.C=[0.001,3]")
    pipeline, choices = learn(settings, 4, train, new)
    known = train[~np.isnan(train.truth[:, 0])]
    amounts, fused = known.truth[:, 0], pipeline[:-1].transform(known.vectors)
    scores = f_regression(known.vectors.astype(float), amounts)[0]
    svr = SVR(C=3, gamma=0.5 / fused.var(axis=0).sum()).fit(fused, (amounts - amounts.mean()) / amounts.std())
    expected = amounts.mean() + amounts.std() * svr.predict(pipeline[:-1].transform(new.vectors))
    assert choices["picked"] == {"classifier.C": 3}
    assert pipeline["fusion"].weights_ == pytest.approx(scores / scores.sum(), rel=1e-3)
    assert outputs(pipeline, new.vectors)[:, 0] == pytest.approx(expected, abs=0.1)


def test_the_machines_of_all_questions_store_each_photo_once(fusion_settings, examples):
    train = examples(0)
    pipeline = fit(build_pipeline(fusion_settings("classifier.C=0.01"), 4), train)
    assert count_numbers(to_onnx(pipeline, 4)) < 1.1 * len(train.vectors) * (16 + 1 + train.targets.width)


@pytest.mark.parametrize("name", ["svm", "xgboost", "sum"])
def test_what_no_training_photo_shows_is_never_answered(name, fusion_settings, examples):
    """Without mosaic, a class of the label, the top grade and a tag are all missing. So is every amount."""
    if name == "xgboost":
        pytest.importorskip("xgboost")
    train, new = examples(0), examples(1)
    train = train[np.arange(120) % 2 == 0]
    train.truth[:, AMOUNT] = np.nan
    fixed = ("classifier.gamma=0.5", "fusion.alpha=0.5") if name == "svm" else ()
    logits = outputs(learn(fusion_settings(*CLASSIFIERS[name], *fixed), 4, train, new)[0], new.vectors)
    assert np.isfinite(logits).all() and set(logits[:, :3].argmax(axis=1)) == {1, 2}
    without = (~np.isnan(train.truth[:, 6])).sum()
    assert logits[:, 6] == pytest.approx(logit(1 / (without + 2))) and (logits[:, 4] < 0).all()


@pytest.mark.slow
def test_a_trained_run_is_fused_exported_and_evaluated_with_the_same_answers(
    phytolab, trial, trial_run, tmp_path
):
    run, bundle = Run(tmp_path / "run"), tmp_path / "bundle"
    phytolab("fuse", f"run={trial_run.folder}", "logger=csv", f"output_dir={run.folder}")
    phytolab("export", run.folder, "--out", bundle, "--precision", "float")
    phytolab(
        "predict",
        bundle,
        *(trial.root / path for path in run.predictions["path"]),
        "--out",
        tmp_path / "p.csv",
    )
    phytolab("evaluate", bundle, trial.root, "--out", tmp_path / "scores")
    answers = pd.read_csv(tmp_path / "p.csv").drop(columns="path")
    pd.testing.assert_frame_equal(answers, run.predictions[list(answers)], atol=1e-2, check_dtype=False)
    evaluated = json.loads((tmp_path / "scores" / "metrics.json").read_bytes())
    assert evaluated["score"] == pytest.approx(run.metrics["score"], abs=1e-3) and evaluated["score"] > 0.7
