"""No class name ends a command under an ASCII locale, as on many clusters and in bare containers."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from phytolab.runs import Run

ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
NAMES = {"healthy": "健康", "mosaic": "mosaïque", "powdery_mildew": "oídio 🍂"}


def python(*arguments):
    result = subprocess.run([sys.executable, *arguments], env=os.environ | ASCII, capture_output=True)
    assert result.returncode == 0, result.stderr.decode(errors="replace")
    return result.stdout


@pytest.mark.slow
def test_class_folders_in_any_script_are_trained_on_and_printed(tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for old, new in NAMES.items():
        shutil.copytree(Path(__file__).with_name("stored") / "0.3.0/photos" / old, Path("photos", new))

    printed = python("-m", "phytolab", "train", *tiny, "data.root=photos", "output_dir=run")
    assert Run(Path("run")).metrics["classes"] == sorted(NAMES.values())
    assert "健康".encode() in printed
