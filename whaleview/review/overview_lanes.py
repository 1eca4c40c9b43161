"""What lies along a site's overview: its detections, verdicts and effort, column by column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from whaleview.base.arrays import Floats, Ints, Mask
from whaleview.base.intervals import Intervals
from whaleview.base.labels import CALL, NOT_CALL, POSSIBLE
from whaleview.review.shown_boxes import Boxes
from whaleview.store.season_schema import EVERY_CHANNEL, Outcome
from whaleview.store.site_timeline import SiteTimeline
from whaleview.store.view import StoreView


@dataclass(frozen=True, eq=False)
class BoxCounts:
    """How many boxes of one class start in each column."""

    boxes: Ints
    verdicts: Mapping[int, Ints]  # by label. An imported label is not a verdict

    @classmethod
    def of(cls, boxes: Boxes, class_name: str, edges_s: Floats) -> "BoxCounts":
        count = len(edges_s) - 1
        columns = (boxes.start_s * (count / edges_s[-1])).astype(int).clip(0, count - 1)
        is_of_class = boxes.class_index == boxes.class_names.index(class_name)

        def counts(is_counted: Mask) -> Ints:
            return np.bincount(columns[is_counted], minlength=count)

        is_judged = is_of_class & boxes.is_verdict
        labels = (CALL, POSSIBLE, NOT_CALL)
        verdicts = {label: counts(is_judged & (boxes.label == label)) for label in labels}
        return cls(counts(is_of_class), verdicts)


@dataclass(frozen=True, eq=False)
class EffortSeconds:
    """How much of each column was recorded, searched by a detector, and paged through by hand."""

    recorded: Floats
    scanned: Floats
    paged: Floats

    @classmethod
    def of(
        cls, timeline: SiteTimeline, scanned: Intervals, paged: Intervals, edges_s: Floats
    ) -> "EffortSeconds":
        recorded = Intervals.of(timeline.starts_s, timeline.ends_s)
        sets = (recorded, scanned, paged)
        return cls(*(one.length_within(edges_s[:-1], edges_s[1:]) for one in sets))


def scanned_time(store: StoreView, timeline: SiteTimeline, channels: Sequence[int]) -> Intervals:
    """Return the times that detectors have searched for the store's class, on all these channels.

    A recording that lacks some of them need only have been searched on the others.
    """
    coverage = store.coverage
    is_counted = np.isin(
        coverage.run, store.runs.id[store.runs.class_name.equals(store.class_name)]
    )
    is_counted &= coverage.outcome.equals(Outcome.SEARCHED)
    file_starts_s = timeline.start_of(coverage.recording)
    starts_s = file_starts_s + coverage.start
    ends_s = file_starts_s + np.minimum(coverage.end, store.recordings.duration[coverage.recording])
    searched = []
    excused = []
    for channel in channels:
        is_own = is_counted & np.isin(coverage.channel, (channel, EVERY_CHANNEL))
        searched.append(Intervals.of(starts_s[is_own], ends_s[is_own]))
        lacks_it = store.recordings.channels[timeline.rows] <= channel
        lacking = Intervals.of(timeline.starts_s[lacks_it], timeline.ends_s[lacks_it])
        excused.append(searched[-1] | lacking)
    return reduce(Intervals.__and__, excused, Intervals.union(searched))
