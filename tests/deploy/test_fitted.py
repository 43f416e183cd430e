"""`fit` with its real backbones, on few pixels, from photos to the phone page."""

import numpy as np
import pandas as pd
import pytest

from phytolab.runs import Run


@pytest.fixture(scope="module")
def run(phytolab, leaves, tmp_path_factory):
    run = Run(tmp_path_factory.mktemp("runs") / "fit")
    quick = "data.size=[28,42]", "blend.patch_head.width=16", "blend.patch_head.batch_size=8", "budget=0.1"
    output = phytolab("fit", *quick, "logger=csv", f"data.root={leaves}", f"output_dir={run.folder}").output
    assert "A first figure" in output
    assert "takes longer" in output
    return run


@pytest.fixture(scope="module")
def bundle(exported, run):
    return exported(run)


def test_the_bundle_is_small_and_is_the_run_to_the_last_digits(phytolab, run, bundle, leaves, tmp_path):
    assert run.metrics["accuracy"] > 0.5
    assert sum(file.stat().st_size for file in bundle.iterdir()) < 30e6
    expected = run.known_answers
    phytolab("predict", bundle, *(leaves / path for path in expected["path"]), "--out", tmp_path / "p.csv")
    found = pd.read_csv(tmp_path / "p.csv")
    np.testing.assert_allclose(found.filter(regex="^p_"), expected.filter(regex="^p_"), atol=2e-3)
    assert list(found["verdict"]) == list(expected["verdict"])


def test_the_card_gives_the_out_of_fold_score_and_says_whose_it_is(run, bundle):
    card = (bundle / "MODEL_CARD.md").read_text(encoding="utf-8")
    assert f"**{100 * run.metrics['accuracy']:.1f}" in card
    assert "learned from every photo" in card


def test_evaluate_knows_that_every_photo_was_learned_from(phytolab, bundle, leaves, tmp_path):
    assert "120" in phytolab("evaluate", bundle, leaves, "--out", tmp_path / "scores", fails=True).output
