import filecmp
import os
import shutil
import subprocess
import sys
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


DAMAGES = {
    "truncated": lambda file: os.truncate(file, file.stat().st_size // 2),
    "zeroed": lambda file: file.write_bytes(bytes(file.stat().st_size)),
    "flipped": lambda file: file.write_bytes((old := file.read_bytes())[:-1] + bytes([old[-1] ^ 1])),
    "missing": lambda file: file.unlink(),
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_damage_to_any_file_of_the_cache_is_noticed_and_mended(leaves, damage):
    def load():
        paths = [photo.name for photo in sorted(min(leaves.iterdir()).iterdir())[:3]]
        found, pixels = survey.read_photos(min(leaves.iterdir()), paths, Preprocess(16))
        return pixels.take(range(3)).tobytes(), found.thumbnails.tobytes(), list(found.facts["digest"])

    expected, stored = load(), [file for file in cache.cache_root().rglob("*") if file.is_file()]
    assert len(stored) >= 3
    for file in stored:
        DAMAGES[damage](file)
        assert load() == expected


def test_training_on_a_zeroed_cache_gives_the_same_predictions(phytolab, tiny, leaves, tmp_path, monkeypatch):
    monkeypatch.setattr("phytolab.jobs.sweep.write_run_report", lambda run: run.report)
    for name in "first", "second":
        phytolab("train", *tiny, f"data.root={leaves}", f"output_dir={tmp_path / name}")
        DAMAGES["zeroed"](next(cache.cache_root().glob("*/pixels")))
    assert filecmp.cmp(tmp_path / "first/predictions.csv", tmp_path / "second/predictions.csv", shallow=False)


def test_a_cache_that_cannot_be_written_serves_what_it_has_and_does_without_the_rest(tmp_path):
    # Root may write anywhere, unless it gives up that right.
    modest = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] * (os.geteuid() == 0)
    if modest and not shutil.which("setpriv"):
        pytest.skip("root needs setpriv to be bound by permissions")
    for key in "whole", "damaged":
        entry = cache.cached("k", key, lambda folder: (folder / "x").write_text("stored"))
    (entry / "x").write_text("spoilt")
    for path in (before := sorted((tmp_path / "cache").rglob("*"))):
        path.chmod(0o555)
    script = (
        "from phytolab.data.cache import cached\n"
        "for key in 'whole', 'damaged', 'new':\n"
        "    print((cached('k', key, lambda folder: (folder / 'x').write_text('built')) / 'x').read_text())"
    )
    (temporary := tmp_path / "temporary").mkdir()
    environment = os.environ | {"TMPDIR": str(temporary)}
    result = subprocess.run([*modest, sys.executable, "-c", script], env=environment, capture_output=True)
    assert result.stdout.split() == [b"stored", b"built", b"built"], result.stderr
    assert b"cannot be written" in result.stderr
    assert (sorted((tmp_path / "cache").rglob("*")), list(temporary.iterdir())) == (before, [])


def test_the_unfinished_work_of_an_earlier_release_is_left_to_it():
    """Its locks have other names, so nothing tells whether it is still running."""
    (theirs := cache.cache_root().with_name("v1") / f".partial-latency-{'0' * 20}").mkdir(parents=True)
    cache.cached("k", "key", lambda folder: (folder / "x").write_text("built"))
    assert theirs.is_dir()
