"""Between what a user types and Hydra's override grammar."""

import os
import re
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from hydra.core.override_parser.types import Quote, QuotedString

from phytolab.errors import UserError

FIXED_BY_RUN = ("data", "preprocess", "protocol", "fold", "split", "model")
TRAINING_KEYS = ("augment", "optimizer", "data.batch_size")  # a model may bring them to a `fuse` job
TRAINING_MODEL_KEYS = ("model.dropout", "model.frozen_stages", "model.tuned")
PHOTO_PATHS = ("data.root", "data.labels")
PATH_KEYS = (*PHOTO_PATHS, "output_dir", "run")
_TEXT_KEYS = re.compile(r"data\.name|data\.columns\.\w+|logger\.(project|entity)")


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def for_hydra(override: str) -> str:
    """Paths and names are taken as typed: to Hydra a comma is a sweep, and `2024_01` a number."""
    key, equals, value = override.partition("=")
    if not key or not (equals or key.startswith("~")):
        hint = f" For photos, write data.root={shlex.quote(override)}" if Path(override).is_dir() else ""
        raise UserError(f"Expected KEY=VALUE, and got {override!r}.{hint}")
    if override == "output_dir=null":
        raise UserError("output_dir needs a folder. Leave it out for the default one.")
    is_path = key_of(override) in PATH_KEYS
    if not (is_path or _TEXT_KEYS.fullmatch(key_of(override))) or value == "null":
        return override
    if not value:
        raise UserError(f"{key}= needs a value.")
    if value[0] == value[-1] and value[0] in "'\"" and not Path(value).exists():
        return override  # quoted for Hydra already, which is also how to sweep over paths
    return f"{key}={quoted(str(as_path(value)) if is_path else value)}"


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


def dotted_keys(config: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in config.items():
        yield prefix + key
        if isinstance(value, Mapping):
            yield from dotted_keys(value, f"{prefix}{key}.")


def without(config: Mapping[str, Any], keys: Collection[str], prefix: str = "") -> dict[str, Any]:
    """A copy that lacks these dotted keys."""
    return {
        key: without(value, keys, f"{prefix}{key}.") if isinstance(value, dict) else value
        for key, value in config.items()
        if prefix + key not in keys
    }


def under(overrides: Iterable[str], sections: Iterable[str]) -> list[str]:
    """The overridden keys that are one of the sections, or inside one."""
    inside = tuple(f"{section}." for section in sections)
    return [key for key in map(key_of, overrides) if f"{key}.".startswith(inside)]
