"""A model that measures the noise around a call scores a box as its scan does."""

import math
from datetime import datetime, timedelta

import h5py
import numpy as np
import pytest

import whaleview
from tests.support import noise, with_calls, write
from whaleview.base.progress import silent
from whaleview.dsp.resampling import resample
from whaleview.importing.clip_loading import load_clip
from whaleview.inspection.path_along import path_along, score_span
from whaleview.inspection.site_audio import SiteAudio
from whaleview.store.site_timeline import SiteTimeline

CALLS_S = [1.2, 20, 37.5, 41.5, 60]


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    folder = tmp_path_factory.mktemp("taught")
    starts_s = range(5, 120, 20)
    write(folder / "sea.wav", with_calls(starts_s, 130, seed=5))
    lines = [f"sea,{start_s},{start_s + 1},80,210,1" for start_s in starts_s]
    (folder / "t.csv").write_text("\n".join(["file,start,end,low_hz,high_hz,label", *lines]))
    return whaleview.train(whaleview.read_source(folder / "sea.wav", folder / "t.csv"), "call-hmm")


@pytest.fixture(scope="module")
def sea():
    """The noise grows louder, so that a score depends on where it is measured."""
    return with_calls(CALLS_S, 80, seed=9) * np.linspace(0.2, 3, 160_000, dtype=np.float32)


def boxed(folder, pieces, boxes_s):
    """Write files of 40 s or more that follow one another, and read a box of each span in them."""
    length_s = len(pieces[0]) // 2000
    names = []
    for index, piece in enumerate(pieces):
        start = datetime(2009, 3, 28, 12) + timedelta(seconds=index * length_s)
        names.append(f"sea_EST_{start:%Y%m%d_%H%M%S}.wav")
        write(folder / "sea" / names[-1], piece, subtype="FLOAT")
    lines = ["file,start,end"]
    for start_s, end_s in boxes_s:
        index, own_s = divmod(start_s, length_s)
        lines.append(f"{names[int(index)]},{own_s},{own_s + end_s - start_s}")
    (folder / "t.csv").write_text("\n".join(lines))
    return whaleview.read_source(folder / "sea", folder / "t.csv")


def scores_of(store, model):
    return whaleview.scored(store, model)[0].scores()


def best_detections(model, samples, folder):
    write(folder / "whole.wav", samples, subtype="FLOAT")
    found = whaleview.scan(folder / "whole.wav", model, min_probability=0).detections
    best = sorted(found, key=lambda one: -one.score)[: len(CALLS_S)]
    return sorted(best, key=lambda one: one.start_s)


def test_a_box_scores_as_it_did_in_the_scan(taught, sea, tmp_path):
    found = best_detections(taught, sea, tmp_path)
    assert [one.start_s for one in found] == pytest.approx(CALLS_S, abs=0.4)
    store = boxed(tmp_path, [sea], [(one.start_s, one.end_s) for one in found])
    assert scores_of(store, taught) == pytest.approx([one.score for one in found], rel=1e-3)
    for row, one in enumerate(found):
        sound = load_clip(store, row, taught)
        explanation = taught.explain(sound)
        assert explanation.score == pytest.approx(one.score, rel=1e-3)
        assert sound.start_s + explanation.candidate.start_s == pytest.approx(one.start_s, abs=0.01)
        lane = explanation.frames.lanes[0]
        in_call_s = sound.start_s + explanation.frames.times_s[~np.isin(lane.path, lane.background)]
        assert in_call_s[[0, -1]] == pytest.approx([one.start_s, one.end_s], abs=0.06)


def test_the_noise_is_measured_across_a_join_and_the_hashes_stay(taught, sea, tmp_path):
    first, second = sea[:80_000], sea[80_000:] / 5
    boxes_s = [(37.5, 38.5)]
    whole = boxed(tmp_path / "whole", [np.append(first, second)], boxes_s)
    cut = boxed(tmp_path / "cut", [first], boxes_s)
    alone = scores_of(cut, taught)
    joined = boxed(tmp_path / "cut", [first, second], boxes_s)
    assert scores_of(joined, taught) == pytest.approx(scores_of(whole, taught), rel=1e-4)
    assert scores_of(joined, taught) != pytest.approx(alone, rel=1e-2)
    assert joined.clips.hash[0] == cut.clips.hash[0] == whole.clips.hash[0]


