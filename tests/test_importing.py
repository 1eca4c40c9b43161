"""Importing audio and tables into a store."""

import shutil

import pytest

import whaleview
from tests.support import noise, plain_labels, read_csv, write
from whaleview import Store


@pytest.fixture
def import_table(cli, tmp_path):
    """Import the folder `in` with a table of this text, and return what was printed."""

    def run(text, *options, status=0, name="table.csv"):
        table = tmp_path / name
        table.write_text(text, "utf-8")
        return cli(
            "import",
            tmp_path / "in",
            "--labels",
            table,
            "--store",
            tmp_path / "s.h5",
            *options,
            status=status,
        ).err

    return run


def write_noise(tmp_path, *names, seconds=2):
    for seed, name in enumerate(names):
        write(tmp_path / "in" / name, noise(seconds, seed))


@pytest.mark.parametrize(
    "spelling", ["day1/a.wav", "day1\\a.wav", "DAY1/A", "C:\\data\\in\\day1\\a.WAV", "./day1/a.aif"]
)
def test_a_name_finds_its_file(import_table, tmp_path, spelling):
    write_noise(tmp_path, "day1/a.wav", "day2/a.wav")
    assert "1 audio file had no row" in import_table(f"file,label\n{spelling},1\n")
    assert plain_labels(tmp_path / "s.h5") == {"day1/a.wav": 1, "day2/a.wav": -1}


def test_ambiguous_contradictory_and_orphan_rows_are_named(import_table, tmp_path):
    write_noise(tmp_path, "day1/a.wav", "day2/a.wav", "b.wav", "c.wav")
    errors = import_table("file,label\na,1\nb,1\nb.wav,0\nc,0\nc,no\ngone,1\n", status=1)
    for cause in (
        "day1/a.wav, in/day2/a.wav",
        "line 3 ('b', '1'), line 4 ('b.wav', '0')",
        "1 row of",
        "gone",
    ):
        assert cause in errors
    assert plain_labels(tmp_path / "s.h5") == {
        "day1/a.wav": -1,
        "day2/a.wav": -1,
        "b.wav": -1,
        "c.wav": 0,
    }


def test_repeating_changes_nothing_and_a_table_never_overrides_a_verdict(import_table, tmp_path):
    write_noise(tmp_path, "a.wav", "b.wav")
    import_table("file,label\na,1\nb,1\n")
    with Store.open(tmp_path / "s.h5") as store:
        store.relabel("a.wav", 2)
    before = (tmp_path / "s.h5").read_bytes()
    import_table("file,label\na,1\nb,1\n")
    assert (tmp_path / "s.h5").read_bytes() == before
    import_table("file,label\na,0\nb,0\n")
    assert plain_labels(tmp_path / "s.h5") == {"a.wav": 2, "b.wav": 0}
    assert plain_labels(tmp_path / "s.h5", "original_label") == {"a.wav": 0, "b.wav": 0}


def test_a_second_file_of_one_name_gets_a_number(cli, tmp_path):
    write_noise(tmp_path, "x/a.wav", "y/a.wav")
    for folder in "xyx":
        cli("import", tmp_path / "in" / folder, "--store", tmp_path / "s.h5")
    assert list(plain_labels(tmp_path / "s.h5")) == ["a.wav", "a.wav#2"]


def test_unknown_labels_keep_their_text_until_mapped(import_table, tmp_path):
    write_noise(tmp_path, "sea.wav", "other.wav", seconds=30)
    rows = "1\t2\tEg\n1\t2\tEg\n5\t5\tMn\n"
    assert "--map" in import_table(rows, name="sea.labels.txt")
    store = Store.open(tmp_path / "s.h5", read_only=True)
    assert [store.clips.details_of(row)["label_text"] for row in range(3)] == ["Eg", "Eg", "Mn"]
    import_table(rows, "--map", "eg=1", "--map", "Mn=no", name="sea.labels.txt")
    assert plain_labels(tmp_path / "s.h5") == {
        "sea.wav@1.00": 1,
        "sea.wav@1.00#2": 1,
        "sea.wav@5.00": 0,
    }


