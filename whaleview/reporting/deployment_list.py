"""List deployments with their details, in a table that can be edited and read back."""

from collections.abc import Sequence
from datetime import UTC

import numpy as np

from whaleview.audio.errors import printable
from whaleview.base.arrays import Ints
from whaleview.base.report import Report, counted, some_of
from whaleview.importing.deployment_table import FACT_COLUMNS, stated_values
from whaleview.reporting.exports.pars_metadata import audio_details
from whaleview.reporting.presence.audio import DeploymentAudio
from whaleview.reporting.presence.days import HOUR_S
from whaleview.store.deployment_editing import EDITABLE_COLUMNS
from whaleview.store.deployments import Deployment, list_deployments
from whaleview.store.season_schema import Coverage, Recordings, RecordingState
from whaleview.store.view import StoreView

COLUMNS = ("deployment", *EDITABLE_COLUMNS, *FACT_COLUMNS)


def deployment_list(store: StoreView, report: Report) -> list[Sequence[object]]:
    """Return a header and a row for each deployment. The report says what is still to be stated."""
    recordings = store.recordings
    names, name_of_row = recordings.deployment.factorize()
    order = np.lexsort((recordings.timeline_starts_s(), name_of_row))
    edges = np.cumsum(np.bincount(name_of_row))
    rows_of_name = dict(zip(names, np.split(order, edges), strict=False))
    no_rows: Ints = order[:0]
    stated = stated_values(store)
    deployments = list_deployments(store)
    table: list[Sequence[object]] = [COLUMNS]
    for deployment in deployments:
        files = recordings.take(rows_of_name.get(deployment.name, no_rows))
        values: dict[str, object] = {"deployment": deployment.name, **stated[deployment.name]}
        values |= _facts(deployment, files)
        table.append([values.get(column, "") for column in COLUMNS])

    if not deployments:
        report.notes.append("There is no deployment yet. Import files with a time in their names.")
    if lacking := [deployment.name for deployment in deployments if deployment.zone is None]:
        report.notes.append(
            f"The files' names give no time zone for {some_of(lacking)}. State it in the column"
            " 'zone', or with --zone on import, scan or presence."
        )
    if undated := recordings.path.tolist(rows_of_name.get("", no_rows)):
        report.notes.append(
            f"No deployment has the {counted(len(undated), 'file')} with no time in the name:"
            f" {some_of([printable(path) for path in undated])}."
        )
    return table


def _facts(deployment: Deployment, files: Recordings) -> dict[str, object]:
    """Return what a deployment's files, which are in order of time, say about it."""
    if not len(files):
        return {}
    is_zone_known = deployment.zone is not None
    if not is_zone_known:
        files = files.with_columns(start=files.timeline_starts_s())
    audio = DeploymentAudio(files, Coverage(), deployment.channels)
    is_fine = files.state.equals(RecordingState.READ) | files.state.equals(RecordingState.UNREAD)
    facts: dict[str, object] = {
        "files": len(files),
        "hours": round(float(np.sum(audio.recorded.ends - audio.recorded.starts)) / HOUR_S, 3),
        "files_left_out": np.count_nonzero(files.left_out),
        "files_with_problems": np.count_nonzero(audio.in_effort & ~is_fine),
        "first_file": printable(files.path[0]),
    }
    if not audio.has_audio.any():
        return facts
    zone = deployment.zone or UTC
    details = audio_details(audio, zone, (is_zone_known and deployment.day_zone) or zone)
    if not is_zone_known:
        # The times are then those of the names, and must not seem to be in UTC.
        del details["recording_timezone"]
        for column in ("monitoring_start_datetime", "monitoring_end_datetime"):
            details[column] = str(details[column]).removesuffix("+00:00")
    # A recording that has not been opened yet has 0 for its rate, depth and channels.
    return facts | {column: value for column, value in details.items() if value not in (0, "0")}
