"""Nothing about up-calls reaches the model of another class."""

from dataclasses import replace

import numpy as np
import pytest

import whaleview
from tests.support import with_calls, write
from whaleview import Report, SoundClass, WhaleviewError, load_recipe
from whaleview.base.offered_classes import is_up_call
from whaleview.dsp import synthesis
from whaleview.dsp.call_shape import CallShape
from whaleview.dsp.equalised import EqualisedFrontEnd
from whaleview.dsp.equalised_settings import WINDOW_CALLS, settings_for_shape
from whaleview.models.upcall.augmentation import augmented_sound
from whaleview.training.dataset import for_training

RATE_HZ = 16_000
NOTE_S = 0.2


def with_notes(starts_s, seconds, seed):
    rng = np.random.default_rng(seed)
    sound = rng.normal(0, 0.02, round(seconds * RATE_HZ))
    times_s = np.arange(round(NOTE_S * RATE_HZ)) / RATE_HZ
    for start_s in starts_s:
        note = np.sin(2 * np.pi * (4000 * times_s - 2500 * times_s**2))
        sound[round(start_s * RATE_HZ) :][: len(note)] += 0.05 * note
    return sound.astype(np.float32)


@pytest.fixture
def notes(tmp_path):
    """Boxes of 0.2 s at 3 to 4 kHz, for a class that has no band of its own."""
    lines = ["filename,start,end,low_hz,high_hz,label"]
    for seed in range(5):
        write(tmp_path / "wood" / f"{seed}.wav", with_notes([3, 9, 15, 21], 28, seed), RATE_HZ)
        for index, start_s in enumerate(range(3, 27, 3)):
            lines.append(f"{seed}.wav,{start_s},{start_s + NOTE_S},3000,4000,{1 - index % 2}")
    (tmp_path / "t.csv").write_text("\n".join(lines))
    return whaleview.read_source(tmp_path / "wood", tmp_path / "t.csv", class_name="wren note")


def fitted(store, recipe, class_name="wren note"):
    return for_training(store, recipe, class_name, Report())[1]


def test_a_network_learns_another_call_and_its_bounds_from_the_boxes_alone(notes, monkeypatch):
    pytest.importorskip("torch").set_num_threads(1)
    monkeypatch.delattr(synthesis, "add_sweep")
    recipe = load_recipe("upcall-hmm").changed({"model.epochs": 120, "model.width": 8})
    model = whaleview.train(notes, recipe, class_name="wren note")
    assert (model.name, model.card.window_s) == ("wren-note-hmm", pytest.approx(0.5))
    assert 1500 < model.band_hz[0] < 3000 and 4000 < model.band_hz[1] < 6000
    assert "upcall" not in repr([model.card, model.card.recipe]).lower().replace("-", "")
    call = model.explain(with_notes([0.12], 0.5, 77), RATE_HZ).candidate
    assert (call.start_s, call.end_s) == pytest.approx((0.12, 0.32), abs=0.04)
    assert model.explain(with_notes([], 0.5, 78), RATE_HZ).candidate is None


def test_a_taught_models_path_stays_in_the_background_where_there_is_no_call(notes):
    model = whaleview.train(notes, "call-hmm", class_name="wren note")
    assert "upcall" not in repr([model.card, model.card.recipe]).lower().replace("-", "")
    call, quiet = with_notes([1.0], 2, 77), with_notes([], 2, 78)
    assert model.explain(call, RATE_HZ).candidate.start_s == pytest.approx(1, abs=0.05)
    assert model.viterbi(call, RATE_HZ).any()
    explanation = model.explain(quiet, RATE_HZ)
    assert explanation.candidate is None
    assert not explanation.frames.lanes[0].path.any() and not model.viterbi(quiet, RATE_HZ).any()


