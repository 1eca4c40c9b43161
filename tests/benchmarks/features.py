"""Each feature from Python, at its usual size and at ten times that."""

import shutil
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import whaleview
from tests.benchmarks.large import real_clips, repeated
from tests.benchmarks.measure import best, line, shown
from whaleview import Store
from whaleview.base.progress import silent
from whaleview.review.queues import queue_sizes
from whaleview.review.snapshot import ReviewSnapshot
from whaleview.store.schema import EventKind


def review_features(path):
    """Give a fifth of the store's clips verdicts, and return each job of a review by its title."""
    store = Store.open(path)
    rng = np.random.default_rng(0)
    for reviewer in "ab":
        for label in (0, 1):
            rows = rng.choice(len(store), len(store) // 10, replace=False)
            store.record(EventKind.VERDICT, rows, reviewer, label=label)
    store.checkpoint()
    model = whaleview.load_model()
    (score_table,) = whaleview.scored(store, model)
    colleague = Store.open(shutil.copy(path, path.with_suffix(".copy.h5")), read_only=True)

    def count_queues():
        queue_sizes(ReviewSnapshot(store, [score_table], 0.5, []), "", silent)

    def judge_all_and_undo():
        copy = Store.copy_of(store)
        copy.undo(copy.record(EventKind.VERDICT, np.arange(len(copy)), label=2))

    jobs = {
        "Open a store": partial(Store.open, path, read_only=True),
        "Check the audio and load cached scores": partial(whaleview.scored, store, model),
        "Count every queue": count_queues,
        "More like this": partial(score_table.nearest, 5, 120),
        "Suspects": lambda: list(whaleview.suspects_table(score_table)),
        "Audit": partial(whaleview.estimate_precision, score_table),
        "Evaluate": partial(whaleview.evaluate_clips, score_table),
        "Verdict on every clip, and undo": judge_all_and_undo,
        "Agreement": partial(whaleview.agreements, store),
        "Merge": partial(whaleview.merge_into, store, colleague),
    }
    for kind in ("csv", "history", "html"):
        jobs[f"Export {kind}"] = partial(whaleview.export, store, kind, path.with_suffix(".out"))
    return jobs


def research_features(path):
    """Return each of a researcher's jobs by its title."""
    store = Store.open(path, read_only=True)
    model = whaleview.load_model("thesis-hmm")
    every_tenth = slice(None, None, 10)
    return {
        "Train `thesis-gmm`": partial(whaleview.train, store, "thesis-gmm"),
        "Select its sizes": partial(whaleview.select, store, "thesis-gmm"),
        "Averages and outliers": partial(whaleview.survey, store, model),
        "Inspector and raster, `thesis-hmm`": lambda: whaleview.trace_paths(
            store, model=model
        ).charts(),
        "Export frames, a tenth of the clips": partial(
            whaleview.export_frames, store, every_tenth, model, path.with_suffix(".frames.h5")
        ),
    }


def run():
    scratch = Path(tempfile.mkdtemp())
    real = real_clips()
    # One short training first, so that importing scikit-learn is not timed.
    whaleview.train(Store.in_memory(real.clips.take(slice(999)), real.folder), "thesis-gmm")
    for features, usual in ((review_features, 20_000), (research_features, 2_000)):
        line("Clips", f"{usual:,}", f"{10 * usual:,}", "Ratio")
        small = features(repeated(real, usual, scratch / f"{usual}-small.h5"))
        large = features(repeated(real, 10 * usual, scratch / f"{usual}-large.h5"))
        for title in small:
            small_s = best(small[title], 1)
            large_s = best(large[title], 1)
            line(title, shown(small_s), shown(large_s), f"{large_s / small_s:.1f}")
