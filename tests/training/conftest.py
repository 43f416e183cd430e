from itertools import count

import pandas as pd
import pytest

from phytolab.runs import Run
from phytolab.training.classifier import Classifier


@pytest.fixture
def train(phytolab, tiny, leaves, tmp_path, monkeypatch):
    """Trains the tiny network through the command. The report, which has tests of its own, is left out."""
    monkeypatch.setattr("phytolab.jobs.sweep.write_run_report", lambda run: run.report)
    numbers = count()

    def command(*overrides, fails=False, into=None):
        run = into or Run(tmp_path / f"run{next(numbers)}")
        where = (f"data.root={leaves}", f"output_dir={run.folder}")
        command.output = phytolab("train", *tiny, *where, *overrides, fails=fails).output
        return run

    return command


@pytest.fixture
def interrupted(train, monkeypatch):
    """A run that ran out of memory after some epochs."""

    def command(*overrides, after):
        start = Classifier.on_train_epoch_start

        def start_or_fail(module):
            if module.current_epoch == after:
                raise MemoryError
            start(module)

        with monkeypatch.context() as patch:
            patch.setattr(Classifier, "on_train_epoch_start", start_or_fail)
            run = train(*overrides, fails=True)
        assert len(run.history) == after
        return run

    return command


@pytest.fixture
def assert_same_outcome():
    def check(run, other):
        pd.testing.assert_frame_equal(run.predictions, other.predictions, check_exact=True)
        curves = [each.history.drop(columns="seconds") for each in (run, other)]
        pd.testing.assert_frame_equal(*curves, check_exact=True)

    return check
