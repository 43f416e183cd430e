"""The three ways to fuse scaled features, as scikit-learn transformers.

Each takes vectors whose first `handcrafted` columns are handcrafted and whose others are deep.
"""

import warnings
from typing import Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_selection import f_classif
from sklearn.utils.class_weight import compute_class_weight
from torch import Tensor, nn


class ColumnWeights(TransformerMixin, BaseEstimator):
    factors_: np.ndarray

    def transform(self, X: np.ndarray) -> np.ndarray:
        return X * self.factors_


class WeightedConcat(ColumnWeights):
    """[α · handcrafted, (1 − α) · deep]. One kind of feature alone is left as it is."""

    def __init__(self, handcrafted: int, alpha: float) -> None:
        self.handcrafted = handcrafted
        self.alpha = alpha

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.factors_ = np.ones(X.shape[1], np.float32)
        if 0 < self.handcrafted < X.shape[1]:
            self.factors_[: self.handcrafted] = self.alpha
            self.factors_[self.handcrafted :] = 1 - self.alpha
        return self


class AnovaWeights(ColumnWeights):
    """A weight for each feature in proportion to its ANOVA F score. `weights_` sum to 1."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        with warnings.catch_warnings(action="ignore"):  # features with no spread are dealt with below
            scores, _ = f_classif(X.astype(np.float64), y)
        # A constant feature scores NaN. One that is constant within each class scores as the best other.
        best = scores[np.isfinite(scores)].max(initial=1)
        scores = np.nan_to_num(np.abs(scores), nan=0, posinf=best).clip(np.finfo(np.float64).tiny, best)
        self.weights_ = scores / scores.sum()
        # A common factor changes no proportion, and spares the classifier inputs of about 1e-4.
        self.factors_ = (self.weights_ * len(scores)).astype(np.float32)
        return self


class WeightedSum(TransformerMixin, BaseEstimator):
    """α · A(handcrafted) + (1 − α) · B(deep), with α, A and B learned through dense layers and a softmax."""

    def __init__(
        self, handcrafted: int, width: int, steps: int, batch_size: int, lr: float, seed: int
    ) -> None:
        self.handcrafted = handcrafted
        self.width = width
        self.steps = steps
        self.batch_size = batch_size
        self.lr = lr
        self.seed = seed

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        widths = [width for width in (self.handcrafted, X.shape[1] - self.handcrafted) if width]
        classes, labels = np.unique(y, return_inverse=True)
        balance = compute_class_weight("balanced", classes=classes, y=y).astype(np.float32)
        mean = X.mean(axis=0)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(self.seed)
            network = _SumNetwork(widths, self.width, len(classes))
            self._train(network, *map(torch.from_numpy, (X - mean, labels, balance)))
        self.alpha_ = network.shares()[0].item() if len(widths) == 2 else None
        self.matrix_ = network.matrix().detach().numpy()
        self.offset_ = network.bias.detach().numpy() - mean @ self.matrix_
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return X @ self.matrix_ + self.offset_

    def _train(self, network: nn.Module, vectors: Tensor, labels: Tensor, balance: Tensor) -> None:
        optimizer = torch.optim.Adam(network.parameters(), self.lr, fused=True)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, self.steps)
        for batch in torch.randint(len(vectors), (self.steps, self.batch_size)):
            optimizer.zero_grad()
            nn.functional.cross_entropy(network(vectors[batch]), labels[batch], balance).backward()
            optimizer.step()
            schedule.step()


class _SumNetwork(nn.Module):
    def __init__(self, widths: list[int], width: int, classes: int) -> None:
        super().__init__()
        self.projections = nn.ParameterList(torch.randn(part, width) / part**0.5 for part in widths)
        self.balance = nn.Parameter(torch.zeros(len(widths)))
        self.bias = nn.Parameter(torch.zeros(width))
        self.dense = nn.Sequential(
            nn.Dropout(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, classes)
        )

    def shares(self) -> Tensor:
        return self.balance.softmax(dim=0)

    def matrix(self) -> Tensor:
        """A weighted sum of linear maps of the parts is one linear map of the whole vector."""
        return torch.cat([share * part for share, part in zip(self.shares(), self.projections, strict=True)])

    def forward(self, vectors: Tensor) -> Tensor:
        return self.dense(vectors @ self.matrix() + self.bias)
