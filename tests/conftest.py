"""The command, a few small photo sets and runs, and a process cut off from the user's own settings."""

import io
import os
from contextlib import nullcontext, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from matplotlib.figure import Figure

from phytolab import cli
from phytolab.data.demo import draw_demo, draw_leaf
from phytolab.data.target import Amount, Grade, Label, Tags, Targets
from phytolab.evaluation.calibration import softmax
from phytolab.runs import Run

pytest_plugins = ["browsers"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).parents[2] / "shared" / "data"
BLANK_CHART = b'<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>'
TINY = (
    "model=mobilechilinet",
    "model.stages=[[1,8,1,2],[3,16,1,2]]",
    "model.head_channels=48",
    "data.size=48",
    "data.batch_size=16",
    "trainer.max_epochs=2",
    "trainer.accelerator=cpu",
    "logger=csv",
)
# Small backbones with random weights, whose features still tell drawn leaves apart.
TINY_FIT = (
    "model.pretrained=false",
    "model.members.tokens.name=test_vit",
    "model.members.tokens.depths=[1,2]",
    "model.members.maps.name=test_efficientnet_gn",
    "model.members.maps.depths=[4]",
    "blend.patch_head.width=16",
    "blend.patch_head.batch_size=8",
    "blend.tuned_head.network.stages=[[1,8,1,2],[2,8,1,2]]",
    "blend.tuned_head.network.frozen_stages=1",
    "blend.tuned_head.batch_size=4",
    "data.size=[32,48]",
    "logger=csv",
)


@dataclass(frozen=True)
class Result:
    code: int
    output: str


@dataclass(frozen=True)
class Trial:
    """`table` is the label table as text, with each target's truth column too."""

    root: Path
    table: pd.DataFrame
    targets = Targets(
        (
            Label(("mosaic", "none", "powdery_mildew"), "stress"),
            Grade(("none", "low", "high"), "severity"),
            Amount((), "percent"),
            Tags(("mosaic", "powdery_mildew"), "tags"),
        )
    )

    def keys(self, *kinds):
        """The overrides that read these kinds of target, or all four."""
        roles = {
            "label": ["data.columns.label=stress"],
            "grade": ["data.columns.grade=severity", "data.grades=[none,low,high]"],
            "amount": ["data.columns.amount=percent"],
            "tags": ["data.columns.tags=[mosaic,powdery_mildew]"],
        }
        chosen = [key for kind in kinds or roles for key in roles[kind]]
        return (f"data.root={self.root}", f"data.labels={self.root / 'scores.csv'}", *chosen)


