import csv
import itertools
import os
import shutil

import pytest

from phytolab.data.decode import Unreadable
from phytolab.data.target import Targets
from phytolab.deploy.predictor import Predictor
from phytolab.models.checkpoint import load_model, save_model


@pytest.fixture(scope="module")
def photos(leaves):
    return sorted(leaves.glob("*/*"))


def rows(table):
    return list(csv.DictReader(table.read_text(encoding="utf-8-sig").splitlines()))


def test_a_trained_run_reproduces_its_predictions(assert_reproduces, trained):
    assert_reproduces(trained.folder, trained)


def test_a_fused_run_reproduces_its_predictions_and_so_does_its_checkpoint_alone(
    assert_reproduces, fused, tmp_path
):
    assert_reproduces(fused.folder, fused)
    assert_reproduces(shutil.copy(fused.checkpoint, tmp_path), fused)


def test_order_is_kept_and_unreadable_photos_are_named(phytolab, bundle, photos, tmp_path):
    (cut := tmp_path / "cut.jpg").write_bytes(photos[0].read_bytes()[:-300])
    folder = photos[30].parent
    given = [photos[-1], cut, folder, tmp_path / "gone.jpg", photos[0], photos[-1]]

    result = phytolab("predict", bundle, *given, "--out", tmp_path / "out.csv")

    expected = [photos[-1], *sorted(folder.iterdir()), photos[0], photos[-1]]
    predictor = Predictor.load(bundle)
    assert [(row["path"], float(row["confidence"])) for row in rows(tmp_path / "out.csv")] == [
        (path.as_posix(), pytest.approx(predictor.predict(path).confidence)) for path in expected
    ]
    assert "cut.jpg: truncated" in result.output
    assert "gone.jpg: no such file" in result.output
    assert "27 of 29 photos" in result.output


def test_without_out_each_photo_gets_a_line_whatever_its_name(phytolab, bundle, photos, tmp_path):
    named = shutil.copy(photos[0], tmp_path / os.fsdecode(b"[red]\xff.jpg"))
    prediction = Predictor.load(str(bundle)).predict(str(named))
    (line,) = phytolab("predict", bundle, named).output.splitlines()
    assert "[red]" in line
    assert line.endswith(f"{prediction.label}, {100 * prediction.confidence:.1f}\xa0%, {prediction.verdict}")
    assert phytolab("predict", bundle, tmp_path).output.splitlines() == [line]


def test_a_class_name_is_never_a_formula(phytolab, trained, photos, tmp_path):
    model = load_model(trained.checkpoint)
    save_model(tmp_path / "best.ckpt", model.described(targets=Targets.one_label(f"={n}" for n in range(5))))
    phytolab("predict", tmp_path / "best.ckpt", photos[0], "--out", tmp_path / "out.csv")
    assert rows(tmp_path / "out.csv")[0]["predicted"].startswith("'=")


def test_nothing_readable_is_an_error_and_leaves_the_earlier_table(phytolab, bundle, photos, tmp_path):
    out = tmp_path / "out.csv"
    phytolab("predict", bundle, *photos[:2], "--out", out)
    phytolab("predict", bundle, photos[0], "--out", out)
    assert "No photo could be read" in phytolab("predict", bundle, out, "--out", out, fails=True).output
    assert "no photos" in phytolab("predict", bundle, "--out", out, fails=True).output
    assert len(rows(out)) == 1
    assert list(tmp_path.glob("[!.]*")) == [out]


def test_out_never_destroys_a_file_or_lies_among_the_photos(
    phytolab, bundle, trained, leaves, photos, tmp_path
):
    for out in (photos[0], trained.folder / "predictions.csv", trained.checkpoint, bundle / "model.onnx"):
        before = out.read_bytes()
        assert "did not write it" in phytolab("predict", bundle, photos[0], "--out", out, fails=True).output
        assert out.read_bytes() == before
    assert "p.csv" in phytolab("predict", bundle, photos[0], "--out", tmp_path / "p.xlsx", fails=True).output
    assert "the model first" in phytolab("predict", leaves, bundle, fails=True).output
    assert "not a file" in phytolab("predict", bundle, photos[0], "--out", tmp_path, fails=True).output
    assert (
        "among the photos"
        in phytolab("predict", bundle, leaves, "--out", leaves / "p.csv", fails=True).output
    )


def test_what_is_not_a_model_gets_a_clear_error(phytolab, bundle, leaves, photos):
    for model, message in [
        (leaves, "not a run folder"),
        (leaves / "nothing", "does not exist. Name a bundle"),
        (photos[0], "not a phytolab checkpoint"),
        (bundle / "model.onnx", "Name its folder"),
    ]:
        assert message in phytolab("predict", model, photos[0], fails=True).output


def test_predict_many_reads_only_a_little_ahead(bundle, photos, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    given = itertools.chain([tmp_path / "gone.jpg"], itertools.repeat(photos[0], 1000))
    (_, first), (_, second) = itertools.islice(Predictor.load(bundle).predict_many(given), 2)
    assert isinstance(first, Unreadable)
    assert sum(second.probabilities.values()) == pytest.approx(1)
    assert len(list(given)) > 950
