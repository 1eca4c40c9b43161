"""The accuracy of `call-hmm` from five boxes, on other recordings, beside template matching."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
from sklearn.metrics import average_precision_score

import whaleview
from tests import other_calls
from tests.benchmarks.measure import line
from tests.benchmarks.templates import log_spectrogram, template_matches, templates_of
from tests.other_calls import COLUMNS, write_table
from tests.support import DATA, read_csv
from whaleview.dsp.resampling import resample
from whaleview.evaluation.annotated import match
from whaleview.models.scanning import find_candidates, scan_probability
from whaleview.review.teaching_order import teaching_order

CLASS = "taught"
BOXES = 5
VERDICTS = 40
DRAWS = 16
# The constants were chosen on draws with lower seeds.
FIRST_SEED = 1000
SAME_PRECISION = 0.005
NO_BAND = ("filename", "start", "end", "label")


@dataclass
class Lesson:
    """Files to teach from and files to test on, and every call in both."""

    taught: list[Path]
    tested: list[Path]
    calls: list[dict]
    columns: tuple = COLUMNS

    def calls_in(self, paths):
        names = {path.name for path in paths}
        return [call for call in self.calls if call["filename"] in names]

    def spans_s(self, path):
        spans = [(float(call["start"]), float(call["end"])) for call in self.calls_in([path])]
        return np.reshape(spans, (-1, 2))


def run():
    line(
        "Average precision",
        "Five boxes",
        "(worst)",
        "Templates",
        "40 verdicts",
        "(draws worse)",
        "(worst change)",
        "Recall",
        "Expected calls",
    )
    for title, lessons in sets().items():
        results = np.array(
            [measure(lesson, seed) for seed, lesson in enumerate(lessons, FIRST_SEED)]
        )
        first, templates, later, recall, expected = results.T
        figures = (first.mean(), first.min(), templates.mean(), later.mean())
        worse = f"{np.sum(later < first - SAME_PRECISION)} of {len(lessons)}"
        change = f"{(later - first).min():+.3f}"
        calibration = (f"{recall.mean():.2f}", f"{expected.mean():.2f}")
        line(title, *(f"{figure:.3f}" for figure in figures), worse, change, *calibration)


def sets():
    return {
        "Up-call": upcalls(),
        "Fin pulse": fin_pulses(),
        "Finch syllables": finch_syllables(),
        "Synthetic gunshot": synthetic(other_calls.GUNSHOT),
        "Synthetic 14 s moan": synthetic(other_calls.MOAN),
        "Synthetic bird, loose boxes, no band": synthetic(other_calls.WHISTLE, NO_BAND, 0.6),
    }


def halves(paths, is_first, calls, draws=DRAWS, columns=COLUMNS):
    """Teach from each of two sets of files in turn, and test on the other."""
    parts = [[path for path in paths if is_first(path) == first] for first in (True, False)]
    return [Lesson(parts[draw % 2], parts[1 - draw % 2], calls, columns) for draw in range(draws)]


def upcalls():
    folder = DATA / "recordings" / "upcalls"
    calls = [
        row | {"low_hz": row["freq_min"], "high_hz": row["freq_max"]}
        for row in read_csv(folder / "annotations.csv")
    ]
    return halves(sorted(folder.glob("*.wav")), lambda path: "0328" in path.name, calls)


def fin_pulses():
    folder = DATA / "calls" / "fin"
    calls = [row | {"label": 1} for row in read_csv(folder / "annotations.csv")]
    tapes = ("61079", "60009")
    return halves(sorted(folder.glob("*.flac")), lambda path: path.name[:5] in tapes, calls)


def finch_syllables():
    folder = DATA / "calls" / "finch"
    paths = sorted(folder.glob("*.flac"))
    songs = sorted({path.name[:3] for path in paths})
    rows = read_csv(folder / "annotations.csv")
    lessons = []
    for label in sorted({row["label"] for row in rows}):
        calls = [row | {"label": 1} for row in rows if row["label"] == label]
        lessons += halves(paths, lambda path: path.name[:3] in songs[::2], calls, 2, NO_BAND)
    return lessons


def synthetic(species, columns=COLUMNS, looseness=0.1):
    folder = Path(tempfile.mkdtemp())
    calls = other_calls.write_recordings(folder, species, 6, 20, seed=0, looseness=looseness)
    paths = sorted(folder.glob("*.wav"))
    return halves(paths, lambda path: path in paths[:3], calls, 4, columns)


def random_boxes(lesson, seed):
    calls = lesson.calls_in(lesson.taught)
    return [calls[index] for index in np.random.default_rng(seed).permutation(len(calls))[:BOXES]]


def measure(lesson, seed):
    boxes = random_boxes(lesson, seed)
    model = taught(lesson, boxes)
    found = searched(model, lesson.tested)
    is_call = np.concatenate([match(*found[path], lesson.spans_s(path)) for path in found])
    probabilities = np.concatenate([probabilities for _, probabilities in found.values()])
    reported_count = np.sum(probabilities[is_call] >= model.card.scan_threshold)
    later = taught(lesson, boxes + verdicts(lesson, model, boxes))
    return (
        average_precision(lesson, found),
        average_precision(lesson, matched_templates(lesson, boxes, model)),
        average_precision(lesson, searched(later, lesson.tested)),
        reported_count / len(lesson.calls_in(lesson.tested)),
        probabilities.sum() / is_call.sum(),
    )


def taught(lesson, rows):
    table = write_table(Path(tempfile.mkdtemp()) / "boxes.csv", rows, lesson.columns)
    store = whaleview.read_source(lesson.taught, table, class_name=CLASS)
    return whaleview.train(store, "call-hmm", class_name=CLASS, report=whaleview.Report())


def searched(model, paths):
    """Each file's candidates and their probabilities, as a scan with no threshold gives them."""
    found = {}
    for path in paths:
        samples, rate_hz = soundfile.read(path, dtype="float32")
        candidates = find_candidates(model, resample(samples, rate_hz, model.rate_hz))
        found[path] = candidates.bounds_s, scan_probability(model.card, candidates.cues)
    return found


