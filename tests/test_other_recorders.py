"""Scanning and scoring audio of a low rate, beside machines' tones, in song and in bouts."""

from dataclasses import replace

import h5py
import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

import whaleview
from tests.support import noise, read_csv, with_calls, with_song, with_tone, write
from whaleview import Report, Store, WhaleviewError, daily_presence, scan, scan_to_store
from whaleview.dsp.band_limit import band_limit_hz
from whaleview.evaluation.annotated import match
from whaleview.models.cues import CONTEXT_CUES, context_cues
from whaleview.models.other_sounds import MAX_CONTRAST, other_sounds
from whaleview.models.scanning import find_candidates, scan_probability

NO_CALLS = np.zeros((0, 2))


def at_rate(sound, rate_hz):
    return resample_poly(sound, rate_hz, 2000, window=("kaiser", 9))


def cut_off(sound, hertz):
    """As if it had been recorded at twice this frequency, and resampled to 2 kHz."""
    spectrum = np.fft.rfft(sound) * (np.fft.rfftfreq(len(sound), 1 / 2000) < hertz)
    return np.fft.irfft(spectrum, len(sound)).astype(np.float32)


def found_count(model, sound, calls_s):
    found = find_candidates(model, sound)
    probabilities = scan_probability(model.card, found.cues)
    is_call = match(found.bounds_s, probabilities, np.asarray(calls_s, float))
    return np.sum(is_call & (probabilities >= model.card.scan_threshold))


def surroundings(sound, calls_s=NO_CALLS):
    return other_sounds(sound, 2000, (35, 500), 2.0, np.array([[30.0, 31.0]]), calls_s)[0]


@pytest.fixture
def season(tmp_path):
    with Store.create(tmp_path / "season.h5") as store:
        yield store


@pytest.fixture(scope="module")
def stellwagen(data):
    """A quarter of an hour, and its 24 real calls."""
    name = "NOPP6_EST_20090328_001500.wav"
    folder = data / "recordings" / "upcalls"
    rows = [row for row in read_csv(folder / "annotations.csv") if row["filename"] == name]
    calls_s = np.array([(row["start"], row["end"]) for row in rows], float)
    return soundfile.read(folder / name, dtype="float32")[0], calls_s


def test_real_calls_are_kept_at_low_rates_and_beside_tones(model, stellwagen, tmp_path):
    sound, calls_s = stellwagen

    def count(samples, rate_hz):
        path = write(tmp_path / f"{rate_hz}.wav", samples, rate_hz, subtype="FLOAT")
        detections = scan(path, model, Report()).detections
        bounds_s = np.reshape([(one.start_s, one.end_s) for one in detections], (-1, 2))
        return match(bounds_s, np.array([one.probability for one in detections]), calls_s).sum()

    least = 0.9 * count(sound, 2000)
    assert least > 17
    assert count(at_rate(sound, 800), 800) >= least
    assert count(at_rate(sound, 600), 600) >= least
    assert found_count(model, with_tone(sound, 650), calls_s) >= least
    assert found_count(model, with_tone(sound, 400, gain=0.1), calls_s) >= least


def test_neither_empty_bands_nor_a_tone_hide_a_call(model):
    sound = with_calls([30], 60, snr_db=4)

    def best(samples):
        return scan_probability(model.card, find_candidates(model, samples).cues).max()

    assert best(sound) > model.card.scan_threshold
    for changed in (cut_off(sound, 400), cut_off(sound, 300), with_tone(sound, 650)):
        assert best(changed) > 0.8 * best(sound)


def test_song_counts_as_other_sounds_but_a_tone_or_knocks_do_not():
    sea = noise(60)
    knocks = sea.copy()
    knocks[::3000] += 5
    assert surroundings(with_song(sea)) == MAX_CONTRAST
    for sound in (sea, with_tone(sea, 300), with_tone(sea, 650), knocks, np.zeros_like(sea)):
        assert surroundings(sound) < 0.3


