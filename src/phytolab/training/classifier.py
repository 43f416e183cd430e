"""The LightningModule that trains any network."""

from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningModule
from torch import Tensor
from torch.nn import functional
from torch.optim.lr_scheduler import ReduceLROnPlateau
from torchmetrics import MeanMetric, MetricCollection, classification

from phytolab.errors import UserError
from phytolab.models.folding import learned_state
from phytolab.models.network import Network
from phytolab.training.losses import Criterion
from phytolab.training.optimization import make_optimizer
from phytolab.training.recipe import Recipe


class Classifier(LightningModule):
    """Logs for callbacks and the progress bar. Loggers get each epoch as one row, from `LastCheckpoint`."""

    def __init__(
        self, network: Network, train_counts: np.ndarray, val_counts: np.ndarray, recipe: Recipe
    ) -> None:
        super().__init__()
        self.network, self.recipe = network, recipe
        self.register_buffer("class_weights", class_weights(train_counts, recipe.trainer.class_balance))
        self.criterion = Criterion(recipe.loss, len(train_counts), recipe.trainer.label_smoothing)
        self.train_loss, self.train_accuracy = MeanMetric(nan_strategy="disable"), MeanMetric()
        # Every process sees the whole validation part, so these are not summed across processes.
        self.val_loss = MeanMetric(nan_strategy="disable", sync_on_compute=False)
        self.val_metrics = validation_metrics(val_counts)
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
        pixels, labels, targets = *batch[:2], batch[-1]  # the targets are the labels, or soft ones after them
        members = self.network.member_logits(pixels).float()
        # Weighted by photo: cross_entropy's class weights would also pull the smoothing toward rare classes.
        losses = torch.stack([self.criterion(logits, targets) for logits in members])
        loss = (losses * self.get_buffer("class_weights")[labels] if losses.ndim > 1 else losses).mean()
        self.train_loss.update(loss.detach(), len(labels))
        self.train_accuracy.update((members.mean(dim=0).argmax(dim=1) == labels).float())
        means = {"train_loss": self.train_loss, "train_accuracy": self.train_accuracy}
        self.log_dict(means, on_step=False, on_epoch=True, logger=False)
        return loss

    def on_train_batch_end(self, *_: Any) -> None:
        if self.global_step == self.trainer.max_steps:  # or Lightning would end without validating
            self.trainer.should_stop = True

    def validation_step(self, batch: tuple[Tensor, Tensor]) -> None:
        """Plain cross-entropy whatever the training's loss, so that runs can be compared by it."""
        pixels, labels = batch
        logits = self.network(pixels).float()
        self.val_loss.update(functional.cross_entropy(logits, labels, reduction="none"))
        self.val_metrics.update(logits.softmax(dim=1), labels)
        self.log("val_loss", self.val_loss, prog_bar=True, logger=False)
        for name, metric in self.val_metrics.items(copy_state=False):
            self.log(name, metric, prog_bar=name == "val_accuracy", logger=False)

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


def class_weights(counts: np.ndarray, balance: float) -> Tensor:
    """At a balance of 1 every class weighs the same in the loss, and at 0 every photo does."""
    weights = np.maximum(counts, 1) ** -float(balance)
    return torch.tensor(weights / np.average(weights, weights=counts), dtype=torch.float32)


def validation_metrics(counts: np.ndarray) -> MetricCollection:
    """A macro average is over the classes that the validation part has."""
    options: dict[str, Any] = {"num_classes": len(counts), "sync_on_compute": False, "validate_args": False}
    shares = torch.tensor((counts > 0) / np.count_nonzero(counts), dtype=torch.float32)
    metrics = {
        "accuracy": classification.MulticlassAccuracy(average="micro", **options),
        "macro_precision": classification.MulticlassPrecision(average="none", **options) @ shares,
        "macro_recall": classification.MulticlassRecall(average="none", **options) @ shares,
        "macro_f1": classification.MulticlassF1Score(average="none", **options) @ shares,
        "macro_specificity": classification.MulticlassSpecificity(average="none", **options) @ shares,
        "weighted_auroc": classification.MulticlassAUROC(average="weighted", **options),
    }
    return MetricCollection(dict(metrics), prefix="val_", compute_groups=False)
