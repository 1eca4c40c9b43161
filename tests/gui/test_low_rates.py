"""Audio whose sample rate is too low for a model is not scored, but can be seen and judged."""

import pytest

from tests.support import noise, with_calls, write


@pytest.fixture
def app(launch, tmp_path):
    write(tmp_path / "mixed" / "a.wav", noise(1), rate_hz=200)
    write(tmp_path / "mixed" / "b.wav", noise(0.4, 1), rate_hz=200)
    write(tmp_path / "mixed" / "c.wav", with_calls([0.5]))
    return launch(tmp_path / "mixed").settle().choose("all")


def test_its_clip_is_drawn_without_a_path_and_takes_a_verdict(app):
    assert app.clip.sound.rate_hz == 200 and not app.clip.explanations
    assert "upcall-hmm: rate too low" in app.session.visible.details(0).facts
    assert app.press("Y").settle().press("N").settle().store.clips.label.tolist()[:2] == [1, 0]
    assert app.clip.explanation.probability > 0.5


def test_its_tile_is_drawn_and_takes_a_verdict(app):
    app.press("G").settle()
    tiles = [app.session.visible.tile(row) for row in range(3)]
    assert all(tile.picture for tile in tiles)
    assert [bool(tile.path) for tile in tiles] == [False, False, True]
    assert app.press("Shift+Right", "Y").store.clips.label.tolist()[:2] == [1, 1]


def test_the_window_says_so_only_while_the_class_is_the_models(app):
    assert "needs a sample rate of 535 Hz, so it gives no score to 2 clips" in app.notices
    assert "cannot be read" not in app.notices and "no score yet" not in app.notices
    app.session.classes.choose("fin 20 Hz pulse")
    assert "sample rate" not in app.settle().notices
