"""Convert between values and the text of a table's cells, and write cells to a file."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TextIO
from unicodedata import normalize

import numpy as np

from whaleview.base.arrays import Array, Floats
from whaleview.base.writing import check_output, replacing

# A spreadsheet would run text that starts like this. An apostrophe before it keeps it text.
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
# Digits in groups of three. A comma or a point separates groups only if the other one follows it,
# because "1,250" alone is how half the world writes 1.25.
_GROUPED_NUMBER = re.compile(
    r"[+-]?[1-9]\d{0,2}(?:(?:([ '’])\d{3})+(?:[.,]\d+)?|(?:(,)\d{3})+\.\d+|(?:(\.)\d{3})+,\d+)"
)
# The mark in such a number may be a decimal mark or a thousands separator.
_UNCLEAR_NUMBER = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(?: s| Hz)?")
_LAST_MARK = re.compile(r"([.,])\d+[^.,]*$")


def number(text: str) -> float:
    """Parse a number with a decimal point or comma. Return NaN for any other text."""
    text = normalize("NFKC", text).replace("\u2212", "-")
    text = text.removesuffix(" s").removesuffix(" Hz")
    if grouped := _GROUPED_NUMBER.fullmatch(text):
        text = text.replace(grouped[1] or grouped[2] or grouped[3], "")
    text = text.replace(",", ".")
    value = float(text) if _NUMBER.fullmatch(text) else math.nan
    return value if math.isfinite(value) else math.nan


def numbers(texts: Array) -> Floats:
    """Apply `number` to a column of texts."""
    try:
        # Python would read "20210301_050020" as one number.
        if not np.any(np.strings.find(texts, "_") >= 0):
            values = np.where(texts == "", "nan", texts).astype(float)
            return np.where(np.isfinite(values), values, np.nan)
    except ValueError:
        pass
    return np.fromiter(map(lru_cache(4096)(number), texts.tolist()), float, len(texts))


def unclear_number(columns: Sequence[Array]) -> tuple[int, str] | None:
    """Return the row and text of a number like 1,800 among others with a decimal point, and so on.

    Without such evidence it is read as a decimal, since programs often write three decimals.
    """
    if not all(any(np.any(np.strings.find(one, mark) >= 0) for one in columns) for mark in ",."):
        return None
    decimal_marks = set()
    unclear = []
    for column in columns:
        for row, text in enumerate(column.tolist()):
            if match := _UNCLEAR_NUMBER.fullmatch(text):
                unclear.append((row, text, match[1]))
            elif match := _LAST_MARK.search(text):
                decimal_marks.add(match[1])
    found = ((row, text) for row, text, mark in unclear if mark not in decimal_marks)
    return min(found, default=None) if decimal_marks else None


def write_cells(
    path: Path, rows: Iterable[Sequence[object]], separator: str = ",", for_excel: bool = False
) -> None:
    """Write a table as UTF-8, whole or not at all. NaN and None become empty cells.

    Excel knows UTF-8 only by a byte order mark, which some programs take for part of the header.
    """
    check_output(path)
    encoding = "utf-8-sig" if for_excel else "utf-8"
    with (
        replacing(path) as temporary,
        temporary.open("w", encoding=encoding, errors="backslashreplace", newline="") as file,
    ):
        if separator == "\t":
            file.writelines(map(_unquoted_line, rows))
        else:
            write_csv(file, rows, separator)


def write_csv(
    file: TextIO, rows: Iterable[Sequence[object]], separator: str = ",", line_end: str = "\r\n"
) -> None:
    """Write a table to a file that is open, with its cells as `write_cells` has them."""
    writer = csv.writer(file, delimiter=separator, lineterminator=line_end)
    writer.writerows(map(_as_text, row) for row in rows)


def tab_separated(rows: Iterable[Sequence[object]]) -> str:
    """Return a table as text for a spreadsheet's clipboard, with no cell that it would run."""
    text = io.StringIO()
    # Quoting keeps a cell that starts with a quotation mark from being read as what is inside it.
    write_csv(text, rows, "\t", "\n")
    return text.getvalue()


def unescape_formula(text: str) -> str:
    """Remove the apostrophe that `write_cells` puts before text that looks like a formula."""
    if text.startswith("'") and _FORMULA.match(text):
        return text[1:]
    return text


def _unquoted_line(row: Sequence[object]) -> str:
    # Raven and Audacity have no quoting, so a cell cannot hold a tab or a line break.
    cells = [re.sub(r"[\t\r\n]", " ", _as_text(value)) for value in row]
    return "\t".join(cells) + "\n"


def _as_text(value: object) -> str:
    if isinstance(value, float):
        return "" if math.isnan(value) else str(value)
    if isinstance(value, str):
        looks_like_formula = _FORMULA.match(value) and not _NUMBER.fullmatch(value)
        return f"'{value}" if looks_like_formula else value
    return "" if value is None else str(value)
