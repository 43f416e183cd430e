"""Holding out sites: nothing of one is learned from, and no training site is spent on validation."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phytolab.data.splitting.folds import all_folds
from phytolab.data.splitting.splits import SplitPlan, protocol_of, split
from phytolab.errors import UserError

PLAN = SplitPlan(protocol="sites", fold=0, folds=5, validation=0.15, seed=0, copies=3, refold=False)


def farms(names, groups=12):
    """Each has as many pairs of photos, of two classes."""
    rows = [
        (f"{site}/{group}_{photo}.jpg", "ab"[group % 2], f"{site}/{group}", site)
        for site in names
        for group in range(groups)
        for photo in range(2)
    ]
    table = pd.DataFrame(rows, columns=["path", "label", "group", "site"])
    return table.assign(related=table["group"], copies=range(len(table)))


def sites_in(table, role, **changes):
    result = split(table, replace(PLAN, **changes))
    return set(result["site"][result["role"] == role])


def folds_of(table, **changes):
    return all_folds(SimpleNamespace(table=table), replace(PLAN, **changes))


@pytest.mark.parametrize(
    ("names", "folds", "held_out"),
    [
        (["plot 10", "plot 2", "Hill"], [0, 1, 2], ["Hill", "plot 2", "plot 10"]),
        (["North", "south"], ["south", "north"], ["south", "North"]),
        (["2023", "2024"], [0, 1, 2024], ["2023", "2024", "2024"]),
        (["1", "2", "3"], [0, 1, 2, 3], ["3", "1", "2", "3"]),
    ],
)
def test_a_fold_is_a_sites_name_or_its_number(names, folds, held_out):
    assert [sites_in(farms(names), "test", fold=fold) for fold in folds] == [{name} for name in held_out]


@settings(max_examples=25)
@given(st.lists(st.integers(1, 6), min_size=1, max_size=5), st.integers(0, 99), st.booleans())
def test_validation_takes_groups_and_never_a_whole_site(sizes, seed, grouped_by_site):
    table = pd.concat(
        [farms(["held"]), farms(["large"]), *(farms([f"s{n}"], k) for n, k in enumerate(sizes))]
    )
    table = table.assign(copies=range(len(table)), group=table["site" if grouped_by_site else "group"])
    result = split(table, replace(PLAN, fold="held", seed=seed, validation=0.5))
    assert list(result["role"] == "test") == list(result["site"] == "held")
    assert set(result["site"][result["role"] == "train"]) == set(table["site"]) - {"held"}
    assert set(result["role"]) == {"train", "val", "test"}
    assert (result.groupby("related")["role"].nunique() == 1).all()


def test_two_spellings_of_a_farm_are_held_out_together():
    result = split(farms(["North", "north", "west"]), PLAN)
    assert list(result["site"][result["role"] == "test"]) == ["North"] * 48


def test_a_copy_on_another_site_leaves_training():
    table = farms(["east", "west"])
    table.loc[table["path"].isin(["east/0_0.jpg", "west/4_1.jpg"]), ["copies", "related"]] = -1, "copied"
    dropped = split(table, PLAN).query("role == 'dropped'")
    assert dropped[["path", "reason"]].to_numpy().tolist() == [
        ["west/4_1.jpg", "a copy of the held-out photo east/0_0.jpg"]
    ]
    parts = folds_of(table)
    assert set(parts.dropped) == {"east/0_0.jpg", "west/4_1.jpg"}
    assert not parts.optimistic
    assert folds_of(table, keep_copies=True).optimistic


def test_the_held_out_site_may_have_a_class_of_its_own_and_its_labels_sway_nothing():
    table = farms(["east", "west"])
    changed = table.assign(label=table["label"].mask(table["site"] == "east", "blight"))
    assert split(changed, PLAN)["role"].equals(split(table, PLAN)["role"])


def test_sites_take_the_place_of_given_folds_and_folds_with_names_are_sites():
    table = farms(["east", "west"])
    assert sites_in(table.assign(fold=np.arange(len(table)) % 5), "test", fold=1) == {"west"}
    named, usual = table.rename(columns={"site": "fold"}), replace(PLAN, protocol="grouped", fold="west")
    assert protocol_of(named, usual) == "sites"
    assert split(named, usual)["role"].equals(split(table, replace(PLAN, fold=1))["role"])


@pytest.mark.parametrize(("sites", "folds", "expected"), [(2, 5, 2), (10, 5, 10), (60, 5, 5), (12, 12, 12)])
def test_fit_scores_every_site_unseen_in_a_bounded_number_of_folds(sites, folds, expected):
    parts = folds_of(farms(map(str, range(sites)), groups=8), folds=folds)
    site, group = parts.table["site"], parts.table["group"]
    assert (len(parts.folds), len(parts.grouped)) == (expected, 5)
    for division in parts.folds, parts.grouped:
        assert (sum(fold.held_out for fold in division) == 1).all()
        assert {len(fold.inner) for fold in division} == {4}
    for fold in parts.folds:
        assert set(site[fold.training]).isdisjoint(site[fold.held_out])
        for inner in fold.inner:
            assert ((inner.training | inner.held_out) == fold.training).all()
            assert set(group[inner.training]).isdisjoint(group[inner.held_out])
            assert site[inner.training].nunique() >= 0.9 * site[fold.training].nunique()


@pytest.mark.parametrize(
    ("table", "changes", "message"),
    [
        (farms("xy").drop(columns="site"), {}, r"data\.columns\.site=farm"),
        (farms("x"), {}, "every photo is of 'x'"),
        (farms(["x", "y", ""]), {}, "no site is given for /0_0.jpg"),
        (
            farms(["east", "west"]),
            {"fold": "wets"},
            "'east', 'west', or a number from 0 to 1. Did you mean west",
        ),
        (farms("xy"), {"fold": 2}, "fold=2 is no site"),
        (farms("xy"), {"fold": "x", "protocol": "grouped"}, "Under protocol=sites"),
        (farms("xy").assign(group=list(range(24)) * 2), {}, "Every photo of the other sites is related"),
    ],
)
def test_sites_that_cannot_be_held_out_name_the_cause(table, changes, message):
    with pytest.raises(UserError, match=message):
        split(table, replace(PLAN, **changes))
