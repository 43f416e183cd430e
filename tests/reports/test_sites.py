"""`protocol=sites` through the commands."""

import shlex
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from PIL import ExifTags, Image
from sklearn.metrics import accuracy_score, mean_absolute_error

from phytolab.runs import Run, find_runs

NAMES = ["2024_01", "<b>São João|", "=hill"]


@pytest.fixture(scope="module")
def farms(leaves, tmp_path_factory):
    """Three farms of 60 photos in all. Only the last has the last class."""
    paths = sorted(path.relative_to(leaves).as_posix() for path in leaves.glob("*/*"))[::2]
    table = pd.DataFrame({"path": paths, "label": [path.split("/")[0] for path in paths]})
    table["farm"] = np.where(table["label"] == table["label"].max(), NAMES[2], np.resize(NAMES, len(table)))
    table.to_csv(labels := tmp_path_factory.mktemp("farms") / "labels.csv", index=False)
    return table, (f"data.root={leaves}", f"data.labels={labels}", "data.columns.label=label")


@pytest.fixture(scope="module")
def by_farm(phytolab, tiny_fit, farms, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "by_farm"
    sites = "protocol=sites", "data.columns.site=farm"
    return Run(folder), phytolab("fit", *tiny_fit, *farms[1], *sites, f"output_dir={folder}").output


def test_fit_scores_each_farm_unseen_and_the_same_photos_in_grouped_folds(by_farm, farms):
    (run, output), table = by_farm, farms[0]
    predictions, scores = run.predictions, run.metrics["sites"]
    assert list(predictions["site"]) == list(run.split["site"]) == list(table["farm"])
    assert list(predictions.groupby("fold")["site"].agg(set)) == [{name} for name in NAMES]
    for name, own in predictions.groupby("site"):
        assert scores["by_site"][name]["accuracy"] == accuracy_score(own["label"], own["predicted"])
        assert name in output
    assert scores["by_site"]["=hill"]["unseen"] == {table["label"].max(): {"photos": 12, "missed": 12}}
    grouped = pd.read_csv(run.folder / "grouped.csv")
    assert list(grouped["path"]) == list(table["path"])
    assert scores["gap"]["accuracy"]["grouped"] == accuracy_score(grouped["label"], grouped["predicted"])
    assert f"The worst site is {scores['worst']!r}" in output
    assert "under grouped folds, on the same 60 photos" in output


def test_the_report_names_each_farm_as_text(by_farm, open_page):
    page, worst = open_page(by_farm[0].report), by_farm[0].metrics["sites"]["worst"]
    first, *others, total = page.locator(".sites tbody th").all_inner_texts()
    assert (first, {worst, *others}, total) == (f"{worst} worst", set(NAMES), "all sites")
    assert "missed 12 of 12" in page.inner_text(".by-site .warning.note")


@pytest.mark.slow
def test_the_page_prints_whole_and_each_table_compiles(
    by_farm, open_page, assert_fit_for_a_paper, assert_prints_and_compiles
):
    assert_fit_for_a_paper(page := open_page(by_farm[0].report))
    assert_prints_and_compiles(page)


@pytest.mark.slow
def test_the_grouped_folds_and_the_final_model_are_those_of_a_grouped_fit(
    phytolab, tiny_fit, farms, by_farm, tmp_path
):
    phytolab("fit", *tiny_fit, *farms[1], f"output_dir={tmp_path}")
    run, usual = by_farm[0], Run(tmp_path)
    grouped = pd.read_csv(run.folder / "grouped.csv", dtype={"group": str}).drop(columns="site")
    pd.testing.assert_frame_equal(grouped, usual.predictions, check_dtype=False)
    pd.testing.assert_frame_equal(run.known_answers, usual.known_answers)


@pytest.mark.slow
def test_the_card_names_each_farm(phytolab, by_farm, tmp_path):
    phytolab("export", by_farm[0].folder, "--out", tmp_path, "--precision", "float")
    [card] = (path.read_text(encoding="utf-8") for path in tmp_path.glob("*.md"))
    assert "| \\<b\\>São João\\| | 16 |" in card
    assert "The worst site is" in card
    assert "under grouped folds, on the same 60 photos" in card


@pytest.mark.slow
def test_a_sweep_pools_its_sites_and_finds_the_grouped_runs_of_the_same_settings(
    phytolab, tiny, farms, tmp_path
):
    train = "train", "-m", *tiny, *farms[1], "data.columns.site=farm", f"output_dir={tmp_path / 'sweep'}"
    output = phytolab(*train, "protocol=sites", f"fold={','.join(NAMES)}").output
    assert "Each of 3 sites was held out in turn" in output
    runs = {run.predictions["site"][0]: run for run in find_runs([tmp_path / "sweep"])}
    assert list(pd.read_csv(tmp_path / "sweep" / "summary-runs.csv")["site"]) == [*NAMES[:2], "'=hill"]
    assert [runs[name].metrics["fold"] for name in NAMES] == [0, 1, 2]
    assert "on the same" not in phytolab(*train, "fold=0", "optimizer.lr=0.003").output
    assert "on the same 60 photos" in phytolab(*train, "split.folds=2", "fold=0,1").output
    assert "on the same 60 photos" in (tmp_path / "sweep" / "summary.html").read_text(encoding="utf-8")

    fused = phytolab("fuse", f"run={runs['=hill'].folder}", "logger=csv", f"output_dir={tmp_path / 'fused'}")
    assert "Of 3 sites, '=hill' was held out" in fused.output
    assert "missed 12 of 12" in fused.output


@pytest.mark.slow
def test_every_kind_of_target_is_scored_by_farm(phytolab, tiny_fit, trial, tmp_path):
    phytolab("fit", *tiny_fit, *trial.keys(), "data.columns.fold=farm", f"output_dir={tmp_path}")
    run = Run(tmp_path)
    scores, river = (
        run.metrics["sites"]["targets"],
        run.predictions.query("site == 'river' & true_percent != ''"),
    )
    assert all(set(own["by_site"]) == {"north", "river", "hill"} and own["gap"] for own in scores.values())
    expected = mean_absolute_error(river["true_percent"].astype(float), river["predicted_percent"])
    assert scores["percent"]["by_site"]["river"]["mean_error"] == pytest.approx(expected, rel=1e-5)


@pytest.mark.slow
def test_the_command_that_the_audit_offers_runs_though_each_day_has_one_class(
    phytolab, tiny_fit, leaves, tmp_path
):
    root = tmp_path / "my photos"
    for day, folder in enumerate(sorted(leaves.iterdir())[:3], 1):
        (root / folder.name).mkdir(parents=True)
        for minute, path in enumerate(sorted(folder.iterdir())[:8]):
            taken, exif = datetime(2024, 5, day) + timedelta(minutes=minute), Image.Exif()
            exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"{taken:%Y:%m:%d %H:%M:%S}"
            Image.open(path).save(root / folder.name / f"leaf{minute}.jpg", exif=exif)
    classes = "--classes", f"{{{folder.name}: null}}"
    lines = phytolab("audit", root, *classes, "--out", tmp_path / "audit").output.splitlines()
    [command] = (shlex.split(line)[1:] for line in lines if "protocol=sites" in line)
    phytolab(*command, *tiny_fit, f"output_dir={tmp_path / 'run'}")
    sites = Run(tmp_path / "run").metrics["sites"]["by_site"]
    assert {day: site["accuracy"] for day, site in sites.items()} == {"2024-05-01": 0, "2024-05-02": 0}
