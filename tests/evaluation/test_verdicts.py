import numpy as np
import pytest
from sklearn.decomposition import PCA

from phytolab.evaluation import verdicts as module
from phytolab.evaluation.verdicts import fit_distance, min_confidence, with_thresholds
from phytolab.models.calibration import LabelCalibration
from phytolab.models.verdicts import Verdicts

WIDTH = 160
CENTRES = np.random.default_rng(0).random((3, WIDTH))
MIXING = np.random.default_rng(1).normal(size=(8, WIDTH))


def photos(count, seed):
    """Embeddings that vary mostly along a few directions, and their labels."""
    random = np.random.default_rng(seed)
    labels = np.arange(count) % 3
    noise = random.normal(size=(count, 8)) @ MIXING + random.normal(size=(count, WIDTH))
    return CENTRES[labels] + 0.03 * noise, labels


def answers(confidence, predicted):
    confidence = np.asarray(confidence, float).reshape(-1, 1)
    return np.where(np.eye(3, dtype=bool)[predicted], confidence, (1 - confidence) / 2)


def fit_verdicts(train, train_labels, embeddings, probabilities, labels):
    distance = fit_distance(train, train_labels)
    threshold = min_confidence(LabelCalibration(1), np.log(probabilities), np.eye(3)[labels])
    return with_thresholds(distance, distance.distance(embeddings), [threshold])


def judge(verdicts, embeddings, probabilities):
    return verdicts.judge(verdicts.distance(embeddings), probabilities.max(axis=1, keepdims=True))


def fitted(confidence=0.99, wrong=(), count=400):
    embeddings, labels = photos(count, seed=2)
    predicted = np.where(np.isin(np.arange(count), wrong), (labels + 1) % 3, labels)
    return fit_verdicts(*photos(600, seed=1), embeddings, answers(confidence, predicted), labels)


def test_the_distance_is_the_mahalanobis_distance_of_probabilistic_pca():
    train, labels = photos(600, seed=1)
    new, _ = photos(20, seed=3)
    train, new = (x / np.linalg.norm(x, axis=1, keepdims=True) for x in (train, new))
    centres = np.stack([train[labels == label].mean(axis=0) for label in range(3)])
    pca = PCA(module.AXES, svd_solver="full").fit(train - centres[labels])
    offsets = new[:, None] - centres
    squared = np.einsum("pci,ij,pcj->pc", offsets, pca.get_precision() * pca.noise_variance_, offsets)
    np.testing.assert_allclose(fitted().distance(new), np.sqrt(squared.min(axis=1)), rtol=1e-3)


def test_new_photos_of_the_same_kind_are_familiar_and_others_are_not_however_sure_the_softmax():
    own, labels = photos(600, seed=3)
    others = np.random.default_rng(4).random((600, WIDTH))
    sure = answers(0.999, labels)
    assert np.mean(judge(fitted(), own, sure) == "confident") > 0.9
    assert set(judge(fitted(), others, sure)) == {"unfamiliar"}


def test_confidence_is_cut_where_the_validation_mistakes_begin():
    # From photo 200 on every answer is wrong. Of the 207 most confident 96.6 % are right, which is one
    # standard error (1.5 points) above 95 %.
    confidence = np.linspace(0.99, 0.4, 400)
    verdicts = fitted(confidence, wrong=range(200, 400))
    assert verdicts.min_confidence == pytest.approx(confidence[206:208].mean())
    assert judge(verdicts, CENTRES[:2], answers([0.7, 0.65], [0, 1])).tolist() == ["confident", "unsure"]


def test_a_model_that_is_never_right_needs_the_highest_confidence_and_no_model_less_than_even_odds():
    assert fitted(0.6, wrong=range(400)).min_confidence == pytest.approx(0.95)
    assert fitted(0.4).min_confidence == 0.5


@pytest.mark.parametrize("count", [20, 99, 400])
def test_no_threshold_lies_on_a_validation_photo(count):
    confidence = np.linspace(0.94, 0.55, count)
    verdicts = fitted(confidence, wrong=range(count // 2, count), count=count)
    assert np.abs(verdicts.distance(photos(count, seed=2)[0]) - verdicts.max_distance).min() > 1e-6
    assert np.abs(confidence - verdicts.min_confidence).min() > 1e-4


def test_stored_verdicts_judge_as_the_fitted_ones():
    verdicts, (embeddings, _) = fitted(), photos(50, seed=3)
    loaded = Verdicts.from_arrays({name: array.tolist() for name, array in verdicts.arrays().items()})
    assert np.array_equal(loaded.distance(embeddings), verdicts.distance(embeddings))
    assert (loaded.max_distance, loaded.min_confidence) == (verdicts.max_distance, verdicts.min_confidence)


def test_one_photo_a_class_and_blank_embeddings_still_give_a_verdict():
    blank, probabilities = np.zeros((2, 5)), answers(0.9, [0, 1])
    verdicts = fit_verdicts(blank, [0, 2], blank, probabilities, [0, 1])
    assert judge(verdicts, np.array([[0] * 5, [np.nan] * 5]), probabilities).tolist() == [
        "confident",
        "unfamiliar",
    ]


def test_the_tally_gives_no_accuracy_for_a_verdict_without_photos():
    counted = module.tally(["confident", "unsure", "confident"], [True, True, False])
    assert counted == [("confident", 2, 0.5), ("unsure", 1, 1), ("unfamiliar", 0, None)]
