import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import linear_model
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import scale

from phytolab.data.target import Targets
from phytolab.fusion.blend.members import Members
from phytolab.fusion.ridge import Ridge, left_out_errors


@settings(max_examples=15)
@given(
    st.integers(0, 1000),
    st.lists(st.integers(0, 5), min_size=8, max_size=25).filter(lambda g: len(set(g)) > 1),
)
def test_the_closed_form_equals_refitting_without_each_group(seed, groups):
    random, groups = np.random.default_rng(seed), np.array(groups)
    features, targets = random.normal(size=(len(groups), 6)), random.normal(size=(len(groups), 3))
    penalties = np.array([0.1, 10])

    def refitted(penalty, held):
        ridge = KernelRidge(alpha=penalty).fit(features[~held], targets[~held])
        return np.square(ridge.predict(features[held]) - targets[held]).sum()

    expected = [sum(refitted(penalty, groups == group) for group in set(groups)) for penalty in penalties]
    assert left_out_errors(features @ features.T, targets, groups, penalties) == pytest.approx(expected)


@pytest.mark.parametrize("photos", [30, 300])
def test_it_equals_scikit_learns_weighted_ridge(photos):
    random = np.random.default_rng(0)
    features, labels = random.normal(3, 2, (photos, 80)).astype(np.float32), random.integers(0, 3, photos)
    weights, scaled = random.uniform(0.2, 3, photos), scale(features.astype(float))
    reference = linear_model.Ridge(0.5 * 80).fit(scaled, np.eye(3)[labels], weights)
    scores = Ridge(0.5).fit(features, labels, weights).scores(features)
    np.testing.assert_allclose(scores, reference.predict(scaled), atol=1e-4)


def test_fitting_makes_one_copy_of_the_features():
    features = np.random.default_rng(0).standard_normal((20_000, 100), np.float32)
    labels = np.arange(len(features)) % 2
    tracemalloc.start()
    try:
        Ridge(1.0).fit(features, labels)
        assert tracemalloc.get_traced_memory()[1] < 1.5 * features.nbytes
    finally:
        tracemalloc.stop()


def test_copies_in_one_group_do_not_talk_the_penalty_down():
    random = np.random.default_rng(0)
    noise, labels = random.normal(size=(60, 200)).astype(np.float32), random.integers(0, 3, 60)
    twice = np.tile(noise, (2, 1)), np.tile(labels, 2)
    assert Ridge().fit(*twice).penalty_ < 0.1
    assert Ridge().fit(*twice, groups=np.tile(np.arange(60), 2)).penalty_ > 3


def test_photos_of_one_farm_still_get_the_penalty_that_suits_them(shelved):
    random = np.random.default_rng(0)
    labels = np.arange(90) % 3
    frozen = shelved("features", (random.normal(size=(90, 40)) + np.eye(3, 40)[labels]).astype(np.float32))
    rows = pd.DataFrame(dict.fromkeys(["variant", "photo", "related"], range(90)))
    rows = rows.assign(label=np.array([*"abc"])[labels], change="")

    def penalty(groups):
        members = Members(rows.assign(group=groups), frozen, Targets.one_label("abc"), None, 0)
        return members.ridges(np.ones(90, bool))[0].penalty_

    assert penalty("farm") == penalty(rows["related"])
