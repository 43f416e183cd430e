"""Optimizers and schedulers from plain settings: a class of torch.optim, by name, and its arguments."""

from collections.abc import Iterable
from typing import Any

import torch
from pydantic import ConfigDict, Field, PositiveFloat, field_validator
from torch import nn
from torch.optim import Optimizer, lr_scheduler
from torch.optim.lr_scheduler import LRScheduler, ReduceLROnPlateau

from phytolab.errors import UserError, did_you_mean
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

    def build(self, parameters: Iterable[nn.Parameter]) -> Optimizer:
        return _make(
            "optimizer", getattr(torch.optim, self.name), parameters, self.model_dump(exclude={"name"})
        )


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
        return _make("scheduler", scheduler, optimizer, arguments)


def _subclass_name(name: str, module: object, base: type) -> str:
    known = [
        key for key, value in vars(module).items() if isinstance(value, type) and issubclass(value, base)
    ]
    if name not in known:
        raise ValueError(f"torch has no {name!r}.{did_you_mean(name, known)}")
    return name


def _make(group: str, kind: Any, target: object, arguments: dict[str, Any]) -> Any:
    try:
        return kind(target, **arguments)
    except (TypeError, ValueError) as error:
        raise UserError(f"{kind.__name__} refuses the `{group}.` settings: {error}") from error
