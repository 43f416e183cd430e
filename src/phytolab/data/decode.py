"""The one decoder: a photo in any format becomes an upright 8-bit sRGB picture without metadata."""

import io
import os
import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, lru_cache
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms, UnidentifiedImageError
from PIL.ExifTags import IFD, Base
from PIL.JpegImagePlugin import JpegImageFile

from phytolab.errors import UserError

Size = int | tuple[int, int]  # the side of a square, or height and width
Held = Path | bytes | Image.Image
AnyPhoto = str | os.PathLike[str] | bytes | bytearray | memoryview | BinaryIO | Image.Image | np.ndarray

MAX_PIXELS = 250_000_000
MAX_SIDE = 1024  # of what a model sees
DRAFT_FLOOR = 224
BACKGROUND = "white"

# Named one by one because Pillow's full list includes EPS, which it opens by running Ghostscript.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "AVIF", "JPEG2000")
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_MOMENT = re.compile(
    r"""(?<!\d) ((?:19|20)\d\d) [-_.:]? (\d\d) [-_.:]? (\d\d)
        (?:[-_ T]? | [-_ ]at[-_ ])
        (\d\d | \d(?=\D)) [-_.:h]? (\d\d) [-_.:m]? (\d\d) (?:\d{3})? (?!\d)
        (?:[\s_-]? ([AP])M (?![A-Z]))?""",
    re.VERBOSE | re.IGNORECASE,
)
_TOO_LARGE = f"larger than the limit of {MAX_PIXELS // 10**6} megapixels"

# Pillow's own limit stops short of a 200-megapixel phone photo, and its warnings name no file.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS
warnings.filterwarnings("ignore", module=r"PIL\.")


class Unreadable(UserError):
    """A file that cannot be used as a photo. Its text is the cause."""


@dataclass(frozen=True)
class Photo:
    """`image` may be a reduced decode; `width` and `height` are those of the upright original."""

    image: Image.Image
    width: int
    height: int
    taken: float | None  # the camera's clock, read as if it showed UTC, in epoch seconds
    camera: str


def sides(size: Size) -> tuple[int, int]:
    """Height and width."""
    return (size, size) if isinstance(size, int) else size


def is_one_photo(photos: object) -> bool:
    """As against several, such as a list of paths or a batch of arrays."""
    if isinstance(photos, np.ndarray):
        return photos.ndim < 4 and photos.dtype.kind not in "OU"
    whole = isinstance(photos, str | bytes | bytearray | memoryview) or hasattr(photos, "read")
    return whole or not isinstance(photos, Iterable)


def hold(photo: AnyPhoto) -> Held:
    """A caller's photo as `decode` takes it. Theirs is not changed, and they may close or reuse it."""
    if isinstance(photo, str | os.PathLike):
        return Path(photo)
    if isinstance(photo, bytes | bytearray | memoryview):
        return bytes(photo)
    if isinstance(photo, np.ndarray):
        return _from_array(photo)
    if not isinstance(photo, Image.Image) and not hasattr(photo, "read"):
        raise Unreadable(f"a {type(photo).__name__} is no path, file, bytes, PIL image or NumPy array")
    try:
        return _from_image(photo) if isinstance(photo, Image.Image) else bytes(photo.read())
    except Exception as error:  # each codec has its own exceptions
        raise Unreadable(f"closed, damaged or truncated ({error})") from error


def decode(photo: Held, size: Size, *, colour_profiles: bool = True) -> Photo:
    """Read a photo by its content. A JPEG is reduced while decoding, as far as `size` allows."""
    try:
        with _open(photo) as image:
            name = photo.name if isinstance(photo, Path) else ""
            return _read(image, name, max(*sides(size), DRAFT_FLOOR), colour_profiles)
    except Unreadable:
        raise
    except Exception as error:  # each codec has its own exceptions for a damaged file
        raise Unreadable(_cause(photo, error)) from error


def resize(image: Image.Image, size: Size) -> NDArray[np.uint8]:
    """The one resize of training, evaluation and prediction: the whole photo, squashed to the size."""
    return np.array(image.resize(sides(size)[::-1], Image.Resampling.BILINEAR))


def has_photo_header(path: Path) -> bool:
    try:
        _open(path).close()
    except Exception as error:
        return isinstance(error, Image.DecompressionBombError)
    return True


def _from_array(array: np.ndarray) -> Image.Image:
    if array.dtype != np.uint8 or array.ndim < 2 or array.shape[2:] not in ((), (3,), (4,)) or not array.size:
        raise Unreadable(
            f"an array of {array.dtype} in the shape {array.shape}, where a photo is uint8 in the shape "
            "(height, width, 3), in the order red, green, blue"
        )
    return Image.fromarray(array.copy())


def _from_image(image: Image.Image) -> Held:
    """A JPEG that is opened but not yet loaded goes back to its bytes, to be reduced just as its file is."""
    if not (isinstance(image, JpegImageFile) and image.tile and image.fp and image.tell() == 0):
        return image.copy()
    image.fp.seek(0)  # Pillow seeks for itself when it loads
    return image.fp.read()


