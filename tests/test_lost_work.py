"""No command replaces a user's edits, or a good page with a worse one."""

import shutil
import subprocess
import sys
from pathlib import Path
from signal import SIGKILL

import pandas as pd
import pytest

from phytolab.deploy.provenance import locate_photos
from phytolab.output.scratch import scratch_in
from phytolab.runs import Run

STORED = Path(__file__).with_name("stored") / "0.3.0"
KILLED_WRITER = """
import os, pathlib, signal, sys
from phytolab.output import files
with files.whole(pathlib.Path(sys.argv[1])) as scratch:
    scratch.write_text("half")
    os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.fixture
def release(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "release"))


def add_note(path):
    with path.open("a", encoding="utf-8") as file:
        file.write("checked in the field\n")
    return path.read_bytes()


def pictures(run):
    return run.report.read_bytes().count(b"data:image/jpeg")


@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("predict trained-bundle photos --out out/[a].csv", "[a].csv"),
        ("evaluate trained-bundle photos --out out", "predictions.csv"),
        ("audit photos --out out", "audit.html"),
        ("report . --out out", "summary.csv"),
    ],
)
def test_an_output_is_replaced_until_somebody_edits_it(phytolab, release, command, file):
    shutil.rmtree("fused")
    for _ in range(2):
        phytolab(*command.split())
    edited = add_note(path := Path("out", file))
    assert f"{file} exists" in phytolab(*command.split(), fails=True).output
    assert path.read_bytes() == edited
    assert not list(Path("out").glob("earlier*"))


def test_a_table_without_checksums_is_never_replaced(phytolab, release):
    before = (table := Path("predictions/trained.csv")).read_bytes()
    phytolab("predict", "trained-bundle", "photos", "--out", table, fails=True)
    assert table.read_bytes() == before


@pytest.mark.slow
def test_a_sweep_ends_with_a_summary_whatever_became_of_the_last_one(phytolab, tiny, release):
    command, sweep = ("train", "-m", *tiny, "data.root=photos", "output_dir=grid"), Path("grid")
    phytolab(*command, "seed=0")
    (sweep / ".summary.sha256").unlink()  # 0.3.0 wrote none
    edited = add_note(sweep / "summary.csv")

    phytolab(*command, "seed=0")
    assert (sweep / "earlier-1/summary.csv").read_bytes() == edited
    assert len(pd.read_csv(sweep / "summary.csv")) == 1

    edited = add_note(sweep / "summary.csv")
    phytolab(*command, "seed=0,1")
    assert (sweep / "summary.csv").read_bytes() == edited
    assert len(pd.read_csv(sweep / "summary-2/summary-runs.csv")) == 2


def test_a_report_keeps_its_pictures_and_never_shows_other_photos(phytolab, tiny, release):
    phytolab("train", *tiny, "data.root=photos", "output_dir=run")
    page, shown = (run := Run(Path("run"))).report.read_bytes(), pictures(run)
    Path("photos").rename("moved")
    assert "--photos" in phytolab("report", "run").output
    assert run.report.read_bytes() == page

    run.report.unlink()
    shutil.copy("moved/healthy/healthy_000.jpg", "moved/mosaic/taken_later.jpg")
    phytolab("report", "run", "--photos", "moved")
    assert pictures(run) == shown > 0

    shutil.copy("moved/healthy/healthy_000.jpg", "moved/mosaic/mosaic_000.jpg")
    assert "have changed" in phytolab("report", "run", "--photos", "moved", fails=True).output


def test_an_archives_photos_are_found_again_after_the_cache_has_dropped_them(phytolab, tiny, release):
    phytolab("train", *tiny, f"data.root={shutil.make_archive('set', 'zip', 'photos')}", "output_dir=run")
    shutil.rmtree(unpacked := locate_photos(run := Run(Path("run"))))
    assert locate_photos(run) == unpacked
    assert unpacked.is_dir()


def test_what_a_killed_process_left_is_cleared_and_a_living_ones_work_is_not(phytolab, release):
    killed = subprocess.run([sys.executable, "-c", KILLED_WRITER, "out/other.csv"], check=False)
    assert killed.returncode == -SIGKILL
    Path("out/.partial-0123abcd-table.csv").write_text("as 0.3.0 left them")
    with scratch_in(Path("elsewhere")) as living:
        for folder in "out", "elsewhere":
            phytolab("predict", "trained-bundle", "photos", "--out", f"{folder}/table.csv")
        assert living.is_dir()
    assert not list(Path().rglob(".partial*"))
