"""`predict --explain`: heat maps, the nearest training photos, and where they are put."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from torch import nn

from phytolab.data.demo import draw_leaf
from phytolab.deploy.predictor import Predictor
from phytolab.models.architecture import Architecture
from phytolab.models.builder import build
from phytolab.models.evidence import evidence
from phytolab.models.network import Backbone, Ensemble, Network

SIDE, RADIUS = 96, 7


@pytest.fixture(scope="module")
def photos(leaves):
    return sorted(leaves.glob("*/*"))[::50]


def plant(path, number, lesion=None):
    """A healthy leaf, with a lesion whose middle is at this height and width."""
    pixels = np.array(draw_leaf({}, SIDE, np.random.default_rng(number)))
    if lesion is not None:
        y, x = np.ogrid[:SIDE, :SIDE]
        pixels[np.hypot(y - lesion[0], x - lesion[1]) < RADIUS] = 255, 30, 200
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)
    return path


def brightest(heat, photo):
    """Where the map on a picture peaks, in the planted photo's pixels."""
    grey = np.asarray(Image.open(photo), float).mean(axis=2)
    glow = np.asarray(Image.open(heat), float).mean(axis=2) - grey / 2
    return np.argwhere(glow > 0.9 * glow.max()).mean(axis=0) * SIDE / len(glow)


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    root, random = tmp_path_factory.mktemp("planted"), np.random.default_rng(0)
    for number in range(30):
        plant(root / "healthy" / f"{number}.png", number)
        plant(root / "spotted" / f"{number}.png", 100 + number, random.integers(RADIUS, SIDE - RADIUS, 2))
    return root


@pytest.mark.parametrize(
    "kind", ["train", *(pytest.param(kind, marks=pytest.mark.slow) for kind in ("fit", "fuse", "bundle"))]
)
def test_the_map_finds_a_planted_lesion(phytolab, tiny, tiny_fit, planted, tmp_path, kind):
    settings = [f"data.root={planted}", f"data.size={SIDE}", f"output_dir={(model := tmp_path / 'run')}"]
    if kind == "fit":
        phytolab("fit", *tiny_fit, *settings)
    else:
        phytolab("train", *tiny, "augment=none", "trainer.max_epochs=20", "optimizer.lr=0.02", *settings)
    if kind == "fuse":
        phytolab("fuse", f"run={model}", "logger=csv", f"output_dir={(model := tmp_path / 'fused')}")
    if kind == "bundle":
        phytolab("export", model, "--out", model := tmp_path / "bundle")
    lesions = [(18, 75), (72, 24), (48, 48), (78, 66)]
    new = [plant(tmp_path / "new" / f"{name}.png", 500 + name, place) for name, place in enumerate(lesions)]

    phytolab("predict", model, *new, "--explain", "--out", tmp_path / "p.csv")

    assert set(pd.read_csv(tmp_path / "p.csv")["predicted"]) == {"spotted"}
    for name, lesion in enumerate(lesions):
        stem = tmp_path / "p-explained" / f"{name + 1}_{name}"
        miss = np.hypot(*brightest(f"{stem}_heat.jpg", f"{stem}.jpg") - lesion)
        assert miss < 2 * RADIUS  # a circle of 7 % of the photo


class ChannelsLast(Backbone):
    output_fmt = "NHWC"

    def forward_features(self, images):
        return super().forward_features(images).permute(0, 2, 3, 1)

    def forward_head(self, feature_map):
        return feature_map.mean((1, 2))


def test_each_member_of_an_ensemble_adds_its_true_part_to_the_map():
    members = Ensemble([Backbone(nn.AvgPool2d(8)), ChannelsLast(nn.AvgPool2d(4))], 32)
    network = Network(members, classes=2, size=32, mean=[0] * 3, std=[1] * 3, dropout=0)
    network.head.weight.data = torch.eye(6)[[0, 4]]  # the first member's red, and the second's green
    pixels = np.zeros((32, 32, 3), np.uint8)
    pixels[:8, 24:, 0] = pixels[24:, :8, 1] = 255

    red, green = evidence(network, pixels, np.eye(2) - 0.5)

    assert (red[0, -1], red[-1, 0], green[0, -1], green[-1, 0]) == (0.5, -0.5, -0.5, 0.5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "name", "size", "has_gradients"),
    [
        ("timm", "test_convnext", 64, True),
        ("timm", "test_mambaout", 64, True),
        ("torchvision", "shufflenet_v2_x0_5", 64, True),
        ("timm", "test_vit", 32, False),
        ("timm", "crossvit_9_240", 240, False),
    ],
)
def test_a_map_sums_to_the_gradient_times_the_pooled_map_or_gives_way_to_windows(
    family, name, size, has_gradients
):
    network = build(Architecture(family=family, name=name, pretrained=False, dropout=0), 2, size).eval()
    nn.init.normal_(network.head.weight)
    pixels = np.random.default_rng(0).integers(256, size=(size, size, 3), dtype=np.uint8)

    maps = evidence(network, pixels, np.eye(2))

    assert (maps is not None) == has_gradients
    if has_gradients:
        found = network.feature_map(torch.tensor(pixels[None]))
        (gradient,) = torch.autograd.grad(network.head(network.pool(found))[0, 0], found)
        assert maps[0].mean() == pytest.approx((gradient * found).sum().item(), rel=0.01, abs=1e-3)


