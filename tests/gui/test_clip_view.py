"""What Review draws for a clip, and how much room it gets."""

from dataclasses import replace

import numpy as np
import pytest
import soundfile
from PySide6.QtCore import QPointF
from PySide6.QtGui import QColor

import whaleview
from tests.support import noise, with_calls, write
from tests.test_pitch import glide, white
from whaleview.charts.chart import COLOURS
from whaleview.gui.docks.area import PANELS
from whaleview.gui.widgets.colour_bar import round_ticks
from whaleview.gui.widgets.lane_painting import AGAINST_CALL_COLOUR, FOR_CALL_COLOUR
from whaleview.review.box_place import BoxPlace


def pixels(view):
    """The spectrogram as it is on screen, as (rows, columns, RGB)."""
    area = view.view.sceneBoundingRect().toRect()
    image = view.canvas.grab(area).toImage()
    rows = np.array(image.constBits()).reshape(image.height(), image.width(), 4)
    return rows[..., 2::-1].astype(int)


@pytest.fixture
def call(launch, tmp_path):
    write(tmp_path / "one" / "call.wav", with_calls([0.5]))
    return launch(tmp_path / "one").settle()


@pytest.fixture
def boxed(launch, tmp_path):
    """Opens a minute of audio with one sweep, and a table's box around it."""

    def run(rate_hz, start_hz, end_hz, low_hz, high_hz):
        sound = glide(rate_hz, 60, 30, 31, start_hz, end_hz) + 0.5 * white(60 * rate_hz)
        write(tmp_path / "sea" / "a.wav", sound / 10, rate_hz)
        table = tmp_path / "boxes.csv"
        table.write_text(f"file,start,end,low_hz,high_hz\na.wav,29.9,31.1,{low_hz},{high_hz}\n")
        return launch(tmp_path / "sea", tables=[table]).settle()

    return run


def test_the_spectrogram_keeps_half_the_window_with_any_panel_open(season):
    view = season.workspace.clip_view
    for name in (None, *PANELS):
        if name:
            assert season.panel(name).height() > 150
        assert season.window.size().toTuple() == (1366, 728)
        assert view.view.height() >= 728 / 2, name
        assert view.view.width() >= 400, name


def test_closing_the_panels_gives_the_clip_its_width_back(app):
    view = app.workspace.clip_view
    before = view.width()
    assert app.do("evaluation").workspace.clip_view.width() < before
    assert app.do("evaluation").workspace.clip_view.width() == before


def test_the_current_clip_stays_in_the_list_when_a_panel_opens_under_it(app):
    clip_list = app.press(*["Down"] * 15).do("evaluation").workspace.clip_list
    assert 0 <= clip_list.visualRect(clip_list.currentIndex()).top() < clip_list.viewport().height()


def test_a_panels_charts_fit_it_after_the_window_shrinks(app):
    app.window.resize(1920, 1040)
    view = app.panel("evaluation").view
    app.window.resize(1366, 728)
    app.settle()
    assert max(plot.geometry().right() for plot in view.plots) <= view.width()


def test_the_path_is_drawn_once(call):
    view = call.workspace.clip_view

    def places():
        in_lanes = [strip.title for strip in view.lanes.strips].count("positive states")
        return bool(view.overlay.layers.frames), in_lanes

    assert places() == (True, 0)
    call.press("V")
    assert places() == (False, 1)


def test_the_pitch_track_lies_on_the_call_in_its_states_colours_and_has_a_key(call):
    view = call.press("B").settle().workspace.clip_view
    with_track = pixels(view)
    call.press("Shift+V").settle()
    changed = (pixels(view) != with_track).any(axis=2)
    rows, columns = np.nonzero(changed)
    times_s = columns / changed.shape[1] * 2
    hertz = 500 * (1 - rows / changed.shape[0])
    assert (times_s.min(), times_s.max()) == pytest.approx((0.5, 1.5), abs=0.2)
    assert (hertz.min(), hertz.max()) == pytest.approx((95, 190), abs=20)
    drawn = {QColor(*one).name() for one in with_track[changed].tolist()}
    assert drawn >= set(COLOURS[1:4])  # early, middle and late
    assert len(set(columns.tolist())) < 0.7 * np.ptp(columns)  # the call shows between the dots


def test_the_path_stays_in_the_background_until_the_clip_passes_the_threshold(launch, tmp_path):
    write(tmp_path / "one" / "noise.wav", noise())
    app = launch(tmp_path / "one").settle()
    overlay = app.workspace.clip_view.overlay
    assert not overlay.layers.frames.lanes[0].path.any()
    image = app.workspace.clip_view.lanes.grab().toImage()
    drawn = [
        image.pixelColor(x, y).name()
        for x in range(0, image.width(), 9)
        for y in range(image.height() - 18, image.height())
    ]
    assert AGAINST_CALL_COLOUR not in drawn and FOR_CALL_COLOUR not in drawn
    app.session.models.set_threshold(0)
    app.settle()
    assert overlay.layers.frames.lanes[0].path.any()
    assert overlay.layers.caption.startswith("Call")


def test_the_filters_are_plain_to_see_and_keep_to_the_edge(call):
    view = call.workspace.clip_view
    with_filters = pixels(view)
    call.press("F").settle()
    change = np.abs(pixels(view) - with_filters).mean(axis=2)
    assert change[:, :12].mean() > 40
    assert not change[:, 50:].any()
    call.press("F")
    view.canvas.scene().sigMouseMoved.emit(view.view.mapViewToScene(QPointF(0.01, 150)))
    assert "peak at 1" in call.window.status.hover_text.text()


