"""Sets in the forms that downloads and labelling tools leave, through the real commands."""

import shutil
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from phytolab import api
from phytolab.data.index.layouts import index
from phytolab.data.index.source import Source
from phytolab.runs import Run

CLASSES = ("healthy", "leaf_spot", "rust")
PARTS = ("train", "train", "train", "train", "val", "test")
SPLIT = {"train": 12, "val": 3, "test": 3}


def mask(image):
    return image.getchannel("G").point(lambda value: 255 * (value > 110))


def grey(image):
    return image.convert("L")


def cut_out(image):
    return Image.composite(image, Image.new("RGB", image.size), mask(image))


@pytest.fixture
def build(leaves, tmp_path):
    """Writes each photo to `pattern`, and returns the root with each path's label.

    Each of the `others` is a file beside it: a changed picture, or a table's header and row.
    """

    def build(pattern, others=None, encoding="utf-8"):
        root, labels = tmp_path / "set", {}
        for k, label in enumerate(CLASSES):
            for i, (photo, part) in enumerate(zip(sorted((leaves / label).iterdir()), PARTS, strict=False)):
                fields = {"n": 100 * k + 100 + i, "k": k, "label": label, "part": part}
                fields |= {"crop": ("bean", "pea")[i % 2], "ticks": ", ".join("100010001"[3 * k :][:3])}
                labels[pattern.format(**fields)] = label
                for name, content in {pattern: Image.Image.copy, **(others or {})}.items():
                    (file := root / name.format(**fields)).parent.mkdir(parents=True, exist_ok=True)
                    if callable(content):
                        content(Image.open(photo)).save(file)
                    else:
                        before = file.read_text(encoding) if file.exists() else content[0]
                        file.write_text(f"{before}\n{content[1].format(**fields)}", encoding)
        return root, labels

    return build


TICKS = ("filename, " + ", ".join(CLASSES), "{n}.jpg, {ticks}")
UPLOADS = ("id,annotator,choice,image", "{n},{crop}@farm,{label},/data/upload/3/4a1b2{n}-IMG_{n}.jpg")
VERSIONS = {"grayscale/{label}/{n}.jpg": grey, "segmented/{label}/{n}_final_masked.jpg": cut_out}
KINDS = {
    "a table in each part": ("{part}/{n}.jpg", {"{part}/_classes.csv": TICKS}, SPLIT),
    "a table for each part": ("images/{n}.jpg", {"{part}.csv": ("image,label", "{n}.jpg,{label}")}, SPLIT),
    "a labelling tool's export": ("IMG_{n}.jpg", {"export.csv": UPLOADS}, {}),
    "a number and a name": ("{n}.jpg", {"labels.csv": ("File,Label,Species", "{n}.jpg,{k},{label}")}, {}),
    "parts inside classes": ("{label}/{part}/{n}.jpg", {}, SPLIT),
    "masks": ("{label}/images/{n}.jpg", {"{label}/masks/{n}.png": mask}, {}),
    "three versions": ("color/{label}/{n}.jpg", VERSIONS, {}),
}
FURTHER_FORMS = {
    "a mask of the photo's name": ("{label}/{n}.jpg", {"{label}/{n}.png": mask}, {}),
    "masks as JPEG": ("{label}/{n}.jpg", {"{label}/{n}_seg.jpg": mask}, {}),
    "masks of other names": ("{label}/img_{n}.jpg", {"{label}/gt/gt_{n}.png": mask}, {}),
    "masks beside the parts": ("{part}/{label}/{n}.jpg", {"{part}_masks/{label}/{n}.png": mask}, SPLIT),
    "versions by their pixels": ("originais/{label}/{n}.jpg", {"cinza/{label}/{n}.jpg": grey}, {}),
    "versions inside classes": ("{label}/original/{n}.jpg", {"{label}/augmented/a{n}.jpg": grey}, {}),
    "versions inside parts": ("{part}/color/{label}/{n}.jpg", {"{part}/grey/{label}/{n}.jpg": grey}, SPLIT),
    "parts named after the set": ("beans_{part}/beans_{part}/{label}/{n}.jpg", {}, SPLIT),
    "parts named after the class": ("{label}/{label}_{part}/{n}.jpg", {}, SPLIT),
    "a folder for each part and class": ("{part}_{label}/{n}.jpg", {}, SPLIT),
    "lists of each part": ("images/{label}/{n}.jpg", {"meta/{part}.txt": ("", "{label}/{n}")}, SPLIT),
    "ids that lost their zeros": ("00{n}.jpg", {"labels.csv": ("id;label", "{n},0;{label}")}, {}),
    "web addresses": ("{n}.jpg", {"a.csv": ("", "{part},gs://bucket/{n}.jpg,{label}")}, SPLIT),
}


def audited(phytolab, root, *flags):
    out = root.with_name("audit")
    output = phytolab("audit", root, "--out", out, *flags).output
    return output, dict(pd.read_csv(out / "images.csv")[["path", "label"]].values)


def listed(root, **keys):
    entries = index(Source.of({"root": root, **keys})).entries
    return {e.path: e.label for e in entries}, Counter(e.split for e in entries if e.split)


@pytest.mark.parametrize(("pattern", "others", "split"), KINDS.values(), ids=KINDS)
def test_each_kind_is_read_without_a_key(phytolab, build, pattern, others, split):
    root, labels = build(pattern, others)
    output, found = audited(phytolab, root)
    assert found == labels
    assert listed(root) == (labels, split)
    assert ("Left out" in output) == any(map(callable, others.values()))


