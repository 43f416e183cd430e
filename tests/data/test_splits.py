"""The protocols keep groups whole, classes present, and held-out photos out of every choice."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import StratifiedGroupKFold

from phytolab.data.splitting.splits import SplitPlan, protocol_of, split
from phytolab.errors import UserError

PLAN = SplitPlan(protocol="grouped", fold=0, folds=5, validation=0.15, seed=0, copies=3, refold=False)


def photos(**classes):
    """A photo table from each class's group sizes."""
    rows = [
        (f"{label}/{group:05}_{photo}.jpg", label, f"{label}{group}")
        for label, sizes in classes.items()
        for group, size in enumerate(sizes)
        for photo in range(size)
    ]
    return pd.DataFrame(rows, columns=["path", "label", "group"])


def roles(table, **changes):
    return split(table, replace(PLAN, **changes)).set_index("path")["role"]


def with_column(name, values):
    """Two classes of 30 pairs each, the pairs taking `values` in turn."""
    table = photos(a=[2] * 30, b=[2] * 30)
    return table.assign(**{name: np.resize(np.repeat(values, 2), len(table))})


@st.composite
def photo_tables(draw):
    """Classes of uneven groups, where one photo may have strayed into a group of another class."""
    sizes = st.lists(st.sampled_from([1, 1, 2, 3, 25]), min_size=4, max_size=12)
    table = photos(
        **{f"c{n}": groups for n, groups in enumerate(draw(st.lists(sizes, min_size=2, max_size=4)))}
    )
    if draw(st.booleans()):
        table.loc[len(table)] = ["c1/stray.jpg", "c1", draw(st.sampled_from(["c00", "c01"]))]
    return table


@settings(max_examples=30, derandomize=True, deadline=None)
@given(photo_tables(), st.integers(2, 4), st.integers(0, 99), st.sampled_from(["grouped", "random"]))
def test_each_photo_is_held_out_once_and_every_part_has_every_class(table, folds, seed, protocol):
    held_out = []
    for fold in range(folds):
        result = split(table, replace(PLAN, protocol=protocol, fold=fold, folds=folds, seed=seed))
        assert sorted(result["path"]) == sorted(table["path"])
        if protocol == "grouped":
            assert (result.groupby("group")["role"].nunique() == 1).all()
        classes = result.groupby("role")["label"].nunique()
        assert classes["train"] == classes["test"] == table["label"].nunique()
        if folds == 4:
            assert classes["val"] == classes["train"]
        held_out += list(result["path"][result["role"] == "test"])
    assert sorted(held_out) == sorted(table["path"])


@settings(max_examples=25, derandomize=True, deadline=None)
@given(photo_tables(), st.integers(0, 99), st.sampled_from(["grouped", "random", "paper"]))
def test_the_split_is_the_same_whatever_the_order_of_files_or_the_names_of_groups(table, seed, protocol):
    shuffled = table.sample(frac=1, random_state=seed)
    shuffled["group"] = shuffled["group"].factorize()[0].astype(str)
    assert roles(shuffled, protocol=protocol, folds=4).equals(roles(table, protocol=protocol, folds=4))


def test_the_seed_changes_the_split():
    table = photos(a=[1] * 50, b=[2] * 50)
    assert not roles(table, seed=1).equals(roles(table))


def test_folds_are_as_even_as_scikit_learns_and_validation_is_near_its_share():
    rng = np.random.default_rng(0)
    table = photos(a=rng.geometric(0.2, 200), b=rng.geometric(0.1, 60), c=rng.geometric(0.5, 40))
    results = [split(table, replace(PLAN, fold=fold)) for fold in range(5)]
    ours = pd.DataFrame([result["label"][result["role"] == "test"].value_counts() for result in results])
    reference = StratifiedGroupKFold(5).split(table, table["label"], table["group"])
    theirs = pd.DataFrame([table["label"].iloc[rows].value_counts() for _, rows in reference])
    assert (ours.max() - ours.min() <= (theirs.max() - theirs.min())[ours.columns]).all()
    counts = pd.crosstab(results[0]["label"], results[0]["role"])
    np.testing.assert_allclose(counts["val"] / (counts["val"] + counts["train"]), 0.15, atol=0.02)


def test_groups_that_all_mix_classes_still_spread_every_class():
    table = photos(a=[3] * 10, b=[1] * 10, rare=[1] * 5)
    table["group"] = table["group"].str[-1]
    for fold in range(5):
        result = split(table, replace(PLAN, fold=fold))
        assert (result.groupby("role")["label"].nunique() == 3).all()
        assert (result.groupby("group")["role"].nunique() == 1).all()


def test_50_000_photos_split_in_proportion():
    counts = roles(photos(a=[1] * 30_000, b=[4] * 5_000)).value_counts()
    assert counts.to_dict() == {"train": 34_000, "test": 10_000, "val": 6_000}


def test_random_ignores_groups():
    result = split(photos(a=[50], b=[50]), replace(PLAN, protocol="random"))
    assert result["role"].value_counts().to_dict() == {"train": 68, "test": 20, "val": 12}


def test_paper_enlarges_and_then_splits_into_the_papers_counts():
    table = photos(a=[152], b=[69], c=[107], d=[102], e=[102])
    result = split(table, replace(PLAN, protocol="paper"))
    assert result["role"].value_counts().to_dict() == {"train": 1702, "test": 426}
    assert list(result["copy"]) == [0, 1, 2, 3] * 532
    assert (result.groupby("path")["role"].nunique() == 2).mean() > 0.5


