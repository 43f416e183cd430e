"""Text that cites: a `[@key]` in it names an entry of `templates/references.yaml`."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from itertools import groupby

import yaml

from phytolab.reports.latex import Latex, escape

_CITATION = re.compile(r" ?\[@(\w+)\]")
_PLACES = ("journal", "booktitle", "howpublished", "note")


@dataclass(frozen=True)
class Reference:
    """`fields` are BibTeX's. An author without a comma is a body, and not a person."""

    key: str
    kind: str
    authors: list[str]
    fields: dict[str, str]

    @property
    def label(self) -> str:
        first, *others = (author.partition(",")[0] for author in self.authors)
        who = f"{first} et al." if others[1:] or others == ["others"] else " and ".join([first, *others])
        return f"{who}, {self.fields['year']}" if "year" in self.fields else who

    @property
    def text(self) -> str:
        fields = self.fields
        where = [fields[name] for name in _PLACES if name in fields]
        details = [
            f"{name} {fields[name].replace('--', '–')}" for name in ("volume", "pages") if name in fields
        ]
        doi = [f"doi:{fields['doi']}"] if "doi" in fields else []
        return (
            ". ".join(filter(None, [self.label, fields["title"], ", ".join([*where, *details, *doi])])) + "."
        )

    @property
    def bibtex(self) -> str:
        """A second pair of braces keeps the capitals of a title, and the words of a body's name together."""
        authors = (name if "," in name or name == "others" else f"{{{name}}}" for name in self.authors)
        fields = {"author": " and ".join(authors), **self.fields, "title": f"{{{self.fields['title']}}}"}
        lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items())
        return f"@{self.kind}{{{self.key},\n{lines}}}\n"


@dataclass(frozen=True)
class Cited:
    """Each work is cited where it is first named. `version` is that of the phytolab that made the runs."""

    source: str
    version: str

    @property
    def text(self) -> str:
        text = self._joined(str, lambda works: f" ({'; '.join(work.label for work in works)})")
        return re.sub(r"(, \d{4})\) \(", r"\1; ", text)  # settings join the bracket of a citation

    @property
    def latex(self) -> Latex:
        return Latex(self._joined(escape, lambda works: rf"~\cite{{{','.join(work.key for work in works)}}}"))

    @property
    def references(self) -> list[Reference]:
        return [piece for piece in self._pieces if isinstance(piece, Reference)]

    @property
    def bibliography(self) -> dict[str, str]:
        return {work.key: work.text for work in self.references}

    @property
    def bibtex(self) -> str:
        return "\n".join(work.bibtex for work in self.references)

    def _joined(self, write: Callable[[str], str], cite: Callable[[list[Reference]], str]) -> str:
        texts = []
        for is_text, alike in groupby(self._pieces, lambda piece: isinstance(piece, str)):
            pieces = list(alike)
            works = [piece for piece in pieces if isinstance(piece, Reference)]
            texts.append(write("".join(map(str, pieces))) if is_text else cite(works))
        return "".join(texts)

    @cached_property
    def _pieces(self) -> list[str | Reference]:
        return list(filter(None, self._split()))

    def _split(self) -> Iterator[str | Reference]:
        seen = set()
        for place, piece in enumerate(_CITATION.split(self.source)):
            if place % 2 == 0:
                yield piece
            elif piece not in _library():  # part of a user's name for something
                yield f" [@{piece}]"
            elif piece not in seen:
                seen.add(piece)
                yield self._reference(piece)

    def _reference(self, key: str) -> Reference:
        fields = {name: str(value) for name, value in _library()[key].items()}
        if key == "phytolab":
            fields["note"] = f"version {escape(self.version)}"
        return Reference(key, fields.pop("kind"), fields.pop("author").split(" and "), fields)


@cache
def _library() -> dict[str, dict[str, object]]:
    return yaml.load((files("phytolab.reports") / "templates/references.yaml").read_bytes(), yaml.CSafeLoader)
