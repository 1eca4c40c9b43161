"""What the default model's first pass loses, in recordings that it was not trained on."""

from dataclasses import replace

import numpy as np
import soundfile

import whaleview
from tests.benchmarks.held_out import RATE_HZ, candidates, in_colour_of
from tests.benchmarks.measure import line
from tests.support import DATA, read_csv, with_tone
from whaleview.dsp.resampling import resample
from whaleview.evaluation.annotated import match

SAME_SOUND_S = 0.4


def run():
    model = whaleview.load_model()
    models = (replace(model, scorer=replace(model.scorer, first_pass=None)), model)
    marked = read_csv(DATA / "recordings" / "upcalls" / "annotations.csv")
    with_calls = {path: read(path) for path in sorted(DATA.glob("recordings/upcalls/*.wav"))}
    others = [read(path) for path in sorted(DATA.glob("recordings/no_upcalls/*.wav"))]
    others += [read(path) for path in sorted(DATA.glob("confusers/*/*")) if path.suffix != ".csv"]
    changes = {
        "As recorded": [lambda sound: sound],
        "At 600 Hz, or beside a tone": [
            lambda sound: resample(resample(sound, RATE_HZ, 600), 600, RATE_HZ),
            lambda sound: with_tone(sound, 400, gain=0.3),
        ],
        "Mixed with song or background": [
            lambda sound, other=other: sound + np.resize(in_colour_of(sound, other), len(sound)) / 2
            for other in others[:7]
        ],
    }
    for title, some in changes.items():
        tests = [
            (change(sound), calls_in(marked, path))
            for path, sound in with_calls.items()
            for change in some
        ]
        compare(title, models, tests)
    compare("With no marked call", models, [(sound, np.zeros((0, 2))) for sound in others])


def read(path):
    return soundfile.read(path, dtype="float32")[0]


def calls_in(marked, path):
    rows = [row for row in marked if row["filename"] == path.name]
    return np.array([(float(row["start"]), float(row["end"])) for row in rows])


def compare(title, models, tests):
    """Print the detections without the first pass, those that it loses and gains, and both APs."""
    threshold = models[0].card.scan_threshold
    found = [[candidates(model, sound) for sound, _ in tests] for model in models]
    before, after = (
        [bounds_s[probabilities >= threshold].mean(axis=1) for bounds_s, probabilities in own]
        for own in found
    )
    counts = [sum(map(len, before)), unmatched(before, after), unmatched(after, before)]
    calls = [calls_s for _, calls_s in tests]
    precisions = [average_precision(own, calls) for own in found if sum(map(len, calls))]
    line(title, *map(str, counts), *(f"{one:.3f}" for one in precisions))


def unmatched(middles, others):
    return sum(
        int(np.all(np.abs(own_s[:, None] - others_s) > SAME_SOUND_S, axis=1).sum())
        for own_s, others_s in zip(middles, others, strict=True)
    )


def average_precision(found, calls):
    is_call = np.concatenate([match(*one, own) for one, own in zip(found, calls, strict=True)])
    is_call = is_call[np.argsort(-np.concatenate([probabilities for _, probabilities in found]))]
    precisions = np.cumsum(is_call) / np.arange(1, len(is_call) + 1)
    return precisions[is_call].sum() / sum(map(len, calls))
