from datetime import datetime

import pytest

from whaleview import Clock


@pytest.mark.parametrize(
    ("name", "time"),
    [
        ("20210622T220000-0300_siteA.wav", "2021-06-22 22:00:00-03:00"),
        ("x_20221125_102500+1000.WAV", "2022-11-25 10:25:00+10:00"),
        ("x_20221125_102500+0530.WAV", "2022-11-25 10:25:00+05:30"),
        ("Site_20230502_010000_Z.WAV", "2023-05-02 01:00:00+00:00"),
        ("Site_20230502_010000_Zone2.WAV", "2023-05-02 01:00:00"),
        ("Site_20230502_010000-013000.WAV", "2023-05-02 01:00:00"),
        ("SITE_190501_000000.x.wav", "2019-05-01 00:00:00"),
        ("WISPR_230504_195202.wav", "2023-05-04 19:52:02"),
        ("unit_999999_230504_195202.wav", "2023-05-04 19:52:02"),
        ("sg001_SITE_230411-221029.038.wav", "2023-04-11 22:10:29.038"),
        ("STClip.180320152506.wav", "2018-03-20 15:25:06"),
        ("20160506$175304.wav", "2016-05-06 17:53:04"),
        ("site-20160506175304.wav", "2016-05-06 17:53:04"),
        ("2022_09_25_22_35_15_000000.wav", "2022-09-25 22:35:15"),
        ("2022_09_25_22_35_15_250000.wav", "2022-09-25 22:35:15.25"),
        ("channelA_2021-03-10_00-00-05.wav", "2021-03-10 00:00:05"),
        ("59123A00.WAV", "2017-05-09 21:52:00+00:00"),
        ("5E90A4D4.WAV", "2020-04-10 16:54:44+00:00"),
        ("20090328_234500_517s6ms_TRAIN60_0.aif", "2009-03-28 23:53:37"),
        ("20090328_234500_192kHz.wav", "2009-03-28 23:45:00"),
    ],
)
def test_a_recorders_name_gives_its_time_and_only_its_own_zone(name, time):
    found = Clock().stamp(name).time
    expected = datetime.fromisoformat(time)
    assert found.isoformat() == expected.isoformat()


@pytest.mark.parametrize(
    "name",
    [
        "calibration.wav",
        "train00001.aiff",
        "20230101.wav",
        "DEADBEEF.wav",
        "6104700D.flac",
        "x_20231345_000000.wav",
    ],
)
def test_other_names_give_no_time(name):
    assert Clock().stamp(name) is None


def test_a_zone_in_the_name_wins_over_the_stated_one():
    start = Clock(zone="UTC").start("20210622T220000-0300_siteA.wav")
    assert start == datetime.fromisoformat("2021-06-23 01:00:00+00:00")
