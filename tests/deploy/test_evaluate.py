import json
import shutil

import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, f1_score


@pytest.fixture
def photos(leaves, tmp_path):
    return shutil.copytree(leaves, tmp_path / "photos")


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


def test_one_class_is_enough_and_each_part_of_a_split_is_scored(evaluate, leaves, tmp_path):
    folder = min(leaves.iterdir())
    for part in ("train", "test"):
        shutil.copytree(folder, tmp_path / "split" / part / folder.name)
    output, metrics, _ = evaluate(tmp_path / "split")
    each = {"photos": 24, "accuracy": metrics["accuracy"]}
    assert metrics["splits"] == {"train": each, "test": each}
    assert "training part" in output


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
