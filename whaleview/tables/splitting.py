"""Split a text file or a workbook into lines of cells."""

import codecs
import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from whaleview.base.errors import WhaleviewError, require
from whaleview.base.limits import (
    MAX_TABLE_BYTES,
    MAX_TABLE_CELLS,
    MAX_TABLE_COLUMNS,
    MAX_TABLE_ROWS,
)
from whaleview.tables.cells import unescape_formula

if TYPE_CHECKING:
    from openpyxl.worksheet.worksheet import Worksheet

Line: TypeAlias = tuple[int, list[str]]
"""A line's number in its file, and its cells."""

# In order of preference: the earlier a separator is, the less often ordinary text holds it.
SEPARATORS = "\t;,| "

_XLSX_SIGNATURE = b"PK\x03\x04"
_XLS_SIGNATURE = b"\xd0\xcf"
_EMPTY_FILES = (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_TEXT_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)")
# A quote that opens a tab-separated cell and does not close at the end of one.
_STRAY_QUOTE = re.compile(r'(?:^|[\t\r\n])"(?!(?:[^"]|"")*+"(?:[\t\r\n]|$))')
# This is added to the text, so that the last row is empty unless a quote was never closed.
_EMPTY_LINES = "\n\n\n"


def possible_splits(path: Path) -> Iterator[Iterator[Line]]:
    """Yield each way to split the file into lines: one for each separator, or each worksheet."""
    require(path.is_file(), f"There is no table at {path}.")
    _require_size(path, path.stat().st_size)
    content = path.read_bytes()
    require(
        not content.startswith(_XLS_SIGNATURE), f"{path} is an old Excel file. Save it as .xlsx."
    )
    if content.startswith(_XLSX_SIGNATURE):
        for sheet in _worksheets(path, content):
            yield _cleaned(path, _worksheet_lines(path, sheet))
    elif content not in _EMPTY_FILES:
        text = _decode(path, content)
        _require_few_enough_cells(path, text)
        text += _EMPTY_LINES
        for separator in SEPARATORS:
            yield _cleaned(path, _text_lines(path, text, separator))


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
    reader = csv.reader(
        # Unlike a StringIO for each separator, this makes no copy of a large text.
        (match[0] for match in _TEXT_LINE.finditer(text)),
        delimiter=separator,
        skipinitialspace=True,
        quoting=csv.QUOTE_NONE if is_unquoted else csv.QUOTE_MINIMAL,
    )
    line = 1  # where the next row starts; a quoted cell may span several lines
    last_row: Line = (line, [])
    try:
        for cells in reader:
            last_row = (line, cells)
            if cells:
                yield last_row
            line = reader.line_num + 1
    except csv.Error as error:
        raise WhaleviewError(f"{path}, line {line}: {error}.") from error
    line, cells = last_row
    require(not cells, f"{path}, line {line}: a quote is never closed.")


def _worksheets(path: Path, content: bytes) -> list["Worksheet"]:
    import openpyxl

    with _as_workbook_error(path):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            _require_size(path, sum(member.file_size for member in archive.infolist()))
        workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    return list(workbook.worksheets)


def _worksheet_lines(path: Path, sheet: "Worksheet") -> Iterator[Line]:
    sheet.reset_dimensions()  # some programs state them wrongly
    with _as_workbook_error(path):
        for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
            yield line, ["" if value is None else str(value) for value in values]


@contextmanager
def _as_workbook_error(path: Path) -> Iterator[None]:
    try:
        yield
    except WhaleviewError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise WhaleviewError(f"{path} cannot be read as a workbook: {error}") from error


def _cleaned(path: Path, lines: Iterable[Line]) -> Iterator[Line]:
    """Strip each cell, and leave out empty lines and the fences of a Markdown code block."""
    for line, cells in lines:
        if line > MAX_TABLE_ROWS + 1 or len(cells) > MAX_TABLE_COLUMNS:
            limits = f"{MAX_TABLE_ROWS:,} rows and {MAX_TABLE_COLUMNS:,} columns"
            raise WhaleviewError(f"{path}, line {line}: past the limit of {limits}.")
        stripped = [cell.strip() for cell in cells]
        if any(stripped) and not stripped[0].startswith("```"):
            yield line, [unescape_formula(cell) if "'" in cell else cell for cell in stripped]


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


def _require_size(path: Path, size: int) -> None:
    require(
        size <= MAX_TABLE_BYTES, f"{path} is larger than the limit of {MAX_TABLE_BYTES >> 20} MB."
    )
