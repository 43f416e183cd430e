"""The focal loss, and how any loss is made and applied to a batch."""

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional

from phytolab.errors import UserError, cause_of
from phytolab.factories import Factory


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

    def __init__(self, factory: Factory, classes: int, label_smoothing: float) -> None:
        super().__init__()
        self.name = factory.name
        loss = factory(num_classes=classes, label_smoothing=label_smoothing, reduction="none")
        # Its weights are trained, and the factory may hand the same ones to the next fold.
        self.loss = copy.deepcopy(loss) if isinstance(loss, nn.Module) else loss

    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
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


def idle_settings(factory: Factory, classes: int) -> list[str]:
    """The `trainer.` keys that cannot reach this loss. Trying it also finds its faults before a run."""
    with torch.random.fork_rng(devices=[]):
        logits = torch.eye(classes, requires_grad=True).clone()
        losses = Criterion(factory, classes, 0)(logits, torch.arange(classes))
    reach = {"label_smoothing": factory.leaves_open("label_smoothing"), "class_balance": losses.ndim > 0}
    return [key for key, reaches in reach.items() if not reaches]
