"""Commands for the user to paste, quoted for the shells of this system."""

import re
import shlex
import sys
from collections.abc import Iterable

_PLAIN_ON_WINDOWS = re.compile(r"[\w./\\:=+*-]+")


def shell_word(word: object, pattern: str = "") -> str:
    """`pattern` is added with its wildcards alive. On Windows the program expands them, and not the shell."""
    if sys.platform != "win32":
        return shlex.quote(str(word)) + pattern
    # Double quotes are the only ones that cmd and PowerShell share.
    text = f"{word}{pattern}"
    escaped = re.sub(r'(\\*)("|$)', lambda found: 2 * found[1] + 2 * found[2], text)
    return text if _PLAIN_ON_WINDOWS.fullmatch(text) else f'"{escaped}"'


def command_line(words: Iterable[object]) -> str:
    return " ".join(map(shell_word, words))
