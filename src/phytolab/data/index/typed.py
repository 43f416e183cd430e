"""Lists and mappings of names as they are typed: `[low,high]` and `{Leaf Rust: rust, junk: null}`.

YAML would make `no` false and `01` a number, and Hydra takes no accent in a key.
"""

import re
from collections.abc import Iterable, Mapping, Sequence

from phytolab.errors import UserError

_QUOTED = r"""'[^']*'|"[^"]*\""""
_ITEM = re.compile(rf"\s*({_QUOTED}|[^,]*?)\s*(?:,|\Z)")
_PAIR = re.compile(rf"\s*({_QUOTED}|[^,:]+?)\s*:\s*({_QUOTED}|[^,]*?)\s*(?:,\s*|\Z)")


def is_list(typed: str) -> bool:
    return typed.startswith("[") and typed.endswith("]")


def names_in(value: object) -> tuple[str, ...]:
    """A typed list, one from YAML or Python, or a single name."""
    if isinstance(value, str) and is_list(value):
        return tuple(_unquoted(item) for item in _ITEM.findall(value[1:-1]) if item)
    if isinstance(value, Iterable) and not isinstance(value, str):
        return tuple(map(str, value))
    return () if value is None else (str(value),)


def mapping_in(value: object, key: str) -> dict[str, str | None]:
    """A typed mapping, or one from YAML or Python."""
    if isinstance(value, Mapping) or value is None:
        return {str(old): None if new is None else str(new) for old, new in (value or {}).items()}
    typed = str(value).strip()
    pairs: dict[str, str | None] = {}
    rest = typed[1:-1].strip() if typed.startswith("{") and typed.endswith("}") else None
    while rest and (pair := _PAIR.match(rest)) and pair[2]:
        if _unquoted(pair[1]) in pairs:
            raise UserError(f"{key} names {pair[1]} twice.")
        pairs[_unquoted(pair[1])] = None if pair[2] == "null" else _unquoted(pair[2])
        rest = rest[pair.end() :]
    if rest != "":
        raise UserError(f"{typed!r} is no mapping. {how_to_type(key)}")
    return pairs


def as_typed(names: Sequence[str]) -> str:
    """The inverse of `names_in`."""
    return f"[{','.join(map(_quoted, names))}]" if len(names) > 1 else "".join(names)


def mapping_as_typed(pairs: Mapping[str, str | None]) -> str:
    """The inverse of `mapping_in`."""
    typed = ", ".join(
        f"{_quoted(old)}: {'null' if new is None else _quoted(new)}" for old, new in pairs.items()
    )
    return typed and f"{{{typed}}}"


def how_to_type(key: str) -> str:
    return f'Write it in braces, and in quotes that keep the shell off them: {key}="{{name: new name, …}}"'


def _quoted(item: str) -> str:
    if re.fullmatch(r"\w+", item) and item != "null":
        return item
    return f'"{item}"' if "'" in item else f"'{item}'"


def _unquoted(item: str) -> str:
    return item[1:-1] if re.fullmatch(_QUOTED, item) else item
