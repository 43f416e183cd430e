"""The loss over every kind of target, against scikit-learn and sums worked on paper."""

import numpy as np
import pytest
import torch
from sklearn.metrics import log_loss
from sklearn.utils.class_weight import compute_sample_weight

from phytolab.data.target import Targets
from phytolab.models.objectives import Objective


@pytest.fixture
def batch(trial):
    truth = trial.targets.truth(trial.table)
    return torch.randn(truth.shape, generator=torch.Generator().manual_seed(0)), truth


def test_the_loss_is_each_known_target_s_log_loss(trial, batch):
    logits, truth = batch
    objective = Objective(trial.targets, truth)
    standard, outputs = objective.units.standard(truth), logits.numpy()
    expected = np.zeros(len(truth))
    for target, span in trial.targets.spans:
        own = target.cumulant(outputs[:, span]) - (outputs * standard)[:, span].sum(axis=1)
        expected += np.nan_to_num(own + (standard[:, span][:, 0] ** 2 / 2 if target.kind == "amount" else 0))
    logits.requires_grad_()
    losses = objective(logits, torch.tensor(truth))
    losses.sum().backward()
    assert losses.detach().numpy() == pytest.approx(expected, abs=1e-4)
    assert ((logits.grad == 0).numpy() == np.isnan(truth)).all()


@pytest.mark.parametrize("place", [0, 1, 3], ids=["label", "grade", "tags"])
def test_full_balance_weighs_photos_as_scikit_learn_does(trial, batch, place):
    target, span = trial.targets.spans[place]
    known = ~np.isnan(batch[1][:, span.start])
    logits, truth = batch[0][known, span], batch[1][known, span]
    chances, cells = target.expect(logits.double().numpy()), trial.table[target.truth_column][known]
    pairs = (
        [(truth.argmax(axis=1), chances)] if target.kind == "label" else zip(truth.T, chances.T, strict=True)
    )
    expected = sum(
        log_loss(y, p, sample_weight=compute_sample_weight("balanced", y if target.kind == "tags" else cells))
        for y, p in pairs
    )
    objective = Objective(Targets((target,)), truth, balance=1)
    assert objective(logits, torch.tensor(truth)).mean().item() == pytest.approx(expected, rel=1e-5)


def test_a_soft_and_smoothed_truth_is_what_the_best_outputs_expect(trial, batch):
    objective = Objective(trial.targets, batch[1], smoothing=0.3)
    taught = torch.tensor([[0.2, 0.3, 0.5, 0.9, 0.4, 17, 0.1, 0.6]])
    amount = objective.units.standard(taught.numpy())[:, 5:6]
    label, yes = 0.7 * taught[:, :3] + 0.1, (0.7 * taught + 0.15).logit()
    best = torch.hstack([label.log(), yes[:, 3:5], torch.tensor(amount), yes[:, 6:]]).requires_grad_()
    objective(best, torch.full_like(taught, torch.nan), taught).sum().backward()
    assert best.grad.abs().max() < 1e-6


def test_a_folded_layer_gives_amounts_in_the_user_s_unit(trial, batch):
    layer, (inputs, truth) = torch.nn.Linear(8, 8).requires_grad_(False), batch
    expected = layer(inputs).numpy()
    expected[:, 5] = expected[:, 5] * np.nanstd(truth[:, 5]) + np.nanmean(truth[:, 5])
    Objective(trial.targets, truth).units.fold_into(layer)
    assert layer(inputs).numpy() == pytest.approx(expected, abs=1e-4)


def test_a_batch_or_a_training_part_that_knows_nothing_costs_nothing(trial, batch):
    logits, unknown = batch[0].requires_grad_(), np.full_like(batch[1], np.nan)
    objective = Objective(trial.targets, unknown, 0.1, 0.5)
    objective(logits, torch.tensor(unknown)).sum().backward()
    assert not logits.grad.any()
    assert objective(logits, torch.tensor(batch[1])).isfinite().all()