@pytest.mark.parametrize(("pattern", "others", "split"), FURTHER_FORMS.values(), ids=FURTHER_FORMS)
def test_further_forms_of_those_kinds(build, pattern, others, split):
    root, labels = build(pattern, others)
    assert listed(root) == (labels, split)


@pytest.mark.parametrize(("encoding", "separator"), [("cp1252", ";"), ("utf-16", "\t")])
def test_excels_text_keeps_its_accents(phytolab, build, encoding, separator):
    table = (f"Ficheiro{separator}Doença", f"{{n}}.jpg{separator}lesão {{label}}")
    root, labels = build("{n}.jpg", {"labels.csv": table}, encoding)
    _, found = audited(phytolab, root, "--labels", root / "labels.csv")
    assert found == {path: f"lesão {label}" for path, label in labels.items()}


def test_listed_tables_give_a_runs_split(phytolab, tiny, build, tmp_path):
    root, labels = build("{n}.jpg", {"../my tables/{part}.csv": ("image,label", "{n}.jpg,{label}")})
    tables = [str(tmp_path / "my tables" / f"{part}.csv") for part in SPLIT]
    phytolab(
        "train", *tiny, f"data.root={root}", f"data.labels=[{','.join(tables)}]", f"output_dir={tmp_path}/r"
    )
    split = Run(tmp_path / "r").split
    assert dict(split[["path", "label"]].values) == labels
    assert list(split.query("role == 'test'")["path"]) == ["105.jpg", "205.jpg", "305.jpg"]
    page = api.audit(root, out=tmp_path / "audit", labels=tables)
    assert len(pd.read_csv(page.with_name("images.csv"))) == len(labels)


@pytest.mark.slow
def test_a_run_on_an_archive_outlives_the_cache(phytolab, tiny, build, tmp_path, monkeypatch):
    root, labels = build("{part}/{label}/{n}.jpg")
    archive, run = Path(shutil.make_archive(str(root), "zip", root)), tmp_path / "run"
    shutil.rmtree(root)
    monkeypatch.setenv("PHYTOLAB_CACHE", str(tmp_path / "cache"))
    phytolab("train", *tiny, f"data.root={archive}", f"output_dir={run}")
    assert dict(Run(run).split[["path", "label"]].values) == labels
    shutil.rmtree(tmp_path / "cache")
    assert "missing" not in phytolab("report", run).output
    assert f"{archive}/test/rust/305.jpg: " in phytolab("predict", run, archive).output


def test_crops_of_diseases_name_a_key_for_each_reading(phytolab, build):
    root, labels = build("{crop}/{label}/{n}.jpg")
    for_train = phytolab(
        "train", f"data.root={root}", "logger=csv", f"output_dir={root}-run", fails=True
    ).output
    for_audit = phytolab("audit", root, "--out", f"{root}-audit", fails=True).output
    readings = {"subfolder": "{1}", "top_folder": "{0}", "both_folders": "{0} {1}"}
    for key, label in readings.items():
        assert f"data.label_from={key}" in for_train and f"--label-from {key}" in for_audit
        assert listed(root, label_from=key)[0] == {path: label.format(*path.split("/")) for path in labels}
    assert audited(phytolab, root, "--label-from", "subfolder")[1] == labels


@pytest.mark.parametrize("pattern", ["{label}_{n}.jpg", "{part}/{label}.{n}.jpg", "leaf_{n}_{label}.jpg"])
def test_labels_in_file_names_are_read_only_when_asked_for(phytolab, build, pattern):
    root, labels = build(pattern)
    assert "--label-from file_name" in phytolab("audit", root, "--out", f"{root}-audit", fails=True).output
    assert listed(root, label_from="file_name")[0] == labels


def test_a_run_learns_from_file_names(phytolab, tiny, build, tmp_path):
    root, labels = build("{part}/{label} ({n}).jpg")
    phytolab("train", *tiny, f"data.root={root}", "data.label_from=file_name", f"output_dir={tmp_path}/run")
    assert dict(Run(tmp_path / "run").split[["path", "label"]].values) == labels


@pytest.mark.parametrize(
    ("pattern", "others", "cause"),
    [
        ("images/{part}/{n}.jpg", {"labels/{part}/{n}.txt": ("", "{k} 0.5 0.5 0.6 0.6")}, "YOLO boxes"),
        ("JPEGImages/{n}.jpg", {"Annotations/{n}.xml": ("<object>", "<bndbox>")}, "Pascal VOC"),
        ("{part}/{n}.jpg", {"{part}/_a.csv": ("file,class,xmin,ymin", "{n}.jpg,{label},1,2")}, "detection"),
    ],
)
def test_boxes_are_refused_with_the_cause(phytolab, build, pattern, others, cause):
    root, _ = build(pattern, others)
    assert cause in phytolab("audit", root, "--out", f"{root}-audit", fails=True).output


def test_a_list_of_labels_in_a_cell_is_a_class_only_when_asked_for(build):
    root, _ = build("{n}.jpg")
    (root / "labels.csv").write_text("image,labels\n100,rust\n101,scab\n102,rust scab\n103,scab rust\n")
    assert [*listed(root)[0].values()] == ["rust", "scab", *["rust;scab"] * 2]
    assert [*listed(root, label_from="combinations")[0].values()] == ["rust", "scab", *["rust scab"] * 2]