def test_a_bout_of_calls_does_not_count_against_its_calls(model):
    starts_s = np.arange(3, 57, 2.5)
    bout = with_calls(starts_s, 60)
    assert surroundings(bout) > 0.5
    found = find_candidates(model, bout)
    assert found.cues[:, CONTEXT_CUES].max() < 0.3
    assert found_count(model, bout, np.add.outer(starts_s, [0, 1])) == len(starts_s)


def test_song_lowers_a_calls_probability_but_a_clear_call_passes(model):
    found = find_candidates(model, with_song(with_calls([30], 60)))
    cues = found.cues[[found.scores.argmax()] * 2]
    cues[1, CONTEXT_CUES] = 0
    in_song, alone = scan_probability(model.card, cues)
    assert model.card.scan_threshold < in_song < alone


def test_near_misses_are_the_other_unlikely_candidates_within_reach(model):
    starts_s = np.array([5, 10, 20, 28, 50, 110, *np.arange(150, 180, 2)])
    logits = np.full(len(starts_s), -1.0)
    logits[[1, 3]] = 4
    bounds_s = np.add.outer(starts_s, [0, 1])
    cues = context_cues(noise(180), model.scorer.front_end, 2.0, bounds_s, logits)
    assert (4 * cues[:7, 1]).tolist() == [1, 2, 1, 3, 0, 0, 8]


def test_a_real_call_is_found_just_after_another(model, stellwagen):
    sound, calls_s = stellwagen
    pieces = [sound[round(s * 2000) - 1100 :][:2200] for s in calls_s.mean(axis=1)]
    quiet = sound[100_000:120_000]

    def count(between):
        pairs = zip(pieces, np.roll(pieces, 1, axis=0), strict=True)
        joined = np.stack([np.concatenate([quiet, one, between, other]) for one, other in pairs])
        ends_s = np.arange(1, len(joined) + 1) * joined.shape[1] / 2000
        return found_count(model, np.append(joined, quiet), np.add.outer(ends_s, [-0.8, -0.3]))

    assert count(between=quiet[:0]) >= 0.9 * count(between=quiet) > 15


def test_both_of_two_close_calls_are_found(model):
    calls_s = np.add.outer([20, 21.05], [0, 1])
    assert found_count(model, with_calls(calls_s[:, 0], 40), calls_s) == 2


@pytest.mark.parametrize("hertz", [60, 150, 400])
def test_the_limit_of_a_band_is_found(hertz):
    assert band_limit_hz(cut_off(noise(30), hertz)[None], 2000) == pytest.approx(hertz, abs=8)


def test_whole_bands_have_no_limit():
    sea = noise(30)
    hum = np.sin(2 * np.pi * 50 * np.arange(len(sea)) / 2000)
    for sound in (sea, np.cumsum(sea), hum + sea / 1000, hum, np.zeros(9000), sea[:5]):
        assert band_limit_hz(sound[None], 2000) == np.inf


def test_real_recordings_have_no_limit_in_the_models_band(data):
    for path in [*data.glob("confusers/*/*.flac"), *data.glob("recordings/*/*.wav")]:
        sound, _ = soundfile.read(path, 100_000)
        assert band_limit_hz(sound[None], 2000) > 500, path


@pytest.mark.parametrize("name", ["upcall-hmm", "thesis-gmm"])
def test_a_clip_of_too_low_a_rate_is_refused(name, tmp_path):
    model = whaleview.load_model(name)
    clip = at_rate(with_calls([0.5]), 400)
    for arguments in ((clip, 400), (write(tmp_path / "a.wav", clip, 400),)):
        for method in (model.score, model.explain):
            with pytest.raises(WhaleviewError, match=f"400 Hz, too low for {name}, which needs"):
                method(*arguments)


def test_a_model_accepts_the_rate_that_it_was_trained_on(tmp_path):
    rows = ["clip_name,label"]
    for seed in range(40):
        write(
            tmp_path / f"{seed}.wav", at_rate(with_calls([0.5] * (seed % 2), seed=seed), 500), 500
        )
        rows.append(f"{seed}.wav,{seed % 2}")
    (tmp_path / "t.csv").write_text("\n".join(rows))
    model = whaleview.train(whaleview.read_source(tmp_path, tmp_path / "t.csv"), "thesis-gmm")
    assert np.isfinite(model.score(tmp_path / "1.wav"))
    with pytest.raises(WhaleviewError, match="too low"):
        model.score(noise(), 300)


