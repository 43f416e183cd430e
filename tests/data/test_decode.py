"""Every photo form gives the same upright RGB picture, or a named cause."""

import base64
import io
import struct
import subprocess
import sys
import zlib
from datetime import UTC, datetime

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps
from PIL.ExifTags import GPS, IFD, Base

from phytolab.data.decode import Unreadable, decode, resize

COLOURS = np.array([[(200, 30, 30), (30, 200, 30)], [(30, 30, 200), (200, 200, 30)]], np.uint8)
PICTURE = Image.fromarray(COLOURS.repeat(32, 0).repeat(48, 1))
GREYS = np.array([[0, 60], [160, 250]], np.uint8).repeat(32, 0).repeat(48, 1)
MOMENT = datetime(2023, 8, 13, 15, 17, 11, tzinfo=UTC).timestamp()

# PICTURE, stored on its side and taken at MOMENT. pi-heif has no encoder.
HEIC = base64.b64decode(
    "AAAAHGZ0eXBoZWljAAAAAG1pZjFoZWljbWlhZgAAAaFtZXRhAAAAAAAAACFoZGxyAAAAAAAAAABwaWN0AAAAAAAAAAAAAAAAAAAA"
    "ADRpbG9jAAAAAERAAAIAAQAAAAABxQABAAAAAAAAAL8AAgAAAAAChAABAAAAAAAAAFYAAAA4aWluZgAAAAAAAgAAABVpbmZlAgAA"
    "AAABAABodmMxAAAAABVpbmZlAgAAAQACAABFeGlmAAAAAA5waXRtAAAAAAABAAAA4GlwcnAAAADAaXBjbwAAAHhodmNDAQNwAAAA"
    "kAAAAAAAHvAA/P34+AAADwNgAAEAGEABDAH//wNwAAADAJAAAAMAAAMAHroCQGEAAQArQgEBA3AAAAMAkAAAAwAAAwAeoCCBhZbq"
    "SSmubgIaDAgAAAMAyAAAAwAIQGIAAQAHRAHBcrAiQAAAABNjb2xybmNseAABAA0ABoAAAAAUaXNwZQAAAAAAAABAAAAAYAAAABBw"
    "aXhpAAAAAAMICAgAAAAJaXJvdAMAAAAYaXBtYQAAAAAAAAABAAEFgQIDBIUAAAAaaXJlZgAAAAAAAAAOY2RzYwACAAEAAQAAAR1t"
    "ZGF0AAAAuygBrwng4Vk2oj7xhaf//Ljt//2iFdKcf3FZ//wyRb/z9oMhvczh//mlbP7Gctvwa4BHI49SV/y5vd7CdG90Yrjj3yCE"
    "P0oPVucKErZZeytaw/3TV6sNrXl6sfWvHtWiYUpU/KGFYH//8flOn4LyJ+hXGHoickTTrQb5eA+0JhPX+gvA9WFiSZkG4/hB1/y0"
    "sgygBY0iuMfDHvFvXAZIV2CdtZ3zOGYbQ3lMyv5iHMzfVctO/Eszi5zuKYAAAAAGRXhpZgAATU0AKgAAAAgAAgESAAMAAAABAAYA"
    "AIdpAAQAAAABAAAAJgAAAAAAAZADAAIAAAAUAAAAOAAAAAAyMDIzOjA4OjEzIDE1OjE3OjExAA=="
)


def quadrants(photo):
    """The colour in the middle of each quarter."""
    width, height = photo.image.size
    return np.asarray(photo.image, int)[height // 4 :: height // 2, width // 4 :: width // 2]


def encoded(image, format, **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def exif_with(main=(), **details):
    exif = Image.Exif()
    exif.update(main)
    exif.get_ifd(IFD.Exif).update({Base[name]: value for name, value in details.items()})
    return exif


@pytest.fixture
def read(tmp_path):
    def read(content, name="leaf.jpg", size=64):
        (tmp_path / name).write_bytes(content)
        return decode(tmp_path / name, size)

    return read


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "JPEG2000", "PPM"])
def test_a_format_is_read_by_content_whatever_the_extension(read, format):
    photo = read(encoded(PICTURE, format), "leaf.png" if format == "JPEG" else "leaf.JPG")
    assert (photo.image.mode, photo.width, photo.height) == ("RGB", 96, 64)
    np.testing.assert_allclose(quadrants(photo), COLOURS, atol=6)


