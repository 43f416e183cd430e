"""Blending members out of fold: each fold's shares, temperature and verdicts come from its inner folds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch
from scipy.optimize import minimize
from scipy.special import log_softmax

from phytolab.data.splitting.folds import Cut, Fold, Mask
from phytolab.evaluation.answers import Answers, calibrated, tabulated
from phytolab.fusion.blend.members import Members, Pooled, TrainedHead
from phytolab.fusion.blend.patch_heads import PatchTrainer
from phytolab.models.architecture import PatchHeads
from phytolab.models.blend import Blend
from phytolab.models.checkpoint import Model
from phytolab.output.terminal import track

LEAST_SHARE = 1e-3


@dataclass(frozen=True)
class Blended:
    model: Model  # made from all the photos
    shares: np.ndarray
    validation: pd.DataFrame  # each fold's answers on its inner folds
    held_out: pd.DataFrame
    by_member: Answers  # on the held-out photos


def head_lessons(folds: Sequence[Fold]) -> list[Mask]:
    """The photos that each patch head learns from. Every photo teaches some of them."""
    lessons = list({cut.training.tobytes(): cut.training for fold in folds for cut in fold.inner}.values())
    untaught = ~np.any(lessons, axis=0)
    return lessons + [np.ones_like(untaught)] * (len(lessons) // 5 * int(untaught.any()))


def blend(model: Model, members: Members, trainer: PatchTrainer, folds: Sequence[Fold], seed: int) -> Blended:
    lessons = head_lessons(folds)
    seeds = np.random.SeedSequence(seed).generate_state(len(lessons)).tolist()
    trained = trainer.compute.map(lambda pair: members.head(trainer, *pair), zip(lessons, seeds, strict=True))
    heads = list(track(trained, "Training the patch heads", len(lessons)))
    head_of = {lesson.tobytes(): head for lesson, head in zip(lessons, heads, strict=True)}
    pooled_of: dict[bytes, Pooled] = {}

    def answers(cut: Cut, among: Iterable[Cut]) -> Answers:
        if (key := cut.training.tobytes()) not in pooled_of:
            pooled_of[key] = members.pooled(cut.training)
        return members.answers(cut, pooled_of[key], [head_of[each.training.tobytes()] for each in among])

    inner, outer, validation, held_out = [], [], [], []
    for fold in track(folds, "Blending each fold"):
        inner.append(Answers.joined([answers(cut, [cut]) for cut in fold.inner]))
        outer.append(answers(fold, fold.inner))
        shares, number = fit_shares(inner[-1]), fold.parts.plan.fold
        distance = pooled_of[fold.training.tobytes()].distance
        description = calibrated(model.description, distance, mixed(inner[-1], shares))
        validation.append(tabulated(description, mixed(inner[-1], shares), number))
        held_out.append(tabulated(description, mixed(outer[-1], shares), number))

    # A given test part stays out of the final model's choices too.
    evidence = Answers.joined(outer if len(folds) > 1 else inner)
    shares, pooled = fit_shares(evidence), members.pooled(np.ones_like(folds[0].training))
    final = _assembled(model, pooled, heads, trainer.settings.width, shares)
    final = replace(
        final, description=calibrated(model.description, pooled.distance, mixed(evidence, shares))
    )
    return Blended(final, shares, pd.concat(validation), pd.concat(held_out), Answers.joined(outer))


def fit_shares(answers: Answers) -> np.ndarray:
    """The members' weights with the least log loss. As in `fit_temperature`, no label is wholly trusted."""
    logits = answers.logits.astype(np.float64)
    members, photos, classes = logits.shape
    doubt = 1 / (photos + 2)
    targets = np.where(answers.truth, 1 - doubt, doubt / (classes - 1))

    def loss_and_gradient(shares: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(np.tensordot(shares, logits, 1), axis=1)
        return -(targets * logs).sum() / photos, np.tensordot(logits, np.exp(logs) - targets) / photos

    return minimize(loss_and_gradient, np.ones(members), jac=True, bounds=[(LEAST_SHARE, None)] * members).x


def mixed(answers: Answers, shares: np.ndarray) -> Answers:
    return replace(answers, logits=np.tensordot(shares, answers.logits, 1))


def _assembled(
    model: Model, pooled: Pooled, heads: Sequence[TrainedHead], width: int, shares: np.ndarray
) -> Model:
    network, ridge = model.network, pooled.ridge
    assert isinstance(network, Blend)
    network.add_patch_heads(len(heads), width)
    for own, head in zip(network.patch_heads, heads, strict=True):
        own.load_state_dict(head.state)
    learned = {"head.weight": ridge.coef_.T, "head.bias": ridge.intercept_, "shares": shares}
    learned |= {"centre": ridge.centre_, "spread": ridge.spread_}
    network.load_state_dict(
        network.state_dict() | {key: torch.tensor(value) for key, value in learned.items()}
    )
    network.round_to_8_bits()
    architecture = model.architecture.model_copy(
        update={"patch_heads": PatchHeads(count=len(heads), width=width)}
    )
    return Model(network.eval(), architecture, model.description)
