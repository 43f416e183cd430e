"""What happens around an epoch: the record that a restart needs, and the progress bar."""

import time
from pathlib import Path
from typing import Any

import pandas as pd
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.plugins.io import TorchCheckpointIO
from torch import Tensor

from phytolab.models.checkpoint import FORMAT, write_tensors
from phytolab.models.folding import learned_state
from phytolab.output import terminal
from phytolab.runs import Run


class Keeper(Callback):
    """Keeps the history and the best weights in last.ckpt, so that one atomic write holds all the state."""

    def __init__(self, run: Run, monitor: str) -> None:
        self.run, self.monitor = run, monitor
        self.history: list[dict[str, float]] = []
        self.best_epoch = 0
        self.best_weights: dict[str, Tensor] = {}

    def on_train_epoch_start(self, trainer: Trainer, module: Any) -> None:
        self._started = time.perf_counter()

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        scores = module.scores | {"seconds": time.perf_counter() - self._started}
        self.history.append(scores)
        if max(self.history, key=self._merit) is scores:
            self.best_epoch = len(self.history)
            self.best_weights = learned_state(module.network)
        trainer.save_checkpoint(self.run.last_checkpoint, weights_only=False)
        if trainer.is_global_zero:
            self.write_history()
            for logger in trainer.loggers:
                logger.log_metrics(scores)

    def write_history(self) -> None:
        self.run.write_table("history", pd.DataFrame(self.history))

    def on_save_checkpoint(self, trainer: Trainer, module: Any, checkpoint: dict[str, Any]) -> None:
        checkpoint["format"] = FORMAT

    def state_dict(self) -> dict[str, Any]:
        return {"history": self.history, "best_epoch": self.best_epoch, "best_weights": self.best_weights}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        vars(self).update({name: state[name] for name in self.state_dict()})

    def _merit(self, scores: dict[str, float]) -> tuple[float, float]:
        """Accuracy on a small part often ties, and then the loss decides."""
        return 0 if self.monitor == "val_loss" else scores[self.monitor], -scores["val_loss"]


class WholeCheckpoints(TorchCheckpointIO):
    """Lightning's writer goes through the temporary folder, and a move from another disk is not atomic."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        write_tensors(Path(path), checkpoint)


class ProgressBar(Callback):
    """One bar for the whole run."""

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        self._bar = terminal.progress()
        self._bar.disable |= not trainer.is_global_zero
        total = trainer.estimated_stepping_batches
        self._task = self._bar.add_task("Training", total=total, completed=trainer.global_step)
        self._bar.start()

    def on_train_batch_end(self, *_: Any) -> None:
        self._bar.advance(self._task)

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        epoch, accuracy = module.scores["epoch"], module.scores["val_accuracy"]
        self._bar.update(
            self._task, description=f"Epoch {epoch}/{trainer.max_epochs}, validation {accuracy:.1%}"
        )

    def on_train_end(self, *_: Any) -> None:
        if bar := vars(self).pop("_bar", None):
            bar.stop()

    def on_exception(self, *_: Any) -> None:
        self.on_train_end()
