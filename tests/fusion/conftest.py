import numpy as np
import pytest

from phytolab.config.composition import composer, resolve
from phytolab.fusion.pipeline import Examples
from phytolab.fusion.settings import FusionSettings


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
        return Examples(vectors.astype(np.float32), labels, np.arange(len(labels)))

    return draw
