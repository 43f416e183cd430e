"""A table, saved as CSV and as LaTeX."""

import csv
import io

import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from phytolab.output.files import from_cell
from phytolab.output.wording import number, percent
from phytolab.reports.latex import Section, document
from phytolab.reports.tables import Cell, Column, Table

NAMES = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=12)


def test_each_figure_is_a_number_in_a_column_of_its_own():
    rows = [
        ["1,000", Cell("-2.5", "± 0.3"), "-4.0 to 1,200.5", "12,345", percent(0.5)],
        ["b to c", "n/a", "", "7", "< 0.001"],
    ]
    table = Table(
        "t", "", ["Name", Column("Gap", "sd"), "Interval", "Photos", "Other"], rows, optimistic=True
    )

    assert list(csv.reader(io.StringIO(table.csv))) == [
        ["Name", "Gap", "Gap, sd", "Interval, low", "Interval, high", "Photos", "Other", "Optimistic"],
        ["1,000", "-2.5", "0.3", "-4.0", "1200.5", "12345", "50.0%", "True"],
        ["b to c", "", "", "", "", "7", "< 0.001", "True"],
    ]


@settings(max_examples=50)
@given(NAMES | st.sampled_from(["=1+1", "-2", "@a", "+b", "'=c"]), st.floats(-1e9, 1e9))
def test_any_name_comes_back_and_none_is_a_formula(name, value):
    text = Table("t", "", [name, "Value"], [[name, number(value, 2)]]).csv

    (heading, _), (cell, _) = csv.reader(io.StringIO(text, newline=""))
    assert from_cell(heading) == from_cell(cell) == name
    assert not cell.startswith(("=", "+", "-", "@"))
    assert abs(pd.read_csv(io.StringIO(text, newline="")).iloc[0, -1] - value) < 0.006


def test_awkward_names_stay_text_and_long_or_wide_tables_fit_the_page(compile_latex):
    names = [r"\input{/nowhere}", "[1] 白粉病 ą", "*a & b_c 5% #1 $ ^ ~", "a\n\nb", "dir/" * 60]
    figures = [Cell("100.0", "100.0 to 100.0")] * 5
    rows = [[name, *figures] for name in names]
    long = Table("long", " ".join(names[:4]), ["File", *["Macro specificity %"] * 5], rows * 20)
    wide = Table("wide", "", ["File", *names[:4], "F1"], rows)

    source = document([Section(names[2], names[:4], [long, wide])])

    assert "nowhere" not in compile_latex(source)
    assert source.count(r"\begin{longtable}") == source.count(r"\begin{table}") == 1
