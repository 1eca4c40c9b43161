"""Listing and changing deployments from the command line."""

import csv
import io
import sys

import pytest

from tests.support import noise, read_csv, write
from whaleview import Store, import_files, list_deployments, read_source


@pytest.fixture
def season(tmp_path):
    """A duty cycle with no zone, two overlapping stereo files in EST, and an undated file."""
    names = [
        f"2020-03-0{day}/0123.20030{day}{hour}0000.wav" for day in "12" for hour in ("00", "12")
    ]
    for seed, name in enumerate(names):
        write(tmp_path / "in" / name, noise(18, seed))
    for seed, time in enumerate(("000000", "000100")):
        write(tmp_path / "in" / f"Bay_EST_20200301_{time}.wav", noise(250, seed).reshape(-1, 2))
    write(tmp_path / "in" / "calibration.wav", noise(121))
    with Store.create(tmp_path / "s.h5") as store:
        import_files(store, tmp_path / "in")
    return store.path


@pytest.fixture
def run(cli, season):
    """Run the command, and return its table by deployment."""

    def run(*options):
        rows = csv.DictReader(io.StringIO(cli("deployments", season, *options).out))
        return {row["deployment"]: row for row in rows}

    return run


def test_the_list_has_the_facts_of_the_audio(run, cli, season):
    rows = run()
    assert list(rows) == ["0123", "Bay"]
    wanted = "files hours monitoring_start_datetime monitoring_end_datetime recording_timezone"
    assert [[row[column] for column in wanted.split()] for row in rows.values()] == [
        ["4", "0.02", "2020-03-01T00:00:00", "2020-03-02T12:00:18", ""],
        ["2", "0.051", "2020-03-01T00:00:00-05:00", "2020-03-01T00:03:05-05:00", "UTC-05:00"],
    ]
    assert rows["0123"]["recording_interval_secs"] == "43200"
    notes = cli("deployments", season).err
    assert "no time zone for 0123" in notes and "calibration.wav" in notes


def test_a_terminal_gets_only_the_main_columns(cli, season, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    lines = cli("deployments", season).out.splitlines()
    assert lines[2].split()[::3] == ["Bay", "2"] and max(map(len, lines)) < 110


def test_its_own_table_can_be_edited_and_read_back(run, cli, season, tmp_path):
    path = tmp_path / "sites.csv"
    cli("deployments", season, "--out", path)
    before = season.read_bytes()
    run("--from", path)
    assert season.read_bytes() == before
    rows = read_csv(path)
    rows[0] |= {"deployment": "123", "zone": "utc", "day_zone": "America/New_York", "hours": "9"}
    rows[1] |= {"channels": "2", "deployment_longitude": "-70,32", "project_name": "=A, B"}
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=";")
        writer.writeheader()
        writer.writerows(rows)
    cli("deployments", season, "--from", path, "--out", path)
    assert read_csv(path)[0]["monitoring_start_datetime"] == "2020-02-29T19:00:00-05:00"
    run("--from", path)
    bay = list_deployments(read_source(season))[1]
    assert bay.channels == (1,)
    assert (bay.details["deployment_longitude"], bay.details["project_name"]) == ("-70.32", "=A, B")


def test_an_empty_cell_clears_a_detail_and_a_missing_column_does_not(run, cli, season, tmp_path):
    path = tmp_path / "sites.csv"
    path.write_text(
        "deployment,site_code,project_name,deployment_latitude\nBay,S1,Whales,4.2E+01\n"
    )
    assert run("--from", path)["Bay"]["deployment_latitude"] == "42"
    path.write_text("Deployment,Site code,lat\nbay,,42\n")
    notes = cli("deployments", season, "--from", path).err
    assert "cleared site_code of Bay" in notes and "not used: lat" in notes
    assert [run()["Bay"][column] for column in ("site_code", "project_name")] == ["", "Whales"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("deployment,zone\n0123,UTC\nBay,Mars\n", "line 3: 'Mars' is not a time zone"),
        ("deployment,channels\nBay,3\n", "no channel 3"),
        ("deployment,channels\nBay,0\n", "Count from 1"),
        ("deployment,channels\nBay,1,2\n", "more cells than the header"),
        ("deployment,deployment_latitude\nBay,95\n", "from -90 to 90"),
        ("deployment,deployment_lattitude\nBay,45\n", "Should that be deployment_latitude"),
        ("deployment,site_code\nCove,A\n", "no deployment 'Cove'"),
        ("deployment,site_code\nBay,A\nBay,B\n", "line 2 says otherwise"),
        ("site,site_code\nBay,A\n", "no column named 'deployment'"),
        ("", "no column named 'deployment'"),
    ],
)
def test_a_wrong_table_is_explained_and_changes_nothing(cli, season, tmp_path, text, cause):
    path = tmp_path / "sites.csv"
    path.write_text(text)
    before = season.read_bytes()
    assert cause in cli("deployments", season, "--leave-out", "Bay", "--from", path, status=2).err
    assert season.read_bytes() == before


def test_splitting_joining_and_leaving_out(run, cli, season):
    def counts(rows, column="files"):
        return {name: int(row[column]) for name, row in rows.items()}

    rows = run("--rename", "0123=North", "--split", "North", "2020-03-02", "South")
    assert counts(rows) == {"Bay": 2, "North": 2, "South": 2}
    rows = run("--move", "*120000.wav=Noon", "--rename", "South=North")
    assert counts(rows) == {"Bay": 2, "Noon": 2, "North": 2}
    rows = run("--leave-out", "2020-03-01", "--leave-out", "Bay", "--take-back", "bay_*100.wav")
    assert counts(rows, "files_left_out") == {"Bay": 1, "Noon": 1, "North": 1}
    assert rows["Bay"]["monitoring_start_datetime"] == "2020-03-01T00:01:00-05:00"
    for options, cause in (
        (["--leave-out", "Cove"], "no recording's path fits"),
        (["--rename", "Cove=Bay"], "It has Bay, Noon, North"),
        (["--rename", "Bay"], "OLD=NEW"),
        (["--split", "North", "02/03/2020", "South"], "not a date"),
        (["--split", "North", "2021-01-01", "South"], "no recording from"),
        (["--move", "calibration.wav=Bay"], "no time in its name"),
    ):
        assert cause in cli("deployments", season, *options, status=2).err
