"""`phytolab report` and a sweep's summary, from real runs on classes with awkward names."""

import ntpath
import os
import shlex
import shutil
from pathlib import PureWindowsPath
from types import SimpleNamespace
from xml.etree import ElementTree

import pandas as pd
import pytest
from filelock import FileLock

from phytolab.deploy import costs
from phytolab.reports import pages
from phytolab.reports.run_report import write_run_report
from phytolab.reports.summary import summarise
from phytolab.runs import Run, find_runs

NAMES = ['<b>&"é', "=1+1", r"$\frac{_#%^~}$", "[1] 白粉病 ą", "_01"]


@pytest.fixture(scope="module")
def sweep(phytolab, tiny, leaves, tmp_path_factory):
    """Two widths by two rates by two folds, where the jobs of the third, negative rate fail."""
    home = tmp_path_factory.mktemp("sweep")
    for name, folder in zip(NAMES, sorted(leaves.iterdir()), strict=True):
        shutil.copytree(folder, home / "leaves" / name)
    grid = "model.head_channels=16,48", "optimizer.lr=0.02,0.001,-1", "fold=0,1", "trainer.max_epochs=1"
    fixed = [item for item in tiny if not item.startswith(("model.head_channels", "trainer.max_epochs"))]
    folder = home / "it's $HOME; a sweep"
    paths = f"data.root={home / 'leaves'}", f"output_dir={folder}"
    result = phytolab("train", "-m", *fixed, *grid, "full_epochs=2", *paths, fails=True, charts=True)
    return folder, result.output


def test_the_table_pools_folds_ranks_on_validation_and_lists_failures(sweep):
    folder, output = sweep
    table = pd.read_csv(folder / "summary.csv")
    done, failed = table[table["state"] == "done"], table[table["state"] == "failed"]

    assert list(done["runs"]) == [2] * 4
    assert done["val_accuracy"].round(9).is_monotonic_decreasing
    for row in done.to_dict("records"):
        settings = {key: row[key] for key in ("model.head_channels", "optimizer.lr")}
        alike = [
            r
            for r in find_runs([folder])
            if all(float(r.status["swept"][k]) == v for k, v in settings.items())
        ]
        pooled = pd.concat(run.predictions for run in alike)
        assert row["accuracy"] == pytest.approx((pooled["label"] == pooled["predicted"]).mean())
        assert row["auroc_std"] == pytest.approx(pd.Series(run.metrics["auroc"] for run in alike).std())
    assert list(failed["error"].str.contains("optimizer.lr=-1")) == [True] * 4
    assert "picked among 4" in output
    assert "4 jobs left out" in output
    assert list(folder.glob("*/report.html")) == [Run(folder / done["folder"][0]).report]


def class_names(page):
    return page.eval_on_selector_all(".classes tbody th", "cells => cells.map(c => c.firstChild.data.trim())")


def test_the_page_shows_names_as_text(sweep, open_page, assert_fit_for_a_paper):
    page = open_page(sweep[0] / "summary.html")

    assert class_names(page) == sorted(NAMES)
    assert "picked among 4" in page.inner_text(".ranking .chosen")
    assert page.locator(".comparisons tbody tr").count() == 3
    assert page.locator(".failures tbody tr").count() == 4
    assert "learning rate 0.001 or 0.02" in page.inner_text(".methods")
    assert "folds 0 and 1 were held out in turn" in page.inner_text(".methods")
    assert f"The best was {page.inner_text('.ranking .chosen a')}." in page.inner_text(".methods")
    assert page.inner_text(".runs .chosen th") == "mean, weighted by photos"
    assert all(
        rival in page.inner_text("#quote")
        for rival in page.locator(".comparisons tbody th").all_inner_texts()
    )
    assert {link.get_attribute("href") for link in page.locator("#files a, a[href$='.pdf']").all()} == {
        path.relative_to(sweep[0]).as_posix()
        for pattern in ("summary*.csv", "summary.tex", "summary.bib", "*/*.pdf")
        for path in sweep[0].glob(pattern)
    }
    assert_fit_for_a_paper(page)


def test_every_run_opens_under_the_figure_to_quote_and_leads_back(sweep, open_page):
    page = open_page(sweep[0] / "summary.html")
    pooled = pd.read_csv(sweep[0] / "summary.csv").query("state == 'done'").set_index("configuration")
    runs = pd.read_csv(sweep[0] / "summary-runs.csv").query("state == 'done'")
    assert page.locator(".every-run tbody a").count() == len(runs) == 8

    for number, run in enumerate(runs.to_dict("records")):
        page.locator(".every-run tbody a").nth(number).click()
        own, quoted = pooled.loc[run["configuration"]], page.inner_text("#quote")
        measure = "balanced_accuracy" if "balanced" in page.inner_text("#quote .figure") else "accuracy"
        assert f"accuracy: {100 * own[measure]:.1f}" in page.inner_text("#quote .figure")
        assert f"fold {run['fold']:.0f}, seed 0" in quoted and f"ranks {own['rank']:.0f} of 4" in quoted
        assert pooled.index[0] in quoted
        assert f"{100 * run['accuracy']:.1f}" in page.inner_text("#scores")
        page.click("#back")