def test_a_cached_score_is_not_used_once_the_audio_around_the_box_has_changed(
    taught, sea, tmp_path
):
    before = scores_of(boxed(tmp_path, [sea], [(20, 21)]), taught)
    louder = sea * 10
    louder[38_000:44_000] = sea[38_000:44_000]
    assert scores_of(boxed(tmp_path, [louder], [(20, 21)]), taught) < before - 1


def test_a_box_beside_a_call_is_no_call(taught, sea, tmp_path):
    store = boxed(tmp_path, [sea], [(20, 21), (21.1, 21.5)])
    call, beside = taught.probability(scores_of(store, taught))
    assert call > 0.5 > beside


def test_a_long_box_is_lowered_for_its_number_of_chances(taught, sea, tmp_path):
    tight = scores_of(boxed(tmp_path, [sea], [(20, 21)]), taught)
    loose = scores_of(boxed(tmp_path, [sea], [(5, 35)]), taught)
    chances = 1 + (30 / taught.card.window_s - 2) / 8
    assert tight - loose == pytest.approx(math.log(chances) / taught.card.slope, rel=0.01)


def test_a_short_array_is_not_repeated(taught):
    samples = with_calls([0.2], 2)[:2800]
    expected = taught.scorer.predict(resample(samples, 2000, taught.rate_hz)[None])
    assert taught.score(samples, 2000) == pytest.approx(expected.scores)
    assert taught.explain(samples, 2000).frames.times_s[-1] < 1.5


def test_frames_of_boxes_of_different_lengths_share_one_file(taught, sea, tmp_path):
    store = boxed(tmp_path, [sea], [(20, 21), (55, 65)])
    whaleview.export_frames(store, model=taught, out=tmp_path / "f.h5")
    with h5py.File(tmp_path / "f.h5") as file:
        times_s, states = file["time"][:], file["positive_state"][:]
    assert np.array_equal(np.isnan(times_s), states == 0) and np.isnan(times_s[0, -1])
    assert np.nanmean(times_s, axis=1) == pytest.approx([20.5, 60], abs=0.2)


def test_all_paths_has_each_call_in_the_middle_and_no_other(taught, sea, tmp_path):
    store = boxed(tmp_path, [sea], [(20, 21), (28, 29), (55, 65)])
    traced = whaleview.trace_paths(store, model=taught)
    in_call = ~np.isin(traced.states, traced.example_frames.lanes[0].background)
    assert in_call[:, in_call.shape[1] // 2].tolist() == [True, False, True]
    assert not in_call[1].any() and not in_call[:, [0, -1]].any()


def test_the_best_channel_has_the_call_in_the_box(taught, tmp_path):
    beside = with_calls([21.2], 40, seed=1, snr_db=20)
    channels = [beside, with_calls([20], 40, seed=2), noise(40, seed=3)]
    store = boxed(tmp_path, [np.column_stack(channels)], [(20, 21)])
    assert load_clip(store, 0, taught).channel == 1


def test_the_browsers_path_and_selection_are_those_of_the_scan(taught, sea, tmp_path):
    one = best_detections(taught, sea, tmp_path)[1]
    store = boxed(tmp_path, [sea], [(20, 21)])
    audio = SiteAudio.of(store, SiteTimeline.of(store, store.recordings.deployment[0]))
    origin_s = float(audio.timeline.start_of(np.array([0]))[0])
    selected = score_span(audio, 0, origin_s + one.start_s, origin_s + one.end_s, taught)
    assert selected.score == pytest.approx(one.score, rel=1e-3)

    along = path_along(audio, 0, origin_s + 10, origin_s + 30, taught, silent)
    in_call = ~np.isin(along.states, along.lane.background)
    lane = selected.frames.lanes[0]
    assert along.states[in_call].tolist() == [s for s in lane.path if s not in lane.background]
    assert along.evidence[in_call] == pytest.approx(
        selected.frames.evidence[~np.isin(lane.path, lane.background)], rel=1e-2
    )
    assert np.abs(along.evidence[np.abs(along.times_s - origin_s - 20.5) > 2]).max() < 0.5
