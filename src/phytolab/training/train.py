"""Train a network on a split, or carry on where it stopped, and write the results."""

import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pandas as pd
import torch
from lightning_fabric.utilities.exceptions import MisconfigurationException
from pytorch_lightning import Callback
from pytorch_lightning.loggers import Logger
from torch.multiprocessing.spawn import ProcessException

from phytolab.data.preprocess import Preprocess
from phytolab.data.splitting.parts import Parts
from phytolab.data.target import Targets
from phytolab.data.variants import changed
from phytolab.errors import UserError, cause_of, is_foreseen
from phytolab.evaluation.results import write_results
from phytolab.models.architecture import Architecture
from phytolab.models.builder import build
from phytolab.models.checkpoint import Model
from phytolab.models.description import Description
from phytolab.models.folding import for_inference, with_frozen_norms_folded
from phytolab.models.network import INFERENCE_BATCH, infer
from phytolab.runs import Run
from phytolab.training import hardware
from phytolab.training.callbacks import BestEpoch, History
from phytolab.training.classifier import Classifier
from phytolab.training.curves import as_curves
from phytolab.training.datamodule import PhotoDataModule, PhotoDataset, in_order
from phytolab.training.recipe import Recipe, TrainerSettings
from phytolab.training.resuming import AtomicCheckpointIO, LastCheckpoint, epochs_done
from phytolab.training.trainer import make_callbacks, make_trainer

# These libraries read some of their arguments only in a step.
_READERS = {
    "torch.optim.": "torch refuses the `optimizer.` or `scheduler.` settings",
    "pytorch_lightning.": "Lightning refuses the `trainer.` or `callbacks.` settings",
}


def new_model(architecture: Architecture, targets: Targets, preprocess: Preprocess, seed: int) -> Model:
    torch.manual_seed(seed)
    network = build(architecture, targets.width, preprocess.size)
    return Model(network, architecture, Description(targets, preprocess))


def monitor_of(parts: Parts, settings: TrainerSettings) -> str:
    """The column of history.csv that picks the epoch."""
    is_one_label = parts.photos.targets.is_one_label
    scores = ("val_accuracy", "val_macro_f1") if is_one_label else ("val_score",)
    if parts.validates_on_held_out:
        return scores[0]
    if settings.monitor not in ("val_loss", *scores):
        raise UserError(
            f"trainer.monitor={settings.monitor} is not logged {'where' if is_one_label else 'unless'} the "
            f"only target is one label. Use val_loss or {' or '.join(scores)}."
        )
    return settings.monitor


def train(
    run: Run,
    parts: Parts,
    model: Model,
    recipe: Recipe,
    logger: Logger | None = None,
    callbacks: Sequence[Callback] = (),
    taught: np.ndarray | None = None,
) -> None:
    """`callbacks` join the recipe's. `taught` are soft truths to learn, by each photo's `row`."""
    settings, targets = recipe.trainer, parts.photos.targets
    best, history = BestEpoch(monitor_of(parts, settings)), History()
    data = PhotoDataModule(parts, recipe, epochs_done(run), taught)
    learner = with_frozen_norms_folded(model.network)
    learner.views = 1  # enough to tell one epoch from another
    classifier = Classifier(
        learner, targets, parts.part("train"), parts.part("val"), recipe, taught is not None
    )
    epochs = settings.auto_epochs.settle(settings.max_epochs, len(parts.photos.table))
    hooks = [best, *make_callbacks(recipe.callbacks), *callbacks, history, LastCheckpoint(run, history)]
    with _explaining(recipe):
        trainer = make_trainer(run.folder, settings, epochs, logger, hooks)
        trainer.fit(classifier, data, ckpt_path=run.last_checkpoint if data.first_epoch else None)
    if settings.devices > 1:  # only the file knows what happened in the other processes
        states = AtomicCheckpointIO().load_checkpoint(run.last_checkpoint)["callbacks"]
        for callback in (best, history):
            callback.load_state_dict(states[callback.state_key])
    if not best.epoch:
        raise UserError("Training ended before any epoch was validated. Check `trainer.` and `callbacks`.")

    network = model.network.to(hardware.accelerator(settings))
    network.load_state_dict(network.state_dict() | best.weights)
    network.take_units(classifier.objective.units)
    quick = for_inference(network)

    def outputs(part: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        photos = PhotoDataset(parts, part, recipe.enlarge)
        requests = in_order(len(part), INFERENCE_BATCH)
        batches = (changed(photos[request][0].numpy(), part.iloc[request[1]]) for request in requests)
        logits, embeddings = zip(*(infer(quick, batch) for batch in batches), strict=True)
        return np.concatenate(logits), np.concatenate(embeddings)

    timings = {"train_seconds": sum(row["seconds"] for row in history.rows)}
    write_results(run, parts, model, outputs, {"best_epoch": best.epoch, "timings": timings})
    # Epochs are scored on one view, in the training's precision. The kept one gets the saved model's scores.
    kept, saved = history.rows[best.epoch - 1], as_curves(run.metrics["validation"])
    kept |= {name: saved[name] for name in saved if name in kept}
    run.write_table("history", pd.DataFrame(history.rows))


@contextmanager
def _explaining(recipe: Recipe) -> Iterator[None]:
    """What a setting causes is told in a line. Any other error keeps its traceback."""
    try:
        yield
    except MisconfigurationException as error:
        raise UserError(f"Lightning refuses the settings: {' '.join(str(error).split())}") from error
    except ProcessException as error:
        raise UserError(cause_of(error)) from error
    except (ArithmeticError, AssertionError, LookupError, RuntimeError, TypeError, ValueError) as error:
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        for package, refusal in _READERS.items():
            if frame.f_globals.get("__name__", "").startswith(package) and not is_foreseen(error):
                raise UserError(f"{refusal}: {error}") from error
        if isinstance(error, ValueError) and recipe.batch_size == 1:  # batch norm needs two values
            raise UserError(f"{error}. Raise data.batch_size or data.size.") from error
        raise
