"""Optimizers and schedulers from plain settings: a class of torch.optim, by name, and its arguments."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from pydantic import ConfigDict, Field, PositiveFloat, field_validator
from torch.optim import Optimizer, lr_scheduler
from torch.optim.lr_scheduler import LRScheduler, ReduceLROnPlateau

from phytolab.errors import UserError, did_you_mean
from phytolab.models.network import Network
from phytolab.records import Record


class OptimizerSettings(Record):
    """Every other key goes to the optimizer as it is."""

    model_config = ConfigDict(extra="allow")

    name: str
    lr: PositiveFloat

    @field_validator("name")
    @classmethod
    def _known(cls, name: str) -> str:
        return _subclass_name(name, torch.optim, Optimizer)

    def build(self, network: Network, head_rate: float) -> Optimizer:
        """The head starts from nothing, so it may get a multiple of the rate that suits learned weights."""
        kind, arguments = getattr(torch.optim, self.name), self.model_dump(exclude={"name"})
        body = [parameter for parameter in network.backbone.parameters() if parameter.requires_grad]
        head = list(network.head.parameters())
        groups: list[dict[str, Any]] = [{"params": body + head}]
        if head_rate != 1:
            groups = [{"params": body}, {"params": head, "lr": head_rate * self.lr}]
        with _refusals("optimizer", self.name):
            return kind(groups, **arguments)


class SchedulerSettings(Record):
    """A schedule is tied to the run's length. Every other key goes to the scheduler as it is."""

    model_config = ConfigDict(extra="allow")

    name: str
    # Arguments that are a length, given as a share of the run.
    spans: dict[str, PositiveFloat] = Field(default_factory=dict)
    # Arguments that are a factor per step, given as its product over the run.
    decays: dict[str, PositiveFloat] = Field(default_factory=dict)

    @field_validator("name")
    @classmethod
    def _known(cls, name: str) -> str:
        return _subclass_name(name, lr_scheduler, LRScheduler)

    def build(self, optimizer: Optimizer, steps: int, epochs: int) -> LRScheduler:
        scheduler = getattr(lr_scheduler, self.name)
        length = epochs if scheduler is ReduceLROnPlateau else steps
        arguments = self.model_dump(exclude={"name", "spans", "decays"})
        arguments |= {key: max(1, round(share * length)) for key, share in self.spans.items()}
        arguments |= {key: product ** (1 / length) for key, product in self.decays.items()}
        with _refusals("scheduler", self.name):
            if "max_lr" in arguments:  # as one number, it would give every group the same rate
                rise = arguments["max_lr"] / optimizer.defaults["lr"]
                arguments["max_lr"] = [rise * group["lr"] for group in optimizer.param_groups]
            return scheduler(optimizer, **arguments)


def _subclass_name(name: str, module: object, base: type) -> str:
    known = [
        key for key, value in vars(module).items() if isinstance(value, type) and issubclass(value, base)
    ]
    if name not in known:
        raise ValueError(f"torch has no {name!r}.{did_you_mean(name, known)}")
    return name


@contextmanager
def _refusals(group: str, name: str) -> Iterator[None]:
    try:
        yield
    except (ArithmeticError, AssertionError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise UserError(f"{name} refuses the `{group}.` settings: {error}") from error
