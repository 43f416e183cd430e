"""The statistics agree with SciPy and statsmodels, and keep their promises in simulations."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from sklearn.metrics import balanced_accuracy_score, f1_score, roc_auc_score
from statsmodels.stats.multitest import multipletests

from phytolab.data.target import Targets
from phytolab.evaluation.calibration import softmax
from phytolab.evaluation.resampling import accuracy_interval
from phytolab.evaluation.scorecard import Scorecard
from phytolab.evaluation.statistics import difference_on_one_split, holm, over_folds


def score_intervals(labels, probabilities, groups):
    """Of the overall scores, and of each class's F1."""
    classes = np.array(list("abcdefghij"))[: probabilities.shape[1]]
    table = {"label": classes[labels], "predicted": classes[probabilities.argmax(axis=1)], "group": groups}
    table |= {f"p_{name}": column for name, column in zip(classes, probabilities.T, strict=True)}
    (label,) = Scorecard.from_table(table, Targets.one_label(classes)).each
    return label.intervals, [each["f1"] for each in label.class_intervals]


def test_the_corrected_t_test_is_the_paired_t_test_with_a_wider_variance():
    first, second = np.array([0.91, 0.88, 0.95, 0.90, 0.93]), np.array([0.86, 0.87, 0.88, 0.91, 0.85])
    plain = stats.ttest_rel(first, second)
    widening = np.sqrt(1 + 5 * 200 / 800)

    estimate = over_folds(first - second, held_out=200, learned_from=800)

    assert estimate.p_value == pytest.approx(2 * stats.t.sf(plain.statistic / widening, 4))
    expected = stats.t.interval(0.95, 4, (first - second).mean(), widening * stats.sem(first - second))
    assert estimate.interval == pytest.approx(expected)


def test_folds_that_each_differ_by_one_photo_prove_nothing():
    assert over_folds(np.full(5, 1 / 100), held_out=100, learned_from=400).p_value > 0.2
    assert over_folds(np.zeros(5), held_out=100, learned_from=400).p_value == 1


def test_holm_matches_statsmodels():
    p_values = [0.04, 0.001, 0.3, 0.011, 0.04, 0.9, 0.012]

    assert holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])


def test_one_split_with_one_seed_is_a_cluster_robust_t_test():
    random = np.random.default_rng(0)
    first, second = random.random((2, 1, 200)) < [[[0.85]], [[0.75]]]
    groups = random.integers(40, size=200)
    fit = sm.OLS(1.0 * first[0] - second[0], np.ones(200)).fit(
        "pinv", "cluster", {"groups": groups}, use_t=True
    )

    estimate = difference_on_one_split(first, second, groups)

    assert (estimate.value, estimate.p_value) == pytest.approx((fit.params[0], fit.pvalues[0]))


def fold_gaps(random: np.random.Generator, handicap: float) -> np.ndarray:
    """Five folds of two nearest-centre models, each on its own features of the same photos."""
    labels, folds = np.arange(200) % 2, np.arange(200) // 40
    features = (
        random.normal(size=(2, 200, 20)) + np.reshape([0.3, 0.3 - handicap], (2, 1, 1)) * labels[:, None]
    )
    gaps = []
    for held in (folds == fold for fold in range(5)):
        centres = np.stack([features[:, ~held & (labels == label)].mean(axis=1) for label in (0, 1)], axis=1)
        predicted = np.square(features[:, held, None] - centres[:, None]).sum(axis=-1).argmin(axis=-1)
        gaps.append(np.subtract(*(predicted == labels[held]).mean(axis=1)))
    return np.array(gaps)


def test_two_equal_models_are_rarely_called_different_and_unequal_ones_often():
    random = np.random.default_rng(0)
    equal = np.array([fold_gaps(random, 0) for _ in range(1000)])
    unequal = [fold_gaps(random, 0.3) for _ in range(100)]

    def alarms(trials):
        return np.mean([over_folds(gaps, 40, 160).p_value < 0.05 for gaps in trials])

    assert alarms(equal) <= 0.05 < np.mean(stats.ttest_1samp(equal, 0, axis=1).pvalue < 0.05)
    assert alarms(unequal) > 0.3


def test_on_one_split_lucky_seeds_and_bursts_rarely_make_equal_recipes_differ():
    random = np.random.default_rng(0)
    groups = np.arange(200) // 4

    def recipe():
        ease_of_group, luck_of_seed = random.normal(size=50)[groups], random.normal(0, 0.4, size=(3, 1))
        return 1.2 + ease_of_group + luck_of_seed + random.normal(0, 0.5, size=(3, 200)) > 0

    assert (
        np.mean([difference_on_one_split(recipe(), recipe(), groups).p_value < 0.05 for _ in range(1000)])
        <= 0.06
    )


def test_intervals_match_scipy_resampling_the_groups():
    random = np.random.default_rng(1)
    groups = np.arange(300) // 3
    labels = groups % 3
    logits = 1.5 * np.eye(3)[labels] + random.normal(size=(100, 3))[groups] + random.normal(0, 0.3, (300, 3))
    probabilities = softmax(logits)

    def reference(drawn):
        rows = (3 * drawn[:, None] + np.arange(3)).ravel()
        truth, chances = labels[rows], probabilities[rows]
        f1 = f1_score(truth, chances.argmax(axis=1), average=None)
        auroc = roc_auc_score(np.eye(3)[truth], chances)
        balanced = balanced_accuracy_score(truth, chances.argmax(axis=1))
        return np.array([np.mean(truth == chances.argmax(axis=1)), balanced, f1.mean(), auroc, f1[0]])

    expected = stats.bootstrap(
        [np.arange(100)], reference, n_resamples=400, method="percentile", random_state=0
    )
    overall, per_class = score_intervals(labels, probabilities, groups)

    found = [*map(overall.get, ("accuracy", "balanced_accuracy", "macro_f1", "auroc")), per_class[0]]
    assert np.transpose(found) == pytest.approx(np.array(expected.confidence_interval), abs=0.02)


def test_a_resample_that_misses_a_class_does_not_score_it_zero():
    groups = np.concatenate([np.arange(80), np.repeat([80, 81], 10)])
    labels, predicted = (groups >= 80).astype(int), (groups >= 76).astype(int)

    _, (_, rare) = score_intervals(labels, np.eye(2)[predicted], groups)

    assert rare.low > 0.5


def test_copies_do_not_narrow_an_interval():
    right, groups = np.arange(50) % 5 > 0, np.arange(50)

    assert accuracy_interval(np.repeat(right, 4), np.repeat(groups, 4)) == accuracy_interval(right, groups)


def test_a_perfect_score_gets_the_exact_binomial_bound():
    interval = accuracy_interval(np.ones(60, bool), np.arange(60) // 3)

    assert interval == pytest.approx(stats.binomtest(20, 20).proportion_ci())


def test_photos_that_only_some_seeds_get_right_are_no_perfect_score():
    right = np.tile([1, 0.5], 100)

    low, high = accuracy_interval(right, np.arange(200))

    assert low < 0.75 < high < 0.8
