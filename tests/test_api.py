import re
import subprocess
import sys
import warnings
from pathlib import Path

import pandas as pd
import pytest

import phytolab as api
from phytolab.errors import UserError
from phytolab.runs import open_run

MANUAL = Path(__file__).parents[1] / "docs" / "python.md"


@pytest.mark.slow
def test_the_manuals_examples_run_in_order(tiny, leaves, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, target in ("photos", leaves), ("other-field", leaves), ("leaf.jpg", min(leaves.glob("*/*"))):
        Path(name).symlink_to(target)
    first, *others = re.findall(r"```python\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)
    exec(first, seen := {})
    seen["settings"] += tiny
    for example in others:
        exec(example, seen)

    assert seen["page"].is_file()
    assert open_run(seen["fused"]).config["run"] == str(seen["trained"])
    assert seen["stopping"].best_score == pytest.approx(
        open_run(seen["mine"]).history["val_loss"].min(), rel=0.05
    )
    assert seen["summary"].winner.folder.parent == seen["sweep"] == tmp_path / "runs" / "folds"
    table = pd.read_csv("predictions.csv")
    right = table["predicted"] == [Path(path).parent.name for path in table["path"]]
    assert seen["scores"]["accuracy"] == pytest.approx(right.mean())
    assert seen["result"].confidence == pytest.approx(table["confidence"][0])


def test_train_returns_the_default_folder_and_gives_the_warnings_back(tiny, leaves, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    warnings.filterwarnings("error", "the caller's own")
    folder = api.train(*tiny, f"data.root={leaves}", "trainer.max_epochs=1")
    assert list(tmp_path.glob("runs/*")) == [folder]
    with pytest.raises(UserWarning):
        warnings.warn("the caller's own", stacklevel=1)


def test_a_mistake_raises_the_commands_own_line(tmp_path):
    with pytest.raises(UserError, match=r"Did you mean optimizer\.lr"):
        api.train("optimizer.lrr=1")
    with pytest.raises(UserError, match="one of path, label"):
        api.audit(tmp_path, out=tmp_path / "audit", columns={"lable": "disease"})
    with pytest.raises(UserError, match="precision is one of"):
        api.export(tmp_path, out=tmp_path / "bundle", precision="int4")


def test_importing_the_package_needs_no_library():
    source = str(Path(api.__file__).parents[1])
    subprocess.run([sys.executable, "-S", "-c", "from phytolab import train"], cwd=source, check=True)
