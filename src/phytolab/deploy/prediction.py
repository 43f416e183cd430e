"""One photo's answers, as values and in words."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from phytolab.data.target import NO_TAG, Tags, Target
from phytolab.evaluation.figures import amount
from phytolab.models.description import Description
from phytolab.output.wording import percent

Row = Mapping[str, Any]
NO_EMBEDDING = np.zeros(0, np.float32)


@dataclass(frozen=True)
class Answer:
    """For one target. `value` is a class, a grade, a number or a tuple of tags. `text` has display names."""

    value: str | float | tuple[str, ...]
    text: str
    confidence: float
    probabilities: dict[str, float] = field(default_factory=dict)
    interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class Prediction:
    """`label`, `confidence` and `probabilities` are the first target's, which is all of one label."""

    label: str
    confidence: float
    verdict: str
    probabilities: dict[str, float]
    answers: dict[str, Answer]  # by the target's name; one label alone is called "label"
    sentence: str
    row: Row = field(repr=False)  # the cells of `predict`'s table
    embedding: np.ndarray = field(default_factory=lambda: NO_EMBEDDING, repr=False, compare=False)

    @property
    def line(self) -> str:
        """As `predict` prints it. Only one label alone has a plain `confidence` to show."""
        how_sure = [percent(self.confidence)] * ("confidence" in self.row)
        return ", ".join([self.sentence, *how_sure, self.verdict])


def predictions(description: Description, logits: np.ndarray, distances: np.ndarray) -> Iterator[Prediction]:
    columns, confidences = description.answer(logits, distances), description.confidences(logits)
    cells = zip(*(column.tolist() for column in columns.values()), strict=True)
    for own, sure in zip(cells, confidences.tolist(), strict=True):
        row = dict(zip(columns, own, strict=True))
        answers = {
            target: _ANSWERS[target.kind](target, row, confidence)
            for target, confidence in zip(description.targets, sure, strict=True)
        }
        first = next(iter(answers.values()))
        label = Tags.cell(first.value) if isinstance(first.value, tuple) else str(first.value)
        by_name = {target.name or "label": answer for target, answer in answers.items()}
        yield Prediction(
            label, first.confidence, row["verdict"], first.probabilities, by_name, _sentence(answers), row
        )


def _sentence(answers: Mapping[Target, Answer]) -> str:
    """Tags come first, and need no name before them."""
    bare = [target for target in answers if isinstance(target, Tags) or not target.name]
    named = [f"{target.name}: {answer.text}" for target, answer in answers.items() if target not in bare]
    return "; ".join([*(answers[target].text for target in bare), *named])


def _probabilities(target: Target, row: Row) -> dict[str, float]:
    return dict(zip(target.classes, (row[name] for name in target.probability_columns), strict=True))


def _one_class(target: Target, row: Row, confidence: float) -> Answer:
    name = row[target.column("predicted")]
    return Answer(name, target.shown(name), confidence, _probabilities(target, row))


def _tags(target: Target, row: Row, confidence: float) -> Answer:
    found = tuple(tag for tag in target.classes if row[f"predicted_{tag}"])
    *others, last = map(target.shown, found or [NO_TAG])
    text = f"{', '.join(others)} and {last}" if others else last
    return Answer(found, text, confidence, _probabilities(target, row))


def _amount(target: Target, row: Row, confidence: float) -> Answer:
    value, low, high = (row[target.column(what)] for what in ("predicted", "low", "high"))
    if math.isnan(low):
        return Answer(value, amount(value), confidence)
    return Answer(value, f"{amount(value)} ({amount(low)} to {amount(high)})", confidence, {}, (low, high))


_ANSWERS: dict[str, Callable[[Target, Row, float], Answer]] = {
    "label": _one_class,
    "grade": _one_class,
    "amount": _amount,
    "tags": _tags,
}
