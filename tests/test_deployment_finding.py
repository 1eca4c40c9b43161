"""Files are put in deployments and in time by their paths alone, so no audio is needed here."""

from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from whaleview import WhaleviewError
from whaleview.store.clip_times import clip_places
from whaleview.store.contents import Contents
from whaleview.store.dating import read_names
from whaleview.store.deployment_editing import (
    move_to_deployment,
    rename_deployment,
    set_details,
    set_time_pattern,
    set_zone,
)
from whaleview.store.deployments import assign_deployments, deployment_of, list_deployments
from whaleview.store.schema import Clips
from whaleview.store.season_schema import Recordings


def added(*paths, to=None):
    contents = to or Contents()
    contents.recordings.extend(Recordings(len(paths), path=list(paths), duration=60.0, channels=4))
    assign_deployments(contents)
    return contents


def owners(contents):
    return contents.recordings.deployment.tolist()


def utc(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("name", "deployment", "time"),
    [
        ("NOPP6_EST_20090329_121500.wav", "NOPP6", "2009-03-29 12:15:00-05:00"),
        ("SB_UTCm5_CH6_20161227_110000.wav", "SB_CH6", "2016-12-27 11:00:00-05:00"),
        ("67674121.181018013806.wav", "67674121", "2018-10-18 01:38:06+02:00"),
        ("AMAR173.4.20190916T061248Z.wav", "AMAR173.4", "2019-09-16 06:12:48Z"),
        ("A_20140913T084017.774Z.wav", "A", "2014-09-13 08:40:17.774Z"),
        ("DUB_20200623_000152_885.wav", "DUB", "2020-06-23 00:01:52.885+02:00"),
        ("20231007_234400.WAV", "bay", "2023-10-07 23:44:00+02:00"),
        ("20210622T220000-0300_siteA.wav", "siteA", "2021-06-22 22:00:00-03:00"),
        ("SITE_190501_000000.x.wav", "SITE", "2019-05-01 00:00:00+02:00"),
        ("5E90A4D4.WAV", "bay", "2020-04-10 16:54:44Z"),
        ("Fårö_2021-03-10_00-00-05.wav", "Fårö", "2021-03-10 00:00:05+02:00"),
    ],
)
def test_a_name_gives_a_short_deployment_and_a_start(name, deployment, time):
    contents = added(f"../audio/bay/{name}", "calibration.wav")
    set_zone(contents, "UTC+2")
    assert owners(contents) == [deployment, ""]
    start_s, undated = contents.recordings.start
    assert start_s == pytest.approx(datetime.fromisoformat(time).timestamp(), abs=1e-4)
    assert np.isnan(undated)


@pytest.mark.parametrize(
    ("march", "april"),
    [
        ("2020-03-31", "2020-04-01"),
        ("20200331", "20200401"),
        ("2020/03/31", "2020/04/01"),
        ("03", "04"),
        ("091", "092"),
        ("2020_03", "2020_04"),
        ("bay_200331", "bay_200401"),
        ("March 2020", "April 2020"),
        ("31Mar2020", "1Apr2020"),
        ("bay 31.03.2020", "bay 01.04.2020"),
        ("day1", "day2"),
        ("download 2020-06-01/wav", "download 2020-09-01/wav"),
        ("bay_2019", "bay_2020"),
    ],
)
def test_folders_that_differ_only_in_dates_are_one_deployment(march, april):
    contents = added(f"in/{march}/20200331_120000.wav", f"in/{april}/20200401_120000.wav")
    assert len(set(owners(contents))) == 1


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("north", "south"),
        ("site03", "site04"),
        ("03", "04"),
        ("03/2020-03-31", "04/2020-03-31"),
        ("2020/03", "2020/04"),
        ("200101", "200102"),
        ("2001", "2002"),
        ("Marion", "Mayport"),
        ("2020-03-31/A", "2020-03-31/B"),
    ],
)
def test_other_folders_are_different_sites(first, second):
    names = ("20200301_120000.wav", "20200420_120000.wav")
    found = owners(added(*(f"in/{folder}/{name}" for folder in (first, second) for name in names)))
    assert found[0] == found[1] != found[2] == found[3]


def test_a_folder_is_named_only_where_the_files_names_are_not_enough():
    paths = ["x/A_", "x/B_", "north/wav/rec_", "south/wav/rec_", "east/", "far/east/"]
    contents = added(*(f"{path}20200301_000000.wav" for path in paths))
    assert owners(contents)[:4] == ["A", "B", "north-rec", "south-rec"]
    assert len(set(owners(contents))) == 6


def test_a_name_that_also_gives_its_end_is_still_in_a_series():
    contents = added(
        "A_20200301_000000_20200301_010000.wav", "A_20200301_010000_20200301_020000.wav"
    )
    assert owners(contents) == ["A", "A"]


