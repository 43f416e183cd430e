"""A model of a label, a grade, an amount and tags, through export, predict, evaluate and the page."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score, f1_score

from phytolab.data.preprocess import Preprocess
from phytolab.data.target import Amount, Grade, Tags, Targets
from phytolab.deploy.comparison import compare
from phytolab.deploy.prediction import predictions
from phytolab.deploy.predictor import Predictor
from phytolab.evaluation.verdicts import fit_distance, with_thresholds
from phytolab.models.calibration import AmountCalibration, GradeCalibration, TagsCalibration
from phytolab.models.checkpoint import load_model, save_model
from phytolab.models.description import Description
from phytolab.output.checksums import write_checksums
from phytolab.runs import Run

GRADES = ["none", "low", "high"]
COFFEE = Description(
    Targets(
        (
            Grade(("0", "1", "2"), "severity", {"1": "low"}),
            Amount((), "percent"),
            Tags(("rust", "miner", "phoma"), "tags", {"miner": "leaf miner"}),
        )
    ),
    Preprocess(32),
    (
        GradeCalibration((1, 1), (0, 0)),
        AmountCalibration((), (4,), 0, 100, 40),
        TagsCalibration((1, 1, 1), (0, 0, 0), (0.5, 0.3, 0.5)),
    ),
    with_thresholds(fit_distance(np.eye(2), [0, 1]), [1], [0.5, 0.5, 0.5]),
)


def said(logits):
    return list(predictions(COFFEE, np.array(logits, float), np.zeros(len(logits))))


def test_answers_come_as_values_and_as_a_sentence_with_display_names():
    both, none, every = said([[5, -5, 12.34, 5, -0.5, -5], [-5, -5, -1, -5, -5, -5], [5, 5, 99, 5, 5, 5]])

    assert both.sentence == "rust and leaf miner; severity: low; percent: 12.3 (8.34 to 16.3)"
    assert none.sentence == "healthy; severity: 0; percent: 0 (0 to 4.00)"
    assert every.sentence == "rust, leaf miner and phoma; severity: 2; percent: 99.0 (95.0 to 100)"
    values = {name: answer.value for name, answer in both.answers.items()}
    assert values == {"severity": "1", "percent": 12.34, "tags": ("rust", "miner")}
    assert both.answers["percent"].interval == pytest.approx((8.34, 16.34))
    assert both.answers["tags"].probabilities["miner"] == pytest.approx(1 / (1 + np.exp(0.5)))
    assert [each.verdict for each in (both, none)] == ["unsure", "confident"]


@pytest.mark.parametrize(
    ("output", "shift", "flaw"),
    [
        (2, 0.5, ""),
        (2, 2, "it changed the percent of 40 of 40 photos"),
        (2, 9, "it lost 40 right answers for percent"),
        (5, 9, "it lost 40 right answers for tags"),
        (1, 9, "it changed the severity of 40 of 40 photos"),
    ],
)
def test_a_bundle_fails_by_any_one_target_even_one_without_a_truth(output, shift, flaw):
    rows = pd.DataFrame({"true_severity": "", "true_percent": "20", "true_tags": "rust"}, range(40))
    logits = np.tile([5, -5, 20, 5, -5, -5], (40, 1))

    agreements = compare(said(logits), said(logits + shift * np.eye(6)[output]), rows, COFFEE.targets)

    assert [each.flaw[: len(flaw)] for each in agreements if each.flaw] == [flaw] * bool(flaw)


def test_a_float_bundle_gives_the_runs_answers(phytolab, trial_bundle, trial_run, tmp_path):
    expected = trial_run.predictions
    photos = [trial_run.root / path for path in expected["path"]]
    phytolab("predict", trial_bundle, *photos, "--out", tmp_path / "p.csv")

    found = pd.read_csv(tmp_path / "p.csv").drop(columns="path")
    assert list(found) == list(expected.loc[:, "verdict":])
    pd.testing.assert_frame_equal(found, expected[list(found)], atol=1e-3, check_dtype=False)
    first = Predictor.load(trial_run.folder).predict(photos[0])
    assert f": {first.sentence}, {first.verdict}" in phytolab("predict", trial_bundle, photos[0]).output


def test_the_card_scores_every_target_under_its_display_names(trial_bundle, trial_run):
    card, scores = (trial_bundle / "MODEL_CARD.md").read_text("utf-8"), trial_run.metrics["targets"]

    assert f"| Quadratic kappa | **{scores['severity']['kappa']:.3f}**" in card
    assert f"| Lin's concordance | **{scores['percent']['concordance']:.3f}**" in card
    assert f"| Macro F1 | **{100 * scores['tags']['macro_f1']:.1f}" in card
    assert "| tags: \\<b\\>mildew |" in card
    assert "powdery" not in card


@pytest.mark.slow
def test_in_8_bits_an_amount_does_not_coarsen_the_other_outputs(exported, trial_run):
    expected = trial_run.predictions
    found = Predictor.load(exported(trial_run, "--precision", "int8")).predict_many(
        trial_run.root / path for path in expected["path"]
    )

    gaps = pd.DataFrame([each.row for _, each in found]).filter(regex="^p_") - expected.filter(regex="^p_")
    assert 0 < gaps.abs().to_numpy().mean() < 0.02


def test_a_checkpoint_whose_amount_alone_is_off_is_not_exported(phytolab, trial_run, tmp_path):
    run = Run(shutil.copytree(trial_run.folder, tmp_path / "run"))
    model = load_model(run.checkpoint)
    model.network.head.bias.data[5] += 5
    save_model(run.checkpoint, model)

    assert "is damaged" in phytolab("export", run.folder, "--out", tmp_path / "out", fails=True).output


@pytest.mark.parametrize(
    ("place", "key", "value"),
    [(1, "slopes", [1]), (2, "margins", [-1]), (2, "least", 500), (3, "thresholds", [0.5, 2]), (3, "x", 1)],
)
def test_a_calibration_that_cannot_be_is_refused(phytolab, trial_bundle, trial, tmp_path, place, key, value):
    folder = shutil.copytree(trial_bundle, tmp_path / "bundle")
    manifest = json.loads((folder / "bundle.json").read_bytes())
    manifest["calibrations"][place][key] = value
    (folder / "bundle.json").write_text(json.dumps(manifest))
    write_checksums(folder)

    assert "is damaged" in phytolab("predict", folder, trial.root, fails=True).output


@pytest.fixture
def labels(trial, trial_run):
    """The label table of the held-out photos."""
    table = trial.table.filter(regex="^(?!true_)")
    return table[table["image"].isin(trial_run.predictions["path"])]


@pytest.fixture
def evaluate(phytolab, trial_bundle, trial, tmp_path):
    def run(labels, *options, fails=False):
        labels.to_csv(table := tmp_path / "labels.csv", index=False)
        arguments = trial_bundle, trial.root, "--labels", table, "--out", tmp_path / "out", *options
        output = phytolab("evaluate", *arguments, fails=fails).output
        return output, fails or json.loads((tmp_path / "out" / "metrics.json").read_bytes())

    return run


def test_evaluate_finds_every_target_by_name_and_gives_the_runs_scores(evaluate, labels, trial_run, tmp_path):
    _, metrics = evaluate(labels.rename(columns=str.upper))

    assert metrics["score"] == pytest.approx(trial_run.metrics["score"], abs=1e-4)
    table = pd.read_csv(tmp_path / "out" / "predictions.csv")
    graded, tagged = table.dropna(subset="true_severity"), table.dropna(subset="true_tags")
    kappa = cohen_kappa_score(
        graded["true_severity"], graded["predicted_severity"], labels=GRADES, weights="quadratic"
    )
    f1 = f1_score(tagged["true_tags"].str.contains("mosaic"), tagged["predicted_mosaic"])
    assert metrics["targets"]["severity"]["kappa"] == pytest.approx(kappa)
    assert metrics["targets"]["tags"]["per_class"]["mosaic"]["f1"] == pytest.approx(f1)


def test_evaluate_takes_other_headers_and_class_names(evaluate, labels, trial_run):
    theirs = labels.rename(columns={"severity": "score", "mosaic": "virus"}).replace(
        {"low": "slight", "mosaic": "virus"}
    )
    _, metrics = evaluate(theirs, "--column", "grade=score", "--classes", "{slight: low, virus: mosaic}")

    assert metrics["score"] == pytest.approx(trial_run.metrics["score"], abs=1e-4)


def test_a_grade_that_the_model_does_not_know_is_left_out_of_that_target_alone(evaluate, labels):
    _, metrics = evaluate(labels.replace({"severity": {"high": "dead"}}))

    assert metrics["unknown_classes"]["severity: dead"]["photos"] == (labels["severity"] == "high").sum()
    assert metrics["targets"]["severity"]["photos"] == labels["severity"].isin(["none", "low"]).sum()


def test_a_list_of_the_models_tags_is_scored_though_they_never_stand_alone(evaluate, labels):
    cells = np.where(labels["mosaic"] == "1", "powdery_mildew mosaic", "healthy")
    _, metrics = evaluate(labels[["image"]].assign(tags=cells))

    supports = [each["support"] for each in metrics["targets"]["tags"]["per_class"].values()]
    assert supports == [(labels["mosaic"] == "1").sum()] * 2
    assert not metrics["unknown_classes"]


def test_what_the_table_lacks_is_named_and_not_scored(evaluate, labels, trial_run):
    output, metrics = evaluate(
        labels.drop(columns=["percent", "mosaic"]).replace({"stress": {"none": "shoe"}})
    )

    assert list(metrics["targets"]) == ["stress", "severity", "tags"]
    assert metrics["targets"]["tags"]["classes"] == ["powdery_mildew"]
    assert metrics["unknown_classes"]["stress: shoe"]["photos"] == (labels["stress"] == "none").sum()
    assert metrics["targets"]["severity"]["kappa"] == trial_run.metrics["targets"]["severity"]["kappa"]
    assert "no column for percent" in output
    assert "no column for mosaic" in output


def test_one_column_under_any_header_is_known_by_its_classes(evaluate, labels, trial_run):
    _, metrics = evaluate(labels[["image", "severity"]].rename(columns={"severity": "label"}))

    assert metrics["score"] == trial_run.metrics["targets"]["severity"]["kappa"]
    assert "knows none of the classes hill" in evaluate(labels[["image", "farm"]], fails=True)[0]
