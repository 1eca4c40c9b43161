"""Copies count once, and two sites never pass for copies of each other."""

import shutil
from datetime import timedelta

import numpy as np
import pytest
import soundfile

import whaleview
from tests.seasons import START, released_store, write_recording
from tests.support import noise, read_csv, with_calls, write
from whaleview import Report, Store
from whaleview.audio.fingerprint import fingerprint, have_same_audio
from whaleview.importing.sources import merge_stores
from whaleview.store.copy_evidence import is_copy_name
from whaleview.store.schema import EventKind

DAY = timedelta(1)
NAME = "A_20200301T000000Z"


def scanned(folder, *audio, store=None, report=None):
    store = Store.in_memory(folder=folder) if store is None else store
    whaleview.scan_to_store(store, list(audio), report=Report() if report is None else report)
    return store


def confirm(store):
    store.record(EventKind.VERDICT, np.flatnonzero(store.clips.removed == 0), "Ann", label=1)
    return store


def days(store, **options):
    found = whaleview.daily_presence(store, **options)
    return [(day.deployment, day.date.day, day.presence, day.calls) for day in found]


def raven(store):
    whaleview.export(store, "raven", store.folder / "raven.txt")
    rows = read_csv(store.folder / "raven.txt", "\t")
    return [(row["Begin File"], round(float(row["Begin Time (s)"]))) for row in rows]


def dithered(path, folder=None, **options):
    samples, _ = soundfile.read(path, dtype="int16")
    samples += np.random.default_rng(0).integers(-1, 2, len(samples), np.int16)
    return write((folder or path.parent) / f"{path.stem}.flac", samples, **options)


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24"])
def test_a_copy_that_is_rounded_otherwise_is_one_recording(tmp_path, subtype):
    for index in range(2):
        path = write_recording(tmp_path, START + index * DAY, [30, 80], seed=index)
        assert fingerprint(str(dithered(path, subtype=subtype))) != fingerprint(str(path))
    store = confirm(scanned(tmp_path, tmp_path))
    assert (len(store.recordings), len(store.copies)) == (2, 2)
    assert [time for _, time in raven(store)] == [30, 80, 160, 210]
    before = days(store)
    for path in store.recordings.path.tolist():
        (tmp_path / path).unlink()
    assert days(store) == days(scanned(tmp_path, tmp_path, store=store)) == before


def test_rounding_is_told_from_a_call_and_from_other_faint_noise(tmp_path):
    def same(first, second):
        files = (write(tmp_path / "a.wav", first), write(tmp_path / "a.flac", second))
        return have_same_audio(*map(str, files))

    assert same(noise(20), noise(20))
    assert not same(noise(20), with_calls([12], 20, snr_db=-10))
    assert not same(*np.random.default_rng(0).integers(-1, 2, (2, 40_000), np.int16))


def test_ravens_sequence_has_one_of_two_twins_and_all_of_an_overlap(tmp_path):
    path = write_recording(tmp_path, START, [30])
    write(path.with_suffix(".ogg"), soundfile.read(path)[0])
    write_recording(tmp_path, START + timedelta(seconds=100), seed=1)
    last = write_recording(tmp_path, START + DAY, [20], seed=2)
    store = scanned(tmp_path, path.with_suffix(".ogg"))
    assert raven(scanned(tmp_path, tmp_path, store=store)) == [(path.name, 30), (last.name, 280)]


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        *((name, True) for name in ("A_1 (1)", "a_1 copy", "Copy of A_1", "old-A_1", "A_1_v2")),
        *((name, False) for name in ("B_1", "BA_1", "A_11")),
    ],
)
def test_names_of_copies(other, expected):
    assert is_copy_name("in/A_1.wav", f"out/{other}.flac") == expected
    assert is_copy_name("A_1 (2).wav", "A_1 (1).wav")


def test_another_series_with_the_same_audio_is_another_site(tmp_path):
    for site in "AB":
        write_recording(tmp_path / "sea", site=site)
    expected = [(site, 1, "NOT_DETECTED", 0) for site in "AB"]
    report = Report()
    store = scanned(tmp_path, tmp_path / "sea", report=report)
    assert any("another site" in note for note in report.notes)
    moved = (tmp_path / "sea").rename(tmp_path / "moved")
    assert days(scanned(tmp_path, moved, store=store)) == expected
    first, second = (scanned(tmp_path, path) for path in sorted(moved.iterdir()))
    whaleview.merge_into(first, second)
    whaleview.merge_into(first, store)
    assert days(first) == expected


