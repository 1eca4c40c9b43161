"""Find a site's boxes by time. An edit updates the index, since making it takes too long."""

import numpy as np

from whaleview.base.arrays import Floats, Ints, Mask
from whaleview.store.clip_classes import MainClasses, main_classes
from whaleview.store.site_timeline import SiteTimeline
from whaleview.store.view import StoreView

# A search looks this far back for boxes that reach into its span. Longer boxes are kept apart.
LONGEST_SORTED_S = 30.0


class BoxIndex:
    """It holds until the class, the timeline or anything but the store's events changes."""

    def __init__(self, store: StoreView, timeline: SiteTimeline) -> None:
        self._store = store
        self.timeline = timeline
        self._event_count = len(store.events)
        self.classes: MainClasses = main_classes(store, np.arange(len(store)))  # by row
        rows, starts_s, ends_s = placed_boxes(store, timeline, np.arange(len(store)))
        is_long = ends_s - starts_s > LONGEST_SORTED_S
        self._rows = rows[~is_long]
        self._starts_s = starts_s[~is_long]
        self._ends_s = ends_s[~is_long]  # -inf once the box has been edited
        self._position_of = np.full(len(store), -1)
        self._position_of[self._rows] = np.arange(len(self._rows))
        self._others = rows[is_long], starts_s[is_long], ends_s[is_long]  # and the edited ones

    def between(self, start_s: float, end_s: float) -> tuple[Ints, Floats, Floats]:
        """Return the rows, starts and ends of the boxes that touch a span, in order of start."""
        self._follow_events()
        first = np.searchsorted(self._starts_s, start_s - LONGEST_SORTED_S)
        part = slice(first, np.searchsorted(self._starts_s, end_s, "right"))
        ends_s = self._ends_s[part]
        reaches: Mask = (ends_s >= start_s) & (ends_s > -np.inf)
        found = self._rows[part][reaches], self._starts_s[part][reaches], ends_s[reaches]
        _, starts_s, ends_s = self._others
        is_inside = (starts_s <= end_s) & (ends_s >= start_s)
        if not is_inside.any():
            return found
        positions = np.searchsorted(found[1], starts_s[is_inside], "right")
        rows, starts_s, ends_s = (
            np.insert(column, positions, others[is_inside])
            for column, others in zip(found, self._others, strict=True)
        )
        return rows, starts_s, ends_s

    def forget(self, rows: Ints) -> None:
        """Look at these ascending rows again."""
        store = self._store
        self.classes.extend(MainClasses(len(store) - len(self.classes)))
        for name, values in main_classes(store, rows).arrays().items():
            self.classes.put(name, rows, values)
        positions = self._position_of[rows[rows < len(self._position_of)]]
        self._ends_s[positions[positions >= 0]] = -np.inf
        is_kept = ~np.isin(self._others[0], rows)
        all_rows, starts_s, ends_s = (
            np.append(old[is_kept], new)
            for old, new in zip(self._others, placed_boxes(store, self.timeline, rows), strict=True)
        )
        order = np.argsort(starts_s, kind="stable")
        self._others = all_rows[order], starts_s[order], ends_s[order]

    def _follow_events(self) -> None:
        events = self._store.events
        if len(events) > self._event_count:
            rows = np.unique(events.clip[self._event_count :])
            self._event_count = len(events)
            self.forget(rows)


def placed_boxes(
    store: StoreView, timeline: SiteTimeline, rows: Ints
) -> tuple[Ints, Floats, Floats]:
    """Return those of these rows that are boxes at the site, with starts and ends, in order."""
    clips = store.clips
    file_starts_s = timeline.start_of(clips.recording[rows])
    is_box = np.isfinite(file_starts_s) & (clips.whole_file[rows] == 0)
    is_box &= clips.are_exported(rows)
    rows = rows[is_box]
    starts_s = file_starts_s[is_box] + clips.start[rows]
    ends_s = np.fmax(starts_s, file_starts_s[is_box] + clips.end[rows])
    order = np.argsort(starts_s, kind="stable")
    return rows[order], starts_s[order], ends_s[order]
