"""The report's map of the set, and what it says of more photos."""

import re

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE, trustworthiness

from phytolab.data.demo import draw_leaf
from phytolab.evaluation.layout import MOST_PHOTOS, laid_out
from phytolab.reports.set_map import set_map
from phytolab.runs import Run, targets_of


@pytest.mark.slow
def test_the_layout_keeps_neighbours_as_well_as_scikit_learns():
    digits = load_digits().data[: MOST_PHOTOS + 50]
    places = laid_out(digits)
    shown = ~np.isnan(places[:, 0])
    layouts = places[shown], *(each.fit_transform(digits[shown]) for each in (TSNE(metric="cosine"), PCA(2)))

    ours, theirs, flat = (trustworthiness(digits[shown], each, metric="cosine") for each in layouts)

    assert shown.sum() == MOST_PHOTOS and ours > theirs - 0.005 > flat


@pytest.mark.parametrize("embeddings", [np.ones((40, 8)), np.zeros((3, 8)), np.eye(2)])
def test_photos_that_are_few_or_all_alike_still_get_a_place(embeddings):
    assert np.isfinite(laid_out(embeddings)).all()


@pytest.mark.parametrize("shortcut", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_the_map_by_day_tells_whether_the_model_sees_the_day(phytolab, tiny, tmp_path, shortcut):
    for number in range(60):
        label, day = ("mosaic", "rust")[number % 2], number % 3
        pixels = np.array(draw_leaf({label: 1}, 48, np.random.default_rng(number)))
        if shortcut:  # each day has a light of its own
            pixels[..., day] = 128 + pixels[..., day] // 2
        (folder := tmp_path / "photos" / label).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / f"IMG_2024050{day + 1}_10{number:02}00.png")
    run = Run(tmp_path / "run")
    phytolab("train", *tiny, f"data.root={tmp_path / 'photos'}", f"output_dir={run.folder}")

    _, (_, title, caption) = set_map(run, targets_of(run.metrics)).charts

    same_day, by_chance = map(int, re.findall(r"\d+", caption))
    assert (title, by_chance) == ("Map by day", 31)  # 9 of the 29 others of its class
    assert same_day > 90 if shortcut else same_day < 55
    assert caption in run.report.read_text(encoding="utf-8")


def test_every_kind_of_target_has_a_map_and_a_trained_run_points_to_fit(trial_run):
    text = trial_run.report.read_text(encoding="utf-8")
    assert re.findall(r"<b>Map by (\w+)", text) == ["stress", "severity", "percent", "tags"]
    assert "<code>phytolab fit</code> on the same photos" in text


def test_a_fit_shows_its_curve_for_each_class(fitted, open_page):
    curve = fitted.metrics["learning_curve"]

    section = open_page(fitted.report).locator("#more-photos")

    assert f"From {curve['photos'][-2]} to 96 training photos" in section.inner_text()
    rust = section.locator("tr", has_text="rust").locator("td").all_inner_texts()[:4]
    assert rust == [f"{100 * each:.1f}" for each in curve["targets"][0]["per_class"]["rust"]["f1"]]
