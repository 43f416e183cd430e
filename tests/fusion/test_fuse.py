"""`phytolab fuse`, through the command."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from phytolab.data.photo_set import Source, load_photos
from phytolab.data.variants import variants
from phytolab.fusion import extraction
from phytolab.models.checkpoint import load_model
from phytolab.runs import Run, find_runs

QUICK = ("logger=csv", "classifier.gamma=0.5")


def probabilities(table):
    return table.filter(regex="^p_").to_numpy()


@pytest.fixture
def extracted(monkeypatch, tmp_path):
    """How many photos go through each block's extractor, starting from an empty cache."""
    counts, measure, infer = Counter(), extraction.measure, extraction.infer

    def counted_measure(pixels, block, options):
        counts[block] += len(pixels)
        return measure(pixels, block, options)

    def counted_infer(network, pixels):
        counts["deep"] += len(pixels)
        return infer(network, pixels)

    monkeypatch.setenv("PHYTOLAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(extraction, "measure", counted_measure)
    monkeypatch.setattr(extraction, "infer", counted_infer)
    return counts


def test_a_fused_run_keeps_the_split_and_records_its_choices(fused, trained):
    pd.testing.assert_frame_equal(fused.split, trained.split)
    metrics = fused.metrics
    assert metrics["accuracy"] > 0.3  # chance is 0.2
    assert {"macro_specificity", "balanced_accuracy", "log_loss"} < set(metrics)
    assert 0 < metrics["timings"]["features_ms_per_photo"] < metrics["timings"]["inference_ms_per_photo"]
    fusion = metrics["fusion"]
    assert (fusion["handcrafted_features"], fusion["deep_features"], fusion["kernel"]) == (218, 48, "exact")
    assert fusion["alpha"] == fusion["picked"]["fusion.alpha"]
    assert set(fusion["picked"]) == {"fusion.alpha", "classifier.C", "classifier.gamma"}


def test_relabelling_the_held_out_photos_changes_no_probability(phytolab, tiny, trained, leaves, tmp_path):
    table = trained.split[["path", "label", "role"]].rename(columns={"role": "split"})
    held_out = table["split"] == "test"
    relabelled = table.copy()
    relabelled.loc[held_out, "label"] = np.roll(table["label"][held_out], 7)
    for name, labels in {"true": table, "wrong": relabelled}.items():
        labels.to_csv(file := tmp_path / f"{name}.csv", index=False)
        base = tmp_path / f"{name}-network"
        phytolab("train", *tiny, f"data.root={leaves}", f"data.labels={file}", f"output_dir={base}")
        phytolab("fuse", f"run={base}", "logger=csv", f"output_dir={tmp_path / name}")
    true, wrong = Run(tmp_path / "true"), Run(tmp_path / "wrong")
    assert wrong.metrics["accuracy"] < true.metrics["accuracy"]
    pd.testing.assert_frame_equal(
        wrong.predictions.drop(columns="label"), true.predictions.drop(columns="label"), check_exact=True
    )


@pytest.mark.slow
def test_a_grid_extracts_each_block_once(phytolab, trained, extracted, tmp_path):
    grid = ("features=colour,deep,fused", "fusion=anova")
    phytolab("fuse", "-m", f"run={trained.folder}", *grid, *QUICK, f"output_dir={tmp_path / 'grid'}")
    assert len(find_runs([tmp_path / "grid"])) == 3
    as_it_is_and_twice_changed = 3 * len(trained.split)
    assert extracted == dict.fromkeys(["colour", "texture", "shape", "deep"], as_it_is_and_twice_changed)


def test_other_options_or_weights_are_extracted_anew(trained, leaves, extracted, fusion_settings):
    model = load_model(trained.checkpoint)
    photos = load_photos(Source(leaves), model.description.preprocess)
    few = variants(photos.survey.contents, 10)
    extraction.extract(photos, few, model, fusion_settings().features)
    extracted.clear()
    model.network.head.reset_parameters()
    extraction.extract(photos, few, model, fusion_settings("features.colour.bins=8").features)
    assert list(extracted) == ["colour"]
    next(model.network.backbone.parameters()).data *= 2
    extraction.extract(photos, few, model, fusion_settings().features)
    assert list(extracted) == ["colour", "deep"]


def test_handcrafted_features_alone_run_no_network_and_still_know_a_stranger(
    phytolab, trained, extracted, tmp_path
):
    run = Run(tmp_path / "run")
    phytolab("fuse", f"run={trained.folder}", "features=handcrafted", *QUICK, f"output_dir={run.folder}")
    assert set(extracted) == {"colour", "texture", "shape"}
    assert run.metrics["multiply_adds"] == 0
    assert (run.predictions["verdict"] == "unfamiliar").mean() < 0.3

    Image.new("RGB", (96, 96), "navy").save(tmp_path / "sky.png")
    phytolab("predict", run.folder, tmp_path / "sky.png", "--out", tmp_path / "sky.csv")
    assert pd.read_csv(tmp_path / "sky.csv")["verdict"].tolist() == ["unfamiliar"]


def test_handcrafted_features_alone_need_no_download(phytolab, leaves, tmp_path, monkeypatch):
    monkeypatch.setattr("timm.models._builder.load_pretrained", None)
    options = "features=colour", "model.name=test_efficientnet", "data.size=32", *QUICK
    phytolab("fuse", *options, f"data.root={leaves}", f"output_dir={tmp_path / 'run'}")
    assert Run(tmp_path / "run").done


def test_past_the_stated_size_the_kernel_is_approximated_repeatably(phytolab, trained, tmp_path):
    options = (f"run={trained.folder}", "classifier.exact_up_to=50", "classifier.landmarks=40", *QUICK)
    first, again = Run(tmp_path / "first"), Run(tmp_path / "again")
    for run in (first, again):
        phytolab("fuse", *options, f"output_dir={run.folder}")
    fusion = first.metrics["fusion"]
    assert (fusion["kernel"], fusion["landmarks"]) == ("nystroem", 40)
    assert np.array_equal(probabilities(first.predictions), probabilities(again.predictions))


def test_predict_reproduces_the_held_out_predictions(phytolab, fused, leaves, tmp_path):
    expected = fused.predictions
    photos = [leaves / path for path in expected["path"]]
    phytolab("predict", fused.folder, *photos, "--out", tmp_path / "p.csv")
    found = pd.read_csv(tmp_path / "p.csv")
    np.testing.assert_allclose(probabilities(found), probabilities(expected), atol=1e-4)
    assert found["verdict"].tolist() == expected["verdict"].tolist()


@pytest.mark.slow
def test_frozen_depths_under_a_ridge_predict_as_the_run_did(phytolab, leaves, tmp_path):
    run = Run(tmp_path / "run")
    options = "features=depths", "classifier=ridge", "data.size=28", "logger=csv"
    phytolab("fuse", *options, f"data.root={leaves}", f"output_dir={run.folder}")
    assert run.metrics["accuracy"] > 0.5
    assert load_model(run.checkpoint).description.verdicts.centres.shape == (5, 2 * 384)
    photos = [leaves / path for path in run.predictions["path"]]
    phytolab("predict", run.folder, *photos, "--out", tmp_path / "p.csv")
    found = pd.read_csv(tmp_path / "p.csv")
    np.testing.assert_allclose(probabilities(found), probabilities(run.predictions), atol=1e-3)


def test_no_features_at_all_is_refused(phytolab, tmp_path):
    result = phytolab("fuse", "features=deep", "features.deep=false", f"output_dir={tmp_path}", fails=True)
    assert "every block is turned off" in result.output
