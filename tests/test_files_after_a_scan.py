"""Files that arrive, are replaced or are converted after a scan must never give a false absence."""

import os
import shutil
from datetime import timedelta

import numpy as np
import pytest
import soundfile

from tests.seasons import START, write_recording
from tests.support import noise, read_csv, with_calls, write
from whaleview import Report, Store, daily_presence, import_files, load_model, scan_to_store
from whaleview.detection import scan_blocks
from whaleview.importing import recording_files
from whaleview.importing.audio_checks import check_audio
from whaleview.reporting.presence import Calendar

pytestmark = pytest.mark.filterwarnings("ignore::whaleview.SkippedInputWarning")


@pytest.fixture
def season(tmp_path):
    with Store.create(tmp_path / "season.h5") as store:
        yield store


def record(folder, hours, calls_s=(), seed=0, seconds=30, **options):
    return write_recording(
        folder, START + timedelta(hours=hours), calls_s, seconds, seed, **options
    )


def obstacles(store):
    """Return the names of the obstacles, by site and day of the month."""
    return {
        (day.deployment, day.date.day): [one.name for one in day.obstacles]
        for day in daily_presence(store)
    }


def calls(store):
    return sum(day.calls for day in daily_presence(store))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("sea", "sea"),
        ("sea", "sea/2020-03-01"),
        ("sea/2020-02-29", "sea/2020-03-01"),
        ("A_2020-02-29/wav", "A_2020-03-01/wav"),
        ("sea/2019/December", "sea/2020/March"),
    ],
)
def test_a_file_that_came_after_the_scan_blocks_its_day_until_it_is_scanned(
    season, tmp_path, old, new
):
    record(tmp_path / old, 1)
    scan_to_store(season, tmp_path / old)
    late = record(tmp_path / new, 2, [10], seed=1)
    record(tmp_path / new, 50, seed=2)
    record(tmp_path / new, 3, [10], seed=3, site="AB")
    record(tmp_path / old / "north", 4, [10], seed=4)
    assert obstacles(season) == {("A", 1): ["NEW_FILE"]}
    assert late.name in daily_presence(season)[0].why
    assert len(scan_to_store(season).detections) == 1
    assert obstacles(season) == {("A", 1): ["UNREVIEWED"], ("A", 2): ["NO_AUDIO"], ("A", 3): []}


def test_files_that_were_not_given_add_no_day(cli, tmp_path):
    sea = tmp_path / "sea"
    given, *_ = (record(sea, hours, seed=hours) for hours in (30, 32, 1, 60))
    path = tmp_path / "s.h5"
    cli("scan", given, "--store", path)
    assert obstacles(Store.open(path, read_only=True)) == {("A", 2): ["NEW_FILE"]}
    assert "2 files of other days" in cli("scan", path, "--store", path).err
    assert obstacles(Store.open(path, read_only=True)) == {("A", 2): []}


def test_a_new_file_blocks_the_day_that_it_runs_on_into(season, tmp_path):
    record(tmp_path, 24 - 10 / 3600, [20])
    scan_to_store(season, record(tmp_path, 30, seed=1))
    assert obstacles(season) == {("A", 2): ["NEW_FILE"]}
    assert len(scan_to_store(season).detections) == 1


def test_copies_and_excerpts_block_nothing(season, tmp_path):
    path = record(tmp_path / "2020-03-01", 1)
    left_out = record(path.parent, 2, seed=1)
    scan_to_store(season, path.parent)
    with season.changing() as contents:
        contents.recordings.put("left_out", 1, 1)
    samples = soundfile.read(path, dtype="int16")[0]
    shutil.copytree(path.parent, tmp_path / "2020-04-01")
    write(path.with_suffix(".flac"), samples)
    write(path.with_name(path.name.replace("0000Z", "0010Z")), samples[20_000:40_000])
    assert obstacles(season) == {("A", 1): []}
    write(left_out.with_suffix(".flac"), with_calls([10], 30))
    assert obstacles(season) == {("A", 1): ["NEW_FILE"]}


@pytest.mark.parametrize("remedy", ["convert", "convert and delete", "leave out"])
@pytest.mark.parametrize("is_late", [False, True])
def test_an_unconverted_file_blocks_its_day(cli, tmp_path, remedy, is_late):
    sea = tmp_path / "sea"
    path = tmp_path / "s.h5"
    record(sea, 1).with_suffix(".sud").write_bytes(b"converted")
    record(sea, 25, seed=1)
    compressed = sea / "A_20200301T020000Z.sud"
    if is_late:
        cli("scan", sea, "--store", path)
    compressed.write_bytes(b"compressed")
    if not is_late:
        cli("scan", sea, "--store", path, status=1)
    store = Store.open(path, read_only=True)
    assert obstacles(store) == {("A", 1): ["UNCONVERTED"], ("A", 2): []}
    assert "SoundTrap Host" in daily_presence(store)[0].why
    assert is_late or "SoundTrap Host" in store.recordings.problem[2]
    if remedy == "leave out":
        cli("deployments", path, "--leave-out", compressed.name)
    else:
        record(sea, 2, seed=2)
        if remedy == "convert and delete":
            compressed.unlink()
        assert obstacles(Store.open(path, read_only=True))["A", 1] in (
            ["NOT_SCANNED"],
            ["NEW_FILE"],
        )
        cli("scan", path, "--store", path)
    store = Store.open(path, read_only=True)
    assert obstacles(store) == {("A", 1): [], ("A", 2): []}
    assert store.recordings.deployment.tolist() == ["A"] * 3


