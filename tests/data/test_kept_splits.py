"""Known photos stay where they were, new ones fill the gaps, and no tie between them leaks."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phytolab.data.known import earlier_paths
from phytolab.data.splitting.folds import all_folds
from phytolab.data.splitting.kept import FOLD, SITE_FOLD, VALIDATES
from phytolab.data.splitting.splits import SplitPlan, split
from phytolab.errors import UserError

PLAN = SplitPlan(protocol="grouped", fold=0, folds=5, validation=0.2, seed=0, copies=0, refold=False)


def photos(count, prefix="old"):
    paths = [f"{prefix}{number:03}" for number in range(count)]
    return pd.DataFrame({"path": paths, "label": np.resize(["a", "b"], count), "group": paths})


def folds_of(table, plan=PLAN):
    return all_folds(SimpleNamespace(table=table), plan).folds


def fold_by_path(table, plan=PLAN):
    paths = table["path"].sort_values().to_numpy()
    return {path: fold.parts.plan.fold for fold in folds_of(table, plan) for path in paths[fold.held_out]}


@settings(max_examples=5)
@given(st.integers(0, 10**6))
def test_any_growth_moves_nobody_and_leaks_nothing(seed):
    random, old = np.random.default_rng(seed), photos(60)
    before = fold_by_path(old)
    table = pd.concat([old.sample(54, random_state=random), photos(20, "new")], ignore_index=True)
    table.loc[random.choice(54, 5), "label"] = "a"
    for bridge in random.choice(range(54, 74), 6):  # each ties itself to any two photos
        tied = table["group"][[bridge, *random.choice(74, 2)]]
        table.loc[table["group"].isin(tied), "group"] = tied.iloc[0]
    table = table.assign(**{FOLD: table["path"].map(before)}).sort_values("path", ignore_index=True)

    after = fold_by_path(table)
    assert sorted(after) == list(table["path"])
    assert all(after[path] == before[path] for path in after.keys() & before.keys())
    for _, group in table.groupby("group"):
        assert (
            set(group["path"].map(after)) == set(group[FOLD].dropna())
            or group["path"].map(after).nunique() == 1
        )
    for cut in (cut for fold in folds_of(table) for cut in (fold, *fold.inner)):
        assert not set(table["group"][cut.training]) & set(table["group"][cut.held_out])


def test_new_photos_even_out_the_folds_class_by_class():
    before = fold_by_path(old := photos(50))
    thinned = old[old["path"].map(before).ne(3) | old["label"].eq("b")]
    table = pd.concat([thinned, photos(5, "new").assign(label="a"), photos(10, "other").assign(label="c")])
    table = table.assign(**{FOLD: table["path"].map(before)})
    counts = pd.crosstab(table["path"].map(fold_by_path(table)).to_numpy(), table["label"].to_numpy())
    assert counts.to_numpy().tolist() == [[5, 5, 2]] * 5


def test_a_fold_that_has_lost_all_its_photos_is_refused():
    table = (old := photos(50)).assign(**{FOLD: old["path"].map(fold_by_path(old))})
    with pytest.raises(UserError, match="had in fold 0 is gone"):
        split(table[table[FOLD] != 0], PLAN)


def test_the_validation_part_is_kept_and_topped_up():
    before = split(old := photos(100), PLAN).set_index("path")["role"]
    table = pd.concat([old, photos(50, "new")], ignore_index=True)
    kept = {FOLD: fold_by_path(old), VALIDATES: before.eq("val").astype(float)}
    after = split(table.assign(**{name: table["path"].map(own) for name, own in kept.items()}), PLAN)
    assert after.set_index("path")["role"][before.index].equals(before)
    assert after.groupby(["role", "label"]).size().tolist() == [15, 15, 48, 48, 12, 12]


def test_sites_that_share_a_fold_stay_in_it():
    plan = replace(PLAN, protocol="sites")
    old = photos(72).assign(site=np.repeat([f"farm {number}" for number in range(12)], 6))
    before = fold_by_path(old, plan)
    new = photos(18, "new").assign(site=np.repeat(["a new farm", "farm 3", "farm 7"], 6))
    table = pd.concat([old, new], ignore_index=True)
    after = table["path"].map(fold_by_path(table.assign(**{SITE_FOLD: table["path"].map(before)}), plan))
    assert list(after[:72]) == list(old["path"].map(before))
    assert after.groupby(table["site"]).nunique().max() == 1


def test_a_photo_is_known_by_its_content_and_then_by_its_path():
    def table(**digests):
        return pd.DataFrame({"path": list(digests), "digest": list(digests.values())})

    earlier = table(one="a", two="b", twin="b", edited="c", gone="d")
    later = table(one="new", renumbered="a", third="b", twin="b", fourth="b", edited="e")
    assert list(earlier_paths(earlier, later).fillna("")) == ["", "one", "two", "twin", "", ""]
    assert list(earlier_paths(earlier, later, edited=True).fillna("")) == [
        "",
        "one",
        "two",
        "twin",
        "",
        "edited",
    ]


def test_without_digests_only_a_name_that_no_other_photo_has_is_followed():
    earlier = pd.DataFrame({"path": ["a/1.jpg", "b/1.jpg", "a/leaf.jpg"]})
    later = pd.DataFrame({"path": ["a/1.jpg", "c/1.jpg", "b/leaf.jpg"], "digest": ["x", "y", "z"]})
    assert list(earlier_paths(earlier, later).fillna("")) == ["a/1.jpg", "", "a/leaf.jpg"]