def test_raven_times_that_count_through_files(import_table, tmp_path):
    write_noise(tmp_path, "1.wav", "2.wav", "3.wav", seconds=30)
    import_table("Begin Time (s)\tEnd Time (s)\tBegin File\n4\t5\t1.wav\n65\t66\t3.wav\n")
    assert list(plain_labels(tmp_path / "s.h5")) == ["1.wav@4.00", "3.wav@5.00"]
    assert "File Offset" in import_table(
        "Begin Time (s)\tEnd Time (s)\tBegin File\n665\t666\t3.wav\n", status=2
    )


def test_a_real_raven_table_finds_its_recording_by_name(data):
    table = next((data / "tables" / "acodet").glob("Samana*"))
    store = whaleview.read_source([data / "recordings"], [table])
    assert len(store) == 68
    assert {name.partition("@")[0] for name in store.names} == {
        "no_upcalls/Samana_PU194_20090111_101000.wav"
    }


def test_an_empty_raven_table_gives_no_clip_and_no_error(import_table, tmp_path):
    write_noise(tmp_path, "sea.wav")
    assert "has no rows" in import_table("Selection\tBegin Time (s)\tEnd Time (s)\t\n")
    assert plain_labels(tmp_path / "s.h5") == {}


def test_nothing_to_import_leaves_no_store(cli, tmp_path):
    cli("import", tmp_path, "--store", tmp_path / "s.h5", status=2)
    assert not list(tmp_path.iterdir())


def test_changed_audio_loses_its_labels_and_scores_until_it_returns(
    store, clips, model, cli, tmp_path
):
    name = store.names[0]
    report = whaleview.Report()
    store.relabel(name, 2)
    before = whaleview.scored(store, [model], report)[0].scores()[0]
    original = shutil.copy(clips / name, tmp_path)
    write(clips / name, noise())
    assert name in cli("export", store.path, "--out", tmp_path / "out.csv", status=1).err
    assert [read_csv(tmp_path / "out.csv")[0][key] for key in ("label", "audio")] == ["", "changed"]
    assert whaleview.scored(store, [model], report)[0].scores()[0] < before - 3
    assert store.label(name) == -1
    shutil.copy(original, clips / name)
    assert whaleview.scored(store, [model], report)[0].scores()[0] == before
    assert store.label(name) == 2


def test_a_store_moves_with_its_audio_and_finds_it_again(store, clips, cli, tmp_path):
    store.close()
    moved = tmp_path / "moved"
    moved.mkdir()
    for path in (store.path, clips):
        shutil.move(path, moved)
    cli("score", moved / "review.h5", "--out", tmp_path / "out.csv")
    shutil.move(moved / "clips", tmp_path / "archive")
    write(tmp_path / "archive" / store.names[3], noise())
    assert (
        "is missing"
        in cli("score", moved / "review.h5", "--out", tmp_path / "out.csv", status=2).err
    )
    assert (
        "Found 39 files" in cli("relocate", moved / "review.h5", tmp_path / "archive", status=1).out
    )
    cli("score", moved / "review.h5", "--out", tmp_path / "out.csv", status=1)
    assert len(read_csv(tmp_path / "out.csv")) == 39


def test_a_second_table_keeps_the_first_ones_columns(store, tmp_path):
    (tmp_path / "first.csv").write_text("file,label,buoy,depth\nsynthetic001,Eg,A,10\n")
    (tmp_path / "second.csv").write_text("file,label,depth\nsynthetic001,0,12\n")
    for table in ("first.csv", "second.csv"):
        whaleview.import_files(store, [], tmp_path / table)
    details = store.clips.details_of(0)
    assert (details["buoy"], details["depth"]) == ("A", "12")
    assert "label_text" not in details


def test_system_folders_are_passed_over_and_unconverted_soundtrap_files_named(cli, tmp_path):
    drive = tmp_path / "drive"
    for name in (
        "1.230101000000.wav",
        "$RECYCLE.BIN/S-1/old.wav",
        "System Volume Information/x.wav",
    ):
        write(drive / name, noise())
    for name in ("1.230101000000.sud", "1.230102000000.SUD"):
        (drive / name).write_bytes(b"compressed")
    ran = cli("import", drive, "--store", tmp_path / "s.h5", status=1)
    assert "1.230102000000.SUD" in ran.err and "1.230101000000.sud" not in ran.err
    assert whaleview.read_source(tmp_path / "s.h5").names == ["1.230101000000.wav"]
