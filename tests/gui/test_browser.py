"""The Recordings workspace, worked by its keys and the mouse."""

from datetime import timedelta

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication

from tests.seasons import START, write_recording
from tests.support import with_calls, write
from whaleview.audio.playback import Player
from whaleview.gui.widgets.box_painting import box_text

HOUR_S = 3600


@pytest.fixture
def app(launch, tmp_path):
    """Two files that join, with a call across the edge, and a third an hour later."""
    sea = with_calls([10, 129.6, 200], 260)
    write(tmp_path / "sea" / "A_20200301T000000Z.wav", sea[:260_000])
    write(tmp_path / "sea" / "A_20200301T000210Z.wav", sea[260_000:])
    write_recording(tmp_path / "sea", START + timedelta(hours=1), [50], seed=1)
    return launch(tmp_path / "sea").settle()


def boxes(app):
    """Each box at the site, as its start, end, low and high frequency, and label."""
    found = app.session.boxes.between(0, np.inf)
    columns = (found.start_s, found.end_s, found.low_hz, found.high_hz, found.label)
    return np.stack(columns, axis=1)


def near(*values):
    return pytest.approx(np.array([values]), abs=0.06, rel=0.03)


def turn_wheel(app, time_s, hertz, notches, modifier=Qt.KeyboardModifier.NoModifier):
    page = app.recordings.page
    point = QPointF(page.strips[0].x_of(time_s), page.strips[0].y_of(hertz))
    event = QWheelEvent(
        *(point, point, QPoint(), QPoint(0, 120 * notches), Qt.MouseButton.NoButton, modifier),
        *(Qt.ScrollPhase.NoScrollPhase, False),
    )
    QApplication.sendEvent(page, event)
    return app.settle()


def test_recordings_open_in_the_browser_which_has_half_the_window(app):
    for size in ((1920, 1040), (1366, 728)):
        app.window.resize(*size)
        (strip,) = app.settle().recordings.page.strips
        assert app.recordings.isVisible() and strip.area.height() >= app.window.height() / 2
    assert app.recordings.page.scene.picture.is_from_audio


@pytest.mark.parametrize("keys", [[], ["PgDown"]])
def test_a_scans_first_clips_are_shown_in_review_unless_browsing_has_begun(app, keys):
    app.push(app.press(*keys).scan_dialog(), "Scan")
    assert len(app.store) == 4 and app.recordings.isVisible() == bool(keys)


def test_paging_runs_across_files_and_passes_over_a_gap(app):
    browser = app.session.browser
    starts_s = [browser.start_s] + [app.press("PgDown").session.browser.start_s for _ in range(15)]
    assert starts_s == [*range(0, 270, 30), *range(HOUR_S, HOUR_S + 150, 30), *[HOUR_S + 120] * 2]
    for _ in range(5):
        app.press("PgUp")
    assert (browser.start_s, browser.end_s) == (230, 260)
    assert app.press("Home").settle().recordings.controls.time.text() == "2020-03-01 00:00:00"
    assert app.press("End").session.browser.end_s == HOUR_S + 130


def test_going_to_a_time_and_zooming(app):
    browser = app.session.browser
    app.press("Ctrl+G").type("1:00:40").press("Return").settle()
    assert browser.start_s == HOUR_S + 40 and app.recordings.page.hasFocus()
    app.press("Ctrl+G").type("yesterday").press("Return")
    assert "is not a time" in app.notices
    app.recordings.page.setFocus()
    turn_wheel(app, HOUR_S + 50, 100, 20)
    assert browser.span_s == 1 and browser.start_s == pytest.approx(HOUR_S + 50 - 1 / 3, abs=0.01)
    turn_wheel(app, HOUR_S + 50, 100, -60)
    assert (browser.start_s, browser.end_s) == (0, HOUR_S + 130)
    assert app.press("0").session.browser.span_s == 30
    turn_wheel(app, browser.start_s + 1, 100, 2, Qt.KeyboardModifier.ControlModifier)
    assert (browser.settings.low_hz, browser.settings.high_hz) == pytest.approx((44, 325), abs=2)


