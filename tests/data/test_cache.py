import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import numpy as np
import pytest
from PIL import Image

from phytolab.data import cache, survey
from phytolab.data.photo_set import Source, load_photos
from phytolab.data.preprocess import Preprocess
from phytolab.errors import UserError


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PHYTOLAB_CACHE", str(tmp_path / "cache"))


def test_each_photo_is_decoded_once_and_then_never_again(leaves, monkeypatch):
    opened, real = [], Image.open
    monkeypatch.setattr(Image, "open", lambda *a, **k: opened.append(1) or real(*a, **k))
    for _ in range(2):
        photos = load_photos(Source(leaves), Preprocess(40))
    assert len(opened) == len(photos.table) == 120
    for path, row in photos.table[["path", "row"]].head(3).itertuples(index=False):
        assert np.array_equal(photos.pixels.take([row])[0], Preprocess(40).load(leaves / path))


def test_a_photo_that_fails_on_a_later_pass_is_never_kept_as_a_black_picture(leaves, monkeypatch):
    load_photos(Source(leaves))
    with monkeypatch.context() as patch, pytest.raises(UserError, match="was read earlier"):
        patch.setattr(Image, "open", Mock(side_effect=OSError("the network drive is gone")))
        load_photos(Source(leaves), Preprocess(16))
    assert load_photos(Source(leaves), Preprocess(16)).pixels.take(range(120)).any(axis=(1, 2, 3)).all()


def test_a_replaced_photo_is_noticed_even_with_the_same_size_and_date(tmp_path):
    (root := tmp_path / "photos").mkdir()
    Image.new("RGB", (32, 32), "red").save(photo := root / "a.bmp")
    before = photo.stat()
    assert tuple(survey.read_photos(root, ["a.bmp"], Preprocess(16))[1].take([0])[0, 0, 0]) == (255, 0, 0)
    Image.new("RGB", (32, 32), "blue").save(photo)
    os.utime(photo, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert tuple(survey.read_photos(root, ["a.bmp"], Preprocess(16))[1].take([0])[0, 0, 0]) == (0, 0, 255)


def test_the_fingerprint_follows_the_content_and_not_the_place(leaves, tmp_path):
    moved = shutil.copytree(leaves, tmp_path / "moved")
    assert load_photos(Source(moved)).fingerprint == load_photos(Source(leaves)).fingerprint
    next(moved.rglob("*.*")).unlink()
    assert load_photos(Source(moved)).fingerprint != load_photos(Source(leaves)).fingerprint


def test_an_entry_that_many_ask_for_at_once_is_built_once():
    built = []

    def build(folder):
        built.append(1)
        (folder / "x").write_bytes(os.urandom(1_000_000))

    with ThreadPoolExecutor(4) as pool:
        contents = set(pool.map(lambda _: (cache.cached("k", 1, build) / "x").read_bytes(), range(4)))
    assert (len(built), len(contents)) == (1, 1)


def test_a_build_that_fails_leaves_no_entry():
    def build(folder):
        (folder / "half").write_text("x")
        raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        cache.cached("k", 1, build)
    assert not [path for path in cache.cache_root().iterdir() if path.is_dir()]


def test_past_the_limit_the_least_recently_used_entries_go(monkeypatch):
    monkeypatch.setenv("PHYTOLAB_CACHE_GB", str(2500 / 1e9))

    def ask(key, when):
        monkeypatch.setattr(cache, "_in_use", set())  # as a new command would start
        entry = cache.cached("k", key, lambda folder: (folder / "x").write_bytes(bytes(1000)))
        os.utime(entry, (when, when))
        return entry

    first, second, _, third = ask("a", 1), ask("b", 2), ask("a", 3), ask("c", 4)
    assert [entry.exists() for entry in (first, second, third)] == [True, False, True]


def test_only_entries_are_ever_dropped(monkeypatch):
    monkeypatch.setenv("PHYTOLAB_CACHE_GB", "0")
    (theirs := cache.cache_root() / "field-photos").mkdir(parents=True)
    (theirs / "leaf.jpg").write_bytes(bytes(1000))
    cache.cached("k", 1, lambda folder: None)
    assert (theirs / "leaf.jpg").exists()


def test_pixels_stay_readable_when_another_process_drops_them(leaves):
    photos = load_photos(Source(leaves), Preprocess(16))
    shutil.rmtree(photos.pixels.file.parent, ignore_errors=True)
    assert np.array_equal(photos.pixels.take([0])[0], Preprocess(16).load(leaves / photos.table["path"][0]))
