"""The columns of the table of boxes: what each says, and the order that it sorts them in."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from whaleview.base.arrays import Array, Floats, Ints
from whaleview.base.labels import CALL, NOT_CALL, POSSIBLE, UNLABELLED
from whaleview.detection.score_scale import ScoreScale
from whaleview.dsp.measurements import MEASUREMENT_NAMES
from whaleview.gui.views.clip_columns import SHORT_LABELS
from whaleview.gui.widgets.box_painting import VERDICT_MARKS
from whaleview.review.shown_boxes import Boxes
from whaleview.store.site_timeline import SiteTimeline
from whaleview.tables.cells import tab_separated

TIME_DECIMALS = 2
COPIED_DECIMALS = 3
PENDING = "…"


class BoxColumn(IntEnum):
    """The columns before those of `MEASUREMENT_NAMES`."""

    TIME = 0
    CHANNEL = 1
    CLASS = 2
    VERDICT = 3
    SCORE = 4


@dataclass(frozen=True)
class Heading:
    title: str
    definition: str
    widest: str = ""  # of its usual cells, if that is wider than the title


MEASUREMENT_HEADINGS = {
    "duration_s": Heading("Duration (s)", "The box's length, or that of the call marked in it"),
    "low_hz": Heading("Low (Hz)", "The box's lower limit or, if it has no band, its class's"),
    "high_hz": Heading("High (Hz)", "The box's upper limit or, if it has no band, its class's"),
    "peak_hz": Heading("Peak (Hz)", "The frequency of the strongest cell in the box"),
    "centre_hz": Heading("Centre (Hz)", "Half of the box's energy lies below this frequency"),
    "bandwidth_90_hz": Heading(
        "BW 90% (Hz)", "The width of the band from 5% to 95% of the box's energy"
    ),
    "duration_90_s": Heading(
        "Dur 90% (s)", "The time in which the box's energy goes from 5% to 95% of its total"
    ),
    "slope_hz_per_s": Heading(
        "Slope (Hz/s)",
        "The pitch track's change from start to end, over its length. Empty with no clear track",
    ),
    "snr_db": Heading(
        "SNR (dB)", "The box's power less the noise, over the noise beside it in the same band"
    ),
}
HEADINGS = (
    Heading("Date and time", "When the box starts", "2000-00-00 00:00:00.00"),
    Heading("Ch.", "The channel, counted from 1", "any"),
    Heading("Class", "The chosen class, or else what the sound is or may be", "humpback song"),
    Heading("Verdict", "✓ ✗ ? a reviewer's verdict\n( ) only an imported label", "(possible)"),
    Heading("Score", "The chosen detector's, for the chosen class", "-00.00"),
    *(MEASUREMENT_HEADINGS[name] for name in MEASUREMENT_NAMES),
)
FIRST_MEASUREMENT = len(BoxColumn)
# A box itself gives these, so they need not wait to be measured.
BOX_MEASUREMENTS = ("duration_s", "low_hz", "high_hz")
_LABEL_RANKS = {CALL: 0, POSSIBLE: 1, NOT_CALL: 2, UNLABELLED: 3}


def needs_audio(column: int) -> bool:
    index = column - FIRST_MEASUREMENT
    return index >= 0 and MEASUREMENT_NAMES[index] not in BOX_MEASUREMENTS


@dataclass(frozen=True, eq=False)
class BoxRows:
    """Boxes in the table's order, with all that is needed to write them on any thread."""

    boxes: Boxes
    timeline: SiteTimeline
    scale: ScoreScale

    def take(self, chosen: Array) -> "BoxRows":
        return replace(self, boxes=self.boxes.take(chosen))

    def heading(self, column: int) -> Heading:
        heading = HEADINGS[column]
        if column == BoxColumn.SCORE:
            return replace(
                heading, title="Prob." if self.scale.is_probability else self.scale.title
            )
        if column != BoxColumn.TIME:
            return heading
        if not self.timeline.is_dated:
            return Heading("Time in file", "When the box starts", "0:00:00.00")
        zone = self.timeline.zone or "the zone of the files' names, which is not known"
        return replace(heading, definition=f"{heading.definition}, in {zone}")

    def with_own_values(self, measured: Floats) -> Floats:
        """Fill in the duration and the band of the boxes that have not been measured."""
        boxes = self.boxes
        is_missing = np.isnan(measured[:, MEASUREMENT_NAMES.index("duration_s")])
        own = (boxes.end_s - boxes.start_s, boxes.low_hz, boxes.high_hz)
        for name, values in zip(BOX_MEASUREMENTS, own, strict=True):
            measured[is_missing, MEASUREMENT_NAMES.index(name)] = values[is_missing]
        return measured

    def order(self, column: int, descending: bool, measured: Floats | None) -> Ints:
        """Return the positions sorted by a column. Empty cells come last, and ties keep order."""
        boxes = self.boxes
        keys: Array = boxes.start_s
        if measured is not None:
            keys = self.with_own_values(measured)[:, column - FIRST_MEASUREMENT]
        elif column == BoxColumn.CHANNEL:
            keys = boxes.channel
        elif column == BoxColumn.CLASS:
            ranks = np.argsort(np.argsort([name.casefold() for name in boxes.class_names]))
            keys = ranks[boxes.class_index]
        elif column == BoxColumn.VERDICT:
            is_label = [boxes.label == label for label in _LABEL_RANKS]
            keys = 2 * np.select(is_label, list(_LABEL_RANKS.values())) + ~boxes.is_verdict
        elif column == BoxColumn.SCORE:
            keys = boxes.score
        return np.argsort(-keys if descending else keys, kind="stable")

    def is_imported(self, position: int) -> bool:
        return bool(
            self.boxes.label[position] != UNLABELLED and not self.boxes.is_verdict[position]
        )

    def cells(self, position: int, values: Floats, is_measured: bool) -> list[str]:
        """Return a row as the table shows it, given its (measurements,)."""
        time, channel, class_name, label, score = self._facts(position)
        if self.boxes.is_verdict[position]:
            label = f"{VERDICT_MARKS[self.boxes.label[position]]}{label}"
        elif label:
            label = f"({label})"
        empty = "" if is_measured else PENDING
        numbers = [
            empty if math.isnan(value) else _number_text(name, value)
            for name, value in zip(MEASUREMENT_NAMES, values.tolist(), strict=True)
        ]
        return [time, channel, class_name, label, self.scale.text(score), *numbers]

    def as_text(self, measured: Floats) -> str:
        """Return every row with its headings, for a spreadsheet. No cell can be a formula."""
        titles = [self.heading(column).title for column in range(len(HEADINGS))]

        def lines() -> Iterator[list[object]]:
            yield list(titles)
            for position, values in enumerate(measured.round(COPIED_DECIMALS).tolist()):
                time, channel, class_name, label, score = self._facts(position)
                if self.is_imported(position):
                    label = f"{label} (imported)"
                yield [time, channel, class_name, label, float(f"{score:.6g}"), *values]

        return tab_separated(lines())

    def _facts(self, position: int) -> tuple[str, str, str, str, float]:
        boxes = self.boxes
        channel = int(boxes.channel[position])
        no_label = "conflict" if boxes.is_verdict[position] else ""
        return (
            self.timeline.time_text(float(boxes.start_s[position]), TIME_DECIMALS),
            "any" if channel < 0 else str(channel + 1),
            boxes.shown_class(position),
            SHORT_LABELS.get(int(boxes.label[position]), no_label),
            float(boxes.score[position]),
        )


def _number_text(name: str, value: float) -> str:
    if name.startswith("duration"):
        return f"{value:.3f}" if value < 0.1 else f"{value:.2f}"
    return f"{value:.1f}" if abs(value) < 1000 else f"{value:.0f}"
