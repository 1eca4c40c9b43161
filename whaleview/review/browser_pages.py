"""The picture of the browser's page. The next page's is made before it is asked for."""

import math
import time
from dataclasses import replace

import numpy as np
from psygnal import Signal

from whaleview.inspection.site_audio import SiteAudio
from whaleview.review.browser import Browser, SeenPage
from whaleview.review.jobs import JobScope
from whaleview.review.overview import Overview
from whaleview.review.pages import Page, PagePicture, picture_from_audio, picture_from_average
from whaleview.review.result_cache import ResultCache
from whaleview.store.view import StoreView

# A page with more samples than this takes over a twentieth of a second, so the long-term average
# is shown meanwhile.
QUICK_SAMPLES = 2_000_000
SAMPLES_FOR_OPENING = 20_000  # that could be read in the time that a file takes to open
MAX_AVERAGE_COLUMNS = 4000


class BrowserPages:
    """It does nothing while the Recordings workspace is not on screen."""

    changed = Signal()

    def __init__(
        self, store: StoreView, browser: Browser, overview: Overview, jobs: JobScope
    ) -> None:
        self._store = store
        self._browser = browser
        self._overview = overview
        self._pictures = ResultCache(jobs, "drawing a page", picture_from_audio)
        self._audio = SiteAudio.of(store, browser.timeline)
        self._width_px = 1000
        self._height_px = 0.0
        self._direction = 1
        self._average: PagePicture | None = None
        self._shown: tuple[Page, float] | None = None  # and since when
        self._pictures.arrived.connect(self._follow_picture)
        browser.timeline_changed.connect(self.reload)
        for signal in (browser.moved, browser.settings_changed, browser.shown_changed):
            signal.connect(self._follow_browser)
        overview.changed.connect(self._follow_overview)

    @property
    def page(self) -> Page:
        return self._page_from(self._browser.start_s)

    @property
    def page_ahead(self) -> Page | None:
        """The page that another turn in the last direction would show."""
        start_s = self._browser.page_start_s(self._direction)
        return None if start_s is None else self._page_from(max(start_s, 0.0))

    @property
    def file_name_at_start(self) -> str:
        """The name of the page's first file."""
        timeline = self._browser.timeline
        rows = timeline.rows[timeline.between(self._browser.start_s, math.inf)]
        return self._audio.file_name(int(rows[0])) if len(rows) else ""

    @property
    def is_final(self) -> bool:
        """Whether `picture` is the one that this page will keep."""
        page = self.page.as_one_row
        return self._pictures.get(page) is not None or not self._needs_audio(page)

    @property
    def picture(self) -> PagePicture | None:
        """The page's picture or, until that is ready, the best that there is of its span."""
        page = self.page.as_one_row
        if picture := self._pictures.get(page):
            return picture
        if self._is_slow(page):
            return self._from_average(page)
        return next((one for one in self._pictures.latest if _overlaps(one, page)), None)

    def set_width(self, width_px: int) -> None:
        if width_px != self._width_px:
            self._width_px = width_px
            self._follow_browser()

    def prefetch(self) -> None:
        """Start on the page ahead. Call this once the present one has been painted."""
        page = self.page.as_one_row
        ahead = self.page_ahead
        if self._browser.is_shown and ahead and not self._is_slow(page):
            self._pictures.want([page, ahead.as_one_row], self._is_slow(ahead.as_one_row))

    def note_painted(self, height_px: float) -> None:
        """Start the clock of how long the page has been on screen, if it was drawn from audio."""
        self._height_px = height_px
        page = self.page.as_one_row
        if self._pictures.get(page) and not (self._shown and self._shown[0] == page):
            self._shown = page, time.monotonic()

    def turn(self, direction: int) -> None:
        self._direction = direction
        self._browser.turn_page(direction, self._seen_page())

    def reload(self) -> None:
        """Forget every picture, because the files may have changed or moved."""
        self._audio = SiteAudio.of(self._store, self._browser.timeline)
        self._pictures.clear()
        self._average = None
        self._follow_browser()

    def _page_from(self, start_s: float) -> Page:
        """Return a page, with no strip for a channel that only files elsewhere have."""
        browser = self._browser
        page = Page(
            self._audio, start_s, browser.row_s, browser.channels, browser.settings, self._width_px
        )
        if len(page.channels) == 1:
            return page
        timeline = browser.timeline
        counts = self._store.recordings.channels[
            timeline.rows[timeline.between(start_s, page.end_s)]
        ]
        # A count of 0 is not known yet.
        most = counts.max() if len(counts) and counts.all() else math.inf
        present = tuple(channel for channel in page.channels if channel < most)
        return replace(page, channels=present or page.channels)

    def _seen_page(self) -> SeenPage | None:
        page = self.page
        picture = self._pictures.get(page.as_one_row)
        if picture is None or self._shown is None or self._shown[0] != page.as_one_row:
            return None
        return SeenPage(
            timeline=page.audio.timeline,
            start_s=page.start_s,
            end_s=page.end_s,
            channels=page.channels,
            low_hz=page.settings.bottom_hz,
            high_hz=page.settings.high_hz,
            pixel_s=page.pixel_s,
            height_px=self._height_px,
            shown_s=time.monotonic() - self._shown[1],
            blanks=tuple((one.channel, one.start_s, one.end_s) for one in picture.blanks),
        )

    def _follow_browser(self) -> None:
        page = self.page.as_one_row
        is_shown = self._browser.is_shown
        if self._shown and not (is_shown and self._shown[0] == page):
            self._shown = None
        is_wanted = is_shown and self._needs_audio(page)
        self._pictures.want([page] if is_wanted else [], is_wanted and self._is_slow(page))
        if is_shown:
            self.changed.emit()

    def _follow_picture(self, page: Page) -> None:
        # Another page's picture is news only while it has to stand in for this one's.
        if page == self.page.as_one_row or not self.is_final:
            self.changed.emit()

    def _follow_overview(self) -> None:
        self._average = None
        page = self.page.as_one_row
        if self._browser.is_shown and self._is_slow(page) and not self._pictures.get(page):
            self.changed.emit()

    def _from_average(self, page: Page) -> PagePicture:
        if self._average is None or self._average.page != page:
            wanted = int(page.span_s / self._overview.finest_s)
            columns = max(2, min(page.width_px, wanted, MAX_AVERAGE_COLUMNS))
            levels = {
                channel: self._overview.levels(channel, page.start_s, page.end_s, columns)
                for channel in page.channels
            }
            self._average = picture_from_average(page, levels)
        return self._average

    def _needs_audio(self, page: Page) -> bool:
        """Whether the long-term average is too coarse for the page."""
        return not self._is_slow(page) or 2 * page.pixel_s < self._overview.finest_s

    def _is_slow(self, page: Page) -> bool:
        timeline = page.audio.timeline
        start_s, end_s = page.start_s - page.margin_s, page.end_s + page.margin_s
        positions = timeline.between(start_s, end_s)
        file_count = positions.stop - positions.start
        if file_count * SAMPLES_FOR_OPENING > QUICK_SAMPLES:
            return True
        lengths_s = np.minimum(timeline.ends_s[positions], end_s)
        lengths_s -= np.maximum(timeline.starts_s[positions], start_s)
        recordings = self._store.recordings
        rows = timeline.rows[positions]
        samples = lengths_s @ (recordings.rate_hz[rows] * recordings.channels[rows].astype(float))
        return bool(samples * len(page.channels) + file_count * SAMPLES_FOR_OPENING > QUICK_SAMPLES)


def _overlaps(picture: PagePicture, page: Page) -> bool:
    drawn = picture.page
    is_alike = (drawn.channels, drawn.settings) == (page.channels, page.settings)
    overlap_s = min(picture.end_s, page.end_s) - max(picture.start_s, page.start_s)
    return is_alike and overlap_s > page.span_s / 4
