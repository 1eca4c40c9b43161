"""Each feature from Python, at its usual size and at ten times that."""

import shutil
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import whaleview
from tests.benchmarks.large import real_clips, repeated
from tests.benchmarks.measure import best, line, shown
from whaleview import Report, Store
from whaleview.evaluation import audit
from whaleview.review import queues
from whaleview.store.schema import EventKind


def review_features(path, model):
    store, out = Store.open(path), path.with_suffix(".out")
    rng = np.random.default_rng(0)
    for reviewer in "ab":
        for label in (0, 1):
            store.record(
                EventKind.VERDICT,
                rng.choice(len(store), len(store) // 10, replace=False),
                reviewer,
                label=label,
            )
    store.checkpoint()
    score_tables = whaleview.scored(store, [model], Report())
    colleague = Store.open(shutil.copy(path, path.with_suffix(".copy.h5")), read_only=True)
    return {
        "Open a store": partial(Store.open, path, read_only=True),
        "Check the audio and load cached scores": partial(
            whaleview.scored, store, [model], Report()
        ),
        "Count every queue": lambda: queues.counts(queues.Facts(store, score_tables, 0.5, [])),
        "More like this": partial(score_tables[0].nearest, 5, 120),
        "Suspects": lambda: list(whaleview.suspects_table(score_tables)),
        "Audit": partial(audit.estimate_precision, score_tables[0], 0.5, 0.9),
        "Evaluate": partial(whaleview.evaluate_clips, score_tables[0]),
        "Verdict on every clip, and undo": lambda: (one := Store.copy_of(store)).undo(
            one.record(EventKind.VERDICT, np.arange(len(one)), label=2)
        ),
        "Agreement": partial(whaleview.agreements, store),
        "Merge": partial(whaleview.merge_into, store, colleague),
        **{
            f"Export {kind}": partial(whaleview.export, store, kind, out)
            for kind in ("csv", "history", "html")
        },
    }


def research_features(path, _model):
    store, model = Store.open(path, read_only=True), whaleview.load_model("thesis-hmm")
    rows, recipe = np.arange(len(store)), whaleview.load_recipe("thesis-gmm")
    return {
        "Train `thesis-gmm`": partial(whaleview.train, store, recipe),
        "Select its sizes": partial(whaleview.select, store, recipe),
        "Averages and outliers": partial(whaleview.survey, store, model, Report()),
        "Inspector and raster, `thesis-hmm`": lambda: whaleview.trace_paths(
            store, rows, model, Report()
        ).charts(),
        "Export frames, a tenth of the clips": partial(
            whaleview.export_frames, store, rows[::10], model, path.with_suffix(".frames.h5")
        ),
    }


def run():
    scratch, real, model = Path(tempfile.mkdtemp()), real_clips(), whaleview.load_model()
    whaleview.train(
        real.in_memory(real.clips.take(slice(999)), real.folder),
        whaleview.load_recipe("thesis-gmm"),
    )
    for features, usual in ((review_features, 20_000), (research_features, 2_000)):
        line("Clips", f"{usual:,}", f"{10 * usual:,}", "Ratio")
        small, large = (
            features(repeated(real, size, scratch / f"{usual}-{size}.h5"), model)
            for size in (usual, 10 * usual)
        )
        for title in small:
            times = best(small[title], 1), best(large[title], 1)
            line(title, *map(shown, times), f"{times[1] / times[0]:.1f}")
