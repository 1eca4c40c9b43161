import pytest

import whaleview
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


def test_if_no_name_has_a_time_a_pattern_is_asked_for(season, cli, tmp_path):
    arguments = ["--time-pattern", "%d.%m.%Y", "--out", tmp_path / "days.csv"]
    assert "time pattern" in cli("presence", season, *arguments, status=2).err
