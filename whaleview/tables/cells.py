"""From a file to cells of text, and back."""

import csv
import io
import math
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias
from unicodedata import normalize

from whaleview.base.errors import WhaleviewError, require
from whaleview.base.files import check_output, replacing
from whaleview.base.limits import (
    MAX_TABLE_BYTES,
    MAX_TABLE_CELLS,
    MAX_TABLE_COLUMNS,
    MAX_TABLE_ROWS,
)

Line: TypeAlias = tuple[int, list[str]]
"""A line's number in its file, and its cells."""

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
SEPARATORS = "\t;,| "
# A spreadsheet would run text that starts like this. An apostrophe before it keeps it text.
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def readings(path: Path) -> Iterator[Iterator[Line]]:
    """The ways to split the file into lines of cells: each separator, or each worksheet."""
    import charset_normalizer

    require(path.is_file(), f"There is no table at {path}.")
    _require_size(path, path.stat().st_size)
    content = path.read_bytes()
    if content.startswith(b"PK\x03\x04"):
        yield from (_tidy(path, enumerate(sheet, 1)) for sheet in _sheets(path, content))
        return
    require(not content.startswith(b"\xd0\xcf"), f"{path} is an old Excel file. Save it as .xlsx.")
    fits = charset_normalizer.from_bytes(
        content, cp_isolation=ENCODINGS, threshold=10, preemptive_behaviour=False
    )
    # Its own ranking can take a few UTF-8 letters for Windows-1252, which decodes almost anything.
    text = min(fits, key=lambda fit: fit.encoding == "cp1252", default=None)
    require(text is not None, f"{path} is not text in UTF-8, UTF-16 or Windows-1252.")
    clean = str(text).lstrip("\ufeff").rstrip("\x1a\0")
    require(
        max(clean.count("\n"), clean.count("\r")) <= MAX_TABLE_ROWS + 1,
        f"{path} has more rows than the limit of {MAX_TABLE_ROWS:,}.",
    )
    cells = max(map(clean.count, SEPARATORS))
    require(
        cells <= MAX_TABLE_CELLS, f"{path} has more cells than the limit of {MAX_TABLE_CELLS:,}."
    )
    # The readings share these bytes. Two empty lines at the end show whether every quote was
    # closed.
    utf8 = clean.encode(errors="replace") + b"\n\n\n"
    for separator in SEPARATORS:
        yield _tidy(path, _split(path, utf8, separator))


def write_cells(path: Path, rows: Iterable[Sequence[object]], separator: str = ",") -> None:
    check_output(path)
    with (
        replacing(path) as temporary,
        temporary.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        if separator == "\t":
            # Raven and Audacity know no quoting, so a cell cannot hold a tab or a line break.
            lines = ("\t".join(re.sub(r"[\t\r\n]", " ", _cell(x)) for x in row) for row in rows)
            file.writelines(line + "\n" for line in lines)
        else:
            csv.writer(file, delimiter=separator).writerows(map(_cell, row) for row in rows)


def number(text: str) -> float:
    """NaN unless the text is a plain number, with a decimal point or comma."""
    text = normalize("NFKC", text).replace(",", ".").replace("\u2212", "-")
    text = text.removesuffix(" s").removesuffix(" Hz")
    return float(text) if _NUMBER.fullmatch(text) else math.nan


def _cell(value: object) -> str:
    if isinstance(value, float):
        return "" if math.isnan(value) else str(value)
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) and not _NUMBER.fullmatch(value) else value
    return "" if value is None else str(value)


def _split(path: Path, utf8: bytes, separator: str) -> Iterator[Line]:
    # Programs that write tabs do not quote, so there a lone quote is only a character.
    quoted = separator != "\t" or not re.search(
        rb'(?:^|[\t\r\n])"(?!(?:[^"]|"")*+"(?:[\t\r\n]|$))', utf8
    )
    reader = csv.reader(
        io.TextIOWrapper(io.BytesIO(utf8), "utf-8", newline=""),
        delimiter=separator,
        skipinitialspace=True,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    )
    line, cells = 0, list[str]()
    try:
        for cells in reader:
            if cells:
                yield line + 1, cells
            line = line if cells and cells[-1].endswith("\n\n\n") else reader.line_num
        require(not cells, f"{path}, line {line + 1}: a quote is never closed.")
    except csv.Error as error:
        raise WhaleviewError(f"{path}, line {line + 1}: {error}.") from error


def _sheets(path: Path, content: bytes) -> Iterator[Iterator[list[str]]]:
    import openpyxl

    def cells(sheet: openpyxl.worksheet.worksheet.Worksheet) -> Iterator[list[str]]:
        with _as_workbook_error(path):
            for row in sheet.iter_rows(values_only=True):
                yield ["" if value is None else str(value) for value in row]

    with _as_workbook_error(path):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            _require_size(path, sum(member.file_size for member in archive.infolist()))
        workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    for sheet in workbook.worksheets:
        sheet.reset_dimensions()  # some programs state them wrongly
        yield cells(sheet)


@contextmanager
def _as_workbook_error(path: Path) -> Iterator[None]:
    try:
        yield
    except WhaleviewError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise WhaleviewError(f"{path} cannot be read as a workbook: {error}") from error


def _tidy(path: Path, lines: Iterable[Line]) -> Iterator[Line]:
    for line, cells in lines:
        if line > MAX_TABLE_ROWS + 1 or len(cells) > MAX_TABLE_COLUMNS:
            limits = f"{MAX_TABLE_ROWS:,} rows and {MAX_TABLE_COLUMNS:,} columns"
            raise WhaleviewError(f"{path}, line {line}: past the limit of {limits}.")
        stripped = [cell.strip() for cell in cells]
        if any(stripped) and not stripped[0].startswith("```"):
            yield line, [x[1:] if x[:1] == "'" and _FORMULA.match(x) else x for x in stripped]


def _require_size(path: Path, size: int) -> None:
    require(
        size <= MAX_TABLE_BYTES, f"{path} is larger than the limit of {MAX_TABLE_BYTES >> 20} MB."
    )
