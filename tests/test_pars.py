"""NOAA's submission files keep the rules of its validator, and agree with daily presence."""

import json
import re
from collections import defaultdict
from datetime import datetime

import numpy as np
import pytest

import whaleview
from tests.effort import HOUR_S, Effort
from tests.support import read_csv
from whaleview.reporting.exports.pars_metadata import duty_cycle_s
from whaleview.store.deployment_editing import set_details, set_left_out
from whaleview.store.season_schema import NOAA_DETAILS

DETAILS = {
    "deployment_organization_code": "NEFSC",
    "project_name": "Test, with a comma",
    "site_code": "SB01",
    "deployment_latitude": "42.41",
    "deployment_longitude": "-70.32",
    "deployment_platform_type_code": "BOTTOM_MOUNTED_MOORING",
    "deployment_water_depth_m": "40",
    "recording_device_depth_m": "37",
    "recording_device_code": "ST-8541",
    "recording_device_type_code": "SOUNDTRAP",
    "points_of_contact": "Ann Lee <ann@example.org>",
    "project_funding": "A grant",
    "analysis_organization_code": "CORNELL",
    "analysis_protocol_reference": "Davis et al. 2017",
}
FROM_AUDIO = """monitoring_start_datetime monitoring_end_datetime recording_duration_secs
    recording_interval_secs recording_sample_rate_khz recording_bit_depth recording_n_channels
    recording_timezone""".split()
OF_ANALYSIS = [
    f"analysis_{name}"
    for name in """organization_code sound_source_codes start_datetime end_datetime sample_rate_khz
    min_frequency_khz max_frequency_khz processing_code protocol_reference detector_code
    detector_version""".split()
]


def describe(effort, name, **changes):
    effort.change(set_details, name, DETAILS | {"deployment_code": f"LAB_{name}"} | changes)


@pytest.fixture
def season():
    """Two sites. A has a call-rich day, a quiet one, a gap, and a day with one call."""
    effort = Effort()
    first = effort.record(12)
    effort.record(36)
    last = effort.record(24 * 7 + 12)  # the day on which New York's clocks change
    other = effort.record(12, site="B", rate_hz=48_000, channels=4, bit_depth=24)
    effort.search(program="whaleview 9", version="abc", rate_hz=2000, low_hz=40.0, high_hz=400.0)
    for start_s in (10, 20, 30):
        effort.detect(first, start_s, label=1)
    effort.detect(last, 10, label=1)
    effort.detect(other, 10, label=2)
    describe(effort, "A", day_zone="America/New_York")
    describe(effort, "B")
    return effort


def submit(effort, folder, **options):
    """Export, check the files as NOAA's validator does, and return their rows and the report."""
    report = whaleview.export(effort.store, "pars", folder, **options)
    metadata = read_csv(folder / "metadata.csv")
    detections = read_csv(folder / "detectiondata.csv")
    codes = [row["deployment_code"] for row in metadata]
    assert len(set(codes)) == len(codes)
    for row in metadata + detections:
        assert not {text.upper() for text in row.values()} & {"NA", "N/A", "NULL", "-", "NAN"}
    for row in metadata:
        assert all(row[name] for name in [*NOAA_DETAILS, *FROM_AUDIO] if name not in OF_ANALYSIS)
        assert time_in(row, "monitoring_start") <= time_in(row, "monitoring_end")
        assert 0.1 <= float(row["recording_sample_rate_khz"]) <= 2000
    analyses = defaultdict(set)
    for row in detections:
        assert row["deployment_code"] in codes and all(row[name] for name in OF_ANALYSIS)
        edges = ("analysis_start", "detection_start", "detection_end", "analysis_end")
        times = [time_in(row, edge) for edge in edges]
        assert times == sorted(times)
        assert 0 <= float(row["detection_effort_secs"]) <= (times[2] - times[1]).total_seconds()
        assert 0.1 <= float(row["analysis_sample_rate_khz"]) <= 2000
        assert (
            0
            <= float(row["analysis_min_frequency_khz"])
            <= float(row["analysis_max_frequency_khz"])
        )
        if row["detection_result_code"] in ("DETECTED", "POSSIBLY_DETECTED"):
            assert row["detection_sound_source_code"] and row["detection_call_type_code"]
            assert int(row["detection_n_validated"]) >= 0
        species = (row["deployment_code"], row["analysis_sound_source_codes"])
        analyses[species].add(tuple(row[name] for name in OF_ANALYSIS))
    assert all(len(variants) == 1 for variants in analyses.values())
    return metadata, detections, report


def time_in(row, name):
    text = row[f"{name}_datetime"]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d[+-]\d\d:\d\d", text)
    return datetime.fromisoformat(text)


def column(rows, name):
    return [row[name] for row in rows]


def test_the_files_hold_the_stated_details_the_audio_and_every_day(season, tmp_path):
    metadata, detections, _ = submit(season, tmp_path / "noaa")
    assert [metadata[1][name] for name in FROM_AUDIO] == [
        *("2020-03-01T12:00:00+00:00", "2020-03-01T13:00:00+00:00"),
        *("3600", "3600", "48", "24", "4", "UTC"),
    ]
    assert all((metadata[0] | detections[0])[name] == text for name, text in DETAILS.items())
    days = whaleview.daily_presence(season.store)
    assert column(detections, "detection_result_code") == [day.presence for day in days]
    assert column(detections, "detection_n_validated") == ["3", "0", *[""] * 5, "1", "0"]
    assert column(detections, "detection_effort_secs")[:3] == ["3600", "3600", "0"]
    assert detections[7]["detection_start_datetime"] == "2020-03-08T00:00:00-05:00"
    assert detections[7]["detection_end_datetime"] == "2020-03-09T00:00:00-04:00"
    assert detections[0]["analysis_detector_code"] == "OTHER"
    assert "whaleview 9 a abc" in detections[0]["analysis_detector_version"]
    assert detections[-1]["analysis_sample_rate_khz"] == "2"


