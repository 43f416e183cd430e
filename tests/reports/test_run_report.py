"""A run's report.html, as a reader sees it."""

import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, roc_curve

from phytolab.data.target import Targets
from phytolab.evaluation.scorecard import Scorecard
from phytolab.reports.run_charts import coverage_chart, roc_chart
from phytolab.reports.run_report import write_run_report


@pytest.mark.parametrize(("kind", "pictures"), [("trained", 2), ("fused", 1)])
def test_the_page_agrees_with_the_run(request, open_page, kind, pictures):
    run = request.getfixturevalue(kind)
    table = run.predictions
    wrong = table[table["label"] != table["predicted"]].sort_values(
        "confidence", ascending=False, kind="stable"
    )

    page = open_page(run.report)

    assert f"{100 * run.metrics['accuracy']:.1f}" in page.locator("#scores strong").first.inner_text()
    assert page.inner_text("#protocol").startswith("Grouped protocol.")
    shown = list(wrong.drop_duplicates("group")["path"][:12])
    assert page.locator("#mistakes small").all_inner_texts() == shown
    assert page.locator("#mistakes img").count() == pictures * len(shown)
    counts = [str(sum(table["verdict"] == verdict)) for verdict in ("confident", "unsure", "unfamiliar")]
    assert page.locator(".verdicts td:nth-child(2)").all_inner_texts() == counts
    assert page.locator(".chart:not(#map *)").count() == (6 if kind == "trained" else 4)
    assert "n/a" not in page.inner_text(".cost")


def test_the_figure_to_quote_heads_the_page_and_the_weakest_class_is_named(trained, open_page):
    table = trained.predictions
    classes = sorted(set(table["label"]))
    f1 = f1_score(table["label"], table["predicted"], labels=classes, average=None)
    weakest = classes[f1.argmin()]
    own = table[table["label"] == weakest]

    page = open_page(trained.report)

    figure, interval = page.locator("#scores .card").first.locator("strong, small").all_text_contents()
    assert f"{figure} (95\N{NO-BREAK SPACE}% interval {interval})" in page.text_content("main > :first-child")
    assert page.inner_text(".weakest b") == weakest
    assert f"{sum(own['predicted'] == weakest)} of its {len(own)} photos" in page.inner_text(".weakest")
    assert page.locator(".classes .tag").count() == sum(f1 == f1.min())
    assert "@misc{phytolab," in page.text_content(".bibtex")


def test_a_click_saves_a_table_and_a_chart_from_a_page_that_was_mailed_alone(trained, open_page, tmp_path):
    page = open_page(shutil.copy(trained.report, tmp_path / "mailed.html"))

    def click(link):
        with page.expect_download() as download:
            page.locator(link).first.click()
        return download.value

    table, chart = click(".classes a:text('CSV')"), click(".chart a:text('SVG')")

    assert (table.suggested_filename, chart.suggested_filename) == ("classes.csv", "confusion-matrix.svg")
    rows, expected = (
        pd.read_csv(table.path(), index_col="Class"),
        pd.DataFrame(trained.metrics["per_class"]).T,
    )
    assert list(rows["Recall %"]) == pytest.approx(list(100 * expected["recall"][rows.index]), abs=0.05)
    assert (rows["F1 %, 95 % interval, low"] <= rows["F1 %"]).all()
    assert "mosaic" in chart.path().read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["trained", "fused", "fitted", "trial_run"])
def test_every_kind_of_run_prints_whole_and_its_latex_compiles(
    request, kind, open_page, assert_fit_for_a_paper, assert_prints_and_compiles
):
    page = open_page(request.getfixturevalue(kind).report)

    assert_fit_for_a_paper(page)
    assert_prints_and_compiles(page)


@pytest.mark.slow
def test_a_later_report_has_the_same_maps_without_loading_torch(trained, tmp_path):
    folder = shutil.copytree(trained.folder, tmp_path / "run")
    (folder / "report.html").unlink()
    script = "import sys, phytolab; phytolab.report(sys.argv[1]); assert 'torch' not in sys.modules"

    subprocess.run([sys.executable, "-c", script, folder], check=True)

    before, after = (
        path.read_bytes().count(b"data:image/jpeg") for path in (trained.report, folder / "report.html")
    )
    assert before == after > 0


@pytest.mark.slow
def test_a_shared_run_of_100_classes_needs_neither_photos_nor_checkpoint(forge, open_page):
    run = forge(classes=[f"Tomato___{'Spider_mites_' * 3}{number}" for number in range(100)], photos=2000)

    page = open_page(write_run_report(run))

    assert page.locator(".classes tbody tr").count() == 100
    assert (page.locator("#mistakes figure").count(), page.locator("#mistakes img").count()) == (12, 0)
    assert run.report.stat().st_size < 1e6


def test_a_final_model_claims_no_held_out_score(forge):
    text = write_run_report(forge(fold=None, validation=1.0)).read_text(encoding="utf-8")

    assert "There is no held-out score." in text
    assert "No validation photo was misclassified." in text


def test_leaks_findings_and_skipped_files_are_shown(forge):
    leak = {"optimistic": True, "leaked": 7}
    run = forge(**leak, findings=["The day predicts <all>."], skipped={"<i>.jpg": "truncated"})

    text = write_run_report(run).read_text(encoding="utf-8")

    for expected in (
        "7 scored photos",
        "These figures are optimistic.",
        "The day predicts &lt;all&gt;.",
        '&lt;i&gt;.jpg</th><td class="name" data-label="Cause">truncated',
    ):
        assert expected in text


def test_the_curves_match_scikit_learn_and_a_count():
    chances = np.array([0.9, 0.8, 0.8, 0.6, 0.45, 0.3])
    labels = np.array([1, 1, 0, 1, 0, 1])
    table = {"label": list("bbabab"), "predicted": list("bbbbaa"), "p_a": 1 - chances, "p_b": chances}
    (predictions,) = Scorecard.from_table(table, Targets.one_label("ab")).each

    curves = [{*map(tuple, line.get_xydata().round(6))} for line in roc_chart(predictions).lines]
    (coverage,) = coverage_chart(predictions).lines

    assert {*map(tuple, 100 * np.transpose(roc_curve(labels, chances)[:2]))} in curves
    assert coverage.get_ydata() == pytest.approx(100 * np.array([1, 2 / 3, 2 / 4, 3 / 5, 4 / 6]))
