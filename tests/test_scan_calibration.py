"""Calibrating scans, and figures to which nothing was fitted."""

import numpy as np
import pytest

from whaleview.evaluation.annotated import AnnotatedRecording
from whaleview.models.card import Card
from whaleview.models.cues import ALONG_CUE, CLIP_CUE, CUE_COUNT, NEAR_MISSES_CUE, OTHER_SOUNDS_CUE
from whaleview.models.scanning import Candidates, scan_probability
from whaleview.training.calibration import HeldOutScan, calibrated_for_scans, held_out_probabilities
from whaleview.training.recording_folds import recording_groups


def held_out(group, call_scores, other_scores, cue=OTHER_SOUNDS_CUE, value=0.0):
    """A scan with a candidate every 10 s, of which the first ones are calls."""
    scores = np.append(call_scores, other_scores)
    bounds_s = np.add.outer(10.0 * np.arange(len(scores)), [0, 1])
    cues = np.zeros((len(scores), CUE_COUNT))
    cues[:, [CLIP_CUE, ALONG_CUE]] = scores[:, None]
    cues[:, cue] = value
    recording = AnnotatedRecording(f"{group}.wav", 3600, bounds_s[: len(call_scores)])
    return HeldOutScan(recording, Candidates(bounds_s, scores, cues), group)


def recall_of(card, scan):
    probabilities = scan_probability(card, scan.candidates.cues)
    return np.mean(probabilities[: len(scan.recording.calls_s)] >= card.scan_threshold)


def test_a_days_figures_come_from_the_other_days_calibration():
    loud = held_out(0, np.linspace(8, 10, 40), np.linspace(-2, 6, 100))
    faint = held_out(1, np.linspace(2, 4, 40), np.linspace(-2, 0, 100))
    card = calibrated_for_scans(Card("m"), [loud, faint])
    assert (recall_of(card, loud) + recall_of(card, faint)) / 2 >= 0.85
    # What suits the loud day misses every call of the faint one, and the reverse raises alarms.
    assert card.validation["scan"]["recall"] == 0.5
    assert card.validation["scan"]["false_alarms_an_hour_with_calls"] > 20


def test_a_single_recording_is_tested_by_halves():
    scan = held_out(0, [*np.linspace(8, 10, 20), *np.linspace(2, 4, 20)], np.linspace(-2, 6, 100))
    figures = calibrated_for_scans(Card("m"), [scan]).validation["scan"]
    assert (figures["calls"], figures["recordings"]) == (40, 1)
    assert figures["recall"] >= 0.5


@pytest.mark.parametrize("cue", [OTHER_SOUNDS_CUE, NEAR_MISSES_CUE])
def test_context_counts_against_a_call_only_where_the_data_say_so(cue):
    days = [held_out(day, np.linspace(1, 8, 40), np.linspace(-2, 2, 60)) for day in (0, 1)]
    quiet = held_out(2, [], np.linspace(-2, 4, 100))
    assert calibrated_for_scans(Card("m"), [*days, quiet]).scan_weights[cue] == pytest.approx(0)
    song = held_out(2, [], np.linspace(-2, 4, 100), cue, 1.5)
    card = calibrated_for_scans(Card("m"), [*days, song])
    assert card.scan_weights[cue] < -0.5
    assert recall_of(card, held_out(3, [5], [], cue, 1.5)) == 1


def test_recordings_are_held_out_by_day_or_folder():
    def recording(path, day="", call_count=0):
        return AnnotatedRecording(path, 60, np.zeros((call_count, 2)), day=day)

    monday = [recording("a/1.wav", "2020-03-02", 1), recording("b/2.wav", "2020-03-02")]
    tuesday = [recording("a/3.wav", "2020-03-03", 1)]
    cuts = [recording("song/1.wav"), recording("song/2.wav"), recording("ships/1.wav")]
    assert recording_groups(monday + tuesday + cuts).tolist() == [2, 2, 3, 0, 0, 1]
    assert recording_groups(monday).tolist() == [1, 0]
    assert not len(recording_groups([]))


def test_a_clips_own_group_has_no_part_in_its_probability():
    scores = np.tile(np.linspace(-3, 3, 50), 3)
    groups = np.repeat([4, 14, 9], 50)
    labels = (scores > 0).astype(int)
    before = held_out_probabilities(scores, labels, groups)
    labels[:50] = 1
    after = held_out_probabilities(scores, labels, groups)
    np.testing.assert_array_equal(after[:50], before[:50])
    assert after[50:].mean() > before[50:].mean() + 0.1
