"""Everything that says how a network is trained."""

from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from phytolab.data.transforms import Augmentation
from phytolab.records import Record
from phytolab.training.optimization import OptimizerSettings, SchedulerSettings

Epochs = PositiveInt | Literal["auto"]


class AutoEpochs(Record):
    """A larger set needs more steps, but fewer passes over each photo."""

    scale: PositiveFloat
    least: PositiveInt
    most: PositiveInt

    def settle(self, epochs: Epochs, photos: int) -> int:
        """By all the photos and not the training part, so that every fold gets the same number."""
        return (
            min(max(round(self.scale / photos**0.5), self.least), self.most) if epochs == "auto" else epochs
        )


class TrainerSettings(Record):
    max_epochs: Epochs
    auto_epochs: AutoEpochs
    head_rate: PositiveFloat = 1
    label_smoothing: float = Field(ge=0, lt=1)
    class_balance: float = Field(ge=0, le=1)
    monitor: Literal["val_loss", "val_accuracy", "val_macro_f1"]
    accelerator: Literal["auto", "cpu", "cuda", "mps"]
    devices: PositiveInt
    precision: Literal["auto", "mixed", "32-true", "bf16-mixed", "16-mixed"]
    workers: NonNegativeInt | None


class Recipe(Record):
    seed: int
    batch_size: PositiveInt
    optimizer: OptimizerSettings
    scheduler: SchedulerSettings
    augment: Augmentation
    enlarge: Augmentation
    trainer: TrainerSettings
