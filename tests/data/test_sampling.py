"""A balanced sample gives every class the same share, as far as its photos go."""

from collections import Counter

from phytolab.data.sampling import balanced_sample

LABELS = ["common"] * 90 + ["rare"] * 3 + ["other"] * 40


def test_a_rare_class_keeps_all_its_photos_and_the_others_share_the_rest():
    places = balanced_sample(LABELS, 23)
    assert Counter(LABELS[place] for place in places) == {"common": 10, "rare": 3, "other": 10}
    assert list(places) == sorted(set(places)) != list(balanced_sample(LABELS, 23, seed=1))


def test_a_small_set_is_taken_whole():
    assert list(balanced_sample(LABELS, 500)) == list(range(len(LABELS)))
