"""In Recordings and in the context, a key acts only on what is on screen, and nothing is stale."""

from datetime import timedelta
from functools import partial

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.gui.test_browser import SilentPlayer, boxes
from tests.seasons import START, write_recording
from tests.support import noise, with_calls, write
from whaleview import Report, WhaleviewError
from whaleview.audio.playback import Player
from whaleview.gui.widgets.time_ticks import overview_ticks
from whaleview.review import page_rules, site_playback
from whaleview.review.box_place import BoxPlace
from whaleview.review.opening import OpenRequest
from whaleview.review.scan_job import BackgroundScan
from whaleview.review.store_writer import StoreChange
from whaleview.store.deployment_editing import rename_deployment, set_details

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def stereo(launch, tmp_path):
    samples = np.stack([with_calls([10], 130), noise(130, 1)], axis=1)
    write(tmp_path / "sea" / "A_20200301T000000Z.wav", samples)
    return launch(tmp_path / "sea").settle()


@pytest.fixture
def browsing(season):
    """On site A's first page, with the box at 10 s selected. There is another at 20 s."""
    return season.press("F3").settle()


def change(app, edit):
    def apply(draft, _):
        with draft.changing() as contents:
            edit(contents)
        return Report()

    app.session.writer.submit(StoreChange("Editing", apply, lambda _: None))
    return app.settle()


def drag_while(app, page, start, end, keys):
    first, last = (app._on_page(page, *point, 0) for point in (start, end))
    QTest.mousePress(page, LEFT, pos=first)
    QTest.mouseMove(page, (first + last) / 2)
    app.press(*keys).settle()
    QTest.mouseMove(page, last)
    QTest.mouseRelease(page, LEFT, pos=last)
    return app.settle()


def test_a_selection_on_a_channel_that_is_no_longer_shown_is_not_judged(stereo):
    stereo.drag_page(stereo.recordings.page, (5, 80), (7, 200))
    stereo.pick(stereo.recordings.controls.channels, "Channel 2").press("N")
    assert not len(stereo.store) and "Nothing is selected" in stereo.notices


def test_a_selection_outside_another_classs_frequencies_is_not_judged(stereo):
    stereo.drag_page(stereo.recordings.page, (5, 80), (7, 200))
    stereo.session.classes.choose("fin 20 Hz pulse")
    assert not len(stereo.settle().press("Y").store)


def test_a_box_outside_the_frequencies_shown_is_neither_judged_nor_deleted(browsing):
    count = len(
        browsing.drag_page(browsing.recordings.page, (3, 80), (5, 200)).press("K").store.events
    )
    browsing.session.browser.change_settings(low_hz=600.0, high_hz=900.0)
    browsing.settle().press("N", "Del", "1")
    assert len(browsing.store.events) == count and "outside the frequencies" in browsing.notices


def test_a_box_is_not_judged_before_its_page_is_drawn(browsing):
    browser = browsing.session.browser
    browser.select_box(int(browsing.session.boxes.between(3600, np.inf).rows[0]))
    browsing.actions["no"].trigger()
    assert not len(browsing.store.events) and "not on screen yet" in browsing.notices
    assert len(browsing.settle().press("N").store.events)


def test_a_drag_ends_when_the_page_is_turned(browsing):
    drag_while(browsing, browsing.recordings.page, (3, 80), (5, 200), ["PgDown"]).press("N")
    assert not len(browsing.store.events)


def test_a_drag_of_one_box_never_moves_another(browsing):
    before = boxes(browsing)
    middle = before[0, :2].mean(), 150
    drag_while(browsing, browsing.recordings.page, middle, (4, middle[1]), ["Down"])
    np.testing.assert_array_equal(boxes(browsing), before)


def picture_after(app, *keys):
    return app.press(*keys).settle().recordings.page.grab().toImage()


