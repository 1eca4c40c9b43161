"""Workbooks. The two readers of .xlsx must agree, since one previews what the other imports."""

import contextlib
import datetime
import random

import openpyxl
import pytest
import xlwt

from whaleview import WhaleviewError
from whaleview.tables import workbooks

TEXTS = {
    "007": "007",
    20210301170020: "20210301170020",
    2.0: "2",
    0.1: "0.1",
    True: "True",
    "#N/A": "#N/A",
    datetime.datetime(2021, 3, 1): "2021-03-01 00:00:00",
    datetime.datetime(2021, 3, 1, 17, 0, 20, 250_000): "2021-03-01 17:00:20.250000",
    datetime.time(0, 1, 2, 500_000): "00:01:02.500000",
    datetime.timedelta(minutes=3): "0:03:00",
}


@pytest.mark.parametrize("read", [workbooks.xlsx_sheets, workbooks.streamed_xlsx_sheets])
@pytest.mark.parametrize("counts_from_1904", [False, True])
def test_each_kind_of_cell_has_its_text_and_its_row(read, counts_from_1904, tmp_path):
    book = openpyxl.Workbook()
    if counts_from_1904:
        book.epoch = openpyxl.utils.datetime.CALENDAR_MAC_1904
    for row, value in enumerate(TEXTS, 3):
        book.active.cell(row, 2, value)
    book.create_sheet("Empty")
    book.save(tmp_path / "t.xlsx")
    found = {
        name: [(line, "".join(cells)) for line, cells in lines if any(cells)]
        for name, lines in read(tmp_path / "t.xlsx")
    }
    assert found == {"Sheet": list(enumerate(TEXTS.values(), 3)), "Empty": []}


@pytest.mark.parametrize("name", ["t.xls", "t.xlsx"])
def test_a_damaged_workbook_gives_lines_or_a_message(name, tmp_path):
    path = tmp_path / name
    book = xlwt.Workbook() if name == "t.xls" else openpyxl.Workbook()
    write = book.add_sheet("s").write if name == "t.xls" else book.active.cell
    for row in range(1, 30):
        write(row, 1, f"{row}.wav")
        write(row, 2, row / 7)
    book.save(path)
    read = workbooks.xls_sheets if name == "t.xls" else workbooks.xlsx_sheets
    whole = path.read_bytes()
    rng = random.Random(0)
    read_count = 0
    for _ in range(300):
        damaged = bytearray(whole)
        for _ in range(3):
            damaged[rng.randrange(8, len(whole))] = rng.randrange(256)
        path.write_bytes(damaged[: rng.choice([None, None, len(whole) // 2])])
        with contextlib.suppress(WhaleviewError):
            read_count += any(list(lines) for _, lines in read(path))
    assert 0 < read_count < 300
