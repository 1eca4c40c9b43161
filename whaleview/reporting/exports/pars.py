"""Exporting the files of a submission to NOAA's Passive Acoustic Reporting System (PARS 1.0)."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from whaleview.base.errors import WhaleviewError, require
from whaleview.base.report import Report
from whaleview.base.sound_classes import SoundClass
from whaleview.base.writing import check_output
from whaleview.reporting.exports.pars_detections import DETECTION_COLUMNS, detection_rows
from whaleview.reporting.exports.pars_metadata import (
    METADATA_COLUMNS,
    audio_details,
    commonest,
    stated_details,
)
from whaleview.reporting.exports.request import ExportRequest
from whaleview.reporting.presence import Calendar, DayPresence, daily_presence, reported_classes
from whaleview.store.deployments import Deployment, list_deployments
from whaleview.store.noaa import clean_detail
from whaleview.store.view import StoreView
from whaleview.tables.cells import write_cells

MOVING_PLATFORMS = ("DRIFTING_BUOY", "ELECTRIC_GLIDER", "TOWED_ARRAY", "WAVE_GLIDER")
POSITIONS_FILE = "gpsdata.csv"
HOW_TO_STATE = (
    "State a deployment's details in Recordings > Deployments. Or run `whaleview deployments STORE"
    " --out details.csv`, fill in that table, and give it back with `--from details.csv`."
)
WHERE_CLASSES_ARE_SET = "in Review > Define classes, or with `whaleview classes`"
REFUSAL = "NOAA would refuse these files, so none was written."


class SubmissionRefused(WhaleviewError):
    """NOAA's rules are not met. `problems` has a sentence for each cause."""

    def __init__(self, problems: Sequence[str], advice: Sequence[str]) -> None:
        super().__init__(problems, advice)
        self.problems = problems
        self.advice = advice

    def __str__(self) -> str:
        return "\n".join([REFUSAL, *(f"- {problem}" for problem in self.problems), *self.advice])


def write_pars(request: ExportRequest) -> None:
    """Write metadata.csv and detectiondata.csv, or name everything that NOAA would refuse."""
    store = request.store
    report = request.report
    require(not request.out.is_file(), f"NOAA takes two files, so {request.out} must be a folder.")
    paths = [request.out / "metadata.csv", request.out / "detectiondata.csv"]
    _check_outputs(paths, store)
    deployments = _deployments_in_effort(store, report)
    classes, class_problems = _coded_classes(store, request.class_name, report)
    details, detail_problems = _details_of_all(deployments)
    problems = detail_problems + class_problems
    advice = [HOW_TO_STATE] if detail_problems else []
    if all(deployment.zone is None for deployment in deployments):
        _refuse(problems, advice)
    calendar = Calendar.of(store, progress=request.progress)
    for deployment in deployments:
        problems += _audio_problems(calendar, deployment.name)
    _refuse(problems, advice)

    report.extend(calendar.report)
    if len(request.rows) < np.count_nonzero(store.clips.are_exported()):
        report.notes.append("NOAA's files are about whole days, so every clip was counted.")
    days = {
        one: daily_presence(calendar.store, calendar, request.needed, one.name) for one in classes
    }
    metadata = []
    detections = []
    for deployment in deployments:
        name = deployment.name
        assert deployment.zone is not None
        audio = audio_details(calendar.audio(name), deployment.zone, calendar.days(name).zone)
        metadata.append(details[name] | audio)
        if analysed := _analysed_days(calendar, name, days, report):
            detections += [details[name] | row for row in detection_rows(calendar, name, analysed)]
        _report_doubts(request, calendar, name, details[name])
    require(detections, "There is nothing to submit yet. Scan the recordings, and review them.")

    tables = [_cells(METADATA_COLUMNS, metadata), _cells(DETECTION_COLUMNS, detections)]
    request.out.mkdir(exist_ok=True)
    _check_outputs(paths, store)  # again, so that a new table is not left beside an old one
    for path, cells in zip(paths, tables, strict=True):
        write_cells(path, cells)


def _check_outputs(paths: Sequence[Path], store: StoreView) -> None:
    for path in filter(Path.exists, paths):
        check_output(path, store.files)


def _deployments_in_effort(store: StoreView, report: Report) -> list[Deployment]:
    recordings = store.recordings
    in_effort, _ = recordings.deployment.factorize(recordings.left_out == 0)
    deployments = []
    for deployment in list_deployments(store):
        if deployment.name in in_effort:
            deployments.append(deployment)
        else:
            report.notes.append(
                f"{deployment.name} is left out: it has no recording in the effort."
            )
    require(deployments, "NOAA's files need recordings with a time in their names. There are none.")
    return deployments


