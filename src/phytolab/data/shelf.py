"""Cached rows, each under a name of its own, so that a set that changes keeps what is known of the rest.

Rows that are made together share one cache entry, a pack. No pack is ever altered.
"""

import json
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import numpy as np

from phytolab.data.cache import cached, claim, digest, entries_of
from phytolab.output.terminal import progress

PACK = 512  # rows: a stopped job loses no more
_NAMES, _CONTENTS = "names", "contents.json"

T = TypeVar("T")
Places = Sequence[int] | np.ndarray
Row = Mapping[str, Any]  # arrays, of the same shape in every row, and small values that JSON can hold


class _Pack:
    def __init__(self, folder: Path, unread: Collection[str]) -> None:
        contents = json.loads((folder / _CONTENTS).read_bytes())
        self.folder, self.values = folder, contents["values"]
        self.arrays = {field: layout for field, layout in contents["arrays"].items() if field not in unread}


_Spot = tuple[_Pack, int]


class RowsOnDisk:
    """An array too large for memory. Rows are read from its files: mapped, they would stay resident."""

    def __init__(self, field: str, spots: Sequence[_Spot | None], key: str) -> None:
        packs = list(dict.fromkeys(spot[0] for spot in spots if spot))
        numbers = {pack: number for number, pack in enumerate(packs)}
        self._files = [pack.folder / field for pack in packs]
        self._spots = np.array([(numbers[spot[0]], spot[1]) if spot else (-1, 0) for spot in spots]).reshape(
            -1, 2
        )
        layout: tuple[str, Sequence[int]] = packs[0].arrays[field] if packs else ("u1", ())
        self.dtype, row_shape = layout
        self.shape, self.key = (len(spots), *row_shape), key

    def __len__(self) -> int:
        return len(self._spots)

    def __getitem__(self, rows: int | Places) -> np.ndarray:
        """A copy of one row or of several. Those that the shelf lacks are zeros."""
        spots = self._spots[rows]
        taken = np.zeros((*spots.shape[:-1], *self.shape[1:]), self.dtype)
        packs, places = spots.reshape(-1, 2).T
        for pack in set(packs.tolist()) - {-1}:
            into = taken.reshape(len(packs), -1)
            with self._files[pack].open("rb", buffering=0) as file:
                for number in np.flatnonzero(packs == pack):
                    file.seek(places[number] * into[number].nbytes)
                    if file.readinto(into[number]) != into[number].nbytes:
                        raise OSError(f"The cache's file {file.name} was cut short while in use. Try again.")
        return taken


@dataclass(frozen=True)
class Rows:
    """Some rows of a shelf, in the order in which they were asked for."""

    kind: str
    names: tuple[str, ...]
    spots: tuple[_Spot | None, ...]

    @cached_property
    def key(self) -> str:
        """Stands for all that the rows depend on, however they are packed."""
        return digest([self.kind, self.names])

    def values(self, field: str, default: object = None) -> list[Any]:
        return [spot[0].values[field][spot[1]] if spot else default for spot in self.spots]

    def rows_of(self, field: str) -> RowsOnDisk:
        return RowsOnDisk(field, self.spots, self.key)

    def whole(self, field: str) -> np.ndarray:
        return self.rows_of(field)[np.arange(len(self.spots))]


class Shelf:
    """`key` and a row's name together stand for all that the row depends on. A name is one line of ASCII."""

    def __init__(self, kind: str, key: object, unread: Collection[str] = ()) -> None:
        """The arrays named as `unread` cannot be had from this shelf, which saves checking them."""
        self._kind, self._unread = f"{kind}-{digest(key)}", unread
        self._spots: dict[str, _Spot] = {}
        self._offers: dict[Path, set[str]] = {}

    def lacking(self, names: Sequence[str]) -> list[int]:
        """The places of the names that have no row yet. Of those that repeat, only the first."""
        wanted = {name: place for place, name in reversed(list(enumerate(names))) if name not in self._spots}
        for entry in entries_of(self._kind) if wanted else ():
            if entry not in self._offers:
                self._offers[entry] = set(_names_in(entry))
            if not wanted.keys().isdisjoint(self._offers[entry]) and claim(entry, self._unread):
                for name in self._open(entry):
                    wanted.pop(name, None)
        return sorted(wanted.values())

    def put(self, names: Sequence[str], rows: Iterable[Row]) -> None:
        """One pack. If another process makes it first, `rows` are never asked for."""
        if names:
            self._open(cached(self._kind, names, lambda folder: _write(folder, names, rows)))

    def get(self, names: Sequence[str]) -> Rows:
        self.lacking(names)
        return Rows(self._kind, tuple(names), tuple(map(self._spots.get, names)))

    def fill(self, names: Sequence[str], make: Callable[[list[int]], Iterable[Row]], doing: str) -> Rows:
        """The rows of all these names. `make` is given the places of some that lack one."""

        def made(places: list[int]) -> Iterable[Row]:
            for row in make(places):
                yield row
                bar.advance(task)

        lacking = self.lacking(names)
        with progress() as bar:
            task = bar.add_task(doing, total=len(lacking))
            for number, places in enumerate(in_packs(lacking)):
                bar.update(task, completed=number * PACK)
                self.put([names[place] for place in places], made(places))
        return self.get(names)

    def _open(self, entry: Path) -> list[str]:
        pack, names = _Pack(entry, self._unread), _names_in(entry)
        for place, name in enumerate(names):
            self._spots.setdefault(name, (pack, place))
        return names


def in_packs(items: list[T]) -> list[list[T]]:
    return [items[start : start + PACK] for start in range(0, len(items), PACK)]


def _names_in(entry: Path) -> list[str]:
    """Before its checksums are checked, so the entry may be damaged, or gone."""
    with suppress(OSError):
        return (entry / _NAMES).read_text("ascii", "replace").splitlines()
    return []


def _write(folder: Path, names: Sequence[str], rows: Iterable[Row]) -> None:
    sinks: dict[str, BinaryIO] = {}
    arrays: dict[str, object] = {}
    values: dict[str, list[object]] = {}
    # Plain writes: on a full disk they raise, where a writable map would kill the process.
    with ExitStack() as stack:
        for _, row in zip(names, rows, strict=True):
            for field, value in row.items():
                if not isinstance(value, np.ndarray):
                    values.setdefault(field, []).append(value)
                    continue
                if field not in sinks:
                    sinks[field] = stack.enter_context((folder / field).open("wb"))
                    arrays[field] = value.dtype.str, value.shape
                sinks[field].write(value.tobytes())
    (folder / _NAMES).write_text("\n".join(names), "ascii")
    (folder / _CONTENTS).write_text(json.dumps({"arrays": arrays, "values": values}))
