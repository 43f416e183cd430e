import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image, ImageEnhance, ImageOps
from sklearn.metrics import accuracy_score, f1_score

from phytolab.data.demo import draw_demo
from phytolab.runs import Run


@pytest.fixture(scope="module")
def new_leaves(tmp_path_factory):
    """As many as `leaves`, of which no model has seen one."""
    draw_demo(folder := tmp_path_factory.mktemp("new"), per_class=24, size=96, seed=1)
    return folder


@pytest.fixture
def photos(new_leaves, tmp_path):
    return shutil.copytree(new_leaves, tmp_path / "photos")


@pytest.fixture
def evaluate(phytolab, bundle, tmp_path):
    def run(photos, *options, model=bundle):
        output = phytolab("evaluate", model, photos, "--out", tmp_path / "out", *options).output
        metrics = json.loads((tmp_path / "out" / "metrics.json").read_text(encoding="utf-8"))
        return output, metrics, pd.read_csv(tmp_path / "out" / "predictions.csv")

    return run


def test_a_run_gets_its_own_score_on_its_held_out_photos(evaluate, fused, leaves, tmp_path):
    fused.predictions[["path", "label"]].to_csv(tmp_path / "labels.csv", index=False)
    _, metrics, _ = evaluate(leaves, "--labels", tmp_path / "labels.csv", model=fused.folder)
    for key in ("accuracy", "macro_f1", "photos", "confusion"):
        assert metrics[key] == fused.metrics[key]


def learned_from(run):
    return set(run.split["path"]) - set(run.predictions["path"])


@pytest.mark.parametrize("kind", ["bundle", "checkpoint", "fused"])
def test_photos_that_the_model_has_seen_are_counted_and_left_out(
    evaluate, bundle, trained, fused, leaves, kind
):
    model = {"bundle": bundle, "checkpoint": trained.checkpoint, "fused": fused.checkpoint}[kind]
    output, metrics, table = evaluate(leaves, model=model)
    assert set(metrics["seen"]) == learned_from(trained)
    assert set(table["path"]) == set(trained.predictions["path"])
    assert metrics["photos"] == len(table)
    assert f"Left out of the scores: {120 - len(table)} photos" in output


def test_copies_of_training_photos_are_known_under_any_name(
    phytolab, evaluate, bundle, trained, leaves, tmp_path
):
    edits = [
        lambda image: image.resize((200, 150)),
        lambda image: ImageOps.mirror(image).convert("L"),
        lambda image: ImageEnhance.Brightness(image.rotate(90)).enhance(1.2),
        lambda image: image.rotate(15, Image.Resampling.BICUBIC),
        lambda image: image.crop((8, 0, 96, 90)),
        lambda image: ImageOps.expand(ImageOps.crop(image, 16), 16),
    ]
    (folder := tmp_path / "copies" / "rust").mkdir(parents=True)
    for number, path in enumerate(sorted(learned_from(trained))[::8]):
        edits[number % len(edits)](Image.open(leaves / path)).save(folder / f"{number}.jpg", quality=90)
    refusal = phytolab("evaluate", bundle, folder.parent, "--out", tmp_path / "out", fails=True).output
    assert "No photo is left to score" in refusal
    shutil.copy(leaves / trained.predictions["path"][0], folder / "new.jpg")
    assert list(evaluate(folder.parent)[2]["path"]) == ["rust/new.jpg"]


def test_fingerprints_take_a_few_bytes_a_photo_and_hold_no_name(bundle, trained):
    content = (bundle / "fingerprints.bin").read_bytes()
    assert len(content) == len(b"phytolab fingerprints 1\n") + 112 * len(learned_from(trained))
    assert not any(name.encode() in content for name in trained.metrics["classes"])


def test_an_old_run_is_checked_against_its_photos_and_an_old_bundle_says_that_it_cannot_be(
    phytolab, evaluate, tmp_path, monkeypatch
):
    monkeypatch.chdir(shutil.copytree(Path(__file__).parents[1] / "stored" / "0.3.0", tmp_path / "old"))
    run = Run(Path("trained"))
    phytolab("export", run.folder, "--out", "again", "--precision", "float")
    for model in (run.folder, "again"):
        assert set(evaluate("photos", model=model)[1]["seen"]) == learned_from(run)
    Path("photos").rename("moved")
    for model in (run.folder, run.checkpoint, "trained-bundle"):
        output, metrics, _ = evaluate("moved", model=model)
        assert (metrics["seen"], metrics["photos"]) == (None, len(run.split))
        assert "cannot tell its training photos" in output


def test_classes_are_matched_by_name_and_unknown_ones_are_named(evaluate, photos):
    _, _, whole = evaluate(photos)
    first, second, third, *_ = sorted(photos.iterdir())
    shutil.rmtree(first)
    second.rename(photos / f"{second.name.upper()} ")
    third.rename(photos / "shoe")

    output, metrics, table = evaluate(photos)

    expected = whole[~whole["label"].isin([first.name, third.name])]
    assert sorted(zip(table["label"], table["predicted"], strict=True)) == sorted(
        zip(expected["label"], expected["predicted"], strict=True)
    )
    assert metrics["accuracy"] == pytest.approx(accuracy_score(table["label"], table["predicted"]))
    f1 = f1_score(table["label"], table["predicted"], labels=table["label"].unique(), average="macro")
    assert metrics["macro_f1"] == pytest.approx(f1)
    assert {v: part["photos"] for v, part in metrics["verdicts"].items()} == dict(
        table["verdict"].value_counts()
    )
    assert metrics["unknown_classes"]["shoe"]["photos"] == 24
    assert "does not know the class shoe" in output
    assert "leaves out 24 photos" in output


def test_one_class_is_enough_and_each_part_of_a_split_is_scored(evaluate, new_leaves, tmp_path):
    folder = min(new_leaves.iterdir())
    for part in ("train", "test"):
        shutil.copytree(folder, tmp_path / "split" / part / folder.name)
    _, metrics, _ = evaluate(tmp_path / "split")
    each = {"photos": 24, "accuracy": metrics["accuracy"]}
    assert metrics["splits"] == {"train": each, "test": each}
    assert metrics["seen"] == []


def test_a_few_unreadable_photos_are_named_and_many_are_refused(phytolab, evaluate, bundle, photos, tmp_path):
    files = sorted(photos.glob("*/*"))
    files[0].write_bytes(b"")
    _, metrics, _ = evaluate(photos)
    assert metrics["skipped"] == {files[0].relative_to(photos).as_posix(): "empty file"}
    for file in files[:7]:
        file.write_bytes(b"")
    assert "7 of 120" in phytolab("evaluate", bundle, photos, "--out", tmp_path / "new", fails=True).output
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "photos"]


def test_photos_of_no_known_class_are_refused(phytolab, bundle, leaves, tmp_path):
    shutil.copytree(min(leaves.iterdir()), tmp_path / "photos" / "shoe")
    result = phytolab("evaluate", bundle, tmp_path / "photos", "--out", tmp_path / "out", fails=True)
    assert "none of the classes shoe" in result.output


def test_out_is_never_a_run_a_bundle_or_among_the_photos(phytolab, bundle, trained, leaves):
    for out, message in [
        (trained.folder, "did not write"),
        (bundle, "did not write"),
        (leaves / "a", "among"),
    ]:
        assert message in phytolab("evaluate", bundle, leaves, "--out", out, fails=True).output
