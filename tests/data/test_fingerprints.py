"""Fingerprints know their own photos and no others, and damaged ones are refused."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from phytolab.data.decode import resize
from phytolab.data.grouping.detail import THUMBNAIL
from phytolab.data.grouping.fingerprints import take_fingerprints
from phytolab.data.grouping.recognition import Recogniser
from phytolab.errors import UserError

FLAT = [np.full((THUMBNAIL, THUMBNAIL, 3), level, np.uint8) for level in (0, 90, 255)]


def test_another_leaf_on_the_same_background_is_new(leaves):
    background, *drawn = (Image.open(path) for path in sorted(leaves.glob("*/*"))[::10])
    scenes = [background.copy() for _ in drawn]
    for scene, leaf in zip(scenes, drawn, strict=True):
        scene.paste(leaf.resize((48, 48)), (24, 24))
    thumbnails = [resize(scene, THUMBNAIL) for scene in scenes]
    recogniser = Recogniser(take_fingerprints(thumbnails[:5]))
    assert [recogniser.knows(thumbnail, 1) for thumbnail in thumbnails] == [True] * 5 + [False] * 6


def test_a_picture_without_detail_is_known_only_as_itself():
    recogniser = Recogniser(take_fingerprints(FLAT[1:2]))
    assert [recogniser.knows(picture, 1) for picture in FLAT] == [False, True, False]


def test_the_order_of_the_photos_leaves_no_trace():
    assert take_fingerprints(FLAT) == take_fingerprints([*FLAT[::-1], FLAT[0]])


@pytest.mark.parametrize("content", [b"", take_fingerprints(FLAT)[:-1], b"phytolab fingerprints 99\n"])
def test_damaged_or_newer_fingerprints_are_refused(content):
    with pytest.raises(UserError, match=r"damaged|Upgrade phytolab"):
        Recogniser(content)


@settings(max_examples=20)
@given(st.binary(min_size=112, max_size=112), st.floats(0.01, 100))
def test_noise_of_any_shape_is_no_copy_of_any_record(record, aspect):
    noise = np.random.default_rng(0).integers(0, 256, FLAT[0].shape, np.uint8)
    assert not Recogniser(b"phytolab fingerprints 1\n" + record).knows(noise, aspect)
