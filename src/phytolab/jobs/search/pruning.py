"""Stopping a job of a search whose trial has fallen behind on validation."""

import math
from dataclasses import dataclass

import pandas as pd
from pytorch_lightning import Callback, LightningModule, Trainer

from phytolab.errors import Pruned
from phytolab.output.wording import percent
from phytolab.runs import Run

# Unlike a loss, each compares trials that differ in their loss; unlike accuracy, it sees the small classes.
_CURVES = {"val_macro_f1": "macro F1", "val_score": "score"}  # of one label, and of any other targets


@dataclass(frozen=True)
class Pruning:
    """Settled before the job is launched, so that jobs need not hear from each other."""

    behind: str = ""  # why the trial ends before this job
    bar: float | None = None  # what the job must reach in the first half of its epochs

    def reason(self, run: Run) -> str:
        """Why the job is to stop as it stands now, or nothing."""
        if self.bar is None or (history := run.history) is None or len(history) != _half(run):
            return self.behind
        if (score := halfway_score(run)) is None or score >= self.bar:
            return ""
        name = _CURVES[_curve(history)]
        return f"Half-way, its validation {name} was {percent(score)}, under the bar of {percent(self.bar)}."

    def enforce(self, run: Run) -> None:
        if reason := self.reason(run):
            raise Pruned(reason)

    def callbacks(self, run: Run) -> list[Callback]:
        return [] if self.bar is None else [_Enforcing(self, run)]


def halfway_score(run: Run) -> float | None:
    """By the share of the run and not by the epoch, since a schedule stretches with its length."""
    if (history := run.history) is None or not _curve(history):
        return None
    best = float(history[_curve(history)][: _half(run)].max())
    return None if math.isnan(best) else best


def _curve(history: pd.DataFrame) -> str:
    return next((name for name in _CURVES if name in history), "")


def _half(run: Run) -> int:
    return math.ceil(run.config["trainer"]["max_epochs"] / 2)


class _Enforcing(Callback):
    def __init__(self, pruning: Pruning, run: Run) -> None:
        self.pruning, self.run = pruning, run

    def on_train_epoch_start(self, trainer: Trainer, module: LightningModule) -> None:
        trainer.strategy.barrier()  # the first process writes the history
        self.pruning.enforce(self.run)
