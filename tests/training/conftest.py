from itertools import count

import pytest

from phytolab.runs import Run


@pytest.fixture
def train(phytolab, tiny, leaves, tmp_path, monkeypatch):
    """Trains the tiny network through the command. The report, which has tests of its own, is left out."""
    monkeypatch.setattr("phytolab.jobs.sweep.write_run_report", lambda run: run.report)
    numbers = count()

    def command(*overrides, fails=False):
        run = Run(tmp_path / f"run{next(numbers)}")
        phytolab("train", *tiny, f"data.root={leaves}", f"output_dir={run.folder}", *overrides, fails=fails)
        return run

    return command