@pytest.mark.parametrize("format", ["MPO", "TIFF", "GIF", "WEBP", "PNG"])
def test_a_file_of_several_frames_gives_the_first(read, format):
    content = encoded(PICTURE, format, save_all=True, append_images=[ImageOps.invert(PICTURE)])
    np.testing.assert_allclose(quadrants(read(content)), COLOURS, atol=6)


def test_heic_is_turned_upright_once_and_keeps_its_capture_time(read):
    photo = read(HEIC)
    assert (photo.width, photo.height, photo.taken) == (96, 64, MOMENT)
    np.testing.assert_allclose(quadrants(photo), COLOURS, atol=8)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_matches_pillows_own(read, format, orientation):
    exif = exif_with({Base.Orientation: orientation})
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(encoded(PICTURE, "PNG", exif=exif))))
    photo = read(encoded(PICTURE, format, exif=exif.tobytes()))
    assert (photo.width, photo.height) == photo.image.size == upright.size
    assert np.abs(np.asarray(photo.image, int) - np.asarray(upright)).mean() < 8


@pytest.mark.parametrize(
    ("mode", "format"), [("P", "PNG"), ("CMYK", "JPEG"), ("CMYK", "TIFF"), ("RGBA", "PNG")]
)
def test_other_colour_modes_give_the_same_picture(read, mode, format):
    content = encoded(PICTURE.convert(mode, palette=Image.Palette.ADAPTIVE), format)
    np.testing.assert_allclose(quadrants(read(content)), COLOURS, atol=4)


@pytest.mark.parametrize(
    ("values", "format"),
    [
        (GREYS, "PNG"),
        (GREYS.astype(np.uint16) * 257, "PNG"),
        (GREYS.astype(np.uint16) * 257, "PPM"),
        ((GREYS.astype(np.uint16) * 257).astype(">u2"), "TIFF"),
        (GREYS.astype(np.int32) * 257, "TIFF"),
        (GREYS.astype(np.float32) / 255, "TIFF"),
    ],
)
def test_greyscale_of_any_depth_is_scaled_not_clipped(read, values, format):
    photo = read(encoded(Image.fromarray(values), format))
    np.testing.assert_array_equal(photo.image, np.dstack([GREYS] * 3))


def test_16_bit_colour_is_scaled(tmp_path):
    tifffile.imwrite(tmp_path / "leaf.tif", np.asarray(PICTURE, np.uint16) * 257, photometric="rgb")
    np.testing.assert_array_equal(decode(tmp_path / "leaf.tif", 64).image, PICTURE)


@pytest.mark.parametrize(
    ("image", "options"),
    [
        (Image.new("RGBA", (8, 8), (10, 200, 30, 0)), {}),
        (Image.new("LA", (8, 8), (10, 0)), {}),
        (Image.new("P", (8, 8), 0), {"transparency": 0}),
        (Image.new("RGB", (8, 8), (1, 2, 3)), {"transparency": (1, 2, 3)}),
        (Image.new("I;16", (8, 8), 500), {"transparency": 500}),
    ],
)
def test_transparent_pixels_are_white_whatever_they_hide(read, image, options):
    assert (np.asarray(read(encoded(image, "PNG", **options)).image) == 255).all()


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF"])
def test_a_truncated_file_is_unreadable(read, format):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 255, (96, 96, 3), np.uint8))
    content = encoded(noise, format)
    with pytest.raises(Unreadable, match="truncated"):
        read(content[: len(content) // 2])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty file"),
        (b"<html>404</html>", "not an image"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not an image"),
        (HEIC[:-40], "damaged"),
    ],
    ids=["empty", "web page", "postscript", "cut heic"],
)
def test_what_is_no_photo_is_named_with_its_cause(read, content, cause):
    with pytest.raises(Unreadable, match=cause):
        read(content)


def test_a_broken_link_is_named_as_one(tmp_path):
    (tmp_path / "leaf.jpg").symlink_to("gone.jpg")
    with pytest.raises(Unreadable, match="link"):
        decode(tmp_path / "leaf.jpg", 64)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [16_000, 60_000])
