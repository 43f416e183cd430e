"""Self-contained HTML pages: the templates, and photos embedded in them."""

import base64
import io
import re
from functools import cache
from pathlib import Path
from typing import Any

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
    files.write_text(path, _templates().get_template(template).render(context))
    return path


def photo_uri(pixels: np.ndarray) -> str:
    """An `<img>` source for uint8 RGB pixels. Taking pixels and not a file keeps metadata off the page."""
    buffer = io.BytesIO()
    Image.fromarray(np.asarray(pixels)).save(buffer, "JPEG", quality=JPEG_QUALITY)
    return data_uri(buffer.getvalue(), "image/jpeg")


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _csv_uri(table: Table) -> str:
    """With a byte order mark, without which Excel misreads every accent."""
    return data_uri(table.csv.encode("utf-8-sig"), "text/csv")


def _latex_uri(table: Table) -> str:
    return data_uri(latex.document([latex.Section(tables=[table])]).encode(), "application/x-tex")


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
    environment.filters.update(FILTERS, csv_uri=_csv_uri, latex_uri=_latex_uri, file_name=_file_name)
    environment.globals.update(Table=Table, Cell=Cell)
    return environment
