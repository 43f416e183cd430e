"""One folder with most of what users bring, through every verb that reads photos."""

import csv
import json
import shutil
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps
from PIL.ExifTags import GPS, IFD, Base

from phytolab.data.demo import draw_demo
from phytolab.output.files import from_cell
from phytolab.runs import Run

CLASSES = {"healthy": "NA", "leaf_spot": "01", "mosaic": "=1+1", "powdery_mildew": '<b>&"é $x^', "rust": "10"}
BROKEN = {"set/NA/empty.jpg": "empty", "set/01/cut.jpg": "truncated", "set/10/page.png": "not an image"}
LOST_LINK = "set/10/lost.jpg"
SECRET = "Hidden Valley Farm"
FAMILY = ["set/NA/9.jpg", "set/NA/flipped.JPG", "set/NA/9_jpg.rf.0a1b2c3d.jpg", "set/10/mislabelled.jpg"]
FORMS = ["sideways.jpg", "is a PNG.jpg", "alpha.webp", "cmyk.tiff", "day 2/[a,b] é.bmp", "no extension"]


def add_forms(source, folder):
    """The first photos of a class, each in another form."""
    pictures = [Image.open(path) for path in sorted(source.iterdir())[: len(FORMS)]]
    exif = Image.Exif()
    exif[Base.Orientation] = 6
    exif.get_ifd(IFD.GPSInfo)[GPS.GPSAreaInformation] = SECRET
    (folder / "day 2").mkdir()
    pictures[0].rotate(90).save(folder / FORMS[0], exif=exif, comment=SECRET)
    pictures[1].save(folder / FORMS[1], "PNG")
    pictures[2].convert("RGBA").save(folder / FORMS[2])
    pictures[3].convert("CMYK").save(folder / FORMS[3])
    pictures[4].save(folder / FORMS[4])
    pictures[5].save(folder / FORMS[5], "JPEG")


@pytest.fixture(scope="module")
def messy(leaves, tmp_path_factory):
    root = tmp_path_factory.mktemp("messy") / "2024_01 (a,b)=[é] & 'c'"
    for drawn, name in CLASSES.items():
        (root / "set" / name).mkdir(parents=True)
        add_forms(leaves / drawn, root / "set" / name)
        for number, path in enumerate(sorted((leaves / drawn).iterdir())[6:20], start=6):
            shutil.copy(path, root / "set" / name / f"{number}.jpg")

    original, flipped, exported, mislabelled = (root / path for path in FAMILY)
    ImageOps.mirror(Image.open(original)).save(flipped)
    Image.open(original).resize((80, 80)).save(exported)
    mislabelled.symlink_to(original)
    for path, content in zip(BROKEN, (b"", original.read_bytes()[:1500], b"<html>"), strict=True):
        (root / path).write_bytes(content)
    (root / LOST_LINK).symlink_to("nowhere")
    (root / "set/NA/loop").symlink_to("..")
    for clutter in ("__MACOSX/set/._1.jpg", "set/.DS_Store", "set/NA/Thumbs.db", "set/scab/.keep", "README"):
        (root / clutter).parent.mkdir(parents=True, exist_ok=True)
        (root / clutter).write_bytes(b"\0\5")
    before = snapshot(root)
    yield root
    assert snapshot(root) == before, "something was written among the photos"


@pytest.fixture(scope="module")
def readable():
    names = [*FORMS, *(f"{number}.jpg" for number in range(6, 20))]
    return {f"set/{label}/{name}" for label in CLASSES.values() for name in names} | set(FAMILY)


