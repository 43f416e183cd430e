"""What Windows and macOS do otherwise, simulated."""

import codecs
import importlib.util
import shlex
import sys
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phytolab.output import files
from phytolab.output.commands import command_line, shell_word
from phytolab.output.destinations import Occupied, single_file


@given(st.lists(st.text(" '\"$*\\=[],aé")))
@pytest.mark.skipif(sys.platform == "win32", reason="for POSIX shells")
def test_a_printed_command_reads_back_word_for_word(words):
    assert shlex.split(command_line(words)) == words


@pytest.mark.parametrize(
    ("word", "typed"),
    [
        (r"data.root=C:\photos", r"data.root=C:\photos"),
        (r"data.root=C:\My photos", r'"data.root=C:\My photos"'),
        ("C:\\My photos\\", '"C:\\My photos\\\\"'),  # a backslash before a quote would escape it
        ("fold=0,1", '"fold=0,1"'),  # to PowerShell a bare comma makes a list
        ("a&b", '"a&b"'),
        ('say "x"', '"say ""x"""'),
        ("", '""'),
    ],
)
def test_on_windows_it_has_the_quotes_that_cmd_and_powershell_share(monkeypatch, word, typed):
    monkeypatch.setattr(sys, "platform", "win32")
    assert shell_word(word) == typed


@pytest.mark.parametrize("name", ["rust", "roya común", "जंग"])
def test_a_table_tells_excel_its_encoding_only_where_that_matters(tmp_path, name):
    files.write_csv(path := tmp_path / "table.csv", ["label"], [[name]])
    assert path.read_bytes().startswith(codecs.BOM_UTF8) != name.isascii()
    assert pd.read_csv(path).to_dict("list") == {"label": [name]}


def test_results_outlive_a_table_that_excel_holds_open(tmp_path, monkeypatch):
    def write(text):
        with single_file(table).writing() as folder:
            (folder / table.name).write_text(text)

    def held(path, **options):
        if path == table:
            raise PermissionError(13, "The file is being used by another process", str(path))
        unlink(path, **options)

    table, unlink = tmp_path / "predictions.csv", Path.unlink
    write("old")
    with monkeypatch.context() as patch, pytest.raises(Occupied, match=r"open in another program.*newer-1"):
        patch.setattr(Path, "unlink", held)
        write("new")
    assert (table.read_text(), (tmp_path / "newer-1" / table.name).read_text()) == ("old", "new")
    write("once it is closed")
    assert table.read_text() == "once it is closed"


@pytest.mark.parametrize(
    ("system", "gpu", "mirror", "reachable", "asks_uv", "said"),
    [
        ("linux", False, False, True, True, ""),
        ("linux", False, False, False, True, "5 GB of CUDA"),
        ("linux", False, True, True, False, "5 GB of CUDA"),
        ("linux", True, False, True, False, ""),
        ("win32", True, False, True, True, ""),
        ("win32", True, False, False, True, "GPU idle"),
        ("win32", False, False, True, False, ""),
        ("darwin", False, False, True, False, ""),
    ],
)
def test_the_install_fits_torch_to_the_machine_or_says_that_it_cannot(
    monkeypatch, capsys, system, gpu, mirror, reachable, asks_uv, said
):
    def call(program, *_):
        called.append(program)
        if program == "uv" and not reachable:
            sys.exit(2)

    spec, called = importlib.util.spec_from_file_location("make", Path(__file__).parents[1] / "make.py"), []
    spec.loader.exec_module(make := importlib.util.module_from_spec(spec))
    monkeypatch.setattr(make, "call", call)
    monkeypatch.setattr(make, "has_own_index", lambda: mirror)
    monkeypatch.setattr("shutil.which", lambda _: gpu)
    monkeypatch.setattr(sys, "platform", system)
    make.install_fitting_torch()
    output = capsys.readouterr().out
    assert (("uv" in called), bool(output), said in output) == (asks_uv, bool(said), True)
