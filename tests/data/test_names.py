"""Names join what a tool or a person named as one photo, and never a counter."""

import pytest

from phytolab.data.grouping.names import crops_of_one_shot, roboflow_copies

HASH = "0123456789abcdef" * 2


def joined(families):
    return sorted(sorted(family) for family in families if len(family) > 1)


def test_crops_join_their_shot_across_classes():
    paths = ["a/IMG_1234_1.JPG", "b/IMG_1234_2.jpg", "a/IMG_1234.jpg", "a/IMG_1235_1.jpg", "b/DSC00042-1.jpg"]
    assert joined(crops_of_one_shot([*paths, "b/DSC00042-3.jpg"])) == [[0, 1, 2], [4, 5]]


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
    ],
)
@pytest.mark.parametrize(("count", "others"), [(8, []), (150, ["a/other.jpg"])])
def test_a_counter_joins_nothing(pattern, count, others):
    paths = [f"a/{pattern.format(number)}.jpg" for number in range(count)] + others
    assert joined(crops_of_one_shot(paths)) == joined(roboflow_copies(paths, ["a"] * len(paths))) == []


def test_roboflow_exports_join_across_the_split():
    paths = [f"train/a/7_jpg.rf.{HASH}.jpg", f"test/a/7_jpg.rf.{HASH[::-1]}.jpg", "train/a/7.jpg"]
    assert joined(roboflow_copies([*paths, f"train/a/8_jpg.rf.{HASH}.jpg"], ["a", "", "a", "a"])) == [
        [0, 1, 2]
    ]


@pytest.mark.parametrize("folders", [("a", "b"), ("images", "images")])
def test_one_name_in_two_classes_is_two_photos(folders):
    paths = [f"{folder}/1_jpg.rf.{HASH}{number}.jpg" for number, folder in enumerate(folders)]
    assert joined(roboflow_copies(paths, ["a", "b"])) == []
