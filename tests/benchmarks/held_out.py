"""How `upcall-hmm`'s recipe does on changed audio, for docs/models.md.

The sample model was trained on these recordings. So each is given to the network of the fold that
held it out, with weights and a threshold from the other days. Training the networks takes a
quarter of an hour.
"""

from collections import Counter
from dataclasses import replace
from itertools import compress

import numpy as np
import scipy.signal
from numpy.lib.stride_tricks import sliding_window_view

import whaleview
from tests.benchmarks.measure import line
from tests.support import DATA, with_tone
from whaleview.dsp import synthesis
from whaleview.dsp.resampling import resample
from whaleview.evaluation.annotated import match
from whaleview.evaluation.splits import assign_folds
from whaleview.models.scanning import find_candidates, scan_probability
from whaleview.models.scorer import TrainingMonitor
from whaleview.store.queries import labelled_rows, training_labels
from whaleview.training.calibration import HeldOutScan, calibrated_for_scans
from whaleview.training.dataset import load_dataset
from whaleview.training.fitting import LoadedRecording, fit
from whaleview.training.recording_audio import read_recordings
from whaleview.training.recording_folds import recording_groups

RATE_HZ = 2000
WINDOW_SAMPLES = 4000
FOLDS = 3
FOLDERS = ("recordings", "confusers/song", "confusers/watkins", "confusers/ships")
SONG = ("humpback_", "bowhead_", "GSC_2000-05-23", "20090111_1", "20090225")
LONG_CLIPS_S = (10, 30, 60, 120)


def run():
    tests = held_out_models()
    with_calls = [test for test in tests if len(test[1].calls_s)]
    song = [test for test in tests if any(name in test[2] for name in SONG)]
    quiet = [test for test in tests if test not in with_calls and test not in song]
    real_calls(with_calls, song)
    for title, some in (("song", song), ("background", quiet)):
        hours = sum(len(audio.samples) for _, audio, _ in some) / RATE_HZ / 3600
        count = sum(len(reported(model, audio.samples)[0]) for model, audio, _ in some)
        line(f"False alarms an hour in {title}", f"{count / hours:.1f}", f"{hours:.2f} hours")
        long_clips(title, some)


def held_out_models():
    """Return a model, the audio that it never met, and that audio's path, for each recording."""
    recipe = whaleview.load_recipe("upcall-hmm")
    front_end = recipe.build_front_end()
    report = whaleview.Report()
    store = whaleview.read_source(DATA / "cornell" / "clips", DATA / "cornell" / "labels.csv")
    rows = labelled_rows(training_labels(store))
    data = load_dataset(store, rows, front_end, recipe.window_s, report, lambda *_: None)
    table = DATA / "recordings" / "upcalls" / "annotations.csv"
    annotated = whaleview.annotated_recordings(
        whaleview.read_source([DATA / folder for folder in FOLDERS], table)
    )
    audio = read_recordings(annotated, np.zeros(0, int), front_end, report)
    loaded = list(map(LoadedRecording, annotated, audio))
    groups = recording_groups(annotated)
    fold_of = assign_folds(data.training_set.labels, data.groups, FOLDS, recipe.seed)
    card = replace(whaleview.load_model().card, scan_weights=())
    networks = []
    for fold in range(FOLDS):
        others = list(compress(loaded, groups % FOLDS != fold))
        network = fit(data, recipe, fold_of != fold, others, TrainingMonitor())
        networks.append(replace(network, card=card))
    scans = [
        HeldOutScan(
            one.annotated, find_candidates(networks[group % FOLDS], one.audio.samples), group
        )
        for one, group in zip(loaded, groups, strict=True)
    ]
    models = {
        group: replace(
            networks[group % FOLDS],
            card=calibrated_for_scans(card, list(compress(scans, groups != group))),
        )
        for group in set(groups)
    }
    pairs = zip(loaded, groups, strict=True)
    return [(models[group], one.audio, one.annotated.path) for one, group in pairs]


def reported(model, samples):
    found = find_candidates(model, samples)
    probabilities = scan_probability(model.card, found.cues)
    is_reported = probabilities >= model.card.scan_threshold
    return found.bounds_s[is_reported], probabilities[is_reported]


def real_calls(with_calls, song):
    """Count the marked calls that are found when the audio is changed."""
    counts = Counter()
    for model, audio, _ in with_calls:
        sound = audio.samples
        songs = [one.samples for other, one, _ in song if other.scorer is model.scorer]
        songs = [in_colour_of(sound, one) for one in songs if len(one) > 20 * RATE_HZ]
        changes = {
            "as recorded": sound,
            "at 800 Hz": resample(resample(sound, RATE_HZ, 800), 800, RATE_HZ),
            "at 600 Hz": resample(resample(sound, RATE_HZ, 600), 600, RATE_HZ),
            "beside a tone at 650 Hz": with_tone(sound, 650),
            "beside a tone at 400 Hz": with_tone(sound, 400, gain=0.3),
            "mixed with song": sound + np.resize(np.concatenate(songs), len(sound)) / 2,
        }
        for title, samples in changes.items():
            counts[title] += match(*reported(model, samples), audio.calls_s).sum()
    for title, count in counts.items():
        line(f"Real calls found {title}", str(count))


def in_colour_of(sound, other):
    """Filter the other sound so that its noise has the same spectrum."""
    _, (wanted, given) = zip(
        *(scipy.signal.welch(one, nperseg=256, average="median") for one in (sound, other)),
        strict=True,
    )
    taps = np.roll(np.fft.irfft(np.sqrt(wanted / given)), 128) * np.hanning(256)
    return scipy.signal.fftconvolve(other - other.mean(), taps, "same").astype(np.float32)


def long_clips(title, tests):
    """Measure the share of long clips that pass the threshold: with the correction for their
    length, and in brackets by their best window alone."""
    rng = np.random.default_rng(6)
    for has_call in (False, True):
        cells = []
        for seconds in LONG_CLIPS_S:
            passes = []
            for model, audio, _ in tests:
                length = seconds * RATE_HZ
                for clip in audio.samples[: len(audio.samples) // length * length].reshape(
                    -1, length
                ):
                    clip = with_synthetic_call(clip, rng) if has_call else clip
                    windows = sliding_window_view(clip, WINDOW_SAMPLES)[::500]
                    scores = [model.score(clip, RATE_HZ)[0], model.score(windows, RATE_HZ).max()]
                    passes.append(model.probability(scores) >= model.card.threshold)
            after, before = np.mean(passes, axis=0)
            cells.append(f"{after:.0%} ({before:.0%})")
        line(f"Long clips of {title}, {'a synthetic' if has_call else 'no'} call", *cells)


def with_synthetic_call(clip, rng):
    """Add one call at a random time, 3 dB above the noise in its band."""
    clip = clip.copy()
    first = rng.integers(len(clip) - WINDOW_SAMPLES)
    window = clip[first : first + WINDOW_SAMPLES]
    window[:] = synthesis.add_sweep(window, synthesis.random_upcall(rng, 2), 3, RATE_HZ, rng)
    return clip