def test_a_drag_only_selects_and_says_what_the_model_makes_of_it(app):
    page = app.recordings.page
    for start_s in (3, 15, 20):
        app.drag_page(page, (start_s, 80), (start_s + 1, 210))
    assert not len(app.store) and not len(app.store.events)
    assert "A scan finds nothing like a call here" in app.recordings.description.text()
    text = app.drag_page(page, (9.9, 80), (11.1, 210)).recordings.description.text()
    assert "gives 1.00 as a clip" in text and "at or over its threshold" in text
    pitch = app.session.paths.findings(app.session.selection.place).pitch
    assert pitch.ends_hz == pytest.approx((95, 190), rel=0.1)
    app.press("Ctrl+B").settle()
    assert "gives" not in app.recordings.description.text() and not page.scene.paths


def test_a_box_is_drawn_moved_resized_classified_and_deleted_by_mouse_and_all_undone(app):
    page = app.recordings.page
    steps = [boxes(app)]
    for edit, expected in (
        (lambda: app.drag_page(page, (5, 80), (7, 200)).press("Y"), (5, 7, 80, 200, 1)),
        (lambda: app.drag_page(page, (6, 140), (10.5, 160)), (9.5, 11.5, 100, 220, 1)),
        (lambda: app.drag_page(page, (11.45, 104), (10.95, 84)), (9.5, 11, 80, 220, 1)),
        (lambda: app.press("U"), (9.5, 11, 80, 220, 2)),
        (lambda: app.press("1"), (9.5, 11, 80, 220, 1)),
    ):
        edit().settle()
        assert boxes(app) == near(*expected)
        steps.append(boxes(app))
    assert page.scene.boxes.class_names[page.scene.boxes.class_index[0]] == "humpback"
    assert not len(boxes(app.press("Del")))
    for earlier in reversed(steps):
        np.testing.assert_array_equal(boxes(app.press("Ctrl+Z").settle()), earlier)
    assert app.recordings.isVisible() and not len(page.scene.boxes)


@pytest.mark.parametrize(("outside_px", "end_hz"), [(2, 80), (2, 140), (-1, 80), (-1, 60)])
def test_a_drag_from_a_boxs_corner_boxes_the_next_call(app, outside_px, end_hz):
    page = app.recordings.page
    first = boxes(app.drag_page(page, (5, 80), (7, 200)).press("Y").settle())
    strip = page.strips[0]
    corner = strip.time_at(strip.x_of(7) + outside_px), strip.hertz_at(strip.y_of(200) + 1)
    app.drag_page(page, corner, (9, end_hz)).press("Y").settle()
    np.testing.assert_array_equal(boxes(app)[:1], first)
    assert boxes(app)[1:] == near(7, 9, end_hz, 200, 1)


def test_a_box_is_made_and_shaped_by_the_keys_alone(app):
    app.press("I", "Alt+Right", "Alt+Right", "}", "Alt+Up", "Alt+Shift+Down", "Alt+Shift+Down")
    assert not len(app.store)
    assert boxes(app.press("K")) == near(14.69, 15.81, 60, 390, -1)
    assert boxes(app.press("[", "Alt+Down", "N")) == near(14.59, 15.81, 50, 380, 0)


def test_a_key_never_judges_what_is_out_of_view(app):
    app.scan().press("Down").do("recordings")
    assert app.session.browser.selected_row == app.session.queue.row
    app.press("PgDown", "N", "Del", "1")
    assert not len(app.store.events) and "Nothing is selected" in app.notices


