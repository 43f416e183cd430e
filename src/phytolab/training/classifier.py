"""The LightningModule that trains any network."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch
from pytorch_lightning import LightningModule
from torch import Tensor
from torch.optim.lr_scheduler import ReduceLROnPlateau
from torchmetrics import MeanMetric

from phytolab.data.target import Targets
from phytolab.errors import UserError
from phytolab.models.folding import learned_state
from phytolab.models.network import Network
from phytolab.models.objectives import Objective
from phytolab.training.curves import curves_for
from phytolab.training.losses import Criterion
from phytolab.training.optimization import make_optimizer
from phytolab.training.recipe import Recipe


class Classifier(LightningModule):
    """Logs for callbacks and the progress bar. Loggers get each epoch as one row, from `LastCheckpoint`."""

    def __init__(
        self,
        network: Network,
        targets: Targets,
        training: pd.DataFrame,
        validation: pd.DataFrame,
        recipe: Recipe,
        is_taught: bool = False,
    ) -> None:
        """The tables are rows of the photo table. `is_taught` says that batches bring soft truths too."""
        super().__init__()
        self.network, self.recipe = network, recipe
        truth, settings = targets.truth(training), recipe.trainer
        loss = partial(Criterion, recipe.loss, label_smoothing=settings.label_smoothing, is_soft=is_taught)
        self.objective = Objective(targets, truth, balance=settings.class_balance, make_loss=loss)
        # Plain whatever the training's loss, so that runs can be compared by it.
        self.plain_objective = Objective(targets, truth)
        self.train_loss = MeanMetric(nan_strategy="disable")
        # Every process sees the whole validation part, so its scores are not summed across processes.
        self.val_loss = MeanMetric(nan_strategy="disable", sync_on_compute=False)
        self.curves = curves_for(targets, validation)
        self._learning = list(learned_state(network))

    def learned_weights(self) -> dict[str, Tensor]:
        """With those that a callback has frozen since the start."""
        state = self.network.state_dict()
        return {key: state[key].cpu().clone() for key in self._learning} | learned_state(self.network)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Only what learns is taken from it, since another release may fold the frozen layers otherwise."""
        learned = {key: checkpoint["state_dict"][key] for key in learned_state(self)}
        checkpoint["state_dict"] = self.state_dict() | learned

    def on_train_epoch_start(self) -> None:
        # Seeded by the epoch, a resumed run draws what an undisturbed one would.
        seed = np.random.SeedSequence([self.recipe.seed, self.current_epoch, self.global_rank])
        torch.manual_seed(int(seed.generate_state(1)[0]))

    def training_step(self, batch: tuple[Tensor, ...]) -> Tensor:
        pixels, truth, *taught = batch
        members = self.network.member_logits(pixels).float()
        loss = torch.stack([self.objective(logits, truth, *taught) for logits in members]).mean()
        self.train_loss.update(loss.detach(), len(truth))
        means = {"train_loss": self.train_loss, **self.curves.of_training(members.mean(dim=0), truth)}
        self.log_dict(means, on_step=False, on_epoch=True, logger=False)
        return loss

    def on_train_batch_end(self, *_: Any) -> None:
        if self.global_step == self.trainer.max_steps:  # or Lightning would end without validating
            self.trainer.should_stop = True

    def validation_step(self, batch: tuple[Tensor, Tensor], number: int) -> None:
        pixels, truth = batch
        logits = self.network(pixels).float()
        self.val_loss.update(self.plain_objective(logits, truth))
        self.log("val_loss", self.val_loss, prog_bar=True, logger=False)
        for name, score in self.curves.of_validation(self.objective.in_units(logits), truth, number).items():
            self.log(name, score, prog_bar=name in ("val_accuracy", "val_score"), logger=False, batch_size=1)

    def on_train_epoch_end(self) -> None:
        # Checked once an epoch: a loss that is not finite stays so, and a GPU need not wait at each step.
        scores = self.trainer.callback_metrics
        if not all(scores[name].isfinite() for name in ("train_loss", "val_loss") if name in scores):
            raise UserError(
                f"The loss was not finite in epoch {self.current_epoch + 1}. "
                "Try a lower optimizer.lr, or +trainer.gradient_clip_val=1."
            )

    def configure_optimizers(self) -> Any:
        recipe = self.recipe
        optimizer = make_optimizer(recipe.optimizer, self, self.network.head, recipe.trainer.head_rate)
        steps, epochs = int(self.trainer.estimated_stepping_batches), self.trainer.max_epochs or 1
        scheduler = recipe.scheduler.make(optimizer, steps, epochs)
        config: dict[str, Any] = {"scheduler": scheduler, "interval": recipe.scheduler.interval}
        if isinstance(scheduler, ReduceLROnPlateau):
            # At the last batch: by the epoch it would step after the checkpoint, and a resume would miss it.
            config.update(monitor="val_loss", interval="step", frequency=self.trainer.num_training_batches)
        return [optimizer], [config]
