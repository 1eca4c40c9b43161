"""Split a text file into lines of cells, and tidy the lines of any table."""

import codecs
import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TypeAlias

from whaleview.base.errors import WhaleviewError, require
from whaleview.base.limits import (
    MAX_TABLE_BYTES,
    MAX_TABLE_CELLS,
    MAX_TABLE_COLUMNS,
    MAX_TABLE_ROWS,
)
from whaleview.tables.cells import unescape_formula

Line: TypeAlias = tuple[int, list[str]]
"""A line's number in its file, and its cells."""

# In order of preference: the earlier a separator is, the less often ordinary text holds it.
SEPARATORS = "\t;,| "

_EMPTY_FILES = (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_TEXT_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)")
# A quote that opens a tab-separated cell and does not close at the end of one.
_STRAY_QUOTE = re.compile(r'(?:^|[\t\r\n])"(?!(?:[^"]|"")*+"(?:[\t\r\n]|$))')
# This is added to the text, so that a quote that is never closed shows at the last cell's end.
_EMPTY_LINES = "\n\n\n"


def text_splits(path: Path, max_bytes: int | None = None) -> list[Iterator[Line]]:
    """Return the file's lines for each separator. With `max_bytes`, they stop near there."""
    with path.open("rb") as file:
        content = file.read(max_bytes)
        is_cut = bool(file.read(1))
    if content in _EMPTY_FILES:
        return []
    if is_cut:
        content = _whole_lines(content)
    text = _decode(path, content)
    _require_few_enough_cells(path, text)
    text += _EMPTY_LINES
    return [_text_lines(path, text, separator) for separator in SEPARATORS]


def _whole_lines(content: bytes) -> bytes:
    """Cut the start of a file at a line's end, so that no character is cut in two."""
    length = max(content.rfind(b"\n"), content.rfind(b"\r"))
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        length -= length % 2
    return content[:length]


def _decode(path: Path, content: bytes) -> str:
    from bs4 import UnicodeDammit

    # It obeys a byte-order mark, which marks UTF-16, and otherwise tries these in order.
    decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    if decoded.unicode_markup is None or decoded.contains_replacement_characters:
        raise WhaleviewError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252.")
    # Some programs add a second byte-order mark, or pad the end of the file.
    return decoded.unicode_markup.lstrip("\ufeff").rstrip("\x1a\0")


def _text_lines(path: Path, text: str, separator: str) -> Iterator[Line]:
    # Programs that write tabs do not quote, so there a stray quote is an ordinary character.
    is_unquoted = separator == "\t" and '"' in text and _STRAY_QUOTE.search(text)
    read_plain = partial(csv.reader, delimiter=separator, skipinitialspace=True, quotechar=None)
    read = read_plain if is_unquoted else partial(read_plain, quotechar='"')
    # Unlike a StringIO for each separator, this makes no copy of a large text.
    unread = (match[0] for match in _TEXT_LINE.finditer(text))
    to_read_again: deque[str] = deque()
    of_row: list[str] = []  # a quoted cell may span several lines

    def lines() -> Iterator[str]:
        while one := to_read_again.popleft() if to_read_again else next(unread, ""):
            of_row.append(one)
            yield one

    line = 1
    reader = read(lines())
    while True:
        try:
            cells = next(reader, None)
        except csv.Error as error:
            require(len(of_row) > 1, f"{path}, line {line}: {error}.")
            cells = []
        if cells is None:
            return
        if len(of_row) > 1 and _has_stray_quote(of_row, cells, separator):
            to_read_again.extendleft(reversed(of_row[1:]))
            del of_row[1:]
            cells = of_row[0].split(separator)
            reader = read(lines())
        yield line, cells
        line += len(of_row)
        of_row.clear()


def _has_stray_quote(lines: list[str], cells: list[str], separator: str) -> bool:
    """Return whether a quote was never closed, or only by another stray one some rows later."""
    if not cells or cells[-1].endswith(_EMPTY_LINES):
        return True
    first, *later = (one.count(separator) for one in lines if one.strip())
    # The later lines of a true note have fewer separators than a whole row.
    row_count = sum(count >= first for count in later)
    return len(cells) <= first + 1 and first > 0 and 2 * row_count > len(later)


def cleaned(path: Path, lines: Iterable[Line]) -> Iterator[Line]:
    """Strip each cell, and leave out empty lines and the fences of a Markdown code block."""
    cell_count = 0
    for line, cells in lines:
        cell_count += len(cells)
        is_too_wide = len(cells) > MAX_TABLE_COLUMNS
        if line > MAX_TABLE_ROWS + 1 or is_too_wide or cell_count > MAX_TABLE_CELLS:
            limits = f"{MAX_TABLE_ROWS:,} rows, {MAX_TABLE_COLUMNS:,} columns"
            limits += f" and {MAX_TABLE_CELLS:,} cells"
            raise WhaleviewError(f"{path}, line {line}: past the limit of {limits}.")
        stripped = list(map(str.strip, cells))
        text = "".join(stripped)
        if text and not text.startswith("```"):
            yield line, list(map(unescape_formula, stripped)) if "'" in text else stripped


def _require_few_enough_cells(path: Path, text: str) -> None:
    row_count = max(text.count("\n"), text.count("\r"))
    require(
        row_count <= MAX_TABLE_ROWS + 1,
        f"{path} has more rows than the limit of {MAX_TABLE_ROWS:,}.",
    )
    cell_count = max(text.count(separator) for separator in SEPARATORS)
    require(
        cell_count <= MAX_TABLE_CELLS,
        f"{path} has more cells than the limit of {MAX_TABLE_CELLS:,}.",
    )


def require_size(path: Path, size: int, limit: int = MAX_TABLE_BYTES) -> None:
    require(size <= limit, f"{path} is larger than the limit of {limit >> 20:,} MB.")