def test_shift_v_hides_the_pitch_tracks(stereo):
    stereo.session.browser.show(8.0, 5.0)
    with_tracks = picture_after(stereo)
    assert picture_after(stereo, "Shift+V") != with_tracks
    unselected = picture_after(stereo)
    stereo.drag_page(stereo.recordings.page, (9.7, 60), (11.3, 300))
    inside = stereo.recordings.page.strips[0].rect_of(stereo.session.selection.place).toRect()
    inside.adjust(8, 0, -8, 0)  # without the handles
    assert picture_after(stereo).copy(inside) == unselected.copy(inside)


def test_a_selected_box_has_an_outline_while_boxes_are_hidden(browsing):
    page = browsing.recordings.page
    rect = page.strips[0].rect_of(browsing.session.selection.place).toRect()
    left_edge = rect.adjusted(-4, 8, -rect.width(), -8)
    selected = picture_after(browsing, "B").copy(left_edge)
    assert picture_after(browsing, "Esc").copy(left_edge) != selected


def test_the_page_follows_a_change_of_the_deployments_channels(stereo):
    change(stereo, partial(set_details, name="A", values={"channels": "2"}))
    assert stereo.recordings.page.scene.page.channels == (1,)


def test_the_page_stays_at_its_audio_when_its_site_is_renamed(browsing):
    browser = browsing.press("PgDown").session.browser
    change(browsing, partial(rename_deployment, name="A", new_name="Z"))
    assert (browser.timeline.name, browser.start_s) == ("Z", 30)


@pytest.mark.parametrize("mode", ["record_paging", "random_pages"])
def test_a_sound_that_plays_on_records_no_page(browsing, monkeypatch, qtbot, mode):
    monkeypatch.setattr(page_rules, "MIN_SHOWN_S", 0)
    player = SilentPlayer(monkeypatch)
    browser = browsing.press("Esc").do(mode).session.browser
    start_s = browser.start_s
    browsing.press("Space").settle()
    player.played_s = browser.span_s + 1
    qtbot.waitUntil(lambda: browser.start_s != start_s)
    assert not len(browsing.store.pages)


def test_a_sound_that_cannot_be_continued_is_not_tried_for_ever(browsing, monkeypatch, qtbot):
    def fail(*_):
        raise WhaleviewError("The disk has gone.")

    SilentPlayer(monkeypatch)
    browsing.press("Esc", "Space").settle()
    appended = []
    monkeypatch.setattr(site_playback, "next_piece", fail)
    monkeypatch.setattr(Player, "remaining_s", lambda _: 0.0)
    monkeypatch.setattr(Player, "append", lambda _, sound, has_more: appended.append(has_more))
    qtbot.waitUntil(lambda: "The disk has gone" in browsing.notices)
    assert appended == [False]


def open_in_recordings(app):
    app.workspace.context.double_clicked.emit()
    return app.settle().session.browser


def test_the_context_opens_its_own_place_wherever_the_browser_was_left(browsing):
    browsing.session.browser.open_site("B")
    browsing.press("End", "F2").settle()
    browser = open_in_recordings(browsing)
    assert (browser.timeline.name, browser.selected_row) == ("A", browsing.session.queue.row)
    browser.open_site("B")
    browsing.press("F2").settle().drag_page(browsing.workspace.context, (3, 80), (5, 200))
    assert open_in_recordings(browsing).timeline.name == "A"
    assert browser.selection.start_s == pytest.approx(3, abs=0.1)


@pytest.mark.parametrize("keys", [["C"], ["G"], ["Alt+Right"]])
def test_a_selection_in_the_context_is_not_added_once_it_is_out_of_view(season, keys):
    season.drag_page(season.workspace.context, (3, 80), (5, 200))
    assert not len(season.press(*keys).settle().press("Shift+Y").store.events)


