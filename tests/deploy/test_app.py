"""app.onnx and its parts, against Pillow, OpenCV and `predict`."""

import io
import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import onnx
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageFilter
from skimage import data

from phytolab.data.preprocess import Preprocess
from phytolab.data.target import Label, Targets
from phytolab.deploy.app import handoff, quality
from phytolab.deploy.app.graphs import graph_after, graph_before, whole_graph
from phytolab.deploy.app.in_torch import TorchGraph
from phytolab.deploy.bundle import Bundle, read_bundle
from phytolab.deploy.prediction import predictions
from phytolab.deploy.predictor import Predictor
from phytolab.errors import UserError
from phytolab.evaluation.answers import Answers, calibrated
from phytolab.evaluation.verdicts import fit_distance
from phytolab.models.checkpoint import load_model, save_model
from phytolab.models.description import Description
from phytolab.models.onnx_session import open_session, outputs_of
from phytolab.models.verdicts import VERDICTS
from phytolab.runs import Run

PICTURE = Image.fromarray(data.astronaut()[:333])


def before(preprocess, image):
    return outputs_of(open_session(graph_before(preprocess)), {"image": np.asarray(image)})


def gaps(preprocess, image, kind="PNG"):
    """How far, in grey levels, the graph's pixels are from those of training."""
    image.save(file := io.BytesIO(), kind)
    found = before(preprocess, Image.open(file))["pixels"][0]
    return np.abs(found.astype(int) - preprocess(file.getvalue()))


@settings(max_examples=25)
@given(st.tuples(st.integers(1, 447), st.integers(1, 600)), st.sampled_from([32, (40, 130), (97, 64)]))
def test_a_picture_of_any_size_is_resized_as_by_pillow(shape, size):
    noise = np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)
    assert gaps(Preprocess(size), Image.fromarray(noise)).max() <= 1


@pytest.mark.parametrize("size", [(611, 453), (900, 1201), (2403, 1801)])
def test_a_large_photo_is_reduced_as_a_jpeg_is_in_training(size):
    photo = PICTURE.resize(size)
    photo.save(file := io.BytesIO(), "JPEG")
    plain = np.asarray(Image.open(file).resize((224, 224), Image.Resampling.BILINEAR), int)
    assert (
        gaps(Preprocess(224), photo, "JPEG").mean() < np.abs(plain - Preprocess(224)(file.getvalue())).mean()
    )


@pytest.mark.parametrize("size", [128, 100, (64, 100), (128, 64)])
def test_the_filters_are_opencvs_also_where_the_tiles_do_not_divide_the_picture(size):
    picture = Image.fromarray(Preprocess(size)(PICTURE))
    assert gaps(Preprocess(size, median=5), picture).max() == 0
    found = gaps(Preprocess(size, median=3, clahe_clip=2, clahe_tiles=8), picture)
    assert found.mean() < 0.2
    assert found.max() <= 3


