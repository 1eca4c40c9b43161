"""Importing a season: what becomes a recording, and how tables' rows meet the clips there are."""

import shutil
from datetime import UTC, datetime, timedelta
from itertools import permutations

import pytest
import soundfile

from tests.seasons import START, write_recording
from tests.support import noise, write
from whaleview import Report, Store, import_files, read_source
from whaleview.importing.audio_checks import check_audio
from whaleview.store.schema import ClipOrigin, Clips

KETOS = "filename,start,end,label,freq_min,freq_max,note\n"


@pytest.fixture
def season(tmp_path):
    with Store.create(tmp_path / "season.h5") as store:
        yield store


def series(folder, starts_s, seconds=12, site="A"):
    return [
        write_recording(
            folder, START + timedelta(seconds=start_s), seconds=seconds, seed=start_s, site=site
        )
        for start_s in starts_s
    ]


def table(path, *rows, header=KETOS):
    path.write_text(header + "".join(",".join(map(str, row)) + "\n" for row in rows))
    return path


def add_detection(store, name, start_s, end_s):
    with store.changing() as contents:
        box = {"start": start_s, "end": end_s, "low_hz": 95.0, "high_hz": 190.0}
        path = store.recordings.path[0]
        contents.clips.extend(
            Clips(1, name=name, path=path, whole_file=0, origin=ClipOrigin.SCAN, **box)
        )
    store.record_observations(check_audio(store, Report()).observations)


def boxes(store):
    clips = store.clips
    return list(zip(clips.start, clips.end, clips.low_hz, clips.original_label, strict=True))


@pytest.mark.parametrize(
    ("starts_s", "seconds", "are_recordings"),
    [
        ([0, 600], 12, True),
        ([0, 12, 24], 12, True),
        ([0, 95, 191, 286, 4000], 12, True),
        ([0, 600, 1200], 2, False),
        ([0, 217, 1043, 1911], 12, False),
        ([0], 12, False),
        ([0, 1, 2, 3, 600], 12, False),
    ],
)
def test_short_files_are_recordings_if_they_keep_to_a_schedule(
    tmp_path, starts_s, seconds, are_recordings
):
    series(tmp_path, starts_s, seconds)
    store = read_source(tmp_path)
    count = len(starts_s)
    assert (len(store.recordings), len(store)) == ((count, 0) if are_recordings else (0, count))


def test_the_short_and_broken_files_of_a_series_are_recordings_too(season, tmp_path):
    series(tmp_path / "in", [0], seconds=125)
    series(tmp_path / "in", [125], seconds=3)
    series(tmp_path / "in", [7], seconds=3, site="other")
    (tmp_path / "in" / "A_20200301T010000Z.wav").write_bytes(b"")
    (tmp_path / "in" / "junk.wav").write_bytes(b"junk")
    report = import_files(season, tmp_path / "in", report=Report())
    assert season.recordings.state.tolist() == ["read", "read", "unreadable"]
    assert season.names == ["other_20200301T000007Z.wav"]
    assert len(report.skipped) == 2
    import_files(season, series(tmp_path / "in", [9000], seconds=3))
    assert season.recordings.deployment.tolist() == ["A"] * 4


def test_a_table_of_labels_keeps_a_duty_cycle_as_clips(season, tmp_path):
    paths = series(tmp_path / "in", [0, 600, 1200])
    labels = table(tmp_path / "t.csv", (paths[0].name, 1), header="file,label\n")
    import_files(season, tmp_path / "in", labels)
    import_files(season, tmp_path / "in")
    assert (len(season.recordings), len(season)) == (0, 3)


def test_a_renamed_folder_and_a_converted_file_add_nothing(season, cli, tmp_path):
    paths = series(tmp_path / "in", [0, 600])
    rows = table(tmp_path / "t.csv", (paths[0].stem, 2, 3, 1, 80, 200, ""))
    import_files(season, tmp_path / "in", rows)
    season.relabel(season.names[0], 2)
    season.close()
    write(paths[0].with_suffix(".flac"), soundfile.read(paths[0], dtype="int16")[0])
    shutil.move(tmp_path / "in", tmp_path / "archive")
    arguments = ("import", tmp_path / "archive", "--labels", rows, "--store", season.path)
    assert "1 clip (0 new) and 2 recordings in 1 deployment" in cli(*arguments).err
    before = season.path.read_bytes()
    cli(*arguments)
    assert season.path.read_bytes() == before
    assert read_source(season.path).clips.label.tolist() == [2]


def test_a_table_that_names_a_copy_lands_on_its_recording(season, tmp_path):
    paths = series(tmp_path / "in", [0, 600])
    copy = shutil.copy(paths[1], tmp_path / "in" / f"Copy of {paths[1].name}")
    import_files(season, tmp_path / "in")
    import_files(season, [], table(tmp_path / "t.csv", (copy.name, 2, 3, 1, 80, 200, "")))
    assert season.clips.path.tolist() == [f"in/{paths[1].name}"]
    assert season.clips.recording.tolist() == [1]


