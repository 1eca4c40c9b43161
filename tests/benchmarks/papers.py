"""The thesis's section 6.3 and the PSK paper's experiments, tested on a third of the blocks."""

import tempfile
import time
from pathlib import Path

import numpy as np

import whaleview
from tests.benchmarks.measure import CLIPS, LABELS, line
from tests.support import read_csv
from whaleview.base.progress import silent
from whaleview.evaluation.metrics import ThresholdCurves
from whaleview.evaluation.splits import BLOCK_CLIPS
from whaleview.models.scorer import TrainingMonitor
from whaleview.tables.cells import write_cells
from whaleview.training.dataset import load_dataset
from whaleview.training.fitting import fit

QUICK = {"split": "blocks", "model.em.restarts": 1}
RULES = {
    "absolute, 1e-6": {},
    "relative, 1e-4": {"model.em.termination": "relative", "model.em.tolerance": 1e-4},
}
PSK = {
    "the paper's": {},
    "C of 0.1": {"model.svm_c": 0.1},
    "without Gaussianization": {"model.gaussianize": False},
    "with a UBM": {"model.ubm": True},
    "100 of each label for the SVM": {"model.svm_clips": 100},
    "every clip for the SVM": {"model.svm_clips": 0},
    "every clip for the SVM, and 100,000 frames for the GMM": {
        "model.svm_clips": 0,
        "model.gmm_clips": 0,
    },
}
SEEDS = 3


def source_of(rows, table):
    write_cells(table, [("clip_name", "label"), *(row.values() for row in rows)])
    return whaleview.read_source([CLIPS / row["clip_name"] for row in rows], table)


def kaggle_results(source, test, folder):
    for rule, changes in RULES.items():
        began = time.process_time()
        selections = whaleview.reproduce(
            source, folder / rule, QUICK | changes, whaleview.Report(), sections="6.3", test=test
        )
        for selection in selections:
            positive, negative, auc = selection.top()[0]
            aucs = f"{auc:.3f}", f"{selection.test.curves.auc:.3f}"
            line(rule, selection.model.name, f"{positive} and {negative}", *aucs)
        seen_count = len(selection.model.manifest.hashes)
        clips = f"{seen_count:,} clips, and {len(selection.test.rows):,} to test"
        line(rule, clips, f"{time.process_time() - began:.0f} s of CPU")


def psk_sample_sizes(source, test):
    paper = whaleview.load_recipe("psk-svm-paper")
    front_end = paper.build_front_end()
    data, test_data = (
        load_dataset(store, np.arange(len(store)), front_end, 0, whaleview.Report(), silent)
        for store in (source, test)
    )
    test_set = test_data.training_set.subset(~np.isin(test_data.hashes, data.hashes))
    for title, changes in PSK.items():
        aucs = []
        for seed in range(SEEDS):
            recipe = paper.changed({"seed": seed, **changes})
            model = fit(data, recipe, np.ones(len(data.rows), bool), [], TrainingMonitor())
            scores = model.score(test_set.clips, front_end.rate_hz)
            aucs.append(ThresholdCurves.of(scores, test_set.labels).auc)
        line(title, f"{np.mean(aucs):.3f}", f"{min(aucs):.3f} to {max(aucs):.3f}")


def psk_selection(source, folder):
    for name in ("psk-svm", "psk-svm-paper"):
        began = time.process_time()
        selection = whaleview.select(source, name, report=whaleview.Report())
        whaleview.save_charts(selection.chart(), folder / f"{name}.png")
        print(selection.text(), selection.aucs.round(3), sep="\n")
        line(name, f"{time.process_time() - began:.0f} s of CPU")


def run(folder=None):
    folder = Path(folder or tempfile.mkdtemp())
    rows = np.array(read_csv(LABELS))
    numbers = np.array([int(Path(row["clip_name"]).stem.removeprefix("train")) for row in rows])
    _, blocks = np.unique((numbers - 1) // BLOCK_CLIPS, return_inverse=True)
    is_for_testing = blocks % 3 == 1
    test = source_of(rows[is_for_testing], folder / "test.csv")
    others = rows[~is_for_testing]
    kaggle_results(source_of(others[::4], folder / "quarter.csv"), test, folder)
    half = source_of(others[::2], folder / "half.csv")
    psk_sample_sizes(half, test)
    psk_selection(half, folder)
