"""LaTeX from a template, with users' text kept as text."""

import unicodedata
from pathlib import Path
from typing import Any

import jinja2

from phytolab.output import files
from phytolab.output.wording import FILTERS

BEGIN = "\\begin{document}"
ESCAPES = str.maketrans(
    {
        **{letter: f"\\{letter}" for letter in "#$%&_{}"},
        **{letter: f"{{{letter}}}" for letter in "[]*"},  # after a line break they would start its option
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "`": r"\textasciigrave{}",
        "\N{NO-BREAK SPACE}": "~",
        "\N{GREEK SMALL LETTER ALPHA}": r"$\alpha$",
    }
)


def write_latex(path: Path, template: str, **context: Any) -> None:
    """Render one of `templates/`, where ((* *)) holds a statement and ((( ))) a value, which is escaped."""
    loader = jinja2.PackageLoader("phytolab.reports")
    environment = jinja2.Environment(
        *("((*", "*))", "(((", ")))", "((=", "=))"),
        loader=loader,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=escape,
    )
    environment.filters.update(FILTERS)
    text = environment.get_template(template).render(context)
    files.write_text(path, text.replace(BEGIN, _stand_ins(text) + BEGIN))


def escape(value: object) -> str:
    text = unicodedata.normalize("NFC", str(value)).translate(ESCAPES).replace("--", "-{}-")
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _stand_ins(text: str) -> str:
    """pdfLaTeX stops at a letter it lacks, so it gets the code point. XeLaTeX and LuaLaTeX get the letter."""
    return "".join(
        f"\\standin{{{letter}}}{{{ord(letter):04X}}}\n" for letter in sorted(set(text)) if ord(letter) > 127
    )
