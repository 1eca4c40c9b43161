"""How soon the window shows the preview of a large table, in a large store."""

import gc
import os
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

from PySide6.QtWidgets import QApplication

import whaleview
from tests.benchmarks import large_season
from tests.benchmarks.measure import line, shown
from tests.benchmarks.tables import write_workbook
from tests.gui.driver import Driver
from tests.gui.screen import virtual_screen
from whaleview.gui.dialogs.table_preview.dialog import TablePreviewDialog

HEADER = ("file", "start", "end", "label")


def run(row_count=1_000_000, files_a_site=large_season.FILES_A_SITE):
    scratch = Path(tempfile.mkdtemp())
    audio = scratch / "audio"
    large_season.write_audio(audio, files_a_site)
    with whaleview.Store.create(scratch / "season.h5") as store:
        whaleview.import_files(store, [audio])
    names = [large_season.file_path(audio, "North", index).name for index in range(files_a_site)]

    def rows():
        for number in range(row_count):
            start_s = 2.9 * (number % 100)
            yield names[number // 100 % len(names)], start_s, start_s + 1.1, "Eg"

    tables = {
        "CSV": write_csv(scratch / "table.csv", rows()),
        "SQLite": write_database(scratch / "table.sqlite3", rows()),
        ".xlsx": write_workbook(scratch / "table.xlsx", HEADER, rows()),
    }
    with virtual_screen() as screen:
        os.environ.update(screen)
        application = QApplication([])
        gc.disable()
        app = Driver([whaleview.load_model()], setattr, scratch / "season.h5").settle()
        line(f"{row_count:,} rows, {3 * files_a_site:,} recordings", "On screen", "Rows", "Boxes")
        for title, table in tables.items():
            line(title, *map(shown, preview_seconds(app, table)))
        app.destroy()
        del application


def preview_seconds(app, table):
    """From choosing a table until its preview is on screen, has its rows, and has its boxes."""
    app.answers.append(table)
    began = time.perf_counter()
    app.actions["add_table"].trigger()
    dialog = app.window.findChild(TablePreviewDialog)
    seconds = []
    for is_there in (dialog.isVisible, dialog.rows.isVisible, lambda: dialog.boxes.pictures):
        while not is_there():
            assert time.perf_counter() - began < 300, app.notices
            time.sleep(0.001)
            QApplication.processEvents()
        dialog.repaint()
        seconds.append(time.perf_counter() - began)
    dialog.reject()
    app.settle()
    return seconds


def write_csv(path, rows):
    with path.open("w") as file:
        file.writelines(",".join(map(str, row)) + "\n" for row in (HEADER, *rows))
    return path


def write_database(path, rows):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(f"CREATE TABLE calls ({', '.join(HEADER)})")
        database.executemany("INSERT INTO calls VALUES (?, ?, ?, ?)", rows)
    return path
