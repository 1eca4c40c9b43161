"""The pitch track, against tones whose frequency is known."""

import numpy as np
import pytest
import scipy.signal

from tests.support import noise
from whaleview.dsp.pitch import pitch_track


def glide(rate_hz, seconds, start_s, end_s, start_hz, end_hz, harmonics=(1.0,)):
    """A straight sweep from scipy, in silence."""
    times_s = np.arange(round((end_s - start_s) * rate_hz)) / rate_hz
    tone = sum(
        level * scipy.signal.chirp(times_s, start_hz * number, end_s - start_s, end_hz * number)
        for number, level in enumerate(harmonics, 1)
    )
    sound = np.zeros(round(seconds * rate_hz))
    first = round(start_s * rate_hz)
    sound[first : first + len(tone)] = tone * scipy.signal.windows.tukey(len(tone), 0.1)
    return sound


def white(length, seed=0):
    return np.random.default_rng(seed).normal(size=length)


@pytest.mark.parametrize(
    ("rate_hz", "seconds", "call", "box"),
    [
        (2000, 2, (0.5, 1.5, 90, 180), (0.3, 1.7, 35, 500)),
        (2000, 2, (0.7, 1.3, 110, 390), (0.5, 1.5, 35, 500)),
        (2000, 2, (0.4, 1.6, 82, 34), (0.2, 1.8, 20, 120)),
        (200, 6, (2.5, 3.5, 23, 18), (2.4, 3.6, 15, 26)),
        (48000, 6, (2.5, 3.5, 23, 18), (2.4, 3.6, 15, 26)),
        (16000, 0.4, (0.15, 0.23, 2500, 3600), (0.14, 0.24, 500, 8000)),
        (2000, 2, (0.5, 1.5, 20, 20), (0.4, 1.6, 15, 26)),
        (2000, 2, (0.3, 1.7, 120, 120), (0.2, 1.8, 35, 500)),
        (2000, 2, (0, 1, 90, 180), (-0.2, 1.2, 0, 5000)),
    ],
)
def test_a_sweep_is_followed_in_the_boxs_own_band(rate_hz, seconds, call, box):
    sound = glide(rate_hz, seconds, *call)
    track = pitch_track(sound + 0.3 * white(len(sound)), rate_hz, *box)
    start_s, end_s, start_hz, end_hz = call
    assert track.ends_hz == pytest.approx((start_hz, end_hz), rel=0.1)
    assert track.times_s[[0, -1]] == pytest.approx(call[:2], abs=0.1 * (end_s - start_s))
    middle_hz = track.at(np.array([(start_s + end_s) / 2, end_s + 1]))
    assert middle_hz[0] == pytest.approx((start_hz + end_hz) / 2, rel=0.02)
    assert np.isnan(middle_hz[1])


def test_a_tone_without_any_noise_has_a_track():
    track = pitch_track(glide(2000, 2, 0.5, 1.5, 90, 180), 2000, 0.2, 1.8, 35, 500)
    assert track.ends_hz == pytest.approx((90, 180), rel=0.06)


def test_the_fundamental_is_tracked_when_a_harmonic_is_louder():
    sound = glide(2000, 2, 0.5, 1.5, 90, 180, harmonics=(0.5, 1.0)) + 0.5 * white(4000)
    assert pitch_track(sound, 2000, 0.3, 1.7, 35, 500).ends_hz == pytest.approx((90, 180), rel=0.1)


def test_a_louder_sound_outside_the_band_is_ignored():
    sound = glide(2000, 2, 0.5, 1.5, 80, 130) + 10 * glide(2000, 2, 0.4, 1.6, 400, 300)
    track = pitch_track(sound + 0.5 * white(4000), 2000, 0.3, 1.7, 60, 160)
    assert track.ends_hz == pytest.approx((80, 130), rel=0.1)


def test_a_detectors_bounds_may_be_passed_and_a_box_may_not():
    sound = glide(2000, 2, 0.5, 1.5, 100, 390) + 0.3 * white(4000)
    assert pitch_track(sound, 2000, 0.6, 1.35, 35, 500).times_s[-1] <= 1.35
    passed = pitch_track(sound, 2000, 0.6, 1.35, 35, 500, is_estimate=True)
    assert passed.ends_hz == pytest.approx((100, 390), rel=0.08)


@pytest.mark.parametrize("seed", range(10))
def test_noise_a_click_and_a_steady_hum_have_no_track(seed):
    click = white(4000, seed)
    click[2000:2100] *= 30
    hum = white(4000, seed) + np.sin(2 * np.pi * 120 * np.arange(4000) / 2000)
    for sound in (noise(seed=seed), white(4000, seed), click, hum):
        assert pitch_track(sound, 2000, 0.4, 1.6, 35, 500) is None


@pytest.mark.parametrize(
    "box",
    [(1, 1, 35, 500), (1.5, 0.5, 35, 500), (3, 4, 35, 500), (0.5, 1.5, 1500, 1800)],
)
def test_a_box_with_nothing_in_it_has_no_track(box):
    assert pitch_track(glide(2000, 2, 0.5, 1.5, 90, 180), 2000, *box) is None


def test_silence_and_unknown_edges_have_no_track():
    assert pitch_track(np.zeros(4000), 2000, 0.5, 1.5, 35, 500) is None
    for edge in range(4):
        box = [0.4, 1.6, 35, 500]
        box[edge] = np.nan
        assert pitch_track(glide(2000, 2, 0.5, 1.5, 90, 180), 2000, *box) is None


def test_any_box_gives_a_track_inside_it_or_none():
    rng = np.random.default_rng(0)
    sound = glide(2000, 2, 0, 2, 5, 995) + glide(2000, 2, 0.9, 1, 300, 300) + 0.01 * white(4000)
    found = 0
    for _ in range(300):
        start_s, low_hz = rng.uniform(-0.1, 2), rng.uniform(-20, 1000)
        end_s, high_hz = start_s + 10 ** rng.uniform(-3, 0.4), low_hz + 10 ** rng.uniform(-1, 3)
        track = pitch_track(
            sound * 10 ** rng.uniform(-20, 20), 2000, start_s, end_s, low_hz, high_hz
        )
        if track:
            found += 1
            assert start_s <= track.times_s[0] < track.times_s[-1] <= end_s
            assert low_hz <= track.hertz.min() <= track.hertz.max() <= high_hz
    assert found
