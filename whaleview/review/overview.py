"""The long-term average of the browser's site: loading it, and completing it in the background."""

from collections.abc import Mapping
from functools import partial

from psygnal import Signal

from whaleview.base.arrays import Array
from whaleview.base.intervals import Intervals
from whaleview.base.parallel import cores, leave_one_core_free
from whaleview.base.progress import Progress
from whaleview.overview.columns import column_s
from whaleview.overview.levels import OverviewLevels
from whaleview.overview.reading import summarise_batch
from whaleview.overview.site_summary import PieceBatch, SiteSummary, levels_to_come
from whaleview.review.browser import Browser
from whaleview.review.jobs import JobScope
from whaleview.review.overview_lanes import scanned_time
from whaleview.review.scan_job import BackgroundScan
from whaleview.store.season_schema import Recordings
from whaleview.store.site_timeline import SiteTimeline
from whaleview.store.view import StoreView

LOAD_JOB = "loading the overview"
SUMMARY_JOB = "summarising"
# About a second's work for one core. The next batch is chosen by where the view is by then.
BATCH_SAMPLES = 2**26
BATCH_PIECES = 256


class Overview:
    """Nothing is loaded or computed until the Recordings workspace has been shown."""

    changed = Signal()  # the levels, or how the summarising stands

    def __init__(
        self, store: StoreView, browser: Browser, scan: BackgroundScan, jobs: JobScope
    ) -> None:
        self._store = store
        self._browser = browser
        self._scan = scan
        self._jobs = jobs
        self._summary: SiteSummary | None = None
        self._loaded_for: tuple[object, ...] = ()
        self._recordings = Recordings()
        self._is_paused = False
        browser.shown_changed.connect(self.follow_store)
        browser.timeline_changed.connect(self.follow_store)
        browser.settings_changed.connect(self._follow_channels)
        scan.changed.connect(self._follow_scan)

    @property
    def finest_s(self) -> float:
        """The length of the shortest columns that `levels` can tell apart."""
        rates_hz = self._store.recordings.rate_hz[self._browser.timeline.rows]
        return column_s(int(rates_hz.max(initial=0)))

    @property
    def due_share(self) -> float:
        """The share of the site's audio that is known to be still without a summary."""
        return self._summary.due_share if self._summary else 0.0

    @property
    def is_paused(self) -> bool:
        return self._is_paused

    def levels(self, channel: int, start_s: float, end_s: float, columns: int) -> OverviewLevels:
        """Average one of the browser's channels over each of some equal parts of a span."""
        if self._summary is None or channel not in self._summary.channels:
            return levels_to_come(self._browser.timeline, start_s, end_s, columns)
        return self._summary.levels(channel, start_s, end_s, columns)

    def scanned_time(self) -> Intervals:
        """Return the times that detectors have searched for the chosen class."""
        return scanned_time(self._store, self._browser.timeline, self._browser.channels)

    def set_paused(self, is_paused: bool) -> None:
        """Stop summarising, or carry on. What has been done is kept."""
        self._is_paused = is_paused
        self._go_on()
        self.changed.emit()

    def follow_store(self) -> None:
        """Load the summary again, if the recordings have changed or a scan may have added to it."""
        browser = self._browser
        if self._summary and self._summary.timeline is not browser.timeline:
            self._drop_summary()
        is_current = self._loaded_for == (browser.timeline, browser.channels)
        if self._scan.is_running or not self._store.recordings.equals(self._recordings):
            is_current = False
        if is_current:
            return
        self._loaded_for = ()
        self._jobs.drop(SUMMARY_JOB)
        self._jobs.drop(LOAD_JOB)
        if browser.is_shown:
            self._loaded_for = browser.timeline, browser.channels
            self._recordings = self._store.recordings.snapshot()
            work = partial(_load, self._recordings, browser.timeline, browser.channels)
            self._jobs.start(LOAD_JOB, work, self._adopt)

    def _follow_channels(self) -> None:
        if self._loaded_for[1:] != (self._browser.channels,):
            self.follow_store()

    def _follow_scan(self) -> None:
        self._loaded_for = ()
        self.follow_store()

    def _drop_summary(self) -> None:
        self._summary = None
        self.changed.emit()

    def _adopt(self, summary: SiteSummary) -> None:
        self._summary = summary
        self._go_on()
        self.changed.emit()

    def _go_on(self) -> None:
        """Start on the next batch. A scan summarises what it reads, and needs every core."""
        self._jobs.drop(SUMMARY_JOB)
        summary = self._summary
        is_loaded = self._loaded_for and not self._jobs.is_running(LOAD_JOB)
        if summary is None or not is_loaded or self._is_paused or self._scan.is_running:
            return
        middle_s = (self._browser.start_s + self._browser.end_s) / 2
        workers = max(1, cores() - 1)
        batch = summary.nearest_due(middle_s, BATCH_SAMPLES * workers, BATCH_PIECES)
        if batch is None:
            return

        def take(columns: Mapping[int, Array]) -> None:
            summary.put(batch, columns)
            self._go_on()
            self.changed.emit()

        work = partial(_summarise, self._store.snapshot(), batch)
        self._jobs.start(SUMMARY_JOB, work, take)


def _load(
    recordings: Recordings, timeline: SiteTimeline, channels: tuple[int, ...], progress: Progress
) -> SiteSummary:
    summary = SiteSummary(recordings, timeline, channels, progress)
    # The first picture imports a library, which the window is not to wait for.
    summary.levels(channels[0], 0.0, 1.0, 1)
    return summary


def _summarise(store: StoreView, batch: PieceBatch, progress: Progress) -> Mapping[int, Array]:
    leave_one_core_free()
    return summarise_batch(store, batch, progress)
