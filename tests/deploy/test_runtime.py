"""Bundles in a Python that has what runtime/pyproject.toml lists, and nothing else."""

import json
import subprocess
import sys
import tomllib
from importlib.metadata import distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement

import phytolab

RUNTIME = tomllib.loads((Path(__file__).parents[2] / "runtime" / "pyproject.toml").read_text())["project"]
ALWAYS = RUNTIME["dependencies"]
ALL = [*ALWAYS, *(line for lines in RUNTIME["optional-dependencies"].values() for line in lines)]


def install(requirements, folder):
    """Link the installed packages that pip would fetch for these requirements."""
    for requirement in map(Requirement, requirements):
        if requirement.marker is None or requirement.marker.evaluate({"extra": ""}):
            found = distribution(requirement.name)
            assert found.version in requirement.specifier
            for name in {file.parts[0] for file in found.files} - {"..", "__pycache__"}:
                if not (folder / name).exists():
                    (folder / name).symlink_to(found.locate_file(name))
            install(found.requires or (), folder)


@pytest.fixture
def runtime(tmp_path):
    def create(requirements):
        (packages := tmp_path / "packages").mkdir()
        (packages / "phytolab").symlink_to(phytolab.__path__[0])
        install(requirements, packages)
        # -I and -S leave Python with its standard library alone.
        start = f"import sys; sys.path.append({str(packages)!r}); from phytolab.cli import main; main()"
        command = [sys.executable, "-I", "-S", "-c", start]
        return lambda *arguments: subprocess.run([*command, *arguments], capture_output=True, text=True)

    return create


def test_a_bundle_needs_only_the_first_few_packages_and_a_run_says_what_it_needs(
    runtime, bundle, trained, leaves, tmp_path
):
    command, photo = runtime(ALWAYS), min(leaves.glob("*/*"))
    result = command("predict", bundle, photo)
    assert (result.returncode, result.stderr) == (0, "")
    assert photo.name in result.stdout
    explained = command("predict", bundle, photo, "--explain", "--out", tmp_path / "p.csv")
    assert list(tmp_path.glob("p-explained/*_heat.jpg")), explained.stderr
    assert "needs PyTorch, which is not installed" in command("predict", trained.folder, photo).stderr


def test_every_kind_of_target_is_evaluated_with_those_few_packages(runtime, trial_bundle, trial, tmp_path):
    result = runtime(ALWAYS)("evaluate", trial_bundle, trial.root, "--out", tmp_path / "out")
    assert result.returncode == 0, result.stderr
    metrics = json.loads((tmp_path / "out" / "metrics.json").read_bytes())
    assert list(metrics["targets"]) == [target.name for target in trial.targets]


def test_a_fused_bundle_is_evaluated_without_torch(runtime, fused_bundle, fused, leaves, tmp_path):
    fused.predictions[["path", "label"]].to_excel(labels := tmp_path / "labels.xlsx", index=False)
    result = runtime(ALL)("evaluate", fused_bundle, leaves, "--labels", labels, "--out", tmp_path / "out")
    assert result.returncode == 0, result.stderr
    assert (
        json.loads((tmp_path / "out" / "metrics.json").read_bytes())["confusion"]
        == fused.metrics["confusion"]
    )
