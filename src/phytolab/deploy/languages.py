"""The page in one language: phytolab's words for it, and what the author wrote in it."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import yaml
from pydantic import Field

from phytolab.data.index.listing import some
from phytolab.errors import UserError, did_you_mean
from phytolab.output.terminal import warn
from phytolab.records import Record

WORDS = Path(__file__).with_name("web") / "words"
ENGLISH = "en"

Word = str | dict[str, str]  # a text, or one for each plural form

_CODE = re.compile(r"[a-z]{2,3}(-[A-Z][a-z]{3})?(-[A-Z]{2}|-\d{3})?")
_GAP = re.compile(r"\{(\w+)\}")
_PLURAL_FORMS = ("zero", "one", "two", "few", "many", "other")


class Texts(Record):
    """What a guide can say in each language."""

    name: str = ""  # of the language, in itself
    crop: str = ""
    framing: str = ""
    contact: str = ""
    names: dict[str, str] = Field(default_factory=dict)
    advice: dict[str, str] = Field(default_factory=dict)
    words: dict[str, Word] = Field(default_factory=dict)


@dataclass(frozen=True)
class Language:
    """As web/words.js takes it. Whatever the author has not translated stands in the guide's own language."""

    code: str
    name: str
    direction: str
    title: str
    crop: str
    framing: str
    contact: str
    names: Mapping[str, str]
    advice: Mapping[str, str]
    words: Mapping[str, Word]


@cache
def shipped() -> dict[str, Texts]:
    files = sorted(WORDS.glob("*.yaml"))
    return {file.stem: Texts(**yaml.load(file.read_bytes(), yaml.BaseLoader)) for file in files}


def languages(written: Mapping[str, Texts]) -> list[Language]:
    """The author's, with the guide's own language first, and then the other shipped ones."""
    for code, texts in written.items():
        _require_sound(code, texts)
    (own_code, own), *_ = written.items()
    fallback = _words(own_code, own, shipped()[ENGLISH].words)
    found = []
    for code in dict.fromkeys([*written, *shipped()]):
        texts = written.get(code, Texts())
        words = _words(code, texts, fallback)
        name, crop = texts.name or shipped()[code].name, texts.crop or own.crop
        found.append(
            Language(
                code,
                name,
                _direction(name),
                f"{words['title']}: {crop}" if crop else str(words["title"]),
                crop,
                texts.framing or own.framing,
                texts.contact or own.contact,
                own.names | texts.names,
                own.advice | texts.advice,
                words,
            )
        )
    return found


def _shipped_words(code: str) -> Mapping[str, Word]:
    """`pt-BR` starts from `pt`."""
    return shipped().get(code.partition("-")[0], Texts()).words


def _words(code: str, texts: Texts, fallback: Mapping[str, Word]) -> dict[str, Word]:
    return {**fallback, "credit": "", **_shipped_words(code), **texts.words}


def _direction(name: str) -> str:
    kinds = (kind for letter in name if (kind := unicodedata.bidirectional(letter)) in ("L", "R", "AL"))
    return "ltr" if next(kinds, "L") == "L" else "rtl"


def _require_sound(code: str, texts: Texts) -> None:
    english = shipped()[ENGLISH].words
    if not _CODE.fullmatch(code):
        raise UserError(f"{code!r} is not a language's code, such as ar or pt-BR.")
    if code not in shipped() and not texts.name:
        raise UserError(f"the page does not come in {code}. Give that language's own name under `name`.")
    for key, word in texts.words.items():
        if key not in english:
            raise UserError(f"the page has no word {key!r}.{did_you_mean(key, english)}")
        if isinstance(word, dict) and not (isinstance(english[key], dict) and _are_plural_forms(word)):
            forms = f", or one for `other` and any of {some(_PLURAL_FORMS[:-1])}"
            raise UserError(f"the word {key} of {code} takes a text{forms * isinstance(english[key], dict)}.")
        if unknown := gaps_in(word) - gaps_in(english[key]):
            known = some([f"{{{gap}}}" for gap in sorted(gaps_in(english[key]))]) or "none"
            raise UserError(f"the word {key} of {code} has the gap {{{min(unknown)}}}. It may have {known}.")
    if lacking := [key for key in english if key not in {"credit", *_shipped_words(code), *texts.words}]:
        warn(f"These words have no text in {code}: {some(lacking)}. All are in {WORDS / 'en.yaml'}")


def _are_plural_forms(word: Mapping[str, str]) -> bool:
    return "other" in word and word.keys() <= set(_PLURAL_FORMS)


def gaps_in(word: Word) -> set[str]:
    return set(_GAP.findall(word if isinstance(word, str) else " ".join(word.values())))
