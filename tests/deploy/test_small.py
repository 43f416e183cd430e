"""`phytolab export --small`, through the command."""

import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest

import phytolab as api
from phytolab.deploy import export, scoring
from phytolab.deploy.predictor import Predictor
from phytolab.jobs import distil
from phytolab.models.checkpoint import load_model
from phytolab.output.checksums import checksum
from phytolab.runs import Run


class Stop(Exception):
    pass


@pytest.fixture(autouse=True)
def _tiny_student(tiny, monkeypatch):
    monkeypatch.setattr(
        distil, "RECIPE", (*tiny, "augment=field", "trainer.max_epochs=6", "optimizer.lr=0.02")
    )


@pytest.fixture(scope="module")
def halves(phytolab, tiny_fit, leaves, tmp_path_factory):
    """A run of two given folds, with a copy of one photo in the other fold. Its photos have moved since."""
    folder = tmp_path_factory.mktemp("halves")
    root = shutil.copytree(leaves, folder / "photos")
    paths = sorted(path.relative_to(root).as_posix() for path in root.glob("*/*"))
    table = pd.DataFrame({"path": paths, "label": [path.split("/")[0] for path in paths]})
    table["fold"] = table.index % 2 + 1
    shutil.copy(root / paths[0], root / "copy.jpg")
    table.loc[len(table)] = "copy.jpg", table["label"][0], 2
    table.to_csv(labels := folder / "labels.csv", index=False)
    phytolab("fit", *tiny_fit, f"data.root={root}", f"data.labels={labels}", f"output_dir={folder / 'run'}")
    labels.unlink()
    return Run(folder / "run"), root.rename(folder / "moved")


@pytest.fixture
def lessons(monkeypatch):
    """What each student is given. None is trained."""
    given = []
    monkeypatch.setattr(distil, "_trained", lambda parts, soft, *_: given.append((parts, soft)))

    def of(run, root):
        distil.distil(run, load_model(run.checkpoint).description, root)
        return given

    return of


@pytest.mark.slow
def test_the_card_pools_the_bundles_of_the_folds_students_beside_the_full_model(
    phytolab, halves, tmp_path, monkeypatch
):
    (run, root), scored, answered = halves, [], scoring._answered
    before = {path: checksum(path) for path in run.folder.iterdir()}

    def watch(rows, shipped, root):
        scored.append((rows, [shipped.predict(root / path).label for path in rows["path"]]))
        return answered(rows, shipped, root)

    monkeypatch.setattr(scoring, "_answered", watch)
    said = phytolab("export", run.folder, "--out", tmp_path / "b", "--small", "--photos", root).output
    rows = pd.concat(rows.assign(answer=answers) for rows, answers in scored)
    assert sorted(rows["path"]) == list(run.predictions["path"])
    small, full = 100 * np.mean(rows["answer"] == rows["label"]), 100 * run.metrics["accuracy"]
    card = (tmp_path / "b" / "MODEL_CARD.md").read_text(encoding="utf-8")
    assert re.search(rf"\| Accuracy \| \**{small:.1f}\s%\** \| .* \| {full:.1f}\s% \|", card)
    assert f"{small:.1f}" in said and f"{full:.1f}" in said
    assert said.count("Computing on ") == 1
    assert "mobilechilinet" in card and f"{run.metrics['parameters']:,}" not in card

    assert json.loads((tmp_path / "b" / "bundle.json").read_bytes())["precision"].startswith("int8")
    height, width = Predictor.load(tmp_path / "b").preprocess.shape
    assert width > height
    assert before == {path: checksum(path) for path in run.folder.iterdir()}

    def stop(*_):
        raise Stop

    monkeypatch.setattr(distil, "train", lambda *_, **__: pytest.fail("a student was trained again"))
    monkeypatch.setattr(export, "write_best", stop)
    with pytest.raises(Stop):
        api.export(run.folder, out=tmp_path / "c", small=True, photos=root)


def test_no_student_learns_from_its_fold_or_from_a_copy_of_it(halves, lessons):
    run, root = halves
    *folds, (final, _) = lessons(run, root)
    twins = set(run.metrics["dropped"])
    assert "copy.jpg" in twins and len(folds) == 2
    for number, (parts, _) in enumerate(folds, 1):
        held_out = set(run.split["path"][run.split["fold"] == number])
        assert set(parts.part("test")["path"]) == held_out
        learning = set(parts.table["path"][parts.table["role"] != "test"])
        assert learning == set(run.split["path"]) - held_out - twins
    assert set(final.table["role"]) == {"train", "val"} and len(final.table) == len(run.split)


