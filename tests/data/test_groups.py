"""Identical files, names and capture times make groups."""

import shutil
from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phytolab.data.grouping.groups import find_groups
from phytolab.data.photo_set import Source, survey_photos
from phytolab.data.survey import Survey
from phytolab.runs import Run


def facts(count, **columns):
    names = [f"leaf{number:04}.jpg" for number in range(count)]
    usual = {"path": names, "digest": names, "label": "a", "problem": "", "taken": np.nan, "camera": ""}
    return pd.DataFrame(usual | columns)


def grouped(table):
    blank = np.zeros((len(table), 16, 16, 3), np.uint8)
    survey = Survey(table.drop(columns="label").reset_index(drop=True), blank)
    return find_groups(survey, table["label"].tolist())


def test_identical_files_are_copies_whatever_their_labels():
    groups = grouped(facts(4, digest=list("xyxz"), label=list("aabb")))
    assert groups.copies.tolist() == groups.related.tolist() == [0, 1, 0, 2]


def test_unreadable_files_are_not_copies_of_each_other():
    assert grouped(facts(2, digest="", problem="empty file")).related.tolist() == [0, 1]


def test_a_burst_is_shots_of_one_camera_at_most_ten_seconds_apart():
    groups = grouped(facts(7, taken=[0, 10, 20, 31, np.nan, np.nan, 32], camera=list("xxxxxxy")))
    assert groups.related.tolist() == [0, 0, 0, 1, 2, 3, 4]
    assert len(set(groups.copies)) == 7


def test_a_long_chain_stays_whole_in_a_class_that_can_spare_it():
    groups = grouped(facts(200, taken=[*range(0, 200, 5), *range(1000, 17000, 100)]))
    assert len(set(groups.related[:40])) == 1
    assert not groups.cut.any()


def test_a_chain_that_would_swallow_a_class_is_cut_at_its_longest_pauses():
    groups = grouped(facts(100, taken=np.cumsum([9, *[1] * 9] * 10).astype(float)))
    assert groups.related.tolist() == np.repeat(range(10), 10).tolist()
    assert groups.cut.all()


def test_one_time_on_every_photo_does_not_swallow_a_class():
    assert len(set(grouped(facts(120, taken=0.0, label=["a", "b"] * 60)).related)) >= 10


def test_no_training_photo_is_the_next_shot_of_a_scored_one_across_a_cut(phytolab, tiny, leaves, tmp_path):
    for label in ("healthy", "rust"):
        (folder := tmp_path / "photos" / label).mkdir(parents=True)
        for second, photo in enumerate(sorted((leaves / label).iterdir())):
            shutil.copy(photo, folder / f"IMG_20240101_{12 + (label == 'rust')}00{2 * second:02}.jpg")
    phytolab("train", *tiny, f"data.root={tmp_path / 'photos'}", f"output_dir={tmp_path / 'run'}")
    split = Run(tmp_path / "run").split
    assert split["group"].nunique() >= 20
    for _, shots in split.groupby("label"):
        neighbours = set(map(frozenset, pairwise(shots["role"])))
        assert {"dropped", "train"} in neighbours
        assert not neighbours & set(map(frozenset, combinations(["train", "val", "test"], 2)))


def test_cutting_a_chain_keeps_copies_together():
    table = facts(60, taken=np.arange(60) * 5.0)
    table.loc[59, "digest"] = table.loc[0, "digest"]
    related = grouped(table).related
    assert related[0] == related[59]
    assert len(set(related)) >= 10


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.integers(0, 12), st.integers(0, 60), st.sampled_from("ab")), min_size=1), st.data()
)
def test_the_order_of_the_files_changes_nothing(photos, data):
    gaps, contents, labels = zip(*photos, strict=True)
    table = facts(len(photos), taken=np.cumsum(gaps, dtype=float), digest=map(str, contents), label=labels)
    order = data.draw(st.permutations(range(len(table))))
    assert grouped(table.iloc[order]).related.tolist() == grouped(table).related[order].tolist()


@pytest.mark.slow
def test_chili_keeps_the_reference_groups_whole(shared):
    found = survey_photos(Source(shared / "chili")).table
    both = pd.read_csv(shared / "chili-folds.csv").merge(found, on="path", suffixes=("_reference", ""))
    assert both.groupby("group_reference")["group"].nunique().max() == 1
    assert both["group"].nunique() >= 0.95 * both["group_reference"].nunique()
