"""The learning curve, on features whose need for more photos is known."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, f1_score

from phytolab.data.splitting.folds import Cut
from phytolab.data.target import Targets
from phytolab.fusion.blend import learning_curve as module
from phytolab.fusion.blend.learning_curve import learning_curve
from phytolab.fusion.ridge import Ridge
from phytolab.reports.more_photos import learning_curves

TARGETS = Targets.one_label(["easy", "plain", "varied"])


def drawn(looks, gap=2.0, photos=450, copies=1):
    """The last class has so many looks, and one that was never seen passes for plain. Copies are a group."""
    random, labels = np.random.default_rng(0), np.arange(photos) % 3
    centres = np.vstack([random.normal(size=80), np.zeros(80), random.normal(size=(looks, 80))])
    features = gap * centres[np.where(labels < 2, labels, 2 + random.integers(looks, size=photos))]
    features = (features + random.normal(size=features.shape)).astype(np.float32).repeat(copies, axis=0)
    groups = np.arange(photos).repeat(copies)
    table = pd.DataFrame({"label": np.take(TARGETS.each[0].classes, labels[groups]), "group": groups})
    folds = [Cut(groups % 5 != fold, groups % 5 == fold) for fold in range(5)]
    return features, table.assign(path=table.index.astype(str)), folds


def worded(*arguments):
    stored = learning_curve(*arguments, TARGETS, balance=0.5, seed=0)
    (curve,) = learning_curves({"learning_curve": stored, "optimistic": False}, TARGETS)
    return curve


def test_its_end_is_the_ridge_of_each_whole_fold():
    features, photos, folds = drawn(looks=40)
    labels, answers = photos["label"].to_numpy(), np.empty(len(photos), object)
    for fold in folds:
        ridge = Ridge(module.PENALTY).fit(features[fold.training], labels[fold.training])
        answers[fold.held_out] = ridge.predict(features[fold.held_out])

    curve = learning_curve(features, photos, folds, TARGETS, balance=0, seed=0)

    (own,) = curve["targets"]
    assert curve["photos"] == pytest.approx([45, 90, 180, 360], abs=2)
    assert own["scores"][-1] == pytest.approx(accuracy_score(labels, answers))
    ends = [each["f1"][-1] for each in own["per_class"].values()]
    assert ends == pytest.approx(f1_score(labels, answers, average=None))


def test_it_asks_for_more_photos_only_where_they_would_help():
    hungry, sated, noise = (worded(*drawn(*each)) for each in ((40,), (1,), (1, 0)))

    assert hungry.verdict == "More photos like these would probably help."
    assert "rose most: varied" in hungry.evidence
    assert "add little" in sated.verdict and "No class gained clearly" in sated.evidence
    assert "would probably help" not in noise.verdict


@pytest.mark.parametrize(("last", "verdict"), [(0.8, "cannot tell"), (1.0, "add little")])
def test_a_gain_without_an_interval_promises_nothing(last, verdict):
    record = {"figure": "accuracy", "scores": [0.5, last], "gain_interval": None, "per_class": {}}
    metrics = {"learning_curve": {"photos": [4, 8], "targets": [record]}, "optimistic": False}
    assert verdict in learning_curves(metrics, TARGETS)[0].verdict


def test_a_sure_but_slight_gain_does_not_draw_photos_away_from_the_weakest_class():
    per_class = {
        "easy": {"f1": [0.985, 0.99], "gain_interval": [0.001, 0.01]},
        "varied": {"f1": [0.45, 0.5], "gain_interval": [-0.03, 0.15]},
    }
    record = {"figure": "accuracy", "scores": [0.7, 0.8], "gain_interval": None, "per_class": per_class}
    metrics = {"learning_curve": {"photos": [4, 8], "targets": [record]}, "optimistic": False}
    evidence = learning_curves(metrics, TARGETS)[0].evidence
    assert "No class gained clearly" in evidence and "varied" in evidence and "easy" not in evidence


def test_a_subset_is_whole_training_groups_and_holds_the_one_before(monkeypatch):
    features, photos, folds = drawn(looks=1, photos=60, copies=3)
    features[:, 0], lessons, fit = photos.index, [], Ridge.fit
    monkeypatch.setattr(
        Ridge, "fit", lambda self, X, *more: lessons.append({*X[:, 0]}) or fit(self, X, *more)
    )

    learning_curve(features, photos, folds[:1], TARGETS, balance=0, seed=0)

    for rows in lessons:
        assert not folds[0].held_out[list(map(int, rows))].any()
        assert set(photos["group"][list(rows)].value_counts()) == {3}
    assert lessons[0] < lessons[3] < lessons[6] < lessons[9] and len(lessons) == 10


def test_one_training_group_makes_no_curve():
    features, photos, folds = drawn(looks=1, photos=30)
    assert learning_curve(features, photos.assign(group=0), folds, TARGETS, balance=0, seed=0) is None
