"""A recording is known by its audio, wherever its file goes."""

import os
import shutil
from datetime import timedelta

import numpy as np
import pytest
import soundfile

from tests.seasons import START, write_recording
from tests.support import write
from whaleview import Report, Store
from whaleview.audio.fingerprint import CONSTANT_AUDIO, file_hash, fingerprint
from whaleview.importing.audio_checks import check_audio
from whaleview.importing.inventory import Inventory
from whaleview.importing.recordings import checked_snapshot, register_recordings
from whaleview.store import runs
from whaleview.store.deployment_editing import rename_deployment
from whaleview.store.schema import Clips
from whaleview.store.season_schema import Coverage, Recordings, Runs


@pytest.fixture
def season(tmp_path):
    with Store.create(tmp_path / "season.h5") as store:
        yield store


def hourly(folder, hours, **options):
    return [
        write_recording(folder, START + timedelta(hours=hour), seconds=20, seed=hour, **options)
        for hour in hours
    ]


def register(store, *folders):
    report = Report()
    paths = Inventory.of(folders, store.folder, report).paths
    with store.changing() as contents:
        return register_recordings(contents, store.folder, paths, report).tolist()


def mark_searched(store):
    with store.changing() as contents:
        count = len(contents.recordings)
        run = runs.add_run(contents, Runs(1, detector="any", class_name="up-call"))
        runs.add_coverage(contents, Coverage(count, run=run, recording=np.arange(count), end=20.0))
        hashes = [file_hash(store.audio_path(path)) for path in contents.recordings.path.tolist()]
        contents.recordings.put("file_hash", slice(None), hashes)


def outcomes(store):
    return checked_snapshot(store, Report()).coverage.outcome.tolist()


def as_flac(path, folder=None):
    samples, _ = soundfile.read(path, dtype="int16")
    return write((folder or path.parent) / f"{path.stem}.flac", samples)


def edit_between_the_samples(path):
    before = fingerprint(str(path))
    modified_ns = path.stat().st_mtime_ns
    samples, _ = soundfile.read(path, dtype="int16")
    samples[4000:6000] = 0
    write(path, samples)
    os.utime(path, ns=(0, modified_ns + 10**9))
    assert fingerprint(str(path)) == before


def test_the_rule_for_fingerprints_is_fixed(tmp_path):
    ramp = (np.arange(8000) % 997).astype(np.int16)
    found = {
        fingerprint(str(write(tmp_path / name, ramp))) for name in ("a.wav", "a.flac", "a.aiff")
    }
    assert found == {11754999678421331199}
    assert fingerprint(str(write(tmp_path / "b.wav", np.full(8000, 0.25)))) == CONSTANT_AUDIO


@pytest.mark.wine_lacks("CreateSymbolicLink makes no link")
def test_copies_links_and_conversions_are_one_recording(season, tmp_path):
    paths = hourly(tmp_path / "in", range(2))
    assert register(season, tmp_path / "in") == [0, 1]
    as_flac(paths[0])
    shutil.copytree(tmp_path / "in", tmp_path / "backup")
    (tmp_path / "links").mkdir()
    (tmp_path / "links" / "sea").symlink_to(tmp_path / "in")
    for folder in ("in", "backup", "links", "in"):
        assert register(season, tmp_path / folder) == [0, 0, 1]
    assert season.deployments.name.tolist() == ["A"]
    assert season.recordings.bit_depth.tolist() == [16, 16]


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
def test_new_files_join_their_series_in_its_new_folder(season, tmp_path, move):
    hourly(tmp_path / "in", range(2))
    register(season, tmp_path / "in")
    mark_searched(season)
    with season.changing() as contents:
        rename_deployment(contents, "A", "Bay")
    move(tmp_path / "in", tmp_path / "archive")
    hourly(tmp_path / "archive", [2])
    assert register(season, tmp_path / "archive") == [0, 1, 2]
    assert season.recordings.deployment.tolist() == ["Bay"] * 3
    assert outcomes(season) == ["searched"] * 2


def test_a_copy_stands_in_for_a_file_that_is_gone(season, tmp_path):
    (path,) = hourly(tmp_path / "in", [0])
    register(season, path)
    mark_searched(season)
    flac = as_flac(path)
    register(season, flac)
    path.unlink()
    checked = checked_snapshot(season, Report())
    assert checked.recordings.path.tolist() == [f"in/{flac.name}"]
    assert (checked.recordings.state[0], checked.coverage.outcome[0]) == ("read", "searched")