def test_dark_and_blurred_photos_are_told_unless_the_model_learned_from_such():
    def faults(image, learned_from=PICTURE):
        limits = quality.limits([before(Preprocess(224), learned_from)])
        return [name for name, limit in limits.items() if before(Preprocess(224), image)[name] < limit]

    dark, blurred = PICTURE.point(lambda level: level // 10), PICTURE.filter(ImageFilter.GaussianBlur(8))
    on_black = Image.new("RGB", (900, 600))
    on_black.paste(PICTURE)
    assert faults(PICTURE) == faults(on_black) == faults(PICTURE.point(lambda level: level // 3)) == []
    assert faults(dark)[0] == "dark"
    assert faults(blurred) == ["blurred"]
    assert faults(dark, learned_from=dark) == faults(blurred, learned_from=blurred) == []


def assert_same(outputs, prediction, targets, within):
    answers = prediction.answers.values()
    named = [np.atleast_1d(each.value).tolist() for each in answers]
    amounts = [[a.value, *(a.interval or [np.nan] * 2)] for a in answers if isinstance(a.value, float)]
    expected = {
        "probabilities": [p for each in answers for p in each.probabilities.values()],
        "chosen": [name in own for each, own in zip(targets, named, strict=True) for name in each.classes],
        "confidences": [each.confidence for each in answers],
        "amounts": amounts,
    }
    assert outputs.pop("verdict") == prediction.verdict
    assert ("amounts" in outputs) == bool(amounts)
    for name, found in outputs.items():
        np.testing.assert_allclose(found, expected[name], atol=within, rtol=within, err_msg=name)


@pytest.mark.parametrize("asked", ["one label", "all kinds", "all kinds, with no amount known"])
def test_the_graph_gives_pythons_answers_and_verdicts(all_kinds, answered, asked):
    targets = all_kinds if "all" in asked else Targets((Label(("a", "b", "c")),))
    random, count = np.random.default_rng(0), 260
    rows = answered(count).assign(change="", label=random.choice(["a", "b", "c"], count))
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
    session, in_torch = open_session(graph := graph_after(description)), TorchGraph(graph, VERDICTS)

    expected = list(predictions(description, logits[new], distances[new]))
    for prediction, *inputs in zip(expected, logits[new], embeddings[new], strict=True):
        feed = dict(zip(["logits", "embeddings"], [np.float32([each]) for each in inputs], strict=True))
        assert_same(outputs_of(session, feed), prediction, targets, 1e-5)
        outputs = in_torch(**{name: torch.tensor(each) for name, each in feed.items()})
        assert_same(outputs | {"verdict": VERDICTS[outputs["verdict"]]}, prediction, targets, 1e-5)
    missing = set(VERDICTS) - {each.verdict for each in expected}
    assert missing == ({"confident"} if "no amount" in asked else set())


def readme_lines(folder, photos):
    """What the README's example prints, in a Python that cannot import phytolab."""
    (code,) = re.findall(r"```python\n(.*?)```", (folder / "README.md").read_text("utf-8"), re.DOTALL)
    assert len(code.splitlines()) <= 10
    command = [sys.executable, "-c", f"import sys; sys.modules['phytolab'] = None\n{code}", *photos]
    printed = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout
    return [line.split("\t") for line in printed.splitlines()]


def test_ten_lines_of_onnxruntime_give_predicts_answers(bundle, trained, tmp_path):
    folder, photos = tmp_path / "app", [trained.root / path for path in trained.predictions["path"]]
    shutil.copytree(bundle, folder)
    handoff.write_onnx(folder, photos)
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.open(photos[0]).resize((2000, 1500)).save(camera := tmp_path / "camera.jpg", exif=exif, quality=95)

    names, confidences, verdicts = zip(*readme_lines(folder, [*photos, camera]), strict=True)

    expected = [each for _, each in Predictor.load(folder).predict_many([*photos, camera])]
    assert list(zip(names, verdicts, strict=True)) == [(each.label, each.verdict) for each in expected]
    gaps = np.abs(np.float32(confidences) - [each.confidence for each in expected])
    assert gaps[:-1].max() < 0.005  # signed weights would overflow on x86 without VNNI
    assert gaps[-1] < 0.03
    session = open_session((folder / "app.onnx").read_bytes())
    assert [each.name for each in session.get_outputs()] == ["probabilities", "verdict"]


def test_an_app_of_every_kind_of_target_answers_its_test_pictures_and_photos(trial_bundle, trial_run):
    onnx.checker.check_model(trial_bundle / "app.onnx", full_check=True)
    session, predictor = open_session((trial_bundle / "app.onnx").read_bytes()), Predictor.load(trial_bundle)
    photos = [trial_run.root / path for path in trial_run.predictions["path"][:8]]
    classes = json.loads(session.get_modelmeta().custom_metadata_map["classes"])
    assert classes[2:4] == ["stress: powdery_mildew", "severity: none"]

    for photo, (*names, amount, verdict) in zip(photos, readme_lines(trial_bundle, photos), strict=True):
        prediction = predictor.predict(photo)
        assert_same(
            outputs_of(session, {"image": np.asarray(Image.open(photo))}), prediction, predictor.targets, 1e-3
        )
        assert (names[1], verdict) == (
            f"severity: {prediction.row['predicted_severity']}",
            prediction.verdict,
        )
        assert float(amount) == pytest.approx(prediction.row["predicted_percent"], abs=0.01)
    stored = json.loads((trial_bundle / "test-pictures.json").read_bytes())
    assert len(stored) == 3
    for name, outputs in stored.items():
        found = outputs_of(session, {"image": np.asarray(Image.open(trial_bundle / name))})
        assert found["probabilities"] == pytest.approx(outputs["probabilities"], abs=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("classifier", ["svm", "random_forest", "xgboost", "dense", "ridge"])
def test_a_head_fused_on_deep_features_goes_into_the_graph(
    phytolab, trained, fused_bundle, tmp_path, classifier
):
    run, options = Run(tmp_path / "run"), ("features=deep", f"classifier={classifier}", "logger=csv")
    phytolab("fuse", f"run={trained.folder}", *options, f"output_dir={run.folder}")
    bundle = Bundle(load_model(run.checkpoint).description, "float", read_bundle(fused_bundle).network)
    session, predictor = open_session(whole_graph(bundle)), Predictor.from_bundle(bundle)

    for path in run.predictions["path"][:8]:
        outputs = outputs_of(session, {"image": np.asarray(Image.open(run.root / path))})
        assert_same(outputs, predictor.predict(run.root / path), predictor.targets, 1e-3)


def test_a_graph_that_disagrees_with_its_bundle_is_not_handed_over(bundle, leaves, tmp_path, monkeypatch):
    sound = read_bundle(folder := shutil.copytree(bundle, tmp_path / "app"))
    hot = replace(
        sound.description, calibrations=(replace(sound.description.calibrations[0], temperature=50),)
    )
    monkeypatch.setattr(handoff, "whole_graph", lambda _: whole_graph(replace(sound, description=hot)))
    with pytest.raises(UserError, match="disagrees"):
        handoff.write_onnx(folder, sorted(leaves.glob("*/*")))
    assert not (folder / "app.onnx").exists()


@pytest.mark.parametrize("option", [["--web"], ["--format", "onnx"]])
def test_handcrafted_features_are_refused_by_name(phytolab, fused, tmp_path, option):
    result = phytolab("export", fused.folder, "--out", tmp_path / "out", *option, fails=True)
    assert (
        f"{option[0]} cannot serve this run: its handcrafted features (colour, texture, shape)"
        in result.output
    )
    assert list(tmp_path.iterdir()) == []


def test_what_litert_cannot_take_is_refused_by_name(phytolab, trained, tmp_path):
    run = Run(shutil.copytree(trained.folder, tmp_path / "run"))
    model = load_model(run.checkpoint)
    save_model(run.checkpoint, model.described(preprocess=replace(model.description.preprocess, median=5)))
    result = phytolab("export", run.folder, "--out", tmp_path / "out", "--format", "litert", fails=True)
    assert "median filter. Use --format onnx" in result.output


@pytest.mark.slow
@pytest.mark.skipif(not find_spec("litert_torch"), reason="the litert extra is not installed")
def test_a_litert_file_gives_the_runs_answers_for_every_kind_of_target(exported, trial_run):
    folder, expected = exported(trial_run, "--format", "litert"), trial_run.predictions

    found = np.float32(readme_lines(folder, [trial_run.root / path for path in expected["path"]]))

    assert 0 < np.abs(found[:, :-1] - expected.filter(regex="^p_").to_numpy()).mean() < 0.02
    assert np.mean(np.take(VERDICTS, found[:, -1].astype(int)) == expected["verdict"]) > 0.85
    assert "| int8-weights, severity |" in (folder / "README.md").read_text("utf-8")
    assert sys.prefix.encode() not in (folder / "app.tflite").read_bytes()
