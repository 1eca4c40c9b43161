"""A scan is a run: what it records in a store, what it skips, and that nothing is added twice."""

import os
import shutil
from datetime import timedelta

import numpy as np
import pytest
import soundfile

import whaleview
from tests.seasons import START, write_recording
from tests.support import noise, read_csv, shorten_blocks, with_calls, write
from whaleview import Report, Store, add_to_store, scan, scan_to_store
from whaleview.base.errors import Cancelled
from whaleview.detection import scan_blocks, scan_listing, scan_runner
from whaleview.store.deployment_editing import set_details, set_left_out


@pytest.fixture
def season(tmp_path):
    with Store.create(tmp_path / "season.h5") as store:
        yield store


@pytest.fixture
def searched(monkeypatch):
    """The channel and the seconds read, for each block that is searched."""
    blocks = []
    real = scan_blocks.scan_block

    def scan_block(model, threshold, block):
        blocks.append((block.channel, block.read_s[1] - block.read_s[0]))
        return real(model, threshold, block)

    monkeypatch.setattr(scan_blocks, "scan_block", scan_block)
    return blocks


def name_at(seconds):
    return f"A_{START + timedelta(seconds=seconds):%Y%m%dT%H%M%S}Z.wav"


def cut(folder, sea, start_s, end_s):
    return write(folder / name_at(start_s), sea[start_s * 2000 : end_s * 2000])


def coverage_of(store, run=0):
    """Return (file, channel, start, end, outcome) for one run. Files are numbered by path."""
    table = store.coverage.take(store.coverage.run == store.runs.id[run])
    files = store.recordings.path.ranks()[table.recording]
    columns = files, table.channel, table.start.round(2), table.end.round(2), table.outcome
    return sorted(zip(*(column.tolist() for column in columns), strict=True))


def test_a_scan_records_its_run_and_what_came_of_each_file(season, model, tmp_path):
    folder = tmp_path / "sea"
    sound = with_calls([10], 30)
    gappy = np.stack([sound, 0 * sound + 0.25], axis=1)
    gappy[30_000:44_000, 0] = 0
    gappy[50_000:56_000, 0] = 0  # too brief to be silence
    write(folder / name_at(0), gappy)
    write(folder / name_at(100), np.full(3 * 48_000, 0.1), 48_000)
    write(folder / name_at(200), noise(1), 200)
    (folder / name_at(300)).write_bytes(b"not audio")
    truncated = write(folder / name_at(400), noise(20))
    os.truncate(truncated, 44 + 8 * 4000)
    report = Report()
    result = scan_to_store(season, folder, model, report)

    run = season.runs
    assert (run.detector[0], run.version[0]) == (model.name, model.fingerprint)
    assert (run.class_name[0], run.rate_hz[0], run.high_hz[0]) == ("up-call", 2000, 500)
    assert run.threshold[0] == run.usual_threshold[0] == model.card.scan_threshold
    files = season.recordings.take(season.recordings.path.argsort())
    assert files.state.tolist() == ["read", "read", "read", "unreadable", "damaged"]
    assert (files.file_hash != 0).tolist() == [True, True, True, False, True]
    assert coverage_of(season) == [
        *((0, 0, 0, 15, "searched"), (0, 0, 15, 22, "silent"), (0, 0, 22, 30, "searched")),
        *((0, 1, 0, 30, "silent"), (1, 0, 0, 3, "silent"), (2, 0, 0, 10, "low_rate")),
        *((4, 0, 0, 8, "searched"), (4, 0, 8, 20, "damaged")),
    ]
    assert result.hours * 3600 == pytest.approx(30 + 3 + 8)
    assert [name_at(200) in line or name_at(300) in line for line in report.skipped] == [True] * 2
    assert season.detections.probability.tolist() == [result.detections[0].probability]

    in_memory = Store.in_memory()
    assert add_to_store(in_memory, scan(folder, model, Report()), Report()) == 1
    assert coverage_of(in_memory) == coverage_of(season)
    assert in_memory.recordings.state.tolist() == season.recordings.state.tolist()
    assert in_memory.clips.hash.tolist() == season.clips.hash.tolist() != [0]


