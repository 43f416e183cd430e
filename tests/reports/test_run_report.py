"""A run's report.html, as a reader sees it."""

import numpy as np
import pytest
import torch
from sklearn.metrics import roc_curve
from torch import nn

from phytolab.data.target import Targets
from phytolab.evaluation.scorecard import Scorecard
from phytolab.models.network import Backbone, Network
from phytolab.reports.mistakes import activation_map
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
    assert page.locator("#verdicts td:nth-child(2)").all_inner_texts() == counts
    assert page.locator(".chart").count() == (6 if kind == "trained" else 4)
    assert "n/a" not in page.inner_text("#cost")


def test_a_shared_run_of_100_classes_needs_neither_photos_nor_checkpoint(forge, open_page):
    run = forge(classes=[f"Tomato___{'Spider_mites_' * 3}{number}" for number in range(100)], photos=2000)

    page = open_page(write_run_report(run))

    assert page.locator("#classes tbody tr").count() == 100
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
        '&lt;i&gt;.jpg</td><td class="name">truncated',
    ):
        assert expected in text


class ChannelsLast(Backbone):
    output_fmt = "NHWC"

    def forward_features(self, images):
        return super().forward_features(images).permute(0, 2, 3, 1)

    def forward_head(self, feature_map):
        return feature_map.mean((1, 2))


@pytest.mark.parametrize("backbone", [Backbone, ChannelsLast])
def test_the_activation_map_lights_up_where_the_evidence_is(backbone):
    network = Network(backbone(nn.AvgPool2d(8)), classes=2, size=32, mean=[0] * 3, std=[1] * 3, dropout=0)
    network.head.weight.data = torch.eye(3)[:2]  # red speaks for the first class, and green for the second
    pixels = np.zeros((32, 32, 3), np.uint8)
    pixels[:8, 24:, 0] = pixels[24:, :8, 1] = 255

    red, green = (activation_map(network, pixels, pull) for pull in np.eye(2) - 0.5)

    assert (red[0, -1], red[-1, 0], green[0, -1], green[-1, 0]) == (1, 0, 0, 1)


def test_the_curves_match_scikit_learn_and_a_count():
    chances = np.array([0.9, 0.8, 0.8, 0.6, 0.45, 0.3])
    labels = np.array([1, 1, 0, 1, 0, 1])
    table = {"label": list("bbabab"), "predicted": list("bbbbaa"), "p_a": 1 - chances, "p_b": chances}
    (predictions,) = Scorecard.from_table(table, Targets.one_label("ab")).each

    curves = [{*map(tuple, line.get_xydata().round(6))} for line in roc_chart(predictions).lines]
    (coverage,) = coverage_chart(predictions).lines

    assert {*map(tuple, 100 * np.transpose(roc_curve(labels, chances)[:2]))} in curves
    assert coverage.get_ydata() == pytest.approx(100 * np.array([1, 2 / 3, 2 / 4, 3 / 5, 4 / 6]))