def test_an_edit_that_the_fingerprint_misses_is_still_noticed(season, tmp_path):
    touched, edited, moved, copied = hourly(tmp_path / "in", range(4))
    register(season, tmp_path / "in")
    mark_searched(season)
    os.utime(touched, (0, 0))
    edit_between_the_samples(edited)
    assert outcomes(season) == ["searched", "outdated", "searched", "searched"]
    (tmp_path / "out").mkdir()
    edit_between_the_samples(moved.rename(tmp_path / "out" / moved.name))
    edit_between_the_samples(
        shutil.copy(copied, tmp_path / "out") and tmp_path / "out" / copied.name
    )
    assert register(season, tmp_path / "out") == [2, 4]
    assert outcomes(season) == ["searched", "outdated", "outdated", "searched"]


def test_a_file_that_goes_and_comes_back_keeps_what_was_searched(season, tmp_path):
    hourly(tmp_path / "in", [0])
    register(season, tmp_path / "in")
    mark_searched(season)
    for old, new, state in (("in", "away", "missing"), ("away", "in", "read")):
        shutil.move(tmp_path / old, tmp_path / new)
        register(season)
        assert (season.recordings.state[0], season.coverage.outcome[0]) == (state, "searched")


def test_silent_and_broken_files_are_known_only_by_their_neighbours(season, tmp_path):
    for seed, site in enumerate(("north", "south")):
        write_recording(tmp_path / site, seconds=20, seed=seed)
        write(tmp_path / site / "A_20200301T010000Z.wav", np.zeros(40000))
        (tmp_path / site / "A_20200301T020000Z.wav").write_bytes(b"")
    assert register(season, tmp_path / "north", tmp_path / "south") == [0, 2, 3, 1, 4, 5]
    shutil.copytree(tmp_path / "south", tmp_path / "backup")
    shutil.move(tmp_path / "north", tmp_path / "moved")
    assert register(season, tmp_path / "backup", tmp_path / "moved") == [1, 4, 5, 0, 2, 3]
    assert season.recordings.state.tolist().count("unreadable") == 2


def test_a_cut_file_is_damaged_until_it_is_whole_again(season, tmp_path):
    (path,) = hourly(tmp_path / "in", [0])
    whole = path.read_bytes()
    for content, state in ((whole[:30000], "damaged"), (b"junk", "unreadable"), (whole, "read")):
        path.write_bytes(content)
        assert register(season, path) == [0]
        assert season.recordings.state[0] == state


def test_a_file_whose_time_was_corrected_moves_in_time(season, tmp_path):
    (path,) = hourly(tmp_path / "in", [0])
    register(season, path)
    assert register(season, path.rename(path.with_name("A_20200301T050000Z.wav"))) == [0]
    assert season.recordings.start[0] - season.recordings.start[0] // 86400 * 86400 == 5 * 3600


def test_a_recording_that_was_never_read_is_found_by_name_length_and_clips(season, tmp_path):
    (path,) = hourly(tmp_path / "in", [0])
    other_site = write_recording(tmp_path / "other", seconds=20, seed=9)
    stored = f"in/{path.name}"
    with season.changing() as contents:
        contents.recordings.extend(Recordings(1, path=stored, duration=20.0))
        contents.clips.extend(Clips(1, name="a", path=stored, start=1.0, end=2.0, whole_file=0))
    season.record_observations(check_audio(season, Report()).observations)
    shutil.move(tmp_path / "in", tmp_path / "moved")
    assert register(season, other_site, tmp_path / "moved") == [1, 0]
    assert season.clips.path.tolist() == [f"moved/{path.name}"]


@pytest.mark.parametrize("is_imported_again", [False, True])
def test_a_verdict_does_not_apply_to_a_file_that_was_replaced(season, tmp_path, is_imported_again):
    (path,) = hourly(tmp_path / "in", [0])
    register(season, path)
    with season.changing() as contents:
        contents.clips.extend(Clips(1, name="a", path=f"in/{path.name}", end=2.0, whole_file=0))
    season.record_observations(check_audio(season, Report()).observations)
    season.relabel("a", 0)
    write_recording(tmp_path / "in", seconds=21, seed=5)
    if is_imported_again:
        register(season, path)
    assert checked_snapshot(season, Report()).label("a") == -1
    assert season.label("a") == 0


def test_folders_that_share_copies_are_one_deployment_named_after_the_originals(season, tmp_path):
    paths = hourly(tmp_path / "b", range(3))
    hourly(tmp_path / "a", [0, 5])
    hourly(tmp_path / "c", [5, 6])
    shutil.copy(paths[1], paths[1].with_stem(f"{paths[1].stem} - Copy"))
    register(season, tmp_path)
    assert season.recordings.deployment.tolist() == ["A"] * 5
    assert not season.recordings.path.contains("Copy").any()
