"""The page's engine, without its screens: the decoder against Pillow, and the answers against `predict`."""

import base64
import io
import json
import re
import shutil

import numpy as np
import pytest
from PIL import Image, ImageFilter, PngImagePlugin
from skimage import data

from phytolab.data.decode import BACKGROUND, DRAFT_FLOOR, MAX_PIXELS
from phytolab.data.preprocess import Preprocess
from phytolab.deploy import browser_runtime, engine
from phytolab.deploy.app.graphs import graph_before
from phytolab.deploy.predictor import Predictor
from phytolab.deploy.site import PAGE
from phytolab.models.onnx_session import open_session
from phytolab.runs import Run

PICTURE = Image.fromarray(data.astronaut()[:333])
DECODE = """async ([content, decoding]) => {
    const { decode, rgb } = await import("./photo.js");
    return decode(new Blob([Uint8Array.fromBase64(content)]), decoding).then(
        (canvas) => [canvas.height, canvas.width, rgb(canvas).toBase64()], (error) => error.code);
}"""
LOAD = """async () => {
    const { loadPredictor } = await import("./predictor.js");
    const asked = [], read = async (name) => (asked.push(name), (await fetch(name)).arrayBuffer());
    return loadPredictor(read).then((loaded) => ((window.predictor = loaded), asked), (error) => error.code);
}"""
PREDICT = """(contents) => Promise.all(contents.map((content) =>
    predictor.predict(new Blob([Uint8Array.fromBase64(content)])).then(
        async (found) => ({ ...found, picture: (await found.picture.bytes()).toBase64() }),
        (error) => error.code)))"""


