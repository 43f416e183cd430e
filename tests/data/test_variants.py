import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency, chisquare

from phytolab.data.changes import CHANGES
from phytolab.data.preprocess import Preprocess
from phytolab.data.variants import changed, names_of, variants


def named(numbers):
    return [f"photo {number}" for number in numbers]


@given(st.lists(st.integers(0, 150), min_size=1, max_size=200), st.integers(0, 6))
def test_each_pass_takes_every_photo_once_and_gives_it_a_change_that_it_has_not_had(numbers, passes):
    photos = len(numbers)
    table = variants(named(numbers), photos * (1 + passes))
    assert sorted(table["row"][:photos]) == list(range(photos))
    assert set(table["change"][:photos]) == {""}
    assert table.groupby("row")["change"].nunique().tolist() == [1 + passes] * photos
    assert table["seed"].is_unique  # of identical files too
    pd.testing.assert_frame_equal(variants(named(numbers), photos + 1)[:photos], table[:photos])


@given(st.integers(1, 300), st.data())
def test_however_much_of_a_pass_is_taken_the_changes_are_equally_common(photos, data):
    table = variants(named(range(photos)), photos + data.draw(st.integers(1, photos)))
    counts = table["change"].value_counts().reindex(list(CHANGES), fill_value=0)
    assert counts.max() - counts.min() <= 1


def test_the_changed_photos_are_a_fair_sample_whatever_their_order_and_however_many_are_unreadable():
    table = variants([""] * 300 + named(range(2700)), 3000 + 1200)[3000:]
    assert chi2_contingency(pd.crosstab(table["row"] // 300, table["change"])).pvalue > 0.01
    assert chisquare(np.bincount(table["row"] // 300)).pvalue > 0.01


@given(st.sets(st.integers(0, 10_000), min_size=2, max_size=200), st.randoms())
def test_a_variant_goes_with_its_photo_and_one_photo_more_changes_few_others(numbers, random):
    def of(contents):
        table = variants(contents, 2 * len(contents))
        return set(zip(np.array(contents)[table["row"]], names_of(table), strict=True))

    contents = named(numbers)
    assert of(random.sample(contents, len(contents))) == of(contents)
    lost = {name for content, name in of(contents[1:]) - of(contents)}
    assert len(lost) < len(CHANGES)


def test_each_change_does_what_its_name_says_and_the_same_every_time(leaves):
    photo = Preprocess((96, 80)).load(leaves / "rust" / "rust_000.jpg")
    photo = np.concatenate([photo, photo[:, ::-1]], axis=1)  # mirroring leaves it as it is
    rows = variants(["a leaf"], 1 + len(CHANGES))
    pixels = changed(np.stack([photo] * len(rows)), rows)
    assert np.array_equal(pixels[3:], changed(np.stack([photo] * 4), rows[3:]))
    found = dict(zip(rows["change"], pixels.astype(float), strict=True))

    def sharpness(picture):
        return np.square(np.diff(picture, axis=0)).mean()

    def warmth(picture):
        return picture[..., 0].mean() / picture[..., 2].mean()

    same = found.pop("")
    assert np.array_equal(same, photo)
    assert not any(np.array_equal(picture, same) for picture in found.values())
    assert 0.45 < found["dim light"].mean() / same.mean() < 0.75
    assert abs(np.log(warmth(found["colour cast"]) / warmth(same))) > 0.1
    assert all(sharpness(found[name]) < 0.8 * sharpness(same) for name in ("half size", "slight blur"))
    assert np.abs(found["recompressed"] - same).mean() < 8
