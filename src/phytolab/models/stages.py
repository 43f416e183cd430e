"""Stage tables, and how much of ImageNet's MobileNetV2 each keeps. It needs no torch."""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple


class Stage(NamedTuple):
    t: int  # expansion
    c: int  # channels
    n: int  # repeats
    s: int  # stride of the first block


IMAGENET_STAGES = (
    Stage(1, 16, 1, 1),
    Stage(6, 24, 2, 2),
    Stage(6, 32, 3, 2),
    Stage(6, 64, 4, 2),
    Stage(6, 96, 3, 1),
    Stage(6, 160, 3, 2),
    Stage(6, 320, 1, 1),
)
IMAGENET_HEAD_CHANNELS = 1280


def read_stages(table: object) -> tuple[Stage, ...]:
    """Check a table as the user typed it, and name the stage that is wrong."""
    if not isinstance(table, list | tuple) or not table:
        raise ValueError("give a list of [t, c, n, s], such as [[1,16,1,1],[6,24,2,2]]")
    for number, row in enumerate(table, 1):
        if not isinstance(row, list | tuple) or len(row) != 4 or any(type(value) is not int for value in row):
            raise ValueError(f"stage {number}, {row}, must be four whole numbers: [t, c, n, s]")
        if min(row) < 1:
            raise ValueError(
                f"stage {number}, {row}, needs an expansion, channels, repeats and stride of 1 or more"
            )
        if row[3] > 2:
            raise ValueError(f"stage {number}, {row}, has stride {row[3]}; a stride is 1 or 2")
    return tuple(Stage(*row) for row in table)


def inheriting_stages(stages: Sequence[Stage]) -> int:
    """How many leading stages fit inside ImageNet's. After one that does not, no weights would match."""
    fits = (
        own.t <= full.t and (own.t == 1) == (full.t == 1) and own.c <= full.c and own.n <= full.n
        for own, full in zip(stages, IMAGENET_STAGES, strict=False)
    )
    return len(list(takewhile(bool, fits)))


def intact_stages(stages: Sequence[Stage]) -> int:
    """How many leading stages are ImageNet's unchanged. A pruned one must relearn, and is never frozen."""
    return len(list(takewhile(bool, map(tuple.__eq__, stages, IMAGENET_STAGES))))


def own_head_channels(stages: Sequence[Stage]) -> int:
    """The width of the expansion that comes next in ImageNet's network."""
    return min(6 * stages[-1].c, IMAGENET_HEAD_CHANNELS)


def is_plain_cut(stages: Sequence[Stage], head_channels: int | None) -> bool:
    """Whether every layer is ImageNet's. After other pruning, batch norm's statistics are stale."""
    return intact_stages(stages) == len(stages) and (head_channels or 0) <= own_head_channels(stages)
