"""Going through the random sample of pages, with the detector hidden."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from psygnal import Signal

from whaleview.base.errors import WhaleviewError
from whaleview.base.progress import Progress
from whaleview.detection.detector_scores import DetectorScores
from whaleview.evaluation.page_sample import PageSample, page_length_s
from whaleview.evaluation.recall import RecallEstimate, estimate_recall, require_pages, sample_for
from whaleview.review.background_scoring import BackgroundScoring
from whaleview.review.browser import Browser
from whaleview.review.jobs import JobScope
from whaleview.review.options import Options
from whaleview.review.sites import SiteChoice
from whaleview.store.view import StoreView

SAMPLE_JOB = "ordering the random pages"
ESTIMATE_JOB = "estimating the recall"
# This share of a page's length is shown on each side too, so that a call on its edge is whole.
MARGIN = 1 / 30


@dataclass(frozen=True)
class PagePlace:
    """Where a page of the sample is, on its site's timeline."""

    site: str
    start_s: float
    end_s: float
    channels: tuple[int, ...]


class RecallPages:
    """The sample is for the chosen class, detector and site, and follows each."""

    changed = Signal()

    def __init__(
        self,
        store: StoreView,
        browser: Browser,
        sites: SiteChoice,
        scoring: BackgroundScoring,
        options: Options,
        jobs: JobScope,
    ) -> None:
        self._store = store
        self._browser = browser
        self._sites = sites
        self._scoring = scoring
        self._options = options
        self._jobs = jobs
        self._is_on = False
        self._sample: PageSample | None = None
        self._page: int | None = None
        self._shown: tuple[int, float] | None = None  # the recording and start of the last page
        self._estimate: RecallEstimate | None = None
        self._problem = ""

    @property
    def problem(self) -> str:
        """Why there is no sample, if there can be none."""
        return self._problem

    @property
    def is_ready(self) -> bool:
        return self._sample is not None

    @property
    def page_number(self) -> int | None:
        """The place of the present page in the order, from 1. None once all are finished."""
        return None if self._page is None else self._page + 1

    @property
    def is_page_open(self) -> bool:
        """Whether the present page is still to be finished."""
        if self._sample is None or self._page is None:
            return False
        return not self._sample.finished(self._store)[self._page]

    @property
    def estimate(self) -> RecallEstimate | None:
        """None while it is being computed, and in blind mode."""
        return None if self._options.values.is_blind else self._estimate

    def start(self) -> None:
        page_length_s(self._store)  # which refuses a class with no band
        self._is_on = True
        self._shown = None
        self._browser.hide_detector(True)
        self.follow_choices()

    def stop(self) -> None:
        if self._is_on:
            self._is_on = False
            self._forget()
            self._browser.show_channels(())
            self._browser.hide_detector(False)

    def follow_choices(self) -> None:
        """Order the pages again, as the class, detector, site or recordings have changed."""
        if not self._is_on:
            return
        self._forget()
        work = partial(_ordered, self._scoring.snapshot().detector, self._sites.name)
        self._jobs.start(SAMPLE_JOB, work, self._take_sample, on_error=self._fail)
        self.changed.emit()

    def follow_verdicts(self) -> None:
        """Estimate the recall again, as the boxes, the pages or the threshold have changed."""
        sample = self._sample
        if sample is None:
            return
        snapshot = self._scoring.snapshot()
        site = self._sites.name
        self._jobs.start(
            ESTIMATE_JOB,
            lambda _: estimate_recall(snapshot.detector, snapshot.chosen_threshold, site, sample),
            self._take_estimate,
        )

    def go_on(self) -> None:
        """Show the first page that is not finished."""
        if self._sample is not None:
            self._page = self._first_open_page(self._sample)
            self.show_page()

    def go_back(self) -> None:
        """Show the page before, to look at it again."""
        if self._sample is not None:
            self._page = max(0, (len(self._sample) if self._page is None else self._page) - 1)
            self.show_page()

    def page_place(self) -> PagePlace:
        sample, page = self._sample, self._page
        assert sample is not None and page is not None
        recording = sample.recording[page : page + 1]
        site = self._store.recordings.deployment[int(recording[0])]
        timeline = self._browser.timeline
        if timeline.name != site:
            timeline = self._browser.timelines.of(site)
        offset_s = float(timeline.start_of(recording)[0])
        start_s, end_s = float(sample.start_s[page]), float(sample.end_s[page])
        return PagePlace(site, offset_s + start_s, offset_s + end_s, sample.channels(page))

    def show_page(self) -> None:
        if self._sample is not None and self._page is not None:
            self._shown = self._identity(self._sample, self._page)
            place = self.page_place()
            browser = self._browser
            browser.open_site(place.site)
            browser.select(None)
            if browser.channels != place.channels:
                browser.show_channels(place.channels)
            margin_s = MARGIN * (place.end_s - place.start_s)
            browser.show(place.start_s - margin_s, place.end_s - place.start_s + 2 * margin_s)
        self.changed.emit()

    def _take_sample(self, sample: PageSample) -> None:
        self._sample = sample
        self._page = self._first_open_page(sample)
        # A change to the store that leaves the page as it is must not undo the reviewer's zoom.
        if self._page is None or self._identity(sample, self._page) != self._shown:
            self.show_page()
        self.follow_verdicts()
        self.changed.emit()

    def _take_estimate(self, estimate: RecallEstimate) -> None:
        self._estimate = estimate
        self.changed.emit()

    def _fail(self, error: Exception) -> None:
        if not isinstance(error, WhaleviewError):
            raise error
        self._problem = str(error)
        self.changed.emit()

    def _forget(self) -> None:
        self._jobs.drop(SAMPLE_JOB)
        self._jobs.drop(ESTIMATE_JOB)
        self._sample = None
        self._page = None
        self._estimate = None
        self._problem = ""

    def _first_open_page(self, sample: PageSample) -> int | None:
        open_pages = np.flatnonzero(~sample.finished(self._store))
        return int(open_pages[0]) if len(open_pages) else None

    @staticmethod
    def _identity(sample: PageSample, page: int) -> tuple[int, float]:
        return int(sample.recording[page]), float(sample.start_s[page])


def _ordered(detector: DetectorScores, site: str, _: Progress) -> PageSample:
    sample = sample_for(detector, site)
    require_pages(sample, detector, site)
    return sample
