"""Convert the contents of a store in format 1 to the present format. No file is touched."""

import json
import math
from dataclasses import dataclass, field

import numpy as np

from whaleview.base.arrays import Ints, Mask
from whaleview.store import runs
from whaleview.store.contents import Contents
from whaleview.store.deployments import assign_deployments
from whaleview.store.details import decode_details
from whaleview.store.schema import ClipOrigin, Clips
from whaleview.store.season_schema import Coverage, Detections, Runs

FORMAT_1_COLUMNS = {
    "clips": (
        "name path channel start end whole_file hash file_size file_modified_ns first_hash"
        " original_label original_disputed label conflict details"
    ).split(),
    "events": (
        "action time reviewer kind clip hash replaces label text call_start call_end queue model"
        " score"
    ).split(),
    "recordings": ["path", "duration"],
}
UNKNOWN_DETECTOR = "unknown"


def from_format_1(old: Contents, scanned: Mask) -> Contents:
    """Return the contents in the present format. `old` has the columns that format 1 had.

    Clips and events keep their rows, so that a journal in format 1 applies to the result.
    """
    contents = old.snapshot()
    _infer_channel_choices(contents.clips)
    contents.link_clips()
    assign_deployments(contents)
    scans = _move_details_to_columns(contents.clips)
    _add_runs(contents, scans, np.flatnonzero(scanned))
    return contents


@dataclass
class _Scan:
    """The clips that one model's scans found."""

    rows: list[int] = field(default_factory=list)
    probabilities: list[float] = field(default_factory=list)


def _infer_channel_choices(clips: Clips) -> None:
    """Format 1 did not record whether anyone chose the first channel of a whole file."""
    is_unchosen = (clips.whole_file == 1) & (clips.channel == 0)
    every_row = slice(None)
    clips.put("any_channel", every_row, is_unchosen)
    # For a clip with one channel to choose from, the two hashes are the same by definition.
    clips.put("channels_hash", every_row, np.where(is_unchosen, 0, clips.hash))
    clips.put("first_channels_hash", every_row, np.where(is_unchosen, 0, clips.first_hash))


def _move_details_to_columns(clips: Clips) -> dict[str, _Scan]:
    """Move bands out of the clips' JSON, and return what that said of scans, by model."""
    rows = clips.details.filled()
    texts = clips.details.encoded[rows].tolist()
    bands_hz = np.full((2, len(rows)), np.nan)
    scans: dict[str, _Scan] = {}
    for index, (row, text) in enumerate(zip(rows.tolist(), texts, strict=True)):
        details = decode_details(text)
        count = len(details)
        bands_hz[0, index] = _pop_number(details, "low_hz")
        bands_hz[1, index] = _pop_number(details, "high_hz")
        if details.get("scan_model"):
            scan = scans.setdefault(details.pop("scan_model"), _Scan())
            scan.rows.append(row)
            scan.probabilities.append(_pop_number(details, "scan_probability"))
        if len(details) < count:
            texts[index] = json.dumps(details, ensure_ascii=False).encode() if details else b""
    clips.put("details", rows, texts)
    clips.put("low_hz", rows, bands_hz[0])
    clips.put("high_hz", rows, bands_hz[1])
    clips.put("origin", clips.whole_file == 0, ClipOrigin.TABLE)
    for scan in scans.values():
        clips.put("origin", np.array(scan.rows), ClipOrigin.SCAN)
    return scans


def _pop_number(details: dict[str, str], name: str) -> float:
    """Take a number out of the details. Any other text is a table's own, and stays there."""
    try:
        number = float(details[name])
    except (KeyError, ValueError):
        return math.nan
    del details[name]
    return number


def _add_runs(contents: Contents, scans: dict[str, _Scan], scanned_rows: Ints) -> None:
    """Add a run for each model. Format 1 did not say how a recording was scanned, or by which."""

    def add_run(detector: str) -> int:
        run = Runs(1, detector=detector[:200], class_name=contents.classes.name[0])
        return runs.add_run(contents, run)

    for detector, scan in sorted(scans.items()):
        found = Detections(
            len(scan.rows), run=add_run(detector), clip=scan.rows, probability=scan.probabilities
        )
        runs.add_detections(contents, found)
    if len(scanned_rows):
        run_id = add_run(next(iter(scans)) if len(scans) == 1 else UNKNOWN_DETECTOR)
        ends_s = contents.recordings.duration[scanned_rows]
        covered = Coverage(len(scanned_rows), run=run_id, recording=scanned_rows, end=ends_s)
        runs.add_coverage(contents, covered)
