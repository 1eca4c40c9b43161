"""The row of NOAA's metadata.csv for one deployment: what the user states and the audio gives."""

import math
from datetime import tzinfo

import numpy as np

from whaleview.base.arrays import Floats, Ints
from whaleview.base.errors import WhaleviewError
from whaleview.base.intervals import Intervals
from whaleview.reporting.presence.audio import DeploymentAudio
from whaleview.reporting.presence.days import local_time
from whaleview.store.deployments import Deployment
from whaleview.store.noaa import clean_detail

METADATA_COLUMNS = (
    "deployment_organization_code",
    "deployment_code",
    "project_name",
    "site_code",
    "monitoring_start_datetime",
    "monitoring_end_datetime",
    "deployment_latitude",
    "deployment_longitude",
    "deployment_platform_type_code",
    "deployment_water_depth_m",
    "recording_device_depth_m",
    "recording_device_code",
    "recording_device_type_code",
    "recording_duration_secs",
    "recording_interval_secs",
    "recording_sample_rate_khz",
    "recording_bit_depth",
    "recording_n_channels",
    "recording_timezone",
    "points_of_contact",
    "project_funding",
)
ZONE_OF_NAMES = "zone (that of the times in its files' names)"
# Names give whole seconds, so files that follow one another may seem this far apart.
MAX_JOIN_S = 1.5
# Periods of a duty cycle differ by up to this share, as the recorder wakes early or late.
CYCLE_TOLERANCE = 0.02


def stated_details(deployment: Deployment) -> tuple[dict[str, str], list[str]]:
    """Return a deployment's details as NOAA wants them, and a sentence for each thing amiss."""
    details = {}
    problems = []
    for column, text in deployment.details.items():
        try:
            details[column] = clean_detail(column, text)
        except WhaleviewError as error:
            problems.append(f"{deployment.name}: {error}")
    missing = [column for column, text in details.items() if not text]
    if deployment.zone is None:
        missing.insert(0, ZONE_OF_NAMES)
    if missing:
        problems.insert(0, f"{deployment.name} lacks {', '.join(missing)}.")
    return details, problems


def audio_details(audio: DeploymentAudio, zone: tzinfo, day_zone: tzinfo) -> dict[str, object]:
    """Return the columns that a deployment's audio gives. `zone` is that of its files' names."""
    files = audio.files.take(audio.has_audio)
    duration_s, interval_s = duty_cycle_s(files.start, files.duration)
    return {
        "monitoring_start_datetime": iso_time(audio.recorded.starts[0], day_zone),
        "monitoring_end_datetime": iso_time(math.ceil(round(audio.recorded.ends[-1], 3)), day_zone),
        "recording_duration_secs": plain_number(duration_s),
        "recording_interval_secs": plain_number(interval_s),
        "recording_sample_rate_khz": plain_number(commonest(files.rate_hz) / 1000),
        "recording_bit_depth": commonest(files.bit_depth),
        "recording_n_channels": commonest(files.channels),
        "recording_timezone": str(zone),
    }


def duty_cycle_s(starts_s: Floats, durations_s: Floats) -> tuple[float, float]:
    """Return how long the recorder is on, and the time from one start to the next.

    For a recorder that is always on, NOAA takes a file's length for both. One on-period may be
    split into several files, and a few may be missing.
    """
    file_s = round(float(np.median(durations_s)), 3)
    periods = Intervals.of(starts_s, starts_s + durations_s, MAX_JOIN_S)
    if len(periods) < 2:
        return file_s, file_s
    lengths_s = periods.ends - periods.starts
    on_s = round(float(np.quantile(lengths_s, 0.5, method="higher")), 3)
    steps_s = np.diff(periods.starts)
    step_s = commonest(steps_s.round().astype(int))
    is_regular = np.isclose(lengths_s[:-1], on_s, rtol=CYCLE_TOLERANCE)
    is_regular &= np.isclose(steps_s, step_s, rtol=CYCLE_TOLERANCE)
    has_single_files = on_s <= durations_s.max() + MAX_JOIN_S
    # Otherwise the gaps are breaks in a continuous recording.
    is_cycled = has_single_files or (len(periods) > 2 and is_regular.mean() > 0.5)
    return (on_s, max(step_s, on_s)) if is_cycled else (file_s, file_s)


def commonest(values: Ints) -> int:
    """Return the commonest value other than 0, which means unknown, or 0 if there is no other."""
    distinct, counts = np.unique(values[values > 0], return_counts=True)
    return int(distinct[counts.argmax()]) if len(distinct) else 0


def iso_time(time_s: float, zone: tzinfo) -> str:
    """Return a Unix time in whole seconds and with its offset, the only form that NOAA reads."""
    return local_time(time_s, zone).isoformat()


def plain_number(value: float) -> str:
    """Return a number with no exponent, and with no decimal point if it is whole."""
    return np.format_float_positional(value, precision=6, trim="-")
