"""The error that a user can put right."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

_EXTRA_OF = {"optuna": "search", "wandb_workspaces": "dashboards"}
_RUNTIME_EXTRA_OF = {
    "cv2": "opencv",
    "albumentations": "opencv",
    "openpyxl": "sheets",
    "python_calamine": "sheets",
}


class UserError(Exception):
    """A mistake in the command or its input. The message says what to do; no traceback is shown."""


class Outdated(UserError):
    """What a folder's results were made from has changed, so a sweep must not show them as its own."""


class Pruned(UserError):
    """A search has given up on the trial that this job belongs to."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence to append to an error, or nothing when no choice is close."""
    close = get_close_matches(word, list(choices), n=1)
    return f" Did you mean {close[0]}?" if close else ""


def is_foreseen(error: Exception) -> bool:
    """Whether the cause lies with the command or the machine. A bug keeps its traceback."""
    return isinstance(error, UserError | OSError | ModuleNotFoundError) or _is_out_of_memory(error)


def cause_of(error: BaseException) -> str:
    """Why something stopped, in words for the user."""
    if isinstance(error, UserError):
        return str(error)
    if not isinstance(error, Exception):
        return "Interrupted. Give the same command, with the same output_dir, to carry on."
    if _is_out_of_memory(error):
        return "Out of memory. Try a smaller data.batch_size or data.size."
    if isinstance(error, ModuleNotFoundError):
        return _to_install((error.name or "").partition(".")[0])
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else f"{error.strerror}."
    # A worker process sends its whole traceback as the message, and the cause is the last line.
    return f"{type(error).__name__}: {(str(error).strip().splitlines() or [''])[-1]}"


def needs_extra(what: str, extra: str) -> str:
    """In double quotes, which every shell takes."""
    return f'{what} needs the {extra} extra. In phytolab\'s checkout: pip install ".[{extra}]"'


def _to_install(module: str) -> str:
    if extra := _EXTRA_OF.get(module):
        return needs_extra("This", extra)
    where = f"./runtime[{extra}]" if (extra := _RUNTIME_EXTRA_OF.get(module)) else "."
    return f'This needs the package {module}. In phytolab\'s checkout: pip install "{where}"'


def _is_out_of_memory(error: Exception) -> bool:
    """torch raises a RuntimeError, on a CPU and a GPU alike."""
    return isinstance(error, MemoryError) or bool(
        re.search("out of memory|can't allocate memory", str(error))
    )
