"""A loss, a pipeline, an optimizer, a scheduler, callbacks and Lightning's arguments, through the command."""

import inspect
import sys

import numpy as np
import pytest
import torch
from pytorch_lightning import Trainer

from phytolab.config.identity import identity
from phytolab.evaluation.sweeps.configurations import Result
from phytolab.models.checkpoint import load_model
from phytolab.reports.methods.paragraph import describe_run
from phytolab.training.recipe import REFUSED

MINE = """
import random

import albumentations as A
import numpy as np
import torch
from pytorch_lightning import Callback
from torch.nn import functional

seen = []

def each_photo(logits, labels):
    return functional.cross_entropy(logits, labels, reduction="none", label_smoothing=0.1)

class Loss(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.scale = torch.nn.Parameter(torch.ones(()))

    def forward(self, logits, labels):
        return functional.cross_entropy(self.scale * logits, labels)

def each_class(logits, labels):
    return logits

def detached(logits, labels):
    return logits.argmax(dim=1).float()

def pipeline():
    noise = lambda image, **_: image // np.random.randint(1, 3) // random.randint(1, 2)
    return A.Compose([A.RandomCrop(40, 32), A.OneOf([A.Blur(), A.ToGray()]), A.Lambda(noise)])

def watch(image):
    seen.append(image.tobytes())
    return image

class Watch(Callback):
    def on_train_batch_start(self, trainer, module, batch, *_):
        seen.extend(photo.numpy().tobytes() for photo in batch[0])

    on_validation_batch_start = on_test_batch_start = on_predict_batch_start = on_train_batch_start

class Steps(Callback):
    def on_train_batch_end(self, trainer, module, *_):
        seen.append(module.network.head.weight.detach().clone())

class Freeze(Callback):
    def on_validation_start(self, trainer, module):
        module.network.head.requires_grad_(False)
"""
STALLED = (
    "callbacks.early_stopping.min_delta=9",
    "callbacks.early_stopping.patience=2",
    "trainer.max_epochs=9",
)


