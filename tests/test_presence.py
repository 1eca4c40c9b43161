"""The presence command: its options, and what it does to the store."""

import pytest

import whaleview
from tests.effort import Effort
from tests.support import noise, read_csv, with_calls, write


@pytest.fixture
def season(cli, tmp_path):
    """One dated recording without a call, and two undated files with one."""
    write(tmp_path / "sea" / "x_EST_20090328_000000.wav", noise(130))
    write(tmp_path / "sea" / "calibration.wav", with_calls([20], 130))
    write(tmp_path / "sea" / "deck test.wav", with_calls([0.5]))
    cli("scan", tmp_path / "sea", "--store", tmp_path / "season.h5")
    with whaleview.Store.open(tmp_path / "season.h5") as store:
        assert len(store) == 2
        for name in store.names:
            store.relabel(name, 1)
    return tmp_path / "season.h5"


def test_files_with_no_time_are_named_and_count_for_no_day(season, cli, tmp_path):
    out = tmp_path / "days.csv"
    ran = cli("presence", season, "--out", out, "--figure", tmp_path / "days.png", status=1)
    assert "calibration.wav" in ran.err and "deck test.wav" in ran.err
    (day,) = read_csv(out)
    assert (day["date"], day["calls"]) == ("2009-03-28", "0")
    assert float(day["hours_recorded"]) == pytest.approx(130 / 3600, abs=1e-3)
    with pytest.warns(whaleview.SkippedInputWarning, match="calibration.wav"):
        whaleview.daily_presence(whaleview.read_source(season))


def test_if_no_name_has_a_time_a_pattern_is_asked_for(cli, tmp_path):
    write(tmp_path / "sea" / "28.03.2009 at 1200.wav", noise(130))
    cli("import", tmp_path / "sea", "--store", tmp_path / "s.h5")
    command = ["presence", tmp_path / "s.h5", "--zone", "UTC", "--out", tmp_path / "days.csv"]
    assert "time pattern" in cli(*command, status=2).err
    cli(*command, "--time-pattern", "%d.%m.%Y at %H%M")
    assert [day["date"] for day in read_csv(tmp_path / "days.csv")] == ["2009-03-28"]


@pytest.fixture
def zoneless(tmp_path):
    """A store with a call at 02:00 on 1 March, by names that give no zone."""
    effort = Effort()
    row = effort.record(2, zone="")
    effort.search()
    effort.detect(row, 10, label=1)
    effort.detect(row, 20, label=0, class_name="gunshot")
    effort.change(lambda contents: contents.classes.ensure("never used"))
    effort.store.save_as(tmp_path / "s.h5")
    effort.store.close()
    return tmp_path / "s.h5"


def report(cli, path, *options):
    out = path.with_name("days.csv")
    cli("presence", path, "--out", out, *options)
    return [(day["class"], day["date"], day["zone"], day["presence"]) for day in read_csv(out)]


def test_every_class_in_use_is_reported_unless_one_is_named(zoneless, cli):
    assert report(cli, zoneless, "--zone", "UTC") == [
        ("up-call", "2020-03-01", "UTC", "POSSIBLY_DETECTED"),
        ("gunshot", "2020-03-01", "UTC", "NOT_AVAILABLE"),
    ]
    assert [row[0] for row in report(cli, zoneless, "--class", "Gunshot")] == ["gunshot"]
    out = zoneless.with_name("days.csv")
    assert "up-call" in cli("presence", zoneless, "--class", "cod", "--out", out, status=2).err


def test_the_zone_is_remembered_and_nothing_else_writes_to_the_store(zoneless, cli):
    report(cli, zoneless, "--zone", "UTC")
    before = {path: path.read_bytes() for path in zoneless.parent.glob("s.h5*")}
    assert report(cli, zoneless, "--day-zone", "America/Halifax")[0][1:3] == (
        "2020-02-29",
        "America/Halifax",
    )
    assert report(cli, zoneless)[0][1:3] == ("2020-03-01", "UTC")
    assert {path: path.read_bytes() for path in zoneless.parent.glob("s.h5*")} == before


def test_a_store_that_is_open_elsewhere_is_reported_without_remembering(zoneless, cli):
    with whaleview.Store.open(zoneless):
        assert report(cli, zoneless, "--zone", "UTC")
    out = zoneless.with_name("days.csv")
    assert "time zone" in cli("presence", zoneless, "--out", out, status=2).err
