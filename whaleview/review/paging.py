"""Paging by hand that is recorded: as effort, or as a random sample for the detector's recall."""

from dataclasses import replace
from functools import reduce

import numpy as np
from psygnal import Signal

from whaleview.base.arrays import Mask
from whaleview.base.errors import WhaleviewError, require
from whaleview.base.intervals import Intervals
from whaleview.base.report import counted
from whaleview.review.browser import Browser, SeenPage
from whaleview.review.options import Options
from whaleview.review.page_rules import NOT_DRAWN, searched_audio, view_fault
from whaleview.review.recall_pages import MARGIN, RecallPages
from whaleview.review.shown_boxes import ShownBoxes
from whaleview.review.store_writer import StoreWriter
from whaleview.store.neighbours import ROUNDING_S
from whaleview.store.paged_audio import standing_pages, withdrawal_of
from whaleview.store.season_schema import PagePurpose, Pages
from whaleview.store.store import Store

# Less than this is rounding, as it is for presence.
SLIVER_S = 0.05
# Of a row, as between random pages, so that a call on a page's edge is whole on one of the two.
EFFORT_OVERLAP = 2 * MARGIN
UNSAVED_SELECTION = "The selection is not saved. Give it a verdict, or clear it with Esc."


class Paging:
    """Each page is in the journal before the next is shown. It starts turned off in every store."""

    changed = Signal()  # anything that the bar shows
    pages_changed = Signal()  # some were recorded or withdrawn

    def __init__(
        self,
        store: Store,
        browser: Browser,
        options: Options,
        boxes: ShownBoxes,
        writer: StoreWriter,
        recall: RecallPages,
    ) -> None:
        self._store = store
        self._browser = browser
        self._options = options
        self._boxes = boxes
        self._writer = writer
        self.recall = recall
        self._mode: PagePurpose | None = None
        self._notice = ""
        self._paged: dict[int, Intervals] | None = None  # by channel, on the browser's timeline
        self._lacking_by_channel: dict[int, Intervals] = {}
        self._audio = Intervals()  # of that timeline, in the effort
        self._last_recorded: tuple[float, float, tuple[int, ...]] | None = None
        browser.guide_turns(self._guide_turn)
        browser.page_turned.connect(self._record_effort)
        browser.timeline_changed.connect(self.follow_store)
        browser.settings_changed.connect(self.changed)
        browser.selection_changed.connect(self._follow_selection)
        recall.changed.connect(self.changed)

    @property
    def mode(self) -> PagePurpose | None:
        return self._mode

    @property
    def notice(self) -> str:
        """Why the last page did not count, or else an empty text."""
        return self._notice

    @property
    def progress_s(self) -> tuple[float, float]:
        """The site's audio that has been paged through on all the channels shown, and all of it."""
        paged = self.paged() & self._audio
        total_s = np.sum(self._audio.ends - self._audio.starts)
        return float(np.sum(paged.ends - paged.starts)), float(total_s)

    def paged(self) -> Intervals:
        """Return the times on the browser's timeline that are effort, on all the channels shown."""
        if self._paged is None:
            self._paged = {}
            self._lacking_by_channel = {}
            timeline = self._browser.timeline
            in_effort = self._store.recordings.left_out[timeline.rows] == 0
            self._audio = Intervals.of(timeline.starts_s[in_effort], timeline.ends_s[in_effort])
            pages = self._store.pages
            is_counted = standing_pages(self._store, PagePurpose.EFFORT, self._store.class_name)
            self._add_paged(pages.take(is_counted & (pages.outdated == 0)))
        channels = self._browser.channels
        paged = [self._paged.get(channel, Intervals()) for channel in channels]
        # A recording that lacks some of the channels needs only the others.
        excused = map(Intervals.__or__, paged, map(self._lacking, channels))
        return reduce(Intervals.__and__, excused, Intervals.union(paged))

    def set_mode(self, mode: PagePurpose | None) -> None:
        """Record turned pages as effort, or go through the random sample, or do neither."""
        if mode is self._mode:
            return
        try:
            if mode:
                self._writer.require_writable()
                require(len(self._store.recordings), "There are no recordings to page through.")
            if mode is PagePurpose.RECALL:
                self.recall.start()
            else:
                self.recall.stop()
            self._mode = mode
            self._browser.page_overlap = EFFORT_OVERLAP if mode is PagePurpose.EFFORT else 0.0
            self._notice = ""
        finally:
            self.changed.emit()

    def go_to_unpaged(self) -> None:
        """Show the next audio that has not been paged through or, with none, the site's first."""
        browser = self._browser
        paged = self.paged()
        left = (self._audio - paged).longer_than(SLIVER_S)
        require(len(left), "All of this site's audio has been paged through.")
        later = left.starts[left.starts > browser.start_s + browser.overlap_s + ROUNDING_S]
        start_s = browser.start_of_page_from(float(later[0] if len(later) else left.starts[0]))
        browser.show(start_s, browser.span_s)
        self._tell("")

    def withdraw_last(self) -> None:
        """Withdraw the reviewer's latest page of this mode, and show it again."""
        pages = self._store.pages
        own = np.flatnonzero(self._own_pages())
        require(len(own), "You have no page to take back.")
        is_last = pages.action == pages.action[own[pages.time[own].argmax()]]
        first = int(np.flatnonzero(is_last)[0])
        recording, start_s = pages.recording[first : first + 1], float(pages.start[first])
        self._withdraw(is_last)
        if self._mode is PagePurpose.RECALL:
            self.recall.go_on()
            return
        browser = self._browser
        browser.open_site(self._store.recordings.deployment[int(recording[0])])
        browser.show(float(browser.timeline.start_of(recording)[0]) + start_s, browser.span_s)

    def pages_in_view(self) -> int:
        """Count the pages that `withdraw_in_view` would withdraw."""
        return len(np.unique(self._store.pages.action[self._own_pages_in_view()]))

    def withdraw_in_view(self) -> str:
        """Withdraw each of the reviewer's pages that reaches into the view, and say how many."""
        count = self.pages_in_view()
        require(count, "None of your pages is in view.")
        self._withdraw(self._own_pages_in_view())
        return f"Withdrew {counted(count, 'page')}"

    def follow_store(self) -> None:
        """Take note that the recordings, the pages or the class may have changed."""
        self._paged = None
        self._last_recorded = None
        self.changed.emit()

    def _follow_selection(self) -> None:
        if self._notice == UNSAVED_SELECTION and not self._browser.selection:
            self._tell("")

    def _guide_turn(self, direction: int, seen: SeenPage | None) -> bool:
        # A call that was dragged around, and given no verdict, would leave its page looking empty.
        if self._mode and direction > 0 and self._browser.selection:
            self._tell(UNSAVED_SELECTION)
            return True
        if self._mode is PagePurpose.EFFORT and direction > 0 and seen is None:
            self._tell(f"The last page did not count: {NOT_DRAWN}.")
        if self._mode is not PagePurpose.RECALL:
            return False
        if direction > 0 and self.recall.is_page_open:
            self._finish_random_page(seen)
            return True
        self._tell("")
        if direction > 0:
            self.recall.go_on()
        else:
            self.recall.go_back()
        return True

    def _record_effort(self, seen: SeenPage) -> None:
        if self._mode is not PagePurpose.EFFORT:
            return
        sound_class = self._store.classes.require(self._store.class_name)
        if fault := view_fault(self._store, seen, self._browser.settings, sound_class):
            self._tell(f"The last page did not count: {fault}.")
            return
        if self._options.values.is_blind and self._shows_waiting_box(seen):
            self._tell("The last page did not count: in blind mode, a box on it has no verdict.")
            return
        searched = searched_audio(self._store, seen, sound_class, PagePurpose.EFFORT)
        # The last page stays on screen, however often it is turned.
        view = (seen.start_s, seen.end_s, seen.channels)
        if len(searched.stretches) and view != self._last_recorded:
            self._record(searched.stretches)
            self._last_recorded = view
            self._add_paged(searched.stretches)
        verdict = "counted only in part" if len(searched.stretches) else "did not count"
        self._tell(searched.fault and f"The last page {verdict}: {searched.fault}.")

    def _finish_random_page(self, seen: SeenPage | None) -> None:
        page = self.recall.page_place()
        browser = self._browser
        is_in_view = (
            browser.timeline.name == page.site
            and browser.start_s <= page.start_s + ROUNDING_S
            and browser.end_s >= page.end_s - ROUNDING_S
            and set(page.channels) <= set(browser.channels)
        )
        if not is_in_view:
            self.recall.show_page()
            self._tell("Here is the whole page again. Turn it once every call has a box.")
            return
        sound_class = self._store.classes.require(self._store.class_name)
        fault = view_fault(self._store, seen, browser.settings, sound_class) if seen else NOT_DRAWN
        if fault or not seen:
            self._tell(f"This page is not finished: {fault}.")
            return
        if self._has_box_without_verdict(page.start_s, page.end_s):
            self._tell("This page is not finished: a box on it has no verdict.")
            return
        within = replace(seen, start_s=page.start_s, end_s=page.end_s, channels=page.channels)
        searched = searched_audio(self._store, within, sound_class, PagePurpose.RECALL)
        if searched.fault:
            advice = "If it is lost, leave its recording out in Recordings > Deployments."
            self._tell(f"This page is not finished: {searched.fault}. {advice}")
            return
        self._record(searched.stretches)
        self._tell("")
        self.recall.go_on()

    def _shows_waiting_box(self, seen: SeenPage) -> bool:
        """In blind mode that may be another class's, or a no, which would not block an absence."""
        boxes = self._boxes.between(seen.start_s, seen.end_s)
        is_of_class = boxes.class_index == boxes.class_names.index(self._store.class_name)
        return bool(np.any(is_of_class & ~boxes.is_verdict))

    def _has_box_without_verdict(self, start_s: float, end_s: float) -> bool:
        boxes = self._boxes.between(start_s, end_s)
        is_of_class = boxes.class_index == boxes.class_names.index(self._store.class_name)
        rows = boxes.rows[is_of_class]
        # Blind mode shows another class's box as one of this class.
        is_other = reduce(np.logical_or, self._store.other_yeses(rows).values(), rows < 0)
        return bool(np.any(~self._store.reviewed[rows] & ~is_other))

    def _record(self, pages: Pages) -> None:
        try:
            self._store.record_pages(pages, self._options.values.reviewer)
        except WhaleviewError:
            self._tell("The last page did not count: it could not be saved.")
            raise
        self.pages_changed.emit()

    def _withdraw(self, chosen: Mask) -> None:
        self._record(withdrawal_of(self._store.pages, chosen))
        self._notice = ""
        self.follow_store()

    def _own_pages(self) -> Mask:
        store = self._store
        is_standing = standing_pages(store, self._mode or PagePurpose.EFFORT, store.class_name)
        return is_standing & store.pages.reviewer.equals(self._options.values.reviewer)

    def _own_pages_in_view(self) -> Mask:
        pages = self._store.pages
        browser = self._browser
        offsets_s = browser.timeline.start_of(pages.recording)
        # A neighbour that only overlaps the page in view is not withdrawn with it.
        edge_s = browser.page_overlap * min(browser.row_s, browser.settings.row_s) + ROUNDING_S
        is_in_view = offsets_s + pages.end > browser.start_s + edge_s
        is_in_view &= offsets_s + pages.start < browser.end_s - edge_s
        return np.asarray(is_in_view & self._own_pages())

    def _lacking(self, channel: int) -> Intervals:
        if channel not in self._lacking_by_channel:
            timeline = self._browser.timeline
            lacks_it = self._store.recordings.channels[timeline.rows] <= channel
            times = Intervals.of(timeline.starts_s[lacks_it], timeline.ends_s[lacks_it])
            self._lacking_by_channel[channel] = times
        return self._lacking_by_channel[channel]

    def _add_paged(self, pages: Pages) -> None:
        if self._paged is None:
            return
        offsets_s = self._browser.timeline.start_of(pages.recording)
        for channel in np.unique(pages.channel).tolist():
            earlier = self._paged.get(channel, Intervals())
            rows = pages.channel == channel
            self._paged[channel] = Intervals.of(
                np.append(earlier.starts, (offsets_s + pages.start)[rows]),
                np.append(earlier.ends, (offsets_s + pages.end)[rows]),
                max_gap=ROUNDING_S,
            )

    def _tell(self, notice: str) -> None:
        self._notice = notice
        self.changed.emit()
