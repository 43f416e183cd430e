"""Between what a user types and Hydra's override grammar."""

import os
import re
from pathlib import Path
from typing import Any

from hydra.core.override_parser.types import Quote, QuotedString

from phytolab.config.keys import MAPPING, NAMES, PATH, TEXT, declared, means
from phytolab.data.index.typed import how_to_type, is_list, mapping_in, names_in
from phytolab.errors import UserError
from phytolab.output.commands import shell_word

_HYDRAS_OWN = re.compile(r"""(range|choice|sort|shuffle|interval|int)\(.*\)|\$\{.*\}|.*['"](,.*)?""")


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def for_hydra(override: str, multirun: bool = False) -> str:
    """Paths and names are taken as typed: to Hydra a comma is a sweep, and `2024_01` a number."""
    key, equals, value = override.partition("=")
    if not key or not (equals or key.startswith("~")):
        hint = f" For photos, write data.root={shell_word(override)}" if _exists(override) else ""
        raise UserError(f"Expected KEY=VALUE, and got {override!r}.{hint}")
    if override == "output_dir=null":
        raise UserError("output_dir needs a folder. Leave it out for the default one.")
    if key_of(override) == "fold" and value and not _HYDRAS_OWN.fullmatch(value):
        return f"{key}={','.join(map(_fold, value.split(',')))}"
    if means(key_of(override), MAPPING) and equals and value != "null":
        return f"{key}={_mappings(key_of(override), value, multirun)}"
    if not means(key_of(override), PATH | TEXT) or value == "null" or not equals:
        return override
    if not value:
        raise UserError(f"{key}= needs a value.")
    if value[0] == value[-1] and value[0] in "'\"" and not _exists(value):
        return override  # quoted for Hydra already, which is also how to sweep over paths
    if key_of(override) == "data.labels" and value[0] + value[-1] == "[]" and not _exists(value):
        return override if value[1] in "'\"]" else f"{key}=[{_paths(value[1:-1])}]"
    if means(key_of(override), PATH):
        return f"{key}={quoted(str(as_path(value)))}"
    if value[0] + value[-1] == "{}":
        return override  # a whole section: data.columns={label:disease}
    choices = re.findall(r"\[[^]]*\]|[^,]+", value) if multirun else [value]
    return f"{key}={','.join(_names(choice, means(key_of(override), NAMES)) for choice in choices)}"


def _names(typed: str, may_be_list: bool) -> str:
    return f"[{','.join(map(quoted, names_in(typed)))}]" if may_be_list and is_list(typed) else quoted(typed)


def _mappings(key: str, typed: str, multirun: bool) -> str:
    """As text, which `resolve` reads: Hydra takes no accent in a mapping's key, nor a new key without +."""
    if not declared(key):
        raise UserError(f"There is no key {key}. {how_to_type('.'.join(key.split('.')[:2]))}")
    choices = re.split(r"(?<=\}),(?=\{)", typed) if multirun else [typed]
    for choice in choices:
        mapping_in(choice, key)
    return ",".join(map(quoted, choices))


def _fold(typed: str) -> str:
    """Anything but a plain number is a site's name, such as `2024_01` or `São João`."""
    return typed if re.fullmatch(r"0|-?[1-9][0-9]*|none|null", typed) else quoted(typed)


def _exists(typed: str) -> bool:
    return os.path.exists(typed)  # noqa: PTH110, as pathlib's raises on a name that is too long


def _paths(typed: str) -> str:
    return ",".join(quoted(str(as_path(path.strip()))) for path in typed.split(","))


def as_path(typed: str) -> Path:
    return Path(os.path.expanduser(typed))  # noqa: PTH111, as pathlib's raises on a folder named ~old


def quoted(text: str) -> str:
    return QuotedString(literal(text), Quote.single).with_quotes()


def literal(value: Any) -> Any:
    """A value, or a tree of them, in which OmegaConf finds nothing to interpolate."""
    if isinstance(value, dict):
        return {key: literal(item) for key, item in value.items()}
    if isinstance(value, list):
        return [literal(item) for item in value]
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", value) if isinstance(value, str) else value