@pytest.fixture(scope="session", autouse=True)
def _private_environment(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as environment:
        for name in [name for name in os.environ if name.startswith("WANDB_")] + ["PHYTOLAB_DEBUG"]:
            environment.delenv(name, raising=False)
        for name in ("PHYTOLAB_CACHE", "WANDB_CACHE_DIR", "WANDB_CONFIG_DIR", "WANDB_DATA_DIR", "NETRC"):
            environment.setenv(name, str(home / name.lower()))
        environment.setenv("WANDB_MODE", "offline")
        environment.setenv("WANDB_ERROR_REPORTING", "false")
        yield


@pytest.fixture(scope="session")
def phytolab():
    """Runs a command line in this process. It must succeed, or fail if `fails` is set.

    Rendering charts takes as long as a tiny training, so a job's are blank unless `charts` is set.
    """

    def command(*arguments, fails=False, charts=False):
        blank = not charts and arguments[0] in ("train", "fuse", "fit")
        drawing = patch.object(Figure, "savefig", lambda _, file, **__: file.write(BLANK_CHART))
        with (
            drawing if blank else nullcontext(),
            redirect_stdout(output := io.StringIO()),
            redirect_stderr(output),
        ):
            code = cli.run([str(argument) for argument in arguments])
        assert (code != 0) == fails, output.getvalue()
        return Result(code, output.getvalue())

    return command


@pytest.fixture(scope="session")
def tiny():
    """The overrides of a network that trains in a fraction of a second."""
    return TINY


@pytest.fixture(scope="session")
def leaves(tmp_path_factory):
    """Five class folders of 24 drawn leaves. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("photos") / "leaves"
    draw_demo(folder, per_class=24, size=96)
    return folder


@pytest.fixture(scope="session")
def trial(tmp_path_factory):
    """120 drawn leaves from three farms, with every kind of target and some empty cells. Don't change it."""
    root, rows = tmp_path_factory.mktemp("photos") / "trial", []
    root.mkdir()
    diseases = ("mosaic", "powdery_mildew")
    for number in range(120):
        rng = np.random.default_rng([1, number])
        found = ((), diseases[:1], diseases[1:], diseases)[number % 4]
        severities = {name: rng.uniform(0.5, 1) for name in found}
        draw_leaf(severities, 96, rng).save(root / f"leaf_{number:03}.jpg", quality=90)
        percent = 30 * sum(severities.values())
        rows.append(
            {
                "image": f"leaf_{number:03}.jpg",
                "stress": "" if number % 17 == 5 else (*found, "none")[0],
                "severity": "" if number % 13 == 6 else ("none", "low", "high")[len(found)],
                "percent": "" if number % 11 == 7 else f"{percent:.1f}",
                **{name: "" if number % 19 == 8 else str(int(name in found)) for name in diseases},
                "farm": ("north", "river", "hill")[number % 3],
            }
        )
    table = pd.DataFrame(rows)
    table.to_csv(root / "scores.csv", index=False)
    tags = [
        ";".join(name for name in diseases if row[name] == "1") or "healthy" if row["mosaic"] else ""
        for row in rows
    ]
    truths = table[["stress", "severity", "percent"]].assign(tags=tags).add_prefix("true_")
    return Trial(root, table.join(truths))


@pytest.fixture(scope="session")
def trained(phytolab, leaves, tmp_path_factory):
    """A finished run of the tiny network, trained for long enough to beat chance."""
    folder = tmp_path_factory.mktemp("runs") / "trained"
    longer = ("trainer.max_epochs=15", "optimizer.lr=0.02")
    phytolab("train", *TINY, *longer, f"data.root={leaves}", f"output_dir={folder}", charts=True)
    return Run(folder)


@pytest.fixture(scope="session")
def trial_run(phytolab, trial, tmp_path_factory):
    """A finished run of the tiny network on all the targets of `trial`."""
    folder = tmp_path_factory.mktemp("runs") / "trial_run"
    longer = ("trainer.max_epochs=20", "optimizer.lr=0.02", "trainer.monitor=val_score")
    shown = "data.display_names={powdery_mildew: <b>mildew}"
    phytolab("train", *TINY, *longer, *trial.keys(), shown, f"output_dir={folder}")
    return Run(folder)


@pytest.fixture(scope="session")
def fused(phytolab, trained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "fused"
    phytolab("fuse", f"run={trained.folder}", "logger=csv", f"output_dir={folder}")
    return Run(folder)


@pytest.fixture(scope="session")
def tiny_fit():
    return TINY_FIT


@pytest.fixture(scope="session")
def fitted(phytolab, leaves, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "fitted"
    phytolab("fit", *TINY_FIT, f"data.root={leaves}", f"output_dir={folder}")
    return Run(folder)


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the real photo sets are not beside the checkout")
    return SHARED


@pytest.fixture(scope="session")
def all_kinds() -> Targets:
    return Targets(
        (
            Label(("miner", "phoma", "rust"), "stress", {"miner": "Leaf miner"}),
            Grade(("0", "1", "2", "3"), "severity", {"0": "none", "1": "low"}),
            Amount((), "area"),
            Tags(("scab", "rot", "mildew"), "tags", {"rot": "Black <rot> & co"}),
        )
    )


@pytest.fixture(scope="session")
def answered(all_kinds):
    """Makes a predictions table for all kinds, in groups of three, with a tenth of each truth unknown."""
    stress, severity, _, tags = all_kinds

    def make(photos: int, seed: int = 0, noise: float = 1.0) -> pd.DataFrame:
        truths, random, rows = np.random.default_rng(0), np.random.default_rng(seed + 1), np.arange(photos)
        table = {"path": [f"{row}.jpg" for row in rows], "label": "leaf", "group": (rows // 3).astype(str)}
        table |= {"fold": 0, "verdict": random.choice(["confident", "unsure"], photos)}
        for target in stress, severity:
            names, places = np.array(target.classes, object), np.arange(len(target.classes))
            truth = truths.choice(places, photos)
            chances = softmax(-np.abs(random.normal(truth, 0.5 * noise)[:, None] - places), 0.4)
            table[target.truth_column] = names[truth]
            table[target.column("predicted")] = names[chances.argmax(axis=1)]
            table[target.column("confidence")] = chances.max(axis=1)
            table |= dict(zip(target.probability_columns, chances.T, strict=True))
        guess = random.normal(0.9 * (area := truths.gamma(3, 6, photos).round(1)), 4 * noise)
        table |= {"true_area": area.astype(str), "predicted_area": guess}
        table |= {"low_area": guess - 7, "high_area": guess + 7}
        present = truths.random((photos, 3)) < (0.5, 0.3, 0.2)
        table["true_tags"] = [";".join(np.array(tags.classes)[row]) or "healthy" for row in present]
        for tag, chance in zip(
            tags.classes, tags.expect(random.normal(4 * present - 2, 1.5 * noise)).T, strict=True
        ):
            table |= {f"predicted_{tag}": (chance > 0.4).astype(int), f"p_{tag}": chance.round(2)}
        for target in all_kinds:
            table[target.truth_column] = np.where(truths.random(photos) < 0.1, "", table[target.truth_column])
        return pd.DataFrame(table)

    return make