@pytest.mark.parametrize("way", ["at once", "day by day", "merged"])
def test_one_equal_file_does_not_join_two_sites(tmp_path, way):
    folders = [tmp_path / "north", tmp_path / "south"]
    store = Store.in_memory(folder=tmp_path)
    for folder in folders:
        write_recording(folder)
    if way == "day by day":
        scanned(tmp_path, *folders, store=store)
    for seed, folder in enumerate(folders, 1):
        write_recording(folder, START + DAY, seed=seed)
    if way == "merged":
        for folder in folders:
            whaleview.merge_into(store, scanned(tmp_path, folder))
    else:
        scanned(tmp_path, *folders, store=store)
    found = days(scanned(tmp_path, *folders, store=store))
    assert [day[1:3] for day in found] == [(1, "NOT_DETECTED"), (2, "NOT_DETECTED")] * 2


def test_a_whole_file_adds_no_call_to_one_inside_it(tmp_path):
    paths = [
        write_recording(tmp_path / "sea", START + timedelta(hours=hour), calls_s, 60, hour)
        for hour, calls_s in enumerate(([10], [10], []))
    ]
    table = tmp_path / "labels.csv"
    table.write_text("clip_name,label\n" + "".join(f"{path.name},1\n" for path in paths))
    store = Store.in_memory(folder=tmp_path)
    whaleview.import_files(store, tmp_path / "sea", table)
    scanned(tmp_path, tmp_path / "sea", store=store)
    assert whaleview.daily_presence(store)[0].unreviewed == 5
    assert days(confirm(store)) == [("A", 1, "DETECTED", 3)]
    moved = (tmp_path / "sea").rename(tmp_path / "moved")
    assert days(scanned(tmp_path, moved, store=store)) == [("A", 1, "DETECTED", 3)]


def test_importing_a_short_file_before_its_scan_changes_no_result(tmp_path):
    path = write_recording(tmp_path, seconds=60)
    store = Store.in_memory(folder=tmp_path)
    whaleview.import_files(store, path)
    assert days(scanned(tmp_path, path, store=store)) == [("A", 1, "NOT_DETECTED", 0)]


@pytest.mark.parametrize("is_hers_there", [True, False])
@pytest.mark.parametrize("mine", ["same bytes", "flac", "dithered", "with a call"])
def test_her_scan_counts_only_for_audio_that_is_the_same_throughout(tmp_path, mine, is_hers_there):
    hers = write_recording(tmp_path / "hers")
    samples, _ = soundfile.read(hers, dtype="int16")
    if mine == "with a call":
        samples[58_000:66_000] = with_calls([1], 4) * 2**15
    path = tmp_path / "mine" / f"{NAME}{'.flac' if mine == 'flac' else '.wav'}"
    path = dithered(hers, path.parent) if mine == "dithered" else write(path, samples)
    her_store = scanned(tmp_path, hers)
    if not is_hers_there:
        hers.unlink()
    store = Store.in_memory(folder=tmp_path)
    whaleview.import_files(store, path)
    whaleview.merge_into(store, her_store)
    is_known = mine == "same bytes" or (is_hers_there and mine != "with a call")
    assert days(store)[0][2] == ("NOT_DETECTED" if is_known else "NOT_AVAILABLE")
    assert len(scanned(tmp_path, path, store=store)) == (mine == "with a call")


@pytest.mark.parametrize("copy", ["flac", "dithered"])
def test_a_colleagues_converted_copy_doubles_nothing(tmp_path, monkeypatch, copy):
    mine = write_recording(tmp_path / "mine", calls_s=[30, 80])
    samples, _ = soundfile.read(mine, dtype="int16")
    hers = write(tmp_path / "hers" / f"{NAME}.flac", samples)
    if copy == "dithered":
        dithered(mine, hers.parent)
    store = scanned(tmp_path, mine)
    her_store = confirm(scanned(tmp_path, hers))
    if copy == "flac":  # both have searched it, so no audio need be compared
        monkeypatch.setattr("whaleview.store.recording_merging._is_same_throughout", None)
    whaleview.merge_into(store, her_store)
    assert (len(store), days(store)) == (2, [("A", 1, "POSSIBLY_DETECTED", 2)])


