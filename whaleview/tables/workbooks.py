"""Read the sheets of an Excel workbook, new or old, as lines of cells.

Formulas are not run; their last results are read.
"""

import datetime
import io
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum

from whaleview.base.errors import WhaleviewError
from whaleview.base.limits import MAX_UNPACKED_WORKBOOK_BYTES
from whaleview.tables.splitting import Line, require_size

XLSX_SIGNATURE = b"PK\x03\x04"
XLS_SIGNATURE = b"\xd0\xcf"


def xlsx_sheets(path: Path) -> Iterator[tuple[str, Iterator[Line]]]:
    """Yield each sheet's name and lines. A sheet is parsed whole before its first line is given."""
    with _as_workbook_error(path):
        workbook = CalamineWorkbook.from_filelike(_content(path))
        for one in workbook.sheets_metadata:
            if one.typ == SheetTypeEnum.WorkSheet:
                sheet = workbook.get_sheet_by_name(one.name, load_merged_cells=False)
                yield one.name, _lines(path, sheet.iter_rows(preserve_errors=True))


def streamed_xlsx_sheets(path: Path) -> Iterator[tuple[str, Iterator[Line]]]:
    """Like `xlsx_sheets`, but the first lines come at once, and all take ten times as long."""
    import openpyxl

    with _as_workbook_error(path):
        workbook = openpyxl.load_workbook(_content(path), read_only=True, data_only=True)
    for sheet in workbook.worksheets:
        sheet.reset_dimensions()  # some programs state them wrongly
        yield sheet.title, _lines(path, sheet.iter_rows(values_only=True))


def xls_sheets(path: Path) -> Iterator[tuple[str, Iterator[Line]]]:
    """Yield each sheet's name and lines, from a workbook of Excel 2003 or earlier."""
    import xlrd  # calamine can take gigabytes, or panic, on a damaged file of this format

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
        return cell.value

    for sheet in workbook.sheets():
        yield sheet.name, _lines(path, (map(value_of, row) for row in sheet.get_rows()))


def _content(path: Path) -> io.BytesIO:
    """Read the file into memory, so that it is not held open against Excel."""
    content = path.read_bytes()
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    require_size(path, unpacked, MAX_UNPACKED_WORKBOOK_BYTES)
    return io.BytesIO(content)


def _lines(path: Path, rows: Iterable[Iterable[object]]) -> Iterator[Line]:
    with _as_workbook_error(path):
        for line, values in enumerate(rows, 1):
            yield line, [value if isinstance(value, str) else _text(value) for value in values]


def _text(value: object) -> str:
    if isinstance(value, float):  # Excel has no integers, and a file may be named by one
        return repr(value).removesuffix(".0")
    if isinstance(value, CellError):
        return value.value
    if type(value) is datetime.date:  # calamine gives a date-time at midnight as this
        return f"{value} 00:00:00"
    return "" if value is None else str(value)


@contextmanager
def _as_workbook_error(path: Path) -> Iterator[None]:
    try:
        yield
    except WhaleviewError:
        raise
    except Exception as error:  # the libraries pass on whatever their parsers raise
        raise WhaleviewError(f"{path} cannot be read as a workbook: {error}") from error
