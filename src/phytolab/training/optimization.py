"""Any optimizer on a network's weights, and any scheduler tied to the run's length."""

from dataclasses import replace
from typing import Any, Literal

from pydantic import Field, PositiveFloat
from torch import nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import ReduceLROnPlateau

from phytolab.errors import UserError
from phytolab.factories import Factory
from phytolab.records import Record


def make_optimizer(factory: Factory, learner: nn.Module, head: nn.Module, head_rate: float) -> Optimizer:
    """The head starts from nothing, so it may get a multiple of the rate that suits learned weights."""
    weights, in_head = [each for each in learner.parameters() if each.requires_grad], set(head.parameters())
    groups = [weights]
    if head_rate != 1:
        groups = [[each for each in weights if (each in in_head) == last] for last in (False, True)]
    optimizer = factory([{"params": group} for group in groups])
    if not isinstance(optimizer, Optimizer):
        raise UserError(f"optimizer: {factory.name} gives a {type(optimizer).__name__}, and no Optimizer.")
    optimizer.param_groups[-1]["lr"] *= head_rate
    return optimizer


class Schedule(Record):
    """A scheduler, and those of its arguments that depend on the run's length."""

    factory: Factory
    interval: Literal["step", "epoch"] = "step"
    # Arguments that are a length, given as a share of the run.
    spans: dict[str, PositiveFloat] = Field(default_factory=dict)
    # Arguments that are a factor per interval, given as its product over the run.
    decays: dict[str, PositiveFloat] = Field(default_factory=dict)

    def make(self, optimizer: Optimizer, steps: int, epochs: int) -> Any:
        by_epoch = self.interval == "epoch" or self.factory.make is ReduceLROnPlateau
        length, arguments = epochs if by_epoch else steps, dict(self.factory.arguments)
        arguments |= {key: max(1, round(share * length)) for key, share in self.spans.items()}
        arguments |= {key: product ** (1 / length) for key, product in self.decays.items()}
        rates = [group["lr"] for group in optimizer.param_groups]
        if isinstance(peak := arguments.get("max_lr"), int | float):  # or all groups would get the same
            arguments["max_lr"] = [peak / rates[0] * rate for rate in rates]
        return replace(self.factory, arguments=arguments)(optimizer, total_steps=length)