def test_the_codes_are_noaas(season, tmp_path, data):
    tables = json.loads((data / "noaa" / "reference_codes.json").read_text())["tables"]
    _, detections, _ = submit(season, tmp_path / "noaa")
    for row in detections:
        assert row["analysis_processing_code"] in tables["analysis_processing_types"]
        assert row["detection_result_code"] in tables["detection_result_types"]
        pair = f"{row['detection_call_type_code']}:{row['detection_sound_source_code']}"
        assert pair in tables["call_types_sound_sources"]


def test_the_command_takes_the_class_and_the_number_of_calls(season, cli, tmp_path):
    season.search(0, class_name="gunshot", detector="b")
    season.store.save_as(tmp_path / "s.h5")
    season.store.close()
    options = ["--class", "up-call", "--calls", 1]
    cli("export", tmp_path / "s.h5", "--format", "pars", "--out", tmp_path / "noaa", *options)
    cli("presence", tmp_path / "s.h5", "--out", tmp_path / "days.csv", *options)
    submitted = column(read_csv(tmp_path / "noaa" / "detectiondata.csv"), "detection_result_code")
    assert submitted == column(read_csv(tmp_path / "days.csv"), "presence")
    assert submitted.count("DETECTED") == 2


def test_classes_have_rows_only_with_codes_and_where_they_were_looked_for(season, tmp_path):
    season.search(0, class_name="gunshot", detector="b")
    season.detect(3, 100, label=1, class_name="humpback song")
    season.detect(3, 200, label=1, class_name="ship")
    _, detections, report = submit(season, tmp_path / "noaa")
    names = ("deployment_code", "detection_call_type_code", "analysis_detector_code")
    assert {tuple(row[name] for name in names) for row in detections} == {
        ("LAB_A", "RW_UPCALL", "OTHER"),
        ("LAB_A", "GUNSHOT", "OTHER"),
        ("LAB_B", "RW_UPCALL", "OTHER"),
        ("LAB_B", "HUWH_SONG", "MANUAL"),
    }
    assert any("ship" in note for note in report.notes)
    with pytest.raises(whaleview.WhaleviewError, match="not set for ship"):
        whaleview.export(season.store, "pars", tmp_path / "ships", class_name="ship")


def test_one_message_names_everything_amiss_and_nothing_is_written(season, tmp_path):
    season.record(0, site="C", zone="")
    season.record(-24 * 365 * 50, site="B")
    describe(season, "A", site_code="", project_funding="")
    describe(season, "B", deployment_code="LAB_A")
    with season.store.changing() as contents:  # as another program might have written it
        contents.deployments.put("recording_device_type_code", 1, "Soundtrap 600")
    with pytest.raises(whaleview.WhaleviewError) as refusal:
        whaleview.export(season.store, "pars", tmp_path / "noaa")
    message = str(refusal.value)
    assert "A lacks site_code, project_funding." in message
    assert "B: recording_device_type_code is 'Soundtrap 600'" in message
    assert "A and B share the deployment_code 'LAB_A'" in message
    assert "B_19700314T000000Z.wav" in message and "whaleview deployments" in message
    lack_of_c = next(line for line in message.splitlines() if "C lacks" in line)
    assert all(name in lack_of_c for name in ("zone", *NOAA_DETAILS))
    assert not (tmp_path / "noaa").exists()


def test_audio_that_is_left_out_is_not_in_the_periods(season, tmp_path):
    before = submit(season, tmp_path / "noaa")[:2]
    rows = [season.record(hour) for hour in (-24 * 365 * 50, -48)] + [season.record(0, site="deck")]
    season.change(set_left_out, rows, True)
    assert submit(season, tmp_path / "noaa")[:2] == before


def test_a_moving_platform_is_told_to_add_its_positions(season, tmp_path):
    describe(season, "B", deployment_platform_type_code="WAVE_GLIDER")
    (line,) = submit(season, tmp_path / "noaa")[2].skipped
    assert "gpsdata.csv" in line


@pytest.mark.parametrize(
    ("starts_s", "file_s", "expected"),
    [
        (np.arange(50) * 900, 900, (900, 900)),
        (np.delete(np.arange(50), [7, 8, 30]) * 900, 900, (900, 900)),
        (np.arange(50) * 900, 899.4, (899.4, 899.4)),
        (np.arange(50) * HOUR_S, 600, (600, HOUR_S)),
        (np.delete(np.arange(50), [1, 8, 30]) * 60, 55, (55, 60)),
        (np.add.outer(np.arange(20) * HOUR_S, [0, 600, 1200]).ravel(), 600, (1800, HOUR_S)),
    ],
    ids=["continuous", "with breaks", "with rounding", "hourly", "with losses", "in three files"],
)
def test_the_duty_cycle_is_the_time_on_and_the_whole_period(starts_s, file_s, expected):
    assert duty_cycle_s(starts_s.astype(float), np.full(len(starts_s), float(file_s))) == expected