@pytest.mark.parametrize(
    ("prefix", "folders", "given_name", "is_joined"),
    [
        ("", ("north/audio", "south/audio"), "", False),
        ("", ("north/audio", "south/audio"), "Bay", True),
        ("", ("north/audio", "north/audio"), "", True),
        ("A_", ("mine/audio", "hers/audio"), "", True),
    ],
)
def test_a_generated_name_does_not_join_two_sites(tmp_path, prefix, folders, given_name, is_joined):
    stores = []
    for seed, folder in enumerate(folders):
        path = write(tmp_path / folder / f"{prefix}20200301T0{seed}0000Z.wav", noise(130, seed))
        stores.append(Store.in_memory(folder=tmp_path))
        whaleview.import_files(stores[-1], path)
        if given_name:
            with stores[-1].changing() as contents:
                whaleview.rename_deployment(contents, "audio", given_name)
    (message,) = whaleview.merge_into(*stores).messages
    assert ("joined" if is_joined else "kept apart") in message
    whaleview.merge_into(*stores)
    assert len(stores[0].deployments) == (1 if is_joined else 2)


def test_a_merge_says_what_it_added_and_which_details_it_kept(tmp_path, cli):
    path = write(tmp_path / "A_20200301_000000.wav", with_calls([30], 130))
    stores = [tmp_path / name / "whaleview.h5" for name in ("mine", "hers")]
    for store_path, zone in zip(stores, ("UTC", "UTC+9"), strict=True):
        store_path.parent.mkdir()
        cli("scan", path, "--store", store_path, "--zone", zone)
        with Store.open(store_path) as store:
            confirm(store)
            with store.changing() as contents:
                whaleview.set_details(contents, "A", {"project_name": store_path.parent.name})
    said = cli("merge", *stores, "--store", tmp_path / "new.h5").err
    assert "hers/whaleview.h5 added 1 verdict, 0 notes and 0 clips" in said
    assert "zone of A: 'UTC' was kept, and its 'UTC+9' was not" in said
    assert "project_name of A: 'mine' was kept, and its 'hers' was not" in said
    with Store.open(stores[0]) as store:
        assert merge_stores(store, stores[1:]).notes[0].startswith("hers/whaleview.h5")


def test_copies_in_a_released_store_count_once_after_a_scan(tmp_path):
    path = write_recording(tmp_path / "a", calls_s=[30, 80])
    copy = shutil.copytree(tmp_path / "a", tmp_path / "b") / path.name
    other_site = write_recording(tmp_path / "a", calls_s=[30, 80], site="B")
    store = released_store(tmp_path, [path, copy, dithered(path), other_site])
    for row, label in {0: 1, 2: 1, 5: 1}.items():
        store.relabel(store.names[row], label, "Ann")
    colleague = Store.copy_of(store)

    scanned(tmp_path, tmp_path / "a", tmp_path / "b", store=store)
    assert len(store.deployments) == len(store.recordings) == len(store.copies) == 2
    assert days(store) == [("B", 1, "NOT_AVAILABLE", 0), ("a-A", 1, "POSSIBLY_DETECTED", 2)]
    assert store.events.clip.tolist() == [0, 0, 1]
    assert [time for _, time in raven(store)] == [30, 80, 160, 210]
    for row in (3, 4):
        colleague.relabel(colleague.names[row], 0, "Bea")
    whaleview.merge_into(store, colleague)
    assert np.flatnonzero(store.clips.conflict).tolist() == [0, 1]
    assert len(raven(store)) == 4


def test_a_species_is_reported_from_its_call_types(tmp_path, cli):
    with Store.create(tmp_path / "s.h5") as store:
        scanned(tmp_path, write_recording(tmp_path, calls_s=[30]), store=store)
        store.relabel(store.names[0], 1, class_name="humpback song")
        assert days(store, class_name="humpback") == [("A", 1, "POSSIBLY_DETECTED", 1)]
        assert "humpback" not in store.classes.name.tolist()
    out = tmp_path / "days.csv"
    cli("presence", store.path, "--class", "humpback", "--out", out)
    assert [(row["class"], row["calls"]) for row in read_csv(out)] == [("humpback", "1")]
    cli("presence", store.path, "--class", "fin whale", "--out", out, status=2)