def test_above_250_megapixels_is_refused_from_the_header(read, side):
    content = encoded(PICTURE, "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    with pytest.raises(Unreadable, match="250 megapixels"):
        read(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])


@pytest.mark.filterwarnings("error")
def test_a_200_megapixel_jpeg_is_read_at_an_eighth_of_its_size(read):
    photo = read(encoded(Image.new("L", (16_320, 12_240), 90), "JPEG"))
    assert (photo.width, photo.height, photo.image.size) == (16_320, 12_240, (2040, 1530))
    assert (resize(photo.image, 32) == 90).all()


def test_small_sizes_share_one_reduced_decode_that_never_falls_below_the_size(read):
    content = encoded(PICTURE.resize((1500, 1000)), "JPEG")
    assert [read(content, size=size).image.height for size in (32, 224, 300, 600)] == [250, 250, 500, 1000]


def test_capture_time_and_camera_come_from_exif_and_no_metadata_survives(read):
    exif = exif_with(
        {Base.Make: "Canon", Base.Model: "Canon EOS 80D"}, DateTimeOriginal="2023:08:13 15:17:11"
    )
    exif.get_ifd(IFD.GPSInfo)[GPS.GPSAreaInformation] = "secret farm"
    content = encoded(PICTURE, "JPEG", exif=exif, comment="secret remark")
    photo = read(content, "IMG_20200101_000000.jpg")
    assert (photo.taken, photo.camera) == (MOMENT, "Canon EOS 80D")
    assert content.count(b"secret") == 2
    assert not photo.image.info and not photo.image.getexif()
    assert b"secret" not in encoded(photo.image, "JPEG")


@pytest.mark.parametrize(
    "exif",
    [
        exif_with({Base.DateTime: "2023:08:13 15:17:11"}).tobytes(),
        exif_with(DateTimeOriginal="0000:00:00 00:00:00").tobytes(),
        b"Exif\0\0not a directory of tags",
    ],
    ids=["time of editing", "clock never set", "damaged"],
)
def test_useless_exif_gives_no_capture_time_and_keeps_the_photo(read, exif):
    assert read(encoded(PICTURE, "JPEG", exif=exif)).taken is None


@pytest.mark.parametrize(
    ("name", "taken"),
    [
        ("IMG_20230813_151711_1.jpg", MOMENT),
        ("IMG20230813151711.jpg", MOMENT),
        ("PXL_20230813_151711042.MP.jpg", MOMENT),
        ("2023-08-13 15.17.11.jpg", MOMENT),
        ("WhatsApp Image 2023-08-13 at 3.17.11 PM (1).jpeg", MOMENT),
        ("IMG_20230813_151711_jpg.rf.0a1b2c.jpg", MOMENT),
        ("IMG-20230813-WA0007.jpg", None),
        ("20230813_00012.jpg", None),
        ("IMG_20231399_151711.jpg", None),
        ("healthy_train_77.jpg", None),
    ],
)
def test_only_a_full_date_and_time_in_the_name_is_a_capture_time(read, name, taken):
    assert read(encoded(PICTURE, "JPEG"), name).taken == taken


def test_resize_squashes_the_whole_photo():
    pixels = resize(PICTURE, 20)
    assert (pixels.shape, pixels.dtype) == ((20, 20, 3), np.uint8)
    np.testing.assert_array_equal(pixels[::19, ::19], COLOURS)


def test_indexing_and_decoding_import_nothing_heavy():
    code = "import sys, phytolab.data.index.layouts; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "phytolab.data.decode" in modules.split()
    assert {"torch", "pandas", "pi_heif", "openpyxl", "cv2"}.isdisjoint(modules.split())
