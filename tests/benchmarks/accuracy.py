"""The figures of docs/models.md that are not stored in the model files."""

import numpy as np
import scipy.signal
import soundfile
from sklearn.metrics import roc_auc_score

import whaleview
from tests.benchmarks.large import real_clips
from tests.benchmarks.measure import line
from tests.support import DATA, cornell
from whaleview.dsp import synthesis
from whaleview.evaluation.suspects import ranked
from whaleview.models.scorer import TrainingSet


def run():
    model, rng, (clips, labels) = (
        whaleview.load_model(),
        np.random.default_rng(5),
        cornell(slice(2, None, 5)),
    )
    for snr_db in (-3, 0, 6):
        sweeps = [synthesis.random_upcall(rng, 2) for _ in range(500)]
        mixed = [
            synthesis.add_sweep(clip, sweep, snr_db, 2000, rng)
            for clip, sweep in zip(clips[labels == 0][::6], sweeps, strict=False)
        ]
        prediction, true_s = (
            model.predict(np.stack(mixed), 2000),
            np.array([(x.start_s, x.end_s) for x in sweeps]),
        )
        inner, outer = (
            np.diff(np.sort([prediction.bounds_s, true_s], axis=0)[[a, b], :, [0, 1]], axis=0)[0]
            for a, b in ((1, 0), (0, 1))
        )
        overlaps = (model.probability(prediction.scores) >= 0.5) * np.maximum(inner, 0) / outer
        line(f"Median overlap at {snr_db} dB", f"{np.median(overlaps):.3f}")

    def other_recorder(some):
        return scipy.signal.resample_poly(
            scipy.signal.lfilter([1, -0.7], 1, some) / 10, 24, 1, axis=1
        )

    after = np.concatenate(
        [model.score(other_recorder(some), 48000) for some in np.array_split(clips, 20)]
    )
    line(
        "AUC lost",
        f"{roc_auc_score(labels, model.score(clips, 2000)) - roc_auc_score(labels, after):.4f}",
    )

    store, found = real_clips(), []
    score_tables = whaleview.scored(store, [model], whaleview.Report())
    for _ in range(5):
        flipped = rng.choice(len(store), 600, replace=False)
        store.clips.label[flipped] ^= 1
        found.append(np.isin(flipped, ranked(score_tables)[:1200]).mean())
        store.clips.label[flipped] ^= 1
    line("Flipped labels in the first 6%", f"{np.mean(found):.1%}")
    adaptation(clips, labels)


def adaptation(clips, labels):
    """upcall-hmm has met every recording, so this trains one that has met none. The false alarms of
    one day's humpbacks, taken as verdicts, should reduce another day's."""
    store = whaleview.read_source([DATA / "cornell" / "clips"], [DATA / "cornell" / "labels.csv"])
    store = store.in_memory(store.clips.take(np.arange(20_000) % 5 != 2), store.folder)
    model = whaleview.train(
        store, whaleview.load_recipe("upcall-hmm").changed({"model.epochs": 1.5})
    )
    songs = []
    for pattern in ("*0111_1*", "*0225*"):
        sounds = [
            soundfile.read(path, dtype="float32")[0]
            for path in sorted((DATA / "recordings").rglob(pattern))
        ]
        songs.append(
            np.concatenate(
                [np.lib.stride_tricks.sliding_window_view(x, 4000)[::1000] for x in sounds]
            )
        )

    def alarms(one, windows):
        return int(np.sum(one.probability(one.score(windows, 2000)) >= 0.25))

    for title, taught, other in (("11 January", *songs), ("25 February", *songs[::-1])):
        worst = taught[np.argsort(-model.score(taught, 2000))[:150]]
        training_set = TrainingSet(
            worst, np.zeros(len(worst), int), np.full((len(worst), 2), np.nan)
        )
        adapted = whaleview.Classifier(
            model.scorer.adapted(training_set, model.card.logit, lambda *_: None), model.card
        )
        aucs = (f"{roc_auc_score(labels, one.score(clips, 2000)):.4f}" for one in (model, adapted))
        line(
            f"Taught {title}",
            f"other day's alarms {alarms(model, other)} to {alarms(adapted, other)}",
            "AUC " + " to ".join(aucs),
        )