def test_fold_none_holds_nothing_out_and_needs_no_group_per_fold():
    assert roles(photos(a=[1] * 20, b=[4, 4]), fold=None).value_counts().to_dict() == {"train": 21, "val": 7}


def test_a_given_split_is_honoured_and_the_final_model_trains_on_its_test_part():
    table = with_column("split", ["train", "train", "val", "test"])
    assert protocol_of(table, PLAN) == "given"
    assert list(roles(table)) == list(table["split"])
    assert list(roles(table, fold=None)) == list(table["split"].replace("test", "train"))


def test_validation_photos_never_stand_in_for_a_held_out_part_that_is_lost():
    with pytest.raises(UserError, match="held-out part"):
        split(with_column("split", ["train", "train", "val"]), PLAN)


def test_with_two_given_parts_validation_is_cut_by_group_from_the_first():
    result = split(with_column("split", ["train", "train", "test"]), PLAN)
    assert list(result["role"] == "test") == list(result["split"] == "test")
    assert (result["role"] == "val").sum() == 12
    assert (result.groupby("group")["role"].nunique() == 1).all()


@pytest.mark.parametrize(("column", "values"), [("split", ["test", "train", "train"]), ("fold", [0, 1, 2])])
def test_held_out_labels_and_groups_do_not_sway_training_or_validation(column, values):
    table = with_column(column, values)
    held_out = table[column] == values[0]
    changed = table.assign(
        label=table["label"].mask(held_out, "b"), group=table["group"].mask(held_out, "one farm")
    )
    assert roles(changed).equals(roles(table))


@pytest.mark.parametrize(
    ("first", "asked", "held_out"), [(0, 0, 0), (0, 2, 2), (1, 1, 1), (1, 3, 3), (1, 0, 3)]
)
def test_given_folds_keep_their_numbers(first, asked, held_out):
    table = with_column("fold", [first, first + 1, first + 2])
    assert list(roles(table, fold=asked) == "test") == list(table["fold"] == held_out)


@pytest.mark.parametrize(("column", "values"), [("split", ["train", "test"]), ("fold", [0, 1])])
def test_refold_ignores_what_was_given(column, values):
    table = with_column(column, values)
    assert protocol_of(table, replace(PLAN, refold=True)) == "grouped"
    assert roles(table, refold=True, fold=3).equals(roles(table.drop(columns=column), fold=3))


@pytest.mark.parametrize(
    ("table", "changes", "message"),
    [
        (photos(rust=[1] * 9), {}, "only one class, 'rust'"),
        (photos(a=[1] * 9, rust=[9] * 3), {}, r"'rust' has 27 in 3 groups.*split\.folds=3.*protocol=random"),
        (photos(a=[1] * 9, rust=[1]), {}, r"5 photos in each class, but 'rust' has 1\. Add photos"),
        (photos(a=[5], b=[5]), {"fold": None}, "Nothing is left to validate on"),
        (photos(a=[1] * 9, b=[1] * 9), {"fold": 5}, "numbered 0 to 4"),
        (with_column("split", ["train", "test"]), {"fold": 1}, r"fixed split.*split\.refold=true"),
        (with_column("split", ["train", "test"]), {"protocol": "random"}, r"split\.refold=true"),
        (with_column("fold", [1, 2]), {"fold": 3}, "no fold 3; it has 1, 2"),
        (with_column("split", ["train"] * 30 + ["test"] * 30), {}, "No training photo is labelled 'b'"),
    ],
)
def test_a_split_that_cannot_be_made_names_the_cause_and_the_way_out(table, changes, message):
    with pytest.raises(UserError, match=message):
        roles(table, **changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"protocol": "gruoped"}, "Did you mean grouped"),
        ({"folds": 1}, r"split\.folds"),
        ({"fold": -1}, "fold is a whole number"),
        ({"validation": 0.0}, r"split\.validation"),
        ({"protocol": "paper", "fold": None}, "cannot take fold=none"),
    ],
)
def test_a_plan_checks_its_values(changes, message):
    with pytest.raises(UserError, match=message):
        replace(PLAN, **changes)


@settings(max_examples=20)
@given(st.integers(0, 2**32 - 1), st.sampled_from(["group", "split", "fold"]))
def test_no_family_of_copies_is_in_two_parts_and_the_held_out_part_is_untouched(seed, column):
    random, table = np.random.default_rng(seed), photos(a=[2] * 30, b=[2] * 30)
    values = {"group": table["group"], "split": ["train"] * 4 + ["val", "test"], "fold": range(5)}[column]
    table[column] = values if column == "group" else random.choice(values, len(table))
    table["copies"] = random.integers(300, size=len(table))

    result, kept = split(table, PLAN), split(table, replace(PLAN, keep_copies=True))

    used = result[result["role"] != "dropped"]
    assert (used.groupby("copies")["role"].nunique() == 1).all()
    assert (used.groupby("group")["role"].nunique() == 1).all()
    assert (result["role"] == "test").equals(kept["role"] == "test")
    assert "dropped" not in set(kept["role"])
    for row in result[result["role"] == "dropped"].itertuples():
        [scored] = used[used["path"] == row.reason.split()[-1]].itertuples()
        assert scored.role != "train" and (scored.copies == row.copies or scored.group == row.group)
