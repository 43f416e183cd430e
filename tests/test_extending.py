"""The examples of docs/extending.md are short, and run as they are written, on a tiny network."""

import re
import shlex
from pathlib import Path

import pytest

from phytolab.runs import find_runs

PAGE = (Path(__file__).parents[1] / "docs" / "extending.md").read_text(encoding="utf-8")
SECTIONS = {text.partition("\n")[0]: text for text in PAGE.split("\n## ") if "```" in text}
SHORTER = {"search.trials=20": "search.trials=2", "fold=0,1,2": "fold=0,1"}


@pytest.mark.parametrize("title", SECTIONS)
@pytest.mark.slow
def test_an_example_runs(phytolab, tiny, leaves, tmp_path, monkeypatch, title):
    monkeypatch.setattr("phytolab.jobs.sweep.write_run_report", lambda run: run.report)
    monkeypatch.chdir(tmp_path)
    commands, *files = re.findall(r"```\w+\n(.*?)```", SECTIONS[title], re.DOTALL)
    assert len("".join([commands, *files]).splitlines()) <= 10
    for text in files:
        path = Path(text.partition("\n")[0].removeprefix("# "))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    for number, line in enumerate(commands.replace("\\\n", "").splitlines()):
        _, *words = (SHORTER.get(word, word).replace("PHOTOS", str(leaves)) for word in shlex.split(line))
        own = tuple(group for group in ("model", "logger") if f" {group}" in line)
        small = [setting for setting in tiny if not setting.startswith(own)]
        phytolab(*words, *small, "data.size=32", "trainer.max_epochs=1", f"output_dir=run{number}")
        runs = find_runs([Path(f"run{number}")])
        assert runs and all(run.done for run in runs)
        assert all("head_norm" in run.history for run in runs if "WeightNorm" in line)
