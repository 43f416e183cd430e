"""The scores agree with scikit-learn, and with cases worked out on paper."""

import json

import numpy as np
import pytest
from sklearn import metrics as sk

from phytolab.evaluation.calibration import softmax
from phytolab.evaluation.metrics import calibration_error, score


def noisy_model(classes: int, photos: int = 300) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(classes)
    labels = np.concatenate([np.arange(classes), random.geometric(0.3, photos) % classes])
    # Whole numbers, so that many photos tie.
    return labels, softmax(random.integers(4, size=(len(labels), classes)) + np.eye(classes)[labels])


@pytest.mark.parametrize("classes", [2, 5, 40])
def test_scores_match_scikit_learn(classes):
    labels, probabilities = noisy_model(classes)
    predicted, truth = probabilities.argmax(axis=1), np.eye(classes)[labels]
    precision, recall, f1, support = sk.precision_recall_fscore_support(labels, predicted, zero_division=0)
    specificity = np.array([sk.recall_score(labels != c, predicted != c) for c in range(classes)])
    auroc = sk.roc_auc_score(truth, probabilities, average=None)
    per_class = {"precision": precision, "recall": recall, "f1": f1, "support": support}
    per_class |= {"specificity": specificity, "auroc": auroc}
    overall = {
        "accuracy": sk.accuracy_score(labels, predicted),
        "balanced_accuracy": sk.balanced_accuracy_score(labels, predicted),
        "baseline_accuracy": sk.accuracy_score(labels, np.full_like(labels, support.argmax())),
        "macro_precision": precision.mean(),
        "macro_recall": recall.mean(),
        "macro_f1": f1.mean(),
        "macro_specificity": specificity.mean(),
        "auroc": auroc.mean(),
        "log_loss": sk.log_loss(labels, probabilities),
    }

    scores = score(labels, probabilities, [str(c) for c in range(classes)])

    assert {name: scores[name] for name in overall} == pytest.approx(overall)
    for name, expected in per_class.items():
        assert [row[name] for row in scores["per_class"].values()] == pytest.approx(expected)
    assert scores["confusion"] == sk.confusion_matrix(labels, predicted).tolist()


def test_a_class_without_photos_is_undefined_and_not_zero():
    scores = score(np.array([0, 0, 1]), np.array([[0.8, 0.1, 0.1], [0.6, 0.3, 0.1], [0.2, 0.7, 0.1]]), "abc")

    undefined = dict.fromkeys(("f1", "precision", "recall", "specificity", "auroc"))
    assert scores["per_class"]["c"] == undefined | {"support": 0}
    assert scores["macro_f1"] == scores["macro_recall"] == scores["auroc"] == 1


def test_a_stray_answer_does_not_bring_an_absent_class_into_the_averages():
    labels, predicted = np.repeat([0, 3], 10), np.array([0] * 9 + [1] + [3] * 8 + [2, 4])

    scores = score(labels, np.eye(5)[predicted], "abcde")

    expected = sk.precision_recall_fscore_support(labels, predicted, labels=[0, 3], average="macro")[:3]
    assert [scores[f"macro_{name}"] for name in ("precision", "recall", "f1")] == pytest.approx(expected)


@pytest.mark.filterwarnings("error")
def test_photos_of_one_class_give_valid_json():
    scores = score(np.array([0, 0]), np.array([[1.0, 0.0], [0.0, 1.0]]), "ab")

    assert json.loads(json.dumps(scores, allow_nan=False)) == scores
    assert (scores["accuracy"], scores["auroc"]) == (0.5, None)


def test_calibration_error_weighs_each_bin_by_its_photos():
    probabilities = np.array([[0.95, 0.05]] * 3 + [[0.65, 0.35]])

    error = calibration_error(np.array([0, 0, 1, 0]), probabilities)

    assert error == pytest.approx(3 / 4 * (0.95 - 2 / 3) + 1 / 4 * (1 - 0.65))
