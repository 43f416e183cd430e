"""Blending members out of fold: each fold's shares, temperature and verdicts come from its inner folds."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch
from scipy.optimize import minimize

from phytolab.data.splitting.folds import Cut, Fold, Mask
from phytolab.data.target import Target, Targets
from phytolab.evaluation.answers import Answers, calibrated, tabulated
from phytolab.fusion.blend.members import Course, Members, Pooled, TrainedHead
from phytolab.models.blend import Blend
from phytolab.models.checkpoint import Model
from phytolab.output.terminal import track

LEAST_SHARE = 1e-3
MOST_TUNED_HEADS = 5  # in the final model: a fold is scored with four, and each adds 0.4 MB


@dataclass(frozen=True)
class Blended:
    model: Model  # made from all the photos
    shares: np.ndarray
    validation: pd.DataFrame  # each fold's answers on its inner folds
    held_out: pd.DataFrame
    by_member: Answers  # on the held-out photos


def head_lessons(folds: Sequence[Fold]) -> list[Mask]:
    """The photos that each head of a kind learns from. Every photo teaches some of them."""
    lessons = list({cut.training.tobytes(): cut.training for fold in folds for cut in fold.inner}.values())
    untaught = ~np.any(lessons, axis=0)
    return lessons + [np.ones_like(untaught)] * (len(lessons) // 5 * int(untaught.any()))


def blend(
    model: Model, members: Members, courses: Sequence[Course], folds: Sequence[Fold], seed: int
) -> Blended:
    lessons = head_lessons(folds)
    seeds = np.random.SeedSequence(seed).generate_state(len(lessons)).tolist()
    kinds = [_trained(members, course, lessons, seeds) for course in courses]
    place_of = {lesson.tobytes(): place for place, lesson in enumerate(lessons)}
    pooled_of: dict[bytes, Pooled] = {}

    def answers(cut: Cut, among: Iterable[Cut]) -> Answers:
        if (key := cut.training.tobytes()) not in pooled_of:
            pooled_of[key] = members.pooled(cut.training)
        places = [place_of[each.training.tobytes()] for each in among]
        return members.answers(cut, pooled_of[key], [[heads[place] for place in places] for heads in kinds])

    inner, outer, validation, held_out = [], [], [], []
    for fold in track(folds, "Blending each fold"):
        inner.append(Answers.joined([answers(cut, [cut]) for cut in fold.inner]))
        outer.append(answers(fold, fold.inner))
        shares, number = fit_shares(inner[-1], members.targets), fold.parts.plan.fold
        distance = pooled_of[fold.training.tobytes()].distance
        description = calibrated(model.description, distance, mixed(inner[-1], shares))
        validation.append(tabulated(description, mixed(inner[-1], shares), number))
        held_out.append(tabulated(description, mixed(outer[-1], shares), number))

    # A given test part stays out of the final model's choices too.
    evidence = Answers.joined(outer if len(folds) > 1 else inner)
    shares, pooled = fit_shares(evidence, members.targets), members.pooled(np.ones_like(folds[0].training))
    final = _assembled(model, pooled, kinds, shares)
    final = replace(
        final, description=calibrated(model.description, pooled.distance, mixed(evidence, shares))
    )
    return Blended(final, shares, pd.concat(validation), pd.concat(held_out), Answers.joined(outer))


def _trained(members: Members, course: Course, lessons: list[Mask], seeds: list[int]) -> list[TrainedHead]:
    trainer = course.trainer
    heads = trainer.compute.map(lambda pair: members.head(course, *pair), zip(lessons, seeds, strict=True))
    return list(track(heads, f"Training the {trainer.name.replace('_', ' ')}", len(lessons)))


def fit_shares(answers: Answers, targets: Targets) -> np.ndarray:
    """Each member's weight for each output. A target has its own, which its outputs share."""
    shares = np.empty((len(answers.logits), targets.width))
    for target, span in targets.spans:
        known = ~np.isnan(answers.truth[:, span.start])
        logits, truth = answers.logits[:, known, span], answers.truth[known, span]
        shares[:, span] = _least_loss(target, logits.astype(np.float64), truth)[:, None]
    return shares


def _least_loss(target: Target, logits: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """As in `fit_temperature`, no truth is wholly trusted, or a faultless blend would be certain."""
    members, photos, _ = logits.shape
    even = np.full(members, 1 / members)
    if not photos:
        return even
    doubt = 1 / (photos + 2)
    trusted = (1 - doubt) * truth + doubt * truth.mean(axis=0)
    scale = photos * (truth.var(axis=0).sum() or 1)  # so that an amount's unit does not matter

    def loss_and_gradient(shares: np.ndarray) -> tuple[float, np.ndarray]:
        outputs = np.tensordot(shares, logits, 1)
        loss = (target.cumulant(outputs) - (outputs * trusted).sum(axis=1)).sum()
        return loss / scale, np.tensordot(logits, target.expect(outputs) - trusted) / scale

    bounds = [(LEAST_SHARE, None)] * members
    return minimize(loss_and_gradient, even, jac=True, bounds=bounds, options={"ftol": 0}).x


def mixed(answers: Answers, shares: np.ndarray) -> Answers:
    return replace(answers, logits=(shares[:, None] * answers.logits).sum(axis=0))


def _assembled(
    model: Model, pooled: Pooled, kinds: Sequence[Sequence[TrainedHead]], shares: np.ndarray
) -> Model:
    network, ridges = model.network, pooled.ridges
    assert isinstance(network, Blend) and model.architecture.blend
    patch, tuned = kinds
    tuned = tuned[
        :: -math.ceil(len(tuned) / MOST_TUNED_HEADS)
    ]  # the last may be the one that saw a test part
    parts = model.architecture.blend.model_copy(update={"patch_heads": len(patch), "tuned_heads": len(tuned)})
    network.set_heads(parts.patch_heads, parts.patch_width, parts.tuned_heads)
    for modules, heads in (network.patch_heads, patch), (network.tuned_heads, tuned):
        for own, head in zip(modules, heads, strict=True):
            own.load_state_dict(head.state)
    learned = {
        "head.weight": np.hstack([ridge.coef_ for ridge in ridges]).T,
        "head.bias": np.hstack([ridge.intercept_ for ridge in ridges]),
        "centre": ridges[0].centre_,
        "spread": ridges[0].spread_,
        "shares": shares,
    }
    network.load_state_dict(
        network.state_dict() | {key: torch.tensor(value) for key, value in learned.items()}
    )
    network.round_to_8_bits()
    architecture = model.architecture.model_copy(update={"blend": parts})
    return Model(network.eval(), architecture, model.description)
