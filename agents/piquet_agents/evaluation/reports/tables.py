"""A table of text as Markdown, LaTeX or CSV, in each of which a user's names stay text."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from piquet_env._support.checks import printable

Rows = Sequence[Sequence[str]]  # the first has the headings
_LATEX = {each: "\\" + each for each in "#$%&_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": r"\textless{}",
    ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$", "†": r"\dag{}",
    "[": "{[}", "]": "{]}", "*": "{*}",  # at the start of a row these would belong to the line break before it
}  # fmt: skip


def _markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~#!]", r"\\\g<0>", printable(text))


def markdown(title: str, rows: Rows, note: str = "") -> str:
    headings, *body = ("| " + " | ".join(map(_markdown_text, row)) + " |" for row in rows)
    table = "\n".join([headings, "|---" * len(rows[0]) + "|", *body])
    return "\n\n".join(filter(None, [f"**{_markdown_text(title)}**", table, _markdown_text(note)])) + "\n"


def _latex_text(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", "".join(_LATEX.get(each, each) for each in printable(text)))


def latex(title: str, rows: Rows, note: str = "") -> str:
    """It needs no package."""
    headings, *body = (" & ".join(map(_latex_text, row)) + r" \\" for row in rows)
    table = [rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}", r"\hline", headings, r"\hline", *body, r"\hline"]
    caption = rf"\caption{{{_latex_text(f'{title}. {note}'.strip())}}}"
    return "\n".join([r"\begin{table}", r"\centering", caption, *table, r"\end{tabular}", r"\end{table}", ""])


def _cell(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    risky = isinstance(value, str) and (
        value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith(("\t", "\r"))
    )
    return f"'{value}" if risky else value


def csv_text(rows: Iterable[Mapping[str, Any]]) -> str:
    cells, text = [{name: _cell(value) for name, value in row.items()} for row in rows], io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(name for row in cells for name in row)))
    writer.writeheader()
    writer.writerows(cells)
    return text.getvalue()
