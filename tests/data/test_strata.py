"""Folds and validation parts keep every target in proportion."""

import numpy as np
import pandas as pd
import pytest

from phytolab.data.splitting.splits import SplitPlan, split
from phytolab.data.splitting.stratify import strata_of
from phytolab.data.target import Amount, Grade, Tags, Targets
from phytolab.errors import UserError

TAGS = Tags(tuple("abcdef"), "tags")
TARGETS = Targets((Grade(tuple("0123"), "severity"), Amount((), "area"), TAGS))


def plan(fold=0):
    return SplitPlan("grouped", fold, folds=5, validation=0.2, seed=0, copies=0, refold=False)


def photo_table(grades, areas, tags, **columns):
    cells = list(zip(map(str, grades), map(str, areas), tags, strict=True))
    return pd.DataFrame(
        {
            "path": [f"{n:04}.jpg" for n in range(len(cells))],
            "label": [TARGETS.caption(own) for own in cells],
            "strata": [strata_of(TARGETS, own) for own in cells],
            "group": (np.arange(len(cells)) // 2).astype(str),
            **columns,
        }
    )


def drawn(seed, photos=600):
    random = np.random.default_rng(seed)
    present = random.random((photos, 6)) < (0.6, 0.4, 0.2, 0.1, 0.05, 0.04)
    tags = [Tags.cell(list(np.array(TAGS.classes)[row])) for row in present]
    return random.choice(4, photos, p=(0.5, 0.3, 0.15, 0.05)), random.gamma(1, 10, photos), tags


@pytest.mark.parametrize("seed", range(3))
def test_each_tag_grade_and_quantile_is_spread_and_groups_stay_whole(seed):
    grades, areas, tags = drawn(seed)
    table = photo_table(grades, areas, tags)
    assert pd.Series(tags).value_counts().min() == 1  # as a class, that combination would be refused
    members = np.hstack([TAGS.truth(tags), pd.get_dummies(grades), pd.get_dummies(pd.qcut(areas, 5))])
    totals = members.sum(axis=0)
    for fold in (0, 3):
        roles = split(table, plan(fold))["role"]
        assert (roles.groupby(table["group"]).nunique() == 1).all()
        for role, share in (("test", 0.2), ("val", 0.16)):
            # Half of what chance alone would be off by, at two standard deviations.
            slack = 1.5 + np.sqrt(totals * share * (1 - share))
            assert (np.abs(members[roles == role].sum(axis=0) - share * totals) <= slack).all()


def test_held_out_truths_do_not_move_the_validation_part():
    grades, areas, tags = drawn(0, 200)
    folds = np.arange(200) // 2 % 5
    before = split(photo_table(grades, areas, tags, fold=folds), plan())
    other_tags = np.where(folds == 0, "a", tags).tolist()
    changed = photo_table(np.where(folds, grades, 3), np.where(folds, areas, 999.0), other_tags, fold=folds)
    assert list(split(changed, plan())["role"]) == list(before["role"])


def test_a_rare_grade_is_split_and_a_rare_tag_is_named():
    grades, areas, tags = [3] + [0, 1] * 20, range(41), ["a;b"] + ["a", "healthy"] * 20
    with pytest.raises(UserError, match=r"but 'b' has 1\. .*data\.classes"):
        split(photo_table(grades, areas, tags), plan())
    assert set(split(photo_table(grades, areas, ["a", *tags[1:]]), plan())["role"]) == {
        "train",
        "val",
        "test",
    }