@pytest.mark.parametrize(("meant", "labels"), [("humpback", (-1, 1)), ("up-call", (1, 0))])
def test_a_yes_on_another_classs_box_asks_which_is_meant(app, meant, labels):
    app.drag_page(app.recordings.page, (5, 80), (7, 200)).press("1", "Y")
    assert app.store.clips.label[0] == -1 and "Which do you mean?" in app.notices
    app.push(app.window.banner, meant)
    assert (app.store.clips.label[0], app.store.for_class("humpback").clips.label[0]) == labels
    assert "Which" not in app.notices


def test_the_workspaces_share_the_selected_clip(app):
    browser = app.scan().session.browser
    app.press("Down", "F3").settle()
    assert browser.start_s < 129.6 < 130.6 < browser.end_s
    app.press("Down", "Down", "F2").settle()
    assert app.store.clips.start[app.clip.row] == pytest.approx(50, abs=0.2)
    # Looking at Review and coming back does not lose the page.
    app.press("F3", "Home", "F2", "F3")
    assert browser.start_s == 0


def test_each_class_remembers_its_settings(app, launch, tmp_path):
    controls = app.recordings.controls
    app.session.classes.choose("fin 20 Hz pulse")
    assert app.session.browser.settings.high_hz < 40 and app.session.browser.settings.frame_s > 0.5
    controls.low.setValue(10)
    controls.high.setValue(30)
    controls.settings.window_length.setValue(1500)
    app.pick(controls.row_count, "3 rows").press("E")
    changed = app.session.browser.settings
    assert (changed.low_hz, changed.high_hz, changed.frame_s) == (10, 30, 1.5)
    assert len(app.recordings.page.strips) == 3 and app.session.options.display.equalised
    app.session.classes.choose("up-call")
    assert (controls.high.value(), app.session.browser.settings.row_count) == (500, 1)
    app.window.close()
    again = launch(tmp_path / "sea").settle()
    again.session.classes.choose("fin 20 Hz pulse")
    assert again.session.browser.settings == changed and not changed.removes_noise


class SilentPlayer:
    """Stands in for the device. A test says how far the sound has got."""

    def __init__(self, monkeypatch):
        self.sounds = []
        self.played_s = 0.0
        self.is_playing = False
        monkeypatch.setattr(Player, "device_rate_hz", lambda _: 8000.0)
        monkeypatch.setattr(Player, "start", self.start)
        monkeypatch.setattr(Player, "stop", lambda _: setattr(self, "is_playing", False))
        monkeypatch.setattr(Player, "is_playing", property(lambda _: self.is_playing))
        monkeypatch.setattr(Player, "position_s", lambda _: self.played_s)
        monkeypatch.setattr(Player, "remaining_s", lambda _: 100.0)

    def start(self, sound, *_, **__):
        self.sounds.append(sound)
        self.is_playing = True


def test_the_view_follows_the_sound_and_a_box_is_played_in_its_band(app, monkeypatch, qtbot):
    player = SilentPlayer(monkeypatch)
    browser = app.session.browser
    app.click_page(app.recordings.page, 28, 300).press("Space").settle()
    player.played_s = 3.0
    qtbot.waitUntil(lambda: browser.start_s == 30)
    assert not app.press("Space").window.workspaces.output.is_playing

    app.drag_page(app.recordings.page, (40, 100), (44, 200)).press(".", ".", "Space").settle()
    sound = player.sounds[-1]
    assert len(sound) / 8000 == pytest.approx(4 / 2, abs=0.03)
    power = np.abs(np.fft.rfft(sound)) ** 2
    hertz = np.fft.rfftfreq(len(sound), 1 / 8000)
    assert power[(hertz > 150) & (hertz < 500)].sum() > 0.97 * power.sum()


def test_a_missing_file_is_named_and_is_drawn_again_when_it_is_back(app, tmp_path):
    path = tmp_path / "sea" / "A_20200301T000000Z.wav"
    path.rename(tmp_path / "away.wav")
    (blank,) = app.do("refresh").recordings.page.scene.picture.blanks
    assert blank.why == f"{path.name} is missing"
    app.drag_page(app.recordings.page, (5, 80), (7, 200)).press("Y")
    assert not len(app.store) and "cannot be read" in app.notices
    (tmp_path / "away.wav").rename(path)
    assert not app.do("refresh").recordings.page.scene.picture.blanks


