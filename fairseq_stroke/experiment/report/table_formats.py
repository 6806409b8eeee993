"""A table as plain text, Markdown or LaTeX. Users' text stays text in each."""

import re
import textwrap
from collections.abc import Callable

from tabulate import tabulate

from fairseq_stroke.experiment.report.tables import BETTER_MARK, WORSE_MARK, Table

TERMINAL_WIDTH = 100

_MARKDOWN_SPECIAL = re.compile(r"([\\|`*<>\[\]&$~]|\b_|_\b)")
_LATEX_ESCAPES = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    # A row must not start with [ or *, which the preceding \\ would take as its argument.
    **{character: f"{{{character}}}" for character in "[*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "\u00a0": "~",
    "–": "--",
    "±": r"$\pm$",
    BETTER_MARK: r"$^{\dagger}$",
    WORSE_MARK: r"$^{\ddagger}$",
}
# Printable ASCII, and the accented letters that pdfLaTeX typesets without a font package.
_LATEX_SUPPORTED = re.compile("[ -~À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿ]")


def format_plain(table: Table) -> str:
    """Return `table` for a terminal."""
    caption = textwrap.fill(table.caption, TERMINAL_WIDTH)
    return f"{_format_grid(table, 'simple', str)}\n{caption}".rstrip()


def format_markdown(table: Table) -> str:
    """Return `table` as a Markdown pipe table."""

    def escape_text(text: str) -> str:
        return _MARKDOWN_SPECIAL.sub(r"\\\1", text)

    return f"{_format_grid(table, 'pipe', escape_text)}\n\n{escape_text(table.caption)}".rstrip()


def format_latex(table: Table) -> str:
    """Return `table` as a LaTeX float, which pdfLaTeX compiles with the booktabs package."""
    header, *rows = (
        " & ".join(map(_escape_latex, row)) + r" \\" for row in (table.header, *table.rows)
    )
    caption = [rf"\caption{{{_escape_latex(table.caption)}}}"] if table.caption else []
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs}. With graphicx, a wide table is scaled to fit.",
            r"\begin{table}\centering\providecommand{\resizebox}[3]{#3}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
            r"\end{tabular}}",
            *caption,
            r"\end{table}",
        ]
    )


def _escape_latex(text: str) -> str:
    def escape_character(character: str) -> str:
        fallback = character if _LATEX_SUPPORTED.match(character) else f"U+{ord(character):04X}"
        return _LATEX_ESCAPES.get(character, fallback)

    # The two hyphens of a flag would become a dash, and a minus sign would become a hyphen.
    escaped = "-{}-".join("".join(map(escape_character, part)) for part in text.split("--"))
    return re.sub(r"(?<![^ (~])-(?=\d)", "$-$", escaped)


def _format_grid(table: Table, style: str, escape_text: Callable[[str], str]) -> str:
    header, *rows = (list(map(escape_text, row)) for row in (table.header, *table.rows))
    alignments = ["left"] + ["right"] * (len(header) - 1)
    return tabulate(rows, header, style, disable_numparse=True, colalign=alignments)
