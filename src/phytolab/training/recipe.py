"""Everything that says how a network is trained."""

from typing import Any, Literal, Self

from pydantic import (
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    TypeAdapter,
    ValidationError,
    model_validator,
)
from pytorch_lightning import Trainer

from phytolab.data.transforms import Augmentation
from phytolab.errors import UserError, did_you_mean
from phytolab.factories import Factory, parameters_of
from phytolab.records import Record
from phytolab.training.optimization import Schedule

Epochs = PositiveInt | Literal["auto"]

# The arguments of Lightning's Trainer that would break the protocol, by the reason.
REFUSED = {
    "each epoch is scored once, on all the validation photos and no others": (
        "limit_val_batches",
        "overfit_batches",
        "val_check_interval",
        "check_val_every_n_epoch",
    ),
    "every held-out photo is scored": ("limit_test_batches", "limit_predict_batches"),
    "a run keeps its scores and checkpoints, in its output_dir": (
        "fast_dev_run",
        "barebones",
        "enable_checkpointing",
        "default_root_dir",
        "model_registry",
        "plugins",
    ),
    "trainer.devices spreads a run, so that no photo counts twice": (
        "strategy",
        "num_nodes",
        "use_distributed_sampler",
    ),
    "it is a setting of its own, without `trainer.`": ("logger", "callbacks"),
}


class AutoEpochs(Record):
    """A larger set needs more steps, but fewer passes over each photo."""

    scale: PositiveFloat
    least: PositiveInt
    most: PositiveInt
    up_to: PositiveInt | None = None  # a set with more photos gets no fewer passes: it may be a hard one

    def settle(self, epochs: Epochs, photos: int) -> int:
        """By all the photos and not the training part, so that every fold gets the same number."""
        counted = min(photos, self.up_to or photos)
        automatic = min(max(round(self.scale / counted**0.5), self.least), self.most)
        return automatic if epochs == "auto" else epochs


class TrainerSettings(Record):
    """Every other key is an argument of Lightning's Trainer."""

    model_config = ConfigDict(extra="allow")

    max_epochs: Epochs
    auto_epochs: AutoEpochs
    head_rate: PositiveFloat = 1
    label_smoothing: float = Field(ge=0, lt=1)
    class_balance: float = Field(ge=0, le=1)
    monitor: Literal["val_loss", "val_accuracy", "val_macro_f1", "val_score"]
    accelerator: Literal["auto", "cpu", "cuda", "mps"]
    devices: PositiveInt
    precision: Literal["auto", "mixed", "32-true", "bf16-mixed", "16-mixed"]
    workers: NonNegativeInt | None

    @property
    def passed_on(self) -> dict[str, Any]:
        return self.model_extra or {}

    @model_validator(mode="after")
    def _fit_for_lightning(self) -> Self:
        for name, value in self.passed_on.items():
            _check_argument(name, value)
        return self


class Recipe(Record):
    seed: int
    batch_size: PositiveInt
    loss: Factory
    optimizer: Factory
    scheduler: Schedule
    callbacks: tuple[Factory, ...]
    augment: Augmentation | Factory
    enlarge: Augmentation
    trainer: TrainerSettings


def _check_argument(name: str, value: Any) -> None:
    known = parameters_of(Trainer)
    if name not in known:
        hint = did_you_mean(name, [*known, *TrainerSettings.model_fields])
        raise UserError(f"There is no key trainer.{name}, and Lightning's Trainer takes none.{hint}")
    for reason, names in REFUSED.items():
        if name in names:
            raise UserError(f"trainer.{name} is refused: {reason}.")
    kind = TypeAdapter(known[name].annotation, config=ConfigDict(arbitrary_types_allowed=True))
    try:
        kind.validate_python(value, strict=True)
    except ValidationError as error:
        raise UserError(f"trainer.{name}={value}: {error.errors()[0]['msg'].lower()}.") from None