def verdicts(lesson, model, boxes, count=VERDICTS):
    """Judge, by the annotations, the first candidates in the order of the window's queue."""
    rows = []
    for number, (path, (bounds_s, probabilities)) in enumerate(
        searched(model, lesson.taught).items()
    ):
        own = [
            (float(box["start"]), float(box["end"]))
            for box in boxes
            if box["filename"] == path.name
        ]
        is_new = ~match(bounds_s, probabilities, np.reshape(own, (-1, 2)))
        is_call = match(bounds_s, probabilities, lesson.spans_s(path))
        for index in np.flatnonzero(is_new):
            row = (path.name, *bounds_s[index], *model.scorer.call_band_hz, int(is_call[index]))
            stretch = 1000 * number + int(bounds_s[index, 0] // 60)
            rows.append((dict(zip(COLUMNS, row, strict=True)), probabilities[index], stretch))
    rows, probabilities, stretches = zip(*rows, strict=True)
    order = teaching_order(np.array(probabilities), model.card.threshold, np.array(stretches))
    return [rows[index] for index in order[:count]]


def matched_templates(lesson, boxes, model):
    folder = lesson.taught[0].parent

    def spectrogram(path):
        return log_spectrogram(*soundfile.read(path, dtype="float32"), model)

    templates = templates_of(boxes, lambda name: spectrogram(folder / name), model)
    return {path: template_matches(spectrogram(path), templates, model) for path in lesson.tested}


def average_precision(lesson, found):
    """A call that has no candidate counts as never found."""
    is_call = np.concatenate([match(*found[path], lesson.spans_s(path)) for path in found])
    scores = np.concatenate([scores for _, scores in found.values()])
    found_share = is_call.sum() / len(lesson.calls_in(lesson.tested))
    return average_precision_score(is_call, scores) * found_share
