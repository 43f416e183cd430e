"""Self-contained HTML pages: the templates, and photos embedded in them."""

import base64
import io
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from PIL import Image

from phytolab.output import files
from phytolab.output.wording import FILTERS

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
