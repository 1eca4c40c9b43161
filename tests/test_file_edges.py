"""A call across a file's edge is read whole, and its hash does not depend on the other file."""

import os
from datetime import datetime, timedelta

import numpy as np
import pytest
import soundfile

import whaleview
from tests.support import noise, with_calls, write
from whaleview import Report, Store
from whaleview.audio.reading import Span, read_channels, read_clip
from whaleview.base.progress import silent
from whaleview.detection.score_table import ScoreTable
from whaleview.detection.store_scoring import score_updates
from whaleview.importing.clip_loading import clip_span, load_clip, spans
from whaleview.store.neighbours import joined_files
from whaleview.store.schema import Clips
from whaleview.store.season_schema import Recordings
from whaleview.training.dataset import load_dataset

RATE_HZ = 2000


def cut(folder, samples, edges_s, site="sea"):
    """Write the samples as files that follow one another, and return their paths."""
    paths = []
    pieces = np.split(samples, np.multiply(edges_s, RATE_HZ))
    for start_s, piece in zip([0, *edges_s], pieces, strict=True):
        start = datetime(2009, 3, 28, 12) + timedelta(seconds=start_s)
        paths.append(write(folder / f"{site}_EST_{start:%Y%m%d_%H%M%S}.wav", piece))
    return paths


def annotate(store, audio, *boxes):
    """Import boxes of (file, start, end), all labelled as calls."""
    table = store.folder / "boxes.csv"
    lines = [f"{path.name},{start_s},{end_s},1" for path, start_s, end_s in boxes]
    table.write_text("\n".join(["filename,start,end,label", *lines]))
    whaleview.import_files(store, audio, table, report=Report())


def samples_of(paths):
    return np.concatenate([soundfile.read(path, dtype="float32")[0] for path in paths])


@pytest.fixture
def empty(tmp_path):
    with Store.create(tmp_path / "season.h5") as store:
        yield store


@pytest.fixture
def halves(tmp_path):
    """Two files of 20 s, with a call from 19.7 to 20.7 s."""
    return cut(tmp_path / "sea", with_calls([19.7], 40), [20])


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    ("file", "start_s", "end_s", "expected_s"),
    [
        (0, 9.5, 10.5, (9, 11)),
        (0, 9.0, 9.5, (8.25, 10.25)),  # only its surroundings cross
        (3, 0.1, 0.5, (12.3, 14.3)),
        (0, 8.0, 15.0, (8, 15)),  # through two short files
        (0, 0.0, 0.5, (0, 2)),
        (3, 9.5, 10.5, (21, 23)),  # nothing follows
    ],
)
def test_a_clip_has_the_samples_of_the_uncut_recording(
    empty, tmp_path, channels, file, start_s, end_s, expected_s
):
    sea = np.stack([noise(23, seed) for seed in range(channels)], axis=1)
    paths = cut(tmp_path / "sea", sea, [10, 11, 13])
    annotate(empty, paths, (paths[file], start_s, end_s))
    first, last = (round(time_s * RATE_HZ) for time_s in expected_s)
    expected = samples_of(paths).reshape(-1, channels)[first:last]

    span = clip_span(empty, 0)
    found = np.stack([sound.samples for sound in read_channels(span)], axis=1)
    np.testing.assert_array_equal(found, expected)
    sound = read_clip(span)
    assert sound.start_s == pytest.approx(expected_s[0] - [0, 10, 11, 13][file])
    assert not sound.file.warning
    alone = read_clip(Span(span.path, 0, start_s, end_s, any_channel=True))
    assert (sound.hash, sound.channels_hash) == (alone.hash, alone.channels_hash)

    whaleview.export(empty, "wav", tmp_path / "out")
    (exported,) = (tmp_path / "out").iterdir()
    np.testing.assert_array_equal(samples_of([exported]).reshape(-1, channels), expected)


def test_a_scans_call_across_an_edge_scores_as_in_one_file(empty, halves, tmp_path, model):
    whaleview.add_to_store(empty, whaleview.scan(halves, model))
    assert len(empty) == 1
    assert empty.clips.end[0] > 20
    uncut = write(tmp_path / "uncut.wav", samples_of(halves))
    sound = read_clip(Span(str(uncut), 0, empty.clips.start[0], empty.clips.end[0]))
    (table,) = whaleview.scored(empty, model)
    assert table.scores()[0] == pytest.approx(model.score(sound.samples, RATE_HZ)[0], abs=1e-3)
    assert table.probabilities()[0] > 0.9


def test_training_gets_the_whole_call(empty, halves, model):
    annotate(empty, halves, (halves[0], 19.7, 20.7))
    data = load_dataset(empty, np.arange(1), model.scorer.front_end, 2.0, Report(), silent)
    np.testing.assert_array_equal(data.training_set.clips[0], samples_of(halves)[38400:42400])


