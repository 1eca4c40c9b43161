"""The rows of NOAA's detectiondata.csv for one deployment."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from whaleview import __version__
from whaleview.base.sound_classes import SoundClass
from whaleview.reporting.exports.pars_metadata import commonest, iso_time, plain_number
from whaleview.reporting.presence import AbsenceObstacle, Calendar, DayPresence, Presence
from whaleview.store.noaa import noaa_codes
from whaleview.store.season_schema import DetectorKind, Runs

DETECTION_COLUMNS = (
    "deployment_code",
    "analysis_organization_code",
    "analysis_sound_source_codes",
    "analysis_start_datetime",
    "analysis_end_datetime",
    "analysis_sample_rate_khz",
    "analysis_min_frequency_khz",
    "analysis_max_frequency_khz",
    "analysis_processing_code",
    "analysis_protocol_reference",
    "analysis_detector_code",
    "analysis_detector_version",
    "detection_start_datetime",
    "detection_end_datetime",
    "detection_effort_secs",
    "detection_sound_source_code",
    "detection_call_type_code",
    "detection_n_validated",
    "detection_result_code",
)
WITHOUT_AUDIO = {AbsenceObstacle.NO_AUDIO, AbsenceObstacle.LEFT_OUT}


def detection_rows(
    calendar: Calendar, deployment: str, days_by_class: Mapping[SoundClass, Sequence[DayPresence]]
) -> Iterator[dict[str, object]]:
    """Yield a row for each class and day, without the columns that the user states.

    NOAA takes a day that has no row for an absence, so every day from the first to the last has
    one. It also allows one analysis for each deployment and species, which its classes share.
    """
    local_days = calendar.days(deployment)
    zone = local_days.zone
    reported = _reported_days(calendar, deployment, days_by_class)
    for sound_class, days in days_by_class.items():
        species = [one for one in days_by_class if one.source_code == sound_class.source_code]
        analysis = _analysis(calendar, deployment, species) | {
            "analysis_sound_source_codes": sound_class.source_code,
            "analysis_start_datetime": iso_time(local_days.starts_s[reported[0]], zone),
            "analysis_end_datetime": iso_time(local_days.ends_s[reported[-1]], zone),
            "analysis_processing_code": "POST_PROCESSED",
        }
        searched_s = calendar.effort(deployment, sound_class.name).searched_s
        for index in reported:
            day = days[index]
            yield analysis | {
                "detection_start_datetime": iso_time(local_days.starts_s[index], zone),
                "detection_end_datetime": iso_time(local_days.ends_s[index], zone),
                "detection_effort_secs": round(searched_s[index]),
                "detection_sound_source_code": sound_class.source_code,
                "detection_call_type_code": sound_class.call_type_code,
                "detection_n_validated": None
                if day.presence is Presence.NOT_AVAILABLE
                else day.calls,
                "detection_result_code": day.presence,
            }


def _reported_days(
    calendar: Calendar, deployment: str, days_by_class: Mapping[SoundClass, Sequence[DayPresence]]
) -> range:
    """Return the days from the first to the last that have audio in the effort, or calls."""
    local_days = calendar.days(deployment)
    first_audio_s = calendar.audio(deployment).recorded.starts[:1]
    # A stray file that was left out must not stretch the analysis over decades.
    is_near = local_days.stretch_at(local_days.starts_s) == local_days.stretch_at(first_audio_s)
    has_audio = [
        [WITHOUT_AUDIO.isdisjoint(day.obstacles) for day in days] for days in days_by_class.values()
    ]
    indices = np.flatnonzero(is_near & np.any(has_audio, axis=0))
    return range(indices[0], indices[-1] + 1) if len(indices) else range(0)


def _analysis(
    calendar: Calendar, deployment: str, classes: Sequence[SoundClass]
) -> dict[str, object]:
    """Describe how a deployment was searched for these classes. With no run, that was by hand."""
    runs = Runs.concatenate([calendar.effort(deployment, one.name).runs for one in classes])
    audio = calendar.audio(deployment)
    audio_rate_hz = commonest(audio.files.rate_hz[audio.has_audio])
    rate_hz = min(audio_rate_hz, runs.rate_hz.max(initial=0) or audio_rate_hz)
    bands_hz = np.stack([runs.low_hz, runs.high_hz], axis=1)
    if not np.isfinite(bands_hz).all(axis=1).any():
        bands_hz = np.array([(one.low_hz, one.high_hz) for one in classes])
    high_hz = np.fmin(np.fmax.reduce(bands_hz[:, 1]), rate_hz / 2)
    low_hz = min(np.nan_to_num(np.fmin.reduce(bands_hz[:, 0])), high_hz)
    codes = {_detector_code(runs, row) for row in range(len(runs))} or {"MANUAL"}
    versions = dict.fromkeys(_detector_version(runs, row) for row in range(len(runs)))
    return {
        "analysis_sample_rate_khz": plain_number(rate_hz / 1000),
        "analysis_min_frequency_khz": plain_number(low_hz / 1000),
        "analysis_max_frequency_khz": plain_number(high_hz / 1000),
        "analysis_detector_code": codes.pop() if len(codes) == 1 else "OTHER",
        "analysis_detector_version": "; ".join(versions) or f"whaleview {__version__}",
    }


def _detector_code(runs: Runs, row: int) -> str:
    """whaleview's models have no code of their own, so the version names them."""
    if runs.kind[row] == DetectorKind.PERSON:
        return "MANUAL"
    code = runs.detector[row].upper().replace(" ", "_")
    is_known = runs.kind[row] == DetectorKind.TABLE and code in noaa_codes("detectors")
    return code if is_known else "OTHER"


def _detector_version(runs: Runs, row: int) -> str:
    if runs.kind[row] == DetectorKind.PERSON:
        return f"whaleview {__version__} (paged through by hand)"
    names = [runs.program[row], runs.detector[row], runs.version[row]]
    threshold = runs.threshold[row]
    settings = "settings unknown" if np.isnan(threshold) else f"threshold {threshold:.4g}"
    return f"{' '.join(filter(None, names)) or 'whaleview'} ({settings})"
