"""Settings as running text. Where the runs differ in one, its values are given as alternatives."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

Config = dict[str, Any]

MOST_LISTED = 7
PARTS = {
    "torch.nn.CrossEntropyLoss": "cross-entropy",
    "phytolab.training.losses.FocalLoss": "the focal loss [@lin2017focal]",
    "pytorch_lightning.callbacks.EarlyStopping": "early stopping",
    "phytolab.training.callbacks.RecentAverage": "polynomial-decay weight averaging",
}
ARGUMENTS = {
    "lr": "learning rate",
    "head_rate": "last layer's rate multiplied by",
    "pct_start": "warm-up share",
    "smoothing": "label smoothing",
}


def listed(phrases: Iterable[object], conjunction: str = "and") -> str:
    """Each once."""
    *others, last = dict.fromkeys(map(str, phrases))
    if len(others) >= MOST_LISTED:
        others, last = others[: MOST_LISTED - 1], f"{len(others) - MOST_LISTED + 2} others"
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def either(configs: Iterable[Config], describe: Callable[[Config], object]) -> str:
    return listed(map(describe, configs), "or")


def any_of(values: Iterable[Any]) -> str:
    """Numbers in their order."""
    in_order = sorted(values, key=lambda value: value if isinstance(value, int | float) else 0)
    return listed(map(spoken, in_order), "or")


def spoken(value: object) -> str:
    """Any value of a config, without Python's brackets and quotes."""
    match value:
        case float():
            return f"{value:g}"
        case bool() | None:
            return {True: "on", False: "off", None: "none"}[value]
        case list() | tuple():
            return f"({', '.join(map(spoken, value))})"
        case dict():
            return part(value) if "_target_" in value else arguments([value]).strip()
    return str(value)


def arguments(nodes: Sequence[Mapping[str, Any]], *, but: Iterable[str] = ()) -> str:
    """In brackets and after a space, or nothing if there are none."""
    keys = dict.fromkeys(key for node in nodes for key in node if key[0] != "_" and key not in but)
    texts = [
        f"{ARGUMENTS.get(key, key.replace('_', ' '))} {any_of(node[key] for node in nodes if key in node)}"
        for key in keys
    ]
    return f" ({', '.join(texts)})" if texts else ""


def part(node: Config) -> str:
    """Something that a `_target_` names."""
    if node["_target_"].startswith("builtins."):  # a list of objects
        return re.sub(r"<(?:\w+\.)*(\w+) object>", r"\1", node.get("_object_", "")).strip("[]")
    return PARTS.get(node["_target_"], node["_target_"].removeprefix("__main__.")) + arguments([node])
