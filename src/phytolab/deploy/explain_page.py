"""The page of `predict --explain`. It is built as a tree, since a bundle runs without a template engine."""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote
from xml.etree.ElementTree import Element, tostring

from phytolab.output.wording import counted

POLICY = "default-src 'none'; img-src 'self' file: data:; style-src 'unsafe-inline'"
STYLE = """
body { max-width: 66rem; margin: 0 auto; padding: 1.5rem 1rem 3rem; color: #1d2823; background: #fff;
  font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
h1 { margin: 0; font-size: 1.6rem; }
h2 { margin: 0; font-size: 1.1rem; }
h3 { margin: .8rem 0 0; font-size: .9rem; }
p { max-width: 50rem; margin: .4rem 0; }
section { margin-top: 1.8rem; padding-top: 1rem; border-top: 1px solid #dde3df; break-inside: avoid; }
figure { margin: 0; font-size: .86rem; }
img { display: block; width: 100%; margin-bottom: .2rem; border-radius: 6px; }
small { display: block; color: #5a6761; }
.note { padding: .6rem 1rem; border-left: 4px solid #a85c00; background: #fdf6ea; }
.maps, .nearest { display: grid; gap: .7rem; margin-top: .5rem; }
.maps { grid-template-columns: repeat(auto-fill, minmax(min(19rem, 45%), 1fr)); }
.nearest { grid-template-columns: repeat(auto-fill, minmax(9rem, 1fr)); }
"""
HOW_TO_READ = (
    "The bright parts of a map speak for the answer. If a disease's lie on the background, a hand or a date "
    "stamp, the model may have learned that. Each map is scaled to its own peak, so even a healthy plant has "
    "some, and they may lie anywhere."
)


@dataclass(frozen=True)
class Picture:
    file: str | None  # beside the page
    caption: str
    detail: str = ""


@dataclass(frozen=True)
class Explained:
    name: str
    answer: str
    pictures: Sequence[Picture]
    neighbours: Sequence[Picture]


def explain_page(model: str, photos: Sequence[Explained], note: str) -> str:
    title = f"{model} on {counted(len(photos), 'photo')}"
    head = _tag(
        "head",
        Element("meta", charset="utf-8"),
        Element("meta", name="viewport", content="width=device-width, initial-scale=1"),
        Element("meta", {"http-equiv": "Content-Security-Policy", "content": POLICY}),
        Element("link", rel="icon", href="data:,"),
        _tag("title", text=f"{title} · phytolab"),
        _tag("style", text=STYLE),
    )
    notes = [_tag("p", text=HOW_TO_READ), *[_tag("p", text=note, kind="note")] * bool(note)]
    page = _tag(
        "html", head, _tag("body", _tag("main", _tag("h1", text=title), *notes, *map(_section, photos)))
    )
    page.set("lang", "en")
    return f"<!doctype html>\n{tostring(page, 'unicode', method='html')}\n"


def _section(photo: Explained) -> Element:
    section = _tag(
        "section",
        _tag("h2", text=photo.name),
        _tag("p", text=photo.answer),
        _tag("div", *map(_figure, photo.pictures), kind="maps"),
    )
    if photo.neighbours:
        section.append(_tag("h3", text="The nearest training photos"))
        section.append(_tag("div", *map(_figure, photo.neighbours), kind="nearest"))
    return section


def _figure(picture: Picture) -> Element:
    figure = _tag("figure", _tag("figcaption", _tag("small", text=picture.detail), text=picture.caption))
    if picture.file:
        figure.insert(0, Element("img", src=quote(picture.file), alt=picture.file, loading="lazy"))
    return figure


def _tag(name: str, *children: Element, text: str = "", kind: str = "") -> Element:
    element = Element(name, {"class": kind} if kind else {})
    element.text = text
    element.extend(children)
    return element