def test_the_context_follows_audio_that_is_added_during_a_scan(season, monkeypatch, tmp_path):
    monkeypatch.setattr(BackgroundScan, "is_running", True)
    earlier = write_recording(tmp_path / "sea", START - timedelta(hours=1), seed=9)
    season.manager.add(OpenRequest([earlier]))
    context = season.settle().workspace.context
    assert season.store.recordings.path[-1].endswith(earlier.name)
    start_s = context.scene.page.start_s
    season.drag_page(context, (start_s + 3, 80), (start_s + 5, 200)).press("Shift+Y")
    monkeypatch.undo()
    clips = season.store.clips
    assert clips.path[-1] == "A_20200301T000000Z.wav"
    assert clips.start[-1] == pytest.approx(3, abs=0.1)


def test_strips_never_overlap(launch, tmp_path):
    write(tmp_path / "sea" / "A_20200301T000000Z.wav", np.tile(noise(130)[:, None], 8))
    app = launch(tmp_path / "sea").settle()
    page = app.pick(app.recordings.controls.row_count, "8 rows").recordings.page
    for strip in page.strips:
        assert strip.area.height() > 0 and strip.area.bottom() <= page.height()
        assert page._strip_at(QPointF(strip.area.center())) is strip


def test_the_number_keys_outlive_the_pages_menu(browsing):
    browsing.click_page(browsing.recordings.page, 10.5, 150, button=Qt.MouseButton.RightButton)
    QApplication.activePopupWidget().close()
    browsing.settle().session.classes.choose("humpback song")
    assert len(browsing.settle().press("1").store.events)


def test_a_drag_on_the_last_pages_picture_selects_nothing_on_this_one(browsing):
    browsing.recordings.page.drawn.emit(BoxPlace(0, 103.0, 105.0, 80.0, 200.0))
    assert browsing.session.selection.place is None


def test_a_selection_that_is_moved_off_the_page_takes_the_page_along(stereo):
    stereo.drag_page(stereo.recordings.page, (29.6, 80), (29.9, 200)).press(*["Alt+Right"] * 8)
    assert stereo.session.selection.place.start_s > 30 and stereo.session.browser.start_s > 0


def test_the_settings_go_along_to_another_store(stereo, tmp_path):
    stereo.recordings.controls.high.setValue(300)
    stereo.manager.open(OpenRequest([write_recording(tmp_path / "other").parent]))
    assert stereo.settle().session.browser.settings.high_hz == 300


def test_undoing_an_import_stays_on_the_page(browsing, tmp_path):
    table = tmp_path / "boxes.csv"
    table.write_text("file,start,end,label\nB_20200301T000000Z.wav,62,63,1\n")
    browsing.session.browser.open_site("B")
    browsing.press("PgDown", "PgDown").do("add_table", table)
    count = len(browsing.store)
    assert len(browsing.do("undo").store) == count - 1
    browser = browsing.session.browser
    assert browsing.recordings.isVisible() and (browser.timeline.name, browser.start_s) == ("B", 60)


@pytest.fixture
def undated(launch, tmp_path):
    """Two files with one channel, and then one with two."""
    for seed, name in enumerate(("first", "second")):
        write(tmp_path / "sea" / f"{name}.wav", noise(130, seed))
    write(tmp_path / "sea" / "third.wav", np.stack([noise(130, 2), noise(130, 3)], axis=1))
    return launch(tmp_path / "sea").settle().do("recordings").settle()


def test_a_channel_has_a_strip_only_where_a_file_has_it(undated):
    page = undated.recordings.page
    assert [strip.channel for strip in page.strips] == [0] and not page.scene.picture.blanks
    while undated.session.browser.end_s < 270:
        undated.press("PgDown").settle()
    assert [strip.channel for strip in page.strips] == [0, 1]


def test_files_with_no_dates_are_named_in_the_overview_and_explained_in_results(undated):
    audio = undated.session.pages.page.audio
    ticks = overview_ticks(audio.timeline, 1200, audio.file_name)
    assert [name for _, name in ticks] == ["first", "second", "third"]
    assert [time_s for time_s, _ in ticks] == pytest.approx([0, 130, 260], abs=3)
    assert len(overview_ticks(audio.timeline, 200, audio.file_name)) == 2
    text = undated.results().message.text()
    assert "no days" in text and "first.wav" in text
