"""The callbacks that record each epoch and keep the best weights, and the one that averages weights."""

import math
import time
from functools import partial
from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.callbacks import WeightAveraging
from torch import Tensor

from phytolab.training.classifier import Classifier


def logged(trainer: Trainer) -> dict[str, float]:
    return {name: value.item() for name, value in trainer.callback_metrics.items()}


class History(Callback):
    """A row for each epoch, with all that was given to `self.log`."""

    def __init__(self) -> None:
        self.rows: list[dict[str, float]] = []

    def on_train_epoch_start(self, trainer: Trainer, module: LightningModule) -> None:
        self._rate, self._started = trainer.optimizers[0].param_groups[0]["lr"], time.perf_counter()

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        first = {"epoch": trainer.current_epoch + 1, "lr": float(self._rate)}
        scores = sorted(logged(trainer).items(), key=lambda score: not score[0].startswith("train_"))
        self.rows.append(first | dict(scores) | first | {"seconds": time.perf_counter() - self._started})

    def state_dict(self) -> dict[str, Any]:
        return {"rows": self.rows}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.rows = state["rows"]


class BestEpoch(Callback):
    """The weights that scored best. They are part of last.ckpt, so one atomic write holds all the state.

    It must be the first callback: weight averaging takes the validated weights away in the same hook.
    """

    def __init__(self, monitor: str) -> None:
        self.monitor = monitor
        self.epoch = 0
        self.scores: dict[str, float] = {}
        self.weights: dict[str, Tensor] = {}

    def on_validation_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        assert isinstance(module, Classifier)
        scores = logged(trainer)
        if not trainer.sanity_checking and (not self.epoch or self._merit(scores) > self._merit(self.scores)):
            self.epoch, self.scores = trainer.current_epoch + 1, scores
            self.weights = module.learned_weights()

    def state_dict(self) -> dict[str, Any]:
        return {"epoch": self.epoch, "scores": self.scores, "weights": self.weights}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.epoch, self.scores, self.weights = state["epoch"], state["scores"], state["weights"]

    def _merit(self, scores: dict[str, float]) -> tuple[float, float]:
        """Accuracy on a small part often ties, or a score is undefined, and then the loss decides."""
        score = math.nan if self.monitor == "val_loss" else scores[self.monitor]
        return -math.inf if math.isnan(score) else score, -scores["val_loss"]


class RecentAverage(WeightAveraging):
    """Shamir and Zhang's polynomial-decay average, in which step t weighs about t to the `power`.

    It suits a run of any length. A fixed decay, such as 0.999, would keep a short run near its first step.
    """

    def __init__(self, power: float = 8) -> None:
        if power < 0:
            raise ValueError("power is 0 or more")
        super().__init__(avg_fn=partial(_moved, power=power))


def _moved(average: Tensor, weights: Tensor, steps: Tensor, power: float) -> Tensor:
    return average + (weights - average) * ((power + 1) / (steps + power + 1))
