"""From a target's outputs to its answers, by what validation photos showed. deploy/app does it in ONNX."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from phytolab.data.target import Target, sigmoid

COVERAGE = 0.9  # of an amount's interval

Columns = dict[str, np.ndarray]


def softmax(logits: np.ndarray, temperature: float = 1.0) -> np.ndarray:
    scaled = np.asarray(logits, dtype=np.float64) / temperature
    weights = np.exp(scaled - scaled.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class Calibration(ABC):
    """Its methods take one target's outputs, a row for each photo."""

    @classmethod
    def read(cls, record: Mapping[str, Any]) -> Self:
        return cls(**{key: tuple(v) if isinstance(v, list | tuple) else v for key, v in record.items()})

    @abstractmethod
    def is_sound(self, width: int) -> bool:
        """Whether stored values could have been fitted to so many outputs."""

    @abstractmethod
    def columns(self, target: Target, outputs: np.ndarray) -> Columns:
        """The answers, as the tables name them."""

    @abstractmethod
    def confidence(self, outputs: np.ndarray) -> np.ndarray:
        """From 0 to 1."""

    @abstractmethod
    def right(self, outputs: np.ndarray, truth: np.ndarray) -> np.ndarray: ...


class _OneClass(Calibration):
    """Answers with one of the classes."""

    @abstractmethod
    def choose(self, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The number of each photo's class, and the probabilities of all."""

    def columns(self, target: Target, outputs: np.ndarray) -> Columns:
        chosen, probabilities = self.choose(outputs)
        return {
            target.column("predicted"): np.array(target.classes, object)[chosen],
            target.column("confidence"): self.confidence(outputs),
            **dict(zip(target.probability_columns, probabilities.T, strict=True)),
        }

    def confidence(self, outputs: np.ndarray) -> np.ndarray:
        chosen, probabilities = self.choose(outputs)
        return probabilities[np.arange(len(chosen)), chosen]


@dataclass(frozen=True)
class LabelCalibration(_OneClass):
    temperature: float

    def is_sound(self, width: int) -> bool:
        return 0 < self.temperature < math.inf

    def choose(self, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        probabilities = softmax(outputs, self.temperature)
        return probabilities.argmax(axis=1), probabilities

    def right(self, outputs: np.ndarray, truth: np.ndarray) -> np.ndarray:
        return self.choose(outputs)[0] == truth.argmax(axis=1)


@dataclass(frozen=True)
class _Platt(Calibration):
    """Each output answers a question of yes or no."""

    slopes: tuple[float, ...]
    intercepts: tuple[float, ...]

    def is_sound(self, width: int) -> bool:
        return _are_within(self.slopes, width, 0) and _are_within(self.intercepts, width)

    def chances(self, outputs: np.ndarray) -> np.ndarray:
        return sigmoid(outputs * np.array(self.slopes) + self.intercepts)


class GradeCalibration(_Platt, _OneClass):
    """Its answer is the median grade, which has the least expected error in grades."""

    def choose(self, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # Nothing stops a network from finding "above 2" likelier than "above 1", so they are put in order.
        above = np.sort(self.chances(outputs), axis=1)[:, ::-1]
        return (above > 0.5).sum(axis=1), np.abs(np.diff(above, prepend=1, append=0))

    def right(self, outputs: np.ndarray, truth: np.ndarray) -> np.ndarray:
        return self.choose(outputs)[0] == truth.sum(axis=1)


@dataclass(frozen=True)
class TagsCalibration(_Platt):
    thresholds: tuple[float, ...]

    def is_sound(self, width: int) -> bool:
        return super().is_sound(width) and _are_within(self.thresholds, width, 0, 1)

    def found(self, outputs: np.ndarray) -> np.ndarray:
        return self.chances(outputs) >= self.thresholds

    def columns(self, target: Target, outputs: np.ndarray) -> Columns:
        names = [*(f"predicted_{tag}" for tag in target.classes), *target.probability_columns]
        return dict(zip(names, [*self.found(outputs).T.astype(int), *self.chances(outputs).T], strict=True))

    def confidence(self, outputs: np.ndarray) -> np.ndarray:
        """That every tag is answered rightly."""
        chances = self.chances(outputs)
        return np.where(self.found(outputs), chances, 1 - chances).prod(axis=1)

    def right(self, outputs: np.ndarray, truth: np.ndarray) -> np.ndarray:
        return (self.found(outputs) == truth).all(axis=1)


@dataclass(frozen=True)
class AmountCalibration(Calibration):
    """The `edges` cut the outputs into bands, each with a margin. Without margins there is no interval."""

    edges: tuple[float, ...] = ()
    margins: tuple[float, ...] = ()
    least: float | None = None
    most: float | None = None
    blind_width: float = 0  # of the interval that one could give without a look at the photo

    def is_sound(self, width: int) -> bool:
        bands = len(self.edges) + bool(self.margins)
        limits = [limit for limit in (self.least, self.most) if limit is not None]
        rising = all(list(each) == sorted(each) for each in (self.edges, limits))
        numbers = (*self.edges, *limits, self.blind_width)
        return rising and _are_within(self.margins, bands, 0) and _are_within(numbers, len(numbers))

    def band(self, outputs: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.edges, outputs[:, 0])

    def value(self, outputs: np.ndarray) -> np.ndarray:
        return self._possible(outputs[:, 0].astype(np.float64))

    def interval(self, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        value, margin = self.value(outputs), np.array(self.margins or [np.nan])[self.band(outputs)]
        return self._possible(value - margin), self._possible(value + margin)

    def columns(self, target: Target, outputs: np.ndarray) -> Columns:
        names = map(target.column, ("predicted", "low", "high"))
        return dict(zip(names, (self.value(outputs), *self.interval(outputs)), strict=True))

    def confidence(self, outputs: np.ndarray) -> np.ndarray:
        """How much narrower the photo has made the interval."""
        low, high = self.interval(outputs)
        return np.fmax(1 - (high - low) / self.blind_width, 0) if self.blind_width else np.zeros(len(low))

    def right(self, outputs: np.ndarray, truth: np.ndarray) -> np.ndarray:
        low, high = self.interval(outputs)
        return (low <= truth[:, 0]) & (truth[:, 0] <= high)

    def _possible(self, amounts: np.ndarray) -> np.ndarray:
        return amounts.clip(-np.inf if self.least is None else self.least, self.most)


CALIBRATIONS: dict[str, type[Calibration]] = {
    "label": LabelCalibration,
    "grade": GradeCalibration,
    "amount": AmountCalibration,
    "tags": TagsCalibration,
}


def _are_within(
    values: tuple[float, ...], count: int, low: float = -math.inf, high: float = math.inf
) -> bool:
    return len(values) == count and all(math.isfinite(value) and low <= value <= high for value in values)
