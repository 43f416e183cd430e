"""Targets as the questions that scikit-learn answers: a class, a yes or no, or a number.

A label is one question, and so is an amount. Each tag is one, and each step of a grade.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from sklearn.utils.class_weight import compute_sample_weight

from phytolab.data.target import Targets


@dataclass(frozen=True)
class Question:
    """Its arrays are over the `rows` where the truth is known. There may be none."""

    rows: np.ndarray
    groups: np.ndarray
    answers: np.ndarray

    @property
    def is_open(self) -> bool:
        """Whether the photos differ in it, without which no estimator can be fitted."""
        return len(np.unique(self.answers)) > 1


class Quantity(Question):
    """The answers are amounts, in the user's unit."""


@dataclass(frozen=True)
class Choice(Question):
    """The answers are numbers of classes, and each class has an output."""

    classes: int
    strata: np.ndarray

    @property
    def weights(self) -> np.ndarray:
        """Every stratum counts alike, however few photos it has."""
        return compute_sample_weight("balanced", self.strata)


class YesOrNo(Choice):
    """Its one output is the log odds of yes."""


@dataclass(frozen=True)
class Examples:
    """The training or the validation photos, a row each. Groups are numbered."""

    vectors: np.ndarray
    targets: Targets
    truth: np.ndarray
    groups: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> Self:
        return replace(self, vectors=self.vectors[rows], truth=self.truth[rows], groups=self.groups[rows])

    @cached_property
    def questions(self) -> list[Question]:
        """In the order of the outputs."""
        found: list[Question] = []
        for target, span in self.targets.spans:
            rows = np.flatnonzero(~np.isnan(self.truth[:, span.start]))
            found += _ASKED[target.kind](rows, self.groups[rows], self.truth[rows, span])
        return found

    @property
    def strata(self) -> np.ndarray:
        """A number for each photo, which it shares with those that made all the same choices."""
        chosen = np.full((len(self.truth), len(self.questions)), -1)
        for column, question in zip(chosen.T, self.questions, strict=True):
            column[question.rows] = question.answers if isinstance(question, Choice) else 0
        return np.unique(chosen, axis=0, return_inverse=True)[1]


def _label(rows: np.ndarray, groups: np.ndarray, truth: np.ndarray) -> Iterator[Question]:
    yield Choice(rows, groups, truth.argmax(axis=1), truth.shape[1], strata=truth.argmax(axis=1))


def _grade(rows: np.ndarray, groups: np.ndarray, truth: np.ndarray) -> Iterator[Question]:
    """A photo weighs the same in every step, by its grade, so that the steps keep their order."""
    return (YesOrNo(rows, groups, step, 2, strata=truth.sum(axis=1)) for step in truth.T.astype(int))


def _amount(rows: np.ndarray, groups: np.ndarray, truth: np.ndarray) -> Iterator[Question]:
    yield Quantity(rows, groups, truth[:, 0].astype(float))


def _tags(rows: np.ndarray, groups: np.ndarray, truth: np.ndarray) -> Iterator[Question]:
    return (YesOrNo(rows, groups, tag, 2, strata=tag) for tag in truth.T.astype(int))


_ASKED: dict[str, Callable[..., Iterator[Question]]] = {
    "label": _label,
    "grade": _grade,
    "amount": _amount,
    "tags": _tags,
}
