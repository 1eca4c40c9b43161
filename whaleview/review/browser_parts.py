"""The parts of a session that show and edit recordings, and what each of them follows."""

from typing import Protocol

from whaleview.review.background_scoring import BackgroundScoring
from whaleview.review.blind_mode import BlindMode
from whaleview.review.box_measurements import BoxMeasurements
from whaleview.review.boxes import SiteBoxes
from whaleview.review.browser import Browser
from whaleview.review.browser_pages import BrowserPages
from whaleview.review.browser_paths import BrowserPaths
from whaleview.review.class_choice import ClassChoice
from whaleview.review.clip_context import ClipContext
from whaleview.review.detector_choice import DetectorChoice
from whaleview.review.editing import Editor
from whaleview.review.jobs import JobScope
from whaleview.review.loaded_models import LoadedModels
from whaleview.review.messages import Messages
from whaleview.review.options import Options
from whaleview.review.overview import Overview
from whaleview.review.paging import Paging
from whaleview.review.recall_pages import RecallPages
from whaleview.review.scan_job import BackgroundScan
from whaleview.review.selection_editing import SelectionEditor
from whaleview.review.sites import SiteChoice
from whaleview.review.store_writer import StoreWriter
from whaleview.review.visible import VisibleData
from whaleview.store.store import Store


class SharedParts(Protocol):
    """What these parts need of the session."""

    browser: Browser
    classes: ClassChoice
    detectors: DetectorChoice
    editor: Editor
    jobs: JobScope
    messages: Messages
    models: LoadedModels
    options: Options
    scan: BackgroundScan
    sites: SiteChoice
    visible: VisibleData
    writer: StoreWriter


class BrowserParts:
    def __init__(
        self, shared: SharedParts, store: Store, scoring: BackgroundScoring, blind_mode: BlindMode
    ) -> None:
        self._shared = shared
        browser, options, jobs = shared.browser, shared.options, shared.jobs
        self.overview = Overview(store, browser, shared.scan, jobs)
        self.boxes = SiteBoxes(store, browser, scoring, blind_mode, shared.editor)
        recall = RecallPages(store, browser, shared.sites, scoring, options, jobs)
        self.paging = Paging(store, browser, options, self.boxes, shared.writer, recall)
        self.pages = BrowserPages(store, browser, self.overview, jobs)
        self.paths = BrowserPaths(browser, self.pages, shared.models, options, jobs)
        self.selection = SelectionEditor(
            browser, self.pages, self.boxes, shared.classes, shared.messages
        )
        self.context = ClipContext(store, browser, options, jobs)
        self.box_measurements = BoxMeasurements(store, jobs)

    def connect(self) -> None:
        """Call this after the session's own handlers are connected, so that they run first."""
        shared = self._shared
        for signal in (
            shared.visible.labels_changed,
            shared.visible.scores_changed,
            shared.detectors.threshold_changed,
            shared.browser.timeline_changed,
            shared.browser.settings_changed,
        ):
            signal.connect(self.boxes.announce)
        recall = self.paging.recall
        for signal in (
            shared.classes.changed,
            shared.writer.contents_changed,
            shared.writer.settings_changed,
        ):
            signal.connect(self.paging.follow_store)
            signal.connect(recall.follow_choices)
        for signal in (shared.sites.changed, shared.detectors.changed, shared.models.changed):
            signal.connect(recall.follow_choices)
        shared.visible.labels_changed.connect(recall.follow_verdicts)
        shared.detectors.threshold_changed.connect(recall.follow_verdicts)
        self.paging.pages_changed.connect(recall.follow_verdicts)

    def follow_recordings(self) -> None:
        """Place the recordings again, as an import or a scan may have added some."""
        self._shared.browser.follow_store()
        self.overview.follow_store()
        self.context.follow_store()

    def forget_boxes(self) -> None:
        self.boxes.invalidate()
        self.box_measurements.invalidate()

    def reload_audio(self) -> None:
        self.context.reload()
        self.paths.reload()
        self.pages.reload()
