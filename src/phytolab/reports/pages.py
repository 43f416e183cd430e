"""Self-contained HTML pages: the templates, and photos embedded in them."""

import base64
import io
import os
import re
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
import numpy as np
from PIL import Image

from phytolab.output import files
from phytolab.output.wording import FILTERS
from phytolab.reports import latex
from phytolab.reports.tables import Cell, Table

JPEG_QUALITY = 80
PAGE_OPENING = "<!doctype html>.* · phytolab</title>"  # tells one of these pages from a user's own


def write_page(path: Path, template: str, **context: Any) -> Path:
    """Render one of `templates/` to `path`. Every value is escaped."""
    files.write_text(path, render_page(template, **context))
    return path


def render_page(template: str, **context: Any) -> str:
    return _templates().get_template(template).render(context)


def href(file: Path, folder: Path) -> str:
    """A link from a page in `folder`, which holds when both are moved together."""
    file, folder = file.resolve(), folder.resolve()
    if file.anchor != folder.anchor:  # no path leads from one drive of Windows to another
        return file.as_uri()
    return quote(os.fsencode(Path(os.path.relpath(file, folder)).as_posix()))


def photo_uri(pixels: np.ndarray) -> str:
    """An `<img>` source for uint8 RGB pixels. Taking pixels and not a file keeps metadata off the page."""
    buffer = io.BytesIO()
    Image.fromarray(np.asarray(pixels)).save(buffer, "JPEG", quality=JPEG_QUALITY)
    return data_uri(buffer.getvalue(), "image/jpeg")


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _csv_uri(table: Table) -> str:
    """Without a byte order mark, Excel garbles accents."""
    text = table.csv
    return data_uri(text.encode("utf-8" if text.isascii() else "utf-8-sig"), "text/csv")


def _text_uri(text: str) -> str:
    return data_uri(text.encode(errors="replace"), "application/octet-stream")


def _file_name(title: str) -> str:
    return "-".join(re.findall(r"\w+", title.lower()))


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("phytolab.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(FILTERS, csv_uri=_csv_uri, text_uri=_text_uri, file_name=_file_name)
    environment.globals.update(
        Table=Table, Cell=Cell, replaced=replace, document=latex.document, Section=latex.Section
    )
    return environment