def test_the_page_is_saved_as_a_figure(app, tmp_path):
    app.scan().do("recordings").do("save_figure", tmp_path / "page.svg")
    assert "from 2020-03-01 00:00:00 UTC" in (tmp_path / "page.svg").read_text()


def test_boxes_in_short_files_are_neither_mixed_in_the_context_nor_duplicates(launch, tmp_path):
    for seed, name in enumerate(("a.wav", "b.wav")):
        write(tmp_path / "cuts" / name, with_calls([3], 20, seed))
    rows = ["a.wav,19,19.2,1", "a.wav,19.5,19.7,1", "b.wav,10,11,1"]
    (table := tmp_path / "t.csv").write_text("\n".join(["filename,start,end,label", *rows]))
    app = launch(tmp_path / "cuts").settle().do("add_table", table)
    assert not len(app.store.recordings)
    boxes_in_a = np.flatnonzero(app.store.clips.start > 18).tolist()
    app.session.queue.go_to_row(boxes_in_a[0])
    context = app.settle().workspace.context
    assert context.scene.boxes.rows.tolist() == boxes_in_a
    assert len(set(app.store.clips.hash[boxes_in_a])) == 1 and not app.choose("duplicates").rows

    app.session.queue.go_to_row(boxes_in_a[0])
    app.settle().session.context.zoom(12)  # around a short box it shows only 5 s
    app.settle().drag_page(context, (3, 90), (4, 200)).press("Shift+Y").settle()
    clips = app.store.clips
    assert clips.path[-1].endswith("a.wav") and clips.label[-1] == 1
    assert (clips.start[-1], clips.end[-1]) == pytest.approx((3, 4), abs=0.05)
    assert len(context.scene.boxes) == 3 and len(app.press("Ctrl+Z").settle().rows) < len(clips)


def test_blind_mode_writes_no_class_on_a_box(app):
    app.drag_page(app.recordings.page, (5, 80), (7, 200)).press("1", "Ctrl+B").settle()
    assert box_text(app.recordings.page.scene.boxes, 0) == ""


def test_a_call_in_two_overlapping_files_is_boxed_in_both(launch, tmp_path):
    sea = with_calls([110], 230)
    write(tmp_path / "sea" / "A_20200301T000000Z.wav", sea[:260_000])
    write(tmp_path / "sea" / "A_20200301T000140Z.wav", sea[200_000:])
    app = launch(tmp_path / "sea").settle().scan().do("recordings")
    app.session.browser.show(100, 60)
    drawn = app.settle().recordings.page.scene.boxes
    assert len(app.store) == 1 and sorted(drawn.start_s) == pytest.approx([110, 141], abs=0.2)


def test_choosing_a_box_on_a_long_page_zooms_to_it(app):
    browser = app.scan().do("recordings").session.browser
    browser.show(0, 2 * HOUR_S)
    browser.select_box(1)
    assert browser.span_s == 30 and browser.start_s < 129.6 < browser.end_s
    assert app.press("-", "Esc").session.selection.place is None and browser.span_s == 60
    app.press("Down", "T").type("faint").press("Return").settle()
    assert app.store.events.text[-1] == "faint"


def test_a_restart_returns_to_the_page(app, launch, tmp_path):
    app.scan().do("recordings").session.browser.show(HOUR_S + 20, 45)
    app.window.close()
    again = launch(tmp_path / "sea").settle()
    browser = again.session.browser
    assert again.recordings.isVisible() and (browser.start_s, browser.span_s) == (HOUR_S + 20, 45)
    again.do("review").window.close()
    assert launch(tmp_path / "sea").settle().workspace.isVisible()
