"""A resolved config as typed values, or the line that says which key is wrong."""

import math
import re
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import timm
from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, ValidationError, field_validator
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from phytolab.config.parts import (
    PartFactory,
    factory,
    is_part,
    or_part,
    own_architecture,
    stored_architecture,
    torch_part,
)
from phytolab.config.trees import value_at, without
from phytolab.data.decode import MAX_SIDE
from phytolab.data.index.source import Columns, LabelFrom
from phytolab.data.preprocess import Preprocess
from phytolab.data.splitting.splits import Protocol, SplitPlan
from phytolab.data.transforms import Augmentation
from phytolab.errors import UserError, did_you_mean, needs_extra
from phytolab.factories import Factory
from phytolab.fusion.settings import BlendSettings
from phytolab.models.architecture import Architecture
from phytolab.records import Record
from phytolab.training.optimization import Schedule
from phytolab.training.recipe import Epochs, Recipe, TrainerSettings

MAX_SEED = 2**32 - 1
Side = Annotated[int, Field(ge=16, le=MAX_SIDE)]
R = TypeVar("R", bound=Record)


class DataSettings(Record):
    name: str
    published: str | None
    root: Path | None
    labels: Path | tuple[Path, ...] | None
    label_from: LabelFrom
    columns: Columns
    grades: str | tuple[str | int | float, ...] | None = None
    classes: dict[str, str | None] | None = None
    display_names: dict[str, str | None] | None = None
    size: Side | tuple[Side, Side]


class BatchedDataSettings(DataSettings):
    batch_size: PositiveInt


class FilterSettings(Record):
    median: NonNegativeInt
    clahe_clip: float = Field(ge=0)
    clahe_tiles: PositiveInt

    @field_validator("median")
    @classmethod
    def _odd(cls, width: int) -> int:
        if width and (width < 3 or width % 2 == 0):
            raise ValueError("give an odd width of 3 or more, or 0 for no filter")
        return width

    @field_validator("clahe_clip")
    @classmethod
    def _clipping(cls, clip: float) -> float:
        if 0 < clip < 1:
            raise ValueError("give a limit of 1 or more, or 0 for no CLAHE")
        return clip


class SplitSettings(Record):
    folds: int
    validation: float
    seed: int
    copies: int
    refold: bool
    keep_copies: bool
    like: Path | None = None


class LoggerSettings(Record):
    name: Literal["wandb", "csv", "tensorboard", "mlflow"]
    project: str = ""
    entity: str | None = None
    offline: bool = True
    upload_checkpoint: bool = False

    @field_validator("name")
    @classmethod
    def _installed(cls, name: str) -> str:
        if not find_spec(name):
            raise UserError(needs_extra(f"logger={name}", name))
        return name


class SearchSettings(Record):
    trials: PositiveInt
    startup: PositiveInt
    prune: float | None = Field(ge=0, le=1)
    parallel: PositiveInt | None
    seed: int = Field(ge=0, le=MAX_SEED)


class Settings(Record):
    """What `train` and `fuse` share."""

    data: DataSettings
    preprocess: FilterSettings
    protocol: Protocol
    fold: int | str | None
    split: SplitSettings
    model: Annotated[Architecture, BeforeValidator(stored_architecture)]
    seed: int = Field(ge=0, le=MAX_SEED)
    logger: Annotated[LoggerSettings | Factory, or_part(LoggerSettings)]
    output_dir: Path

    @field_validator("model")
    @classmethod
    def _named_truly(cls, model: Architecture) -> Architecture:
        """In these families the name is only a label, and the run would report a network it never trained."""
        if model.family in ("mobilenet", "ensemble") and timm.is_model(model.name):
            raise ValueError(f"model.name={model.name} is one of timm's; add model=timm")
        for member in model.members.values():
            if member.family == "mobilenet" and timm.is_model(member.name):
                raise ValueError(f"{member.name} is one of timm's, so that member needs family=timm")
        return model

    @property
    def plan(self) -> SplitPlan:
        return SplitPlan(protocol=self.protocol, fold=self.fold, **self.split.model_dump(exclude={"like"}))

    @property
    def preparation(self) -> Preprocess:
        return Preprocess(self.data.size, **dict(self.preprocess))


class TrainSettings(Settings):
    data: BatchedDataSettings
    model: Annotated[Architecture, BeforeValidator(own_architecture)]
    loss: PartFactory
    optimizer: Factory
    scheduler: Schedule
    callbacks: tuple[Factory, ...] = ()
    augment: Annotated[Augmentation | Factory, or_part(Augmentation)]
    enlarge: Augmentation
    trainer: TrainerSettings
    full_epochs: Epochs

    @field_validator("optimizer", mode="before")
    @classmethod
    def _optimizer(cls, node: Any) -> Factory:
        if (rate := value_at(node, "lr")) is None:
            raise UserError("The config lacks optimizer.lr.")
        if not (isinstance(rate, int | float) and 0 < rate < math.inf):
            raise UserError(f"optimizer.lr={rate}: give a number greater than 0.")
        return torch_part("optimizer", node, Optimizer)

    @field_validator("scheduler", mode="before")
    @classmethod
    def _schedule(cls, node: Any) -> dict[str, Any]:
        timing = {key: value for key in Schedule.model_fields if (value := value_at(node, key))}
        rest = without(node, timing.__contains__) if timing else node
        return timing | {"factory": torch_part("scheduler", rest, LRScheduler)}

    @field_validator("callbacks", mode="before")
    @classmethod
    def _callbacks(cls, node: Any) -> list[Factory]:
        """One `_target_`, or any number of them by name."""
        if is_part(node) or not isinstance(node, dict):
            return [factory("callbacks", node)] if node else []
        return [factory(f"callbacks.{name}", each) for name, each in node.items() if each is not None]

    @property
    def recipe(self) -> Recipe:
        shared = {name: value for name, value in self if name in Recipe.model_fields}
        return Recipe(batch_size=self.data.batch_size, **shared)


class FitSettings(Settings):
    budget: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None
    blend: BlendSettings


def check(kind: type[R], config: dict[str, Any], prefix: str = "") -> R:
    """`prefix` is that of the keys, if `config` is only a section."""
    try:
        return kind(**config)
    except ValidationError as error:
        raise UserError(_explain(error.errors()[0], config, prefix)) from None


def _explain(fault: Any, config: dict[str, Any], prefix: str) -> str:
    # pydantic's location goes on into union members and list items, which are no part of the key.
    parts, value = [], config
    for part in fault["loc"]:
        if not isinstance(value, dict):
            break
        parts.append(part)
        value = value.get(part)  # type: ignore[assignment]
    key, message = prefix + ".".join(parts), fault["msg"].removeprefix("Value error, ")
    match fault["type"]:
        case "extra_forbidden" | "unexpected_keyword_argument":
            return f"There is no key {key}."
        case "missing":
            return f"The config lacks {key}."
        case "literal_error":
            choices = re.findall(r"'([^']*)'", fault["ctx"]["expected"])
            return f"{key} is one of {', '.join(choices)}, not {value}.{did_you_mean(str(value), choices)}"
    subject = key if isinstance(value, dict | list) else f"{key}={value}"
    return f"{subject}: {message[0].lower()}{message[1:]}" + ("" if message.endswith((".", "?")) else ".")
