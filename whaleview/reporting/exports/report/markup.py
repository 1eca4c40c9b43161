"""Building HTML in which every plain text is escaped."""

import base64
from collections.abc import Iterable, Sequence
from datetime import date
from html import escape
from typing import TypeAlias


class Html(str):
    """Markup. Any other text is escaped wherever it is put."""


Cell: TypeAlias = str | int | float


def joined(parts: Iterable[str]) -> Html:
    """Join texts and markup."""
    return Html("".join(part if isinstance(part, Html) else escape(part) for part in parts))


def element(tag: str, *children: str, **attributes: object) -> Html:
    """Return an element. In an attribute's name, "_" is "-", and is dropped at the end."""
    opening = tag + "".join(
        f' {name.rstrip("_").replace("_", "-")}="{escape(str(value))}"'
        for name, value in attributes.items()
    )
    return Html(
        f"<{opening}>" if tag in ("img", "br") else f"<{opening}>{joined(children)}</{tag}>"
    )


def section(title: str, *children: str, level: int = 2) -> Html:
    """Return a section under a heading, or nothing if it would be empty."""
    if not any(children):
        return Html()
    return element("section", element(f"h{level}", title), *children, "\n")


def paragraphs(*texts: str) -> Html:
    return joined(element("p", text) for text in texts if text)


def table(
    header: Sequence[str], groups: Sequence[Sequence[Sequence[Cell]]], caption: str = ""
) -> Html:
    """Return a table with these groups of rows, or nothing if there are no rows.

    The first cell of each row is its heading. Columns of numbers are set to the right.
    """
    rows = [row for group in groups for row in group]
    if not rows:
        return Html()
    styles = [
        {"class_": "number"} if any(not isinstance(cell, str) for cell in column) else {}
        for column in zip(*rows, strict=True)
    ]

    def line(cells: Sequence[Cell], tag: str) -> Html:
        tags = ["th", *[tag] * (len(cells) - 1)]
        columns = zip(tags, map(_cell_text, cells), styles, strict=True)
        return element("tr", *(element(name, text, **style) for name, text, style in columns))

    parts = [element("caption", caption)] if caption else []
    if header:
        parts.append(element("thead", line(header, "th")))
    parts += [element("tbody", *(line(row, "td") for row in group)) for group in groups if group]
    return element("table", *parts)


def data_address(content: bytes, media_type: str) -> str:
    """Return an address that holds a picture itself."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def date_text(day: date) -> str:
    return f"{day.day} {day:%b} {day.year}"


def period_text(first: date, last: date) -> str:
    return date_text(first) if first == last else f"{date_text(first)} to {date_text(last)}"


def listed(texts: Sequence[str]) -> str:
    """Join texts as a sentence does, with "and" before the last."""
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def _cell_text(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:,.1f}" if cell >= 10 else f"{cell:.2f}"
    return f"{cell:,}" if isinstance(cell, int) else cell
