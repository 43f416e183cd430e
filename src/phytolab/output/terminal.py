"""What the user sees in the terminal. Text is never read as markup."""

import html
import io
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TypeVar

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table

T = TypeVar("T")

# A name that the terminal's encoding lacks is shown in escapes, as Python does on stderr, and ends nothing.
if isinstance(sys.stdout, io.TextIOWrapper):
    sys.stdout.reconfigure(errors="backslashreplace")

console = Console(markup=False, highlight=False, emoji=False)
_unbounded = Console(markup=False, highlight=False, emoji=False, width=1000)
_errors = Console(markup=False, highlight=False, emoji=False, stderr=True)


def say(text: str) -> None:
    console.print(text, soft_wrap=True)


def warn(text: str) -> None:
    _errors.print(text, style="yellow", soft_wrap=True)


def complain(text: str) -> None:
    _errors.print(text, style="red", soft_wrap=True)


def progress() -> Progress:
    """A bar that leaves nothing behind, and stays out of logs and pipes."""
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        console=_errors,
        transient=True,
        refresh_per_second=4,
        disable=not (_errors.is_terminal or _has_widgets()),
    )


@cache
def _has_widgets() -> bool:
    """In a notebook, rich draws its bars in one."""
    if _errors.is_jupyter and not find_spec("ipywidgets"):
        warn("For progress bars in a notebook: %pip install ipywidgets")
        return False
    return _errors.is_jupyter


def show_page(page: Path) -> None:
    """In a notebook, below the cell. The frame keeps the page's styles and scripts to itself."""
    if console.is_jupyter and page.is_file():
        source = html.escape(page.read_text(encoding="utf-8"))
        frame = (
            f'<iframe srcdoc="{source}" sandbox="allow-scripts allow-downloads" width="100%" height="700">'
        )
        import_module("IPython.display").display({"text/html": f"{frame}</iframe>"}, raw=True)


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    with progress() as bar:
        yield from bar.track(items, total=total, description=description)


def show_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """The first column holds names and the others figures."""
    table = Table(box=box.SIMPLE_HEAD)
    for place, name in enumerate(columns):
        table.add_column(name, justify="right" if place else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(str, row))
    console.print(f"\n{title}", style="bold", soft_wrap=True)
    # A log has no width to keep to, and there a folded name could not be searched for.
    (console if console.is_terminal else _unbounded).print(table)