@pytest.mark.parametrize(
    ("rate_hz", "sweep_hz", "band_hz"),
    [(2000, (23, 18), (15, 26)), (8000, (1500, 2100), (1400, 2300))],
)
def test_a_box_outside_the_models_band_is_shown_and_tracked(boxed, rate_hz, sweep_hz, band_hz):
    app = boxed(rate_hz, *sweep_hz, *band_hz)
    view = app.workspace.clip_view
    assert view.bounds.outline.isVisible()
    assert band_hz[1] < view.view.viewRange()[1][1] < 3 * band_hz[1]
    assert view.overlay.layers.pitch.ends_hz == pytest.approx(sweep_hz, rel=0.1)
    picture = app.clip.picture
    loudest_hz = picture.decibels[:, picture.decibels.shape[1] // 2].argmax() * picture.bin_hz
    assert loudest_hz == pytest.approx(np.mean(sweep_hz), rel=0.1)
    app.do("start_later")
    assert view.overlay.layers.caption.startswith("Marked")
    assert view.overlay.layers.pitch.ends_hz == pytest.approx(sweep_hz, rel=0.1)


def test_a_row_with_no_band_is_shown_and_tracked_in_its_classs_band(launch, tmp_path):
    sound = glide(2000, 60, 30, 31, 600, 800) + 0.5 * white(120_000)
    write(tmp_path / "sea" / "a.wav", sound / 10)
    (table := tmp_path / "rows.csv").write_text("file,start,end,label\na.wav,29.9,31.1,scream\n")
    app = launch(tmp_path / "sea", tables=[table]).settle()
    app.session.classes.choose("scream")
    view = app.settle().workspace.clip_view
    assert view.view.viewRange()[1] == [0, 1000]
    assert view.overlay.layers.pitch.ends_hz == pytest.approx((600, 800), rel=0.1)
    app.session.classes.choose("up-call")
    assert app.settle().session.options.display.top_hz == 500


def test_a_key_moves_a_short_boxs_bound_by_a_tenth_of_it(boxed):
    app = boxed(2000, 100, 200, 80, 220)
    app.session.boxes.move(app.clip.row, BoxPlace(0, 30.0, 30.05, 80, 220))
    app.settle().do("start_later")
    assert np.diff(app.session.visible.call().bounds_s) == pytest.approx(0.045)


def test_the_outline_and_the_track_follow_a_box_that_is_moved(boxed):
    app = boxed(2000, 100, 200, 80, 220)
    view = app.workspace.clip_view
    app.session.boxes.move(app.clip.row, BoxPlace(0, 29.9, 31.1, 300, 400))
    app.settle()
    assert view.bounds.outline.rect().top() == 300
    assert view.overlay.layers.pitch is None


def test_a_model_opens_on_its_own_band(launch, clips):
    usual = whaleview.load_model("psk-svm")
    front_end = replace(usual.scorer.front_end, low_hz=10.0, high_hz=120.0)
    low = replace(usual, scorer=replace(usual.scorer, front_end=front_end))
    app = launch(clips, models=[low, whaleview.load_model()]).settle()
    assert app.workspace.clip_view.view.viewRange()[1] == [0, 120]
    assert app.clip.picture.bin_hz < 2  # with frames of 128 ms it is 3.9
    assert app.press("Ctrl+M").settle().workspace.clip_view.view.viewRange()[1] == [0, 500]


def test_the_colour_bar_follows_the_picture(call):
    bar = call.workspace.clip_view.colour_bar
    before = bar.scale_shown
    call.press("Ctrl+Up").settle()
    contrast = call.session.options.display.contrast
    assert bar.scale_shown == ("viridis", call.clip.picture.levels(contrast), "dB over noise")
    assert bar.scale_shown != before


@pytest.mark.parametrize("name", ["evaluation", "inspector", "all_paths", "averages"])
@pytest.mark.parametrize("model_name", ["upcall-hmm", "psk-svm"])
def test_every_heat_map_has_a_scale_or_a_key(launch, clips, demo, name, model_name):
    app = launch(clips, tables=[demo[1]], models=[whaleview.load_model(model_name)]).settle()
    charts = [chart for chart in app.panel(name).view.charts if chart.picture]
    assert charts
    for chart in charts:
        assert chart.picture.scale or chart.picture.legend or any(one.name for one in chart.lines)


def test_a_colour_bars_ticks_are_round():
    assert round_ticks(-1, 23, 6) == [0, 5, 10, 15, 20]
    assert round_ticks(0, 1, 2) == [0, 0.5, 1]
    assert round_ticks(3, 3, 5) == round_ticks(0, np.nan, 5) == []


def test_a_tile_stops_at_half_its_files_rate_and_another_class_sees_the_whole_clip(
    launch, tmp_path
):
    times_s = np.arange(20 * 200) / 200
    pulse = np.sin(2 * np.pi * 20 * times_s) * np.exp(-(((times_s - 15) / 0.3) ** 2))
    noise = np.random.default_rng(0).normal(0, 0.01, len(times_s))
    (tmp_path / "fin").mkdir()
    soundfile.write(tmp_path / "fin" / "pulse.wav", 0.5 * pulse + noise, 200)
    app = launch(tmp_path / "fin").settle().do("grid").settle()
    assert app.session.visible.tile(0).picture.extent[3] == pytest.approx(100, abs=5)
    app.session.classes.choose("fin 20 Hz pulse")
    tile = app.settle().session.visible.tile(0)
    picture = tile.picture
    row, column = np.unravel_index(picture.decibels.argmax(), picture.decibels.shape)
    assert row * picture.bin_hz == pytest.approx(20, abs=3) and tile.path is None
    assert column / picture.decibels.shape[1] * picture.duration_s == pytest.approx(15, abs=0.5)
