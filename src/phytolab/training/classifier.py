"""The LightningModule that trains any network."""

from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningModule
from torch import Tensor
from torch.nn import CrossEntropyLoss, functional
from torch.optim.lr_scheduler import ReduceLROnPlateau
from torchmetrics import MeanMetric, MetricCollection, classification

from phytolab.errors import UserError
from phytolab.models.folding import learned_state
from phytolab.models.network import Network
from phytolab.training.recipe import Recipe


class Diverged(UserError):
    pass


class Classifier(LightningModule):
    """`scores` holds the figures of the epoch that has just ended."""

    def __init__(self, network: Network, class_counts: np.ndarray, recipe: Recipe) -> None:
        super().__init__()
        self.network, self.recipe = network, recipe
        self.register_buffer("class_weights", class_weights(class_counts, recipe.trainer.class_balance))
        self.photo_losses = CrossEntropyLoss(reduction="none", label_smoothing=recipe.trainer.label_smoothing)
        self.train_loss, self.train_accuracy = MeanMetric(nan_strategy="disable"), MeanMetric()
        # Every process sees the whole validation part, so these are not summed across processes.
        self.val_loss = MeanMetric(nan_strategy="disable", sync_on_compute=False)
        self.val_metrics = validation_metrics(len(class_counts))
        self.scores: dict[str, float] = {}

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Only what learns is taken from it, since another release may fold the frozen layers otherwise."""
        learned = {key: checkpoint["state_dict"][key] for key in learned_state(self)}
        checkpoint["state_dict"] = self.state_dict() | learned

    def on_train_epoch_start(self) -> None:
        # Seeded by the epoch, a resumed run draws what an undisturbed one would.
        seed = np.random.SeedSequence([self.recipe.seed, self.current_epoch, self.global_rank])
        torch.manual_seed(int(seed.generate_state(1)[0]))
        self.scores = {
            "epoch": self.current_epoch + 1,
            "lr": self.trainer.optimizers[0].param_groups[0]["lr"],
        }

    def training_step(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        pixels, labels = batch
        opinions = self.network.opinions(pixels).float()
        # Weighted by photo: cross_entropy's class weights would also pull the smoothing toward rare classes.
        losses = torch.stack([self.photo_losses(logits, labels) for logits in opinions])
        loss = (losses * self.get_buffer("class_weights")[labels]).mean()
        self.train_loss.update(loss.detach(), len(labels))
        self.train_accuracy.update((opinions.mean(dim=0).argmax(dim=1) == labels).float())
        return loss

    def validation_step(self, batch: tuple[Tensor, Tensor]) -> None:
        pixels, labels = batch
        logits = self.network(pixels).float()
        self.val_loss.update(functional.cross_entropy(logits, labels, reduction="none"))
        self.val_metrics.update(logits.softmax(dim=1), labels)

    def on_validation_epoch_end(self) -> None:
        means = {name: getattr(self, name) for name in ("train_loss", "train_accuracy", "val_loss")}
        self.scores |= {name: mean.compute().item() for name, mean in means.items()}
        # Checked once an epoch: a loss that is not finite stays so, and a GPU need not wait at each step.
        if not np.isfinite([self.scores["train_loss"], self.scores["val_loss"]]).all():
            raise Diverged(
                f"The loss was not finite in epoch {self.current_epoch + 1}. "
                f"Try an optimizer.lr below {self.recipe.optimizer.lr:g}."
            )
        self.scores |= {name: value.item() for name, value in self.val_metrics.compute().items()}
        for metric in (*means.values(), self.val_metrics):
            metric.reset()
        # Lightning would step it only after the epoch's checkpoint, and a resumed run would miss that step.
        if isinstance(scheduler := self.lr_schedulers(), ReduceLROnPlateau):
            scheduler.step(self.scores["val_loss"])

    def lr_scheduler_step(self, scheduler: Any, metric: Any) -> None:
        if not isinstance(scheduler, ReduceLROnPlateau):
            scheduler.step()

    def configure_optimizers(self) -> Any:
        optimizer = self.recipe.optimizer.build(self.network, self.recipe.trainer.head_rate)
        steps, epochs = int(self.trainer.estimated_stepping_batches), self.trainer.max_epochs or 1
        scheduler = self.recipe.scheduler.build(optimizer, steps, epochs)
        config = {"scheduler": scheduler, "interval": "step", "reduce_on_plateau": False}
        return [optimizer], [config]


def class_weights(counts: np.ndarray, balance: float) -> Tensor:
    """At a balance of 1 every class weighs the same in the loss, and at 0 every photo does."""
    weights = np.maximum(counts, 1) ** -float(balance)
    return torch.tensor(weights / np.average(weights, weights=counts), dtype=torch.float32)


def validation_metrics(classes: int) -> MetricCollection:
    options: dict[str, Any] = {"num_classes": classes, "sync_on_compute": False, "validate_args": False}
    metrics = {
        "accuracy": classification.MulticlassAccuracy(average="micro", **options),
        "macro_precision": classification.MulticlassPrecision(average="macro", **options),
        "macro_recall": classification.MulticlassRecall(average="macro", **options),
        "macro_f1": classification.MulticlassF1Score(average="macro", **options),
        "macro_specificity": classification.MulticlassSpecificity(average="macro", **options),
        # A class that the validation part lacks scores 0, so it must weigh 0.
        "weighted_auroc": classification.MulticlassAUROC(average="weighted", **options),
    }
    return MetricCollection(dict(metrics), prefix="val_", compute_groups=False)
