import csv
import os

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phytolab.errors import UserError
from phytolab.output import files
from phytolab.runs import Run, open_run


@given(st.text("=+-@'\t a1"))
def test_a_cell_is_never_a_formula_and_reads_back_as_it_was(text):
    assert not files.as_cell(text).startswith(tuple("=+-@\t"))
    assert files.from_cell(files.as_cell(text)) == text


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(tmp_path):
    def rows():
        yield ["new"]
        raise OSError("disk full")

    files.write_csv(path := tmp_path / "table.csv", ["name"], [["old"]])
    with pytest.raises(OSError, match="disk full"):
        files.write_csv(path, ["name"], rows())
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text().split() == ["name", "old"]


def test_names_in_a_runs_tables_stay_text(tmp_path):
    names = ["NA", "None", "01", "1e3", "=1+1", "-5", 'é, "x"']
    run = Run(tmp_path)
    run.write_table("split", pd.DataFrame({"path": names, "label": names}))
    assert list(run.split["label"]) == names
    with (tmp_path / "split.csv").open(encoding="utf-8-sig") as file:
        assert list(csv.reader(file))[5] == ["'=1+1", "'=1+1"]


def test_a_run_from_a_newer_release_is_refused(tmp_path):
    Run(tmp_path).update_status(state="done", format=99)
    with pytest.raises(UserError, match="Upgrade phytolab"):
        open_run(tmp_path)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_only_an_ordinary_file_is_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(UserError, match="not an ordinary file"):
        files.write_text(pipe, "x")
    assert pipe.is_fifo()


def test_a_negative_truth_stays_a_number(tmp_path):
    rows = [["-1.5", "-1.5"], ["-", "-1+A1"]]
    files.write_csv(path := tmp_path / "table.csv", ["label", "true_potential"], rows)

    assert path.read_text().split()[1:] == ["'-1.5,-1.5", "'-,'-1+A1"]
