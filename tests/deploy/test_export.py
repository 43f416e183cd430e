import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import precision_score

from phytolab.deploy import graphs
from phytolab.deploy.bundle import read_bundle
from phytolab.deploy.comparison import Agreement
from phytolab.deploy.predictor import Predictor
from phytolab.errors import UserError
from phytolab.models.architecture import Architecture
from phytolab.models.builder import build
from phytolab.models.checkpoint import load_model, save_model
from phytolab.models.network import infer
from phytolab.models.onnx_session import open_session
from phytolab.runs import Run


def card(bundle):
    return (bundle / "MODEL_CARD.md").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def wrong_graph(trained):
    """The graph of the trained network with its classes in another order."""
    model = load_model(trained.checkpoint)
    model.network.head.weight.data = model.network.head.weight.data.roll(1, 0)
    return graphs.float_graph(model.network, model.description.preprocess.size)


def test_a_float_bundle_of_a_fused_run_gives_its_predictions_and_verdicts(
    assert_reproduces, fused_bundle, fused
):
    assert_reproduces(fused_bundle, fused)


def test_the_default_bundle_is_int8_and_close_to_its_run(bundle, trained):
    assert read_bundle(bundle).precision == "int8"
    expected = trained.predictions
    found = [
        p for _, p in Predictor.load(bundle).predict_many(trained.root / path for path in expected["path"])
    ]
    gaps = np.abs([list(p.probabilities.values()) for p in found] - expected.filter(regex="^p_").to_numpy())
    assert 0 < gaps.mean() < 0.02
    assert np.mean([p.verdict for p in found] == expected["verdict"]) > 0.85


def test_every_score_on_the_card_is_that_of_the_file_shipped(
    phytolab, exported, trained, fused_bundle, wrong_graph, monkeypatch, tmp_path
):
    monkeypatch.setattr(graphs, "float_graph", lambda *_: read_bundle(fused_bundle).network)  # to save time
    monkeypatch.setattr(graphs, "int8_graph", lambda *_: wrong_graph)  # so that no figure is the run's
    text = card(folder := exported(trained, "--precision", "int8")).replace("\N{NO-BREAK SPACE}", " ")

    labels = trained.predictions["label"]
    phytolab(
        "predict", folder, *(trained.root / p for p in trained.predictions["path"]), "--out", tmp_path / "p"
    )
    found = pd.read_csv(tmp_path / "p")
    right = found["predicted"] == labels
    assert right.mean() < trained.metrics["accuracy"] / 2
    assert f"| Accuracy | {100 * right.mean():.1f} %" in text.replace("**", "")
    assert f"{100 * trained.metrics['accuracy']:.1f} %" not in text.partition("| confident |")[0]
    for verdict, part in right.groupby(found["verdict"]):
        assert (
            f"| {verdict} | {len(part)} | {100 * len(part) / len(right):.1f} % | {100 * part.mean():.1f} %"
            in text
        )
    precisions = precision_score(labels, found["predicted"], average=None, zero_division=0)
    for (name, count), precision in zip(labels.value_counts().sort_index().items(), precisions, strict=True):
        assert f"| {name} | {count} | {100 * precision:.1f} %" in text.replace("\\", "")
    assert "**int8** was asked for, although it lost" in text


def test_a_fitted_model_never_ships_ruined_under_the_scores_of_its_folds(phytolab, fitted, tmp_path):
    result = phytolab("export", fitted.folder, "--out", tmp_path / "out", "--precision", "int8", fails=True)
    assert "int8 ruins" in result.output
    assert not (tmp_path / "out").exists()


def test_the_card_gives_the_protocol_and_the_precision(bundle):
    assert "Protocol `grouped`, fold 0" in card(bundle)
    assert "**int8** was kept" in card(bundle)


def test_a_bundle_holds_no_path_and_no_photo_name(bundle, fused_bundle, trained, tmp_path_factory):
    private = [tmp_path_factory.getbasetemp(), sys.prefix, Path(graphs.__file__).parent, ".jpg"]
    for file in (*bundle.iterdir(), *fused_bundle.iterdir()):
        assert [text for text in private if str(text).encode() in file.read_bytes()] == []


@pytest.mark.skipif(not shutil.which("sha256sum"), reason="no sha256sum on PATH")
def test_the_checksums_are_those_of_sha256sum(bundle):
    subprocess.run(["sha256sum", "--check", "--strict", "--quiet", "SHA256SUMS"], cwd=bundle, check=True)


