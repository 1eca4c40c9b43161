"""The columns of the list of clips: what each says, and which of them there is room for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum

from whaleview.base.labels import CALL, NOT_CALL, POSSIBLE
from whaleview.gui.widgets.box_painting import VERDICT_MARKS
from whaleview.review.clip_queue import SortKey
from whaleview.review.session import Session
from whaleview.review.visible import ClipSummary


class ListColumn(IntEnum):
    NAME = 0
    DATE = 1
    TIME = 2
    SITE = 3
    LABEL = 4
    CLASS = 5
    SCORE = 6


TITLES = ("Clip", "Date", "Time", "Site", "Label", "Class", "Prob.")
SORT_KEYS = (
    *(SortKey.NAME, SortKey.TIME, SortKey.TIME, SortKey.SITE),
    *(SortKey.LABEL, SortKey.CLASS, SortKey.PROBABILITY),
)
SHORT_LABELS = {CALL: "yes", NOT_CALL: "no", POSSIBLE: "possible"}
LEGEND = (
    "✓ ✗ ? has a verdict\n( ) has only an imported label\n→ what it is instead\n"
    "• the model was trained on it\n! its audio cannot be read"
)


@dataclass(frozen=True)
class ListRow:
    cells: tuple[str, ...]
    is_imported: bool
    has_time: bool
    tip: str


def list_row(clip: ClipSummary) -> ListRow:
    label = "conflict" if clip.is_in_conflict else SHORT_LABELS.get(clip.label, "")
    if clip.is_reviewed:
        label = label if clip.is_in_conflict else f"{VERDICT_MARKS[clip.label]}{label}"
    elif clip.is_imported:
        label = f"({label})"
    class_text = clip.class_name
    if clip.instead and clip.label == NOT_CALL:
        class_text = f"→ {clip.instead}"
    score = clip.score_text
    if clip.is_unreadable:
        score = "!"
    elif score and clip.is_training_clip:
        score = f"• {score}"
    date = time = when = ""
    if clip.time:
        date = clip.time.date().isoformat()
        time = f"{clip.time:%H:%M:%S}"
        when = f"{clip.site}, {date} {time} {clip.time.tzname() or '(zone unknown)'}"
    cells = (clip.name, date, time, clip.site, label, class_text, score)
    tip = "\n".join(filter(None, (clip.name, when, class_text)))
    return ListRow(cells, clip.is_imported, clip.time is not None, tip)


def wanted_columns(session: Session) -> tuple[list[ListColumn], list[ListColumn]]:
    """Return the columns that are always shown, and those that are if there is room, best first.

    A column that would be empty for every clip, or only repeat the label, is in neither.
    """
    places = session.places
    always = [ListColumn.LABEL, ListColumn.SCORE]
    has_classes = len(session.classes.own) > 1 or session.store.recording_count > 0
    others = [ListColumn.CLASS] if has_classes else []
    if not places.has_times:
        return [*always, ListColumn.NAME], others
    when = [ListColumn.DATE, ListColumn.TIME]
    if places.needs_names:
        return [*always, ListColumn.NAME], [*others, *when, ListColumn.SITE]
    # A detection's name only repeats its site and time.
    return [*always, *when, ListColumn.SITE], others


def fit_columns(
    always: Sequence[ListColumn],
    others: Sequence[ListColumn],
    widths_px: Mapping[ListColumn, tuple[int, int]],
    room_px: int,
) -> dict[ListColumn, int]:
    """Return the width of each column to show, given the least and the best width of each."""
    shown = {column: widths_px[column][0] for column in always}
    for column in others:
        if sum(shown.values()) + widths_px[column][0] > room_px:
            break
        shown[column] = widths_px[column][0]
    while (spare_px := room_px - sum(shown.values())) > 0:
        short = [column for column in shown if shown[column] < widths_px[column][1]]
        if not short:
            shown[ListColumn.NAME if ListColumn.NAME in shown else ListColumn.SITE] += spare_px
            break
        neediest = max(short, key=lambda one: widths_px[one][1] - shown[one])
        shown[neediest] += 1
    return shown
