"""Folders as users bring them. The indexer does not open a file named as a photo, so most are empty."""

import os
import sys
import tempfile
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from phytolab.data.index import classes, layouts, walk
from phytolab.data.index.listing import Entry, class_key, part_named
from phytolab.data.index.source import Source
from phytolab.data.index.walk import find_photos
from phytolab.errors import UserError

CLUTTER = [
    ".DS_Store",
    "README.md",
    "rust/Thumbs.db",
    "rust/desktop.ini",
    "rust/._a.jpg",
    "rust/.ipynb_checkpoints/a-checkpoint.jpg",
    "rust/@eaDir/a.jpg/SYNOPHOTO_THUMB_M.jpg",
    "__MACOSX/rust/a.jpg",
]


def make(root, *paths):
    """Create files, and a folder for each path that ends in a slash."""
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).mkdir() if path.endswith("/") else (root / path).touch()
    return root


def index(root, **keys):
    return layouts.index(Source.of({"root": root, **keys}))


def labels(listing):
    return {entry.path: entry.label for entry in listing.entries}


def parts(listing):
    return sorted((entry.split, entry.label) for entry in listing.entries)


def test_the_top_folder_is_the_label_and_clutter_is_ignored(tmp_path):
    listing = index(make(tmp_path, "rust/day 2/b.JPG", "rust/a.jpeg", "healthy/c.HEIC", *CLUTTER))
    assert listing.entries == (
        Entry("healthy/c.HEIC", "healthy"),
        Entry("rust/a.jpeg", "rust"),
        Entry("rust/day 2/b.JPG", "rust"),
    )
    assert listing.notes == ()


def test_a_photo_under_any_other_name_is_found_by_content_but_a_raw_file_is_not(tmp_path):
    make(tmp_path, "rust/")
    for name, format in (("download", "JPEG"), ("leaf.dat", "PNG"), ("leaf.NEF", "TIFF")):
        Image.new("RGB", (8, 8)).save(tmp_path / "rust" / name, format)
    (tmp_path / "rust/README").write_text("BMI of the plants, P1 to P6")
    assert list(labels(index(tmp_path))) == ["rust/download", "rust/leaf.dat"]


@pytest.mark.parametrize(
    "names",
    [("train", "val", "test"), ("Train", "VALID", "Test"), ("training_set", "Validation", "test data")],
)
def test_split_folders_give_the_split_also_where_one_lacks_a_class(tmp_path, names):
    train, val, test = names
    make(
        tmp_path, f"{train}/a/1.jpg", f"{train}/b/1.jpg", f"{val}/b/x/1.jpg", f"{test}/a/1.jpg", f"{test}/b/"
    )
    assert parts(index(tmp_path)) == [("test", "a"), ("train", "a"), ("train", "b"), ("val", "b")]


@pytest.mark.parametrize(("first", "second"), [("train", "valid"), ("train", "field 2024"), ("val", "test")])
def test_of_two_parts_the_second_is_held_out_whatever_its_name(tmp_path, first, second):
    listing = index(make(tmp_path, f"{first}/a/1.jpg", f"{first}/b/1.jpg", f"{second}/a/1.jpg"))
    assert parts(listing) == [("test", "a"), ("train", "a"), ("train", "b")]
    assert "held" in listing.notes[0]


def test_doubled_split_folders_are_read_through_and_unlabelled_test_photos_left_out(tmp_path):
    listing = index(make(tmp_path, "train/train/a/1.jpg", "train/train/b/1.jpg", "test/test/9.jpg"))
    assert parts(listing) == [(None, "a"), (None, "b")]
    assert "test/test/9.jpg" in listing.notes[0]


def test_a_class_may_be_called_test(tmp_path):
    assert parts(index(make(tmp_path, "control/1.jpg", "test/1.jpg"))) == [(None, "control"), (None, "test")]


def test_wrapper_folders_are_read_through(tmp_path):
    inside = ["set/v2/a/1.jpg", "set/v2/a/2.jpg", "set/v2/b/1.jpg"]
    listing = index(make(tmp_path, *inside, "set/cover.png", "docs/README.md", "__MACOSX/set/._a"))
    assert labels(listing) == dict(zip(inside, "aab", strict=True))
    assert "set/cover.png" in listing.notes[0]


def test_one_class_is_not_taken_for_a_wrapper(tmp_path):
    assert labels(index(make(tmp_path / "x", "rust/1.jpg"))) == {"rust/1.jpg": "rust"}
    listing = index(make(tmp_path / "y", "rust/may/1.jpg", "rust/june/1.jpg", "healthy/"))
    assert set(labels(listing).values()) == {"rust"}


def test_classes_that_all_hold_the_same_folders_are_queried(tmp_path):
    listing = index(make(tmp_path, "rust/a/1.jpg", "rust/b/1.jpg", "scab/a/1.jpg", "scab/b/1.jpg"))
    assert listing.notes[0].startswith("Took rust, scab as the classes, though each holds the folders a, b.")


def test_an_empty_class_is_named(tmp_path):
    listing = index(make(tmp_path, "a/1.jpg", "b/1.jpg", "scab/.DS_Store"))
    assert listing.notes == ("No photos in scab, so left out as a class. Add photos or remove the folder.",)