def test_what_the_user_gives_is_kept_even_if_it_is_what_up_calls_have(notes, tmp_path):
    changes = {"window_s": 2.0, "front_end.hop_samples": 64, "name": "no-upcalls"}
    recipe = fitted(notes, load_recipe("upcall-hmm").changed(changes).changed({"seed": 1}))
    assert (recipe.name, recipe.window_s, recipe.front_end["hop_samples"]) == ("no-upcalls", 2, 64)
    assert recipe.front_end["high_hz"] > 4000
    assert fitted(notes, replace(load_recipe("upcall-hmm"), window_s=3.0)).window_s == 3
    (own := tmp_path / "own.toml").write_text('kind = "network"\nwindow_s = 2.0')
    assert fitted(notes, load_recipe(own)).window_s == 2
    own.write_text(load_recipe("upcall-hmm").toml())
    with pytest.raises(WhaleviewError, match="hears 35 to 500 Hz, but wren note is at 3,000"):
        fitted(notes, load_recipe(own))


@pytest.mark.parametrize("name", ["thesis-hmm", "psk-svm"])
def test_a_papers_recipe_refuses_a_class_that_it_cannot_hear(notes, name):
    for make in (whaleview.train, whaleview.select):
        with pytest.raises(WhaleviewError, match=f"{name} hears"):
            make(notes, name, class_name="wren note")
    birds = load_recipe("psk-svm-birds")
    assert fitted(notes, birds).build_front_end() == birds.build_front_end()


def test_the_up_call_is_known_by_any_spelling_and_keeps_its_recipe(store):
    own = [SoundClass("contact", ("NARW upcall",)), SoundClass("A", call_type_code="RW_UPCALL")]
    own.append(SoundClass("bang", ("RW",), call_type_code="GUNSHOT"))
    assert all(is_up_call(name, own) for name in ("contact", "A", "Up Call", "narw"))
    assert not any(is_up_call(name, own) for name in ("bang", "RW", "gunshot", "bird"))
    assert fitted(store, load_recipe("upcall-hmm"), "NARW") == load_recipe("upcall-hmm")


def test_an_unmarked_file_is_heard_whole_in_its_classs_band(tmp_path):
    for index in range(6):
        write(tmp_path / "c" / f"{index}.wav", with_calls([1.5] * (index % 2), 3, index))
    (tmp_path / "t.csv").write_text("\n".join(f"{index},{index % 2}" for index in range(6)))
    store = whaleview.read_source(tmp_path / "c", tmp_path / "t.csv", class_name="gunshot")
    recipe = fitted(store, load_recipe("upcall-hmm"), "gunshot")
    assert (recipe.window_s, recipe.front_end["high_hz"]) == (3, 1000)


@pytest.mark.parametrize("duration_s", [0.002, 0.05, 1, 20])
@pytest.mark.parametrize(
    ("low_hz", "high_hz", "rate_hz"),
    [(15, 20, 200), (0, 900, 2000), (990, 1000, 2000), (500, 8000, 16_000), (3e4, 6e4, 192_000)],
)
def test_every_filter_hears_something_whatever_the_call(duration_s, low_hz, high_hz, rate_hz):
    window_s = WINDOW_CALLS * duration_s
    shape = CallShape(duration_s, low_hz, high_hz)
    front_end = EqualisedFrontEnd(**settings_for_shape(shape, window_s, rate_hz, {}))
    assert front_end.low_hz <= low_hz and high_hz <= front_end.high_hz <= rate_hz / 2
    assert window_s / front_end.step_s >= 15
    if duration_s * (high_hz - low_hz) >= 1:
        bins_hz = np.fft.rfftfreq(front_end.frame_samples[0], 1 / front_end.rate_hz)
        assert front_end.bank.response(bins_hz).max(axis=1).min() > 0.1


def test_augmentation_moves_the_bounds_with_the_sound():
    sound = np.exp(-(((np.arange(4000) - 2200) / 20) ** 2))
    rng = np.random.default_rng(0)
    for _ in range(20):
        moved, (time_s,) = augmented_sound(
            sound, np.array([1.1]), 2000, (0, 1000), lambda: np.zeros(4000), rng
        )
        assert moved.argmax() == pytest.approx(2000 * time_s, abs=1)


def test_an_up_call_model_is_not_adapted_to_another_class(notes):
    with pytest.raises(WhaleviewError, match="go on finding up-calls"):
        whaleview.adapt(notes, "upcall-hmm", class_name="wren note")
