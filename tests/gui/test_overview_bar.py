"""What the overview shows of a site, and going to a place with it."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest

from tests.overviews import name_at, white
from tests.support import with_calls, write
from whaleview.base.intervals import Intervals
from whaleview.base.labels import CALL
from whaleview.gui.views import overview_bar
from whaleview.gui.views.overview_bar import LANE_PX, LANES, PICTURE_PX, TOP_PX, OverviewBar
from whaleview.gui.widgets.colours import LABEL_COLOURS
from whaleview.gui.widgets.overview_painting import PAGED_COLOUR, SCANNED_COLOUR
from whaleview.gui.widgets.page_layout import FREQUENCY_AXIS_PX, spectrogram_width_px

DURATION_S = 800


@pytest.fixture
def app(launch, tmp_path):
    """200 s each of calls, a gap, silence, and noise that ends in a tone of 400 Hz."""
    sea = tmp_path / "sea"
    write(name_at(sea, 0), with_calls([50, 150], 200))
    write(name_at(sea, 400), np.zeros(400_000))
    last = white(200)
    last[-100_000:] += 0.1 * np.sin(2 * np.pi * 0.2 * np.arange(100_000))
    write(name_at(sea, 600), last)
    return launch(sea, store=sea / "season.h5").settle().do("recordings")


def bar_of(app):
    return app.window.findChild(OverviewBar)


def point(app, time_s, lane=None, hertz=250):
    x = FREQUENCY_AXIS_PX + spectrogram_width_px(bar_of(app).width()) * time_s / DURATION_S
    if lane:
        return QPoint(int(x), TOP_PX + PICTURE_PX + LANE_PX * LANES.index(lane) + 3)
    return QPoint(int(x), int(TOP_PX + PICTURE_PX * (1 - hertz / 500)))


def colour_at(app, place):
    return bar_of(app.settle()).grab().toImage().pixelColor(place)


def words(app, time_s, lane=None):
    return bar_of(app.settle()).words_at(QPointF(point(app, time_s, lane)))


def test_it_shows_a_tone_a_gap_and_silence_where_they_are(app):
    tone, plain = (colour_at(app, point(app, 775, hertz=hertz)) for hertz in (400, 300))
    assert tone.lightness() > plain.lightness() + 30
    window = app.window.palette().window().color()
    assert colour_at(app, point(app, 220)) == window
    assert colour_at(app, point(app, 420)) not in (window, plain)
    assert "No recording" in words(app, 300)
    assert "Digital silence" in words(app, 500)
    assert words(app, 700).startswith("2020-03-01 00:11:")


def test_it_follows_the_frequency_range(app):
    before = colour_at(app, point(app, 775, hertz=200))
    app.session.browser.change_settings(high_hz=1000.0)
    assert colour_at(app, point(app, 775, hertz=200)).lightness() > before.lightness() + 30


def test_a_click_and_a_drag_go_there_without_drawing_the_bar_again(app, monkeypatch):
    bar = bar_of(app)
    browser = app.session.browser
    before = bar.grab().toImage()
    monkeypatch.setattr(overview_bar, "average_on_rows", None)
    QTest.mousePress(bar, Qt.MouseButton.LeftButton, pos=point(app, 100))
    assert (browser.start_s + browser.end_s) / 2 == pytest.approx(100, abs=1)
    QTest.mouseMove(bar, point(app, 700))
    QTest.mouseRelease(bar, Qt.MouseButton.LeftButton, pos=point(app, 700))
    assert (browser.start_s + browser.end_s) / 2 == pytest.approx(700, abs=1)
    assert bar.grab().toImage() != before


def test_the_lanes_follow_a_scan_a_verdict_and_what_is_hidden(app):
    session = app.session
    assert "Searched by a detector: none" in words(app, 100, "Effort")
    app.scan()
    app.do("recordings")
    assert colour_at(app, point(app, 100, "Effort")) == QColor(SCANNED_COLOUR)
    assert "Searched by a detector: none" in words(app, 500, "Effort")
    assert "1 detection of up-call" in words(app, 150, "Detections")
    assert "0 detections" in words(app, 100, "Detections")

    boxes = session.boxes.between(140, 160)
    session.boxes.judge(int(boxes.rows[0]), CALL)
    assert "1 yes" in words(app, 150, "Verdicts").splitlines()[1]
    assert colour_at(app, point(app, boxes.start_s[0], "Verdicts")) == QColor(LABEL_COLOURS[CALL])

    session.browser.hide_detector(True)
    assert "0 detections" in bar_of(app).words_at(QPointF(point(app, 50, "Detections")))
    session.browser.hide_detector(False)
    session.boxes.judge(int(boxes.rows[0]), CALL)
    session.options.update(is_blind=True)
    assert "none" in bar_of(app).words_at(QPointF(point(app, 150, "Verdicts")))

    session.options.update(is_blind=False)
    session.classes.choose("gunshot")
    assert "0 detections of gunshot" in words(app, 50, "Detections")
    assert "Searched by a detector: none" in words(app, 100, "Effort")


def test_paging_by_hand_is_effort(app, monkeypatch):
    paging = app.session.paging
    monkeypatch.setattr(paging, "paged", lambda: Intervals(np.array([60.0]), np.array([120.0])))
    paging.pages_changed.emit()
    assert colour_at(app, point(app, 100, "Effort") + QPoint(0, 5)) == QColor(PAGED_COLOUR)
    assert "by hand: all" in words(app, 100, "Effort")
    assert "by hand: none" in words(app, 150, "Effort")


def test_a_page_from_the_summary_says_why_it_has_no_sound(app, monkeypatch):
    monkeypatch.setattr("whaleview.review.browser_pages.QUICK_SAMPLES", 0)
    app.session.browser.show(0, DURATION_S)
    picture = app.session.pages.picture
    assert not picture.is_from_audio
    assert [(one.start_s, one.end_s, one.why) for one in picture.blanks] == [
        (400, 600, "Digital silence")
    ]
