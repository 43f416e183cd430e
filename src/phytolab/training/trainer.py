"""Lightning's Trainer for a run, and which of its arguments and callbacks a run cannot take."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from lightning_fabric.plugins.environments.lightning import LightningEnvironment
from pytorch_lightning import Callback, Trainer, callbacks
from pytorch_lightning.loggers import Logger

from phytolab.errors import UserError
from phytolab.factories import Factory
from phytolab.output import terminal
from phytolab.training import hardware
from phytolab.training.recipe import TrainerSettings
from phytolab.training.resuming import AtomicCheckpointIO

_UNFIT_CALLBACKS = {
    callbacks.StochasticWeightAveraging: (
        "its average is never validated, so the run would not keep it. Use callbacks=weight_averaging"
    ),
    callbacks.LearningRateFinder: "the run would record a rate that it did not use. Sweep optimizer.lr",
    callbacks.BatchSizeFinder: "the run would record a size that it did not use. Set data.batch_size",
    callbacks.ModelPruning: "its masks fit no saved model. Prune with model.stages",
}


def make_callbacks(factories: Iterable[Factory]) -> list[Callback]:
    """A factory makes one callback, or a list of them."""
    found = []
    for factory in factories:
        made = factory()
        for callback in made if isinstance(made, list | tuple) else [made]:
            name = type(callback).__name__
            if not isinstance(callback, Callback):
                raise UserError(f"{factory.key}: {name} is no pytorch_lightning.Callback.")
            for kind, reason in _UNFIT_CALLBACKS.items():
                if isinstance(callback, kind):
                    raise UserError(f"{factory.key}: {name} is refused, since {reason}.")
            found.append(callback)
    return found


def make_trainer(
    folder: Path, settings: TrainerSettings, epochs: int, logger: Logger | None, hooks: Sequence[Callback]
) -> Trainer:
    accelerator = hardware.accelerator(settings)
    has_bar = any(isinstance(callback, callbacks.ProgressBar) for callback in hooks)
    defaults: dict[str, Any] = {
        "deterministic": None if accelerator == "cpu" else "warn",  # a CPU's kernels already are
        "enable_model_summary": False,
        "enable_progress_bar": has_bar or terminal.console.is_terminal,
        "num_sanity_val_steps": 0,
    }
    trainer = Trainer(
        accelerator=accelerator,
        devices=settings.devices,
        strategy=hardware.strategy(settings),
        precision=hardware.precision(settings),
        max_epochs=epochs,
        logger=logger or False,
        callbacks=list(hooks),
        # The plain environment: under Slurm, requeueing is the launcher's job and not Lightning's.
        plugins=[AtomicCheckpointIO(), LightningEnvironment()],
        default_root_dir=folder,
        use_distributed_sampler=False,
        **defaults | settings.passed_on,
    )
    if settings.passed_on.get("profiler"):  # it would write to Lightning's log, which a job silences
        trainer.profiler.dirpath, trainer.profiler.filename = folder, "profile"  # type: ignore[attr-defined]
    return trainer