@pytest.mark.slow
def test_the_winners_whole_report_has_the_pooled_figure_and_leads_back(
    sweep, open_page, assert_fit_for_a_paper
):
    page = open_page(sweep[0] / "summary.html")
    outcome = page.inner_text("#quote .figure")
    page.click(".ranking .chosen a")
    assert_fit_for_a_paper(page)

    page.click("#whole a")

    assert page.url.endswith("/report.html")
    assert page.inner_text("#quote .figure") == outcome
    assert class_names(page) == sorted(NAMES)
    assert set(page.locator("#mistakes b").all_inner_texts()) <= set(NAMES)
    page.click("#back")
    assert page.inner_text("#quote .figure") == outcome


def test_the_report_of_one_job_is_headed_by_all_its_folds(forge, open_page):
    runs = [forge(fold=fold, accuracy=share, swept={"fold": fold}) for fold, share in enumerate((0.9, 0.7))]
    forge("a=2", accuracy=0.5, swept={"fold": 0})

    page = open_page(write_run_report(runs[0]))

    assert "accuracy: 80.0" in page.inner_text("#quote .figure")
    assert "90.0" in page.inner_text("#scores")


def test_runs_in_folders_of_one_name_get_a_page_each(forge, tmp_path):
    runs = [Run(shutil.copytree(forge(f"a={a}").folder, tmp_path / a / "run")) for a in "12"]

    summarise(runs, tmp_path / "out")

    assert len(list((tmp_path / "out" / "summary-pages").iterdir())) == 2


@pytest.mark.parametrize(
    ("file", "link"),
    [
        (r"C:\runs\a #1\report.html", "../runs/a%20%231/report.html"),
        (r"D:\runs\a #1\report.html", "file:///D:/runs/a%20%231/report.html"),
        (r"\\lab\share\report.html", "file://lab/share/report.html"),
    ],
)
def test_on_windows_a_link_is_relative_within_a_drive_and_whole_across_two(file, link, monkeypatch):
    class OnWindows(PureWindowsPath):
        def resolve(self):
            return self

    monkeypatch.setattr(pages, "Path", OnWindows)
    monkeypatch.setattr(pages, "os", SimpleNamespace(path=ntpath, fsencode=os.fsencode))

    assert pages.href(OnWindows(file), OnWindows(r"C:\paper")) == link


@pytest.mark.slow
def test_the_summary_prints_whole_and_each_table_compiles(sweep, open_page, assert_prints_and_compiles):
    for path in sweep[0] / "summary.html", next(sweep[0].glob("summary-pages/*.html")):
        assert_prints_and_compiles(open_page(path))


def test_figures_come_as_svg_and_pdf_with_names_as_text(sweep):
    figures = sweep[0] / "summary-figures"
    charts = {"1-scores", "1-grid", "1-latency", "1-size", "1-confusion", "1-roc"}

    assert (
        {path.stem for path in figures.glob("*.svg")}
        == {path.stem for path in figures.glob("*.pdf")}
        == charts
    )
    assert set(NAMES) <= set(ElementTree.parse(figures / "1-confusion.svg").getroot().itertext())


def test_the_latex_compiles_and_has_every_work_that_it_cites(sweep, compile_latex):
    source = (sweep[0] / "summary.tex").read_text(encoding="utf-8")

    assert "undefined" in compile_latex(source)  # as with any citation, until the second pass
    assert "undefined" not in compile_latex(source)


@pytest.mark.slow
def test_the_pick_within_a_budget_is_retrained_in_full_by_the_printed_command(
    sweep, phytolab, tmp_path, monkeypatch
):
    smallest = pd.read_csv(sweep[0] / "summary.csv")["megabytes"].min()
    monkeypatch.setattr(costs, "_measure_ms", lambda _: pytest.fail("the sweep has measured these already"))

    output = phytolab("report", sweep[0], "--out", tmp_path, "--max-mb", smallest * 1.01).output
    command = shlex.split(next(line for line in output.splitlines() if "phytolab train" in line))
    phytolab(*command[1:], "logger=csv", f"output_dir={tmp_path / 'full'}")

    assert "picked among 2 within" in output
    assert Run(tmp_path / "full").config["model"]["head_channels"] == 16
    assert len(Run(tmp_path / "full").history) == 2


