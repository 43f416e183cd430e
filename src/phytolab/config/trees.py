"""A config as nested dicts, read and changed by dotted keys."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

Tree = dict[str, Any]


def dotted_keys(tree: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in tree.items():
        yield f"{prefix}{key}"
        if isinstance(value, Mapping):
            yield from dotted_keys(value, f"{prefix}{key}.")


def value_at(tree: Any, key: str) -> Any:
    """None where there is none."""
    for part in key.split("."):
        tree = tree.get(part) if isinstance(tree, Mapping) else None
    return tree


def with_value(tree: Tree, key: str, value: Any) -> Tree:
    first, _, rest = key.partition(".")
    return tree | {first: with_value(tree.get(first) or {}, rest, value) if rest else value}


def without(tree: Tree, unwanted: Callable[[str], bool], prefix: str = "") -> Tree:
    """A copy that lacks these dotted keys, and all that is under them."""
    return {
        key: without(value, unwanted, f"{prefix}{key}.") if isinstance(value, dict) else value
        for key, value in tree.items()
        if not unwanted(f"{prefix}{key}")
    }
