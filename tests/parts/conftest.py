"""A user's file of parts, in a folder from which commands are given."""

import sys

import pytest

MINE = """
from pathlib import Path

from torch import nn

Path(__file__).with_name("imported").touch()


class Net(nn.Module):
    def __init__(self, num_classes, width=8):
        super().__init__()
        self.last = nn.Linear(width, num_classes)
        self.body = nn.Sequential(nn.Conv2d(3, width, 3, 2), nn.BatchNorm2d(width), nn.ReLU())

    def forward(self, images):
        return self.last(self.body(images).view(len(images), self.last.in_features, -1).mean(2))
"""


@pytest.fixture(scope="session")
def write_mine():
    """Writes mine.py, which leaves the file `imported` beside itself when it runs."""
    yield lambda folder, more="": (folder / "mine.py").write_text(MINE + more)
    sys.modules.pop("mine", None)


@pytest.fixture(scope="session")
def small(tiny, leaves):
    """The tiny settings without their network."""
    return [*(each for each in tiny if not each.startswith("model")), f"data.root={leaves}"]


@pytest.fixture
def no_report(monkeypatch):
    monkeypatch.setattr("phytolab.jobs.sweep.write_run_report", lambda run: run.report)
