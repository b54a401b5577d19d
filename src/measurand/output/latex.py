"""A table as LaTeX that needs only the booktabs package."""

import re
from collections.abc import Iterable, Iterator

from measurand.output.numbers import UNDEFINED
from measurand.output.table import Column, Table

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # After `\\` or a rule, a bare bracket or star would be read as that command's option.
    | {character: f"{{{character}}}" for character in "[]*`"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)
_DASH_LIGATURE = re.compile(r"-(?=-)")
_EXPONENT = re.compile(r"e\+?(-?)0*(\d+)")


def latex_lines(table: Table) -> Iterator[str]:
    yield from (r"% Needs \usepackage{booktabs}", r"\begin{table}[htbp]", r"\centering")
    if table.title:
        yield rf"\caption{{{_escaped(table.title)}}}"
    yield rf"\begin{{tabular}}{{{''.join(map(_alignment, table.columns))}}}"
    yield r"\toprule"
    if table.has_groups:
        yield from _group_lines(table)
    yield _row(
        _spanning(column.header, 2) if column.errors else _escaped(column.header) for column in table.columns
    )
    yield r"\midrule"
    for row, cells in enumerate(zip(*map(_cells, table.columns), strict=True)):
        if row in table.block_starts:
            yield r"\addlinespace"
        yield _row(cells)
    yield from (r"\bottomrule", r"\end{tabular}")
    if table.legend or table.notes:
        yield r"\par\smallskip\footnotesize"
    if table.legend:
        yield rf"{_escaped(table.legend)}\par"
    for number, note in enumerate(table.notes, start=1):
        yield rf"\textsuperscript{{{number}}}{_escaped(note)}\par"
    yield r"\end{table}"


def _alignment(column: Column) -> str:
    """The errors take a column of their own, so that the estimates line up."""
    if column.errors:
        return r"r@{\ }l"
    return "r" if column.numeric else "l"


def _group_lines(table: Table) -> Iterator[str]:
    headers, rules = [], []
    used = 0
    for group, span in table.groups():
        count = sum(2 if table.columns[index].errors else 1 for index in span)
        headers.append(_spanning(group, count))
        if group:
            rules.append(rf"\cmidrule(lr){{{used + 1}-{used + count}}}")
        used += count
    yield from (_row(headers), " ".join(rules))


def _cells(column: Column) -> list[str]:
    cells = list(map(_number if column.numeric else _escaped, column.cells))
    for row, error in enumerate(column.errors):
        cells[row] += f" & {_number(error)}"
    for row, mark in enumerate(column.marks):
        if mark:
            cells[row] += rf"\textsuperscript{{{mark}}}"
    return cells


def _number(text: str) -> str:
    """In mathematics, for a true minus sign, powers of ten and infinity."""
    if not text:
        return ""
    text = _EXPONENT.sub(r"\\times10^{\1\2}", text).replace("inf", r"\infty")
    for word in (UNDEFINED, "NULL", "NaN"):
        text = text.replace(word, rf"\mbox{{{word}}}")
    return f"${text}$"


def _spanning(text: str, count: int) -> str:
    return rf"\multicolumn{{{count}}}{{c}}{{{_escaped(text)}}}"


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _escaped(text: str) -> str:
    return _DASH_LIGATURE.sub("-{}", text.translate(_ESCAPES))
