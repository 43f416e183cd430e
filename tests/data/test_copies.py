"""Copies are found by their pixels, and look-alikes are not."""

import io

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageOps

from phytolab.data.decode import resize
from phytolab.data.grouping.copies import find_copies
from phytolab.data.grouping.detail import THUMBNAIL
from phytolab.runs import Run


def as_jpeg(image, quality):
    image.save(file := io.BytesIO(), "JPEG", quality=quality)
    return Image.open(file)


def turned(image, degrees, **options):
    return image.rotate(degrees, Image.Resampling.BILINEAR, **options)


def cropped(image):
    return image.crop((0.1 * image.width, 0, image.width, 0.88 * image.height))


def noisy(image):
    noise = np.random.default_rng(0).normal(0, image.width / 8, (image.height, image.width, 3)).clip(-40, 40)
    return Image.fromarray((np.asarray(image) + noise).clip(0, 255).astype(np.uint8))


def cut_out(image, fill="black"):
    red, green, _ = np.asarray(image, int).transpose(2, 0, 1)
    mask = Image.fromarray(green - red > np.mean(green - red))
    return as_jpeg(Image.composite(image, Image.new("RGB", image.size, fill), mask), 90)


DISGUISES = {
    "re-encoded": lambda image: as_jpeg(image, 50),
    "stretched": lambda image: image.resize((300, 200)),
    "mirrored": ImageOps.mirror,
    "quarter turn": lambda image: turned(image, 90, expand=True),
    "black corners": lambda image: turned(image, 20),
    "larger canvas": lambda image: turned(image, -15, expand=True, fillcolor="white"),
    "brightened": lambda image: ImageEnhance.Brightness(image).enhance(1.3),
    "grey": lambda image: image.convert("L").convert("RGB"),
    "cropped": cropped,
    "noisy": noisy,
    "cut out": cut_out,
    "cut out on white, mirrored": lambda image: ImageOps.mirror(cut_out(image, "white")),
    "cut out on grey": lambda image: cut_out(image, "grey"),
    "all at once": lambda image: as_jpeg(
        ImageEnhance.Brightness(turned(cropped(ImageOps.flip(image)), 12)).enhance(0.8), 80
    ),
}


def families(images):
    return sorted(map(sorted, find_copies([resize(image, THUMBNAIL) for image in images])))


@pytest.fixture(scope="module")
def drawn(leaves):
    return [Image.open(path).convert("RGB") for path in sorted(leaves.glob("*/*"))[::4]]


@pytest.mark.parametrize("name", DISGUISES)
def test_a_disguised_copy_joins_its_original_and_no_other(drawn, name):
    originals = range(0, len(drawn), 6)
    found = families([*drawn, *(DISGUISES[name](drawn[place]) for place in originals)])
    assert found == [[place, len(drawn) + number] for number, place in enumerate(originals)]


def test_real_photos_in_disguise(shared):
    photos = [Image.open(path) for path in sorted((shared / "beans").glob("*/*"))[::10]]
    kinds = list(DISGUISES.values())
    found = families([*photos, *(kinds[place % len(kinds)](photo) for place, photo in enumerate(photos))])
    assert all(family == [family[0], family[0] + len(photos)] for family in found)
    assert len(found) >= 0.95 * len(photos)


def test_a_crowd_of_copies_does_not_hide_the_original(drawn):
    crowds = [
        as_jpeg(image, quality) for image in (drawn[0], turned(drawn[0], 15)) for quality in range(80, 92)
    ]
    assert families([*crowds, *drawn[1:]]) == [list(range(len(crowds)))]


@pytest.mark.parametrize("corner", [(28, 28), (0, 0)], ids=["middle", "corner"])
def test_different_leaves_on_one_background_stay_apart(drawn, corner):
    scenes = [drawn[0].resize((96, 96)) for _ in range(12)]
    for scene, leaf in zip(scenes, drawn[1:], strict=False):
        scene.paste(leaf.resize((28, 28)), corner)
    assert families(scenes) == []


def test_different_leaves_that_are_cut_out_stay_apart(drawn):
    assert families([*drawn[::2], *map(cut_out, drawn[1::2])]) == []


def test_a_run_keeps_edited_copies_and_boxed_crops_with_their_leaf(phytolab, tiny, leaves, tmp_path):
    sources = {}
    for number, path in enumerate(sorted(leaves.glob("*/*"))[::4]):
        leaf, other = Image.open(path), f"{path.parent.name}/{number}"
        if number % 2:
            files = {f"{other}_00{x}0_0010_0064_0070.jpg": leaf.crop((x, 0, x + 32, 96)) for x in (0, 4)}
            files[f"{other}_0064_0010_0064_0070.jpg"] = leaf.crop((64, 0, 96, 96))
        else:
            files = {f"{other}a.jpg": leaf, f"{other}b.jpg": cut_out(leaf), f"{other}c.jpg": noisy(leaf)}
        for name, image in files.items():
            (tmp_path / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
            image.save(tmp_path / "photos" / name, quality=95)
            sources[name] = number
    run = Run(tmp_path / "run")
    phytolab("train", *tiny, f"data.root={tmp_path / 'photos'}", f"output_dir={run.folder}")
    leaf = run.split["path"].map(sources)
    assert leaf.groupby(run.split["group"]).nunique().max() == 1
    whole = run.split["group"].groupby(leaf).nunique() == 1
    assert whole[1::2].all()
    assert whole[::2].sum() >= 13  # of 15: a drawn leaf without spots has little detail to outlast noise


def test_the_same_shapes_in_opposite_colours_stay_apart(drawn):
    red, green, blue = drawn[0].split()
    assert families([drawn[0], Image.merge("RGB", (green, red, blue))]) == []


def test_pictures_with_nothing_to_tell_them_by_are_left_alone(drawn):
    random = np.random.default_rng(0)
    noise = [Image.fromarray(random.integers(0, 256, (64, 64, 3), np.uint8)) for _ in range(5)]
    flat = [Image.new("RGB", (1, 1), colour) for colour in ("black", "white", "green", "darkgreen")]
    assert families([*noise, *flat]) == families(flat) == families(drawn[:1]) == families([]) == []
