"""last.ckpt: written whole after each epoch, and read to carry on as if nothing had happened."""

from pathlib import Path
from typing import Any

import pandas as pd
from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.callbacks import Checkpoint
from pytorch_lightning.plugins.io import TorchCheckpointIO

from phytolab.errors import UserError
from phytolab.models.checkpoint import read_tensors, write_tensors
from phytolab.output import files, terminal
from phytolab.runs import Run
from phytolab.training.callbacks import History

FORMAT = 3


def epochs_done(run: Run) -> int:
    """An unreadable last.ckpt is removed. Training starts again, and its seed gives the same result."""
    if not run.last_checkpoint.exists():
        return 0
    try:
        stored = read_tensors(run.last_checkpoint)
    except UserError:
        terminal.warn(f"{run.last_checkpoint} cannot be read, so training starts again from the first epoch.")
        run.last_checkpoint.unlink()
        return 0
    files.require_format(stored.get("format"), FORMAT, f"The checkpoint {run.last_checkpoint}")
    return stored["epoch"] + 1


class LastCheckpoint(Checkpoint):
    """Saves each epoch, and only then publishes its scores: an epoch that is lost is not logged twice."""

    def __init__(self, run: Run, history: History) -> None:
        self.run, self.history = run, history

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        trainer.save_checkpoint(self.run.last_checkpoint, weights_only=False)
        if trainer.is_global_zero:
            self.run.write_table("history", pd.DataFrame(self.history.rows))
            for logger in trainer.loggers:
                logger.log_metrics(self.history.rows[-1], step=trainer.current_epoch + 1)
                logger.save()

    def on_save_checkpoint(self, trainer: Trainer, _: LightningModule, checkpoint: dict[str, Any]) -> None:
        checkpoint.update(format=FORMAT, should_stop=trainer.should_stop)

    def on_load_checkpoint(self, trainer: Trainer, _: LightningModule, checkpoint: dict[str, Any]) -> None:
        """Lightning forgets that it was told to stop, and would train on."""
        trainer.should_stop = checkpoint["should_stop"]


class AtomicCheckpointIO(TorchCheckpointIO):
    """Lightning's writer goes through the temporary folder, and a move from another disk is not atomic."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        write_tensors(Path(path), checkpoint)

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        stored = read_tensors(Path(path))
        if old := stored.get("callbacks", {}).get("Keeper"):  # formats 1 and 2
            rows, epoch = old["history"], old["best_epoch"]
            best = {"epoch": epoch, "scores": rows[epoch - 1], "weights": old["best_weights"]}
            stored |= {"callbacks": {"History": {"rows": rows}, "BestEpoch": best}, "should_stop": False}
        return stored
