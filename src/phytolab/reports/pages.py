"""Self-contained HTML pages: the templates, their number formats, and photos embedded in them."""

import base64
import io
import math
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from PIL import Image

from phytolab import files

MISSING = "n/a"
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


def number(value: float | None, digits: int = 1) -> str:
    return MISSING if value is None or math.isnan(value) else f"{value:,.{digits}f}"


def points(fraction: float | None, digits: int = 1) -> str:
    """A fraction in percentage points, for a table whose heading gives the unit."""
    return number(None if fraction is None else 100 * fraction, digits)


def percent(fraction: float | None, digits: int = 1) -> str:
    text = points(fraction, digits)
    return text if text == MISSING else f"{text}\N{NO-BREAK SPACE}%"


def p_value(value: float) -> str:
    return "< 0.001" if value < 0.001 else number(value, 3)


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


FILTERS = {function.__name__: function for function in (number, points, percent, counted, p_value)}


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("phytolab.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(FILTERS)
    return environment