def _open(photo: Held) -> Image.Image:
    if isinstance(photo, Image.Image):
        return photo
    file = io.BytesIO(photo) if isinstance(photo, bytes) else photo
    try:
        return Image.open(file, formats=_FORMATS)
    except UnidentifiedImageError:
        _register_heif()
        return Image.open(file, formats=("HEIF",))


@cache
def _register_heif() -> None:
    import pi_heif

    pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


def _read(image: Image.Image, name: str, side: int, colour_profiles: bool) -> Photo:
    width, height = image.size
    if width * height > MAX_PIXELS:
        raise Unreadable(_TOO_LARGE)
    image.draft(None, (side, side))
    orientation, moment, camera = _exif(image)
    # Pillow turns a TIFF upright by itself, and already gives its upright size.
    turn = None if image.format == "TIFF" else _UPRIGHT.get(orientation)
    picture = _as_rgb(image, image.info.get("icc_profile") if colour_profiles else None)
    picture.info.clear()
    if turn is not None:
        picture = picture.transpose(turn)
        if orientation >= 5:
            width, height = height, width
    taken = _epoch_seconds(moment)
    return Photo(picture, width, height, _epoch_seconds(name) if taken is None else taken, camera)


def _exif(image: Image.Image) -> tuple[int, str, str]:
    """Orientation, capture time and camera. Damaged metadata is no reason to lose the picture."""
    if image.format == "PNG":
        image.load()  # getexif() would load it, and a truncated file must not pass as damaged metadata
    orientation, moment, camera = 1, "", ""
    try:
        exif = image.getexif()
        orientation = int(exif.get(Base.Orientation, 1))
        make, model = (str(exif.get(tag, "")).split("\0")[0].strip() for tag in (Base.Make, Base.Model))
        camera = model if model.casefold().startswith(make.casefold()) else f"{make} {model}".strip()
        # Not the DateTime tag: editors set it on saving, which would make a batch export look like a burst.
        tags = {**exif, **exif.get_ifd(IFD.Exif)}
        moment = str(tags.get(Base.DateTimeOriginal) or tags.get(Base.DateTimeDigitized) or "")
    except Exception:
        pass
    return orientation, moment, camera


def _epoch_seconds(text: str) -> float | None:
    match = _MOMENT.search(text)
    if match is None:
        return None
    year, month, day, hour, minute, second = map(int, match.groups()[:6])
    if match[7]:
        hour = hour % 12 + (12 if match[7].upper() == "P" else 0)
    try:
        return datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp()
    except ValueError:
        return None


def _as_rgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        image = _as_8_bit(image)
    if profile:
        image = _in_srgb(image, profile)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, BACKGROUND), image.convert("RGBA"))
    return image.convert("RGB")


def _in_srgb(image: Image.Image, profile: bytes) -> Image.Image:
    """An iPhone's numbers mean Display P3: read as sRGB, its leaves would be duller than other cameras'."""
    mode = {"1": "L", "L": "L", "LA": "L", "CMYK": "CMYK"}.get(image.mode, "RGB")
    if not (transform := _transform_to_srgb(profile, mode)):
        return image
    converted = transform.apply(image.convert(mode))
    if image.has_transparency_data:
        converted.putalpha(image.convert("RGBA").getchannel("A"))
    return converted


@lru_cache(maxsize=16)
def _transform_to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for a profile that is damaged or does not fit the pixels, which a browser ignores too."""
    try:
        return ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError:
        return None


def _as_8_bit(image: Image.Image) -> Image.Image:
    """Scale deep greyscale, which Pillow's `convert` would clip to white."""
    values = np.nan_to_num(np.array(image, np.float32), copy=False, posinf=0, neginf=0)
    peak = float(values.max())
    # 32-bit files do not say where white is: take the first usual range that holds the picture.
    ranges = (65535,) if image.mode.startswith("I;16") else (1, 255, 65535, peak)
    white = next(top for top in ranges if peak <= top)
    grey = Image.fromarray((values * (255 / white)).clip(0, 255).round().astype(np.uint8))
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(values != image.info["transparency"]))
    return grey


def _cause(photo: Held, error: Exception) -> str:
    if isinstance(error, Image.DecompressionBombError):
        return _TOO_LARGE
    if isinstance(error, FileNotFoundError) and isinstance(photo, Path):
        return "a link to a file that is missing" if photo.is_symlink() else "no such file"
    if isinstance(error, PermissionError | IsADirectoryError):
        return f"cannot be opened ({error.strerror})"
    if isinstance(error, UnidentifiedImageError):
        empty = not (photo.stat().st_size if isinstance(photo, Path) else photo)
        return "empty file" if empty else "not an image, or its header is damaged"
    return "truncated" if "truncated" in str(error).lower() else "damaged or truncated"
