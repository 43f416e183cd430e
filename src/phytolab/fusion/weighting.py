"""The three ways to fuse scaled features, as scikit-learn transformers.

Each takes vectors whose first `handcrafted` columns are handcrafted and whose others are deep.
"""

import warnings
from functools import partial
from typing import Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_selection import f_classif, f_regression
from sklearn.preprocessing import scale
from torch import Tensor, nn

from phytolab.fusion.questions import Choice, Question


class ColumnWeights(TransformerMixin, BaseEstimator):
    factors_: np.ndarray

    def transform(self, X: np.ndarray) -> np.ndarray:
        return X * self.factors_


class WeightedConcat(ColumnWeights):
    """[α · handcrafted, (1 − α) · deep]. One kind of feature alone is left as it is."""

    def __init__(self, handcrafted: int, alpha: float) -> None:
        self.handcrafted = handcrafted
        self.alpha = alpha

    def fit(self, X: np.ndarray, y: list[Question]) -> Self:
        self.factors_ = np.ones(X.shape[1], np.float32)
        if 0 < self.handcrafted < X.shape[1]:
            self.factors_[: self.handcrafted] = self.alpha
            self.factors_[self.handcrafted :] = 1 - self.alpha
        return self


class AnovaWeights(ColumnWeights):
    """A weight for each feature in proportion to its F score, averaged over the questions. They sum to 1."""

    def fit(self, X: np.ndarray, y: list[Question]) -> Self:
        self.weights_ = np.mean([_shares(X, question) for question in y if len(question.rows)], axis=0)
        # A common factor changes no proportion, and spares the classifier inputs of about 1e-4.
        self.factors_ = (self.weights_ * X.shape[1]).astype(np.float32)
        return self


def _shares(X: np.ndarray, question: Question) -> np.ndarray:
    f_test = f_classif if isinstance(question, Choice) else partial(f_regression, force_finite=False)
    with warnings.catch_warnings(action="ignore"):  # features with no spread are dealt with below
        scores, _ = f_test(X[question.rows].astype(np.float64), question.answers)
    # A constant feature scores NaN. One that is constant within each class scores as the best other.
    best = scores[np.isfinite(scores)].max(initial=1)
    scores = np.nan_to_num(np.abs(scores), nan=0, posinf=best).clip(np.finfo(np.float64).tiny, best)
    return scores / scores.sum()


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

    def fit(self, X: np.ndarray, y: list[Question]) -> Self:
        widths = [width for width in (self.handcrafted, X.shape[1] - self.handcrafted) if width]
        lessons = [_Lesson(question, len(X)) for question in y if len(question.rows)]
        mean = X.mean(axis=0)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(self.seed)
            network = _SumNetwork(widths, self.width, sum(lesson.width for lesson in lessons))
            self._train(network, torch.from_numpy(X - mean), lessons)
        self.alpha_ = network.shares()[0].item() if len(widths) == 2 else None
        self.matrix_ = network.matrix().detach().numpy()
        self.offset_ = network.bias.detach().numpy() - mean @ self.matrix_
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return X @ self.matrix_ + self.offset_

    def _train(self, network: nn.Module, vectors: Tensor, lessons: list["_Lesson"]) -> None:
        optimizer = torch.optim.Adam(network.parameters(), self.lr, fused=True)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, self.steps)
        for batch in torch.randint(len(vectors), (self.steps, self.batch_size)):
            optimizer.zero_grad()
            outputs = network(vectors[batch]).split([lesson.width for lesson in lessons], dim=1)
            torch.stack(
                [each.loss(own, batch) for each, own in zip(lessons, outputs, strict=True)]
            ).sum().backward()
            optimizer.step()
            schedule.step()


class _Lesson:
    """One question's loss, in which classes weigh alike and an amount is standardised."""

    def __init__(self, question: Question, photos: int) -> None:
        self.places = torch.full([photos], -1)
        self.places[question.rows] = torch.arange(len(question.rows))
        if isinstance(question, Choice):
            _, labels, counts = np.unique(question.answers, return_inverse=True, return_counts=True)
            balance = torch.tensor(len(labels) / (len(counts) * counts)).float()
            self.width, self.wanted = len(counts), torch.tensor(labels)
            self.criterion: nn.Module = nn.CrossEntropyLoss(balance)
        else:
            self.width, self.wanted = 1, torch.tensor(scale(question.answers[:, None])).float()
            self.criterion = nn.MSELoss()

    def loss(self, outputs: Tensor, batch: Tensor) -> Tensor:
        known = self.places[batch] >= 0
        if not known.any():
            return outputs[known].sum()
        return self.criterion(outputs[known], self.wanted[self.places[batch][known]])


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
