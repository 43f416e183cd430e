"""The focal loss, and how any loss is made and applied to a batch."""

import copy
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from phytolab.data.target import Targets
from phytolab.errors import UserError, cause_of
from phytolab.factories import Factory
from phytolab.models.objectives import Objective


class FocalLoss(nn.Module):
    """Lin et al. 2017, for each photo: cross-entropy, in which what is already learned counts for less."""

    def __init__(self, gamma: float = 2, label_smoothing: float = 0) -> None:
        super().__init__()
        if gamma < 0:
            raise ValueError("gamma is 0 or more")
        self.gamma, self.label_smoothing = gamma, label_smoothing

    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
        classes, log_p = logits.shape[1], logits.log_softmax(dim=1)
        right = functional.one_hot(labels, classes).to(log_p.dtype)
        wanted = right * (1 - self.label_smoothing) + self.label_smoothing / classes
        doubt = (1 - log_p.exp()).clamp(min=1e-12)  # at 0, a gamma below 1 has no gradient
        return -(wanted * doubt**self.gamma * log_p).sum(dim=1)


class Criterion(nn.Module):
    """Any loss of (logits, labels), giving one value for each photo or one for the batch."""

    def __init__(
        self, factory: Factory, classes: int, label_smoothing: float = 0, is_soft: bool = False
    ) -> None:
        """`is_soft` gives the loss probabilities in place of the classes' numbers."""
        super().__init__()
        self.name, self.classes, self.is_soft = factory.name, classes, is_soft
        loss = factory(num_classes=classes, label_smoothing=label_smoothing, reduction="none")
        # Its weights are trained, and the factory may hand the same ones to the next fold.
        self.loss = copy.deepcopy(loss) if isinstance(loss, nn.Module) else loss

    def forward(self, logits: Tensor, wanted: Tensor) -> Tensor:
        labels = wanted if self.is_soft else wanted.argmax(dim=1)
        try:
            losses = self.loss(logits, labels)
        except Exception as error:  # the user's code may raise anything
            raise UserError(f"loss: {self.name} fails on (logits, labels). {cause_of(error)}") from error
        if not isinstance(losses, Tensor) or losses.shape not in ((), labels.shape[:1]):
            got = f"the shape {list(losses.shape)}" if isinstance(losses, Tensor) else type(losses).__name__
            raise UserError(f"loss: {self.name} must give one value, or one for each photo, and gives {got}.")
        if not losses.requires_grad:
            raise UserError(f"loss: what {self.name} gives has no gradient. Compute it from the logits.")
        return losses


def idle_settings(factory: Factory, targets: Targets) -> list[str]:
    """The `trainer.` keys that cannot reach this loss. Trying it also finds its faults before a run."""
    with torch.random.fork_rng(devices=[]):
        objective = Objective(targets, np.zeros((0, targets.width)), make_loss=partial(Criterion, factory))
        losses = [_tried(each, targets) for each in objective.modules() if isinstance(each, Criterion)]
    if not losses and (factory.make is not nn.CrossEntropyLoss or factory.arguments):
        raise UserError(
            f"loss: {factory.name} would have no effect. A loss is for labels, grades and tags, and an "
            "amount is always learned by its squared error. Leave out the `loss` keys."
        )
    reach = {
        "label_smoothing": losses and factory.leaves_open("label_smoothing"),
        "class_balance": any(each.ndim for each in losses),
    }
    return [key for key, reaches in reach.items() if not reaches]


def _tried(criterion: Criterion, targets: Targets) -> Tensor:
    classes = torch.eye(criterion.classes)
    try:
        return criterion(classes.clone().requires_grad_().clone(), classes)
    except UserError as error:
        if targets.is_one_label:
            raise
        raise UserError(
            f"{error}\nA loss gets logits of N × classes and N class numbers. Each tag, and each step of a "
            "grade, comes to it as the two classes no and yes."
        ) from error
