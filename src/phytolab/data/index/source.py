"""Where a set's photos and labels come from, as the user gave it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, Self, get_args

from phytolab.errors import UserError

LabelFrom = Literal["auto", "top_folder", "subfolder", "both_folders", "file_name", "combinations"]

_FLAGS = {"data.columns.": "--column ", "data.labels=": "--labels ", "data.label_from=": "--label-from "}


@dataclass(frozen=True)
class Columns:
    """The headers of a label table's columns. One left as None is worked out from the table."""

    path: str | None = None
    label: str | None = None
    group: str | None = None
    fold: str | None = None
    split: str | None = None

    @classmethod
    def named(cls, headers: Mapping[str, str]) -> Self:
        roles = [role.name for role in fields(cls)]
        for role, header in headers.items():
            if role not in roles or header == "":
                raise UserError(
                    f"A column takes a role, one of {', '.join(roles)}, and a header: label=disease."
                )
        return cls(**headers)


@dataclass(frozen=True)
class Source:
    """`root` is a folder or an archive, and `labels` are the label tables, if any are named."""

    root: Path
    labels: tuple[Path, ...] = ()
    columns: Columns = field(default_factory=Columns)
    label_from: LabelFrom = "auto"
    flags: bool = False  # whether it was given to a verb that takes flags in place of `data.` keys

    @classmethod
    def of(cls, data: Mapping[str, Any], *, flags: bool = False) -> Self:
        """From the `data.` keys of a config, or the same arguments of `audit` and `evaluate`."""
        labels, columns = data.get("labels") or (), data.get("columns") or {}
        label_from: LabelFrom = data.get("label_from") or "auto"
        if label_from not in (choices := get_args(LabelFrom)):
            raise UserError(f"data.label_from is one of {', '.join(choices)}, not {label_from!r}.")
        return cls(
            Path(data["root"]),
            tuple(map(Path, [labels] if isinstance(labels, str | os.PathLike) else labels)),
            columns if isinstance(columns, Columns) else Columns.named(columns),
            label_from,
            flags,
        )

    def in_own_words(self, message: str) -> str:
        """The indexer's messages name config keys."""
        for key, flag in _FLAGS.items() if self.flags else ():
            message = message.replace(key, flag)
        return message