@pytest.mark.parametrize(
    ("change", "rate_hz", "call_count", "message", "why"),
    [
        (at_rate, 400, 0, "too low for upcall-hmm, which needs 535 Hz", "sample rate"),
        (at_rate, 600, 1, "too low for up-call, which needs 800 Hz", "sample rate"),
        (cut_off, 150, 0, "band is too narrow", "lacks the higher frequencies"),
        (cut_off, 300, 1, "band is too narrow", "lacks the higher frequencies"),
    ],
)
def test_a_narrow_band_never_shows_an_absence(
    season, tmp_path, change, rate_hz, call_count, message, why
):
    sound = change(with_calls([10], 30), rate_hz)
    path = tmp_path / "A_20200301T000000Z.wav"
    write(path, sound, rate_hz if change is at_rate else 2000, subtype="FLOAT")
    for _ in range(2):
        report = Report()
        result = scan_to_store(season, path, report=report)
        assert (len(result.detections), len(season), result.hours) == (call_count, call_count, 0)
        assert [message in line for line in report.skipped] == [True]
    for name in season.names:
        season.relabel(name, 0)
    (day,) = daily_presence(season)
    assert day.presence == "NOT_AVAILABLE" and why in day.why and "not been scanned" not in day.why


def test_audio_that_a_plain_resampler_raised_from_a_low_rate_is_not_searched(stellwagen, tmp_path):
    sound = resample_poly(resample_poly(stellwagen[0][:200_000], 1, 10), 10, 1)
    report = Report()
    assert scan(write(tmp_path / "a.wav", sound), report=report).hours == 0
    assert "band is too narrow" in report.skipped[0]


def test_audio_that_holds_the_classs_band_shows_an_absence(season, tmp_path):
    scan_to_store(season, write(tmp_path / "A_20200301T000000Z.wav", at_rate(noise(30), 800), 800))
    assert daily_presence(season)[0].presence == "NOT_DETECTED"


def test_the_scan_weights_of_format_1_are_migrated_once(model, tmp_path):
    released_weights = (0.455, 0.396, -0.605, 1.065, -4.684)
    card = replace(model.card, scan_weights=released_weights, scan_threshold=0.2)
    whaleview.save_model(replace(model, card=card), tmp_path / "old.h5")
    with h5py.File(tmp_path / "old.h5", "r+") as file:
        file.attrs["format_version"] = 1
    old = whaleview.load_model(tmp_path / "old.h5")
    assert old.card.scan_weights == pytest.approx((0.455, 0.396, 0, 0, -1.21, 0, -2.554))
    sound = with_tone(with_calls([30], 60), 650)
    assert old.score(sound[59_000:63_000], 2000) == model.score(sound[59_000:63_000], 2000)
    assert found_count(old, sound, [(30, 31)]) == 1
    whaleview.save_model(old, tmp_path / "again.h5")
    assert whaleview.load_model(tmp_path / "again.h5").card == old.card


def test_evaluation_counts_no_hours_of_audio_that_was_refused(model, tmp_path):
    sound = with_calls([10, 40], 60)
    write(tmp_path / "sea" / "wide.wav", sound)
    write(tmp_path / "sea" / "slow.wav", at_rate(sound, 300), 300)
    write(tmp_path / "sea" / "filtered.wav", cut_off(sound, 150), subtype="FLOAT")
    write(tmp_path / "sea" / "enough.wav", at_rate(sound, 600), 600)
    (table := tmp_path / "calls.csv").write_text("filename,start,end,label\nwide.wav,10,11,1\n")
    store = whaleview.read_source(tmp_path / "sea", table, report=Report())
    whaleview.scan_to_store(store, tmp_path / "sea", report=Report())
    assert whaleview.evaluate_scan(store, model, Report())["unseen"]["recordings"] == 2


def test_no_detection_reaches_above_what_its_file_holds(stellwagen, tmp_path):
    path = write(tmp_path / "a.wav", at_rate(stellwagen[0], 800), 800)
    assert max(one.high_hz for one in scan(path, min_probability=0.01).detections) == 400
