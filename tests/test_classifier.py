"""A model's handling of long clips, channels, files and odd sounds."""

from dataclasses import replace

import numpy as np
import pytest
import soundfile
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import resample_poly

import whaleview
from tests.support import noise, with_calls, with_song, write
from whaleview import WhaleviewError
from whaleview.audio.reading import Span, Unreadable, read_clip
from whaleview.models import classifier
from whaleview.models.upcall.runtime import Runtime


@pytest.fixture(scope="module", params=whaleview.sample_models())
def each_model(request):
    return whaleview.load_model(request.param)


@pytest.fixture(scope="module", params=sorted({*whaleview.sample_models()} - {"upcall-gmm-hmm"}))
def windowed_model(request):
    """The models that score windows of one length."""
    return whaleview.load_model(request.param)


def best_window_score(model, clip):
    windows = sliding_window_view(clip, 4000)
    return model.score(np.vstack([windows[::500], windows[-1]]), 2000).max()


def test_a_clip_of_two_windows_scores_as_its_best_window(windowed_model):
    clip = with_calls([2.5], seconds=4)
    expected = best_window_score(windowed_model, clip)
    assert windowed_model.score(clip, 2000)[0] == pytest.approx(expected, abs=5e-3)


def test_the_same_call_is_less_sure_the_longer_the_clip(windowed_model):
    sound = with_calls([1.5], seconds=60)
    discounts = []
    for samples in (8001, 20_000, 60_000, 120_000):
        clip = sound[:samples]
        lost = best_window_score(windowed_model, clip) - windowed_model.score(clip, 2000)[0]
        discounts.append(lost * windowed_model.card.slope)
    assert discounts[0] == pytest.approx(0, abs=0.01)
    assert np.all(np.diff(discounts) > 0.2)


def test_a_clear_call_passes_in_a_long_clip(model):
    for seconds in (10, 60, 300):
        clip = with_calls([7], seconds=seconds)
        assert model.probability(model.score(clip, 2000))[0] > model.card.threshold


def test_a_call_outside_song_is_preferred_to_a_stronger_one_inside(model):
    in_song = with_calls([30], seconds=60, snr_db=2)
    in_song[:56_000] = with_song(in_song[:56_000])
    in_song[64_000:] = with_song(in_song[64_000:])
    alone = with_calls([30], seconds=60, snr_db=0)
    assert best_window_score(model, in_song) > best_window_score(model, alone)
    call = model.explain(np.concatenate([in_song, alone]), 2000).candidate
    assert call.start_s == pytest.approx(90, abs=0.3)


def test_every_method_agrees_on_a_long_clip(each_model):
    clips = np.stack([with_calls([at_s], seconds=30, seed=at_s) for at_s in (3, 21)])
    prediction = each_model.predict(clips, 2000)
    for clip, score, bounds_s in zip(clips, prediction.scores, prediction.bounds_s, strict=True):
        explanation = each_model.explain(clip, 2000)
        assert explanation.score == pytest.approx(score, abs=5e-3)
        np.testing.assert_allclose(explanation.prediction.bounds_s[0], bounds_s)


def test_the_window_of_a_long_clip_is_the_one_that_was_explained(windowed_model):
    clip = with_calls([21], seconds=30)
    start, end = (round(2000 * time_s) for time_s in windowed_model.explain(clip, 2000).window_s)
    np.testing.assert_array_equal(windowed_model.window(clip, 2000), clip[start:end])


@pytest.mark.parametrize("change", [{"slope": 0.5}, {"scan_weights": ()}])
def test_the_fingerprint_changes_with_the_scores_of_long_clips(model, change):
    other = replace(model, card=replace(model.card, **change))
    clip = with_song(with_calls([20], seconds=40))
    assert other.score(clip, 2000) != model.score(clip, 2000)
    assert other.fingerprint != model.fingerprint