def test_new_files_follow_a_renaming_a_join_and_a_split():
    contents = added(*(f"in/{site}_202003{day}_000000.wav" for site in "AB" for day in (10, 20)))
    move_to_deployment(contents, np.array([1]), "Later")
    rename_deployment(contents, "A", "Bay")
    rename_deployment(contents, "B", "Bay")
    added(
        *(f"in/{name}_000000.wav" for name in ("A_20200301", "A_20200330", "B_20200330")),
        to=contents,
    )
    assert owners(contents) == ["Bay", "Later", "Bay", "Bay", "Bay", "Later", "Bay"]
    assert [deployment.name for deployment in list_deployments(contents)] == ["Bay", "Later"]


def test_a_join_keeps_every_detail_and_channel_and_never_shifts_a_time():
    contents = added("A_20200301_000000.wav", "B_20200302_000000.wav")
    set_details(contents, "A", {"zone": "UTC", "channels": "1", "site_code": "S"})
    set_details(contents, "B", {"zone": "UTC-5", "channels": "3 - 4", "project_name": "P"})
    with pytest.raises(WhaleviewError, match="different zones"):
        rename_deployment(contents, "A", "B")
    set_details(contents, "A", {"zone": "EST"})
    rename_deployment(contents, "A", "B")
    joined = deployment_of(contents, "B")
    assert joined.channels == (0, 2, 3)
    assert (joined.details["site_code"], joined.details["project_name"]) == ("S", "P")
    assert contents.recordings.start.tolist() == [utc(2020, 3, 1, 5), utc(2020, 3, 2, 5)]


def test_a_second_zone_is_only_the_given_deployments():
    contents = added("A_20200301_000000.wav", "B_20200301_000000.wav")
    assert np.isnan(contents.recordings.start).all()
    set_zone(contents, "UTC", ["A"])
    set_zone(contents, "-05:00", ["B"])
    assert contents.recordings.start.tolist() == [utc(2020, 3, 1), utc(2020, 3, 1, 5)]
    set_zone(contents, "UTC-1", ["A", "B"])
    assert contents.recordings.start.tolist() == [utc(2020, 3, 1, 1)] * 2


def test_starts_follow_daylight_saving_time():
    times = [datetime(2020, 1, 1) + timedelta(minutes=437 * step) for step in range(1200)]
    contents = added(*(f"A_{time:%Y%m%d_%H%M%S}.wav" for time in times))
    set_zone(contents, "America/Halifax")
    expected = [time.replace(tzinfo=ZoneInfo("America/Halifax")).timestamp() for time in times]
    assert contents.recordings.start.tolist() == expected


def test_days_are_in_the_deployments_zone_else_the_stated_one_else_the_names():
    contents = added("A_EST_20200301_000000.wav")
    eastern = timezone(timedelta(hours=-5))
    assert deployment_of(contents, "A").day_zone == eastern
    set_zone(contents, "UTC")
    assert (deployment_of(contents, "A").zone, deployment_of(contents, "A").day_zone) == (
        eastern,
        UTC,
    )
    set_details(contents, "A", {"day_zone": "America/Halifax"})
    assert list_deployments(contents)[0].day_zone == ZoneInfo("America/Halifax")


def test_a_pattern_dates_other_names_and_leaves_the_recorders_as_they_were():
    contents = added("odd_01.03.2020-1200.wav", "A_20200301T000000Z.wav")
    set_time_pattern(contents, "%d.%m.%Y-%H%M")
    assert owners(contents) == ["odd", "A"]
    assert contents.recordings.name_time.tolist() == [utc(2020, 3, 1, 12), utc(2020, 3, 1)]
    set_time_pattern(contents, "")
    assert owners(contents) == ["", "A"]
    assert contents.deployments.name.tolist() == ["A"]


def test_short_clips_are_placed_by_their_own_names():
    contents = added("in/A_20200301T000000Z.wav")
    rename_deployment(contents, "A", "Bay")
    paths = [
        "in/A_20200302T000000Z.wav",
        "train/20090328_234500_517s6ms_TRAIN60_0.aif",
        "train/20090328_234500_520s1ms_TRAIN61_1.aif",
        "in/B1_20200302T000000Z.wav",
        "in/B2_20200302T000000Z.wav",
        "in/clip7.wav",
    ]
    contents.clips.extend(Clips(len(paths), path=paths))
    contents.clips.extend(Clips(1, recording=0, start=5.0, whole_file=0))
    set_details(contents, "TRAIN", {"zone": "UTC"})
    places = clip_places(contents)
    names = [*places.deployment_names, None]
    found = [names[index] for index in places.deployment]
    assert found == ["Bay", "TRAIN", "TRAIN", "B1", "B2", None, "Bay"]
    assert places.start[[1, 6]].tolist() == [utc(2009, 3, 28, 23, 53, 37), utc(2020, 3, 1, 0, 0, 5)]
    assert [deployment.name for deployment in list_deployments(contents)] == places.deployment_names


def test_an_empty_store_has_no_places():
    assert clip_places(Contents()).deployment_names == list_deployments(Contents()) == []


def test_files_beside_the_store_have_one_folder_however_they_are_selected():
    names = read_names(Contents(), [f"A_20200301T00{minute:02}00Z.wav" for minute in range(50)])
    np.full(50, ord("x"), np.uint8)  # this leaves bytes in the memory that numpy uses next
    assert set(names.take(names.is_dated).folder.tolist()) == {b""}
