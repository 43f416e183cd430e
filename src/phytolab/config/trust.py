"""What a stored config may run. People share runs, and a `_target_` is code."""

from collections.abc import Collection, Iterator, Mapping
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any

import yaml

from phytolab.errors import UserError


def require_shipped(config: Mapping[str, Any], typed: Collection[str]) -> None:
    """Refuse a target that is neither typed nor as phytolab's own config files have it."""
    foreign = [
        f"{key}._target_={node['_target_']}"
        for key, node in nodes(config)
        if key not in typed and not _is_shipped(node)
    ]
    if foreign:
        raise UserError(
            f"This run names code of its own: {', '.join(foreign)}.\n"
            "Read its config.yaml, and if you trust it, add --trust-code (in Python, trust_code=True)."
        )


def nodes(tree: Any, key: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    """Every node with a `_target_`, at any depth, and its dotted key."""
    if isinstance(tree, dict) and "_target_" in tree:
        yield key, tree
    if isinstance(tree, dict | list):
        for name, item in tree.items() if isinstance(tree, dict) else enumerate(tree):
            yield from nodes(item, f"{key}.{name}" if key else str(name))


def _is_shipped(node: dict[str, Any]) -> bool:
    """Text could be a path or an address, so it may stand only where a file of ours has an argument."""
    return any(
        ours["_target_"] == node["_target_"] and all(name in ours or _is_numeric(node[name]) for name in node)
        for ours in _shipped()
    )


def _is_numeric(value: object) -> bool:
    return all(map(_is_numeric, value)) if isinstance(value, list) else isinstance(value, int | float | None)


@cache
def _shipped() -> list[dict[str, Any]]:
    return [node for tree in _trees(files("phytolab.conf")) for _, node in nodes(tree)]


def _trees(folder: Traversable) -> Iterator[Any]:
    for entry in folder.iterdir():
        if entry.is_dir():
            yield from _trees(entry)
        elif entry.name.endswith(".yaml"):
            yield yaml.safe_load(entry.read_text(encoding="utf-8"))