def saved(image, kind="JPEG", **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def turned(orientation):
    (exif := Image.Exif())[0x0112] = orientation
    return exif


def as_text(content):
    return base64.b64encode(content).decode()


@pytest.fixture
def decoded(phone, serve):
    """A file's pixels, or the code of its failure."""
    phone.goto(serve(PAGE).url + "photo.js")

    def decode(content, colour_profiles=True):
        decoding = {"side": DRAFT_FLOOR, "max_pixels": MAX_PIXELS, "background": BACKGROUND}
        found = phone.evaluate(DECODE, [as_text(content), decoding | {"colour_profiles": colour_profiles}])
        if isinstance(found, str):
            return found
        return np.frombuffer(base64.b64decode(found[2]), np.uint8).reshape(*found[:2], 3)

    return decode


@pytest.fixture
def error(decoded):
    """How far, in grey levels, the page's pixels are from those of training."""
    before = open_session(graph_before(Preprocess(64)))

    def measure(content, colour_profiles=True):
        (pixels,) = before.run(["pixels"], {"image": decoded(content, colour_profiles)})
        return np.abs(pixels[0].astype(int) - Preprocess(64, colour_profiles=colour_profiles)(content))

    return measure


def test_every_exif_orientation_comes_out_upright(error):
    for orientation in range(1, 9):
        assert error(saved(PICTURE.resize((200, 150)), exif=turned(orientation))).mean() < 0.05


def test_a_camera_size_jpeg_is_reduced_as_in_training_also_without_image_decoder(error, decoded, phone):
    photo, odd = saved(PICTURE.resize((3200, 2400)), exif=turned(6)), saved(PICTURE.resize((3203, 2401)))
    for _ in range(2):
        assert error(photo).mean() < 0.5
        assert decoded(odd).shape == (601, 801, 3)
        phone.reload()
        phone.evaluate("delete window.ImageDecoder")


def test_transparent_pixels_get_the_decoders_colour(error, display_p3):
    cut_out = PICTURE.copy()
    cut_out.putalpha(Image.linear_gradient("L").resize(PICTURE.size))
    assert error(saved(cut_out, "PNG")).max() <= 1
    assert error(saved(cut_out, "PNG", icc_profile=display_p3)).max() <= 2


def test_a_display_p3_photo_is_converted_as_in_training(error, display_p3):
    for kind, size in ("PNG", (200, 150)), ("JPEG", (200, 150)), ("JPEG", (1600, 480)), ("WEBP", (99, 80)):
        photo = saved(PICTURE.resize(size), kind, icc_profile=display_p3, lossless=True)
        for gaps in error(photo), error(photo, colour_profiles=False):
            assert gaps.mean() < 0.2
            assert gaps.max() <= 1


def test_the_page_ignores_the_colour_hints_that_training_ignores(error, display_p3):
    (gamma := PngImagePlugin.PngInfo()).add(b"gAMA", (100_000).to_bytes(4))
    assert error(saved(PICTURE, "PNG", pnginfo=gamma)).mean() < 0.05
    assert error(saved(PICTURE, icc_profile=display_p3[:200])).mean() < 0.05
    assert error(saved(PICTURE.convert("L"), icc_profile=display_p3)).max() <= 1


def test_a_file_that_cannot_be_used_gets_its_cause(decoded):
    small = PICTURE.resize((96, 64))
    jpeg, png = saved(small, comment=saved(small.reduce(8))), saved(small, "PNG")  # with a thumbnail inside
    for whole in (
        jpeg,
        png,
        saved(small, progressive=True),
        *(saved(small, k) for k in ("WEBP", "BMP", "AVIF")),
    ):
        assert decoded(whole + b"a motion photo's video").shape == (64, 96, 3)
        assert [decoded(whole[:end]) for end in (20, len(whole) * 3 // 4)] == ["cut-off"] * 2
    assert decoded(b"") == "empty"
    assert decoded(b"path,label") == "not-a-photo"
    assert decoded(saved(small, "TIFF")) == "unsupported-format"
    assert decoded(saved(small.reduce(8))) == "too-small"
    assert decoded(png[:16] + 2 * (20_000).to_bytes(4) + png[24:]) == "too-large"


@pytest.fixture(scope="module")
def site(trial_bundle):
    if not (trial_bundle / engine.MANIFEST).exists():
        pytest.skip(f"{browser_runtime.RUNTIME_VARIABLE} does not name a copy of {browser_runtime.PACKAGE}")
    return trial_bundle


@pytest.fixture
def load(phone, serve):
    """The names of the files that the engine read, or the code of its failure."""

    def load(folder, first=""):
        phone.goto(serve(folder).url + engine.MANIFEST)
        phone.evaluate(first)
        return phone.evaluate(LOAD)

    return load


def assert_agrees_with_predict(page, folder, photos):
    found = page.evaluate(PREDICT, [as_text(photo) for photo in photos])
    for own, (_, expected) in zip(found, Predictor.load(folder).predict_many(photos), strict=True):
        assert (own["verdict"], own["quality"]) == (expected.verdict, None)
        for answer, theirs in zip(own["answers"], expected.answers.values(), strict=True):
            assert answer["probabilities"] == pytest.approx(list(theirs.probabilities.values()), abs=0.02)
            assert answer["confidence"] == pytest.approx(theirs.confidence, abs=0.02)
            if theirs.interval:
                numbers = [answer[key] for key in ("value", "low", "high")]
                assert numbers == pytest.approx([theirs.value, *theirs.interval], abs=0.2)
            else:
                assert np.array_equal(answer["value"], theirs.value)


def test_the_engine_answers_as_predict_does_and_tells_what_it_cannot_judge(phone, load, site, trial_run):
    assert sorted(load(site)) == sorted(engine.downloads(site))
    assert sum((site / name).stat().st_size for name in engine.downloads(site)) < 5e6
    photos = [(trial_run.root / path).read_bytes() for path in trial_run.predictions["path"][:8]]
    assert_agrees_with_predict(phone, site, photos)

    leaf = Image.open(io.BytesIO(photos[0]))
    dark, blurred = leaf.point(lambda level: level // 12), leaf.filter(ImageFilter.GaussianBlur(10))
    files = saved(dark), photos[0][:900], saved(blurred), saved(leaf.resize((3000, 2000)), exif=turned(6))
    dark, cut, blurred, large = phone.evaluate(PREDICT, list(map(as_text, files)))
    assert (dark["quality"], cut, blurred["quality"]) == ("dark", "cut-off", "blurred")
    kept = Image.open(io.BytesIO(base64.b64decode(large["picture"])))
    assert (kept.format, kept.size, dict(kept.getexif())) == ("JPEG", (683, 1024), {})


def test_a_browser_that_computes_wrongly_or_not_at_all_gives_no_answer(load, site, tmp_path):
    assert load(site, first="delete window.WebAssembly") == "no-webassembly"
    script = shutil.copytree(site, tmp_path / "site") / "photo.js"
    script.write_text(script.read_text("utf-8").replace("data[from + 1]", "data[from + 2]"), "utf-8")
    assert load(script.parent) == "wrong-arithmetic"


@pytest.mark.slow
def test_the_readmes_javascript_gives_the_expected_outputs(phone, serve, site, tmp_path):
    (code,) = re.findall(r"```js\n(.*?)```", (site / "README.md").read_text("utf-8"), re.DOTALL)
    folder = shutil.copytree(site, tmp_path / "app")
    shutil.copy(browser_runtime.find_runtime() / browser_runtime.WASM, folder)
    phone.goto(serve(folder).url + engine.MANIFEST)
    probabilities, verdict = phone.evaluate(
        """async () => {
            const ort = await import("./onnxruntime.js");
            const file = await (await fetch("test-picture-2.png")).blob();
            CODE
            return [[...probabilities.data], verdict.data[0]];
        }""".replace("CODE", code)
    )
    expected = json.loads((site / "test-pictures.json").read_bytes())["test-picture-2.png"]
    assert (probabilities, verdict) == (
        pytest.approx(expected["probabilities"], abs=0.01),
        expected["verdict"],
    )


@pytest.mark.slow
@pytest.mark.usefixtures("site")
def test_an_oblong_size_filters_and_a_fused_head_hold_from_training_to_the_page(
    phytolab, assert_reproduces, exported, phone, load, tiny, leaves, display_p3, tmp_path
):
    run, deep = Run(tmp_path / "run"), Run(tmp_path / "deep")
    options = ("data.size=[32,64]", "preprocess=median_clahe", "trainer.max_epochs=6", "+model.views=4")
    phytolab("train", *tiny, *options, "optimizer.lr=0.02", f"data.root={leaves}", f"output_dir={run.folder}")
    phytolab("fuse", f"run={run.folder}", "features=deep", "logger=csv", f"output_dir={deep.folder}")
    folder = exported(deep, "--web", "--precision", "float")
    assert_reproduces(folder, deep)

    paths = [run.root / path for path in run.predictions["path"][::6]]
    assert "head.onnx" in load(folder)
    iphone = saved(Image.open(paths[0]), icc_profile=display_p3)
    assert_agrees_with_predict(phone, folder, [*(path.read_bytes() for path in paths), iphone])
