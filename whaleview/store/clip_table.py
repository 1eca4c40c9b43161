"""A store's clips as a table with one row for each clip."""

import math
from collections.abc import Mapping
from itertools import chain
from typing import TypeAlias

import numpy as np

from whaleview.base.arrays import Array, Floats, Ints
from whaleview.base.iso_times import iso_times
from whaleview.base.labels import CALL
from whaleview.store import annotations
from whaleview.store.clip_classes import main_classes_of
from whaleview.store.clip_times import clip_places
from whaleview.store.runs import NO_DETECTION, best_detections, shown_detectors
from whaleview.store.schema import EventKind
from whaleview.store.season_schema import DetectorKind
from whaleview.store.text import TextColumn
from whaleview.store.view import StoreView

Column: TypeAlias = list[str] | Array

# Every table starts with these columns. Those of `PLACE_COLUMNS` follow, and then imported ones.
FIXED_COLUMNS = (
    "clip_name",
    "label",
    "original_label",
    "start",
    "end",
    "reviewer",
    "reason",
    "note",
    "call_start",
    "call_end",
    "conflict",
    "file",
    "channel",
)
PLACE_COLUMNS = ("class", "deployment", "datetime")
BOUNDS_DECIMALS = 3


def clip_columns(store: StoreView, rows: Ints | None = None) -> dict[str, Column]:
    """Return the table of these clips, or of all that were not removed, as equal columns.

    Text is a list of `str`, with "" where there is none, and numbers are arrays. A label is -1
    where there is none, an unknown time is NaN, and channels count from 1. The channel is masked
    where a clip has several and nobody chose one. An imported `reason` or `note` is shown until a
    reviewer writes one. Any other imported column that has the name of a fixed column is left out.
    One with a name from `PLACE_COLUMNS` gets "imported_" before it, unless it says the same.
    """
    clips = store.clips
    if rows is None:
        rows = np.flatnonzero(clips.are_exported())
    others = _imported_columns(store, rows)
    for name, texts in review_texts(store, rows).items():
        others[name] = _text_column(rows, texts, None if name == "reviewer" else others.get(name))
    bounds_s = annotations.call_bounds_s(store, rows)
    columns: dict[str, Column] = {
        "clip_name": clips.name.tolist(rows),
        "label": clips.label[rows],
        "original_label": clips.original_label[rows],
        "start": clips.start[rows],
        "end": clips.end[rows],
        "reviewer": others["reviewer"],
        "reason": others["reason"],
        "note": others["note"],
        "call_start": bounds_s[:, 0],
        "call_end": bounds_s[:, 1],
        "conflict": clips.conflict[rows],
        # Decoded as text to show, so that a file name that is not UTF-8 can be printed.
        "file": TextColumn(clips.path.encoded).tolist(rows),
        "channel": np.ma.array(clips.channel[rows] + 1, mask=clips.has_several_channels(rows)),
    }
    class_names = _row_classes(store, rows)
    for name, values in _place_columns(store, rows, class_names).items():
        columns[name] = values
        imported = others.pop(name, [])
        if any(text and text != own for text, own in zip(imported, values, strict=False)):
            others[f"imported_{name}"] = imported
    scanned = _scan_columns_by_class(store, rows, class_names)
    for name, values in (scanned | _band_columns(store, rows)).items():
        imported = others.get(name, values)
        others[name] = [own or text for own, text in zip(values, imported, strict=True)]
    for name, values in others.items():
        columns.setdefault(name, values)
    return columns


def review_texts(store: StoreView, rows: Ints) -> dict[str, dict[int, str]]:
    """Return the reason, note and reviewer of those of these clips that have them, by row.

    Where no reason was written, it is the class that a reviewer says the clip is instead.
    """
    return {
        "reason": _classes_instead(store, rows)
        | annotations.current_texts(store, EventKind.REASON, rows),
        "note": annotations.current_texts(store, EventKind.NOTE, rows),
        "reviewer": annotations.current_texts(store, EventKind.VERDICT, rows, column="reviewer"),
    }


def scan_columns(store: StoreView, rows: Ints) -> dict[str, list[str]]:
    """Return the detector that found each of these clips, its probability, and others' scores."""
    found = best_detections(store, rows)
    if np.all(found == NO_DETECTION):
        return {}
    detector_of_run = shown_detectors(store.runs)
    run_ids = np.where(found == NO_DETECTION, 0, store.detections.run[found])
    probabilities = np.where(found == NO_DETECTION, np.nan, store.detections.probability[found])
    return {
        "scan_model": [detector_of_run.get(run_id, "") for run_id in run_ids.tolist()],
        "scan_probability": [_probability_text(one) for one in probabilities.tolist()],
        **_score_columns(store, rows),
    }


