import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.kernel_ridge import KernelRidge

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


def test_copies_in_one_group_do_not_talk_the_penalty_down():
    random = np.random.default_rng(0)
    noise, labels = random.normal(size=(60, 200)).astype(np.float32), random.integers(0, 3, 60)
    twice = np.tile(noise, (2, 1)), np.tile(labels, 2)
    assert Ridge().fit(*twice).penalty_ < 0.1
    assert Ridge().fit(*twice, groups=np.tile(np.arange(60), 2)).penalty_ > 3
