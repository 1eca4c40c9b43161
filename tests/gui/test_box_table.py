"""The table of boxes in the Recordings workspace."""

import csv
import io

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.box_desk import box, import_table, new_store, scan, write_audio
from whaleview.inspection.measuring import measure_clips
from whaleview.review import box_measurements


@pytest.fixture
def app(launch, tmp_path):
    """Calls at 10, 45 and 100 s are detected, and a table has a no at 20 s. The page is 0 to 30."""
    audio = write_audio(tmp_path / "audio")
    with new_store(tmp_path / "review.h5", audio) as store:
        scan(store, audio)
        import_table(store, audio, (0, 20, 21.5, 0))
    app = launch(store.path).settle().do("recordings")
    app.session.browser.select(None)
    app.session.browser.show(0, 30)
    return app.settle()


def table(app):
    return app.settle().window.workspaces.recordings.table


def column_of(app, title):
    model = table(app).view.model()
    titles = [
        model.headerData(one, Qt.Orientation.Horizontal) for one in range(model.columnCount())
    ]
    return titles.index(title)


def cells(app, title):
    model = table(app).view.model()
    column = column_of(app, title)
    return [model.index(position, column).data() for position in range(model.rowCount())]


def seconds(app):
    """Return when the listed boxes start, to the nearest five seconds."""
    return (5 * np.round(table(app).listed.boxes.start_s / 5)).tolist()


def click_row(app, position, button=Qt.MouseButton.LeftButton):
    view = table(app).view
    point = view.visualRect(view.model().index(position, 0)).center()
    QTest.mouseClick(view.viewport(), button, pos=point)
    return point


def sort_by(app, title):
    header = table(app).view.horizontalHeader()
    x = header.sectionViewportPosition(column_of(app, title)) + 15
    QTest.mouseClick(header.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(x, 5))
    return app


def test_it_follows_the_page_and_tells_a_label_from_a_verdict(app):
    assert (seconds(app), cells(app, "Verdict")) == ([10, 20], ["", "(no)"])
    assert cells(app, "Date and time")[1] == "2020-03-01 23:59:50.00"
    assert table(app).view.isColumnHidden(column_of(app, "Ch."))
    assert seconds(app.press("PgDown")) == [45]
    app.session.browser.show(50, 10)
    assert table(app).advice.isVisible() and table(app).count.text() == "0 boxes"
    assert seconds(app.press("Shift+T")) == [10, 20, 45, 100]


def test_the_selection_is_shared_and_the_keys_still_work_after_a_click(app):
    click_row(app, 1)
    assert app.session.browser.selected_row == table(app).listed.boxes.rows[1]
    assert cells(app.press("Y"), "Verdict") == ["", "✓ yes"]
    assert table(app.press("Up")).view.currentIndex().row() == 0
    assert seconds(app.press("Del")) == [20]
    assert not table(app).view.selectionModel().hasSelection()
    assert seconds(app.press("Ctrl+Z")) == [10, 20]
    assert table(app).view.currentIndex().row() == 0
    assert app.window.workspaces.currentWidget() is app.window.workspaces.recordings


def test_a_row_of_the_whole_site_goes_to_its_box(app):
    click_row(app.press("Shift+T"), 3)
    assert app.session.browser.start_s < 100 < app.session.browser.end_s


def test_each_box_is_measured_once_and_again_when_it_moves(app, monkeypatch):
    rows = table(app).listed.boxes.rows
    snr_db = measure_clips(app.store, rows)["snr_db"][0]
    assert cells(app, "SNR (dB)")[0] == f"{snr_db:.1f}"
    measured = []

    def spy(store, rows, progress):
        measured.extend(rows.tolist())
        return measure_clips(store, rows, progress)

    monkeypatch.setattr(box_measurements, "measure_clips", spy)
    app.session.boxes.judge(int(rows[1]), 1)
    app.session.boxes.move(int(rows[1]), box(24, 26, 300, 400))
    assert [cells(app, title)[1] for title in ("Duration (s)", "Low (Hz)")] == ["2.00", "300.0"]
    assert 300 <= float(cells(app, "Peak (Hz)")[1]) <= 400
    assert measured == [rows[1]]


def test_sorting_by_a_measurement_takes_in_the_rows_off_screen(app):
    for start_s in np.arange(46.5, 59, 1.0):
        app.session.boxes.add(box(start_s, start_s + 0.5))
    sort_by(sort_by(app.press("Shift+T"), "SNR (dB)"), "SNR (dB)")
    assert sorted(seconds(app)[:3]) == [10, 45, 100]
    values = [float(text) for text in cells(app, "SNR (dB)") if text]
    assert values == sorted(values, reverse=True)
    assert cells(sort_by(app, "Verdict"), "Verdict")[0] == "(no)"


def test_copied_rows_are_numbers_and_text_that_no_spreadsheet_runs(app):
    with app.store.changing() as contents:
        contents.classes.extend(contents.classes.take(np.array([0])))
        contents.classes.put("name", 1, "=cmd")
        contents.classes.put("spellings", 1, "")
    app.session.boxes.classify(int(table(app).listed.boxes.rows[0]), "=cmd")

    def copied(*keys):
        app.press(*keys).settle()
        return list(csv.DictReader(io.StringIO(QGuiApplication.clipboard().text()), delimiter="\t"))

    (row,) = copied("Ctrl+C")
    assert (row["Class"], row["Verdict"]) == ("'=cmd", "yes")
    rows = copied("Shift+T", "Ctrl+Shift+C")
    assert [one["Verdict"] for one in rows] == ["yes", "no (imported)", "", ""]
    assert float(rows[3]["SNR (dB)"]) > 5


def test_blind_mode_empties_its_labels_and_scores(app):
    assert cells(app, "Prob.")[0]
    app.do("blind")
    assert cells(app, "Verdict") == cells(app, "Prob.") == ["", ""]


def test_its_menu_has_the_window_s_own_actions_for_the_row(app):
    view = table(app).view
    view.customContextMenuRequested.emit(view.visualRect(view.model().index(1, 0)).center())
    menu = QApplication.activePopupWidget()
    assert {app.actions[name] for name in ("yes", "delete_box", "copy_box")} <= set(menu.actions())
    menu.close()
    assert seconds(app.do("delete_box")) == [10]


def test_a_no_has_a_cross_and_a_new_box_counts_as_reviewed_at_once(app):
    app.session.boxes.add(box(3), 0)
    assert cells(app, "Verdict")[0] == "✗ no"
    assert app.window.status.reviewed_text.text().startswith("1 of 5 reviewed")
    app.session.detectors.set_threshold(1.0)
    assert table(app).count.text() == "2 boxes, 1 hidden"
