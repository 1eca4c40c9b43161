"""The front end of `call-hmm` on known signals, and measuring a call's shape from its audio."""

import numpy as np
import pytest
import scipy.signal

from tests.other_calls import tone
from whaleview import WhaleviewError
from whaleview.dsp.call_bands import FRAMES_PER_CALL, CallFrontEnd
from whaleview.dsp.call_shape import BoxedSound, CallShape, loudest_span_s, shared_band_hz

FRONT_END = CallFrontEnd().sized_for(CallShape(0.5, 130, 330), audio_rate_hz=1000)
TIMES_S = np.arange(20_000) / 1000


def white(seed=0, count=20_000):
    return np.random.default_rng(seed).normal(0, 0.01, count).astype(np.float32)


def with_burst(hertz):
    """Noise with a tone from 9.5 to 10 s."""
    is_on = (TIMES_S >= 9.5) & (TIMES_S < 10)
    return (white() + 0.05 * is_on * np.sin(2 * np.pi * hertz * TIMES_S)).astype(np.float32)


def ratios_db(samples):
    return 10 * np.log10(FRONT_END.ratios(FRONT_END.power(samples.astype(np.float32))))


@pytest.mark.parametrize(
    ("shape", "audio_rate_hz"),
    [
        (CallShape(1, 15, 30), 48_000),
        (CallShape(14, 13, 52), 250),
        (CallShape(0.3, 0, 1000), 2000),
        (CallShape(0.5, 200, 200.5), 2000),
        (CallShape(0.08, 500, 10_000), 32_000),
        (CallShape(0.002, 20_000, 60_000), 192_000),
        (CallShape(1.2, 1300, 5200), 22_051),
    ],
)
def test_it_is_sized_to_any_call(shape, audio_rate_hz):
    front_end = CallFrontEnd().sized_for(shape, audio_rate_hz)
    assert front_end.is_sized and audio_rate_hz % front_end.rate_hz == 0
    assert front_end.low_hz <= shape.low_hz < shape.high_hz <= front_end.high_hz
    assert front_end.high_hz <= front_end.rate_hz / 2
    assert FRAMES_PER_CALL * front_end.hop_s == pytest.approx(shape.duration_s, rel=0.15)
    # White noise has the same density in every band, however narrow.
    power = front_end.power(white(count=1000 * front_end.hop_samples)).mean(axis=0)
    assert power == pytest.approx(np.median(power), rel=0.4)


def test_settings_that_are_given_are_kept_or_refused():
    given = CallFrontEnd(rate_hz=800, low_hz=50).sized_for(CallShape(0.5, 130, 330), 2000)
    assert (given.rate_hz, given.low_hz, given.high_hz) == (800, 50, 400)
    with pytest.raises(WhaleviewError, match="below half the rate"):
        CallFrontEnd(rate_hz=500, high_hz=330)


@pytest.mark.parametrize("band", [2, 11, 20, 29])
def test_a_tone_is_in_its_own_band_and_frames(band):
    levels_db = ratios_db(with_burst(FRONT_END.bank.centres_hz[band]))
    assert levels_db[round(9.75 / FRONT_END.hop_s)].argmax() == band
    loud = np.flatnonzero(levels_db[:, band] > levels_db[:, band].max() - 7)
    edges_s = np.array([loud[0], loud[-1] + 1]) * FRONT_END.hop_s
    assert edges_s == pytest.approx([9.5, 10], abs=FRONT_END.hop_s)


def test_noise_is_divided_by_its_own_level():
    assert np.mean(ratios_db(white()) < 0) == pytest.approx(0.3, abs=0.08)


@pytest.mark.parametrize("gain", [1e-4, 30_000])
def test_gain_changes_nothing(gain):
    assert ratios_db(gain * with_burst(200)) == pytest.approx(ratios_db(with_burst(200)), abs=0.01)


def test_tilt_and_an_offset_change_little():
    samples = with_burst(200)
    tilted = scipy.signal.filtfilt([1], [1, -0.7], samples) + 0.2
    power_db = 10 * np.log10(FRONT_END.power(tilted.astype(np.float32)).mean(axis=0))
    assert power_db[0] - power_db[-1] > 15
    assert np.abs(ratios_db(tilted) - ratios_db(samples)).mean() < 0.5


def test_a_steady_tone_is_part_of_the_noise():
    hum = white() + 0.1 * np.sin(2 * np.pi * FRONT_END.bank.centres_hz[10] * TIMES_S)
    assert np.abs(ratios_db(hum)[5:-5, 10]).max() < 2


def test_digital_silence_is_no_part_of_the_noise():
    samples = with_burst(200)
    cut = np.where(np.abs(TIMES_S - 9.75) < 1.5, samples, 0)
    frames = slice(*(round(time_s / FRONT_END.hop_s) for time_s in (9, 10.5)))
    with np.errstate(divide="ignore"):
        assert np.abs(ratios_db(cut) - ratios_db(samples))[frames].mean() < 2


def boxed(seed, hertz, harmonics=(1,), box_s=(4.9, 5.6), hum=0.0):
    """Ten seconds of red noise at 2 kHz, with a call from 5 to 5.5 s."""
    samples = scipy.signal.lfilter([1], [1, -0.9], white(seed))
    samples += hum * np.sin(2 * np.pi * 0.03 * np.arange(len(samples)))
    samples[10_000:11_000] += 0.08 * tone(np.arange(1000) / 2000, hertz, harmonics)
    return BoxedSound(samples.astype(np.float32), 2000, *box_s)


@pytest.mark.parametrize(
    ("hertz", "harmonics", "hum", "expected_hz"),
    [
        ((300, 150), (1,), 0, (150, 300)),
        ((300, 150), (1,), 0.5, (150, 300)),
        ((600, 620), (1,), 0, (600, 620)),
        ((200, 230), (1, 2), 0, (200, 460)),
    ],
    ids=["a sweep", "beside a loud hum", "a flat tone", "harmonics"],
)
def test_the_band_is_measured_from_the_audio(hertz, harmonics, hum, expected_hz):
    sounds = [boxed(seed, hertz, harmonics, hum=hum) for seed in range(5)]
    assert shared_band_hz(sounds) == pytest.approx(expected_hz, rel=0.2)


def test_a_call_is_found_in_a_long_box():
    spans_s = [loudest_span_s(boxed(seed, (300, 150), box_s=(4, 7)), (130, 330)) for seed in (0, 1)]
    assert np.array(spans_s) == pytest.approx(np.array([(5, 5.5)] * 2), abs=0.1)


def test_other_calls_among_the_noes_do_not_narrow_the_band():
    sounds = [boxed(seed, (300, 150)) for seed in range(5)]
    others = [boxed(seed, (300, 200)) for seed in range(5, 15)]
    low_hz, high_hz = shared_band_hz(sounds, others)
    assert 100 < low_hz < 170 and 270 < high_hz < 400
