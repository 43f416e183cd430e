"""What a network minimises, for any targets: a loss for each photo, in which an unknown truth costs nothing.

A label is one choice among its classes. Each tag, and each step of a grade, is a choice between no and yes.
So one classification loss serves them all, and only an amount needs another.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from phytolab.data.target import Amount, Floats, Targets

# Of (logits, the probabilities wanted), both choices × classes: a value for each choice, or one for all.
ChoiceLoss = Callable[[Tensor, Tensor], Tensor]
MakeLoss = Callable[[int], ChoiceLoss]  # from the number of classes


@dataclass(frozen=True)
class Units:
    """Each output is `centre + scale × what is learned`. Only an amount's are other than 0 and 1."""

    centre: Floats
    scale: Floats

    @classmethod
    def of(cls, targets: Targets, truth: Floats) -> "Units":
        """`truth` is the training photos', and no others'."""
        centre, scale = np.zeros(targets.width, np.float32), np.ones(targets.width, np.float32)
        for target, span in targets.spans:
            known = truth[:, span][~np.isnan(truth[:, span])].astype(float)
            if isinstance(target, Amount) and len(known):
                centre[span], scale[span] = known.mean(), known.std() or 1
        return cls(centre, scale)

    def standard(self, values: Floats) -> Floats:
        return (values - self.centre) / self.scale

    @torch.no_grad()
    def fold_into(self, last: nn.Linear) -> None:
        """From here on, the layer gives amounts in the user's unit. Do it once, after the training."""
        centre, scale = (last.weight.new_tensor(each) for each in (self.centre, self.scale))
        last.weight.mul_(scale[:, None])
        last.bias.mul_(scale).add_(centre)


class Objective(nn.Module):
    """Made from the training photos' truth, which sets `units` and the weights of the classes.

    It takes outputs that are still standardised, and truths in the user's unit, which may be soft.
    """

    centre: Tensor
    scale: Tensor

    def __init__(
        self,
        targets: Targets,
        truth: Floats,
        smoothing: float = 0,
        balance: float = 0,
        make_loss: MakeLoss | None = None,
    ) -> None:
        """`make_loss` replaces cross-entropy, and its smoothing."""
        super().__init__()
        self.units, self.spans = Units.of(targets, truth), [span for _, span in targets.spans]
        for name, values in vars(self.units).items():
            self.register_buffer(name, torch.tensor(values), persistent=False)
        entropy = partial(functional.cross_entropy, reduction="none", label_smoothing=smoothing)
        known = (truth[~np.isnan(truth[:, span.start]), span] for span in self.spans)
        self.terms = nn.ModuleList(
            _TERMS[target.kind](torch.tensor(rows).double(), balance, make_loss or (lambda _: entropy))
            for target, rows in zip(targets, known, strict=True)
        )

    def forward(self, logits: Tensor, truth: Tensor, taught: Tensor | None = None) -> Tensor:
        """The sum over the targets. A teacher's `taught` is learned, while `truth` still weighs the photo."""
        wanted = truth if taught is None else taught.where(~taught.isnan(), truth)
        truth, wanted = truth.where(~truth.isnan(), wanted), (wanted - self.centre) / self.scale
        total = logits[:, :0].sum(dim=1)  # zeros with a gradient, should the batch know nothing
        for span, term in zip(self.spans, self.terms, strict=True):
            known = (~wanted[:, span.start].isnan()).nonzero()[:, 0]
            if len(known):
                losses = term(logits[known, span], truth[known, span], wanted[known, span])
                total = total.index_add(0, known, losses.expand(len(known)))
        return total

    def in_units(self, logits: Tensor) -> Tensor:
        """What the network will give once `units` are folded into it."""
        return logits * self.scale + self.centre


class _Label(nn.Module):
    weights: Tensor

    def __init__(self, truth: Tensor, balance: float, make_loss: MakeLoss) -> None:
        super().__init__()
        counts = self.classes(truth).sum(dim=0).numpy()
        self.register_buffer("weights", class_weights(counts, balance), persistent=False)
        self.loss = make_loss(self.choices(truth)[1].shape[-1])

    def classes(self, truth: Tensor) -> Tensor:
        """The shares of the classes that are balanced, which lie along the last axis."""
        return truth

    def choices(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """The values read as logits, and as probabilities: photos × choices × classes."""
        return values[:, None], values[:, None]

    def forward(self, logits: Tensor, truth: Tensor, wanted: Tensor) -> Tensor:
        logits, wanted = self.choices(logits)[0], self.choices(wanted)[1]
        losses = self.loss(logits.flatten(0, 1), wanted.flatten(0, 1))
        if not losses.ndim:  # the batch's mean, which no weight can reach
            return losses * logits.shape[1]
        # Weighted by photo: cross_entropy's class weights would also pull the smoothing toward rare classes.
        weights = (self.classes(truth) * self.weights).sum(dim=-1)
        return (losses.view(len(logits), -1) * weights.view(len(logits), -1)).sum(dim=1)


class _Tags(_Label):
    """Each tag is balanced against its own absence."""

    def classes(self, truth: Tensor) -> Tensor:
        return self.choices(truth)[1]

    def choices(self, values: Tensor) -> tuple[Tensor, Tensor]:
        return torch.stack([torch.zeros_like(values), values], -1), torch.stack([1 - values, values], -1)


class _Grade(_Tags):
    """A photo weighs the same in every step, by its grade, so that the steps keep their order."""

    def classes(self, truth: Tensor) -> Tensor:
        return functional.pad(truth, (1, 0), value=1) - functional.pad(truth, (0, 1))


class _Amount(nn.Module):
    """Half the squared error. It has no classes to smooth or to balance."""

    def __init__(self, *_: object) -> None:
        super().__init__()

    def forward(self, logits: Tensor, truth: Tensor, wanted: Tensor) -> Tensor:
        return (logits - wanted)[:, 0].square() / 2


_TERMS: dict[str, type[nn.Module]] = {"label": _Label, "grade": _Grade, "amount": _Amount, "tags": _Tags}


def class_weights(counts: np.ndarray, balance: float) -> Tensor:
    """At a balance of 1 every class weighs the same in the loss, and at 0 every photo does."""
    weights = np.maximum(counts, 1) ** -float(balance)
    if counts.any():
        weights /= np.average(weights, axis=-1, weights=counts, keepdims=True)
    return torch.tensor(weights, dtype=torch.float32)
