"""A set that changes keeps what the cache knows of its photos, and gets the results of an empty cache."""

import os
import shutil
from collections import Counter
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

from phytolab.data import survey
from phytolab.data.grouping import copies
from phytolab.data.photo_set import Source, survey_photos
from phytolab.data.preprocess import Preprocess
from phytolab.data.shapes import glance
from phytolab.data.variants import enough_to_check
from phytolab.fusion.blend import frozen, tuned_heads
from phytolab.fusion.chunks import Extractor, extracted
from phytolab.runs import Run

CLASSES = ("healthy", "rust")


def add(root, photo, source):
    shutil.copy(source, photo.with_name(f"new_{photo.name}"))


def add_a_copy(root, photo, source):
    ImageOps.mirror(Image.open(photo)).save(photo.with_name(f"mirror_{photo.name}"), "JPEG")


def add_a_cut_out(root, photo, source):
    pixels = np.array(Image.open(photo))
    pixels[pixels[..., 1] < np.median(pixels[..., 1])] = 0
    Image.fromarray(pixels).save(photo.with_name(f"cut_{photo.name}"), "PNG")


def add_rubbish(root, photo, source):
    (root / "rust" / "broken.jpg").write_bytes(photo.read_bytes()[:700])


def replace(root, photo, source):
    shutil.copy(source, photo)


def remove(root, photo, source):
    photo.unlink()


def rename(root, photo, source):
    photo.rename(photo.with_name(f"IMG_20240101_1200{source.stem[-2:]}.jpg"))


def relabel(root, photo, source):
    photo.rename(root / next(name for name in CLASSES if name != photo.parent.name) / photo.name)


EDITS = (add, add_a_copy, add_a_cut_out, add_rubbish, replace, remove, rename, relabel)
SOME_EDITS = st.lists(st.tuples(st.sampled_from(EDITS), st.integers(0, 23)), min_size=1, max_size=6)


def some_leaves(leaves, folder, per_class):
    for name in CLASSES:
        (folder / "photos" / name).mkdir(parents=True)
        for photo in sorted((leaves / name).iterdir())[:per_class]:
            shutil.copy(photo, folder / "photos" / name)
    return folder / "photos"


def edit(root, edits, leaves):
    for change, number in edits:
        photos = [photo for photo in sorted(root.glob("*/*")) if "broken" not in photo.name]
        change(root, photos[number % len(photos)], leaves / "mosaic" / f"mosaic_{number:03}.jpg")


def cache_at(folder):
    return patch.dict(os.environ, PHYTOLAB_CACHE=str(folder))


@contextmanager
def counting():
    counts = Counter()

    def counted(module, function, name, size=lambda *_: 1):
        real = getattr(module, function)
        return patch.object(
            module, function, lambda *a, **k: counts.update({name: size(*a)}) or real(*a, **k)
        )

    with (
        counted(survey, "decode", "decoded"),
        counted(copies, "find_landmarks", "landmarks"),
        counted(frozen, "_describe", "embedded", lambda _, pixels: len(pixels)),
        counted(tuned_heads, "_views", "views", lambda _, pixels, __: len(pixels)),
    ):
        yield counts


def everything_about(root):
    photos = survey_photos(Source(root), Preprocess(24))
    copied = Extractor("copied", None, lambda pixels: {"pixels": pixels})
    variants = extracted(photos.pixels, enough_to_check(photos.survey.contents), copied).whole("pixels")
    thumbnails = photos.survey.thumbnails[photos.table["row"].to_numpy()]
    return photos.table.to_csv(), photos.survey.facts.to_csv(), thumbnails.tobytes(), variants.tobytes()


@settings(max_examples=5)
@given(SOME_EDITS, SOME_EDITS)
def test_after_any_edits_the_groups_and_the_pixels_are_those_of_an_empty_cache(
    leaves, tmp_path_factory, first, second
):
    root = some_leaves(leaves, folder := tmp_path_factory.mktemp("edited"), 7)
    with cache_at(folder / "warm"):
        for edits in first, second:
            edit(root, edits, leaves)
            warm = everything_about(root)
    with cache_at(folder / "cold"):
        assert everything_about(root) == warm


@pytest.mark.parametrize(
    ("change", "work"),
    [
        (add, {"decoded": 1, "landmarks": 1}),
        (add_a_copy, {"decoded": 1, "landmarks": 1}),
        (remove, {}),
        (rename, {"decoded": 1}),
        (relabel, {}),
    ],
)
def test_only_the_edited_photo_is_looked_at(leaves, tmp_path, change, work):
    root = some_leaves(leaves, tmp_path, 6)
    edit(root, [(add_a_copy, 8)], leaves)
    with (
        cache_at(tmp_path / "cache"),
        patch.object(copies, "same_picture", wraps=copies.same_picture) as laid,
    ):
        assert survey_photos(Source(root), Preprocess(24)).table["copies"].duplicated().sum() == 1
        edit(root, [(change, 0)], leaves)
        with counting() as counts:
            survey_photos(Source(root.rename(tmp_path / "moved")), Preprocess(24))
    assert counts == work
    pairs = [(call.args[0].tobytes(), call.args[1].tobytes()) for call in laid.call_args_list]
    assert len(set(pairs)) == len(pairs) > 0


def test_a_few_more_photos_seldom_change_the_shape_of_a_mixed_set(tmp_path):
    def aspect_with(numbers):
        for number in numbers:
            (folder := tmp_path / CLASSES[number % 2]).mkdir(exist_ok=True)
            size = np.random.default_rng(number).integers(8, 16, 2)
            Image.new("RGB", tuple(size)).save(folder / f"{number}.png")
        return glance(Source(tmp_path)).aspect

    aspects = [aspect_with(range(500)), *(aspect_with([number]) for number in range(500, 506))]
    assert len(set(aspects)) <= 3


@pytest.mark.slow
def test_fit_embeds_little_but_what_is_new_and_scores_as_from_an_empty_cache(
    phytolab, tiny_fit, leaves, tmp_path
):
    root = some_leaves(leaves, tmp_path, 24)

    def fit(name, cache):
        with cache_at(tmp_path / cache), counting() as counts:
            phytolab("fit", *tiny_fit, f"data.root={root}", f"output_dir={tmp_path / name}")
        return Run(tmp_path / name), counts

    fit("before", "kept")
    edit(root, [(add, 3), (add_a_copy, 8), (remove, 12), (rename, 15), (relabel, 20)], leaves)
    (warm, little), (cold, much) = fit("warm", "kept"), fit("cold", "empty")
    for table in "split", "predictions", "teacher":
        pd.testing.assert_frame_equal(getattr(warm, table), getattr(cold, table), rtol=0, atol=1e-4)
    changes = (pd.json_normalize(run.metrics["changes"]) for run in (warm, cold))
    pd.testing.assert_frame_equal(*changes, rtol=0, atol=1e-4)
    for work in "embedded", "views":
        assert 0 < little[work] < much[work] / 3