@pytest.fixture(autouse=True)
def _mine(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(MINE)
    monkeypatch.chdir(tmp_path)


def head(run):
    return load_model(run.checkpoint).network.head.weight


def methods(run):
    return describe_run(Result.read(run)).text


@pytest.mark.slow
def test_a_loss_for_each_photo_is_weighted_as_the_shipped_ones_are(train, assert_same_outcome):
    plain, focal = train(), train("loss=focal")
    assert_same_outcome(train("loss._target_=mine.each_photo"), plain)
    assert (focal.history["train_loss"] < 0.8 * plain.history["train_loss"]).all()
    assert "the focal loss (Lin et al., 2017; gamma 2) with label smoothing 0.1 and class weights" in methods(
        focal
    )

    of_0_3_0 = {key: value for key, value in plain.config.items() if key not in ("loss", "callbacks")}
    assert identity(of_0_3_0) == identity(plain.config) != identity(focal.config)


def test_a_loss_for_the_batch_learns_its_own_weights_and_the_run_claims_no_class_weights(train):
    run = train("loss._target_=mine.Loss")
    assert torch.load(run.last_checkpoint)["state_dict"]["objective.terms.0.loss.loss.scale"] != 1
    assert run.config["trainer"]["class_balance"] == run.config["trainer"]["label_smoothing"] == 0
    assert "The loss was mine.Loss. " in methods(run)


@pytest.mark.slow
def test_a_pipeline_is_seeded_whatever_it_draws_from(train, interrupted, assert_same_outcome):
    own = "augment._target_=mine.pipeline"
    run = train(own, "trainer.workers=1", into=interrupted(own, after=1))
    assert_same_outcome(run, train(own))
    assert not torch.equal(head(run), head(train("augment=none")))


def test_own_parts_are_shown_no_held_out_photo(train):
    run = train("augment._target_=mine.watch", "callbacks._target_=mine.Watch")
    seen, model = set(sys.modules["mine"].seen), load_model(run.checkpoint)
    shown = [
        model.description.preprocess.load(run.root / path).tobytes() in seen for path in run.split["path"]
    ]
    assert shown == list(run.split["role"].isin(["train", "val"]))


def test_a_target_in_a_file_is_the_optimizer_that_its_name_is(train, assert_same_outcome, tmp_path):
    for group, text in {
        "optimizer": "{_target_: torch.optim.SGD, lr: 0.01, momentum: 0.9}",
        "scheduler": "{_target_: torch.optim.lr_scheduler.CosineAnnealingLR, spans: {T_max: 1}}",
    }.items():
        (tmp_path / "conf" / group).mkdir(parents=True)
        (tmp_path / "conf" / group / "own.yaml").write_text(text)
    own = train("--config-dir", "conf", "optimizer=own", "scheduler=own")
    assert_same_outcome(own, train("optimizer=sgd", "scheduler=cosine"))
    assert "with torch.optim.SGD (learning rate 0.01" in methods(own)


def test_a_scheduler_may_step_by_the_epoch(train, interrupted):
    own = ["optimizer._target_=torch.optim.NAdam", "optimizer.lr=0.04", "trainer.max_epochs=3"]
    own += ["scheduler._target_=torch.optim.lr_scheduler.ExponentialLR", "scheduler.gamma=0.5"]
    own += ["scheduler.interval=epoch"]
    assert list(train(*own, into=interrupted(*own, after=1)).history["lr"]) == [0.04, 0.02, 0.01]


def test_the_saved_weights_are_the_average_of_the_steps(train):
    both = ("callbacks=weight_averaging", "+callbacks.steps._target_=mine.Steps", "trainer.max_epochs=1")
    run = train(*both, "callbacks.weight_averaging.power=1", "scheduler=constant")
    steps = torch.stack(sys.modules["mine"].seen).numpy()
    expected = np.average(steps, axis=0, weights=range(1, len(steps) + 1))
    assert head(run).detach().numpy() == pytest.approx(expected, abs=1e-7)
    assert expected != pytest.approx(steps[-1], abs=1e-4)


@pytest.mark.slow
def test_early_stopping_and_averaging_resume_to_the_same_bytes(train, interrupted, assert_same_outcome):
    both = ("callbacks=[early_stopping,weight_averaging]", *STALLED, "+trainer.accumulate_grad_batches=4")
    run, undisturbed = train(*both, into=interrupted(*both, after=2)), train(*both)
    assert len(run.history) == 3
    assert_same_outcome(run, undisturbed)
    assert run.checkpoint.read_bytes() == undisturbed.checkpoint.read_bytes()
    assert "up to 9 epochs" in methods(run) and "early stopping" in methods(run)


def test_a_layer_that_a_callback_freezes_keeps_what_it_has_learned(train):
    assert head(train("callbacks._target_=mine.Freeze", "trainer.max_epochs=1")).any()  # it starts at zero


def test_gradient_clipping_bounds_a_run_that_ends_in_mid_epoch(train):
    plain = ("optimizer=sgd", "optimizer.lr=1", "scheduler=constant", "+trainer.max_steps=1")
    run = train(*plain, "+trainer.gradient_clip_val=0.001", "+trainer.profiler=simple")
    assert 0 < head(run).norm() <= 0.001
    assert len(run.history) == 1
    assert "training_step" in (run.folder / "fit-profile.txt").read_text()


def test_what_is_refused_is_an_argument_of_lightnings():
    assert set(sum(REFUSED.values(), ())) <= set(inspect.signature(Trainer).parameters)


@pytest.mark.parametrize(
    ("typed", "told"),
    [
        ("+trainer.limit_val_batches=1", "trainer.limit_val_batches is refused"),
        ("+trainer.overfit_batches=1", "trainer.overfit_batches is refused"),
        ("+trainer.gradient_clip=1", "Did you mean gradient_clip_val?"),
        ("+trainer.accumulate_grad_batches=two", "trainer.accumulate_grad_batches=two"),
        ("+trainer.limit_train_batches=0", "before any epoch was validated"),
        ("loss=focal loss.gamma=-1", "gamma is 0 or more"),
        ("loss._target_=mine.each_class", "one for each photo"),
        ("loss._target_=mine.detached", "no gradient"),
        ("augment._target_=albumentations.Normalize", "Leave out Normalize"),
        ("optimizer.name=AdammW", "Did you mean AdamW?"),
        ("scheduler=constant scheduler.name=Counter", "is no scheduler"),
        ("callbacks._target_=mine.Loss", "no pytorch_lightning.Callback"),
        ("callbacks=early_stopping callbacks.early_stopping.monitor=test_accuracy", "val_accuracy"),
        (
            "callbacks._target_=pytorch_lightning.callbacks.StochasticWeightAveraging callbacks.swa_lrs=0.1",
            "Use callbacks=weight_averaging",
        ),
    ],
)
def test_a_part_that_does_not_fit_is_told_in_a_line(train, typed, told):
    run = train(*typed.split(), fails=True)
    assert told in " ".join(train.output.split())
    assert not run.checkpoint.exists()
