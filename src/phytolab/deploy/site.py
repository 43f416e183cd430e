"""The page for phones: static files that lie beside a bundle and run it in the browser."""

import json
import math
from pathlib import Path
from typing import Any

import jinja2

from phytolab.deploy import engine, serve
from phytolab.deploy.browser_runtime import integrity_of
from phytolab.deploy.card import Scored
from phytolab.deploy.guide import Guide
from phytolab.deploy.languages import Language
from phytolab.evaluation.headline import leading_measure
from phytolab.evaluation.scorecard import Scorecard
from phytolab.output.commands import command_line

PAGE = Path(__file__).with_name("web")
INDEX, WORKER, SERVER = "index.html", "service-worker.js", "serve.py"
CONTENT, MANIFEST, INTEGRITY = "site.json", "app.webmanifest", "integrity.json"
ICONS = {"icon.svg": "any", "icon.png": "512x512"}
# Without it, git on Windows changes the ends of lines, and so the checksums.
ATTRIBUTES = ".gitattributes"
# As patterns, so that an export also replaces the scripts of earlier releases.
FILES = ("*.js", "page.css", "example-*.jpg", INDEX, CONTENT, MANIFEST, INTEGRITY, SERVER, ATTRIBUTES, *ICONS)


def write_site(folder: Path, guide: Guide, scored: Scored, *, optimistic: bool) -> None:
    """Add the page to the bundle and the engine in `folder`."""
    examples = {f"example-{number}.jpg": each for number, each in enumerate(guide.examples, start=1)}
    content = {
        "targets": guide.targets,
        "languages": [vars(language) for language in guide.languages],
        "examples": [{"file": file, "name": each.name} for file, each in examples.items()],
        "phone": guide.phone,
        "right": _right_of_100(scored.scorecard) if scored.held_out and not optimistic else None,
    }
    own = {
        file.name: file.read_bytes() for file in sorted(PAGE.glob("*.*")) if file.name not in (INDEX, WORKER)
    }
    first = {name: own[name] for name in own if name not in ICONS} | {CONTENT: _as_json(content).encode()}
    later = {file: each.jpeg for file, each in examples.items()} | {name: own[name] for name in ICONS}
    later[MANIFEST] = _as_json(_manifest(guide.languages[0])).encode()
    _write(folder, first | later)

    names = [*first, *later, engine.SCRIPT, *engine.downloads(folder)]
    listed = _as_json([_described(folder / name, first=name in first) for name in names])
    index = jinja2.Template(_text(INDEX), autoescape=True).render(vars(guide.languages[0]))
    texts = {
        INTEGRITY: listed,
        INDEX: index,
        WORKER: f"const FILES = {listed};\nconst INDEX = {json.dumps(index)};\n\n{_text(WORKER)}",
        SERVER: Path(serve.__file__).read_text(encoding="utf-8"),
        ATTRIBUTES: "* -text\n",
    }
    _write(folder, {name: text.encode() for name, text in texts.items()})


def how_to_try(out: Path) -> str:
    return f"Put the folder on any https host, or try it here with: {command_line(['python', out / SERVER])}"


def _right_of_100(scorecard: Scorecard) -> int:
    """Rounded down. Where a large class flatters the accuracy, each class counts alike."""
    scores = scorecard.scores
    share = scores[leading_measure(scores)] if scorecard.targets.is_one_label else scorecard.right.mean()
    return min(math.floor(round(100 * min(share, scorecard.right.mean()), 6)), 99)


def _manifest(language: Language) -> dict[str, Any]:
    return {
        "name": language.title,
        "short_name": language.crop or language.title,
        "lang": language.code,
        "dir": language.direction,
        "start_url": "./",
        "display": "standalone",
        "background_color": "#fbfcf9",
        "theme_color": "#1f6b3a",
        "icons": [
            {"src": name, "sizes": sizes, "type": serve.type_of(name)} for name, sizes in ICONS.items()
        ],
    }


def _described(file: Path, *, first: bool) -> dict[str, Any]:
    """As web/files.js takes it. The page runs once it has the `first` files, and then gets the others."""
    content = file.read_bytes()
    return {
        "name": file.name,
        "type": serve.type_of(file.name),
        "bytes": len(content),
        "integrity": integrity_of("sha256", content),
        "first": first,
    }


def _text(name: str) -> str:
    return (PAGE / name).read_text(encoding="utf-8")


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _write(folder: Path, files: dict[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).write_bytes(content)
