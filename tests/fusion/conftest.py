import uuid

import numpy as np
import pytest

from phytolab.config.composition import composer, resolve
from phytolab.data.shelf import Shelf
from phytolab.data.target import Targets
from phytolab.fusion.questions import Examples
from phytolab.fusion.settings import FusionSettings


class Blobs(Examples):
    @property
    def labels(self):
        return self.truth.argmax(axis=1)


@pytest.fixture(scope="session")
def shelved():
    """An array as the cache gives it back."""

    def shelve(field, array):
        names = [str(place) for place in range(len(array))]
        return Shelf("test", uuid.uuid4().hex).fill(names, lambda some: ({field: array[n]} for n in some), "")

    return shelve


@pytest.fixture(scope="session")
def fusion_settings():
    """The shipped config groups, with overrides as a user would type them."""

    def build(*overrides):
        with composer("fuse", again=None) as configs:
            config = resolve(configs.compose(list(overrides)))
        return FusionSettings(**{key: config[key] for key in FusionSettings.model_fields})

    return build


@pytest.fixture(scope="session")
def blobs():
    """Twelve features on unlike scales, of which the `telling` ones depend on the class."""

    def draw(counts, seed=0, telling=slice(None), gap=1.0):
        labels = np.repeat(np.arange(len(counts)), counts)
        centres = np.zeros((len(counts), 12))
        centres[:, telling] = gap * np.random.default_rng(7).normal(size=centres.shape)[:, telling]
        vectors = centres[labels] + np.random.default_rng(seed).normal(size=(len(labels), 12))
        vectors = vectors * np.logspace(-2, 2, 12) + 3
        targets, truth = Targets.one_label("abc"[: len(counts)]), np.eye(len(counts))[labels]
        return Blobs(vectors.astype(np.float32), targets, truth, np.arange(len(labels)))

    return draw


@pytest.fixture(scope="session")
def chances():
    """The probabilities of a fitted Pipeline's first question, as scikit-learn gives them."""

    def of(pipeline, vectors):
        return pipeline[-1].fitted_[0][1].predict_proba(pipeline[:-1].transform(vectors))

    return of
