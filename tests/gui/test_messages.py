"""What the banner says, and for how long."""

import shutil

from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialog, QLabel, QPlainTextEdit

from tests.gui.test_deployments_dialog import fill, shown_dialog
from tests.support import with_calls, write
from whaleview import Report
from whaleview.gui.dialogs.deployments.details_page import NOAA_TITLES
from whaleview.review.messages import Message, Topic


def banner_text(app):
    labels = app.window.banner.findChildren(QLabel)
    return " | ".join(label.text() for label in labels if label.isVisible())


def move_audio(app, folder):
    folder.mkdir()
    for path in app.store.folder.glob("*.wav"):
        shutil.move(path, folder)
    return folder


def test_no_verdict_is_taken_on_missing_audio_until_it_is_found(season, tmp_path):
    app = season.choose("days")
    folder = move_audio(app, tmp_path / "drive")
    # Nothing has looked for the files yet, except the clip that comes on screen.
    for keys in (["End", "N"], ["Y"], ["U"], ["3"]):
        app.press(*keys)
        assert "audio of this clip cannot be read" in banner_text(app)
    app.do("refresh").press("Home", "Shift+Down", "Shift+Down", "N")
    assert "3 of the selected clips" in banner_text(app) and "leave its rec" in banner_text(app)
    assert not len(app.store.events)
    app.answers.append(folder)
    app.push(app.window.banner, "Find the audio…")
    assert app.notices == "Found 4 files."
    assert app.press("N").store.reviewed.any()


def test_a_selection_with_a_blank_tile_is_refused(app, clips):
    (clips / app.store.clips.name[2]).write_bytes(b"not audio")
    app.press("G").settle().press("Shift+Right", "Shift+Right", "N")
    assert "1 of the selected clips" in banner_text(app) and not len(app.store.events)
    assert app.press("Home", "N").store.reviewed[0] and "not saved" not in app.notices


def test_opening_without_the_audio_leaves_no_message_once_it_is_found(season, launch, tmp_path):
    season.window.close()
    folder = move_audio(season, tmp_path / "drive")
    app = launch(season.store.path).settle()
    assert "is missing" in app.notices
    assert app.do("relocate", folder).notices == "Found 4 files."


def test_the_newest_message_shows_and_the_others_are_counted(app):
    messages = app.window.messages
    messages.clear()
    messages.post(Message("Old.", is_error=True))
    messages.tell("Newer.")
    messages.tell("Newest.")
    assert banner_text(app) == "Newest. | 2 more messages (1 error)"
    assert banner_text(app.press("X", "X")) == "Old."
    messages.post(Message("Not saved.", is_error=True, topic=Topic.CANNOT_SAVE))
    messages.tell("Unasked.")
    assert banner_text(app).startswith("Not saved.")


def test_an_error_goes_when_its_action_is_tried_again(app, tmp_path):
    app.press("Ctrl+B").do("scan")
    app.window.messages.attempt(app.window.file_menu.export, "csv")
    assert "Blind mode" in app.notices
    app.press("Ctrl+B").answers.append(tmp_path / "out.csv")
    app.window.messages.attempt(app.window.file_menu.export, "csv")
    assert "Blind mode" not in app.settle().notices and "nothing to scan" in app.notices
    assert banner_text(app).startswith("Saved")


def test_noaa_refusal_has_the_dialogs_words_and_goes_with_the_next_export(season, tmp_path):
    app = season
    results = app.results()
    app.answers.append(tmp_path)
    app.push(results, "NOAA's files…")
    assert f"A lacks {', '.join(NOAA_TITLES.values())}." in app.notices
    assert "_code" not in app.notices and "`" not in app.notices
    app.answers.append(tmp_path / "days.csv")
    app.push(results, "Daily table…")
    assert banner_text(app) == f"Saved {tmp_path / 'days.csv'}."
    app.answers.append(tmp_path)
    app.push(results, "NOAA's files…").push(app.window.banner, "Deployments…")
    assert shown_dialog(app).isVisible()
    app.press("Escape")