def test_nothing_is_searched_or_added_twice(season, model, tmp_path, searched):
    path = write_recording(tmp_path / "sea", calls_s=[5, 20], seconds=30)
    write(path.with_suffix(".flac"), soundfile.read(path, dtype="int16")[0])
    first = scan_to_store(season, tmp_path / "sea", model)
    assert (len(searched), len(first.detections), first.hours * 3600) == (1, 2, pytest.approx(30))

    (tmp_path / "sea").rename(tmp_path / "moved")
    shutil.copytree(tmp_path / "moved", tmp_path / "copied")
    for folder in ("moved", "copied"):
        again = scan_to_store(season, tmp_path / folder, model)
        assert [row[1:] for row in again.table()] == [row[1:] for row in first.table()]
        assert folder in again.detections[0].path
    assert (len(searched), len(season), len(season.recordings)) == (1, 2, 1)

    other = whaleview.load_model("thesis-hmm")
    found = scan_to_store(season, model=other, min_probability=0.01).detections
    attached = np.count_nonzero(season.detections.clip[2:] < 2)
    assert attached and len(season) == 2 + len(found) - attached


@pytest.mark.parametrize("saves_each_step", [False, True])
def test_overlapping_files_give_each_call_and_hour_once(
    season, model, tmp_path, monkeypatch, saves_each_step
):
    if saves_each_step:
        monkeypatch.setattr(scan_runner, "SAVE_EVERY_S", 0)
    calls_s = [5, 25, 39.3, 50]  # the third is cut by the first file's end
    sea = with_calls(calls_s, 60)
    cut(tmp_path / "sea", sea, 0, 40)
    cut(tmp_path / "sea", sea, 20, 60)
    for result in (scan(tmp_path / "sea", model), scan_to_store(season, tmp_path / "sea", model)):
        assert result.hours * 3600 == pytest.approx(60)
        times_s = [float(row[-1][17:23]) for row in result.table()[1:]]
        assert sorted(times_s) == pytest.approx(calls_s, abs=0.3)
    assert len(season) == 4


@pytest.mark.parametrize("call_s", [99.25, 99.5, 99.8])
@pytest.mark.parametrize("order", [(0, 1), (1, 0)], ids=["later", "earlier"])
def test_a_call_across_the_join_with_a_covered_file_is_found_whole(
    season, model, tmp_path, searched, call_s, order
):
    sea = with_calls([call_s], 200)
    for index in order:
        cut(tmp_path / "sea" / f"2020-03-0{index + 1}", sea, 100 * index, 100 * index + 100)
        result = scan_to_store(season, tmp_path / "sea", model)
    assert searched[1][1] < 170
    (detection,) = result.detections
    assert (detection.start_s, detection.end_s) == pytest.approx((call_s, call_s + 1), abs=0.2)
    assert len(season) == 1
    assert not season.clips.has_changed().any()


def test_files_are_joined_across_a_change_of_offset_by_their_true_times(model, tmp_path):
    sea = with_calls([9.5], 20)
    write(tmp_path / "a_20211107T015950-0400.wav", sea[:20_000])
    write(tmp_path / "a_20211107T010000-0500.wav", sea[20_000:])
    ((*_, start_s, end_s),) = [row[:3] for row in scan(tmp_path, model).table()[1:]]
    assert (start_s, end_s) == pytest.approx((9.5, 10.5), abs=0.2)


def test_a_lower_threshold_serves_a_higher_one_but_not_the_reverse(season, tmp_path, searched):
    faint_calls = with_calls(range(3, 57, 4), 60, snr_db=-6)
    folder = write(tmp_path / "sea" / name_at(0), faint_calls).parent
    expected = scan(folder).detections
    assert expected
    assert len(scan_to_store(season, folder, min_probability=0.001).detections) > len(expected)
    assert scan_to_store(season, folder).detections == expected
    assert len(searched) == 2
    assert coverage_of(season, run=1) == [(0, 0, 0, 60, "searched")]
    scan_to_store(season, folder, min_probability=0.0005)
    assert len(searched) == 3


