"""Take apart a cell that gives one photo several labels."""

import json
import re
from collections.abc import Collection
from contextlib import suppress

from phytolab.data.index.listing import tidy

LONGEST_LIST = 500  # characters

_SEPARATORS = re.compile(r"[,;|+/& ]+")
_LIST_MARKS = re.compile(r"[;|]")
_WEAKER_MARKS = re.compile(r"[,+]")


def unwrapped(cell: str) -> tuple[str, ...]:
    """A cell's labels. Labelling tools write `["rust"]` or `{"choices": ["rust", "scab"]}`."""
    if cell.startswith(("[", "{")) and len(cell) <= LONGEST_LIST:
        with suppress(ValueError):
            value = json.loads(cell if '"' in cell else cell.replace("'", '"'))  # Python's lists too
            while isinstance(value, dict) and len(value) == 1:
                (value,) = value.values()
            names = [value] if isinstance(value, str) else value or []
            if isinstance(names, list) and all(isinstance(n, str) and n.isprintable() for n in names):
                return tuple(filter(None, names))
    return (cell,) if cell else ()


def lists_among(labels: Collection[str]) -> dict[str, tuple[str, ...]]:
    """The labels that list others, as `scab rust` does where `scab` and `rust` also stand alone."""
    alone = {tidy(label).casefold(): tidy(label) for label in sorted(labels)}
    return {label: tags for label in labels if len(tags := _tags(tidy(label), alone)) > 1}


def tags_in(cells: Collection[str], exact: bool = False) -> dict[str, tuple[str, ...]]:
    """The tags of each cell of a column that is known to list them. The plainest separator in it counts."""
    exact = exact or any(map(_LIST_MARKS.search, cells))  # then nothing else parts tags: any name will do
    separator = _LIST_MARKS if exact else _WEAKER_MARKS
    parts = {cell: tuple(filter(None, map(tidy, separator.split(cell)))) for cell in cells}
    lists = {} if exact else lists_among({part for own in parts.values() for part in own})
    return {
        cell: tuple(tag for part in own for tag in lists.get(part, (part,))) for cell, own in parts.items()
    }


def holding_another(tags: Collection[str]) -> list[str]:
    """The tags that may be lists after all, as `scab complex` where only `scab` stands alone."""
    alone = {tag.casefold() for tag in tags}
    words = {tag: _SEPARATORS.split(tag.casefold()) for tag in tags}
    return sorted(tag for tag, own in words.items() if len(own) > 1 and not alone.isdisjoint(own))


def _tags(label: str, alone: dict[str, str]) -> tuple[str, ...]:
    if len(label) > LONGEST_LIST:
        return ()
    # No name holds a semicolon or a bar, so there one known label is enough.
    marked = [tag for part in _LIST_MARKS.split(label) if (tag := part.strip())]
    if len(marked) > 1 and any(tag.casefold() in alone for tag in marked):
        return tuple(alone.get(tag.casefold(), tag) for tag in marked)
    # For each place where a label may start, the finest way to read the text before it as known labels.
    before: dict[int, tuple[str, ...]] = {0: ()}
    for end, resume in [*(cut.span() for cut in _SEPARATORS.finditer(label)), (len(label), -1)]:
        ways = [
            (*tags, tag) for start, tags in before.items() if (tag := alone.get(label[start:end].casefold()))
        ]
        if ways:
            before[resume] = max(ways, key=len)
    return before.get(-1, ())
