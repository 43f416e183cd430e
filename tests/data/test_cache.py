import filecmp
import os
import shutil
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock, patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from phytolab.data import cache, shelf, survey
from phytolab.data.photo_set import Source, load_photos
from phytolab.data.preprocess import Preprocess
from phytolab.data.shelf import Shelf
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
    with monkeypatch.context() as broken, pytest.raises(UserError, match="was read earlier"):
        broken.setattr(Image, "open", Mock(side_effect=OSError("the network drive is gone")))
        load_photos(Source(leaves), Preprocess(16))
    assert load_photos(Source(leaves), Preprocess(16)).pixels.take(range(120)).any(axis=(1, 2, 3)).all()


def test_a_photo_that_could_not_be_read_once_is_tried_again(leaves, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr(Image, "open", Mock(side_effect=OSError("the network drive is gone")))
        assert survey.read_photos(leaves, ["rust/rust_000.jpg"], None)[0].contents == [""]
    assert survey.read_photos(leaves, ["rust/rust_000.jpg"], None)[0].facts["problem"][0] == ""


def test_a_photo_that_is_replaced_while_it_is_read_is_not_cached_as_the_earlier_one(tmp_path, monkeypatch):
    def paint(colour):
        Image.new("RGB", (32, 32), colour).save(tmp_path / "a.png")

    paint("red")
    with monkeypatch.context() as broken, pytest.raises(UserError, match="changed while"):
        broken.setattr(Image, "open", lambda *a, real=Image.open, **k: paint("#0102fe") or real(*a, **k))
        survey.read_photos(tmp_path, ["a.png"], Preprocess(16))
    paint("red")
    assert tuple(survey.read_photos(tmp_path, ["a.png"], Preprocess(16))[1].take([0])[0, 0, 0]) == (255, 0, 0)


def test_identical_files_are_each_dated_by_their_own_name(leaves, tmp_path):
    names = ["IMG_20240101_120000.jpg", "IMG_20240101_120007.jpg"]
    for name in names:
        shutil.copy(leaves / "rust" / "rust_000.jpg", tmp_path / name)
    assert survey.read_photos(tmp_path, names, None)[0].facts["taken"].diff()[1] == 7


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


def test_jobs_that_start_together_decode_each_photo_once_between_them(leaves, monkeypatch):
    opened, real = [], Image.open
    monkeypatch.setattr(Image, "open", lambda *a, **k: opened.append(1) or real(*a, **k))
    paths = [f"rust/rust_{number:03}.jpg" for number in range(24)]
    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(lambda _: survey.read_photos(leaves, paths, Preprocess(16))[1], range(3)))
    assert (len(opened), len({pixels.take(range(24)).tobytes() for pixels in found})) == (24, 1)


@given(st.lists(st.lists(st.integers(0, 20), min_size=1), max_size=4))
@settings(max_examples=20)
def test_a_shelf_gives_each_name_its_row_and_makes_none_twice(requests):
    key, made = uuid.uuid4().hex, []

    def row(number):
        made.append(number)
        return {"array": np.full((2, 3), number, np.int16), "value": number / 2}

    for numbers in requests:
        with patch.object(shelf, "PACK", 4):
            names = list(map(str, numbers))
            rows = Shelf("s", key).fill(names, lambda some, n=numbers: (row(n[each]) for each in some), "")
        assert rows.whole("array").tolist() == [[[number] * 3] * 2 for number in numbers]
        assert rows.values("value") == [number / 2 for number in numbers]
    assert sorted(made) == sorted(set().union(*requests))


def test_a_build_that_fails_leaves_no_entry():
    def build(folder):
        (folder / "half").write_text("x")
        raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        cache.cached("k", 1, build)
    assert not [*cache.entries_of("k"), *cache.cache_root().rglob("half")]


def test_past_the_limit_the_least_recently_used_entries_go(monkeypatch):
    monkeypatch.setenv("PHYTOLAB_CACHE_GB", str(2500 / 1e9))

    def ask(key, when):
        cache._lease_in.cache_clear()  # as a new command would start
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


def test_another_process_that_makes_room_leaves_what_this_one_reads(leaves):
    unused = cache.cached("k", "of an earlier command", lambda folder: (folder / "x").write_text("x"))
    cache._lease_in.cache_clear()  # which has ended
    pixels = survey.read_photos(leaves, ["rust/rust_000.jpg"], Preprocess(16))[1]
    script = "from phytolab.data.cache import cached; cached('k', 1, lambda folder: None)"
    subprocess.run([sys.executable, "-c", script], env=os.environ | {"PHYTOLAB_CACHE_GB": "0"}, check=True)
    assert not unused.exists()
    assert np.array_equal(pixels.take([0])[0], Preprocess(16).load(leaves / "rust/rust_000.jpg"))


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
        return pixels.take(range(3)).tobytes(), found.thumbnails[:].tobytes(), list(found.facts["digest"])

    expected, stored = load(), list(cache.cache_root().glob("[!.]*/*"))
    assert len(stored) >= 3
    for file in stored:
        DAMAGES[damage](file)
        assert load() == expected


def test_an_array_that_is_left_unread_is_neither_checked_nor_given_and_is_mended_when_it_is_wanted():
    def rows(*unread):
        row = {"small": np.ones(1), "large": np.ones(9)}
        return Shelf("s", 1, unread).fill(["a"], lambda _: [row], "")

    rows()
    DAMAGES["zeroed"](large := next(cache.cache_root().glob("*/large")))
    assert rows("large").whole("small").all()
    assert not any(large.read_bytes())
    with pytest.raises(KeyError):
        rows("large").whole("large")
    assert rows().whole("large").all()


@pytest.mark.slow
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
    Shelf("s", 1).put(["old"], [{"x": "kept"}])
    cache._lease_in.cache_clear()  # as when that command has ended
    for path in (before := sorted((tmp_path / "cache").rglob("*"))):
        path.chmod(0o555)
    script = (
        "from phytolab.data.cache import cached\n"
        "from phytolab.data.shelf import Shelf\n"
        "for word in 'first', 'second':\n"
        "    rows = Shelf('s', 1).fill(['old', 'new'], lambda places: [{'x': word}] * len(places), '')\n"
        "    print(*rows.values('x'))\n"
        "for key in 'whole', 'damaged', 'new':\n"
        "    print((cached('k', key, lambda folder: (folder / 'x').write_text('built')) / 'x').read_text())"
    )
    (temporary := tmp_path / "temporary").mkdir()
    environment = os.environ | {"TMPDIR": str(temporary)}
    result = subprocess.run([*modest, sys.executable, "-c", script], env=environment, capture_output=True)
    assert result.stdout.split() == b"kept first kept first stored built built".split(), result.stderr
    assert b"cannot be written" in result.stderr
    assert (sorted((tmp_path / "cache").rglob("*")), list(temporary.iterdir())) == (before, [])


def test_the_unfinished_work_of_an_earlier_release_is_left_to_it():
    """Its locks have other names, so nothing tells whether it is still running."""
    (theirs := cache.cache_root().with_name("v1") / f".partial-latency-{'0' * 20}").mkdir(parents=True)
    cache.cached("k", "key", lambda folder: (folder / "x").write_text("built"))
    assert theirs.is_dir()
