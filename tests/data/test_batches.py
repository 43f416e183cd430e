import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from phytolab.data.preprocess import Preprocess
from phytolab.data.transforms import Augmentation, Augmenter
from phytolab.training.datamodule import ShuffledBatches


@given(st.integers(4, 300), st.integers(2, 64), st.integers(1, 2))
def test_an_epoch_has_each_photo_once_and_no_batch_of_one(photos, batch_size, processes):
    shares = [
        list(ShuffledBatches(photos, batch_size, 0, lambda: 3, rank, processes)) for rank in range(processes)
    ]
    batches = [places for share in shares for _, places in share]
    assert sorted(np.concatenate(batches)) == list(range(photos))
    assert len({len(share) for share in shares}) == 1
    assert all(2 <= len(places) <= batch_size + 2 for places in batches)


def test_an_augmentation_depends_on_its_seed_alone():
    settings = Augmentation(flip=True, rotation=30, zoom_in=0.2, zoom_out=0.2, brightness=0.2)
    picture = np.random.default_rng(0).integers(256, size=(32, 32, 3), dtype=np.uint8)
    used = Augmenter(settings)
    others = [used(picture, 0, epoch, 7) for epoch in range(1, 6)]
    assert np.array_equal(used(picture, 0, 0, 7), Augmenter(settings)(picture, 0, 0, 7))
    assert len({other.tobytes() for other in others}) == 5


def test_changes_reach_their_share_of_the_pictures_and_follow_the_seed():
    settings = Augmentation(flip=False, rotation=0, zoom_in=0, zoom_out=0, brightness=0, changes=0.3)
    picture = np.random.default_rng(0).integers(256, size=(64, 96, 3), dtype=np.uint8)
    first, again = (np.stack([Augmenter(settings)(picture, row) for row in range(200)]) for _ in range(2))
    assert np.array_equal(first, again)
    assert 0.2 < (first != picture).any(axis=(1, 2, 3)).mean() < 0.4


def test_the_filters_are_paper_bs_and_draw_nothing_at_random(leaves):
    path = next(leaves.rglob("*.*"))
    lab = cv2.cvtColor(cv2.medianBlur(Preprocess(64).load(path), 5), cv2.COLOR_RGB2LAB)
    lab[..., 0] = cv2.createCLAHE(2, (8, 8)).apply(lab[..., 0])
    for _ in range(3):
        assert np.array_equal(Preprocess(64, 5, 2, 8).load(path), cv2.cvtColor(lab, cv2.COLOR_LAB2RGB))
