"""Where a set's photos and labels come from, as the user gave it."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, Self, get_args

from phytolab.data.index.typed import as_typed, mapping_as_typed, mapping_in, names_in
from phytolab.errors import UserError, did_you_mean

LabelFrom = Literal["auto", "top_folder", "subfolder", "both_folders", "file_name", "combinations"]
Headers = str | Sequence[str]

TARGET_ROLES = ("label", "grade", "amount", "tags")
OWN_DAY, OWN_CAMERA = "photo.day", "photo.camera"  # as the site: what each photo records, and no header

_FLAGS = {
    r"data\.columns\.": "--column ",
    r"data\.labels=": "--labels ",
    r"data\.label_from=": "--label-from ",
    r"data\.(classes|grades)=": r"--\1 ",
    r"data\.(classes|grades)\b": r"--\1",
}


@dataclass(frozen=True)
class Columns:
    """The headers of a label table's columns. One left as None is worked out from the table."""

    path: str | None = None
    label: str | tuple[str, ...] | None = None
    grade: str | tuple[str, ...] | None = None
    amount: str | tuple[str, ...] | None = None
    tags: str | tuple[str, ...] | None = None
    site: str | None = None
    group: str | None = None
    fold: str | None = None
    split: str | None = None

    @classmethod
    def named(cls, headers: Mapping[str, Headers | None]) -> Self:
        roles = [role.name for role in fields(cls)]
        given: dict[str, Any] = {}
        for role, header in headers.items():
            if role not in roles or header == "":
                raise UserError(
                    f"A column takes a role, one of {', '.join(roles)}, and a header: label=disease."
                    + did_you_mean(role, roles) * (role not in roles)
                )
            if len(names := names_in(header)) > 1 and role not in TARGET_ROLES:
                raise UserError(f"The {role} is one column, and not {', '.join(names)}.")
            given[role] = names[0] if len(names) == 1 else names or None
        return cls(**given)

    @property
    def headers(self) -> dict[str, tuple[str, ...]]:
        """By role, for the roles that were given."""
        given = {role: header for role, header in vars(self).items() if header}
        return {role: (header,) if isinstance(header, str) else header for role, header in given.items()}


@dataclass(frozen=True)
class Source:
    """`root` is a folder or an archive, and `labels` are the label tables, if any are named."""

    root: Path
    labels: tuple[Path, ...] = ()
    columns: Columns = field(default_factory=Columns)
    label_from: LabelFrom = "auto"
    flags: bool = False  # whether it was given to a verb that takes flags in place of `data.` keys
    grades: tuple[str, ...] = ()  # from the lowest
    classes: Mapping[str, str | None] = field(default_factory=dict, hash=False)  # None leaves a class out
    display_names: Mapping[str, str] = field(default_factory=dict, hash=False)
    needs_order: bool = True  # of its grades. A model that is scored on them brings its own

    @classmethod
    def of(cls, data: Mapping[str, Any], *, flags: bool = False) -> Self:
        """From the `data.` keys of a config, or the same arguments of `audit` and `evaluate`."""
        labels, columns = data.get("labels") or (), data.get("columns") or {}
        label_from: LabelFrom = data.get("label_from") or "auto"
        if label_from not in (choices := get_args(LabelFrom)):
            raise UserError(f"data.label_from is one of {', '.join(choices)}, not {label_from!r}.")
        grades = data.get("grades")
        try:
            classes, shown = (
                mapping_in(data.get(key), f"data.{key}") for key in ("classes", "display_names")
            )
        except UserError as error:
            raise UserError(cls(Path(), flags=flags).in_own_words(str(error))) from None
        return cls(
            Path(data["root"]),
            tuple(map(Path, [labels] if isinstance(labels, str | os.PathLike) else labels)),
            columns if isinstance(columns, Columns) else Columns.named(columns),
            label_from,
            flags,
            names_in(f"[{grades.strip('[]')}]" if isinstance(grades, str) else grades),
            classes,
            {name: text for name, text in shown.items() if text},
        )

    @property
    def keys(self) -> list[str]:
        """The overrides that give `fit` or `train` these photos."""
        values = {
            "root": str(self.root),
            "labels": as_typed(list(map(str, self.labels))),
            "label_from": self.label_from if self.label_from != "auto" else "",
            **{f"columns.{role}": as_typed(headers) for role, headers in self.columns.headers.items()},
            "grades": as_typed(self.grades),
            "classes": mapping_as_typed(self.classes),
        }
        return [f"data.{key}={value}" for key, value in values.items() if value]

    def in_own_words(self, message: str) -> str:
        """The indexer's messages name config keys."""
        for key, flag in _FLAGS.items() if self.flags else ():
            message = re.sub(key, flag, message)
        return message
