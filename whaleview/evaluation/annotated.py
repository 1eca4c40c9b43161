"""Recordings with a table of the calls in them, and judging detections against it."""

from dataclasses import dataclass

import numpy as np

from whaleview.audio.reading import Span, read_clip
from whaleview.base.arrays import Floats, Mask
from whaleview.base.labels import CALL
from whaleview.evaluation.metrics import ThresholdCurves
from whaleview.models.classifier import Classifier
from whaleview.store.view import StoreView

TOLERANCE_S = 0.5
FINGERPRINT_S = 30.0


@dataclass(frozen=True, eq=False)
class AnnotatedRecording:
    path: str
    duration_s: float
    calls_s: Floats  # (calls, 2)

    @property
    def hash(self) -> int:
        """Its opening seconds stand for the whole in a model's list of what it was trained on."""
        return recording_hash(self.path)


@dataclass(frozen=True, eq=False)
class MatchedDetections:
    """One recording's detections, each marked as having found a call or not."""

    recording: AnnotatedRecording
    probabilities: Floats
    found_call: Mask


def recording_hash(path: str) -> int:
    """Hash a recording's opening seconds, which identify it in a model's training manifest."""
    return read_clip(Span(path, 0, 0.0, FINGERPRINT_S)).hash


def was_trained_on(model: Classifier, path: str) -> bool:
    """Return whether the recording at this path is among the model's training recordings."""
    is_seen, _ = model.manifest.look_up(np.array([recording_hash(path)], np.uint64))
    return bool(is_seen[0])


def annotated_recordings(store: StoreView) -> list[AnnotatedRecording]:
    clips, recordings = store.clips, store.recordings
    calls = clips.take((clips.label == CALL) & (clips.whole_file == 0))
    spans_s = np.stack([calls.start, calls.end], axis=1)
    return [
        AnnotatedRecording(store.audio_path(path), duration_s, spans_s[calls.path.equals(path)])
        for path, duration_s in sorted(
            zip(recordings.path.tolist(), recordings.duration.tolist(), strict=True)
        )
    ]


def match(bounds_s: Floats, ranking: Floats, calls_s: Floats) -> Mask:
    """Which detections count: their middle lies within 0.5 s of a box that no better one
    has taken."""
    found, free = np.zeros(len(bounds_s), bool), np.ones(len(calls_s), bool)
    for index in np.argsort(-ranking):
        middle_s = bounds_s[index].mean()
        near = (
            free
            & (calls_s[:, 0] - TOLERANCE_S <= middle_s)
            & (middle_s <= calls_s[:, 1] + TOLERANCE_S)
        )
        if near.any():
            free[np.where(near, np.abs(calls_s.mean(axis=1) - middle_s), np.inf).argmin()] = False
            found[index] = True
    return found


def scan_figures(outcomes: list[MatchedDetections], threshold: float) -> dict[str, object]:
    """Precision and recall in the recordings that have calls, and false alarms in both kinds."""
    figures: dict[str, object] = {"recordings": len(outcomes), "threshold": threshold}
    with_calls = [one for one in outcomes if len(one.recording.calls_s)]
    without = [one for one in outcomes if not len(one.recording.calls_s)]
    if with_calls:
        probabilities = np.concatenate([one.probabilities for one in with_calls])
        found = np.concatenate([one.found_call for one in with_calls])
        calls = sum(len(one.recording.calls_s) for one in with_calls)
        curves = ThresholdCurves.of(probabilities, found.astype(int), calls - int(found.sum()))
        recall = float(np.sum(found & (probabilities >= threshold)) / calls)
        figures |= {"calls": calls, "average_precision": curves.average_precision, "recall": recall}
    for name, some in (("with_calls", with_calls), ("without_calls", without)):
        if hours := sum(one.recording.duration_s for one in some) / 3600:
            alarms = sum(
                int(np.sum(~one.found_call & (one.probabilities >= threshold))) for one in some
            )
            figures |= {f"hours_{name}": hours, f"false_alarms_an_hour_{name}": alarms / hours}
    return figures
