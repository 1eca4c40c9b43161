"""The boxes that views may show at the browser's site. Blind mode is enforced here."""

import math
from dataclasses import dataclass, fields, replace

import numpy as np

from whaleview.base.arrays import Array, Floats, Ints, Mask
from whaleview.base.labels import UNLABELLED
from whaleview.evaluation.recall import boxed_unaided
from whaleview.review.background_scoring import BackgroundScoring
from whaleview.review.blind_mode import BlindMode
from whaleview.review.box_index import LONGEST_SORTED_S, BoxIndex, placed_boxes
from whaleview.review.box_place import BoxPlace
from whaleview.review.browser import Browser
from whaleview.store.clip_classes import MainClasses, main_classes
from whaleview.store.season_schema import EVERY_CHANNEL, NO_RECORDING
from whaleview.store.site_timeline import SiteTimeline
from whaleview.store.view import StoreView

# A box's time on the timeline is a sum, so two ways to it can differ by this.
ROUNDING_S = 1e-6


@dataclass(frozen=True, eq=False)
class Boxes:
    """Boxes in order of their starts. Each array has the shape (boxes,)."""

    class_names: tuple[str, ...]
    rows: Ints
    start_s: Floats  # on the browser's timeline
    end_s: Floats
    low_hz: Floats  # NaN if the band is unknown
    high_hz: Floats
    channel: Ints  # -1 for any
    class_index: Ints
    label: Ints  # for that class
    is_verdict: Mask  # or else the label, if any, was imported
    score: Floats  # the chosen detector's, in its own units; NaN if it has none to show
    is_hidden: Mask  # by blind mode. It then passes for an unjudged box of the chosen class

    @classmethod
    def none(cls) -> "Boxes":
        ints = np.zeros(0, int)
        floats = np.zeros(0)
        mask = ints > 0
        return cls((), ints, floats, floats, floats, floats, ints, ints, ints, mask, floats, mask)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def is_in_conflict(self) -> Mask:
        return np.asarray(self.is_verdict & (self.label == UNLABELLED))

    def take(self, chosen: Array) -> "Boxes":
        names = [field.name for field in fields(self) if field.name != "class_names"]
        return replace(self, **{name: getattr(self, name)[chosen] for name in names})

    def followed_by(self, other: "Boxes") -> "Boxes":
        names = [field.name for field in fields(self) if field.name != "class_names"]
        both = {name: np.append(getattr(self, name), getattr(other, name)) for name in names}
        return Boxes(self.class_names, **both)

    def shown_class(self, index: int) -> str:
        """Return the name to write on a box, which is "" while blind mode hides it."""
        return "" if self.is_hidden[index] else self.class_names[self.class_index[index]]

    def place(self, index: int) -> BoxPlace:
        edges = (self.start_s, self.end_s, self.low_hz, self.high_hz)
        return BoxPlace(int(self.channel[index]), *(float(one[index]) for one in edges))


