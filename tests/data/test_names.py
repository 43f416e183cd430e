"""Names join what a tool or a person named as one photo, and never a counter."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phytolab.data.grouping.names import crops_of_one_shot, named_copies

HASH = "0123456789abcdef" * 2


def joined(families):
    return sorted(sorted(family) for family in families if len(family) > 1)


def test_crops_join_their_shot_across_classes():
    paths = ["a/IMG_1234_1.JPG", "b/IMG_1234_2.jpg", "a/IMG_1234.jpg", "a/IMG_1235_1.jpg", "b/DSC00042-1.jpg"]
    assert joined(crops_of_one_shot([*paths, "b/DSC00042-3.jpg"])) == [[0, 1, 2], [4, 5]]


@pytest.mark.parametrize(
    "pattern",
    [
        "{}_{:04}_{:04}_{:04}_{:04}",
        "leaf{}-{}-{}-{}-{}",
        "2023_09_16_{}_x{}_y{}_w{}_h{}",
        "{}_{}_{}_{}_{}_jpg.rf.0a1b",
    ],
)
@given(st.lists(st.tuples(st.integers(1, 5), *[st.integers(0, 4000)] * 2, *[st.integers(100, 999)] * 2)))
def test_crops_named_by_their_box_join_their_leaf(pattern, crops):
    paths = [f"{'ab'[row % 2]}/{pattern.format(*crop)}.jpg" for row, crop in enumerate(crops)]
    leaves = [[row for row, crop in enumerate(crops) if crop[0] == leaf] for leaf in range(1, 6)]
    assert joined(crops_of_one_shot(paths)) == joined(leaves)


def test_parts_that_are_called_crops_join_their_leaf():
    paths = ["a/leaf7_crop1.jpg", "a/leaf8_crop1.jpg", "b/leaf7_crop_2.jpg", "b/leaf7.jpg", "b/leaf9.jpg"]
    assert joined(crops_of_one_shot(paths)) == [[0, 2, 3]]


def test_an_edit_that_says_so_in_its_name_joins_its_original():
    paths = [
        "color/a/RS_7557.JPG",
        "segmented/a/RS_7557_final_masked.jpg",
        "segmented/a/RS_7_final_masked.jpg",
    ]
    assert joined(named_copies(paths, ["a"] * 3)) == [[0, 1]]


@pytest.mark.parametrize(
    "pattern",
    [
        "healthy_train_{}",
        "IMG_{}",
        "{}",
        "aug_0_{}",
        "class1_{}",
        "rust_2023_{}",
        "IMG_20230916_{}",
        "leaf ({})",
        "rust_crop_{}",
        "plot_1_2_3_{}",
        "2023_09_16_12_30_45_{}",
        "2023_09_16_1230_{}",
        "cam1_16_09_2023_{}",
    ],
)
@pytest.mark.parametrize(("count", "others"), [(8, []), (150, ["a/other.jpg"])])
def test_a_counter_joins_nothing(pattern, count, others):
    paths = [f"a/{pattern.format(number)}.jpg" for number in range(count)] + others
    assert joined(crops_of_one_shot(paths)) == joined(named_copies(paths, ["a"] * len(paths))) == []


def test_roboflow_exports_join_across_the_split():
    paths = [f"train/a/7_jpg.rf.{HASH}.jpg", f"test/a/7_jpg.rf.{HASH[::-1]}.jpg", "train/a/7.jpg"]
    assert joined(named_copies([*paths, f"train/a/8_jpg.rf.{HASH}.jpg"], ["a", "", "a", "a"])) == [[0, 1, 2]]


@pytest.mark.parametrize("folders", [("a", "b"), ("images", "images")])
def test_one_name_in_two_classes_is_two_photos(folders):
    paths = [f"{folder}/1_jpg.rf.{HASH}{number}.jpg" for number, folder in enumerate(folders)]
    assert joined(named_copies(paths, ["a", "b"])) == []
