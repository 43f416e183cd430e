"""Figures as text, alike in the terminal, the pages, LaTeX and the model card."""

import math
import re

MISSING = "n/a"


def number(value: float | None, digits: int = 1) -> str:
    return MISSING if value is None or math.isnan(value) else f"{value:z,.{digits}f}"


def points(fraction: float | None, digits: int = 1) -> str:
    """A fraction in percentage points, for a table whose heading gives the unit."""
    return number(None if fraction is None else 100 * fraction, digits)


def percent(fraction: float | None, digits: int = 1) -> str:
    text = points(fraction, digits)
    return text if text == MISSING else f"{text}\N{NO-BREAK SPACE}%"


def p_value(value: float) -> str:
    return "< 0.001" if value < 0.001 else number(value, 3)


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the F of "macro F1" alone."""
    return text[:1].upper() + text[1:]


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


FILTERS = {function.__name__: function for function in (number, points, percent, counted, p_value)}


def loggable(name: str) -> str:
    """A user's name as part of a logged key. MLflow refuses most symbols, and to W&B a dot means a level."""
    return re.sub(r"[^\w-]", "_", name)
