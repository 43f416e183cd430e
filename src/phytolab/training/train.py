"""Train a network on a split, or carry on where it stopped, and write the results."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd
import torch
from lightning_fabric.plugins.environments.lightning import LightningEnvironment
from lightning_fabric.utilities.exceptions import MisconfigurationException
from pytorch_lightning import Trainer
from pytorch_lightning.loggers import Logger
from torch.multiprocessing.spawn import ProcessException

from phytolab.data.parts import Parts
from phytolab.data.preprocess import Preprocess
from phytolab.data.target import Target
from phytolab.errors import UserError, cause_of
from phytolab.evaluation.results import write_results
from phytolab.models.architecture import Architecture
from phytolab.models.builder import build
from phytolab.models.checkpoint import FORMAT, Model, read_tensors
from phytolab.models.description import Description
from phytolab.models.folding import for_inference, with_frozen_norms_folded
from phytolab.models.network import INFERENCE_BATCH, infer
from phytolab.output import files
from phytolab.runs import Run
from phytolab.training import hardware
from phytolab.training.callbacks import Keeper, ProgressBar, WholeCheckpoints
from phytolab.training.classifier import Classifier
from phytolab.training.datamodule import PhotoData, Pictures, in_order
from phytolab.training.recipe import Recipe


def new_model(
    architecture: Architecture, classes: tuple[str, ...], preprocess: Preprocess, seed: int
) -> Model:
    torch.manual_seed(seed)
    network = build(architecture, len(classes), preprocess.size)
    return Model(network, architecture, Description(Target(classes), preprocess))


def train(run: Run, parts: Parts, model: Model, recipe: Recipe, logger: Logger | None = None) -> None:
    keeper = _fit(run, parts, model, recipe, logger)
    network = model.network.to(hardware.accelerator(recipe.trainer))
    network.load_state_dict(network.state_dict() | keeper.best_weights)
    quick = for_inference(network)

    def outputs(part: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        pictures = Pictures(parts, part, recipe.enlarge)
        batches = (pictures[request][0].numpy() for request in in_order(len(part), INFERENCE_BATCH))
        logits, embeddings = zip(*(infer(quick, batch) for batch in batches), strict=True)
        return np.concatenate(logits), np.concatenate(embeddings)

    seconds = sum(epoch["seconds"] for epoch in keeper.history)
    write_results(
        run, parts, model, outputs, {"best_epoch": keeper.best_epoch, "timings": {"train_seconds": seconds}}
    )


@contextmanager
def _explaining() -> Iterator[None]:
    """More devices than there are, the failure of one of several processes, or too small a batch."""
    try:
        yield
    except MisconfigurationException as error:
        raise UserError(f"Check the `trainer.` settings: {' '.join(str(error).split())}") from error
    except ProcessException as error:
        raise UserError(cause_of(error)) from error
    except ValueError as error:
        if "more than 1 value per channel" not in str(error):
            raise
        raise UserError("Batch norm got a single value. Raise data.batch_size or data.size.") from error


@_explaining()
def _fit(run: Run, parts: Parts, model: Model, recipe: Recipe, logger: Logger | None) -> Keeper:
    settings = recipe.trainer
    keeper = Keeper(run, "val_accuracy" if parts.optimistic else settings.monitor)
    _restore(keeper)
    epochs = settings.auto_epochs.settle(settings.max_epochs, len(parts.photos.table))
    if len(keeper.history) < epochs:
        data = PhotoData(
            parts,
            batch_size=recipe.batch_size,
            augmentation=recipe.augment,
            enlargement=recipe.enlarge,
            seed=recipe.seed,
            workers=hardware.workers(settings),
        )
        counts = np.bincount(data.training.labels, minlength=len(model.description.classes))
        accelerator = hardware.accelerator(settings)
        trainer = Trainer(
            accelerator=accelerator,
            devices=settings.devices,
            strategy=hardware.strategy(settings),
            precision=hardware.precision(settings),
            deterministic=None if accelerator == "cpu" else "warn",  # a CPU's kernels already are
            max_epochs=epochs,
            logger=logger or False,
            callbacks=[keeper, ProgressBar()],
            # The plain environment: under Slurm, requeueing is the launcher's job and not Lightning's.
            plugins=[WholeCheckpoints(), LightningEnvironment()],
            default_root_dir=run.folder,
            enable_checkpointing=False,
            enable_model_summary=False,
            enable_progress_bar=False,
            num_sanity_val_steps=0,
            use_distributed_sampler=False,
        )
        resume_from = run.last_checkpoint if keeper.history else None
        learner = with_frozen_norms_folded(model.network)
        learner.views = 1  # enough to tell one epoch from another
        classifier = Classifier(learner, counts, recipe)
        trainer.fit(classifier, data, ckpt_path=resume_from, weights_only=True)
        _restore(keeper)  # with several processes, only the file knows what happened
    keeper.write_history()
    return keeper


def _restore(keeper: Keeper) -> None:
    if (path := keeper.run.last_checkpoint).exists():
        stored = read_tensors(path)
        files.require_format(stored.get("format"), FORMAT, f"The checkpoint {path}")
        keeper.load_state_dict(stored["callbacks"][keeper.state_key])