def test_a_score_follows_the_neighbour_and_a_verdict_outlasts_it(empty, halves, model):
    table = ScoreTable(empty, model)

    def probability():
        """From a table that is kept, as the window's is, and from a new one with the same cache."""
        for update in score_updates([table.snapshot(empty.snapshot())]):
            update.apply(empty, [table])
        (fresh,) = whaleview.scored(empty, model, Report())
        assert fresh.scores()[0] == table.scores()[0]
        assert empty.reviewed[0]
        return table.probabilities()[0]

    annotate(empty, halves[:1], (halves[0], 19.7, 20.7))
    empty.relabel(empty.names[0], 1)
    cut_off = probability()
    annotate(empty, halves, (halves[0], 19.7, 20.7))
    whole = probability()
    assert cut_off < 0.5 < 0.9 < whole

    original = halves[1].read_bytes()
    write(halves[1], noise(20, seed=5))
    os.utime(halves[1], (1, 1))
    assert probability() < 0.5
    halves[1].unlink()
    assert probability() == cut_off
    halves[1].write_bytes(original)
    assert probability() == whole


def test_two_clips_with_one_hash_at_an_edge_have_their_own_scores(empty, halves, model):
    annotate(empty, halves, (halves[0], 19.7, 20.7), (halves[0], 18.8, 19.3))
    assert empty.clips.hash[0] == empty.clips.hash[1]
    for _ in range(2):  # the second time from the cache
        probabilities = whaleview.scored(empty, model)[0].probabilities()
        assert probabilities[empty.clips.start.argmax()] > 0.9 > probabilities.min()


@pytest.mark.parametrize(
    ("spoil", "why", "expected_end_s"),
    [
        (lambda path: path.unlink(), "is missing", 20),
        (lambda path: path.write_bytes(b"not audio"), "cannot be read as audio", 20),
        (lambda path: write(path, noise(20), 4000), "does not continue", 20),
        (lambda path: write(path, np.full(40000, np.nan), subtype="FLOAT"), "is damaged", 20),
        (lambda path: path.write_bytes(path.read_bytes()[:2044]), "is damaged", 20.5),
    ],
)
def test_a_bad_neighbour_gives_what_can_be_read_and_a_warning(
    empty, halves, model, spoil, why, expected_end_s
):
    annotate(empty, halves, (halves[0], 19.7, 20.7))
    expected = samples_of(halves)[: round(expected_end_s * RATE_HZ)][-2 * RATE_HZ :]
    spoil(halves[1])
    np.testing.assert_array_equal(load_clip(empty, 0).samples, expected)
    whaleview.scored(empty, model, report := Report())
    assert not report.skipped
    assert f"{halves[1].name}, which {why}" in " ".join(report.notes)


def test_a_preceding_file_that_has_lost_its_end_is_not_joined_on(empty, halves):
    annotate(empty, halves, (halves[1], 0.1, 0.5))
    write(halves[0], noise(10))
    sound = load_clip(empty, 0)
    assert sound.start_s == 0
    assert halves[0].name in sound.file.warning


def test_a_clip_never_reads_on_into_another_site_or_over_a_gap(empty, tmp_path):
    here = cut(tmp_path / "sea", noise(30), [10, 13], site="north")
    there = cut(tmp_path / "sea", noise(30, seed=1), [10], site="south")
    here.pop(1).unlink()
    annotate(empty, here + there, (here[0], 9.5, 10.5), (here[1], 0, 0.5))
    assert [span.joined for span in spans(empty, np.arange(2))] == [(), ()]


def test_neighbours_are_those_that_a_search_of_every_pair_finds():
    rng = np.random.default_rng(0)
    count = 300
    slots = rng.permutation(450)[:count]
    starts_s = 10.0 * (slots // 3) + rng.choice([0, 0.4, 3], count)
    starts_s[:5] = np.nan
    sites = [f"site{slot % 3}" for slot in slots]
    rates_hz = rng.choice([2000, 2000, 2000, 4000], count)
    store = Store.in_memory(Clips())
    with store.changing() as contents:
        contents.recordings = Recordings(
            count,
            path=[f"{row}.wav" for row in range(count)],
            duration=10.0,
            deployment=sites,
            name_time=starts_s,
            rate_hz=rates_hz,
            channels=1,
        )

    def follows(row, earlier):
        is_alike = (sites[row], rates_hz[row]) == (sites[earlier], rates_hz[earlier])
        return is_alike and abs(starts_s[row] - starts_s[earlier] - 10) < 1

    found = joined_files(store, np.arange(count), np.full(count, -1.0), np.full(count, 11.0))
    assert 50 < sum(map(bool, found)) < count
    for row, files in enumerate(found):
        expected = [(other, -10) for other in range(count) if follows(row, other)]
        expected += [(other, 10) for other in range(count) if follows(other, row)]
        others = [file for file in files if file.start_s]
        assert [(int(os.path.basename(x.path)[:-4]), x.start_s) for x in others] == expected
