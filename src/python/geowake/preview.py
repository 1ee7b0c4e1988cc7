"""A table's first rows, for a terminal or a notebook."""

from __future__ import annotations

from . import _native

_ROWS = 10
_COLUMNS = 20
_WIDTH = 60
_MORE = "..."


def _cut(cell: str) -> str:
    return cell if len(cell) <= _WIDTH else cell[: _WIDTH - len(_MORE)] + _MORE


def _lines(table: _native.Handle) -> list[list[str]]:
    """The header, and then the rows."""
    count, cells = _native.head(table, _ROWS)
    shown, rest = min(count, _COLUMNS), [_MORE] if count > _COLUMNS else []
    lines = [[*map(_cut, cells[at : at + shown]), *rest] for at in range(0, len(cells), count)]
    if _native.rows(table) > _ROWS:
        lines.append([_MORE] * len(lines[0]))
    return lines


def as_text(table: _native.Handle, title: str) -> str:
    lines = _lines(table)
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    rows = ("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
    return "\n".join([f"<{title}>", *rows])


def as_html(table: _native.Handle, title: str) -> str:
    from html import escape

    def row(tag: str, cells: list[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

    header, *rows = _lines(table)
    # The classes keep MathJax from taking users' text between dollar signs for a formula.
    return (
        f'<table class="tex2jax_ignore mathjax_ignore"><caption>{escape(title)}</caption>'
        f"<thead>{row('th', header)}</thead>"
        f"<tbody>{''.join(row('td', cells) for cells in rows)}</tbody></table>"
    )
