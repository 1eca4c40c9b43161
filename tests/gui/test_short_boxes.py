"""A box of a tenth of a second, among others, in the Review view."""

import pytest

import whaleview
from tests.songs import RATE_HZ, SETTINGS, songs
from tests.support import noise, with_calls, write
from whaleview.review.hover import describe_point


@pytest.fixture
def song_store(tmp_path):
    with whaleview.Store.create(tmp_path / "song.h5") as store:
        whaleview.import_files(store, *songs(tmp_path, range(4)), class_name="note")
    return tmp_path / "song.h5"


def at_box(app, start_s):
    app.settle().session.classes.choose("note")
    app.settle().choose("all")
    app.session.queue.go_to_row(app.store.row(f"song0.wav@{start_s:.2f}"))
    return app.settle().workspace.clip_view


def test_the_view_closes_in_on_the_box_and_shows_its_sound(launch, song_store):
    app = launch(song_store)
    view = at_box(app, 1.3)
    assert view.view.viewRange() == [pytest.approx([1.15, 1.55]), pytest.approx([0, RATE_HZ / 2])]
    app.press("-")
    assert view.view.viewRange()[0][0] < 1.1
    assert app.press("0").workspace.clip_view.view.viewRange()[0] == pytest.approx([1.15, 1.55])
    # These two are read as the same samples.
    assert at_box(app, 0.3).view.viewRange()[0] == pytest.approx([0.15, 0.55])
    assert at_box(app, 0.5).view.viewRange()[0] == pytest.approx([0.35, 0.75])


def test_the_context_closes_in_too_until_it_is_given_a_width(launch, tmp_path):
    write(tmp_path / "sea" / "long.wav", noise(130))
    (tmp_path / "boxes.csv").write_text(
        "file,start,end,label\nlong.wav,50,50.1,1\nlong.wav,70,71,1"
    )
    app = launch(tmp_path / "sea", tables=[tmp_path / "boxes.csv"]).settle().do("review")
    context = app.choose("all").settle().session.context
    assert context.page.span_s == 5
    assert context.clip_place.end_s - context.clip_place.start_s == pytest.approx(0.4)
    assert app.press("Down").settle() and context.page.span_s == 60
    context.zoom(0.5)
    assert app.press("Up").settle() and context.page.span_s == 30


def test_a_box_that_fills_its_clip_is_shown_with_a_margin(launch, tmp_path):
    write(tmp_path / "sea" / "long.wav", with_calls([50.5], 130, snr_db=20))
    (tmp_path / "boxes.csv").write_text("file,start,end,label\nlong.wav,50,52,1\nlong.wav,0,2,0")
    app = launch(tmp_path / "sea", tables=[tmp_path / "boxes.csv"]).settle().do("review")
    app.choose("all").settle().session.queue.go_to_row(app.store.row("long.wav@50.00"))
    view = app.settle().workspace.clip_view
    assert view.view.viewRange()[0] == pytest.approx([49.4, 52.6])
    assert [line.value() for line in view.bounds.lines] == pytest.approx([50, 52])
    assert view.overlay.layers.clip_start_s == 50 and view._time_axis().first_s == pytest.approx(
        -0.6
    )
    # The sweep passes 142 Hz at its middle.
    levels_db = [int(describe_point(app.clip, s, 142, None).split()[4]) for s in (50.4, 51, 51.6)]
    assert levels_db[1] > max(levels_db[::2]) + 10
    app.session.queue.go_to_row(app.store.row("long.wav@0.00"))
    assert app.settle() and view.view.viewRange()[0] == pytest.approx([0, 2.6])


def test_blind_mode_still_says_which_sound_to_judge(launch, song_store):
    app = launch(song_store)
    view = at_box(app, 0.5)
    app.press("Ctrl+B").settle()
    assert app.clip.box is None
    assert view.overlay.layers.short_box_s == pytest.approx((0.5, 0.6))


def test_the_path_and_the_score_are_those_of_the_box(launch, song_store):
    recipe = whaleview.load_recipe("thesis-left-right").changed(SETTINGS)
    model = whaleview.train(whaleview.read_source(song_store), recipe, class_name="note")
    app = launch(song_store, models=[model])
    for start_s, is_call in ((1.3, True), (1.5, False)):
        layers = at_box(app, start_s).overlay.layers
        times_s = layers.clip_start_s + layers.frames.times_s
        assert start_s < times_s[0] < times_s[-1] < start_s + 0.1
        assert (app.clip.explanation.probability > 0.5) == is_call
        assert app.scores.scores()[app.clip.row] == pytest.approx(app.clip.explanation.score, 1e-4)
