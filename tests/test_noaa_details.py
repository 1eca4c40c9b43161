"""The details that NOAA asks for are read as people type them, and checked against its codes."""

import json

import pytest

from whaleview import WhaleviewError
from whaleview.store.noaa import DETAILS, clean_detail, detail_choices, noaa_codes

SUPPLEMENT = {"APC", "AUTOBUOY", "COLMAR", "HTI-96-MIN", "OBSERVER", "RESON", "OTHER", "UNBA_MIX"}


def test_the_codes_are_noaas(data):
    published = json.loads((data / "noaa" / "reference_codes.json").read_text())["tables"]
    for name in {detail.codes for detail in DETAILS.values() if detail.codes} | {"detectors"}:
        assert set(noaa_codes(name)) - SUPPLEMENT == set(published[name])


def test_only_columns_of_codes_have_choices():
    assert "SOUNDTRAP" in detail_choices("recording_device_type_code")
    assert detail_choices("project_name") == ()


@pytest.mark.parametrize(
    ("column", "typed", "expected"),
    [
        ("deployment_platform_type_code", " bottom mounted mooring ", "BOTTOM_MOUNTED_MOORING"),
        ("deployment_organization_code", "nefsc", "NEFSC"),
        ("deployment_latitude", "42,41", "42.41"),
        ("deployment_latitude", "42.5°S", "-42.5"),
        ("deployment_latitude", "0", "0"),
        ("deployment_latitude", "40 30 36 N", "40.51"),
        ("deployment_longitude", "\u221270.585167", "-70.585167"),
        ("deployment_longitude", "70° 19.2' W", "-70.32"),
        ("deployment_longitude", "70°19′12″W", "-70.32"),
        ("deployment_water_depth_m", "100 m", "100"),
        ("deployment_water_depth_m", "37,5", "37.5"),
        ("project_name", "Cape\u00a0Cod \n Bay", "Cape Cod Bay"),
        ("project_funding", "n/a", ""),
        ("deployment_latitude", "-", ""),
    ],
)
def test_a_detail_is_read_as_people_type_it(column, typed, expected):
    assert clean_detail(column, typed) == expected
    assert clean_detail(column, expected) == expected


@pytest.mark.parametrize(
    ("column", "typed", "advice"),
    [
        ("recording_device_type_code", "SoundTrap ST600", "SOUNDTRAP"),
        ("deployment_platform_type_code", "boat", "TOWED_ARRAY"),
        ("deployment_latitude", "91", "-90 to 90"),
        ("deployment_latitude", "70.3 W", "north"),
        ("deployment_latitude", "-42 N", "north"),
        ("deployment_latitude", "42 61", "north"),
        ("deployment_longitude", "nan", "-180 to 180"),
        ("deployment_water_depth_m", "-40", "0 or more"),
        ("deployment_water_depth_m", "1,250", "no comma"),
    ],
)
def test_a_wrong_detail_is_named_with_advice(column, typed, advice):
    with pytest.raises(WhaleviewError, match=f"{column} is '{typed}'.*{advice}"):
        clean_detail(column, typed)
