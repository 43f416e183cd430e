"""The header by which a table that `review` saved says what its columns are for."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from phytolab.data.index.sheets import Row
from phytolab.data.index.source import TARGET_ROLES, Columns
from phytolab.data.index.typed import names_in
from phytolab.errors import UserError
from phytolab.output.files import require_format

FORMAT = 1
DROPPED = "dropped"  # a decision in review, and a role in a run's split.csv

_START = "review {"
_TITLE_ROWS = 20  # which somebody may have put above the header
_OUTSIDE = re.compile(r"\.\./|/|[A-Za-z]:/")


@dataclass(frozen=True)
class ReviewHeader:
    """It heads the column of decisions, so that the table is read without any `data.columns` key."""

    columns: Columns
    grades: tuple[str, ...] = ()

    @classmethod
    def among(cls, table: Path, rows: Sequence[Row]) -> Self | None:
        cell = next((cell for row in rows[:_TITLE_ROWS] for cell in row.cells if is_decisions(cell)), None)
        if cell is None:
            return None
        try:
            roles = json.loads(cell[len(_START) - 1 :])
        except (ValueError, RecursionError):
            raise UserError(f"{table}: the header {cell[:80]!r} is damaged. Save the table again.") from None
        require_format(roles.pop("format", None), FORMAT, str(table))
        grades = names_in(roles.pop("grades", None))
        return cls(Columns.named(roles), grades)

    def __str__(self) -> str:
        roles = {"format": FORMAT, **self.columns.headers, **({"grades": self.grades} if self.grades else {})}
        return _START + json.dumps(roles, ensure_ascii=False)[1:]

    def with_given(self, given: Columns) -> Columns:
        """The user's keys go first: any target in place of all, and folds or a split in place of both."""
        rivals = (roles for roles in (TARGET_ROLES, ("fold", "split")) if given.headers.keys() & set(roles))
        return replace(
            self.columns, **{role: getattr(given, role) for role in set(given.headers).union(*rivals)}
        )


def is_decisions(header: str) -> bool:
    return header.startswith(_START)


def before_review(header: str) -> str:
    """The header of the column that keeps what a target's column first held."""
    return f"{header}_before_review"


def leads_outside(path: str) -> bool:
    """Photos that were labelled in review stay where they are, which may be beside the root."""
    return bool(_OUTSIDE.match(path))