def test_a_replaced_file_is_searched_again_and_inherits_no_verdict(season, model, tmp_path):
    path = write_recording(tmp_path / "sea", calls_s=[5, 20], seconds=30)
    scan_to_store(season, path, model)
    season.relabel(season.names[0], 0)
    write_recording(tmp_path / "sea", calls_s=[5, 12], seconds=30, seed=1)
    result = scan_to_store(season, path, model)
    assert result.detections == scan(path, model).detections
    assert not season.reviewed.any()
    assert coverage_of(season) == [(0, 0, 0, 30, "searched")]


def test_what_was_not_scanned_as_it_is_now_does_not_count_as_covered(season, model, tmp_path):
    paths = [
        write_recording(tmp_path / "sea", START + timedelta(hours=hour), [5], 10, seed=hour)
        for hour in range(3)
    ]
    result = scan(tmp_path / "sea", model)
    write(paths[0], with_calls([2], 10, seed=9))
    del result.detections[1]
    report = Report()
    assert add_to_store(season, result, report) == 1
    assert coverage_of(season) == [(2, 0, 0, 10, "searched")]
    assert paths[0].name in report.skipped[0] and paths[1].name in report.notes[0]


def test_a_file_that_failed_is_tried_again(season, model, tmp_path, monkeypatch):
    sea = with_calls([9.5], 30)
    for start_s in (0, 10, 20):
        last = cut(tmp_path / "sea", sea, start_s, start_s + 10)
    real = whaleview.audio.timeline.opened

    def opened(path):
        if path == str(last):
            raise OSError("the drive did not answer")
        return real(path)

    with monkeypatch.context() as patch:
        patch.setattr("whaleview.audio.timeline.opened", opened)
        report = Report()
        (detection,) = scan_to_store(season, tmp_path / "sea", model, report).detections
    assert detection.end_s > 10.3
    assert [last.name in line for line in report.skipped] == [True]
    assert [row[-1] for row in coverage_of(season)] == ["searched", "searched", "damaged"]
    scan_to_store(season, model=model)
    assert [row[-1] for row in coverage_of(season)] == ["searched"] * 3


def test_a_deployments_channels_are_searched_and_left_out_files_are_not(
    season, model, tmp_path, searched
):
    call = with_calls([5], 130)
    for index in (0, 1):
        write(tmp_path / "sea" / name_at(1000 * index), np.stack([call, noise(130, index)], axis=1))
    whaleview.import_files(season, tmp_path / "sea")
    with season.changing() as contents:
        set_details(contents, "A", {"channels": "2"})
        set_left_out(contents, np.array([1]), True)
    assert (
        scan(season.path, model).detections == scan_to_store(season, model=model).detections == []
    )
    assert searched == [(1, 130)] * 2
    with season.changing() as contents:
        set_details(contents, "A", {"channels": ""})
    assert len(scan_to_store(season, model=model).detections) == 1


@pytest.mark.parametrize(("label", "clip_count"), [(1, 1), (0, 2)])
def test_a_call_on_two_channels_is_one_clip_unless_it_was_rejected_on_the_other(
    season, model, tmp_path, label, clip_count
):
    channels = [with_calls([5], 10, snr_db=snr_db) for snr_db in (0, 8)]
    path = write(tmp_path / name_at(0), np.stack(channels, axis=1))
    scan_to_store(season, path, model, channel=0)
    season.relabel(season.names[0], label)
    scan_to_store(season, path, model)
    assert len(season) == clip_count


@pytest.mark.parametrize("stop", [Cancelled, KeyboardInterrupt])
def test_an_interrupted_scan_keeps_its_results_within_one_long_file(
    season, model, tmp_path, monkeypatch, searched, stop
):
    shorten_blocks(monkeypatch, 1)
    path = write_recording(tmp_path, calls_s=[10, 65.2, 120], seconds=130)
    expected = scan(path, model).detections

    def stop_halfway(stage, fraction):
        if stage == "Scanning" and fraction > 0.5:
            raise stop

    with pytest.raises(stop):
        scan_to_store(season, path, model, progress=stop_halfway)
    assert coverage_of(Store.open(season.path, read_only=True)) == [(0, 0, 0, 65.54, "searched")]
    searched.clear()
    assert scan_to_store(season, path, model).detections == expected
    assert len(searched) == 2