def _coded_classes(
    store: StoreView, class_name: str | None, report: Report
) -> tuple[list[SoundClass], list[str]]:
    """Return the classes to submit, with their codes as NOAA writes them, and what is amiss."""
    chosen = map(store.classes.require, [class_name] if class_name else reported_classes(store))
    classes = []
    problems = []
    uncoded = []
    for one in chosen:
        try:
            source_code = clean_detail("detection_sound_source_code", one.source_code)
            call_type_code = clean_detail("detection_call_type_code", one.call_type_code)
        except WhaleviewError as error:
            problems.append(f"The class {one.name}: {error} Correct it {WHERE_CLASSES_ARE_SET}.")
            continue
        if source_code and call_type_code:
            classes.append(replace(one, source_code=source_code, call_type_code=call_type_code))
        else:
            uncoded.append(one.name)
    lack = f"NOAA's codes for the species and the call type are not set for {', '.join(uncoded)}"
    if not classes and not problems:
        problems.append(f"{lack}. Set them {WHERE_CLASSES_ARE_SET}.")
    elif uncoded:
        report.notes.append(f"{lack}, so that is left out.")
    return classes, problems


def _details_of_all(
    deployments: Sequence[Deployment],
) -> tuple[dict[str, dict[str, str]], list[str]]:
    """Return each deployment's stated details, by its name, and everything that is amiss."""
    details = {}
    problems = []
    names_by_code = defaultdict(list)
    for deployment in deployments:
        details[deployment.name], own_problems = stated_details(deployment)
        problems += own_problems
        names_by_code[details[deployment.name]["deployment_code"]].append(deployment.name)
    for code, names in names_by_code.items():
        if code and len(names) > 1:
            problems.append(
                f"{' and '.join(names)} share the deployment_code '{code}'. Each needs its own."
            )
    return details, problems


def _audio_problems(calendar: Calendar, name: str) -> Iterator[str]:
    audio = calendar.audio(name) if name in calendar.deployments else None
    if audio is None or not commonest(audio.files.rate_hz[audio.has_audio]):
        yield (
            f"{name} has no audio that could be read, so its sample rate is not known. Connect its"
            " drive or relocate its files, or leave them out of the effort."
        )
    elif strays := calendar.stray_files(name):
        yield (
            f"{name} has audio that is dated over a year from the rest, and NOAA would take the"
            f" days between for absences: {strays}. Leave it out of the effort, or give it a"
            " deployment of its own."
        )


def _refuse(problems: Sequence[str], advice: Sequence[str]) -> None:
    if problems:
        raise SubmissionRefused(problems, advice)


def _analysed_days(
    calendar: Calendar,
    name: str,
    days_by_class: Mapping[SoundClass, Sequence[DayPresence]],
    report: Report,
) -> dict[SoundClass, list[DayPresence]]:
    """Return one deployment's days for each class that was searched for, or verified, there."""
    analysed = {}
    for sound_class, all_days in days_by_class.items():
        days = [day for day in all_days if day.deployment == name]
        was_searched = len(calendar.effort(name, sound_class.name).runs) > 0
        if was_searched or any(day.calls or day.possible for day in days):
            analysed[sound_class] = days
        else:
            report.notes.append(
                f"{name} has no rows for {sound_class.name}: it has no such scan or call."
            )
    return analysed


def _report_doubts(
    request: ExportRequest, calendar: Calendar, name: str, details: Mapping[str, str]
) -> None:
    """Say what the user must add or look over before submitting a deployment."""
    report = request.report
    is_moving = details["deployment_platform_type_code"] in MOVING_PLATFORMS
    if is_moving and not (request.out / POSITIONS_FILE).exists():
        report.skipped.append(
            f"{POSITIONS_FILE}, which NOAA needs because {name} is a moving platform. whaleview has"
            " no positions, so add that file with deployment_code, datetime, latitude and longitude"
        )
    audio = calendar.audio(name)
    rates_hz = audio.files.rate_hz[audio.has_audio]
    if len(np.unique(rates_hz[rates_hz > 0])) > 1:
        report.notes.append(f"{name} has several sample rates, and the commonest is given.")
    if not commonest(audio.files.bit_depth[audio.has_audio]):
        report.notes.append(f"The files of {name} state no bit depth, so it is given as 0.")


def _cells(columns: Sequence[str], rows: Sequence[Mapping[str, object]]) -> list[Sequence[object]]:
    return [columns, *([row[column] for column in columns] for row in rows)]
