"""Putting into words what is known about one clip."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from whaleview.base.arrays import sigmoid
from whaleview.base.labels import CALL, NOT_CALL, POSSIBLE, UNLABELLED, label_name
from whaleview.base.report import counted
from whaleview.detection.score_table import ScoreTable
from whaleview.review.detector_choice import DetectorChoice
from whaleview.store import annotations
from whaleview.store.duplicates import copies_of
from whaleview.store.runs import EARLIER_VERSION, detector_names, shown_detectors
from whaleview.store.schema import EventKind
from whaleview.store.view import StoreView

MAX_IMPORTED_COLUMNS = 8
MAX_ENTRY_CHARACTERS = 300
# The word before the other classes that a clip is, by its label for the chosen class.
LEAD_FOR_LABEL = {CALL: "Also", POSSIBLE: "Also", NOT_CALL: "Instead"}

TRAINED_NOTE = "• Trained on this clip. The second figure is from training without it."


@dataclass(frozen=True)
class ClipDescription:
    label: str
    facts: Sequence[str]
    note: str = ""
    history: Sequence[str] = ()  # latest first
    source: str = ""  # of the label
    is_imported: bool = False


def describe_clip(
    store: StoreView,
    tables: Sequence[ScoreTable],
    detectors: DetectorChoice,
    row: int,
    covers_duplicates: bool,
    has_low_rate: bool,
) -> ClipDescription:
    clips = store.clips
    class_name = store.class_name
    facts = []
    if others := annotations.other_classes(store, np.array([row])).get(row):
        facts.append(f"{LEAD_FOR_LABEL.get(clips.label[row], 'Labelled')}: {others}")
    if clips.has_changed(slice(row, row + 1))[0]:
        facts.append(
            "⚠ The sound has changed since import. Labels given to the old sound do not apply."
        )
    facts += _imported_score_lines(store, detectors, row)
    facts += _probability_lines(store, tables, row, has_low_rate)
    reason = annotations.texts_or_imported(store, EventKind.REASON, [row]).get(row)
    if reason:
        facts.append(f"Reason: {reason[:100]}")
    facts += _duplicate_lines(store, row, covers_duplicates)
    return ClipDescription(
        label="in conflict" if clips.conflict[row] else label_name(clips.label[row], class_name),
        facts=facts,
        note=annotations.texts_or_imported(store, EventKind.NOTE, [row]).get(row, ""),
        history=_history_lines(store, row),
        source=_source_of_label(store, row),
        is_imported=bool(not store.reviewed[row] and clips.label[row] != UNLABELLED),
    )


def _source_of_label(store: StoreView, row: int) -> str:
    if store.reviewed[row]:
        reviewers = annotations.current_texts(store, EventKind.VERDICT, [row], "reviewer")
        lead = "Verdicts" if store.clips.conflict[row] else "✓ Verdict"
        return f"{lead} by {reviewers.get(row, '')[:60]}"
    is_labelled = store.clips.label[row] != UNLABELLED or store.clips.conflict[row]
    return "Imported; no verdict yet" if is_labelled else "No verdict yet"


def _imported_score_lines(store: StoreView, detectors: DetectorChoice, row: int) -> list[str]:
    """Give each imported detector's score and, for the chosen one, what the labels make of it."""
    rows = slice(row, row + 1)
    lines = []
    for name in detector_names(store.runs, store.class_name, only_imported=True):
        run = detectors.stored.get(name)
        if run is None:
            continue
        if not run.detected(None, rows)[0]:
            lines.append(f"{name[:40]}: not reported")
            continue
        score = run.scale.text(run.shown_values(rows)[0])
        direction = " (lower is better)" if score and run.scale.lower_is_better else ""
        lines.append(f"{name[:40]}: {score or 'found'}{direction}")
        # A labelled clip had a part in the calibration, which would flatter its own label.
        if score and name == detectors.name and store.clips.label[row] == UNLABELLED:
            calibration = detectors.calibration()
            if calibration:
                chance = sigmoid(calibration.logits(run.scores(rows)))[0]
                lines.append(
                    f"At this score, about {chance:.0%} are calls"
                    f" (from {calibration.label_count:,} labelled clips)"
                )
    return lines


def _probability_lines(
    store: StoreView, tables: Sequence[ScoreTable], row: int, has_low_rate: bool
) -> list[str]:
    """Give one probability for each detector that found the clip, and for each other model."""
    detections = store.detections.take(np.flatnonzero(store.detections.clip == row))
    names = shown_detectors(store.runs)
    lines: dict[str, str] = {}
    for run_id, probability in zip(detections.run.tolist(), detections.probability, strict=True):
        run = store.runs.take(store.runs.id == np.uint64(run_id))
        if run.class_name[0] == store.class_name and not np.isnan(probability):
            detector = run.detector[0]
            version = names[run_id].removeprefix(detector)
            lines[names[run_id]] = f"Found by {detector[:40]}{version}: {probability:.1%}"
    lines = {
        name: line
        for name, line in lines.items()
        if not (name.endswith(EARLIER_VERSION) and name.removesuffix(EARLIER_VERSION) in lines)
    }
    others = [table for table in tables if table.model.name not in lines]
    scores = [_score_line(table, row, has_low_rate) for table in others]
    if any(table.seen(slice(row, row + 1))[0] for table in others):
        scores.append(TRAINED_NOTE)
    return [*lines.values(), *scores]


def _score_line(table: ScoreTable, row: int, has_low_rate: bool) -> str:
    rows = slice(row, row + 1)
    probability = table.probabilities(rows)[0]
    if has_low_rate and np.isnan(probability):
        return f"{table.model.name[:40]}: rate too low"
    chance = "…" if np.isnan(probability) else f"{probability:.1%}"
    line = f"{table.model.name[:40]}: {chance}"
    if not table.is_for_class:
        line += f" for {table.model.card.class_name[:40]}"
    if table.seen(rows)[0]:
        held_out = table.model.probability(table.held_out_scores(rows))[0]
        line += (
            " •" if np.isnan(held_out) else f"\N{NO-BREAK SPACE}•\N{NO-BREAK SPACE}{held_out:.0%}"
        )
    return line


def _duplicate_lines(store: StoreView, row: int, covers_duplicates: bool) -> list[str]:
    copies = copies_of(store.clips, row)
    if len(copies) < 2:
        return []
    labels = store.clips.label[copies]
    labels = labels[labels != UNLABELLED]
    differ = ", with another label" if np.any(labels != labels[:1]) else ""
    advice = "Verdicts cover them." if covers_duplicates else "Press D to judge all at once."
    return [f"Has {counted(len(copies) - 1, 'exact duplicate')}{differ}. {advice}"]


def _history_lines(store: StoreView, row: int) -> list[str]:
    clips = store.clips
    lines = []
    for entry in reversed(annotations.clip_history(store, row)):
        withdrawn = "" if entry.is_valid else " (withdrawn)"
        when = f"{entry.time.astimezone():%d %b %Y %H:%M}"
        lines.append(
            f"{entry.description[:MAX_ENTRY_CHARACTERS]}{withdrawn}\n{entry.reviewer}, {when}"
        )
    if clips.original_disputed[row]:
        lines.append("Imported with labels that disagree")
    elif clips.original_label[row] != UNLABELLED:
        lines.append(f"Imported as {label_name(clips.original_label[row], store.class_name)}")
    imported = [
        f"{column.replace('_', ' ')}: {text[:MAX_ENTRY_CHARACTERS]}"
        for column, text in clips.details_of(row).items()
        if text
    ]
    return lines + imported[:MAX_IMPORTED_COLUMNS]
