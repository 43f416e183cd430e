"""The order of the doubtful labels and of new photos, for every kind of target."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phytolab.audits.next_labels import next_labels, teaching_order
from phytolab.audits.suspects import Opinion, suspects

SLIPS = {
    "stress": lambda cell: {"miner": "rust", "rust": "miner"}.get(cell),
    "severity": lambda cell: {"0": "3", "3": "0"}.get(cell),
    "area": lambda cell: cell and str(float(cell) + 40),
    "tags": lambda cell: "scab;rot;mildew" if cell == "healthy" else None,
}


@pytest.mark.parametrize("place", range(4), ids=SLIPS)
def test_a_slip_in_any_target_comes_first_and_is_named(all_kinds, answered, place):
    table, target = answered(200, noise=0.2), all_kinds.each[place]
    wrong = table[target.truth_column].map(SLIPS[target.name])
    row = wrong.fillna("").astype(bool).idxmax()
    table.loc[row, target.truth_column] = wrong[row]
    ranking = suspects(all_kinds, table)
    assert (ranking.table["path"][0], ranking.causes[0]) == (table["path"][row], place)
    assert ranking.scores[0] > 0.9 and (np.diff(ranking.scores) <= 0).all()


def test_typical_photos_are_rightly_answered_and_of_different_groups(all_kinds, answered):
    table = answered(300)
    for target in all_kinds:
        opinion = Opinion(target, table)
        assert set(target.classes) <= set(opinion.typical()) and len(opinion.typical()) > 2
        for name, rows in opinion.typical().items():
            assert table["group"][rows].nunique() == 4
            if target.classes:
                assert {*opinion.given[rows], *np.take(opinion.likely, rows)} == {name}
            else:
                assert np.abs(table["predicted_area"][rows] - opinion.given[rows].astype(float)).max() < 4


def test_new_photos_come_one_of_each_kind_and_last_those_that_are_sure():
    random = np.random.default_rng(0)
    kinds = np.repeat(np.arange(6), 10)
    embeddings = random.normal(size=(6, 64))[kinds] + 0.05 * random.normal(size=(60, 64))
    order = list(teaching_order(np.array([1, 0.95, 0.9, 0.85, 0.8, 0.01])[kinds], embeddings))
    assert sorted(kinds[order[:5]]) == [0, 1, 2, 3, 4]
    assert set(kinds[order[-10:]]) == {5}


@settings(max_examples=15)
@given(st.integers(1, 30), st.booleans())
def test_every_new_photo_comes_once(all_kinds, answered, photos, alike):
    embeddings, table = np.random.default_rng(0).normal(size=(photos, 5)) * (not alike), answered(photos)
    assert sorted(next_labels(all_kinds, table, embeddings).table["path"]) == sorted(table["path"])