@pytest.mark.parametrize("kind", ["trained", "fused", "fitted"])
def test_the_neighbours_are_the_training_photos_of_the_most_alike_embeddings(
    request, phytolab, tmp_path, kind
):
    run, new = request.getfixturevalue(kind), plant(tmp_path / "new.png", 7)
    predictor, training = Predictor.load(run.folder), run.split.query("role == 'train'").set_index("path")
    vectors = predictor.embed([new, *(run.root / path for path in training.index)])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    cosines = pd.Series(vectors[1:] @ vectors[0], training.index)

    phytolab("predict", run.folder, new, "--explain", "--out", tmp_path / "p.csv")

    found = pd.read_csv(tmp_path / "p-explained" / "neighbours.csv")
    assert list(cosines[found["neighbour"]]) == pytest.approx(list(cosines.nlargest(4)), abs=0.005)
    assert list(found["label"]) == list(training["label"][found["neighbour"]])
    first = Image.open(next((tmp_path / "p-explained").glob("training_1_*"))).resize((96, 96))
    assert np.abs(np.asarray(first, int) - Image.open(run.root / found["neighbour"][0])).mean() < 4


@pytest.mark.parametrize("width", [pytest.param(1280, marks=pytest.mark.slow), 390])
def test_the_page_shows_a_map_for_each_target_and_tag_and_keeps_names_as_text(
    phytolab, trial_run, trial, browser, assert_accessible, assert_whole, tmp_path, width
):
    named = shutil.copy(trial.root / "leaf_003.jpg", tmp_path / "<img src=x> #1 100%.jpg")
    (tmp_path / "cut.jpg").write_bytes(b"no photo")
    answers = Predictor.load(trial_run.folder).predict(named).answers

    phytolab(
        "predict", trial_run.folder, named, tmp_path / "cut.jpg", "--explain", "--out", tmp_path / "p.csv"
    )

    page = browser.new_page(viewport={"width": width, "height": 900})
    page.goto((tmp_path / "p-explained" / "index.html").as_uri())
    assert page.locator("h2").all_inner_texts() == [named.as_posix()]
    tags = [f"For {tag.replace('powdery_', '<b>')}" for tag in answers["tags"].value]
    assert tags and page.locator(".maps figcaption").all_inner_texts() == [
        "The photo",
        f"For stress: {answers['stress'].text}",
        "For more severity",
        "For more percent",
        *tags,
    ]
    for caption in page.locator(".nearest figcaption").all_inner_texts():
        assert re.search(r"(stress|severity|tags): ", caption) and "powdery_mildew" not in caption
    assert page.locator("img").count() == 8 + len(tags)
    page.locator("img").last.scroll_into_view_if_needed()
    page.wait_for_function("() => [...document.images].every(image => image.naturalWidth)")
    assert_accessible(page)
    assert_whole(page)


def test_a_bundle_has_maps_and_says_that_neighbours_need_the_run(phytolab, bundle, photos, tmp_path):
    result = phytolab("predict", bundle, photos[0], "--explain", "--out", tmp_path / "p.csv")
    assert "name its run folder" in result.output
    assert "name its run folder" in (tmp_path / "p-explained" / "index.html").read_text(encoding="utf-8")
    assert len(list(tmp_path.glob("p-explained/*.jpg"))) == 2


def test_a_run_without_its_embeddings_or_its_photos_gives_what_it_can(phytolab, trained, photos, tmp_path):
    run = type(trained)(shutil.copytree(trained.folder, tmp_path / "run"))
    stored, table = run.folder / "embeddings.npz", tmp_path / "p-explained" / "neighbours.csv"

    def explain(model):
        return phytolab("predict", model, photos[1], "--explain", "--out", tmp_path / "p.csv").output

    explain(run.checkpoint)
    expected = pd.read_csv(table)
    weeded = shutil.copytree(trained.root, tmp_path / "weeded")
    (weeded / expected["neighbour"][0]).unlink()
    shutil.copy(photos[0], weeded / expected["neighbour"][1])
    run.update_status(root=str(weeded))
    assert "only named" in explain(run.folder) and len(list(table.parent.glob("training_*"))) == 2
    run.update_status(root=str(tmp_path / "gone"))
    assert "only named" in explain(run.folder)
    assert pd.read_csv(table).equals(expected) and not list(table.parent.glob("training_*"))
    stored.unlink()
    assert "has no embeddings" in explain(run.folder) and not table.exists()
    run.update_status(root=str(trained.root))
    explain(run.folder)
    assert list(pd.read_csv(table)["similarity"]) == pytest.approx(list(expected["similarity"]), abs=0.002)


def test_the_pictures_never_go_among_photos_or_over_a_users_file(
    phytolab, trained, photos, tmp_path, monkeypatch
):
    model = shutil.copytree(trained.folder, tmp_path / "runs" / "first")
    (field := tmp_path / "field").mkdir()
    photo = Path(shutil.copy(photos[0], field))

    monkeypatch.chdir(field)
    for given in ".", photo.name:
        phytolab("predict", model, given, "--explain")
    assert list(field.iterdir()) == [photo] and (tmp_path / "runs" / "explained" / "index.html").is_file()
    among_training = phytolab(
        "predict", model, photo, "--explain", "--out", trained.root / "p.csv", fails=True
    )
    assert "among the photos" in among_training.output and not list(trained.root.glob("p[.-]*"))

    monkeypatch.chdir(tmp_path)
    phytolab("predict", model, "field", "--explain")
    (mine := tmp_path / "explained" / "mine.jpg").write_bytes(b"mine")
    assert "mine.jpg exists" in phytolab("predict", model, "field", "--explain", fails=True).output
    assert mine.read_bytes() == b"mine"
