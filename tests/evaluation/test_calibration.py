"""Temperature scaling finds how overconfident a model is, and can be undone."""

import numpy as np
import pytest

from phytolab.evaluation.calibration import fit_temperature, uncalibrated
from phytolab.models.calibration import softmax


@pytest.mark.parametrize("overconfidence", [0.4, 1, 3])
def test_the_temperature_undoes_a_known_overconfidence(overconfidence):
    random = np.random.default_rng(0)
    logits = 2 * random.normal(size=(10_000, 4))
    labels = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)  # drawn from softmax(logits)

    assert fit_temperature(overconfidence * logits, labels) == pytest.approx(overconfidence, rel=0.04)


def test_eight_photos_without_a_mistake_earn_nine_in_ten():
    labels = np.arange(8) % 2
    logits = 5 * np.eye(2)[labels]

    assert softmax(logits, fit_temperature(logits, labels)).max(axis=1) == pytest.approx(0.9)


def test_scaling_can_be_undone_even_for_huge_logits():
    logits = np.array([[1.0, 2.0, -1.0], [5000.0, 0.0, -5000.0]])

    assert uncalibrated(softmax(logits, 2.5), 2.5) == pytest.approx(softmax(logits))
