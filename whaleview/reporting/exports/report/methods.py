"""The report's account of the rules for presence, and of the detectors."""

import math
from collections.abc import Sequence

import numpy as np

from whaleview.base.report import counted
from whaleview.reporting.exports.report.markup import Cell, Html, paragraphs, section, table
from whaleview.store.paged_audio import paged_effort
from whaleview.store.season_schema import DetectorKind, Runs
from whaleview.store.view import StoreView

VERSION_CHARACTERS = 12
KINDS = {
    DetectorKind.TABLE: "another program",
    DetectorKind.PERSON: "an analyst",
    DetectorKind.TEACHING: "a model that was being taught",
}


def methods_section(views: Sequence[StoreView], needed: int) -> Html:
    """State the rule for each of NOAA's categories, and what each class is."""
    is_paged = any(len(_paged_runs(view)) for view in views)
    by_hand = ", or paged through by analysts" if is_paged else ""
    fewer = "Fewer verified calls, or a call" if needed > 1 else "A call"
    rules = [
        ["Detected", f"At least {counted(needed, 'verified call')}."],
        ["Possibly detected", f"{fewer} that a reviewer judged to be only possible."],
        [
            "Not detected",
            "No call was verified or judged possible, and there is evidence of absence: all the"
            " day's audio was readable, could hold the sound's band, was not digital silence, and"
            " was scanned on the site's channels by one detector at its usual threshold or a lower"
            f" one{by_hand}; and every detection was reviewed.",
        ],
        ["Not available", "Any other day. It is not evidence that the animals were absent."],
    ]
    classes = []
    for view in views:
        one = view.classes.require(view.class_name)
        codes = [one.source_code or "–", one.call_type_code or "–"]
        classes.append([one.name, *codes, _band_text(one.low_hz, one.high_hz)])
    return section(
        "Methods",
        paragraphs(
            f"{_search_text(views, is_paged)} A call is"
            " verified only by a reviewer's verdict. One that is on several channels or in several"
            " files counts once, on the day on which it starts. Each day runs from midnight to"
            " midnight in the zone that is given for its site, and is put in one of the four"
            " categories that NOAA uses."
        ),
        table(["Category", "Rule"], [rules]),
        paragraphs(
            "A day need not have been recorded in full to count, so read each result with its"
            " hours. Not detected means that no call was found in that audio. It does not rule out"
            " animals that were silent or out of range, or calls that the search missed."
        ),
        table(["Class", "NOAA's species code", "NOAA's call type code", "Band"], [classes]),
    )


def detectors_section(views: Sequence[StoreView]) -> Html:
    """List each run: its detector, version and threshold, and how many clips it found."""
    rows: list[list[Cell]] = []
    for view in views:
        runs = view.runs
        for run in np.flatnonzero(runs.class_name.equals(view.class_name)).tolist():
            version = [runs.version[run][:VERSION_CHARACTERS], runs.program[run]]
            version.append(KINDS.get(DetectorKind(runs.kind[run]), ""))
            rows.append(
                [
                    runs.detector[run] or "not known",
                    ", ".join(filter(None, version)) or "not known",
                    view.class_name,
                    _threshold_text(runs.threshold[run]),
                    _threshold_text(runs.usual_threshold[run]),
                    _band_text(runs.low_hz[run], runs.high_hz[run]),
                    int(np.sum(view.detections.run == runs.id[run])),
                ]
            )
        paged = _paged_runs(view)
        for run, analyst in enumerate(paged.detector.tolist()):
            band = _band_text(paged.low_hz[run], paged.high_hz[run])
            rows.append([analyst, KINDS[DetectorKind.PERSON], view.class_name, "–", "–", band, "–"])
    header = ["Detector", "Version", "Class", "Threshold", "Usual threshold", "Band analysed"]
    return section("Detectors", table([*header, "Detections"], [rows]))


def _paged_runs(view: StoreView) -> Runs:
    runs, _ = paged_effort(view)
    return runs.take(runs.class_name.equals(view.class_name))


def _search_text(views: Sequence[StoreView], is_paged: bool) -> str:
    by_detector = "A detector searched the recordings, and reviewers judged what it found."
    if not is_paged:
        return by_detector
    by_hand = (
        "Analysts paged through spectrograms of the recordings, and boxed the calls. A page counted"
        " only if it showed the sound's whole band, closely enough and for long enough."
    )
    has_detector = any(view.runs.class_name.equals(view.class_name).any() for view in views)
    return f"{by_detector} {by_hand}" if has_detector else by_hand


def _threshold_text(threshold: float) -> str:
    return "not known" if math.isnan(threshold) else f"{threshold:.4g}"


def _band_text(low_hz: float, high_hz: float) -> str:
    return "–" if math.isnan(low_hz + high_hz) else f"{low_hz:,.0f} to {high_hz:,.0f} Hz"
