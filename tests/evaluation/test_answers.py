"""Calibrated answers of every kind, on outputs whose truth is drawn from a known law."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, precision_recall_curve

from phytolab.data.preprocess import Preprocess
from phytolab.data.target import Amount, Grade, Label, Tags, Targets
from phytolab.evaluation.answers import Answers, calibrated, distance_sample, tabulated
from phytolab.evaluation.calibration import fit_calibration
from phytolab.evaluation.verdicts import fit_distance
from phytolab.models.calibration import GradeCalibration
from phytolab.models.description import Description

STRESS, SEVERITY = Label(("dry", "wet"), "stress"), Grade(("none", "low", "high"), "severity")
AREA, FOUND = Amount((), "area"), Tags(("miner", "rust"), "tags")
ALL = Targets((STRESS, SEVERITY, AREA, FOUND))
DISTANCE = fit_distance(np.eye(4), [0, 0, 1, 1])


def answers(count=60, unknown=()):
    """Of a model that is always right, but for a little in the area."""
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"change": "", "path": np.arange(count).astype(str), "label": "x", "group": 0})
    rows["true_stress"] = random.choice(STRESS.classes, count)
    rows["true_severity"] = random.choice(SEVERITY.classes, count)
    rows["true_area"] = random.uniform(0, 50, count).astype(str)
    rows["true_tags"] = random.choice(["healthy", "miner", "rust", "miner;rust"], count)
    logits = 8 * ALL.truth(rows) - 4
    logits[:, 4] = rows["true_area"].astype(float) + random.normal(size=count)
    rows[[target.truth_column for target in unknown]] = ""
    return Answers(rows, ALL.truth(rows), logits, np.ones(count))


def described(validation):
    return calibrated(Description(ALL, Preprocess(32)), DISTANCE, validation)


def test_the_table_has_each_targets_truth_and_answers():
    table = tabulated(described(answers()), answers(), 2)

    assert " ".join(table) == (
        "change path label group fold true_stress true_severity true_area true_tags verdict "
        "predicted_stress confidence_stress p_stress_dry p_stress_wet "
        "predicted_severity confidence_severity p_severity_none p_severity_low p_severity_high "
        "predicted_area low_area high_area predicted_miner predicted_rust p_miner p_rust"
    )
    assert table["predicted_stress"].tolist() == table["true_stress"].tolist()
    assert table["predicted_severity"].tolist() == table["true_severity"].tolist()
    assert table["predicted_rust"].tolist() == table["true_tags"].str.contains("rust").tolist()
    assert set(table["verdict"]) == {"confident"}


@pytest.mark.parametrize("span", [slice(0, 2), slice(2, 4), slice(6, 7)], ids=["label", "grade", "one tag"])
def test_one_doubtful_target_makes_the_photo_unsure(span):
    description, new = described(answers()), answers(2)
    new.logits[0, span] = -0.01
    new.logits[0, 5] /= 4
    description.verdicts.min_confidence[0] = 0.6

    assert tabulated(description, new, None)["verdict"].tolist() == ["unsure", "confident"]


@pytest.mark.parametrize("target", ALL.each, ids=lambda target: target.kind)
def test_a_target_without_any_truth_is_answered_and_moves_no_other(target):
    whole, partial = described(answers()), described(answers(unknown=[target]))

    assert [a == b for a, b in zip(whole.calibrations, partial.calibrations, strict=True)] == [
        each != target for each in ALL
    ]
    assert tabulated(partial, answers(), None).filter(like="predicted").notna().all(axis=None)


def test_a_description_is_read_as_it_was_written():
    description = described(answers())
    read = Description.read(description.header(), description.verdicts.arrays(), b"", b"")

    assert tabulated(read, answers(), 0).equals(tabulated(description, answers(), 0))


def tagged(count, seed):
    """A common tag and a rare one, from outputs that are too sure and too high."""
    random = np.random.default_rng(seed)
    logits = 2 * random.normal(size=(count, 2)) + [0, -4]
    return 3 * logits + 2, (random.random(logits.shape) < expit(logits)).astype(float)


def test_each_tag_is_scaled_as_by_logistic_regression_and_cut_where_f1_is_highest():
    outputs, truth = tagged(8000, 0)
    calibration = fit_calibration(FOUND, outputs, truth)

    for tag in range(2):
        reference = LogisticRegression(C=1e9).fit(outputs[:, [tag]], truth[:, tag])
        expected = reference.predict_proba(outputs[:, [tag]])[:, 1]
        assert calibration.chances(outputs)[:, tag] == pytest.approx(expected, abs=0.01)
        precision, recall, _ = precision_recall_curve(truth[:, tag], outputs[:, tag])
        best = (2 * precision * recall / np.maximum(precision + recall, 1e-9)).max()
        assert f1_score(truth[:, tag], calibration.found(outputs)[:, tag]) > best - 0.015
    assert calibration.thresholds[1] < 0.3 < calibration.thresholds[0]


def test_a_tag_that_no_validation_photo_has_can_still_be_found():
    outputs = np.tile([[4.0, -4.0], [-4.0, -4.0]], (10, 1))
    calibration = fit_calibration(FOUND, outputs, (outputs > 0).astype(float))

    assert calibration.found(np.array([[-4.0, 4.0], [-4.0, -4.0]])).tolist() == [[0, 1], [0, 0]]


def test_a_grade_is_the_median_and_crossed_outputs_give_no_negative_probability():
    above = np.array([[0.55, 0.4], [0.4, 0.55], [0.45, 0.44]])
    columns = GradeCalibration((1, 1), (0, 0)).columns(SEVERITY, np.log(above / (1 - above)))

    assert columns["predicted_severity"].tolist() == ["low", "low", "none"]
    assert columns["confidence_severity"] == pytest.approx([0.15, 0.15, 0.55])
    assert columns["p_severity_high"] == pytest.approx([0.4, 0.4, 0.44])


def measured(count, random):
    outputs = random.uniform(0, 40, (count, 1))
    return outputs, np.maximum(outputs + (0.5 + outputs / 8) * random.standard_t(5, outputs.shape), 0)


@pytest.mark.parametrize(("count", "most"), [(3, 0.99), (19, 0.92), (120, 0.92), (600, 0.915)])
def test_an_interval_holds_nine_in_ten_of_new_photos(count, most):
    random = np.random.default_rng(count)
    covered = [
        fit_calibration(AREA, *measured(count, random)).right(*measured(300, random)).mean()
        for _ in range(200)
    ]

    assert 0.888 < np.mean(covered) < most


def test_an_interval_is_narrower_where_errors_are_and_stays_within_a_percentage():
    validation, outputs = measured(600, np.random.default_rng(0)), np.array([[-3.0], [5], [35], [99]])
    low, high = fit_calibration(Amount((), "percent"), *validation).interval(outputs)

    assert high[1] - low[1] < (high[2] - low[2]) / 3
    assert (low[0], high[3]) == (0, 100)
    assert fit_calibration(AREA, *validation).interval(outputs)[1][3] > 100
    assert fit_calibration(AREA, validation[0] - 9, validation[1] - 9).value(outputs)[0] == -3


def test_an_amount_that_the_photo_says_nothing_about_is_unsure():
    validation = answers()
    validation.logits[:, 4] = 25

    assert set(tabulated(described(validation), validation, 0)["verdict"]) == {"unsure"}


def test_a_label_for_every_photo_still_makes_few_centres():
    rows = pd.DataFrame({"change": "", "label": [*map(str, range(3000)), *["common"] * 50]})

    sample = distance_sample(rows, ALL)

    assert sample["label"].value_counts().to_dict() == {"": 250, "common": 50}
