"""Scores by site and their gap to grouped folds, against cases worked on paper."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from phytolab.data.target import Amount, Tags, Targets
from phytolab.evaluation.site_tables import BySite
from phytolab.evaluation.sites import score_sites

LABEL = Targets.one_label("abc")


def photos(sites, **columns):
    table = pd.DataFrame({"site": list(sites), **{name: list(cells) for name, cells in columns.items()}})
    return table.assign(path=table.index.astype(str), group=table.index, fold=table["site"].factorize()[0])


def answered(table, answers):
    return table.assign(
        predicted=list(answers), **{f"p_{c}": [float(c == a) for a in answers] for c in "abc"}
    )


def scored(targets, table, grouped=None):
    splits = {n: table.assign(role=np.where(table["fold"] == n, "test", "train")) for n in set(table["fold"])}
    return score_sites(targets, table, splits, grouped)


def test_each_site_the_worst_the_gap_and_a_class_that_no_other_site_has():
    table = photos("xxxxyyyyzz", label="aabbabccab")
    grouped = answered(table, "aabbabcaab").assign(fold=table.index % 5)[::-1]
    scores = scored(LABEL, answered(table, "aabbabaaaa"), grouped)

    assert scores["figures"] == ["balanced_accuracy", "accuracy"]
    sites = scores["by_site"]
    assert {name: (site["photos"], site["accuracy"]) for name, site in sites.items()} == {
        "x": (4, 1),
        "y": (4, 0.5),
        "z": (2, 0.5),
    }
    assert (scores["worst"], sites["y"]["grouped"]) == ("z", pytest.approx(2.5 / 3))
    assert [site["unseen"] for site in sites.values()] == [{}, {"c": {"photos": 2, "missed": 2}}, {}]
    assert scores["gap"]["accuracy"]["difference"] == pytest.approx(0.7 - 0.9)
    assert (scores["training_share"], scores["grouped_training_share"]) == pytest.approx((0.64, 0.8))
    [shown] = BySite(LABEL, scores).tables
    assert [row[0] for row in shown.rows] == ["z", "y", "x"]
    assert shown.unseen == [
        "The model for 'y' had no photo of 'c' to learn from, and missed 2 of 2 photos of it there."
    ]


def test_a_worst_site_of_one_photo_does_not_hide_the_worst_of_the_larger_ones():
    table = answered(photos("x" + "y" * 6 + "z" * 6, label="a" + "ab" * 6), "b" + "ababaa" + "ababab")
    [shown] = BySite(LABEL, scored(LABEL, table)).tables
    assert shown.outcome.replace("\N{NO-BREAK SPACE}", " ") == (
        "The worst site is 'x': accuracy 0.0 % on 1 photo. "
        "The worst with at least 5 groups is 'y': accuracy 83.3 % on 6 photos."
    )


def test_the_gaps_interval_is_paired_and_only_over_the_photos_that_both_held_out():
    random = np.random.default_rng(0)
    table = photos("xy" * 500, label=random.choice(list("ab"), 1000))
    usual = np.where(random.random(1000) < 0.6, table["label"], "c")
    worse = np.where(random.random(1000) < 0.9, usual, "c")
    scores = scored(LABEL, answered(table, worse), answered(table, usual)[:800])

    paired = stats.ttest_rel(*((each == table["label"])[:800].astype(float) for each in (worse, usual)))
    assert scores["gap"]["photos"] == 800
    assert scores["gap"]["accuracy"]["interval"] == pytest.approx(paired.confidence_interval(), abs=0.003)
    assert "grouped" not in scores["by_site"]["x"]


def test_a_farm_of_healthy_plants_is_not_the_worst_for_that_and_one_without_truths_has_no_score():
    targets = Targets((Amount((), "area"), Tags(("rust",), "tags")))
    guesses = np.array([0.5, 0.5, 14, 56, 9])
    table = photos(
        "hhssu",
        true_area=["0", "0", "10", "60", ""],
        predicted_area=guesses,
        low_area=guesses - 1,
        high_area=guesses + 1,
        true_tags=["healthy", "healthy", "rust", "healthy", ""],
        predicted_rust=[0, 0, 0, 0, 1],
        p_rust=[0.1, 0.1, 0.4, 0.1, 0.9],
    )
    scores = scored(targets, table)
    area, tags = scores["targets"].values()
    assert [site["mean_error"] for site in area["by_site"].values()] == [0.5, 4, None]
    assert [site["accuracy"] for site in tags["by_site"].values()] == [1, 0.5, None]
    assert area["worst"] == tags["worst"] == "s"
    assert tags["by_site"]["s"]["unseen"] == {"rust": {"photos": 1, "missed": 1}}
    assert [row[0] for row in BySite(targets, scores).tables[0].rows] == ["s", "h", "u"]
