"""The guide: the one YAML file in which an author says what the page for phones tells its users."""

import io
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from pydantic import Field, ValidationError

from phytolab.data.decode import Unreadable, decode
from phytolab.data.index.listing import class_key, some
from phytolab.data.target import NO_TAG, Grade, Tags, Target, Targets
from phytolab.deploy.languages import ENGLISH, Language, Texts, languages
from phytolab.errors import UserError, did_you_mean
from phytolab.output.terminal import warn

EXAMPLE_SIDE = 360
MOST_EXAMPLES = 12

# In the page's languages. `Tomato___healthy` and `healthy leaf` count, and `not healthy` does not.
_HEALTHY = re.compile(
    r"(?!.*\b(not|non|un|no|tidak|não|pas)\b)"
    r".*\b(healthy|sehat|sanas?|sanos?|saine?s?|saudável|sadias?|sadios?|स्वस्थ)\b.*"
    r"|none|normal|no (disease|stress|symptoms?)"
)
_PHONE = re.compile(r"\+?[0-9 ().-]*[0-9]")


class _Written(Texts):
    language: str = ENGLISH
    healthy: str | list[str] | None = None
    phone: str = ""
    examples: list[str] | dict[str, str] = Field(default_factory=list)  # photos, perhaps by class
    translations: dict[str, Texts] = Field(default_factory=dict)


@dataclass(frozen=True)
class Example:
    name: str  # of its class, if the author gave one
    jpeg: bytes


@dataclass(frozen=True)
class Guide:
    targets: list[dict[str, Any]]  # as web/targets.js takes them
    languages: list[Language]  # the guide's own first
    phone: str
    examples: list[Example]


def read_guide(file: Path | None, targets: Targets) -> Guide:
    """Checked against the model's targets. Without a file, the page says what it can tell by itself."""
    try:
        written = _load(file) if file else _Written()
        guide = _checked(written, targets, file.parent if file else Path())
    except UserError as error:
        raise UserError(f"The guide {file}: {error}") from None
    if not written.crop:
        warn("The page cannot say which crop it is for. Give `crop` in a file for --guide.")
    if (
        written.healthy is None
        and any(t.classes for t in targets)
        and not any(t["healthy"] for t in guide.targets)
    ):
        warn(
            "No class is named as healthy, so the page marks none as a problem. Give `healthy` in that file."
        )
    return guide


def _load(file: Path) -> _Written:
    try:
        # This loader leaves every value a text, so that neither the class `01` nor the language `no` changes.
        return _Written.model_validate(yaml.load(file.read_bytes(), yaml.BaseLoader) or {})
    except OSError as error:
        raise UserError(f"it cannot be read ({error.strerror}).") from error
    except yaml.YAMLError as error:
        cause = " ".join(str(error).split())
        raise UserError(f"it is not YAML in UTF-8: {cause}. A text with a colon needs quotes.") from error
    except ValidationError as error:
        raise UserError(_explained(error.errors()[0])) from error


def _explained(fault: Any) -> str:
    place = [str(part) for part in fault["loc"] if part != "str"]  # pydantic adds the member of a union
    if fault["type"] == "extra_forbidden":
        keys = (Texts if place[1:] else _Written).model_fields
        return f"there is no key {'.'.join(place)}.{did_you_mean(place[-1], keys)}"
    wanted = {"string_type": "a text", "list_type": "a list"}.get(fault["type"], "lines of `key: value`")
    return f"{'.'.join(place).partition('.list[')[0] or 'it'} must hold {wanted}."


def _checked(written: _Written, targets: Targets, folder: Path) -> Guide:
    if written.language in written.translations:
        raise UserError(f"{written.language} is its own language. Give the right one under `language`.")
    if written.phone and not _PHONE.fullmatch(written.phone):
        raise UserError(f"phone takes one number, and not {written.phone!r}. Put other text under `contact`.")
    classes = [name for target in targets for name in _classes(target)]
    by_language = {written.language: written, **written.translations}
    for code, texts in by_language.items():
        _require_among(f"names in {code}", texts.names, [*classes, *(t.name for t in targets if t.name)])
        _require_among(f"advice in {code}", texts.advice, classes)
    healthy = [written.healthy] if isinstance(written.healthy, str) else written.healthy
    _require_among("healthy", healthy or (), classes)
    examples = written.examples
    _require_among("examples", examples if isinstance(examples, Mapping) else (), classes)
    if len(examples) > MOST_EXAMPLES:
        raise UserError(
            f"it has {len(examples)} examples, and a phone's screen has room for {MOST_EXAMPLES}."
        )
    named = examples.items() if isinstance(examples, Mapping) else [("", path) for path in examples]
    return Guide(
        [_described(target, healthy, written.names) for target in targets],
        languages(by_language),
        written.phone,
        [Example(name, _as_example(folder / path)) for name, path in named],
    )


def _classes(target: Target) -> list[str]:
    return [*target.classes, *[NO_TAG] * isinstance(target, Tags)]


def _require_among(where: str, names: Collection[str], known: Collection[str]) -> None:
    if unknown := [name for name in names if name not in known]:
        raise UserError(
            f"the model has no {unknown[0]!r}, which stands under {where}.{did_you_mean(unknown[0], known)} "
            f"It has {some(dict.fromkeys(known), 20)}."
        )


def _described(target: Target, healthy: Collection[str] | None, names: Mapping[str, str]) -> dict[str, Any]:
    classes = _classes(target)
    names = {
        **target.display_names,
        **{name: names[name] for name in (*classes, target.name) if name in names},
    }

    def is_healthy(name: str) -> bool:
        if healthy is not None:
            return name in healthy or (isinstance(target, Tags) and name == NO_TAG)
        spellings = (class_key(text.replace("-", " ")) for text in (name, names.get(name, name)))
        return any(map(_HEALTHY.fullmatch, spellings)) or (isinstance(target, Grade) and name == "0")

    return {
        "name": target.name,
        "kind": target.kind,
        "classes": target.classes,
        "healthy": list(filter(is_healthy, classes)),
        "names": names,
    }


def _as_example(path: Path) -> bytes:
    """Small, and without the place and time that a camera records."""
    try:
        picture = decode(path, EXAMPLE_SIDE).image
    except Unreadable as error:
        raise UserError(f"the example {path} cannot be used: {error}.") from error
    picture.thumbnail((EXAMPLE_SIDE, EXAMPLE_SIDE))
    picture.save(jpeg := io.BytesIO(), "JPEG", quality=80)
    return jpeg.getvalue()
