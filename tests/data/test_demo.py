"""The drawn set is repeatable, and its symptoms alone tell the classes apart."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score

from phytolab.data.decode import decode
from phytolab.data.demo import draw_demo
from phytolab.data.index.layouts import index
from phytolab.data.index.source import Source


def drawn(folder, per_class, **options):
    draw_demo(folder, per_class, **options)
    entries = index(Source(folder)).entries
    return np.array([decode(folder / e.path, 64).image for e in entries]), [e.label for e in entries]


@pytest.fixture(scope="module")
def leaves(tmp_path_factory):
    return drawn(tmp_path_factory.mktemp("demo"), 40, size=64)


def accuracy(features, labels):
    return cross_val_score(RandomForestClassifier(30, random_state=0), features, labels, cv=3).mean()


def test_a_seed_fixes_each_photo_whatever_the_size_of_the_set(tmp_path, leaves):
    pixels, _ = leaves
    assert pixels.shape == (200, 64, 64, 3)
    np.testing.assert_array_equal(drawn(tmp_path / "same", 1, size=64)[0], pixels[::40])
    assert not np.array_equal(drawn(tmp_path / "other", 1, size=64, seed=1)[0], pixels[::40])


def test_colours_on_the_leaf_predict_the_class_and_the_corners_do_not(leaves):
    pixels, labels = leaves
    red, green, blue = pixels[:, 12:-12, 12:-12].reshape(len(pixels), -1, 3).astype(int).transpose(2, 0, 1)
    extremes = [np.percentile(c, [0, 2, 50, 98, 100], axis=1) for c in (green, blue, red - green, red - blue)]
    assert 0.5 < accuracy(np.vstack(extremes).T, labels) < 1
    assert accuracy(pixels[:, ::63, ::63].reshape(len(pixels), -1), labels) < 0.3
