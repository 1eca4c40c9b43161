"""Read the sheets of an Excel workbook, new or old, as lines of cells."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from whaleview.base.errors import WhaleviewError
from whaleview.base.limits import MAX_UNPACKED_WORKBOOK_BYTES
from whaleview.tables.splitting import Line, require_size

XLSX_SIGNATURE = b"PK\x03\x04"
XLS_SIGNATURE = b"\xd0\xcf"


def xlsx_sheets(path: Path) -> Iterator[tuple[str, Iterator[Line]]]:
    """Yield each sheet's name and lines. Formulas are not run; their last results are read."""
    import openpyxl

    # From memory, so that the file is not held open against Excel.
    content = io.BytesIO(path.read_bytes())
    with _as_workbook_error(path):
        with zipfile.ZipFile(content) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        require_size(path, unpacked, MAX_UNPACKED_WORKBOOK_BYTES)
        workbook = openpyxl.load_workbook(content, read_only=True, data_only=True)
    for sheet in workbook.worksheets:
        sheet.reset_dimensions()  # some programs state them wrongly
        yield sheet.title, _lines(path, sheet.iter_rows(values_only=True))


def xls_sheets(path: Path) -> Iterator[tuple[str, Iterator[Line]]]:
    """Yield each sheet's name and lines, from a workbook of Excel 2003 or earlier."""
    import xlrd

    with _as_workbook_error(path):
        workbook = xlrd.open_workbook(
            file_contents=path.read_bytes(), logfile=io.StringIO(), ragged_rows=True
        )

    def value_of(cell: Any) -> object:
        if cell.ctype == xlrd.XL_CELL_DATE:
            time = xlrd.xldate_as_datetime(cell.value, workbook.datemode)
            return time if cell.value >= 1 else time.time()
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code[cell.value]
        # This format has no integers, and a file may be named by one.
        is_whole = cell.ctype == xlrd.XL_CELL_NUMBER and cell.value.is_integer()
        return int(cell.value) if is_whole else cell.value

    for sheet in workbook.sheets():
        yield sheet.name, _lines(path, (map(value_of, row) for row in sheet.get_rows()))


def _lines(path: Path, rows: Any) -> Iterator[Line]:
    with _as_workbook_error(path):
        for line, values in enumerate(rows, 1):
            yield line, ["" if value is None else str(value) for value in values]


@contextmanager
def _as_workbook_error(path: Path) -> Iterator[None]:
    try:
        yield
    except WhaleviewError:
        raise
    except Exception as error:  # both libraries pass on whatever their parsers raise
        raise WhaleviewError(f"{path} cannot be read as a workbook: {error}") from error