def test_a_student_learns_the_mean_of_the_label_and_its_own_teachers_answer(fitted, leaves, lessons):
    given, teacher = lessons(fitted, leaves), fitted.teacher
    tables = [teacher[teacher["fold"] == fold] for fold in range(5)] + [fitted.predictions]
    for (parts, soft), table in zip(given, tables, strict=True):
        rows = parts.part("train").merge(table.drop(columns="label", errors="ignore"), on="path")
        assert len(rows) == len(parts.part("train"))
        expected = (rows.filter(regex="^p_").to_numpy() + pd.get_dummies(rows["label"]).to_numpy()) / 2
        assert soft[rows["row"]] == pytest.approx(expected, abs=1e-6)


def test_a_student_follows_its_teacher_against_the_labels(fitted, leaves, tmp_path, monkeypatch):
    run = Run(shutil.copytree(fitted.folder, tmp_path / "run"))
    teacher, disease = run.teacher.query("fold == 0"), run.metrics["classes"][0]
    run.write_table(
        "teacher", teacher.assign(**dict.fromkeys(teacher.filter(regex="^p_"), 0) | {f"p_{disease}": 1})
    )
    monkeypatch.setattr(distil, "TEACHER_SHARE", 0.9)
    (student,) = distil.distil(run, load_model(run.checkpoint).description, leaves).folds
    assert set(student.predictions["predicted"]) == {disease}


def test_a_student_learns_each_kind_of_answer_and_alone_where_the_truth_is_unknown(
    trial, trial_run, lessons, tmp_path
):
    run = Run(shutil.copytree(trial_run.folder, tmp_path / "run"))
    run.update_status(kind="fit")
    run.write_table("teacher", run.validation.iloc[:0])
    [(parts, soft)], table = lessons(run, trial.root), run.split
    rows = run.predictions.set_index("path").reindex(parts.photos.table["path"])
    above = [rows["p_severity_low"] + rows["p_severity_high"], rows["p_severity_high"]]
    others = rows[["predicted_percent", "p_mosaic", "p_powdery_mildew"]]
    teacher, truth = (
        np.column_stack([rows.filter(like="p_stress"), *above, others]),
        trial.targets.truth(table),
    )
    assert (np.isnan(truth) & ~np.isnan(teacher)).any()
    expected = pd.concat([pd.DataFrame(teacher), pd.DataFrame(truth)]).groupby(level=0).mean()
    assert soft == pytest.approx(expected.to_numpy(), abs=1e-4, nan_ok=True)


@pytest.mark.slow
def test_students_learn_every_kind_though_a_site_has_a_class_of_its_own(
    phytolab, tiny_fit, trial, tmp_path, monkeypatch
):
    monkeypatch.setattr(distil, "RECIPE", (*distil.RECIPE, "trainer.max_epochs=20"))
    table = trial.table.drop(columns=trial.table.filter(like="true_").columns)
    table.loc[(table["farm"] == "hill") & (table["stress"] == "none") & (table.index < 60), "stress"] = (
        "frost"
    )
    table.rename(columns={"farm": "fold"}).to_csv(labels := tmp_path / "farms.csv", index=False)
    phytolab("fit", *tiny_fit, *trial.keys(), f"data.labels={labels}", f"output_dir={tmp_path / 'run'}")
    phytolab("export", tmp_path / "run", "--out", tmp_path / "b", "--small")
    phytolab("predict", tmp_path / "b", trial.root, "--out", tmp_path / "p.csv")
    answers = pd.read_csv(tmp_path / "p.csv").sort_values("path", ignore_index=True)
    amounts = pd.to_numeric(table["percent"])
    assert ((answers["predicted_percent"] - amounts) ** 2).mean() < amounts.var() / 2
    assert (answers["predicted_mosaic"].astype(str) == table["mosaic"]).mean() > 0.8


def test_another_kind_of_run_is_refused(phytolab, trained, tmp_path):
    result = phytolab("export", trained.folder, "--out", tmp_path / "b", "--small", fails=True)
    assert "needs a run of `phytolab fit`" in result.output
    assert not (tmp_path / "b").exists()
