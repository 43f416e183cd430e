"""The table that `review` lays out reads back as the set that it was made from, whatever form that had."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phytolab.data.demo import draw_leaf
from phytolab.data.index.layouts import index
from phytolab.data.index.listing import class_key, tidy
from phytolab.data.index.source import Source
from phytolab.data.index.worksheet import worksheet
from phytolab.errors import UserError
from phytolab.evaluation.reviewed import review_note, review_record
from phytolab.output.files import write_csv

PATHS = [f"{number}.jpg" for number in range(6)]
KINDS = ["rust", "scab"] * 3
TABLES = {
    "own headers": (
        {"id": list("012345"), "disease": KINDS, "plant": list("aabb c"), "kfold": list("121212")},
        {"columns": {"label": "disease", "group": "plant"}},
    ),
    "one-hot": ({"file": PATHS, "rust": list("101010"), "scab": list("010101")}, {}),
    "renamed": (
        {"path": PATHS, "label": [*KINDS[:4], "Leaf rust", "junk"]},
        {"classes": {"Leaf rust": "rust", "junk": None}},
    ),
    "tags in columns": ({"path": PATHS, "rust": [*"10110", ""], "scab": [*"01100", ""]}, {}),
    "tags in one": ({"path": PATHS, "seen": ["rust", "scab", "rust scab", "healthy", "", "rust"]}, {}),
    "combinations": (
        {"path": PATHS, "rust": list("101100"), "scab": list("011000")},
        {"label_from": "combinations"},
    ),
    "grades and amounts": (
        {"path": PATHS, "score": ["low", "high", "none"] * 2, "loss": ["-1,5", "2", "", "4", "5", "6"]},
        {"columns": {"grade": "score", "amount": "loss"}, "grades": ["none", "low", "high"]},
    ),
    "a split before folds": (
        {"path": PATHS, "label": KINDS, "split": ["Train"] * 4 + ["valid"] * 2, "fold": list("012012")},
        {},
    ),
    "folds before a split": (
        {"path": PATHS, "label": KINDS, "split": ["train"] * 4 + ["test"] * 2, "fold": list("012012")},
        {"columns": {"fold": "fold"}},
    ),
    "sites": ({"path": PATHS, "label": KINDS, "farm": list("nnsshh")}, {"columns": {"site": "farm"}}),
    "named folds": ({"path": PATHS, "label": KINDS, "fold": list("nnsshh")}, {}),
}


@pytest.fixture(scope="module")
def photos(leaves, tmp_path_factory):
    root = tmp_path_factory.mktemp("set") / "photos"
    root.mkdir()
    for name, photo in zip(PATHS, leaves.rglob("*.jpg"), strict=False):
        shutil.copy(photo, root / name)
    return root


def source_of(photos, columns, /, **keys):
    pd.DataFrame(columns).to_csv(table := photos.with_name("own.csv"), index=False)
    return Source.of({"root": photos, "labels": table} | keys)


def read_back(root, table, **keys):
    write_csv(saved := root.with_name("saved.csv"), table.columns, table.itertuples(index=False, name=None))
    return index(Source.of({"root": root, "labels": saved} | keys))


@pytest.mark.parametrize(("columns", "keys"), TABLES.values(), ids=TABLES)
def test_it_needs_no_keys_and_a_new_photo_gets_a_place(photos, columns, keys):
    source = source_of(photos, columns, **keys)
    own = index(source)
    sheet = worksheet(own, source.grades, ["../new/0.jpg"], "june")
    for place in sheet.places:
        sheet.table.loc["../new/0.jpg", list(place.headers)] = sheet.table.loc["0.jpg", list(place.headers)]
    read = read_back(photos, sheet.table)
    new, *old = read.entries
    assert (tuple(old), read.targets) == (own.entries, own.targets)
    assert (new.path, new.cells) == ("../new/0.jpg", old[0].cells)
    assert new.split == old[0].split
    assert new.fold == ("june" if old[0].fold == "n" else old[0].fold)
    assert new.site == (old[0].site and "june")
    assert [(entry.path, any(entry.cells)) for entry in read.review.originals] == [(new.path, False)]
    assert worksheet(read, ()).table.to_dict() == sheet.table.to_dict()


def test_a_split_that_the_folders_gave_becomes_a_column(photos, tmp_path):
    for path, kind, part in zip(PATHS, KINDS, ["train", "train", "val", "val", "test", "test"], strict=True):
        (tmp_path / "set" / part / kind).mkdir(parents=True)
        shutil.copy(photos / path, tmp_path / "set" / part / kind)
    own = index(Source(tmp_path / "set"))
    assert read_back(tmp_path / "set", worksheet(own, ()).table).entries == own.entries


def test_columns_that_the_run_did_not_use_can_be_trained_on_later(photos):
    columns = {"path": PATHS, "stress": [*KINDS[:5], ""], "severity": list("012012")}
    source = source_of(photos, columns, columns={"label": "stress"})
    table = worksheet(index(source), ()).table
    table.loc["0.jpg", "stress"] = "scab"
    read = read_back(photos, table, columns={"label": "stress", "grade": "severity"})
    assert [entry.cells for entry in read.entries[::5]] == [("scab", "0"), ("", "2")]
    assert [entry.cells for entry in read.review.originals] == [("rust", "0")]


@settings(max_examples=25)
@given(
    st.lists(
        st.text("ab ;,+='\"é[]", min_size=1).map(tidy).filter(bool),
        min_size=6,
        max_size=6,
        unique_by=class_key,
    )
)
def test_any_name_of_a_class_comes_back(photos, names):
    own = index(source_of(photos, {"path": PATHS, "label": KINDS}))
    entries = tuple(replace(entry, label=name) for entry, name in zip(own.entries, names, strict=True))
    assert read_back(photos, worksheet(replace(own, entries=entries), ()).table).entries == entries


def test_the_original_labels_are_scored_though_the_review_emptied_a_class(photos):
    table = worksheet(index(source_of(photos, {"path": PATHS, "label": [*KINDS[:5], "rare"]})), ()).table
    table.loc[["4.jpg", "5.jpg"], "label"] = "scab"
    table.iloc[0, -1] = "dropped"
    read = read_back(photos, table, classes={"scab": "black spot"})
    labels = [entry.label for entry in read.entries]
    chances = {f"p_{name}": [float(label == name) for label in labels] for name in set(labels)}
    answers = {"path": PATHS[1:], "label": labels, "predicted": labels} | chances
    record = review_record(read.review, answers)
    scores = {
        "photos": 5,
        "accuracy": 1,
        "balanced_accuracy": 1,
        "baseline_accuracy": 0.8,
        "classes_present": 2,
    }
    assert record["review"]["original"]["accuracy"] == 3 / 5
    assert review_note([scores | record], read.targets).startswith("2 labels were changed in review, 1 photo")


def test_a_table_from_a_later_release_is_refused(photos):
    table = worksheet(index(source_of(photos, {"path": PATHS, "label": KINDS})), ()).table
    with pytest.raises(UserError, match="Upgrade phytolab"):
        read_back(photos, table.rename(columns=lambda header: header.replace('"format": 1', '"format": 2')))
    with pytest.raises(UserError, match="is damaged"):
        read_back(photos, table.rename(columns=lambda header: header.removesuffix("}")))


def test_evaluate_gives_the_figure_on_the_original_labels_too(phytolab, trained, tmp_path):
    (root := tmp_path / "set").mkdir()
    for number, path in enumerate(PATHS):
        draw_leaf({"rust": 1}, 96, np.random.default_rng([7, number])).save(root / path)
    table = worksheet(index(source_of(root, {"path": PATHS, "label": ["mosaic", "rust"] * 3})), ()).table
    read_back(root, table.assign(label=["mosaic", *["rust"] * 5]))
    said = phytolab(
        "evaluate", trained.folder, root, "--labels", tmp_path / "saved.csv", "--out", tmp_path / "out"
    )
    answers = pd.read_csv(tmp_path / "out" / "predictions.csv")
    original = json.loads((tmp_path / "out" / "metrics.json").read_text())["review"]["original"]
    assert original["accuracy"] == (answers["predicted"] == ["mosaic", "rust"] * 3).mean()
    assert original["per_class"]["mosaic"]["support"] == 3
    assert "2 labels were changed in review" in said.output