def test_latency_is_measured_once_per_architecture_and_never_beside_a_live_job(forge, tmp_path, monkeypatch):
    measured = []
    monkeypatch.setattr(costs, "_measure_ms", lambda checkpoint: measured.append(checkpoint) or 3.0)
    sizes = {"a=1": 1001, "a=2": 1001, "a=3": 1002}
    runs = [forge(name, None, parameters=size) for name, size in sizes.items()] + [
        forge("a=4", state="running")
    ]

    with FileLock(runs[-1].lock):
        summarise(runs, tmp_path)
    assert measured == []
    summarise(runs, tmp_path)

    assert len(measured) == 2
    assert list(pd.read_csv(tmp_path / "summary.csv")["latency_ms"].dropna()) == [3.0] * 3


def test_paper_figures_are_called_optimistic_in_every_output(forge, phytolab, tmp_path):
    run = forge(protocol="paper", optimistic=True)

    output = phytolab("report", run.folder, "--out", tmp_path).output

    assert "optimistic" in output
    for path in run.report, tmp_path / "summary.html", tmp_path / "summary.tex", *tmp_path.glob("*/*.svg"):
        assert "optimistic" in path.read_text(encoding="utf-8")
    for table in "summary.csv", "summary-runs.csv":
        assert list(pd.read_csv(tmp_path / table)["optimistic"]) == [True]


def test_a_trained_run_and_its_fusion_are_paired(trained, fused, phytolab, tmp_path):
    phytolab(
        "report",
        *(shutil.copytree(r.folder, tmp_path / r.folder.name).parent for r in (trained, fused)),
        "--out",
        tmp_path,
    )

    (pair,) = pd.read_csv(tmp_path / "summary-comparisons.csv").to_dict("records")
    assert abs(pair["gap"]) == pytest.approx(abs(trained.metrics["accuracy"] - fused.metrics["accuracy"]))
    assert (pd.read_csv(tmp_path / "summary.csv")["latency_ms"] > 0).all()


def test_mistakes_of_the_user_get_a_line(phytolab, forge, tmp_path):
    assert "There is no run in" in phytolab("report", tmp_path, fails=True).output
    failed = forge(state="failed", error="=Out of memory.")
    assert "above zero" in phytolab("report", tmp_path, "--max-ms", "0", fails=True).output

    output = phytolab("report", failed.folder.parent, fails=True).output

    assert "Out of memory." in output
    assert list(pd.read_csv(failed.folder.parent / "summary.csv")["error"]) == ["'=Out of memory."]


@pytest.mark.parametrize("name", ["summary.tex", "summary.csv", "summary.html"])
def test_a_users_file_in_the_current_folder_is_not_replaced(name, phytolab, forge, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_text("my thesis")

    output = phytolab("report", *[forge().folder.parent] * 2, fails=True).output

    assert f"{name} exists" in output
    assert (tmp_path / name).read_text() == "my thesis"


def test_a_new_summary_drops_its_stale_figures_and_keeps_the_users(forge, tmp_path):
    runs, figures = [forge(state="failed")], tmp_path / "summary-figures"
    summarise([], tmp_path)
    summarise(runs, tmp_path)
    figures.mkdir()
    for name in "2-roc.svg", "1-roc-edited.svg":
        (figures / name).touch()

    summarise(runs, tmp_path)

    assert [path.name for path in figures.iterdir()] == ["1-roc-edited.svg"]


def test_no_summary_is_written_among_the_photos(phytolab, forge, leaves):
    runs = forge(root=str(leaves)).folder.parent

    assert "among the photos" in phytolab("report", runs, "--out", leaves / "summary", fails=True).output
    assert not (leaves / "summary").exists()


def test_two_protocols_are_not_ranked_together_even_if_they_cut_alike(phytolab, forge, tmp_path):
    forge("protocol=grouped"), forge("protocol=random", protocol="random")
    phytolab("report", tmp_path / "forged")
    assert list(pd.read_csv(tmp_path / "forged" / "summary.csv")["rank"]) == [1, 1]


def test_the_verdicts_of_all_folds_are_pooled(phytolab, forge, open_page, tmp_path):
    forge(fold=0, accuracy=0.9), forge(fold=1, accuracy=0.7)
    phytolab("report", tmp_path / "forged")
    cells = open_page(tmp_path / "forged" / "summary.html").locator(".verdicts tbody tr:first-child td")
    assert cells.all_inner_texts() == ["200", "100.0", "80.0"]
