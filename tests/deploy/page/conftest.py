"""Two sites, photos for them, and each browser in turn. Only Chromium takes part in the quick tests."""

import os
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from phones import PROGRAMS, Host, Phone
from PIL import Image

from phytolab.data.demo import draw_leaf
from phytolab.deploy.browser_runtime import PACKAGE, RUNTIME_VARIABLE
from phytolab.deploy.predictor import Predictor
from phytolab.runs import Run

BROWSERS = [pytest.param(name, marks=[pytest.mark.slow] * (name != "chromium")) for name in PROGRAMS]
TINTS = {"healthy": "green", "leaf_spot": "steelblue", "rust": "orangered"}


def draw_tinted(folder: Path, seed: int) -> list[Path]:
    """Classes that even the tiny network tells apart, but for a third of the leaves, which have no tint."""
    for place, (name, tint) in enumerate(TINTS.items()):
        (folder / name).mkdir()
        for number in range(36):
            leaf = draw_leaf({}, 96, np.random.default_rng([seed, place, number]))
            tinted = Image.blend(leaf, Image.new("RGB", leaf.size, tint), 0.35 * bool(number % 3))
            tinted.save(folder / name / f"{number}.jpg", quality=90)
    return sorted(folder.rglob("*.jpg"))


@pytest.fixture(scope="session")
def runtime():
    if not os.environ.get(RUNTIME_VARIABLE):
        pytest.skip(f"{RUNTIME_VARIABLE} does not name an unpacked copy of {PACKAGE}")
    return Path(os.environ[RUNTIME_VARIABLE])


@pytest.fixture(scope="session")
def tinted(runtime, phytolab, tiny, tmp_path_factory):
    """A run that is sure of some photos of each class, and unsure of others."""
    root, folder = tmp_path_factory.mktemp("tinted"), tmp_path_factory.mktemp("runs") / "tinted"
    draw_tinted(root, seed=0)
    longer = ("trainer.max_epochs=8", "optimizer.lr=0.02")
    phytolab("train", *tiny, *longer, f"data.root={root}", f"output_dir={folder}")
    return Run(folder)


@pytest.fixture(scope="session")
def site(exported, tinted, tmp_path_factory):
    """Of one label, with a guide. Copy it before changing it."""
    guide = tmp_path_factory.mktemp("guide") / "guide.yaml"
    examples = f"examples:\n  rust: {tinted.root / 'rust' / '1.jpg'}\n"
    guide.write_bytes(Path(__file__).with_name("guide.yaml").read_bytes() + examples.encode())
    return exported(tinted, "--web", "--precision", "float", "--guide", guide)


@pytest.fixture(scope="session")
def trial_site(runtime, trial_bundle):
    """Of every kind of target, without a guide."""
    return trial_bundle


@pytest.fixture(scope="session", params=BROWSERS)
def phone(request, runtime, tmp_path_factory):
    with Phone(request.param, tmp_path_factory.mktemp("profile")) as phone:
        yield phone


@pytest.fixture
def host():
    with ExitStack() as stack:

        def start(folder: Path) -> Host:
            stack.callback((started := Host(folder)).stop)
            return started

        yield start


@pytest.fixture(scope="session")
def photos(site, tmp_path_factory):
    """New leaves by what `predict` says of them: a class where it is confident, and else its verdict."""
    folder = tmp_path_factory.mktemp("field")
    answers = Predictor.load(site).predict_many(draw_tinted(folder, seed=1))
    found = defaultdict(list)
    for path, prediction in sorted(answers, key=lambda each: -each[1].confidence):
        found[prediction.label if prediction.verdict == "confident" else prediction.verdict].append(path)
    with Image.open(found["rust"][0]) as leaf:
        leaf.point(lambda level: level // 20).save(dark := folder / "dark.png")
    return {**found, "unsure": found["unsure"][::-1], "dark": [dark]}