def test_listing_and_searching_take_turns_and_no_day_is_searched_half_listed(
    season, model, tmp_path, monkeypatch
):
    monkeypatch.setattr(scan_runner, "FIRST_SAVE_S", 0)
    monkeypatch.setattr(scan_runner, "SAVE_EVERY_S", 0)
    hours = [0, 12, 48, 60, 96]
    for index, hour in enumerate(hours):
        # Their paths are in the opposite order to their times.
        write_recording(
            tmp_path / f"2020-03-0{9 - index}", START + timedelta(hours=hour), [2], 5, hour
        )
    on_disk = []
    real = scan_listing.look_at

    def look_at(path):
        saved = Store.open(season.path, read_only=True)
        on_disk.append((len(saved.recordings), len(saved)))
        return real(path)

    monkeypatch.setattr(scan_listing, "look_at", look_at)
    assert len(scan_to_store(season, tmp_path, model).detections) == 5
    assert on_disk == [(0, 0), (1, 0), (2, 1), (3, 2), (4, 3)]


def test_the_table_says_where_and_when_and_tells_files_apart(cli, tmp_path):
    for seed, site in enumerate(("north", "south")):
        write(tmp_path / site / "20200301_230000.wav", with_calls([5], 10, seed))
    write(tmp_path / "north" / "calibration.wav", with_calls([5], 10, 3))
    command = "scan", tmp_path / "north", tmp_path / "south", "--out", tmp_path / "out.csv"
    tables = []
    for options in (["--zone", "UTC-5"], ["--zone", "UTC-5", "--store", tmp_path / "s.h5"]):
        cli(*command, *options)
        tables.append(read_csv(tmp_path / "out.csv"))
    assert "0 new clips" in cli(*command, "--store", tmp_path / "s.h5").err
    assert tables == [read_csv(tmp_path / "out.csv")] * 2
    rows = [(row["filename"], row["class"], row["deployment"]) for row in tables[0]]
    assert rows == [
        ("north/20200301_230000.wav", "up-call", "north"),
        ("calibration.wav", "up-call", ""),
        ("south/20200301_230000.wav", "up-call", "south"),
    ]
    first, undated, _ = tables[0]
    assert first["datetime"] == f"2020-03-01T23:00:{float(first['start']):06.3f}-05:00"
    assert undated["datetime"] == ""


def test_a_new_store_is_held_from_the_start_and_goes_if_nothing_is_read(cli, tmp_path, monkeypatch):
    (tmp_path / "sea").mkdir()
    (tmp_path / "sea" / "a.wav").write_bytes(b"not audio")
    command = "scan", tmp_path / "sea", "--store", tmp_path / "s.h5"
    real = scan_listing.look_at
    refusals = []

    def look_at(path):
        refusals.append(cli(*command, status=2).err)
        return real(path)

    monkeypatch.setattr(scan_listing, "look_at", look_at)
    assert "No recording could be read" in cli(*command, status=2).err
    assert "open in another" in refusals[0]
    assert os.listdir(tmp_path) == ["sea"]


def test_a_model_that_is_known_to_miss_most_calls_shows_no_absence(cli, tmp_path):
    write_recording(tmp_path / "sea", calls_s=[20, 60, 100])
    ran = cli("scan", tmp_path / "sea", "--model", "thesis-gmm", "--store", tmp_path / "s.h5")
    assert "0 detections" in ran.err and "cannot show that a whale was absent" in ran.err
    (day,) = whaleview.daily_presence(whaleview.read_source(tmp_path / "s.h5"))
    assert day.presence == "NOT_AVAILABLE" and "thesis-gmm found 0%" in day.why