def test_few_minutes_of_unseen_humpback_song_pass(data, model):
    minutes = []
    for path in sorted((data / "confusers" / "watkins").glob("humpback*")):
        sound, rate_hz = soundfile.read(path, dtype="float32")
        assert rate_hz == 2000
        # The model was trained on this song, but never heard it so slow and low.
        sound = resample_poly(sound, 4, 3)
        minutes += [sound[at : at + 120_000] for at in range(0, len(sound) - 119_999, 60_000)]
    uncorrected = model.probability([best_window_score(model, minute) for minute in minutes])
    assert np.mean(uncorrected >= 0.5) > 0.2
    assert np.mean(model.probability(model.score(np.stack(minutes), 2000)) >= 0.5) <= 0.05


def three_channels():
    """Return (samples, 3) audio whose only call is on channel 1."""
    return np.stack([noise(seed=1), with_calls([0.5]), noise(seed=2)], axis=1)


def test_an_array_of_channels_is_one_clip_scored_on_its_best(model):
    audio = three_channels()
    alone = model.explain(audio[:, 1], 2000)
    assert model.score(audio, 2000) == pytest.approx([alone.score], abs=1e-3)
    np.testing.assert_array_equal(model.predict(audio, 2000).bounds_s, alone.prediction.bounds_s)
    np.testing.assert_array_equal(model.viterbi(audio, 2000), alone.frames.lanes[0].path)
    np.testing.assert_array_equal(model.window(audio, 2000), audio[:, 1])
    assert model.explain(audio, 2000).channel == 1
    assert model.score(audio, 2000, channel=2) == model.score(audio[:, 2], 2000)
    assert model.score(audio[:, :1], 2000) == model.score(audio[:, 0], 2000)
    assert model.score(audio.T, 2000).shape == (3,)


def test_an_array_that_could_be_clips_or_channels_says_what_to_pass(model):
    audio = np.random.default_rng(0).normal(size=(150, 100))
    with pytest.raises(WhaleviewError, match=r"predict_clips.*channel="):
        model.score(audio, 2000)
    assert model.predict_clips(audio, 2000).scores.shape == (150,)
    assert model.score(audio, 2000, channel=99).shape == (1,)
    # At 600 Hz, such rows are long enough to be clips.
    assert model.score(np.tile(audio, (5, 6)), 600).shape == (750,)


def test_a_file_is_scored_by_its_path(model, tmp_path):
    audio = three_channels()
    path = write(tmp_path / "three.wav", audio, subtype="FLOAT")
    other = write(tmp_path / "mono.wav", noise(3), 4000, subtype="FLOAT")
    expected = [model.score(audio[:, 1], 2000)[0], model.score(noise(3), 4000)[0]]
    assert model.score(str(path)) == pytest.approx(expected[:1])
    assert model.score([path, str(other)]) == pytest.approx(expected)
    assert model.score(iter([path, other])) == pytest.approx(expected)
    assert model.score([]).shape == (0,)
    assert model.score(path, channel=0) == model.score(audio[:, 0], 2000)
    assert model.explain(path).channel == 1
    assert model.explain(path, channel=2).channel == 2
    np.testing.assert_array_equal(model.viterbi(path), model.viterbi(audio[:, 1], 2000))


def test_wrong_arguments_say_what_is_wrong(model, tmp_path):
    audio = three_channels()
    path = write(tmp_path / "three.wav", audio)
    for call, cause in [
        (lambda: model.score(audio), "Pass rate_hz"),
        (lambda: model.score(path, 2000), "Leave out rate_hz"),
        (lambda: model.score(path, channel=3), "channels are 0 to 2"),
        (lambda: model.score(audio, 2000, channel=-1), "channels are 0 to 2"),
        (lambda: model.explain(audio.T, 2000), "transpose"),
        (lambda: model.score([noise(2), noise(3)], 2000), "different lengths"),
        (lambda: model.score([path, tmp_path / "absent.wav"]), "absent.wav"),
    ]:
        with pytest.raises(WhaleviewError, match=cause):
            call()


