"""Copies of a photo as augmentation tools make them, and different leaves on one background."""

import io
from collections.abc import Callable
from random import Random

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter

Disguise = Callable[[Image.Image, Random], Image.Image]
CORNERS = {
    "black": {"borderMode": cv2.BORDER_CONSTANT, "borderValue": (0, 0, 0)},
    "white": {"borderMode": cv2.BORDER_CONSTANT, "borderValue": (255, 255, 255)},
    "reflected": {"borderMode": cv2.BORDER_REFLECT},
    "smeared": {"borderMode": cv2.BORDER_REPLICATE},
}


def reencode(image: Image.Image, random: Random) -> Image.Image:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=random.randint(30, 90))
    return Image.open(file)


def rescale(image: Image.Image, random: Random) -> Image.Image:
    factor = random.uniform(0.4, 1.5)
    return image.resize((round(image.width * factor), round(image.height * factor)))


def stretch(image: Image.Image, random: Random) -> Image.Image:
    side = random.choice([224, 416, 640])
    return image.resize((side, side))


def flip_or_quarter_turn(image: Image.Image, random: Random) -> Image.Image:
    return image.transpose(random.choice(list(Image.Transpose)))


def turn(corners: str, degrees: float = 20, zoom: float = 0, shift: float = 0) -> Disguise:
    def turned(image: Image.Image, random: Random) -> Image.Image:
        centre = (image.width / 2, image.height / 2)
        scale = 1 + random.uniform(-zoom, zoom)
        matrix = cv2.getRotationMatrix2D(centre, random.uniform(-degrees, degrees), scale)
        matrix[:, 2] += [side * random.uniform(-shift, shift) for side in image.size]
        return Image.fromarray(cv2.warpAffine(np.asarray(image), matrix, image.size, **CORNERS[corners]))

    return turned


def turn_on_a_larger_canvas(image: Image.Image, random: Random) -> Image.Image:
    return image.rotate(random.uniform(-20, 20), Image.Resampling.BILINEAR, expand=True)


def brighten(image: Image.Image, random: Random) -> Image.Image:
    return ImageEnhance.Brightness(image).enhance(random.uniform(0.6, 1.4))


def recolour(image: Image.Image, random: Random) -> Image.Image:
    hsv = np.array(image.convert("HSV"))
    hsv[..., 0] += np.uint8(random.randint(-18, 18) % 256)
    shifted = Image.fromarray(hsv, "HSV").convert("RGB")
    return ImageEnhance.Color(shifted).enhance(random.uniform(0.7, 1.3))


def blur(image: Image.Image, random: Random) -> Image.Image:
    return image.filter(ImageFilter.GaussianBlur(random.uniform(0, min(image.size) / 200)))


def crop(most: float) -> Disguise:
    def cropped(image: Image.Image, random: Random) -> Image.Image:
        width, height = (side * (1 - random.uniform(0, most)) for side in image.size)
        left, top = random.uniform(0, image.width - width), random.uniform(0, image.height - height)
        return image.crop((left, top, left + width, top + height))

    return cropped


def make_grey(image: Image.Image, random: Random) -> Image.Image:
    return image.convert("L").convert("RGB")


def gaussian_noise(image: Image.Image, random: Random) -> Image.Image:
    numbers = np.random.default_rng(random.getrandbits(32))
    shape = (image.height, image.width, random.choice([1, 3]))
    noise = random.uniform(5, 25) * numbers.standard_normal(shape, np.float32)
    return Image.fromarray((np.asarray(image) + noise).clip(0, 255).astype(np.uint8))


def salt_and_pepper(image: Image.Image, random: Random) -> Image.Image:
    chance = np.random.default_rng(random.getrandbits(32)).random((image.height, image.width))
    pixels, share = np.array(image), random.uniform(0.01, 0.05)
    pixels[chance < share / 2], pixels[chance > 1 - share / 2] = 0, 255
    return Image.fromarray(pixels)


def leaf_shape(image: Image.Image, random: Random) -> Image.Image:
    side = 256
    length, width = side * random.uniform(0.35, 0.5), side * random.uniform(0.22, 0.35)
    return _leaf(side, length, width, random).resize(image.size)


def bright_green(image: Image.Image, random: Random) -> Image.Image:
    """A crude mask, full of holes and specks."""
    return image.getchannel("G").point(lambda value: 255 * (value > 110))


def greenest(image: Image.Image, random: Random) -> Image.Image:
    """Otsu's threshold on the excess of green, as in many a segmentation script."""
    excess = (np.asarray(image) @ np.array([-0.5, 1, -0.5], np.float32) + 128).clip(0, 255).astype(np.uint8)
    return Image.fromarray(cv2.threshold(cv2.medianBlur(excess, 5), 0, 255, cv2.THRESH_OTSU)[1])


def cut_out(mask: Disguise, fill: str) -> Disguise:
    def cut(image: Image.Image, random: Random) -> Image.Image:
        return Image.composite(image, Image.new("RGB", image.size, fill), mask(image, random))

    return cut


def everything(corners: str) -> list[Disguise]:
    return [flip_or_quarter_turn, crop(0.15), turn(corners), brighten, rescale, reencode]


DISGUISES: dict[str, list[Disguise]] = {
    "re-encoded, rescaled": [rescale, reencode],
    "stretched to a square": [stretch],
    "flipped, quarter turns": [flip_or_quarter_turn],
    "turned up to 20°": [turn("black")],
    "turned, on a larger canvas": [turn_on_a_larger_canvas],
    "brightened up to 40 %": [brighten],
    "cropped up to 20 %": [crop(0.2)],
    "all at once, black corners": everything("black"),
    "all at once, white corners": everything("white"),
    "all at once, reflected corners": everything("reflected"),
    "like Roboflow": [stretch, flip_or_quarter_turn, crop(0.2), turn("black", 15), recolour, brighten, blur],
    "like Keras": [turn("smeared", 20, zoom=0.15, shift=0.1), flip_or_quarter_turn, brighten],
    "grey": [make_grey],
    "Gaussian noise": [gaussian_noise],
    "salt and pepper": [salt_and_pepper],
    "noisy, flipped and turned": [flip_or_quarter_turn, turn("reflected"), gaussian_noise],
    "cut out by colour, on black": [cut_out(greenest, "black")],
    "cut out by colour, on white": [cut_out(greenest, "white")],
    "cut out by a crude threshold": [cut_out(bright_green, "black")],
    "cut to a shape, relit, flipped": [brighten, cut_out(leaf_shape, "black"), flip_or_quarter_turn],
}


def disguise(image: Image.Image, name: str, random: Random) -> Image.Image:
    for step in DISGUISES[name]:
        image = step(image, random)
    return image


def lay_on(background: Image.Image, photo: Image.Image, random: Random) -> Image.Image:
    """A leaf shape cut from the photo, near the middle of a background that never moves."""
    side = background.width
    length, width = side * random.uniform(0.25, 0.4), side * random.uniform(0.12, 0.22)
    return Image.composite(photo.resize(background.size), background, _leaf(side, length, width, random))


def _leaf(side: int, length: float, width: float, random: Random) -> Image.Image:
    along = np.linspace(0, 2 * np.pi, 60)
    outline = np.column_stack([length * np.cos(along), width * np.sin(along) * np.abs(np.sin(along)) ** 0.5])
    mask = Image.new("L", (side, side))
    ImageDraw.Draw(mask).polygon((outline + side / 2).ravel().tolist(), fill=255)
    shift = (random.randint(-side // 12, side // 12), random.randint(-side // 12, side // 12))
    return mask.rotate(random.uniform(-25, 25), translate=shift)
