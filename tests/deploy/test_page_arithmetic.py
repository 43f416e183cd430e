"""The page's JavaScript against the Python, Pillow and OpenCV that it mirrors."""

import base64
from dataclasses import asdict

import numpy as np
import pytest
from PIL import Image, PngImagePlugin
from skimage import data

from phytolab.data.decode import BACKGROUND, DRAFT_FLOOR
from phytolab.data.preprocess import Preprocess
from phytolab.data.target import Label, Targets
from phytolab.deploy.prediction import predictions
from phytolab.deploy.site import PAGE
from phytolab.evaluation.answers import Answers, calibrated
from phytolab.evaluation.verdicts import fit_distance
from phytolab.models.description import Description
from phytolab.models.verdicts import VERDICTS

LOAD_PIXELS = """async ([content, preprocess, decoding]) => {
    const { loadPixels } = await import("./web/photo.js");
    const file = new Blob([Uint8Array.from(atob(content), (letter) => letter.charCodeAt())]);
    return (await loadPixels(file, preprocess, decoding)).join();
}"""


@pytest.fixture
def page(phone, serve):
    phone.goto(serve(PAGE.parent).url)
    return phone


@pytest.fixture
def error(page, tmp_path):
    """How far, in grey levels, the page's pixels are from those of training."""

    def measure(image, name, preprocess, **options):
        image.save(path := tmp_path / name, **options)
        decoding = {"draft_floor": DRAFT_FLOOR, "background": BACKGROUND}
        content = base64.b64encode(path.read_bytes()).decode()
        pixels = page.evaluate(LOAD_PIXELS, [content, asdict(preprocess), decoding]).split(",")
        return np.abs(np.array(pixels, int) - preprocess.load(path).ravel())

    return measure


@pytest.fixture(scope="module")
def picture():
    return Image.fromarray(data.astronaut()[:333])


def test_resize_and_median_are_exact(error, picture):
    for preprocess in (Preprocess(64), Preprocess(97, median=5), Preprocess((40, 130), median=3)):
        assert error(picture.reduce(3), "photo.png", preprocess).max() == 0


def test_clahe_is_within_rounding_also_where_the_tiles_do_not_divide_the_picture(error, picture):
    for size in (128, 100, (64, 100), (128, 64)):
        gaps = error(picture, "photo.png", Preprocess(size, median=5, clahe_clip=2, clahe_tiles=8))
        assert gaps.mean() < 0.2
        assert gaps.max() <= 3


@pytest.mark.parametrize("size", [(200, 150), (611, 453)], ids=["whole", "reduced"])
def test_every_exif_orientation_comes_out_upright(error, picture, size):
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        assert error(picture.resize(size), "photo.jpg", Preprocess(48), exif=exif).mean() < 0.05


def test_a_camera_size_jpeg_is_reduced_as_in_training_and_nearly_so_without_image_decoder(
    error, page, picture
):
    photo = picture.resize((2403, 1801))
    assert error(photo, "photo.jpg", Preprocess(128)).mean() < 0.05
    page.evaluate("delete window.ImageDecoder")
    assert 0.05 < error(photo, "photo.jpg", Preprocess(128)).mean() < 0.6


def test_transparent_pixels_get_the_decoders_colour(error, picture, display_p3):
    cut_out = picture.copy()
    cut_out.putalpha(Image.linear_gradient("L").resize(picture.size))
    assert error(cut_out, "photo.png", Preprocess(48)).max() <= 1
    assert error(cut_out, "photo.png", Preprocess(48), icc_profile=display_p3).max() <= 2


@pytest.mark.parametrize(
    ("name", "size"),
    [("a.png", (200, 150)), ("a.jpg", (200, 150)), ("a.jpg", (1000, 900)), ("a.webp", (99, 80))],
)
def test_a_display_p3_photo_is_converted_as_in_training(error, picture, display_p3, name, size):
    for preprocess in Preprocess(48), Preprocess(48, colour_profiles=False):
        gaps = error(picture.resize(size), name, preprocess, icc_profile=display_p3, lossless=True)
        assert gaps.mean() < 0.2
        assert gaps.max() <= 1


def test_the_page_ignores_the_colour_hints_that_training_ignores(error, picture, display_p3):
    (gamma := PngImagePlugin.PngInfo()).add(b"gAMA", (100_000).to_bytes(4))
    assert error(picture, "linear.png", Preprocess(48), pnginfo=gamma).max() == 0
    assert error(picture, "damaged.jpg", Preprocess(48), icc_profile=display_p3[:200]).mean() < 0.05
    assert error(picture.convert("L"), "grey.jpg", Preprocess(48), icc_profile=display_p3).max() <= 1


@pytest.mark.parametrize("asked", ["one label", "all kinds", "all kinds, with no amount known"])
def test_the_page_gives_the_same_answers_words_and_verdicts(page, all_kinds, answered, asked):
    targets = all_kinds if "all" in asked else Targets((Label(("a", "constructor", "c"), "", {"a": "A_1"}),))
    random, count = np.random.default_rng(0), 260
    rows = answered(count).assign(change="", label=random.choice(["a", "constructor", "c"], count))
    truth = targets.truth(rows.assign(true_area="") if "no amount" in asked else rows)
    logits = 7 * np.nan_to_num(targets.truth(rows)) - 3.5 + 2 * random.normal(size=truth.shape)
    if targets is all_kinds:
        logits[:, 6] = (logits[:, 6] + 3.5) / 7 * random.normal(1, 0.15, count) - 1
    embeddings = random.random(40) + 0.1 * random.normal(size=(count, 40))
    embeddings[-10:] = random.random((10, 40))
    train, val, new = slice(60), slice(60, 200), slice(200, None)
    distances = (distance := fit_distance(embeddings[train], rows["label"][train])).distance(embeddings)
    validation = Answers(rows[val], truth[val], logits[val], distances[val])
    description = calibrated(Description(targets, Preprocess(32)), distance, validation)
    stored = {name: array.tolist() for name, array in description.verdicts.arrays().items()}

    found = page.evaluate(
        """async ([bundle, verdicts, embeddings, logits]) => {
            const { answer, clauses } = await import("./web/answers.js");
            const { distance, judge } = await import("./web/verdicts.js");
            return embeddings.map((embedding, i) => {
                const answers = answer(bundle, logits[i]);
                const verdict = judge(verdicts, embedding, answers.map((each) => each.confidence));
                const numbers = answers.flatMap((each) => [each.confidence, ...each.probabilities]);
                return [clauses(answers).join(""), verdict, numbers, distance(verdicts, embedding)];
            });
        }""",
        [description.header(), stored, embeddings[new].tolist(), logits[new].tolist()],
    )

    sentences, verdicts, numbers, far = map(list, zip(*found, strict=True))
    expected = list(predictions(description, logits[new], distances[new]))
    assert sentences == [each.sentence for each in expected]
    assert verdicts == [each.verdict for each in expected]
    for own, each in zip(numbers, expected, strict=True):
        theirs = [x for one in each.answers.values() for x in (one.confidence, *one.probabilities.values())]
        assert own == pytest.approx(theirs, abs=1e-9)
    np.testing.assert_allclose(far, distances[new], rtol=1e-4)
    assert set(VERDICTS) - set(verdicts) == ({"confident"} if "no amount" in asked else set())