def test_raven_times_through_a_sequence_count_each_recording_once(season, tmp_path):
    paths = series(tmp_path / "in" / "sea", [0, 12, 24])
    (tmp_path / "in" / "backup").mkdir()
    shutil.copy(paths[1], tmp_path / "in" / "backup")
    header = "Begin Time (s),End Time (s),Begin File\n"
    rows = table(
        tmp_path / "t.csv", (14, 15, paths[1].name), (29, 30, paths[2].name), header=header
    )
    import_files(season, tmp_path / "in", rows)
    assert season.clips.start.tolist() == [2, 5]


def test_a_detection_takes_a_tables_box_unless_someone_has_worked_on_it(season, tmp_path):
    (path,) = series(tmp_path / "in", [0], seconds=125)
    import_files(season, path)
    add_detection(season, "untouched", 10.0, 11.0)
    add_detection(season, "judged", 20.0, 21.0)
    season.relabel("judged", 0)
    spans_s = [(9.7, 11.2), (19.8, 21.3), (20.2, 21.5), (40.0, 41.0)]
    rows = table(tmp_path / "t.csv", *((path.name, *span, 1, 80, 200, "") for span in spans_s))
    expected = [(9.7, 11.2, 80, 1), (20, 21, 95, 1), (20.2, 21.5, 80, 1), (40, 41, 80, 1)]
    for _ in range(2):
        assert not import_files(season, [], rows, report=Report()).skipped
        assert boxes(season) == expected
        assert season.names[:2] == ["untouched", "judged"]
        assert season.clips.label.tolist() == [1, 0, 1, 1]


@pytest.mark.parametrize("is_one_command", [False, True])
def test_tables_agree_or_dispute_in_any_order_and_again(tmp_path, is_one_command):
    first, second = series(tmp_path / "in", [0, 60], seconds=125)
    tables = [
        table(
            tmp_path / "a.csv",
            (first.name, 10, 11, 1, 80, 200, "a"),
            (first.name, 70, 71, 1, 80, 200, "a"),
        ),
        table(
            tmp_path / "b.csv",
            (first.name, 9.8, 11.1, 0, 70, 210, "b"),
            (first.name, 70, 71, 0, 15, 30, "b"),
        ),
        table(tmp_path / "c.csv", (second.name, 10.1, 11.2, 1, 90, 190, "c")),
    ]
    for number, order in enumerate(permutations(tables)):
        with Store.create(tmp_path / f"{number}.h5") as store:
            for step in [order] if is_one_command else order:
                import_files(store, tmp_path / "in", step)
            clips = store.clips
            found = sorted(zip(clips.original_label, clips.original_disputed, strict=True))
            assert found == [(-1, 1), (0, 0), (1, 0)]
            before = store.path.read_bytes()
            for one in tables:
                import_files(store, tmp_path / "in", one)
                assert store.path.read_bytes() == before


def test_a_corrected_table_changes_its_own_clips(season, tmp_path):
    (path,) = series(tmp_path / "in", [0])
    import_files(season, path, table(tmp_path / "t.csv", (path.name, 2, 3, 1, 80, 200, "old")))
    import_files(season, path, table(tmp_path / "t.csv", (path.name, 2, 3, 0, 70, 200, "new")))
    assert boxes(season) == [(2, 3, 70, 0)]
    assert season.clips.details_of(0)["note"] == "new"


def test_each_import_has_the_zone_that_it_states(cli, tmp_path):
    store_path = tmp_path / "s.h5"
    for seed, (site, zone) in enumerate((("A", "UTC"), ("B", "UTC-5"))):
        path = write(tmp_path / f"{site}_20200301_000000.wav", noise(125, seed))
        cli("import", path, "--zone", zone, "--store", store_path)
    assert (
        "not a time zone"
        in cli("import", path, "--zone", "Mars", "--store", store_path, status=2).err
    )
    starts = [datetime.fromtimestamp(one, UTC) for one in read_source(store_path).recordings.start]
    assert [start.hour for start in starts] == [0, 5]


def test_relocating_finds_recordings_by_their_audio_and_adds_none(season, cli, tmp_path):
    renamed, converted, replaced = series(tmp_path / "in", [0, 600, 1200])
    import_files(season, tmp_path / "in")
    season.close()
    new = tmp_path / "new"
    write(new / f"{converted.stem}.flac", soundfile.read(converted, dtype="int16")[0])
    write(new / replaced.name, noise(12, seed=1))
    renamed.rename(new / renamed.name.replace("A_", "Bay_"))
    shutil.rmtree(tmp_path / "in")
    assert "Found 2 files" in cli("relocate", season.path, new, status=1).out
    recordings = read_source(season.path).recordings
    assert recordings.state.tolist() == ["read", "read", "missing"]
    assert recordings.deployment.tolist() == ["A"] * 3