class ShownBoxes:
    """A box that only a detector has found is left out under the threshold, unless it is selected.

    While the browser hides the detector, only the boxes that were marked meanwhile are shown. A
    detection that was verified earlier would lead the reviewer just as an unverified one does.
    """

    def __init__(
        self, store: StoreView, browser: Browser, scoring: BackgroundScoring, blind_mode: BlindMode
    ) -> None:
        self._store = store
        self._browser = browser
        self._scoring = scoring
        self._blind_mode = blind_mode
        self._index: BoxIndex | None = None

    def invalidate(self) -> None:
        """Call this when the class has changed, or anything in the store but its events."""
        self._index = None

    def between(self, start_s: float, end_s: float) -> Boxes:
        """Return every class's boxes that touch a span of the browser's timeline."""
        browser = self._browser
        if self._index is None or self._index.timeline is not browser.timeline:
            self._index = BoxIndex(self._store, browser.timeline)
        rows, starts_s, ends_s = self._index.between(start_s, end_s)
        return self._shown(rows, starts_s, ends_s, self._index.classes.take(rows))

    def count_under_threshold(self, start_s: float, end_s: float) -> int:
        """Count the detections that the threshold hides in a span. A random page tells of none."""
        if self._browser.hides_detector or self._scoring.chosen_threshold is None:
            return 0
        shown = len(self.between(start_s, end_s))
        assert self._index
        return len(self._index.between(start_s, end_s)[0]) - shown

    def to_draw(self, start_s: float, end_s: float) -> Boxes:
        """Like `between`, and where files overlap, each box of one is repeated in the other."""
        boxes = self.between(start_s, end_s)
        for first_s, last_s, shift_s in self._browser.timeline.overlaps_s(start_s, end_s):
            twins = self.between(first_s + shift_s, last_s + shift_s)
            twins = replace(twins, start_s=twins.start_s - shift_s, end_s=twins.end_s - shift_s)
            boxes = boxes.followed_by(twins)
        return boxes

    def near(self, row: int, timeline: SiteTimeline, start_s: float, end_s: float) -> Boxes:
        """Return the boxes of a short span around a clip, without making an index of them all."""
        clips = self._store.clips
        recordings = timeline.rows[timeline.between(start_s - LONGEST_SORTED_S, end_s)]
        in_files = np.flatnonzero(np.isin(clips.recording, recordings))
        if clips.recording[row] == NO_RECORDING:  # as every other short file's clips have
            in_files = in_files[clips.path.equals(clips.path[row], in_files)]
        rows, starts_s, ends_s = placed_boxes(self._store, timeline, in_files)
        classes = main_classes(self._store, in_files).take(np.searchsorted(in_files, rows))
        boxes = self._shown(rows, starts_s, ends_s, classes)
        return boxes.take((boxes.start_s <= end_s) & (boxes.end_s >= start_s))

    def _shown(self, rows: Ints, starts_s: Floats, ends_s: Floats, classes: MainClasses) -> Boxes:
        browser = self._browser
        names = tuple(self._store.classes.name.tolist())
        chosen_class = names.index(self._store.class_name)
        is_chosen_class = classes.class_index == chosen_class
        scores = np.full(len(rows), np.nan)
        is_left_out = classes.is_only_detected.copy()
        if browser.hides_detector:
            is_left_out = ~np.isin(rows, boxed_unaided(self._store))
        else:
            detector = self._scoring.detector
            scores[is_chosen_class] = detector.shown_values(rows[is_chosen_class])
            passes = detector.scale.passes(scores, self._scoring.chosen_threshold)
            is_left_out &= np.isfinite(scores) & ~passes & (rows != browser.selected_row)
        if is_left_out.any():
            classes = classes.take(~is_left_out)
            rows = rows[~is_left_out]
            starts_s, ends_s, scores = (one[~is_left_out] for one in (starts_s, ends_s, scores))
        clips = self._store.clips
        boxes = Boxes(
            class_names=names,
            rows=rows,
            start_s=starts_s,
            end_s=ends_s,
            low_hz=clips.low_hz[rows],
            high_hz=clips.high_hz[rows],
            channel=np.where(clips.any_channel[rows], EVERY_CHANNEL, clips.channel[rows]),
            class_index=classes.class_index.copy(),
            label=classes.label.copy(),
            is_verdict=classes.is_verdict.copy(),
            score=scores,
            is_hidden=np.zeros(len(rows), bool),
        )
        if self._blind_mode.is_on:
            is_hidden = self._blind_mode.hides_among(rows)
            boxes.class_index[is_hidden] = chosen_class
            boxes.is_hidden[:] = is_hidden
            boxes.label[is_hidden] = UNLABELLED
            boxes.is_verdict[is_hidden] = False
            boxes.score[is_hidden] = np.nan
        return boxes

    def find(self, row: int | None) -> Boxes | None:
        """Return the one box of a clip, or None unless it is shown at this site."""
        if row is None or not 0 <= row < len(self._store):
            return None
        clips = self._store.clips
        start_s = self._browser.timeline.start_of(clips.recording[[row]])[0] + clips.start[row]
        if math.isnan(start_s):
            return None
        near = self.between(start_s - ROUNDING_S, start_s + ROUNDING_S)
        return near.take(near.rows == row) if row in near.rows else None

    def next_after(self, time_s: float, direction: int, row: int | None = None) -> int | None:
        """Return the first box that starts after a time (1) or before it (-1), or None.

        With the `row` of a box that starts then, it goes through all that start together in turn.
        """
        reach_s = max(self._browser.span_s, 1.0)
        while True:
            edges_s = sorted((time_s - direction * ROUNDING_S, time_s + direction * reach_s))
            boxes = self.between(*edges_s)
            ahead_s = direction * (boxes.start_s - time_s)
            is_ahead = ahead_s > ROUNDING_S
            is_together = np.abs(ahead_s) <= ROUNDING_S
            is_ahead |= (
                is_together if row is None else is_together & (direction * (boxes.rows - row) > 0)
            )
            is_last_try = reach_s > self._browser.timeline.duration_s + abs(time_s)
            # A long box that starts beyond the span may not be the nearest.
            found = np.flatnonzero(is_ahead & (ahead_s <= reach_s))
            if len(found):
                nearest = np.lexsort((direction * boxes.rows[found], ahead_s[found]))[0]
                return int(boxes.rows[found[nearest]])
            if is_last_try:
                return None
            reach_s *= 16
