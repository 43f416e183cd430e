from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import recall_score

from phytolab.errors import UserError
from phytolab.evaluation.metrics import score
from phytolab.fusion import pipeline
from phytolab.fusion.answerer import grouped_folds
from phytolab.fusion.pipeline import build_pipeline, fit


def test_calibration_folds_keep_groups_whole_and_score_each_photo_once():
    labels, groups = np.repeat([0, 1], 24), np.arange(48) // 4
    folds = grouped_folds(labels, groups)
    assert sorted(np.concatenate([held for _, held in folds])) == list(range(48))
    for learned, held in folds:
        assert set(groups[learned]).isdisjoint(groups[held]) and set(labels[held]) == {0, 1}


@pytest.mark.parametrize("counts", [(30, 30, 1), (1, 1)])
def test_a_class_with_one_training_photo_is_still_learned(counts, fusion_settings, blobs, chances):
    train = blobs(counts, gap=3)
    fitted = fit(build_pipeline(fusion_settings(), 4), train)
    assert chances(fitted, train.vectors).argmax(axis=1).tolist() == train.labels.tolist()


def test_bursts_in_training_do_not_make_it_sure_of_new_photos(fusion_settings, blobs, chances):
    shots, new = blobs([60] * 3, gap=0.4), blobs([400] * 3, seed=1, gap=0.4)
    bursts = shots[np.repeat(np.arange(180), 3)]
    ungrouped = replace(bursts, groups=np.arange(540))
    untrained = build_pipeline(fusion_settings("classifier.gamma=2"), 4)

    def calibration_error(train):
        return score(new.labels, chances(fit(untrained, train), new.vectors), "abc")["ece"]

    assert calibration_error(bursts) < 0.08 < 0.15 < calibration_error(ungrouped)


def test_a_rare_class_is_not_drowned(fusion_settings, blobs, chances):
    train, new = blobs([300, 300, 15], gap=0.6), blobs([200] * 3, seed=1, gap=0.6)
    predicted = chances(fit(build_pipeline(fusion_settings(), 4), train), new.vectors).argmax(axis=1)
    assert recall_score(new.labels, predicted, average=None).min() > 0.6


@pytest.mark.parametrize(("classifier", "length"), [("random_forest", "n_estimators"), ("dense", "max_iter")])
def test_the_seed_decides_a_random_classifier(classifier, length, fusion_settings, blobs, chances):
    train, found = blobs([12, 12]), []
    for seed in (0, 0, 1):
        settings = fusion_settings(f"classifier={classifier}", f"classifier.{length}=4", f"seed={seed}")
        found.append(chances(fit(build_pipeline(settings, 4), train), train.vectors))
    assert np.allclose(found[0], found[1], atol=1e-12) and not np.allclose(found[0], found[2])


def test_a_mistyped_parameter_and_a_bad_value_are_named(fusion_settings, blobs):
    with pytest.raises(UserError, match=r"no parameter max_dept\. Did you mean max_depth"):
        build_pipeline(fusion_settings("classifier=decision_tree", "+classifier.max_dept=3"), 4)
    negative = build_pipeline(fusion_settings("classifier=decision_tree", "+classifier.max_depth=-3"), 4)
    with pytest.raises(UserError, match="'max_depth' parameter"):
        fit(negative, blobs([9, 9]))


def test_without_xgboost_the_extra_is_named(fusion_settings, monkeypatch):
    monkeypatch.setattr(pipeline, "find_spec", lambda name: None)
    with pytest.raises(UserError, match=r"\.\[xgboost\]"):
        build_pipeline(fusion_settings("classifier=xgboost"), 4)


def test_the_sum_goes_into_dense_layers_unless_a_classifier_is_named(fusion_settings):
    assert fusion_settings("fusion=sum").classifier.name == "dense"
    assert fusion_settings("fusion=sum", "classifier=svm").classifier.name == "svm"