@pytest.mark.parametrize("name", ["bundle.json", "model.onnx", "head.onnx", "verdicts.json", "SHA256SUMS"])
@pytest.mark.parametrize("damage", ["missing", "cut", "changed"])
def test_a_damaged_bundle_gets_a_clear_error(phytolab, fused_bundle, leaves, tmp_path, name, damage):
    file = shutil.copytree(fused_bundle, tmp_path / "bundle") / name
    content = file.read_bytes()
    if damage == "missing":
        file.unlink()
    else:
        file.write_bytes(content[: len(content) // 2] if damage == "cut" else content.replace(b"4", b"5"))
    (line,) = phytolab("predict", file.parent, leaves, fails=True).output.splitlines()
    assert "is damaged" in line
    assert name in line


def test_a_newer_bundle_asks_for_an_upgrade(phytolab, leaves, tmp_path):
    (tmp_path / "bundle.json").write_text(json.dumps({"format": 99}))
    assert "Upgrade phytolab" in phytolab("predict", tmp_path, leaves, fails=True).output


def test_export_fails_and_writes_nothing_if_the_graph_disagrees(
    phytolab, trained, wrong_graph, tmp_path, monkeypatch
):
    monkeypatch.setattr(graphs, "float_graph", lambda *_: wrong_graph)
    assert "disagrees" in phytolab("export", trained.folder, "--out", tmp_path / "out", fails=True).output
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("spoilt", "kept"), [(["int8_graph"], "int8-weights"), (["int8_graph", "int8_weights_graph"], "float")]
)
def test_a_precision_that_loses_accuracy_is_not_kept(
    exported, trained, fused_bundle, wrong_graph, monkeypatch, spoilt, kept
):
    monkeypatch.setattr(graphs, "float_graph", lambda *_: read_bundle(fused_bundle).network)  # to save time
    for name in spoilt:
        monkeypatch.setattr(graphs, name, lambda *_: wrong_graph)
    folder = exported(trained)
    assert read_bundle(folder).precision == kept
    assert "int8 was not kept: it lost" in card(folder)


@pytest.mark.parametrize(
    ("lost", "gained", "beyond"), [(2, 0, False), (3, 0, True), (9, 4, False), (12, 4, True)]
)
def test_a_loss_counts_only_beyond_noise(lost, gained, beyond):
    changed = lost + gained
    assert bool(Agreement(500, 450, lost, gained, changed, 0).flaw) == beyond


def test_no_changed_verdict_is_excused():
    assert "verdict of 2 of 6" in Agreement(6, 6, 0, 0, 0, other_verdict=2).flaw


def test_damaged_weights_are_neither_exported_nor_explained(phytolab, trained, tmp_path):
    run = Run(shutil.copytree(trained.folder, tmp_path / "run"))
    model = load_model(run.checkpoint)
    weights = model.network.head.weight.data
    for damaged in weights * np.nan, weights.roll(1, 0), weights * 0.8:
        model.network.head.weight.data = damaged
        save_model(run.checkpoint, model)
        assert "is damaged" in phytolab("export", run.folder, "--out", tmp_path / "out", fails=True).output
    assert not (tmp_path / "out").exists()

    page = run.report.read_bytes()
    assert "is damaged" in phytolab("report", run.folder).output
    assert run.report.read_bytes() == page


def test_photos_that_have_changed_since_the_run_are_refused(phytolab, trained, leaves, tmp_path):
    photos = shutil.copytree(leaves, tmp_path / "photos")
    first, *_, last = trained.predictions["path"]
    shutil.copy(photos / first, photos / last)
    result = phytolab("export", trained.folder, "--out", tmp_path / "out", "--photos", photos, fails=True)
    assert "have changed" in result.output


@pytest.mark.slow
def test_a_final_model_exports_from_moved_photos_and_its_card_names_the_warnings(
    phytolab, assert_reproduces, tiny, leaves, tmp_path
):
    photos, run, out = shutil.copytree(leaves, tmp_path / "photos"), Run(tmp_path / "run"), tmp_path / "out"
    max(photos.iterdir()).rename(photos / "<b>a|b")
    shutil.copy(min(photos.glob("healthy/*")), photos / "mosaic/private farm.jpg")
    phytolab(
        "train",
        *tiny,
        "fold=none",
        "preprocess=median_clahe",
        f"data.root={photos}",
        f"output_dir={run.folder}",
    )
    moved = photos.rename(tmp_path / "moved")
    assert "--photos" in phytolab("export", run.folder, "--out", out, fails=True).output

    phytolab("export", run.folder, "--out", out, "--photos", moved, "--precision", "float")

    moved.rename(photos)
    assert_reproduces(out, run)
    assert "no photo was held out" in card(out)
    assert r"| \<b\>a\|b |" in card(out)
    assert "- The same photo is under two labels: a photo of 'healthy' and a photo of 'mosaic'." in card(out)


def test_a_run_on_handcrafted_features_needs_no_network(
    phytolab, assert_reproduces, exported, trained, tmp_path
):
    options = ("features=colour", "classifier=decision_tree", "logger=csv")
    phytolab("fuse", f"run={trained.folder}", *options, f"output_dir={tmp_path / 'run'}")
    folder = exported(run := Run(tmp_path / "run"))
    assert not (folder / "model.onnx").exists()
    assert_reproduces(folder, run)


@pytest.mark.slow
def test_a_deformable_pyramid_exports_and_int8_weights_are_a_third_of_the_size():
    torch.manual_seed(0)
    options = {"pretrained": False, "pyramid": "deformable", "levels": (1, 3, 6)}
    network = build(Architecture(family="timm", name="test_efficientnet", **options), classes=3, size=128)
    pixels = np.random.default_rng(0).integers(256, size=(4, 128, 128, 3), dtype=np.uint8)
    with torch.no_grad():
        for parameter in network.parameters():
            parameter += 0.01 * torch.randn_like(parameter)  # the offsets start at zero
        for _ in range(3):
            network(torch.tensor(pixels))
    expected = infer(network, pixels[:1])[1]

    plain = graphs.float_graph(network, 128)
    small = graphs.int8_weights_graph(plain)

    for graph, tolerance in ((plain, 1e-4), (small, 0.05), (graphs.int8_graph(plain, pixels), 0.2)):
        (found,) = open_session(graph).run(["embeddings"], {"pixels": pixels[:1]})
        assert np.linalg.norm(found - expected) < tolerance * np.linalg.norm(expected)
    assert len(small) < len(plain) / 3


def test_export_never_writes_over_a_run_or_among_the_photos(phytolab, trained, leaves):
    for out, message in [
        (trained.folder, "did not write"),
        (trained.checkpoint, "is a file"),
        (leaves, "among"),
    ]:
        assert message in phytolab("export", trained.folder, "--out", out, fails=True).output


def test_a_network_that_onnx_cannot_express_gets_a_clear_error():
    class Exotic(torch.nn.Module):
        mean = std = torch.ones(3)
        head = torch.nn.Identity()

        def embed(self, pixels):
            return torch.special.bessel_j0(pixels.float())

    with pytest.raises(UserError, match="cannot convert this network"):
        graphs.float_graph(Exotic(), 8)


@pytest.mark.slow
def test_a_run_that_was_scored_on_altered_copies_exports(phytolab, exported, tiny, leaves, tmp_path):
    run = Run(tmp_path / "run")
    phytolab("train", *tiny, "protocol=paper", f"data.root={leaves}", f"output_dir={run.folder}")
    assert "scores are **optimistic**" in card(exported(run, "--precision", "float"))


def test_an_ensemble_with_views_exports_and_its_rms_pooling_is_not_quantised():
    member = {"family": "mobilenet", "name": "small", "stages": [[1, 8, 1, 2]], "pooling": "rms"}
    pair = Architecture(
        family="ensemble", name="pair", pretrained=False, views=4, members={"a": member, "b": member}
    )
    torch.manual_seed(0)
    network = build(pair, 3, 32)
    pixels = np.random.default_rng(0).integers(256, size=(8, 32, 32, 3), dtype=np.uint8)
    expected = infer(network, pixels[:1])[1]

    plain = graphs.float_graph(network, 32)
    assert b"BatchNormalization" not in plain  # between int8 layers, it would triple the time
    for graph, tolerance in (plain, 1e-4), (graphs.int8_graph(plain, pixels), 0.05):
        (found,) = open_session(graph).run(["embeddings"], {"pixels": pixels[:1]})
        assert np.linalg.norm(found - expected) < tolerance * np.linalg.norm(expected)
        assert len(np.unique(found)) > 0.9 * len(np.unique(expected))
