"""The figure that leads is one that its user can defend, or else it is marked wherever it stands."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from sklearn import metrics as sk

from phytolab.output.wording import percent
from phytolab.runs import Run, find_runs

STORED = Path(__file__).with_name("stored") / "0.3.0"
COPIED = {
    "train/rust/of_test.jpg": "test/rust/rust_000.jpg",
    "val/rust/of_test.jpg": "test/rust/rust_001.jpg",
    "train/healthy/of_val.jpg": "val/healthy/healthy_004.jpg",
}


@pytest.fixture(scope="module")
def train(phytolab, tiny):
    def command(photos, out, *more, fails=False):
        places = f"data.root={photos}", f"output_dir={out}"
        return phytolab("train", *tiny, "trainer.max_epochs=1", *places, *more, fails=fails).output

    return command


def lay_out(leaves, folder, **parts):
    """Split folders, from the numbers of the photos that each part takes of each class."""
    for part, classes in parts.items():
        for label, numbers in classes.items():
            (folder / part / label).mkdir(parents=True)
            for number in numbers:
                shutil.copy(leaves / label / f"{label}_{number:03}.jpg", folder / part / label)
    return folder


def text_of(path):
    return path.read_text(encoding="utf-8")


def test_given_groups_add_to_the_copies_and_no_two_farms_are_merged(train, leaves, tmp_path):
    photos, rows = tmp_path / "photos", []
    photos.mkdir()
    for label in "healthy", "rust":
        for number in range(15):
            # Most photos have no farm. The copies of the others were filed under the next one.
            farms = (f"farm {number % 5}", f"farm {(number + 1) % 5}") if number < 5 else ("", "")
            for side, farm in zip("ab", farms, strict=True):
                name = f"{label} {number}{side}.jpg"
                shutil.copy(leaves / label / f"{label}_{number:03}.jpg", photos / name)
                rows.append((name, label, farm, name[:-5]))
    table = pd.DataFrame(rows, columns=["path", "label", "group", "picture"])
    table.drop(columns="picture").to_csv(tmp_path / "labels.csv", index=False)

    output = train(photos, tmp_path / "run", f"data.labels={tmp_path / 'labels.csv'}")

    run = Run(tmp_path / "run")
    split = run.split.merge(table, on="path", suffixes=("", "_given"))
    on_farm, used = split["group_given"] != "", split["role"] != "dropped"
    assert (split[used].groupby("picture")["role"].nunique() == 1).all()
    assert split["group"][on_farm].equals(split["group_given"][on_farm].rename("group"))
    assert used[~on_farm].all() and not used.all()
    assert f"Dropped {(~used).sum()} photos" in output
    assert not run.metrics["optimistic"]


@pytest.fixture(scope="module")
def given_split(train, leaves, tmp_path_factory):
    """A sweep over `keep_copies`: its folder, its output, the honest run and the optimistic one."""
    folder = tmp_path_factory.mktemp("given")
    numbers = {"test": range(4), "val": range(4, 8), "train": range(8, 16)}
    parts = {part: dict.fromkeys(("healthy", "rust"), taken) for part, taken in numbers.items()}
    photos = lay_out(leaves, folder / "photos", **parts)
    for copy, original in COPIED.items():
        shutil.copy(photos / original, photos / copy)
    output = train(photos, folder / "sweep", "-m", "split.keep_copies=false,true")
    runs = sorted(find_runs([folder / "sweep"]), key=lambda run: run.config["split"]["keep_copies"])
    return folder / "sweep", output, *runs


def test_copies_of_scored_photos_leave_a_given_split_and_are_named(given_split):
    _, output, run, _ = given_split
    split = run.split.set_index("path")
    dropped, others = split[split["role"] == "dropped"], split.drop(index=list(COPIED))

    assert dict(dropped["reason"].str.split().str[-1]) == COPIED
    assert list(others["role"]) == [path.split("/")[0] for path in others.index]
    for path in COPIED:
        assert path in output and path in text_of(run.report)
    assert "optimistic" not in text_of(run.report)


def test_figures_with_the_copies_kept_are_optimistic_and_ranked_apart(given_split):
    sweep, output, honest, kept = given_split

    assert list(kept.split["role"]) == [path.split("/")[0] for path in kept.split["path"]]
    assert (kept.metrics["leaked"], honest.metrics["leaked"]) == (3, 0)
    rows = pd.read_csv(sweep / "summary.csv")
    assert list(zip(rows["rank"], rows["optimistic"], strict=True)) == [(1, False), (1, True)]
    assert "given split, optimistic" in output
    for name in "summary.html", "summary.tex":
        assert "which is optimistic" in text_of(sweep / name)


def test_a_card_marks_the_figures_of_a_run_that_kept_the_copies(phytolab, given_split, tmp_path):
    output = phytolab("export", given_split[3].folder, "--out", tmp_path, "--precision", "float").output
    assert "(optimistic)" in output
    assert "**optimistic**. The model learned from a copy" in text_of(tmp_path / "MODEL_CARD.md")


def test_a_given_fold_is_held_out_whole_and_its_copies_in_other_folds_are_dropped(train, leaves, tmp_path):
    photos = lay_out(leaves, tmp_path / "photos", images=dict.fromkeys(("healthy", "rust"), range(9)))
    shutil.copy(photos / "images/rust/rust_000.jpg", photos / "images/copy.jpg")
    rows = [(file.name, file.parent.name, int(file.stem[-1]) % 3) for file in photos.glob("images/*/*")]
    table = pd.DataFrame([*rows, ("copy.jpg", "rust", 1)], columns=["path", "label", "fold"])
    table.to_csv(labels := tmp_path / "labels.csv", index=False)

    train(photos, tmp_path / "run", f"data.labels={labels}")

    split = Run(tmp_path / "run").split
    names = split["path"].map(lambda path: Path(path).name)
    assert set(names[split["role"] == "test"]) == set(table["path"][table["fold"] == 0])
    assert list(names[split["role"] == "dropped"]) == ["copy.jpg"]


def test_a_fusion_learns_from_no_dropped_photo(phytolab, given_split, tmp_path):
    run = given_split[2]
    phytolab("fuse", f"run={run.folder}", "features=deep", "logger=csv", f"output_dir={tmp_path}")
    assert Run(tmp_path).split.equals(run.split)


def test_a_set_of_nothing_but_copies_is_refused(train, leaves, tmp_path):
    same = dict.fromkeys(("healthy", "rust"), range(4))
    output = train(lay_out(leaves, tmp_path / "photos", train=same, test=same), tmp_path / "run", fails=True)
    assert "train/healthy/healthy_000.jpg is a copy of the held-out photo test/healthy/" in output


def test_balanced_accuracy_leads_beside_its_baseline_and_thin_classes_are_named(train, leaves, tmp_path):
    learnt = {"healthy": range(12), "rust": range(4), "mosaic": range(4), "leaf_spot": [0]}
    photos = lay_out(leaves, tmp_path / "photos", train=learnt, test={"healthy": range(12, 24), "rust": [4]})

    output = train(photos, tmp_path / "run", "trainer.max_epochs=12", "optimizer.lr=0.02")

    run = Run(tmp_path / "run")
    answers, present = run.predictions[["label", "predicted"]].T.to_numpy(), ["healthy", "rust"]
    balanced = sk.recall_score(*answers, labels=present, average="macro")
    assert balanced > 0
    assert f"Balanced accuracy {percent(balanced)} on 13 held-out photos" in output
    assert run.metrics["macro_f1"] == pytest.approx(sk.f1_score(*answers, labels=present, average="macro"))
    assert not {"mse", "rmse", "mae", "mape", "r2"} & set(run.metrics)
    page = text_of(run.report).replace("&#39;", "'")
    assert page.index("Balanced accuracy") < page.index("Accuracy")
    for shown in output, page:
        assert f"baseline of {percent(12 / 13)}" in shown
        assert "over the 2 classes present: no photo is of 'leaf_spot', 'mosaic'" in shown
        assert "all or nothing: 'rust'" in shown
        assert "only one photo of 'leaf_spot'" in shown


def test_even_the_first_figure_of_a_fit_is_no_hollow_accuracy(phytolab, tiny_fit, leaves, tmp_path):
    learnt = {"healthy": range(6), "rust": range(5)}
    photos = lay_out(leaves, tmp_path / "photos", train=learnt, test={"healthy": range(12, 24), "rust": [5]})
    output = phytolab("fit", *tiny_fit, f"data.root={photos}", f"output_dir={tmp_path / 'run'}").output
    (first,) = (line for line in output.splitlines() if "first figure" in line)
    assert "Balanced accuracy" in first
    assert f"baseline of {percent(12 / 13)}" in first


def test_a_leaky_run_of_an_earlier_release_is_optimistic(phytolab, tmp_path):
    folder = shutil.copytree(STORED / "fused", tmp_path / "run")
    clean = {"copies": 2, "photos": 7, "accuracy": 3 / 7}
    stored = json.loads(text_of(folder / "metrics.json"))
    (folder / "metrics.json").write_text(json.dumps(stored | {"without_copies": clean}), encoding="utf-8")

    assert "which is optimistic" in phytolab("report", folder).output
    assert f"without a copy, its accuracy is {percent(3 / 7)}" in text_of(folder / "report.html")
