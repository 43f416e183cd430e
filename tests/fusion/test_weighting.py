import numpy as np
import pytest
import torch
from scipy.stats import f_oneway

from phytolab.fusion.weighting import AnovaWeights, WeightedConcat, WeightedSum


def standard(part):
    return (part.vectors - part.vectors.mean(axis=0)) / part.vectors.std(axis=0)


@pytest.mark.parametrize(
    ("handcrafted", "expected"), [(1, [0.25, 1.5, 3]), (0, [1, 2, 4]), (3, [1, 2, 4])], ids=str
)
def test_alpha_weighs_the_handcrafted_columns_against_the_deep_ones(handcrafted, expected):
    vectors = np.array([[1, 2, 4]], np.float32)
    assert WeightedConcat(handcrafted, alpha=0.25).fit_transform(vectors, [0]).tolist() == [expected]


def test_anova_weights_are_scipys_f_scores_as_shares(blobs):
    part = blobs([30, 20, 10])
    vectors = standard(part)
    scores = f_oneway(*(vectors[part.labels == label] for label in range(3))).statistic
    weighting = AnovaWeights().fit(vectors, part.questions)
    np.testing.assert_allclose(weighting.weights_, scores / scores.sum(), rtol=1e-3)
    np.testing.assert_allclose(weighting.transform(vectors), vectors * scores / scores.mean(), rtol=1e-3)


def test_a_constant_feature_weighs_nothing_and_a_perfect_one_not_everything(blobs):
    questions = blobs([2, 2]).questions
    vectors = np.array([[1, 0, 0.0], [1, 0, 0.2], [1, 1, 0.8], [1, 1, 1.0]], np.float32)
    assert AnovaWeights().fit(vectors, questions).weights_ == pytest.approx([0, 0.5, 0.5])
    assert AnovaWeights().fit(np.zeros((4, 2)), questions).weights_ == pytest.approx([0.5, 0.5])


def learned_sum(part, seed=0):
    weighting = WeightedSum(6, width=8, steps=100, batch_size=64, lr=0.01, seed=seed)
    return weighting.fit(standard(part), part.questions)


def test_the_learned_alpha_leans_to_the_kind_of_feature_that_tells_the_classes(blobs):
    assert learned_sum(blobs([100] * 3, telling=slice(0, 6))).alpha_ > 0.5
    assert learned_sum(blobs([100] * 3, telling=slice(6, 12))).alpha_ < 0.5


def test_the_sum_depends_on_its_own_seed_and_leaves_torchs_alone(blobs):
    part, before = blobs([20, 20]), torch.get_rng_state()
    first, again, other = (learned_sum(part, seed).matrix_ for seed in (0, 0, 1))
    assert np.array_equal(first, again) and not np.array_equal(first, other)
    assert torch.equal(before, torch.get_rng_state())