@pytest.mark.parametrize("offset", [0, 0.25])
def test_a_dead_channel_never_beats_a_live_one(each_model, offset):
    candidates = np.stack([noise(seed=seed) for seed in range(20)] + [np.sin(np.arange(4000.0))])
    live = candidates[each_model.score(candidates, 2000).argmin()]
    audio = np.stack([np.full(4000, offset), live, np.full(4000, offset)], axis=1)
    assert each_model.explain(audio, 2000).channel == 1


def test_the_best_channel_is_found_across_batches_and_keeps_the_hashes(
    model, tmp_path, monkeypatch
):
    monkeypatch.setattr(classifier, "CHANNEL_BATCH_SAMPLES", 3 * 4000)
    audio = np.stack([noise(seed=seed) for seed in range(8)], axis=1)
    audio[:, 4] = with_calls([0.5])
    span = Span(str(write(tmp_path / "eight.wav", audio, subtype="FLOAT")), any_channel=True)
    sound = read_clip(span)
    best = model.best_channel(span, sound)
    assert (best.channel, best.hash, best.channels_hash) == (4, sound.hash, sound.channels_hash)
    np.testing.assert_array_equal(best.samples, audio[:, 4])


def odd_sound(rng):
    """Draw samples of an awkward length, shape and level, and a rate for them."""
    rate_hz = int(rng.choice([100, 1999, 2000, 8000, 44_100, 1_000_000]))
    length_at_2_khz = rng.choice([0.6, 1, 1.4, 1.5, 3, 127, 3999.5, 4001, 8001, 9000])
    length = max(1, int(np.ceil(length_at_2_khz * rate_hz / 2000)))
    length = min(length, 200_000)
    shapes = [
        np.zeros(length),
        np.ones(length),
        np.eye(1, length, rng.integers(length))[0],
        rng.choice([-1.0, 1.0], length),
        np.sign(np.sin(np.arange(length) * 600 / rate_hz)),
        rng.uniform(-1, 1, length) * (np.arange(length) < length // 4),
    ]
    level = rng.choice([1e-42, 1e-20, 1, 9.9e11, 9.9e11, 1e13])
    return (shapes[rng.integers(len(shapes))] * level).astype(np.float32), rate_hz


def test_a_sound_that_is_called_scorable_can_be_scored(each_model, tmp_path):
    rng = np.random.default_rng(0)
    template = read_clip(Span(str(write(tmp_path / "a.wav", noise()))))
    refusals = 0
    for _ in range(100):
        samples, rate_hz = odd_sound(rng)
        sound = replace(template, samples=samples, file=replace(template.file, rate_hz=rate_hz))
        try:
            each_model.require_scorable("a.wav", sound)
        except Unreadable:
            refusals += 1
            continue
        prediction = each_model.predict(samples, rate_hz)
        assert np.isfinite(prediction.scores).all() and np.isfinite(prediction.embeddings).all()
        assert np.isfinite(each_model.explain(samples, rate_hz).frames.evidence).all()
        assert each_model.window(samples, rate_hz).shape == (each_model.window_samples,)
    assert 25 < refusals < 75, "both outcomes must be tried often"


def test_explaining_a_clip_runs_the_network_once(model, monkeypatch):
    runs = []
    hidden = Runtime.hidden

    def counted(runtime, images):
        runs.append(len(images))
        return hidden(runtime, images)

    monkeypatch.setattr(Runtime, "hidden", counted)
    model.explain(with_calls([0.5]), 2000)
    assert runs == [1]


def test_reprs_are_short(each_model):
    explanation = each_model.explain(with_calls([0.5]), 2000)
    frames = explanation.frames
    parts = [each_model, each_model.scorer, each_model.scorer.chain, each_model.manifest]
    for part in [*parts, explanation, explanation.prediction, frames, frames.lanes[0]]:
        assert len(repr(part)) < 250
    assert each_model.name in repr(each_model)
