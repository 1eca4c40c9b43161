import numpy as np
import pytest
import scipy.fft
import scipy.signal
import scipy.stats

from tests.support import noise
from whaleview.base.errors import WhaleviewError
from whaleview.dsp.audible import for_playback
from whaleview.dsp.cepstra import CepstralFrontEnd
from whaleview.dsp.display import spectrogram
from whaleview.dsp.equalised import EqualisedFrontEnd
from whaleview.dsp.warping import gaussianize


@pytest.mark.parametrize(("frame", "hop"), [(512, 166), (512, 171), (4000, 4000)])
def test_mfccs_and_filters_match_voicebox(data, frame, hop):
    reference = np.load(data / "voicebox_reference.npz")
    front_end = CepstralFrontEnd(frame_samples=frame, hop_samples=hop)
    found = front_end.features(reference["signals"].astype(np.float32))
    np.testing.assert_allclose(
        found, reference[f"mfcc_n{frame}_inc{hop}"].reshape(found.shape), atol=1e-4
    )
    np.testing.assert_allclose(front_end.gains.T, reference[f"melbank_n{frame}"], atol=1e-6)


def test_coefficients_are_scipys_dct_of_the_log_energies():
    front_end = CepstralFrontEnd()
    clips = noise()[None]
    expected = scipy.fft.dct(front_end.log_energies(clips), norm="ortho")[..., 1:13]
    np.testing.assert_allclose(front_end.features(clips), expected, atol=1e-4)


def test_deltas_are_the_slope_of_a_line_through_five_frames():
    features = CepstralFrontEnd(deltas=2).features(noise()[None])[0]
    slopes = scipy.signal.savgol_filter(features[:, :24], 5, 1, deriv=1, axis=0, mode="nearest")
    np.testing.assert_allclose(features[:, 12:], slopes, atol=1e-4)


@pytest.mark.parametrize(
    "options", [{}, {"dct": False}, {"scale": "linear"}, {"subtract_noise": True}]
)
def test_gain_does_not_change_features(options):
    features = CepstralFrontEnd(**options).features(np.stack([noise(), noise() / 1000]))
    np.testing.assert_allclose(features[0], features[1], atol=1e-3)


def test_linear_filters_are_evenly_spaced():
    np.testing.assert_allclose(np.diff(CepstralFrontEnd(scale="linear").bank.centres_hz), 1000 / 23)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"high_hz": 1200.0}, "half the rate"),
        ({"coefficients": 22}, "1 to 21"),
        ({"filters": 400}, "narrower"),
    ],
)
def test_impossible_settings_say_why(options, cause):
    with pytest.raises(WhaleviewError, match=cause):
        CepstralFrontEnd(**options)


def test_clips_may_be_a_list_but_must_be_two_dimensional():
    front_end = CepstralFrontEnd()
    np.testing.assert_array_equal(front_end.features([noise()]), front_end.features(noise()[None]))
    with pytest.raises(WhaleviewError, match="For one clip"):
        front_end.features(noise())


def test_equalised_images_ignore_gain_and_tilt():
    front_end = EqualisedFrontEnd()
    power = front_end.power(noise()[None])
    tilted = power * (1e-4 * front_end.bank.centres_hz**1.5).astype(np.float32)
    np.testing.assert_allclose(front_end.images(tilted), front_end.images(power), atol=1e-3)


@pytest.mark.parametrize("window", [9, 100])
def test_gaussianization_gives_the_quantile_of_the_rank(window):
    features = np.random.default_rng(0).exponential(size=(2, 30, 3)).astype(np.float32)
    size = min(window, 30)
    for frame, found in enumerate(gaussianize(features, window).swapaxes(0, 1)):
        first = np.clip(frame - size // 2, 0, 30 - size)
        ranks = scipy.stats.rankdata(features[:, first : first + size], axis=1)[:, frame - first]
        np.testing.assert_allclose(found, scipy.stats.norm.ppf((ranks - 0.5) / size), atol=1e-5)


@pytest.mark.parametrize("rate_hz", [2000, 48000])
def test_a_tone_burst_is_drawn_where_it_is(rate_hz):
    times = np.arange(2 * rate_hz) / rate_hz
    burst = np.sin(2 * np.pi * 180 * times) * np.exp(-(((times - 1.3) / 0.05) ** 2))
    picture = spectrogram(
        burst + np.random.default_rng(0).normal(0, 0.05, len(times)), rate_hz, 500
    )
    row, column = np.unravel_index(picture.decibels.argmax(), picture.decibels.shape)
    assert row * picture.bin_hz == pytest.approx(180, abs=6)
    assert (column + 0.5) / picture.decibels.shape[1] * picture.duration_s == pytest.approx(
        1.3, abs=0.02
    )


def test_band_pass_and_speed_leave_only_the_raised_tone():
    times = np.arange(4000) / 2000
    sound = for_playback(
        np.sin(2 * np.pi * 150 * times) + np.sin(2 * np.pi * 700 * times),
        2000,
        48000,
        4,
        (100, 200),
    )
    spectrum = np.abs(np.fft.rfft(sound))
    assert len(sound) == 24000
    assert spectrum.argmax() * 2 == 600
    assert spectrum[1400] < spectrum.max() / 1000
