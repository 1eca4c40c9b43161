"""How well the path of `upcall-gmm-hmm`'s recipe lies on the calls that analysts boxed.

The sample model was trained on these recordings. So each day is given to a model that learnt from
the clips and the other days.
"""

import numpy as np
import soundfile

import whaleview
from tests.benchmarks.measure import line
from tests.support import DATA
from whaleview.dsp.resampling import resample
from whaleview.evaluation.annotated import NO_CALL, matched_calls
from whaleview.models.scanning import find_candidates


def run():
    clips = whaleview.read_source(DATA / "cornell" / "clips", DATA / "cornell" / "labels.csv")
    folder = DATA / "recordings" / "upcalls"
    store = whaleview.read_source(folder, folder / "annotations.csv")
    recordings = whaleview.annotated_recordings(store)
    recipe = whaleview.load_recipe("upcall-gmm-hmm").changed({"folds": 1})
    overlaps = []
    for day in sorted({recording.day for recording in recordings}):
        others = [recording for recording in recordings if recording.day != day]
        model = whaleview.train(clips, recipe, others, report=whaleview.Report())
        for recording in recordings:
            if recording.day == day:
                overlaps += overlaps_in(recording, model)
    line(
        "Median overlap with analysts' boxes",
        f"{np.median(overlaps):.3f}",
        f"{len(overlaps)} calls",
    )


def overlaps_in(recording, model):
    """The intersection over union in time of each call and its candidate, or 0 if it has none."""
    samples, rate_hz = soundfile.read(recording.path, dtype="float32")
    found = find_candidates(model, resample(samples, rate_hz, model.rate_hz))
    overlaps = [0.0] * len(recording.calls_s)
    for index, call in enumerate(matched_calls(found.bounds_s, found.scores, recording.calls_s)):
        if call != NO_CALL:
            starts_s, ends_s = zip(found.bounds_s[index], recording.calls_s[call], strict=True)
            overlaps[call] = max(0, min(ends_s) - max(starts_s)) / (max(ends_s) - min(starts_s))
    return overlaps
