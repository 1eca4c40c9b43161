"""The toolbar, the start screen and the titles."""

import codecs
import os
import shutil
from pathlib import Path

import pytest
from PySide6.QtCore import QSize
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QLabel, QPushButton, QToolButton

import whaleview
from whaleview.audio.playback import Player
from whaleview.review.recent_work import store_titles


@pytest.fixture
def speaker(monkeypatch):
    """A sound plays for as long as this list is not empty."""
    sounds = []
    monkeypatch.setattr(Player, "play", lambda *_: sounds.append(1))
    monkeypatch.setattr(Player, "stop", lambda _: sounds.clear())
    monkeypatch.setattr(Player, "is_playing", property(lambda _: bool(sounds)))
    return sounds


def texts(widget, kind):
    return [one.text() for one in widget.findChildren(kind) if one.isVisible()]


def tool_button(app, text):
    return next(one for one in app.toolbar.findChildren(QToolButton) if one.text() == text)


def test_the_play_button_shows_stop_while_sound_plays(app, speaker, qtbot):
    button = app.toolbar.play
    place = button.geometry()
    button.click()
    assert speaker and app.settle().toolbar.play.text() == "Stop" and button.geometry() == place
    button.click()
    assert not speaker and button.text() == "Play"
    assert app.press("Space").toolbar.play.text() == "Stop"
    speaker.clear()
    qtbot.waitUntil(lambda: button.text() == "Play", timeout=60_000)
    app.results()
    assert not button.isEnabled()


def test_the_workspaces_buttons_follow_the_keys_and_lead_to_them(season):
    results = tool_button(season.press("F4"), "Results")
    assert results.isChecked() and not tool_button(season, "Review").isChecked()
    results.click()
    assert results.isChecked()
    tool_button(season, "Review").click()
    assert season.workspace.isVisible() and not results.isChecked()


def test_icons_take_the_colour_of_the_themes_text(app):
    def lightness():
        image = app.toolbar.play.icon().pixmap(QSize(18, 18), 2).toImage()
        assert image.width() == 36
        return image.pixelColor(18, 18).lightness()

    assert lightness() < 80
    app.window.setPalette(QPalette(QColor("#3a3d41"), QColor("#2b2d30")))
    assert lightness() > 175


@pytest.mark.parametrize(("width", "scale"), [(1366, 1.0), (1366, 1.25), (1200, 1.0)])
def test_the_toolbar_fits_with_long_names(season, launch, qapp, width, scale):
    season.window.close()
    with whaleview.Store.open(season.store.path) as store:
        with store.changing() as contents:
            whaleview.rename_deployment(
                contents, "A", "Stellwagen Bank National Marine Sanctuary 3"
            )
        scores = {name: -1000.5 * row for row, name in enumerate(store.names)}
        whaleview.add_scores(store, "a detector with a very long name indeed", scores)
    usual = qapp.font()
    font = qapp.font()
    font.setPointSizeF(scale * font.pointSizeF())
    qapp.setFont(font)
    try:
        app = launch(store.path, chosen_detector="a detector with a very long name indeed")
        app.window.resize(width, 728)
        overflow = app.settle().toolbar.findChild(QToolButton, "qt_toolbar_ext_button")
        assert app.toolbar.width() == width and not overflow.isVisible()
    finally:
        qapp.setFont(usual)


def test_stores_with_one_name_are_told_apart():
    paths = ["/a/2021/data/whaleview.h5", "/a/2022/data/whaleview.h5", "/a/x/whaleview.h5"]
    paths += ["/a/x/ab.h5", "/b/x/ab.h5", "/whaleview.h5"]
    titles = ["2021/data", "2022/data", "x", "a/x/ab.h5", "b/x/ab.h5", os.sep]
    assert store_titles(list(map(Path, paths))) == titles


def test_the_start_screen_leads_back_to_recent_work(launch, clips, tmp_path):
    titles = []
    markup = "&2022" if os.name == "nt" else "<b>&2022"  # Windows allows no < in a name
    for year in ("2021", markup, "gone"):
        app = launch(shutil.copytree(clips, tmp_path / year / "data")).settle()
        titles.append(app.window.windowTitle())
        app.press("Y").window.close()
    assert "2021" in titles[0] and titles[1].startswith(f"{markup}/data")
    shutil.rmtree(tmp_path / "gone")
    with whaleview.Store.open(tmp_path / markup / "data" / "whaleview.h5") as store:
        store.relabel("synthetic009.wav", 1)

    app = launch().settle()
    page = app.workspace.start_page
    labels = texts(page, QLabel)
    assert labels.count("All clips: 1 of 40 reviewed") == 1  # the other has changed since
    assert sum(text.startswith("Not found") for text in labels) == 1
    assert {"2021/data", markup.replace("&", "&&") + "/data", "gone/data"} <= set(
        texts(page, QPushButton)
    )
    menu = app.actions.submenu("recent")
    menu.aboutToShow.emit()
    menu.actions()[0].trigger()
    assert "Is its drive connected?" in app.notices and not (tmp_path / "gone").exists()
    assert "gone/data" not in texts(app.push(page, "Forget").workspace.start_page, QPushButton)
    assert app.push(page, "2021/data").store.folder == tmp_path / "2021" / "data"
    assert app.clip.row == 1


def test_the_keys_work_at_once_in_a_season_that_is_opened_from_the_start_screen(season, launch):
    season.window.close()
    app = launch().settle()
    app.push(app.workspace.start_page, "sea")
    assert app.window.isActiveWindow() and app.press("Y").store.reviewed[0]


def test_the_window_is_maximised_only_where_its_frame_would_not_fit(app):
    window = app.window
    room = window.screen().availableSize()
    for size, is_maximised in ((room / 2, False), (room, True)):
        window.hide()
        window.setFixedSize(size)
        window.show_on_screen()
        assert window.isMaximized() == is_maximised


def test_the_current_row_stays_marked_while_a_note_is_typed(app, launch, qapp):
    usual, faded = qapp.palette(), qapp.palette()
    faded.setColor(QPalette.ColorGroup.Inactive, QPalette.ColorRole.Highlight, "white")
    app.window.close()
    qapp.setPalette(faded)
    try:
        palette = launch(app.store.path).settle().workspace.clip_list.palette()
    finally:
        qapp.setPalette(usual)
    shown = palette.color(QPalette.ColorGroup.Inactive, QPalette.ColorRole.Highlight)
    assert shown == usual.color(QPalette.ColorGroup.Active, QPalette.ColorRole.Highlight)


def test_excel_can_tell_that_an_export_is_unicode(app, tmp_path):
    for kind in ("history", "kaggle"):
        app.answers.append(tmp_path / f"{kind}.csv")
        app.window.file_menu.export(kind)
        app.settle()
    assert (tmp_path / "history.csv").read_bytes().startswith(codecs.BOM_UTF8)
    assert (tmp_path / "kaggle.csv").read_bytes().startswith(b"clip_name")
