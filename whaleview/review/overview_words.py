"""What the overview says about the place under the pointer."""

from whaleview.base.labels import CALL, NOT_CALL, POSSIBLE
from whaleview.base.report import counted, duration_text
from whaleview.overview.levels import LEAST_S, ColumnState, OverviewLevels
from whaleview.review.overview_lanes import BoxCounts, EffortSeconds

VERDICT_NAMES = {CALL: "yes", POSSIBLE: "possible", NOT_CALL: "no"}
STATE_NAMES = {
    ColumnState.GAP: "No recording",
    ColumnState.PENDING: "Not summarised yet",
    ColumnState.SILENT: "Digital silence",
    ColumnState.LOST: "Damaged or missing",
}


def audio_words(levels: OverviewLevels, columns: slice) -> str:
    """Say what kinds of audio some columns hold."""
    kinds = {
        "Sound": levels.sound_s,
        STATE_NAMES[ColumnState.PENDING]: levels.pending_s,
        STATE_NAMES[ColumnState.SILENT]: levels.silent_s,
        STATE_NAMES[ColumnState.LOST]: levels.lost_s,
    }
    totals_s = {name: float(seconds[columns].sum()) for name, seconds in kinds.items()}
    lines = [f"{name}: {duration_text(one)}" for name, one in totals_s.items() if one > LEAST_S]
    return "\n".join(lines) or STATE_NAMES[ColumnState.GAP]


def detection_words(counts: BoxCounts, columns: slice, class_name: str) -> str:
    total = counted(int(counts.boxes[columns].sum()), "detection")
    return f"{total} of {class_name}" if class_name else total


def verdict_words(counts: BoxCounts, columns: slice) -> str:
    totals = {label: int(one[columns].sum()) for label, one in counts.verdicts.items()}
    parts = [f"{total:,} {VERDICT_NAMES[label]}" for label, total in totals.items() if total]
    return f"Verdicts: {', '.join(parts) or 'none'}"


def effort_words(effort: EffortSeconds, columns: slice) -> str:
    recorded_s = float(effort.recorded[columns].sum())
    if recorded_s <= LEAST_S:
        return STATE_NAMES[ColumnState.GAP]

    def amount(seconds: float) -> str:
        if seconds <= LEAST_S:
            return "none"
        return "all" if seconds >= recorded_s - 0.05 else duration_text(seconds)

    return (
        f"Recorded: {duration_text(recorded_s)}\n"
        f"Searched by a detector: {amount(float(effort.scanned[columns].sum()))}\n"
        f"Paged through by hand: {amount(float(effort.paged[columns].sum()))}"
    )
