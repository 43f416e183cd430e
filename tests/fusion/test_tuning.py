from dataclasses import replace

import numpy as np
import pytest

from phytolab.fusion import tuning
from phytolab.fusion.fuse import learn
from phytolab.fusion.tuning import search_space


def test_alpha_follows_the_validation_photos_where_training_cannot_tell(fusion_settings, blobs):
    """Both kinds of feature separate the training photos, as a network's do on the photos it learned."""
    settings, train = fusion_settings("fusion.alpha=[0.5,0.1,0.9]"), blobs([40] * 3, gap=2)
    for telling, alpha in [(slice(0, 6), 0.9), (slice(6, 12), 0.1)]:
        _, choices = learn(settings, 6, train, blobs([40] * 3, seed=1, telling=telling, gap=2))
        assert choices["picked"]["fusion.alpha"] == alpha


def test_the_scaler_and_the_weights_ignore_the_validation_photos(fusion_settings, blobs):
    settings, train, validation = fusion_settings("fusion=anova"), blobs([20, 20]), blobs([20, 20], seed=1)
    wild = replace(validation, vectors=validation.vectors * 50, truth=validation.truth[::-1])
    first, second = (learn(settings, 6, train, part)[0] for part in (validation, wild))
    np.testing.assert_array_equal(second["scaler"].data_max_, train.vectors.max(axis=0))
    np.testing.assert_array_equal(second["fusion"].weights_, first["fusion"].weights_)


def test_a_tie_keeps_the_first_candidate(fusion_settings, blobs):
    """With classes this far apart the margin is hard, and C changes nothing."""
    settings = fusion_settings("fusion.alpha=0.5", "classifier.gamma=1", "classifier.C=[500,100,900]")
    _, choices = learn(settings, 6, blobs([20, 20], gap=5), blobs([20, 20], seed=1, gap=5))
    assert [trial["classifier.C"] for trial in choices["trials"]] == [500, 100, 900]
    assert choices["picked"] == {"classifier.C": 500}


@pytest.mark.parametrize(
    ("overrides", "searched"),
    [
        ([], ["fusion__alpha", "classifier__gamma", "classifier__C"]),
        (["features=deep", "classifier.C=1"], ["classifier__gamma"]),
        (["features=colour", "classifier.gamma=1"], ["classifier__C"]),
        (["classifier=random_forest"], []),
        (["classifier=decision_tree", "+classifier.max_depth=[2,4]"], ["classifier__max_depth"]),
    ],
)
def test_only_what_can_matter_is_searched(overrides, searched, fusion_settings):
    assert list(search_space(fusion_settings(*overrides))) == searched


def test_a_large_set_is_searched_on_a_sample_that_keeps_a_rare_class(fusion_settings, blobs, monkeypatch):
    seen, fit = [], tuning.fit
    monkeypatch.setattr(tuning, "SEARCH_PHOTOS", 43)
    monkeypatch.setattr(
        tuning, "fit", lambda model, part, **how: seen.append(part.labels) or fit(model, part, **how)
    )
    learn(fusion_settings(), 6, blobs([100, 3, 60]), blobs([9] * 3, seed=1))
    assert {tuple(np.bincount(labels)) for labels in seen} == {(20, 3, 20)}
