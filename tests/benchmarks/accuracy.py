"""The figures of docs/models.md that are not stored in the model files."""

import numpy as np
import scipy.signal
import soundfile
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.metrics import roc_auc_score

import whaleview
from tests.benchmarks.large import real_clips
from tests.benchmarks.measure import line
from tests.support import DATA, cornell
from whaleview.dsp import synthesis
from whaleview.evaluation.suspects import ranked
from whaleview.models.scorer import TrainingSet, no_bounds

RATE_HZ = 2000
WINDOW_SAMPLES = 4000


def run():
    model = whaleview.load_model()
    rng = np.random.default_rng(5)
    clips, labels = cornell(slice(2, None, 5))
    call_overlap(model, clips[labels == 0][::6], rng)
    another_recorder(model, clips, labels)
    flipped_labels(model, rng)
    adaptation(clips, labels)


def call_overlap(model, noises, rng):
    """Measure the intersection over union of the path's call with a synthetic call's bounds."""
    for snr_db in (-3, 0, 6):
        sweeps = [synthesis.random_upcall(rng, 2) for _ in range(500)]
        mixed = [
            synthesis.add_sweep(noise, sweep, snr_db, RATE_HZ, rng)
            for noise, sweep in zip(noises, sweeps, strict=False)
        ]
        prediction = model.predict(np.stack(mixed), RATE_HZ)
        true_s = np.array([(sweep.start_s, sweep.end_s) for sweep in sweeps])
        earlier_s = np.minimum(prediction.bounds_s, true_s)
        later_s = np.maximum(prediction.bounds_s, true_s)
        intersection_s = np.maximum(earlier_s[:, 1] - later_s[:, 0], 0)
        union_s = later_s[:, 1] - earlier_s[:, 0]
        is_found = model.probability(prediction.scores) >= 0.5
        overlaps = np.where(is_found, intersection_s / union_s, 0)
        line(f"Median overlap at {snr_db} dB", f"{np.median(overlaps):.3f}")


def another_recorder(model, clips, labels):
    """Measure the AUC lost when the clips are tilted, 20 dB quieter and at 48 kHz."""
    scores = []
    for some in np.array_split(clips, 20):
        tilted = scipy.signal.lfilter([1, -0.7], 1, some) / 10
        scores.append(model.score(scipy.signal.resample_poly(tilted, 24, 1, axis=1), 48000))
    before = roc_auc_score(labels, model.score(clips, RATE_HZ))
    after = roc_auc_score(labels, np.concatenate(scores))
    line("AUC lost", f"{before - after:.4f}")


def flipped_labels(model, rng):
    """Flip 3% of the labels, and count how many of them `suspects` ranks in its first 6%."""
    store = real_clips()
    found = []
    for _ in range(5):
        flipped = rng.choice(len(store), 600, replace=False)
        clips = store.clips.take(np.arange(len(store)))
        clips.put("original_label", flipped, clips.label[flipped] ^ 1)
        mislabelled = store.in_memory(clips, store.folder)
        score_tables = whaleview.scored(mislabelled, [model], whaleview.Report())
        found.append(np.isin(flipped, ranked(score_tables)[:1200]).mean())
    line("Flipped labels in the first 6%", f"{np.mean(found):.1%}")


def adaptation(clips, labels):
    """Measure whether verdicts on one day's humpback song reduce another day's false alarms.

    upcall-hmm was trained on every recording, so this trains a network without them.
    """
    store = whaleview.read_source([DATA / "cornell" / "clips"], [DATA / "cornell" / "labels.csv"])
    store = store.in_memory(store.clips.take(np.arange(20_000) % 5 != 2), store.folder)
    recipe = whaleview.load_recipe("upcall-hmm").changed({"model.epochs": 1.5})
    model = whaleview.train(store, recipe)
    january = song_windows("*0111_1*")
    february = song_windows("*0225*")

    def alarms(one, windows):
        return int(np.sum(one.probability(one.score(windows, RATE_HZ)) >= 0.25))

    def auc(one):
        return roc_auc_score(labels, one.score(clips, RATE_HZ))

    days = (("11 January", january, february), ("25 February", february, january))
    for title, reviewed, other in days:
        worst = reviewed[np.argsort(-model.score(reviewed, RATE_HZ))[:150]]
        training_set = TrainingSet(worst, np.zeros(len(worst), int), no_bounds(len(worst)))
        scorer = model.scorer.adapted(training_set, model.card.logit, lambda *_: None)
        adapted = whaleview.Classifier(scorer, model.card)
        line(
            f"Adapted on {title}",
            f"other day's alarms {alarms(model, other)} to {alarms(adapted, other)}",
            f"AUC {auc(model):.4f} to {auc(adapted):.4f}",
        )


def song_windows(pattern):
    windows = []
    for path in sorted((DATA / "recordings").rglob(pattern)):
        sound, _ = soundfile.read(path, dtype="float32")
        windows.append(sliding_window_view(sound, WINDOW_SAMPLES)[::1000])
    return np.concatenate(windows)
