"""The list's columns, its order, its search and its menu."""

import shutil

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel

import whaleview
from whaleview.gui.dialogs.files import FileDialogs
from whaleview.gui.views.clip_columns import ListColumn
from whaleview.review import visible


def headings(app):
    view = app.settle().workspace.clip_list
    assert view.horizontalHeader().length() <= view.viewport().width()
    return [column.name.lower() for column in ListColumn if not view.isColumnHidden(column)]


def sort(app, column):
    app.workspace.clip_list.horizontalHeader().sectionClicked.emit(ListColumn[column.upper()])
    return app.settle()


def found(app, text):
    app.session.queue.search(text)
    return app.rows


def right_click(app, position):
    view = app.workspace.clip_list
    point = view.visualRect(view.model().index(position, ListColumn.LABEL)).center()
    QTest.mouseClick(view.viewport(), Qt.MouseButton.RightButton, pos=point)
    if QApplication.activePopupWidget() is None:
        event = QContextMenuEvent(QContextMenuEvent.Reason.Mouse, point, view.mapToGlobal(point))
        QApplication.sendEvent(view.viewport(), event)
    menu = QApplication.activePopupWidget()
    menu.close()
    app.settle()
    return {action.text().partition("\t")[0]: action for action in menu.actions()}


def test_a_season_is_listed_by_date_time_site_and_class(season, launch):
    season.window.close()
    with whaleview.Store.open(season.store.path) as store, store.changing() as contents:
        whaleview.set_details(contents, "B", {"day_zone": "America/New_York"})
    app = launch(store.path).settle()
    assert headings(app) == ["date", "time", "site", "label", "class", "score"]
    assert app.workspace.clip_list.width() <= 410
    columns = [app.listed(column) for column in ("date", "time", "site", "class")]
    rows = list(zip(*columns, strict=True))
    assert rows[6] == ("2020-03-02", "00:00:20", "A", "up-call")
    assert rows[7] == ("2020-02-29", "19:00:10", "B", "up-call")
    assert "".join(sort(app, "date").listed("site")) == "ABABABABAAA"
    assert "".join(sort(sort(app, "site"), "site").listed("site")) == "BBBBAAAAAAA"
    assert app.listed("time", 2) == ["19:00:40", "19:00:30"]
    app.press("End").settle().press("2")
    assert sort(app, "class").listed("class", 2) == ["→ ship", "up-call"]
    app.press("Ctrl+B")
    assert set(app.listed("class")) == {""} and app.rows == sorted(app.rows)
    assert all(app.listed("time"))


def test_clips_with_no_time_have_no_such_columns_and_keep_their_names(app, season, clips):
    assert headings(app) == ["name", "label", "score"]
    season.do("add_folder", clips).session.queue.go(11)
    assert season.listed("date", 12)[10:] == ["2020-03-01", "synthetic001.wav"]
    assert season.workspace.clip_list.columnSpan(11, ListColumn.DATE) == 3
    assert season.workspace.clip_list.columnSpan(10, ListColumn.DATE) == 1
    view = season.press("End").settle().workspace.clip_list
    assert view.rowAt(0) > 11 and view.columnSpan(50, ListColumn.DATE) == 3


@pytest.mark.parametrize("few_clips", [0, 100])
def test_short_clips_are_dated_by_their_names(launch, clips, tmp_path, monkeypatch, few_clips):
    monkeypatch.setattr("whaleview.review.clip_places.FEW_CLIPS", few_clips)
    (folder := tmp_path / "dated").mkdir()
    for name in ("x_20210102_030405.wav", "x_20210101_235959.wav"):
        shutil.copy(clips / "synthetic001.wav", folder / name)
    app = launch(folder).settle()
    app.window.resize(1920, 1040)
    assert headings(app) == ["name", "date", "time", "site", "label", "score"]
    assert app.listed("time") == ["23:59:59", "03:04:05"] and app.listed("site") == ["x", "x"]


def test_an_imported_label_does_not_look_like_a_verdict(app):
    def panel():
        return [label.text() for label in app.workspace.details.findChildren(QLabel)]

    assert app.listed("label", 1) == ["(yes)"]
    assert {"(up-call)", "Imported; no verdict yet"} <= set(panel())
    app.press("Y", "Up")
    assert app.listed("label", 1) == ["✓ yes"]
    assert {"up-call", "✓ Verdict by tester"} <= set(panel())


def test_search_covers_notes_unless_blind_mode_hides_them(launch, clips, tmp_path):
    table = tmp_path / "notes.csv"
    table.write_text("clip_name,label,Comment,boat\nsynthetic005.wav,1,Très faint,none\n", "utf-8")
    app = launch(clips, tables=[table], is_settled=True).settle()
    app.session.editor.write_note(1, "maybe two, FAINT")
    app.session.editor.write_note(2, "faint")
    app.session.editor.write_note(2, "loud")
    assert found(app, "faint") == [1, 4] and found(app, "TRÈS") == [4]
    assert found(app, "none") == found(app, "Comment") == []
    found(app, "faint")
    assert app.press("Ctrl+B").rows == []


def test_search_finds_waiting_detections_by_class(season):
    season.press("N")
    assert found(season, "right whale") == list(range(1, 11))


def test_the_menu_is_about_the_clip_that_was_clicked(season):
    season.press("N")
    entries = right_click(season, 1)
    entries["It is this instead"].menu().actions()[0].trigger()
    assert season.listed("class", 2) == ["", "→ humpback"]
    right_click(season, 5)["Possible"].trigger()
    assert season.store.clips.label[5] == 2
    right_click(season, 8)["Show in Recordings"].trigger()
    browser = season.settle().session.browser
    assert browser.is_shown and browser.timeline.name == "B"
    assert browser.start_s <= 20 < browser.end_s


def test_a_verdict_describes_the_next_clip_once(app, monkeypatch):
    rows = []
    describe = visible.describe_clip
    monkeypatch.setattr(
        visible, "describe_clip", lambda *given: rows.append(given[3]) or describe(*given)
    )
    app.press("Y")
    assert rows == [1]


def test_a_verdict_has_the_same_mark_in_the_list_as_in_recordings(season):
    season.choose("all").press("Y").settle().press("N").settle().press("U").settle()
    assert season.listed("label", 3) == ["✓ yes", "✗ no", "? possible"]


def test_an_export_suggests_a_name_that_says_what_it_holds(season, monkeypatch):
    suggested = []
    monkeypatch.setattr(FileDialogs, "ask_new_file", lambda _, __, name: suggested.append(name))
    for kind in ("csv", "history"):
        season.window.file_menu.export(kind)
    assert suggested == ["clips.csv", "history.csv"]
