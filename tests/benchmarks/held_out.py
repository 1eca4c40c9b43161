"""How `upcall-hmm`'s recipe does on changed audio, for docs/models.md.

The sample model was trained on these recordings. So each is given to the network of the fold that
held it out, with weights and a threshold from the other days. Training the networks takes a
quarter of an hour.
"""

import math
from collections import Counter
from dataclasses import replace
from itertools import compress, pairwise

import numpy as np
import scipy.signal
from numpy.lib.stride_tricks import sliding_window_view

import whaleview
from tests.benchmarks.measure import line
from tests.support import DATA, with_tone
from whaleview.dsp import synthesis
from whaleview.dsp.resampling import resample
from whaleview.evaluation.annotated import match, matched_calls
from whaleview.evaluation.splits import assign_folds
from whaleview.models.scanning import find_candidates, scan_probability
from whaleview.models.scorer import TrainingMonitor
from whaleview.store.queries import labelled_rows, training_labels
from whaleview.training.calibration import HeldOutScan, calibrated_for_scans, held_out_cards
from whaleview.training.dataset import load_dataset
from whaleview.training.fitting import LoadedRecording, fit
from whaleview.training.recording_audio import read_recordings
from whaleview.training.recording_folds import recording_groups

RATE_HZ = 2000
WINDOW_SAMPLES = 4000
FOLDS = 3
FOLDERS = ("recordings", "confusers/song", "confusers/watkins", "confusers/ships")
# Parts of the names of each kind of song's files.
SONGS = {
    "Samaná Bay's song": ("20090111_1", "20090225"),
    "distant song": ("GSC_2000-05-23",),
    "humpback cuts": ("humpback_",),
    "bowhead cuts": ("bowhead_",),
}
RECALL = 0.82
PAIR_GAPS_S = (1, 1.5, 4)
PAIR_S = 30
LONG_CLIPS_S = (10, 30, 60, 120)


def run():
    tests = held_out_models()
    with_calls = [test for test in tests if len(test[1].calls_s)]
    songs = {
        title: [test for test in tests if any(name in test[2] for name in names)]
        for title, names in SONGS.items()
    }
    song = [test for some in songs.values() for test in some]
    quiet = [test for test in tests if test not in with_calls and test not in song]
    real_calls(with_calls, song)
    close_calls(with_calls)
    false_alarms(with_calls, songs | {"all song": song, "background and ships": quiet})
    long_clips("song", song)
    long_clips("background", quiet)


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
    cards = held_out_cards(card, scans)
    # A group with no candidate had no part in any calibration.
    whole = calibrated_for_scans(card, scans)
    models = {
        group: replace(networks[group % FOLDS], card=cards.get(group, whole))
        for group in set(groups)
    }
    pairs = zip(loaded, groups, strict=True)
    return [(models[group], one.audio, one.annotated.path) for one, group in pairs]


def candidates(model, samples):
    found = find_candidates(model, samples)
    return found.bounds_s, scan_probability(model.card, found.cues)


def reported(model, samples):
    bounds_s, probabilities = candidates(model, samples)
    is_reported = probabilities >= model.card.scan_threshold
    return bounds_s[is_reported], probabilities[is_reported]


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


def close_calls(with_calls):
    """Join the audio before each lone call's end to that after another's start."""
    for gap_s in PAIR_GAPS_S:
        found = []
        for model, audio, _ in with_calls:
            middles_s = audio.calls_s.mean(axis=1)
            nearest_s = np.sort(np.abs(middles_s[:, None] - middles_s))[:, 1]
            inner_s = np.clip(middles_s, PAIR_S, len(audio.samples) / RATE_HZ - PAIR_S)
            lone_s = middles_s[(nearest_s > max(PAIR_GAPS_S) + 1) & (middles_s == inner_s)]
            calls_s = np.add.outer(PAIR_S / 2 + np.array([-gap_s, gap_s]) / 2, [-0.25, 0.25])
            for first_s, second_s in pairwise(lone_s):
                sound = spliced(audio.samples, first_s + gap_s / 2, second_s - gap_s / 2)
                matched = matched_calls(*reported(model, sound), calls_s)
                found.append(np.isin([0, 1], matched))
        first, second = np.sum(found, axis=0)
        line(
            f"Real calls {gap_s} s apart", f"first {first}", f"second {second}", f"of {len(found)}"
        )


def spliced(samples, leave_s, resume_s):
    """Return `PAIR_S` of audio, which fades from one time to another in its middle."""
    offsets = np.arange(PAIR_S * RATE_HZ) - PAIR_S * RATE_HZ // 2
    angles = np.clip(offsets / (0.1 * RATE_HZ) + 0.5, 0, 1) * np.pi / 2
    before, after = (samples[round(time_s * RATE_HZ) + offsets] for time_s in (leave_s, resume_s))
    return (before * np.cos(angles) + after * np.sin(angles)).astype(np.float32)


def false_alarms(with_calls, call_free):
    """Count them at each model's threshold, and at the one that finds `RECALL` of the calls."""
    of_calls = []
    for model, audio, _ in with_calls:
        bounds_s, probabilities = candidates(model, audio.samples)
        of_calls += probabilities[match(bounds_s, probabilities, audio.calls_s)].tolist()
    wanted = math.ceil(RECALL * sum(len(audio.calls_s) for _, audio, _ in with_calls))
    lowest = sorted(of_calls)[-wanted]
    for title, tests in call_free.items():
        hours = sum(len(audio.samples) for _, audio, _ in tests) / RATE_HZ / 3600
        counts = np.zeros(2, int)
        for model, audio, _ in tests:
            _, probabilities = candidates(model, audio.samples)
            counts += np.sum(probabilities[:, None] >= [model.card.scan_threshold, lowest], axis=0)
        line(
            f"False alarms in {title}, {hours * 60:.0f} minutes",
            f"{counts[0]}, or {counts[0] / hours:.1f} an hour",
            f"at recall {RECALL}: {counts[1]}, or {counts[1] / hours:.1f} an hour",
        )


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
