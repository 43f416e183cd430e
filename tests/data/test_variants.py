import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from phytolab.data.changes import CHANGES
from phytolab.data.preprocess import Preprocess
from phytolab.data.variants import changed, variants


@given(st.integers(1, 200), st.integers(0, 6))
def test_each_pass_takes_every_photo_once_and_gives_it_a_change_that_it_has_not_had(photos, passes):
    table = variants(photos, photos * (1 + passes))
    assert sorted(table["row"][:photos]) == list(range(photos))
    assert set(table["change"][:photos]) == {""}
    assert table.groupby("row")["change"].nunique().tolist() == [1 + passes] * photos
    pd.testing.assert_frame_equal(variants(photos, photos + 1)[:photos], table[:photos])


def test_each_change_does_what_its_name_says_and_the_same_every_time(leaves):
    photo = Preprocess((96, 80)).load(leaves / "rust" / "rust_000.jpg")
    photo = np.concatenate([photo, photo[:, ::-1]], axis=1)  # mirroring leaves it as it is
    rows = variants(1, 1 + len(CHANGES))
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