def test_spellings_of_one_class_merge_into_that_of_the_training_part(tmp_path):
    decomposed = unicodedata.normalize("NFD", "mildiú")
    make(tmp_path, "train/Healthy/1.jpg", f"train/{decomposed}/1.jpg", "train/leaf_spot/1.jpg")
    make(tmp_path, "test/healthy /1.jpg", "test/healthy /2.jpg", "test/mildiú/1.jpg", "test/Leaf  spot/1.jpg")
    listing = index(tmp_path)
    assert set(labels(listing).values()) == {"Healthy", "mildiú", "leaf_spot"}
    assert "Read 'Healthy', 'healthy' as one class, 'Healthy'." in listing.notes


def test_numbers_stay_names(tmp_path):
    listing = index(make(tmp_path, "1/a.jpg", "01/a.jpg", "2/a.jpg", "10/a.jpg", "-1/a.jpg"))
    assert set(labels(listing).values()) == {"1", "01", "2", "10", "-1"}


def test_the_folder_that_holds_a_link_gives_the_label_and_loops_end(tmp_path):
    make(tmp_path, "store/x/1.jpg", "set/a/", "set/b/2.jpg")
    root = tmp_path / "set"
    links = {
        "a/file.jpg": "../b/2.jpg",
        "a/more": "../../store/x",
        "c": "../store/x",
        "a/lost.jpg": "nowhere",
    }
    loops = {"a/up": "..", "a/far": "../..", "b/self": "self", "../store/x/back": "../../set/a"}
    for link, target in (links | loops).items():
        (root / link).symlink_to(target)
    found = {path: label for path, label in labels(index(root)).items() if "back" not in path}
    assert found == {
        "a/file.jpg": "a",
        "a/lost.jpg": "a",
        "a/more/1.jpg": "a",
        "b/2.jpg": "b",
        "c/1.jpg": "c",
    }


def test_an_awkward_root_is_read_and_left_untouched(tmp_path):
    root = make(tmp_path / ".hidden" / "2024_01 [a,b]=é & (c)*", "a/1.jpg", "b/1.jpg")
    before = sorted(root.rglob("*"))
    assert len(index(root).entries) == 2
    assert sorted(root.rglob("*")) == before


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        ([], "does not exist"),
        (["notes.txt", "a/"], "no photos under"),
        (["1.jpg", "2.jpg"], r"not in class folders.*data\.labels=TABLE"),
        (["train/1.jpg", "test/2.jpg", "train.csv"], r"data\.labels=.*train\.csv"),
        (["a/1.jpg", "b/1.jpg", "test/a/1.jpg"], "folder named train"),
    ],
)
def test_a_folder_that_cannot_be_read_as_classes_says_what_to_do(tmp_path, paths, message):
    with pytest.raises(UserError, match=message):
        index(make(tmp_path / "set", *paths))


def test_an_archive_and_columns_without_a_table_are_explained(tmp_path):
    make(tmp_path, "set.zip", "a/1.jpg")
    with pytest.raises(UserError, match="unpack"):
        index(tmp_path / "set.zip")
    with pytest.raises(UserError, match=r"data\.labels"):
        index(tmp_path, columns={"label": "disease"})


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not allow such names")
def test_a_name_that_is_not_utf8_is_refused_by_name(tmp_path):
    with pytest.raises(UserError, match=r"mildi\\xfa/1\.jpg.*Rename"):
        index(make(tmp_path, os.fsdecode(b"mildi\xfa/1.jpg")))


@pytest.mark.parametrize(("module", "limit"), [(walk, "MAX_PHOTOS"), (classes, "MAX_CLASSES")])
def test_limits_are_refused(tmp_path, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 2)
    assert len(index(make(tmp_path, "a/1.jpg", "b/1.jpg")).entries) == 2
    with pytest.raises(UserError, match="limit"):
        index(make(tmp_path, "c/1.jpg"))


def test_find_photos_keeps_the_order_of_its_arguments(tmp_path):
    make(tmp_path, "z.txt", "rust/b.jpg", "rust/a/c.png", *CLUTTER)
    found = find_photos([tmp_path / "z.txt", tmp_path / "rust"])
    assert list(found) == [tmp_path / name for name in ("z.txt", "rust/a/c.png", "rust/b.jpg")]
    assert list(find_photos([tmp_path / "absent"])) == [tmp_path / "absent"]


names = st.from_regex(r"[a-c1é<=&][a-c01é&,\[]{0,3}", fullmatch=True).filter(
    lambda name: not part_named(name)
)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    classes=st.lists(names, min_size=2, max_size=4, unique_by=class_key),
    files=st.lists(
        st.sampled_from(["1.jpg", "2.PNG", "sub/1.jpg", "sub/deep/3.webp"]), min_size=1, unique=True
    ),
    wrapper=st.sampled_from(["", "zip/", "zip/inner/"]),
    splits=st.sampled_from([[None], ["train", "test"], ["train", "val", "test"]]),
    order=st.randoms(),
)
def test_every_photo_is_listed_once_with_its_class_whatever_the_file_order(
    classes, files, wrapper, splits, order
):
    expected = [
        Entry(f"{wrapper}{f'{part}/' if part else ''}{label}/{file}", label, split=part)
        for part in splits
        for label in classes
        for file in files
    ]
    order.shuffle(expected)
    with tempfile.TemporaryDirectory() as folder:
        listing = index(make(Path(folder), *(entry.path for entry in expected), *CLUTTER))
    assert list(listing.entries) == sorted(expected, key=lambda entry: entry.path)
