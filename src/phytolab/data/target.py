"""What a model is asked about a photo: a label, a grade, an amount, some tags, or several of these.

A target owns some of a network's outputs. Its truth is as wide as they are, and is what they should
`expect`: so one ridge, one blend and one kind of soft label serve every kind.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:  # a bundle runs without pandas
    import pandas as pd

NO_TAG = "healthy"
BETWEEN_TAGS = ";"

Floats = NDArray[np.floating]


def sigmoid(logits: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -logits))


@dataclass(frozen=True)
class Target(ABC):
    """`name` is the user's column. A label that is the only target has none."""

    classes: tuple[str, ...] = ()
    name: str = ""
    display_names: Mapping[str, str] = field(default_factory=dict, hash=False)  # by class

    kind: ClassVar[str]

    @property
    def width(self) -> int:
        return len(self.classes)

    @property
    def truth_column(self) -> str:
        """In the photo table and in a run's tables. It holds text, and an empty cell is unknown."""
        return f"true_{self.name}" if self.name else "label"

    def column(self, what: str) -> str:
        return f"{what}_{self.name}" if self.name else what

    @property
    def probability_columns(self) -> list[str]:
        return [f"{self.column('p')}_{name}" for name in self.classes]

    def shown(self, name: str) -> str:
        return self.display_names.get(name, name)

    def truth(self, cells: Iterable[str]) -> Floats:
        """A row for each cell, which is NaN where the cell is empty."""
        distinct: dict[str, int] = {}
        numbers = [distinct.setdefault(cell, len(distinct)) for cell in cells]
        rows = [self._truth_of(cell) if cell else [np.nan] * self.width for cell in distinct]
        return np.array(rows, np.float32).reshape(-1, self.width)[numbers]

    @abstractmethod
    def _truth_of(self, cell: str) -> Sequence[float]: ...

    def names(self, cell: str) -> list[str]:
        """The classes that a cell names."""
        return [cell] if cell else []

    @staticmethod
    def cell(names: Sequence[str]) -> str:
        return names[0]

    def cumulant(self, outputs: Floats) -> Floats:
        """The log loss of each row is this, less its outputs times its truth. By default each is a logit."""
        return np.logaddexp(0, outputs).sum(axis=-1)

    def expect(self, outputs: Floats) -> Floats:
        """The truth that these outputs expect, which is the gradient of `cumulant`."""
        return sigmoid(outputs)


class Label(Target):
    """One of the classes."""

    kind = "label"

    def _truth_of(self, cell: str) -> Sequence[float]:
        return [cell == name for name in self.classes]

    def cumulant(self, outputs: Floats) -> Floats:
        return np.logaddexp.reduce(outputs, axis=-1)

    def expect(self, outputs: Floats) -> Floats:
        return np.exp(outputs - self.cumulant(outputs)[..., None])


class Grade(Target):
    """One of the classes, which rise. It is learned as "above the first", "above the second" and so on."""

    kind = "grade"

    @property
    def width(self) -> int:
        return len(self.classes) - 1

    def _truth_of(self, cell: str) -> Sequence[float]:
        return [self.classes.index(cell) > step for step in range(self.width)]


class Amount(Target):
    """A number, which its one output gives in the user's unit."""

    kind = "amount"

    @property
    def width(self) -> int:
        return 1

    def _truth_of(self, cell: str) -> Sequence[float]:
        return [float(cell)]

    def names(self, cell: str) -> list[str]:
        return []

    def cumulant(self, outputs: Floats) -> Floats:
        return np.square(outputs).sum(axis=-1) / 2

    def expect(self, outputs: Floats) -> Floats:
        return outputs


class Tags(Target):
    """Any number of the classes. A cell lists them, or holds NO_TAG."""

    kind = "tags"

    @property
    def probability_columns(self) -> list[str]:
        return [f"p_{name}" for name in self.classes]

    def _truth_of(self, cell: str) -> Sequence[float]:
        return [name in cell.split(BETWEEN_TAGS) for name in self.classes]

    def names(self, cell: str) -> list[str]:
        return cell.split(BETWEEN_TAGS) if cell else []

    @staticmethod
    def cell(names: Sequence[str]) -> str:
        return BETWEEN_TAGS.join(sorted(set(names) - {NO_TAG})) or NO_TAG


KINDS: dict[str, type[Target]] = {each.kind: each for each in (Label, Grade, Amount, Tags)}


@dataclass(frozen=True)
class Targets:
    """All that one model answers. Their outputs lie side by side, in this order."""

    each: tuple[Target, ...]

    @classmethod
    def one_label(cls, classes: Iterable[str]) -> Self:
        return cls((Label(tuple(classes)),))

    @classmethod
    def read(cls, records: Iterable[Mapping[str, Any]]) -> Self:
        return cls(
            tuple(
                KINDS[each["kind"]](tuple(each["classes"]), each["name"], dict(each["display_names"]))
                for each in records
            )
        )

    def records(self) -> list[dict[str, Any]]:
        return [
            {
                "name": each.name,
                "kind": each.kind,
                "classes": list(each.classes),
                "display_names": dict(each.display_names),
            }
            for each in self
        ]

    def __iter__(self) -> Iterator[Target]:
        return iter(self.each)

    @property
    def is_one_label(self) -> bool:
        return not self.each[0].name

    @property
    def width(self) -> int:
        return sum(each.width for each in self)

    def caption(self, cells: Sequence[str]) -> str:
        """A photo's `label`: all that is known of it, given a cell for each target."""
        if len(self.each) == 1:
            return cells[0]
        return ", ".join(f"{each.name}: {cell}" for each, cell in zip(self, cells, strict=True) if cell)

    @property
    def spans(self) -> list[tuple[Target, slice]]:
        """Each target with its place among the outputs."""
        ends = pairwise(accumulate((each.width for each in self), initial=0))
        return [(each, slice(*span)) for each, span in zip(self, ends, strict=True)]

    def truth(self, table: "pd.DataFrame") -> Floats:
        return np.hstack([each.truth(table[each.truth_column]) for each in self])
