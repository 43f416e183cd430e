"""The scores that each epoch logs beside its losses."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torchmetrics import MeanMetric, Metric, MetricCollection, classification

from phytolab.data.target import Targets
from phytolab.evaluation.answers import interim_scores
from phytolab.evaluation.figures import FIGURES, curve_name

Logged = Mapping[str, Metric | float]


class OneLabelCurves(nn.Module):
    def __init__(self, targets: Targets, validation: pd.DataFrame) -> None:
        super().__init__()
        self.train_accuracy = MeanMetric()
        self.val_metrics = _label_metrics(targets.truth(validation).sum(axis=0, dtype=float))

    def of_training(self, outputs: Tensor, truth: Tensor) -> Logged:
        self.train_accuracy.update((outputs.argmax(dim=1) == truth.argmax(dim=1)).float())
        return {"train_accuracy": self.train_accuracy}

    def of_validation(self, outputs: Tensor, truth: Tensor, batch: int) -> Logged:
        self.val_metrics.update(outputs.softmax(dim=1), truth.argmax(dim=1))
        return dict(self.val_metrics.items(copy_state=False))


class TargetCurves(nn.Module):
    """An epoch is calibrated and scored as the finished run will be, once its last batch is in."""

    def __init__(self, targets: Targets, validation: pd.DataFrame) -> None:
        super().__init__()
        self.targets, self.validation = targets, validation
        self.batches: list[np.ndarray] = []

    def of_training(self, outputs: Tensor, truth: Tensor) -> Logged:
        return {}

    def of_validation(self, outputs: Tensor, truth: Tensor, batch: int) -> Logged:
        self.batches[batch:] = [outputs.cpu().numpy()]
        if sum(map(len, self.batches)) < len(self.validation):
            return {}
        # The loss tells of outputs that are not finite, and ends the run.
        logits = np.nan_to_num(np.vstack(self.batches), posinf=0, neginf=0)
        return as_curves(interim_scores(self.targets, self.validation, logits, calibrate=True))


def curves_for(targets: Targets, validation: pd.DataFrame) -> OneLabelCurves | TargetCurves:
    """`validation` has the photos in the order of their batches."""
    return (OneLabelCurves if targets.is_one_label else TargetCurves)(targets, validation)


def as_curves(scores: Mapping[str, Any]) -> dict[str, float]:
    """Validation scores as metrics.json has them, under their names in history.csv."""
    named = {
        f"val_{key}": value for key, value in scores.items() if "targets" not in scores or key == "score"
    }
    for target, own in scores.get("targets", {}).items():
        named |= {curve_name(target, figure.key): own[figure.key] for figure in FIGURES[own["kind"]][:2]}
    return {name: np.nan if value is None else value for name, value in named.items()}


def _label_metrics(counts: np.ndarray) -> MetricCollection:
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
