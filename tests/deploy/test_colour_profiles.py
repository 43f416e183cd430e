"""The same leaf gets the same answer from a camera that saves sRGB and from one that saves Display P3."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from phytolab.data.decode import decode

# Linear sRGB to linear Display P3, from the two standards' primaries.
TO_P3 = np.array([[0.82246, 0.17754, 0], [0.03319, 0.96681, 0], [0.01708, 0.07240, 0.91052]])
EARLIER_BUNDLE = Path(__file__).parents[1] / "stored/0.3.0/trained-bundle"


def in_p3(image):
    values = np.asarray(image) / 255
    linear = np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4) @ TO_P3.T
    values = np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return Image.fromarray((255 * values).round().astype(np.uint8))


@pytest.fixture
def leaf(leaves):
    return decode(min(leaves.glob("*/*")), 96).image


@pytest.mark.parametrize(
    ("name", "mode"),
    [("a.png", "RGB"), ("a.png", "RGBA"), ("a.tif", "RGB"), ("a.webp", "RGB"), ("a.jpg", "RGB")],
)
def test_display_p3_is_decoded_to_the_colours_that_it_stands_for(leaf, display_p3, tmp_path, name, mode):
    faithful = {"quality": 100, "subsampling": 0} if name == "a.jpg" else {"lossless": True}
    in_p3(leaf).convert(mode).save(tmp_path / name, icc_profile=display_p3, **faithful)
    assert np.abs(np.asarray(in_p3(leaf), int) - leaf).mean() > 3
    assert np.abs(np.asarray(decode(tmp_path / name, 96).image, int) - leaf).mean() < 0.8


def test_a_model_reads_profiles_only_if_it_learned_with_them(phytolab, trained, leaf, display_p3, tmp_path):
    photos = [tmp_path / f"{name}.png" for name in ("srgb", "tagged", "untagged")]
    leaf.save(photos[0])
    in_p3(leaf).save(photos[1], icc_profile=display_p3)
    in_p3(leaf).save(photos[2])

    def answers(model):
        phytolab("predict", model, *photos, "--out", tmp_path / "answers.csv")
        return np.log(pd.read_csv(tmp_path / "answers.csv").filter(regex="^p_").to_numpy())

    srgb, tagged, untagged = answers(trained.folder)
    assert np.abs(tagged - srgb).max() < np.abs(untagged - srgb).max() / 5
    _, tagged, untagged = answers(EARLIER_BUNDLE)
    assert list(tagged) == list(untagged)
