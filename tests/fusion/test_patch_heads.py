import threading

import numpy as np
import pytest
import torch

from phytolab.data.target import Targets
from phytolab.fusion.blend.compute import Compute
from phytolab.fusion.blend.frozen import PATCH_SCALE
from phytolab.fusion.blend.heads import Lesson
from phytolab.fusion.blend.patch_heads import PatchTrainer
from phytolab.fusion.settings import PatchHeadSettings
from phytolab.models.objectives import Objective


def train(trainer, labels, seed):
    truth = np.eye(2, dtype=np.float32)[labels]
    objective = Objective(Targets.one_label("ab"), truth)
    return trainer.train(
        Lesson(np.arange(len(labels)), truth, np.ones(len(labels)), objective), np.random.default_rng(seed)
    )


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_head_finds_a_mark_on_one_patch_in_fifty_and_reads_patches_as_the_network_gives_them(
    shelved, dtype
):
    random = np.random.default_rng(0)
    labels = np.arange(400) % 2
    codes = random.normal(random.uniform(-30, 30, 8), 6, (400, 50, 8))
    codes[np.arange(400), random.integers(0, 50, 400), labels] += 60
    codes = codes.astype(np.int8)
    patches = shelved("patches", codes).rows_of("patches")

    settings = PatchHeadSettings(width=16, batch_size=16, lr=0.03, weight_decay=0, dropout=0.1, smoothing=0)
    trainer = PatchTrainer(patches, patches, settings, 80, Compute("cpu", dtype))
    head = train(trainer, labels[:300], seed=0)
    logits = head(torch.tensor(codes[300:] / PATCH_SCALE, dtype=torch.float32)).numpy()
    assert np.mean(logits.argmax(axis=1) == labels[300:]) > 0.95
    np.testing.assert_allclose(trainer.logits(head, np.arange(300, 400)), logits, atol=0.2)


def test_ctrl_c_does_not_wait_for_the_heads_that_are_training(shelved, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    settings = PatchHeadSettings(width=2, batch_size=2, lr=0.01, weight_decay=0, dropout=0, smoothing=0)
    compute, begun, finished = Compute("cpu", torch.float32), threading.Event(), []
    patches = shelved("patches", np.zeros((4, 2, 2), np.int8)).rows_of("patches")
    trainer = PatchTrainer(patches, patches, settings, 5000, compute)

    def work(seed):
        if seed == 0:
            begun.wait()
            raise KeyboardInterrupt
        begun.set()
        finished.append(train(trainer, np.arange(4) % 2, seed))

    with pytest.raises(KeyboardInterrupt):
        list(compute.map(work, [0, 1]))
    assert not finished