def _score_columns(store: StoreView, rows: Ints) -> dict[str, list[str]]:
    """Return a column for each imported detector of the class that scored any of these clips."""
    runs = store.runs
    detections = store.detections
    imported = runs.take(
        runs.kind.equals(DetectorKind.TABLE) & runs.class_name.equals(store.class_name)
    )
    columns = {}
    for run_id, detector in zip(imported.id, imported.detector.tolist(), strict=True):
        is_own = detections.run == run_id
        scores = np.full(len(store), np.nan)
        scores[detections.clip[is_own]] = detections.score[is_own]
        if np.isfinite(scores[rows]).any():
            columns[f"score_{detector}"] = _number_texts(scores[rows])
    return columns


def _number_texts(numbers: Floats) -> list[str]:
    return [repr(one) if math.isfinite(one) else "" for one in numbers.tolist()]


def _probability_text(probability: float) -> str:
    """Write three decimals, and as many more as a scan gave."""
    if math.isnan(probability):
        return ""
    return np.format_float_positional(probability, precision=16, min_digits=3)


def _classes_instead(store: StoreView, rows: Ints) -> dict[int, str]:
    """Name the other classes that have a verdict of yes, for clips that are not of this one."""
    rows = rows[store.clips.label[rows] != CALL]
    names_by_row: dict[int, str] = {}
    for name in store.classes_in_use():
        other = store.for_class(name)
        is_yes = other.reviewed[rows] & (other.clips.label[rows] == CALL)
        for row in rows[is_yes].tolist():
            names_by_row[row] = f"{names_by_row[row]} | {name}" if row in names_by_row else name
    return names_by_row


def _row_classes(store: StoreView, rows: Ints) -> list[str]:
    """Name the class that each row is about: the store's, or a mere detection's likeliest."""
    if store.runs.class_name.equals(store.class_name).all():  # as in most large stores
        return [store.class_name] * len(rows)
    found = main_classes_of(store, rows)
    names = np.array(store.classes.name.tolist(), object)[found.class_index]
    return list(np.where(found.is_only_detected, names, store.class_name))


def _scan_columns_by_class(
    store: StoreView, rows: Ints, class_names: list[str]
) -> dict[str, list[str]]:
    """Return `scan_columns`, each row's for its own class."""
    columns = scan_columns(store, rows)
    for name in sorted(set(class_names) - {store.class_name}):
        positions = np.flatnonzero(np.array(class_names, object) == name)
        for header, texts in scan_columns(store.for_class(name), rows[positions]).items():
            column = columns.setdefault(header, [""] * len(rows))
            for position, text in zip(positions.tolist(), texts, strict=True):
                column[position] = text
    return columns


def _place_columns(store: StoreView, rows: Ints, class_names: list[str]) -> dict[str, list[str]]:
    places = clip_places(store)
    # The name that is appended is the one that `NO_DEPLOYMENT` picks.
    names = np.array([*places.deployment_names, ""], object)
    return {
        "class": class_names,
        "deployment": list(names[places.deployment[rows]]),
        "datetime": iso_times(places.start[rows], places.offset[rows]),
    }


def _band_columns(store: StoreView, rows: Ints) -> dict[str, list[str]]:
    bands_hz: dict[str, Floats] = {
        "low_hz": store.clips.low_hz[rows],
        "high_hz": store.clips.high_hz[rows],
    }
    return {
        name: _number_texts(hertz) for name, hertz in bands_hz.items() if np.isfinite(hertz).any()
    }


def _imported_columns(store: StoreView, rows: Ints) -> dict[str, list[str]]:
    """Return the columns that tables gave these clips, in order of first appearance."""
    details = store.clips.details_of_rows(rows)
    names = dict.fromkeys(chain.from_iterable(details))
    return {name: [one.get(name, "") for one in details] for name in names}


def _text_column(
    rows: Ints, text_by_row: Mapping[int, str], defaults: list[str] | None = None
) -> list[str]:
    """Return each row's text, or its default where it has none."""
    column = [""] * len(rows) if defaults is None else defaults.copy()
    positions = np.flatnonzero(np.isin(rows, list(text_by_row)))
    for position, row in zip(positions.tolist(), rows[positions].tolist(), strict=True):
        column[position] = text_by_row[row]
    return column