@pytest.fixture(scope="module")
def training(phytolab, tiny, messy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "run"
    return Run(folder), phytolab("train", *tiny, f"data.root={messy}", f"output_dir={folder}").output


def snapshot(root):
    return {path: path.lstat().st_mtime_ns for path in root.rglob("*")}


def rows_of(path):
    """A table's rows, having checked that a spreadsheet would run none of its text."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert not [cell for row in [header, *rows] for cell in row if cell.startswith(("=", "+", "@"))]
    return [dict(zip(map(from_cell, header), map(from_cell, row), strict=True)) for row in rows]


def probabilities(row):
    return [float(row[f"p_{label}"]) for label in CLASSES.values()]


def test_train_names_what_it_skipped_and_uses_the_rest(training, readable):
    run, output = training
    assert set(run.metrics["skipped"]) == {*BROKEN, LOST_LINK}
    assert all(cause in run.metrics["skipped"][path] for path, cause in BROKEN.items())
    page = (run.folder / "report.html").read_text(encoding="utf-8")
    assert all(path in output and path in page for path in BROKEN)
    assert "scab" in output
    assert {row["path"]: row["label"] for row in rows_of(run.folder / "split.csv")} == {
        path: path.split("/")[1] for path in readable
    }
    assert set(run.split["label"]) == set(run.metrics["per_class"]) == set(CLASSES.values())


def test_copies_stay_on_one_side_even_under_two_labels(training):
    family = training[0].split.set_index("path").loc[FAMILY]
    assert family["group"].nunique() == family["role"].nunique() == 1


def test_no_metadata_or_markup_reaches_the_run(training):
    files = [path for path in training[0].folder.rglob("*") if path.is_file()]
    assert not [path for path in files if SECRET.encode() in path.read_bytes()]
    page = (training[0].folder / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;" in page and '<b>&"' not in page


def test_fuse_keeps_the_photos_and_the_split(phytolab, training, tmp_path):
    run, _ = training
    phytolab("fuse", f"run={run.folder}", "logger=csv", f"output_dir={tmp_path / 'fused'}")
    assert rows_of(tmp_path / "fused/split.csv") == rows_of(run.folder / "split.csv")
    assert set(Run(tmp_path / "fused").metrics["per_class"]) == set(CLASSES.values())


def test_audit_lists_every_file_and_its_table_reads_back(phytolab, messy, readable, tmp_path):
    phytolab("audit", messy, "--out", tmp_path / "first")
    rows = {row["path"]: row for row in rows_of(tmp_path / "first/images.csv")}
    assert set(rows) == {*readable, *BROKEN, LOST_LINK}
    assert all(cause in rows[path]["problem"] for path, cause in BROKEN.items())
    assert len({rows[path]["group"] for path in FAMILY}) == 1

    phytolab("audit", messy, "--labels", tmp_path / "first/images.csv", "--out", tmp_path / "second")
    again = {row["path"]: (row["label"], row["group"]) for row in rows_of(tmp_path / "second/images.csv")}
    assert all(again[path] == (rows[path]["label"], rows[path]["group"]) for path in readable)


def test_predict_reads_each_form_as_training_did(phytolab, training, messy, readable, tmp_path):
    run, _ = training
    output = phytolab("predict", run.folder, messy, "--out", tmp_path / "out.csv").output
    assert all(Path(path).name in output for path in BROKEN)
    rows = {"set/" + row["path"].split("set/")[-1]: row for row in rows_of(tmp_path / "out.csv")}
    assert {path for path, row in rows.items() if row["predicted"]} == readable
    for held_out in rows_of(run.folder / "predictions.csv"):
        np.testing.assert_allclose(probabilities(rows[held_out["path"]]), probabilities(held_out), atol=2e-3)


def test_evaluate_skips_the_same_files(phytolab, training, messy, readable, tmp_path):
    phytolab("evaluate", training[0].folder, messy, "--out", tmp_path / "out")
    metrics = json.loads((tmp_path / "out/metrics.json").read_text(encoding="utf-8"))
    assert metrics["photos"] + len(metrics["seen"]) == len(readable)
    assert set(metrics["skipped"]) == {*BROKEN, LOST_LINK}


def test_evaluate_matches_one_class_under_another_spelling(phytolab, training, tmp_path):
    label = CLASSES["powdery_mildew"]
    draw_demo(drawn := tmp_path / "drawn", per_class=4, size=96, seed=1)
    shutil.copytree(drawn / "powdery_mildew", tmp_path / "new" / unicodedata.normalize("NFD", label.upper()))
    phytolab("evaluate", training[0].folder, tmp_path / "new", "--out", tmp_path / "out")
    metrics = json.loads((tmp_path / "out/metrics.json").read_text(encoding="utf-8"))
    assert metrics["per_class"][label]["support"] == 4


def test_a_runs_split_reads_back_as_a_given_split(phytolab, tiny, training, messy, tmp_path):
    table = training[0].folder / "split.csv"
    phytolab("train", *tiny, f"data.root={messy}", f"data.labels={table}", f"output_dir={tmp_path / 'run'}")
    assert rows_of(tmp_path / "run/split.csv") == rows_of(table)
    assert Run(tmp_path / "run").metrics["protocol"] == "given"


@pytest.mark.parametrize("verb", ["train", "evaluate"])
def test_above_five_percent_unreadable_is_a_refusal(phytolab, tiny, training, leaves, tmp_path, verb):
    root, out = tmp_path / "set", tmp_path / "out"
    for drawn, name in CLASSES.items():
        shutil.copytree(leaves / drawn, root / name)
    for path in sorted((root / "10").iterdir())[:7]:
        path.write_bytes(b"")
    arguments = {
        "train": [*tiny, f"data.root={root}", f"output_dir={out}"],
        "evaluate": [training[0].folder, root, "--out", out],
    }
    output = phytolab(verb, *arguments[verb], fails=True).output
    assert "7 of 120" in output and "rust_000.jpg" in output
    assert not (out / "metrics.json").exists()
