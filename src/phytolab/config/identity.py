"""A run's identity: a name for what its settings mean, whichever release wrote them."""

from typing import Any

from phytolab.config.keys import (
    FUSION,
    KEYS,
    MAPPING,
    NO_RESULT,
    PATH,
    PHOTOS,
    REPEAT,
    TRAINING,
    declared,
    keys_that_mean,
    means,
)
from phytolab.config.trees import Tree, dotted_keys, value_at, with_value, without
from phytolab.data.cache import digest

PHOTO_PATHS = keys_that_mean(PHOTOS | PATH)


def identity(config: Tree, *ignored: str) -> str:
    """Equal for configs that give the same result."""
    config = upgraded(config)
    if value_at(config, "trainer.max_epochs") != "auto":
        ignored += ("trainer.auto_epochs",)
    if isinstance(size := value_at(config, "data.size"), list) and size[:1] * 2 == size:
        config = with_value(config, "data.size", size[0])
    return digest(_essence(without(config, lambda key: key in ignored or means(key, NO_RESULT))))


def configuration(config: Tree) -> str:
    """Equal for the folds and seeds of one recipe, wherever the photos lie."""
    return identity(config, *keys_that_mean(REPEAT), *PHOTO_PATHS)


def upgraded(config: Tree) -> Tree:
    """A stored config in today's keys: those added since are neutral, and those that moved are moved."""
    stored = set(dotted_keys(config))
    for key in KEYS.values():
        if key.name in stored:
            continue
        section = value_at(config, key.name.rpartition(".")[0]) if "." in key.name else config
        if key.formerly in stored:
            config = with_value(config, key.name, value_at(config, key.formerly))
            config = without(config, key.formerly.__eq__)
        elif key.neutral is not None and isinstance(section, dict) and not section.get("_target_"):
            config = with_value(config, key.name, key.neutral)
    return config


def _essence(value: Any, name: str = "") -> Any:
    """None for a value that says nothing, and one spelling for each that says something."""
    key = declared(name)
    if key and value == key.neutral:
        return None
    if key and MAPPING in key.meaning:
        return value or None
    if value is None and not key and means(name, TRAINING | FUSION) and not name.endswith("._target_"):
        return "null"  # to a library it is another thing than no argument, as in `max_depth=null`
    if isinstance(value, dict):
        items = {str(part): _essence(item, f"{name}.{part}".lstrip(".")) for part, item in value.items()}
        return {part: item for part, item in items.items() if item is not None} or None
    if isinstance(value, list):
        return [_essence(item, f"{name}[]") for item in value] or None
    return int(value) if isinstance(value, float) and value.is_integer() else value
