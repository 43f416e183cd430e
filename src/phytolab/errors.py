"""The error that a user can put right."""

import re
from collections.abc import Iterable
from difflib import get_close_matches


class UserError(Exception):
    """A mistake in the command or its input. The message says what to do; no traceback is shown."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence to append to an error, or nothing when no choice is close."""
    close = get_close_matches(word, list(choices), n=1)
    return f" Did you mean {close[0]}?" if close else ""


def cause_of(error: BaseException) -> str:
    """Why something stopped, in words for the user."""
    if isinstance(error, UserError):
        return str(error)
    if not isinstance(error, Exception):
        return "Interrupted. Give the same command, with the same output_dir, to carry on."
    if isinstance(error, MemoryError) or re.search("out of memory|can't allocate memory", str(error)):
        return "Out of memory. Try a smaller data.batch_size or data.size."
    if isinstance(error, ModuleNotFoundError):
        return (
            f"This needs the package {error.name}, which is not installed. See Install in phytolab's README."
        )
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else f"{error.strerror}."
    # A worker process sends its whole traceback as the message, and the cause is the last line.
    return f"{type(error).__name__}: {(str(error).strip().splitlines() or [''])[-1]}"