def test_the_offer_of_new_sites_follows_their_zones_and_ends_with_the_scan(launch, tmp_path):
    write(tmp_path / "sea" / "x_20110505_010000.wav", with_calls([70], 130))
    app = launch(tmp_path / "sea").settle()
    assert "needs a time zone" in app.notices
    dialog = shown_dialog(app.do("deployments"))
    fill(app, dialog.details.fields["zone"], "UTC")
    fill(app, dialog.details.fields["day_zone"], "America/New_York")
    app.push(dialog, "Save")
    assert app.notices == "Found 1 site: x (1 file, 2011-05-04)."
    assert "Found" not in app.scan().notices and banner_text(app).startswith(
        "The scan has finished"
    )
    time = app.do("recordings").recordings.controls.time
    assert time.text().startswith("2011-05-04 21:00:")


def test_undo_with_nothing_to_undo_says_so(launch, clips):
    app = launch(clips).settle()
    assert app.press("Ctrl+Z").window.status.saved_text.text() == "There is nothing to undo."
    assert app.press("Ctrl+Shift+Z").window.status.saved_text.text() == "There is nothing to redo."


def test_the_pointers_readout_goes_with_its_clip(app):
    readout = app.window.status.hover_text
    view = app.workspace.clip_view
    for key in ("Down", "F4"):
        view.canvas.scene().sigMouseMoved.emit(view.view.sceneBoundingRect().center())
        assert "Hz" in readout.text()
        assert app.press(key) and not readout.text()


def test_notes_go_by_themselves_and_what_matters_stays(app):
    messages = app.window.messages
    banner = app.window.banner
    messages.clear()
    messages.post(Message("Error.", is_error=True))
    messages.post(Message("Earlier work.", topic=Topic.EARLIER_WORK))
    messages.tell(Report(skipped=["A file was skipped."]))
    long_note = "A long note. " * 20
    messages.tell(long_note)
    messages.tell("Short.")
    QTest.mouseMove(banner)
    banner.pass_time(60)
    assert banner_text(app).startswith("Short.")
    QTest.mouseMove(app.toolbar)
    for _ in range(2):
        banner.pass_time(10)
    assert banner_text(app).startswith(long_note)
    for _ in range(5):
        banner.pass_time(60)
    assert app.notices == "Error.\nEarlier work.\nA file was skipped."
    for number in range(30):
        messages.tell(f"Note {number}.")
    assert app.notices.startswith("Error.\nEarlier work.\nA file was skipped.\n")
    assert (
        "Short."
        in app.do("messages").window.findChild(QDialog).findChild(QPlainTextEdit).toPlainText()
    )
    app.press("Escape")


def test_a_note_is_timed_by_the_window_itself(launch, clips, monkeypatch, qtbot):
    monkeypatch.setattr("whaleview.gui.views.banner.TICK_MS", 250)
    app = launch(clips).settle()
    monkeypatch.setattr("whaleview.review.messages.NOTICE_S", 0.0)
    QTest.mouseMove(app.toolbar)
    app.window.messages.clear()
    app.window.messages.tell("A")
    qtbot.waitUntil(app.window.banner.isHidden, timeout=60_000)


def test_a_message_moves_nothing_and_leaves_the_verdicts_clear(app):
    window = app.window
    window.messages.clear()
    before = app.settle().workspace.clip_view.geometry()
    window.messages.post(Message("Long. " * 200, is_error=True))
    assert app.settle().workspace.clip_view.geometry() == before
    centre = window.banner.mapTo(window, window.banner.rect().center())
    assert window.banner.isAncestorOf(window.childAt(centre))
    note = app.workspace.details.note
    assert window.childAt(note.mapTo(window, note.rect().center())) is note


def test_a_short_message_in_review_lies_over_the_side_panel_alone(app):
    app.window.messages.clear()
    app.window.messages.post(Message("Two files were left out.", is_warning=True))
    panel = app.settle().workspace.details
    assert (
        app.window.banner.x() >= panel.mapTo(app.window.banner.parent(), panel.rect().topLeft()).x()
    )