def test_other_audio_with_the_same_size_and_time_is_noticed(season, tmp_path):
    path = record(tmp_path, 1, [10])
    scan_to_store(season, path)
    season.relabel(season.names[0], 0, "Ann")
    status = path.stat()
    record(tmp_path, 1, [10, 20], seed=1)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "CHANGED" in obstacles(season)["A", 1]
    assert len(scan_to_store(season, path).detections) == 2
    assert daily_presence(season)[0].unreviewed == 2


def test_a_new_status_alone_costs_one_look_and_no_search(season, tmp_path, monkeypatch):
    path = record(tmp_path, 1)
    scan_to_store(season, path)
    path.chmod(0o444)
    monkeypatch.setattr(scan_blocks, "scan_block", None)
    assert obstacles(season) == {("A", 1): []}
    scan_to_store(season, path)
    monkeypatch.setattr(recording_files, "examine", None)
    assert obstacles(season) == {("A", 1): []}


def test_the_remedy_for_a_low_rate_is_not_to_resample(season, tmp_path):
    scan_to_store(season, write(tmp_path / "A_20200301T000000Z.wav", noise(3), 200))
    why = daily_presence(season)[0].why
    assert "Resampling does not help" in why and "original recording" in why


def test_a_verdict_across_an_edge_lapses_only_while_the_second_file_is_replaced(season, tmp_path):
    sea = with_calls([29.5], 60, snr_db=12)
    first = write(tmp_path / "sea" / "A_20200301T000000Z.wav", sea[:60_000])
    second = write(tmp_path / "sea" / "A_20200301T000030Z.wav", sea[60_000:])
    scan_to_store(season, first.parent)
    (name,) = season.names
    season.relabel(name, 1, "Ann")
    original = second.read_bytes()

    second.unlink()
    scan_to_store(season, first.parent)
    season.record_observations(check_audio(season, Report()).observations)
    assert calls(season) == 1

    write(second, noise(30, seed=5))
    assert calls(season) == 0
    found = scan_to_store(season, first.parent).detections
    os.utime(first, ns=(1, 1))
    season.record_observations(check_audio(season, Report()).observations)
    assert season.label(name) == -1
    assert [one for one in found if one.end_s > 30.3] == []

    second.write_bytes(original)
    assert len(scan_to_store(season, first.parent).detections) == 1
    assert (season.label(name), calls(season)) == (1, 1)


@pytest.mark.parametrize("seconds", [30, 15])
def test_detections_go_with_their_audio_and_come_back_with_it(cli, tmp_path, seconds):
    path = record(tmp_path / "sea", 1, [10, 20])
    original = path.read_bytes()
    with Store.create(tmp_path / "s.h5") as store:
        scan_to_store(store, path)
        scan_to_store(store, path, load_model("psk-svm"))
        names = store.names
        store.relabel(names[0], 1, "Ann")
        record(path.parent, 1, seed=1, seconds=seconds)
        scan_to_store(store, path)
        assert obstacles(store) == {("A", 1): []}
        assert daily_presence(store)[0].presence == "NOT_DETECTED"
    cli("export", store.path, "--out", tmp_path / "e.csv")
    assert read_csv(tmp_path / "e.csv") == []
    path.write_bytes(original)
    with Store.open(store.path) as store:
        scan_to_store(store, path)
        assert (store.names, calls(store)) == (names, 1)


def test_a_good_flac_mends_a_broken_wav(season, tmp_path):
    sea = record(tmp_path / "sea", 1).parent
    broken = record(sea, 2)
    broken.write_bytes(b"")
    scan_to_store(season, sea)
    broken.unlink()
    record(sea, 2, seed=1, suffix=".flac")
    scan_to_store(season, sea)
    assert obstacles(season) == {("A", 1): []}


def test_folders_of_metadata_are_passed_over(season, tmp_path):
    for seed, folder in enumerate(("sea", "sea/@eaDir", "sea/__MACOSX")):
        record(tmp_path / folder, seed, seed=seed)
    assert len(scan_to_store(season, tmp_path / "sea").names) == 1


def test_a_result_has_only_the_channel_that_was_asked_for(season, tmp_path):
    path = write(tmp_path / "x.wav", np.c_[with_calls([10], 30), with_calls([20], 30, seed=1)])
    scan_to_store(season, path, channel=0)
    assert [one.channel for one in scan_to_store(season, path, channel=1).detections] == [1]
    assert [one.channel for one in scan_to_store(season, path).detections] == [0, 1]


def test_a_result_names_files_apart_from_the_rest_of_the_store(season, tmp_path):
    for seed, site in enumerate(("north", "south")):
        path = record(tmp_path / site, 1, [10], seed)
        result = scan_to_store(season, path.parent)
    assert result.table()[1][0] == f"south/{path.name}"


def test_a_file_that_is_both_clip_and_recording_is_named_once(season, tmp_path):
    sea = record(tmp_path / "sea", 1, seconds=130).parent
    write(sea / "calibration.wav", noise(10))
    import_files(season, sea)
    scan_to_store(season, sea)
    assert Calendar.of(season).undated == ["sea/calibration.wav"]
