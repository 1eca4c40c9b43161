"""One reviewer at work on one store."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from psygnal import Signal

from whaleview.base.arrays import Ints
from whaleview.base.errors import WhaleviewError
from whaleview.base.report import Report
from whaleview.detection.detector_names import classes_of, find_detector
from whaleview.detection.model_arguments import other_band_hz
from whaleview.models.classifier import Classifier
from whaleview.review.background_scoring import SCORING_JOB, BackgroundScoring
from whaleview.review.blind_mode import BlindMode
from whaleview.review.browser import Browser
from whaleview.review.browser_parts import BrowserParts
from whaleview.review.browser_settings import BrowserSettings
from whaleview.review.calls_for_day import CallsForDay
from whaleview.review.class_choice import ClassChoice
from whaleview.review.clip_places import ClipPlacing
from whaleview.review.clip_queue import CUSTOM, ClipQueue
from whaleview.review.current_clip import CurrentClip
from whaleview.review.detector_choice import ACTIVE_MODEL, DetectorChoice
from whaleview.review.editing import Editor
from whaleview.review.import_undo import ImportUndo
from whaleview.review.jobs import JobRunner, JobScope
from whaleview.review.key_names import key_name
from whaleview.review.loaded_models import LoadedModels
from whaleview.review.messages import Message, Messages, Topic
from whaleview.review.notes import NoteDrafts
from whaleview.review.options import Options, OptionValues
from whaleview.review.overview import SUMMARY_JOB
from whaleview.review.paged_files import PagedFiles
from whaleview.review.position import PositionKeeper, saved_class, saved_detectors
from whaleview.review.queues import ALL, DAYS
from whaleview.review.recording_check import RecordingCheck
from whaleview.review.saved_page import SavedPage, restore_page, save_page
from whaleview.review.scan_job import BackgroundScan
from whaleview.review.scan_request import ScanRequest
from whaleview.review.sites import SiteChoice
from whaleview.review.store_model import StoreModel
from whaleview.review.store_summary import StoreSummary
from whaleview.review.store_writer import StoreWriter
from whaleview.review.teaching import Teaching
from whaleview.review.tiles import TileLoader
from whaleview.review.undo import UndoStack
from whaleview.review.visible import VisibleData
from whaleview.store.reverting import REMOVED, ImportStep
from whaleview.store.store import Store
from whaleview.store.view import StoreView


class Session:
    """Joins the parts of a review, and passes each change on to the parts that depend on it.

    A session has one store for life. Opening another store makes a new session and new views, so
    nothing that was computed for one store can be shown for another.
    """

    scoring_due = Signal()  # `start_scoring` should be called soon
    audio_problems_found = Signal(list)  # an error for each clip that cannot be read
    closing = Signal()

    def __init__(
        self,
        store: Store,
        models: Sequence[Classifier],
        options: OptionValues,
        runner: JobRunner,
        messages: Messages,
        class_name: str | None = None,
        store_model: Classifier | None = None,
        taught: Mapping[str, Classifier] | None = None,
    ) -> None:
        """With no `class_name`, it starts on the class that the reviewer chose last.

        `store_model` is the adapted model that the store remembers, and `taught` are its classes'.
        """
        self._store = store
        store.select_class(class_name or saved_class(store))
        self.messages = messages
        self._unlisted_boxes: set[int] = set()
        self.jobs = JobScope(runner)
        self.store = StoreSummary(store)
        self.options = Options(options)
        self.models = LoadedModels(models)
        self.detectors = DetectorChoice(store, self.models, saved_detectors(store))
        self.writer = StoreWriter(store, self.jobs, messages)
        self.scan = BackgroundScan(store, self.jobs, self.writer, messages)
        self.store_model = StoreModel(self.store, self.models, self.writer)
        if store_model:
            self.store_model.use(store_model)
        for name, model in (taught or {}).items():
            self.models.set_taught(name, model, is_active=name == store.class_name)
        if store_model or taught:
            self.detectors.follow_store()
        self._scoring = BackgroundScoring(store, self.models, self.detectors, self.jobs)
        self._current = CurrentClip(store, self.models, self.options, self._scoring, self.jobs)
        self._tiles = TileLoader(store, self.models, self.options, self.jobs)
        blind_mode = BlindMode(store, self.options)
        self.sites = SiteChoice(store)
        self.classes = ClassChoice(store, self.models, self.options, self.writer)
        self.browser = Browser(store, self.sites, self.models)
        self.recording_check = RecordingCheck(store, self.jobs, self.writer, messages)
        self.calls_for_day = CallsForDay(store, self.writer)
        self.places = ClipPlacing(store, self.jobs)
        self.queue = ClipQueue(
            store,
            self._scoring,
            self.options,
            self.sites,
            self.calls_for_day,
            self.places,
        )
        self.visible = VisibleData(
            store,
            self._scoring,
            self.detectors,
            self._current,
            self._tiles,
            self.queue,
            self.options,
            blind_mode,
            self.places,
            self.models,
        )
        self.history = UndoStack(store)
        self.editor = Editor(
            store,
            self.queue,
            self.classes,
            self._scoring,
            self.visible,
            self.options,
            blind_mode,
            self.history,
            self.browser,
        )
        self._browsing = browsing = BrowserParts(self, store, self._scoring, blind_mode)
        self.overview = browsing.overview
        self.boxes = browsing.boxes
        self.box_measurements = browsing.box_measurements
        self.paging = browsing.paging
        self.pages = browsing.pages
        self.paths = browsing.paths
        self.selection = browsing.selection
        self.context = browsing.context
        self.teaching = Teaching(self, store)
        self._paged_files = PagedFiles(store, self.writer)
        self.notes = NoteDrafts(store, self.editor, blind_mode)
        self.import_undo = ImportUndo(
            store, self.history, self.notes, self.writer, self.scan, self.jobs, messages
        )
        self._position = PositionKeeper(
            store, self.queue, self.models, self.detectors, self.options, self.sites
        )
        if class_name:
            self._position.save_class()
        self._position.start()
        self._follow_model_band()
        self._connect_parts()
        browsing.connect()
        restore_page(store, self.browser)
        self.browser.follow_site()
        self._current.go_to(self.queue.row)

    @property
    def is_scoring(self) -> bool:
        """Whether scores are still to come."""
        return self._scoring.is_running or (self._scoring.is_due and bool(len(self._store)))

    @property
    def rows_to_review(self) -> Ints:
        """The list's clips, and the drawn boxes that the list of all clips is about to gain."""
        rows = self.queue.cursor.rows
        choice = self.queue.choice
        if not self._unlisted_boxes or choice.key != ALL or choice.search:
            return rows
        drawn = np.array(list(self._unlisted_boxes))
        drawn = drawn[self._store.clips.removed[drawn] == 0]
        return np.append(rows, drawn[~np.isin(drawn, rows)])

    def choose_detector(self, name: str) -> None:
        """Go by a stored detector, and by its class if need be, or by `ACTIVE_MODEL`."""
        classes = classes_of(self._store, find_detector(self._store, name) or name) if name else []
        if classes and self.classes.name not in classes:
            self.classes.choose(classes[0])
        before = self.detectors.name
        self.detectors.choose(name)
        # At once, so that no verdict of an audit goes to another detector's list.
        if self.detectors.name != before and (
            self.queue.choice.goes_by_scores or self.queue.choice.key == DAYS
        ):
            self._position.stop_resuming()
            self._refresh_queue()

    def use_model(self, model: Classifier) -> None:
        self.classes.follow_model(model)
        self.models.activate(model)

    def start_scan(self, request: ScanRequest) -> None:
        self.classes.follow_model(request.settings.model)

        def start(model: Classifier) -> None:
            self.scan.start(replace(request, settings=replace(request.settings, model=model)))

        self.teaching.with_latest_version(request.settings.model, start)

    def take_over(self, earlier: "Session", undone: ImportStep, new_rows: Ints) -> None:
        """Go on from where the session was whose store had this import, and had other rows."""
        self.history.take_over(earlier.history, undone, new_rows)
        self.store_model.take_over(earlier.store_model)
        self.models.activate(earlier.models.active, is_chosen=False)
        self.models.set_threshold(earlier.models.chosen_threshold)
        self.detectors.take_over(earlier.detectors)
        self.sites.choose(earlier.sites.name)
        SavedPage.of(earlier.browser).show_in(self.browser)
        row = 0 if earlier.queue.row is None else int(new_rows[earlier.queue.row])
        listed = new_rows[earlier.queue.whole]
        self._position.go_on_at(earlier.queue.choice.key, row, listed[listed != REMOVED])

    def audio_snapshot(self) -> StoreView:
        """Return the store for a job that looks for audio. Blind mode hides nothing in it."""
        return self._store.snapshot()

    def start_scoring(self) -> None:
        # During a search, the progress bar and its Cancel button stay the search's.
        is_searching = self.scan.is_running or self.teaching.is_searching
        self._scoring.start(self.queue.row or 0, shows_progress=not is_searching)

    def prefetch_next_clip(self) -> None:
        cursor = self.queue.cursor
        if cursor.position + 1 < len(cursor.rows):
            self._current.prefetch(int(cursor.rows[cursor.position + 1]))

    def autosave(self) -> None:
        self._position.save()
        self._save_browsing()
        self._paged_files.hash_in_background()
        self.writer.autosave()

    def refresh(self) -> None:
        """Compute the queue again, and look again for audio that has changed."""
        self.check_files()
        self.queue.refresh()
        self._browsing.reload_audio()
        self._reload_audio()
        self._rescore()

    def check_files(self) -> None:
        """Look for the recordings again, in place of what was said about missing ones."""
        self.messages.withdraw(Topic.MISSING_FILE, Topic.REFUSED_VERDICT)
        self.recording_check.start()

    def close(self) -> None:
        """Stop the session's jobs and close its store. Raises SaveFailed if anything is unsaved."""
        self.closing.emit()
        try:
            self.notes.save_all()
        finally:
            self._position.save()
            self._save_browsing()
            self.jobs.close()
            with self._store:
                self.scan.save_before_closing()
                self.calls_for_day.save_before_closing()
                self._paged_files.hash_before_closing()

    def _connect_parts(self) -> None:
        # These are connected before any view is, so views always see a consistent session.
        self.queue.moved.connect(self._follow_queue)
        self.sites.changed.connect(self._follow_site)
        self.sites.changed.connect(self.browser.follow_site)
        self.classes.changed.connect(self.browser.follow_class)
        self.classes.list_changed.connect(self.browser.follow_class)
        self.calls_for_day.changed.connect(self.queue.follow_verdicts)
        self.queue.moved.connect(self.editor.follow_queue)
        self.classes.changed.connect(self._follow_class)
        self.models.changed.connect(self._follow_models)
        self.models.chosen.connect(self._follow_chosen_model)
        self.detectors.changed.connect(self._follow_detector)
        self.options.spectrogram_changed.connect(self._reload_audio)
        self.options.display_changed.connect(self._repaint)
        self.options.blind_changed.connect(self._follow_blind_mode)
        self.writer.contents_changed.connect(self._follow_contents)
        self.writer.settings_changed.connect(self._follow_settings)
        self.writer.file_changed.connect(self._save_notes)
        self.writer.file_changed.connect(self._position.follow_file)
        self.editor.saved.connect(self._follow_edit)
        self.editor.saved.connect(self.teaching.follow_verdicts)
        self.teaching.changed.connect(self._follow_teaching)
        self.editor.box_moved.connect(self._follow_moved_box)
        self.editor.box_added_or_deleted.connect(self._follow_box)
        self.browser.shown_changed.connect(self._follow_workspace)
        self.notes.saved.connect(self.visible.labels_changed)
        self._scoring.scores_changed.connect(self._follow_scores)
        self._scoring.audio_changed.connect(self._follow_changed_audio)
        self._scoring.warned.connect(self.messages.mention)
        self._scoring.finished.connect(self._finish_scoring)
        self._current.changed.connect(self.visible.clip_changed)
        self._tiles.changed.connect(self.visible.tiles_changed)

    def _follow_queue(self) -> None:
        self._current.go_to(self.queue.row)

    def _follow_teaching(self) -> None:
        # The reviewer is waiting for the new model, and for neither of these.
        is_learning = self.teaching.is_learning
        self.jobs.paused_names = {SCORING_JOB, SUMMARY_JOB} if is_learning else set()

    def _follow_moved_box(self, row: int) -> None:
        # Whatever is being read of its old span would be taken for a change in its audio.
        if self._scoring.is_running:
            self._rescore()
        self._current.forget(row)
        self._tiles.forget(row)
        self._follow_box(row)

    def _follow_box(self, row: int) -> None:
        # In Review the box becomes the current clip, and is scored as that is drawn.
        if self.browser.is_shown:
            self._scoring.score_again(row)
            self._unlisted_boxes.add(row)
            if self._store.clips.removed[row]:
                self.queue.drop(row)

    def _follow_workspace(self) -> None:
        # Making the list takes too long to do it for each box.
        if self._unlisted_boxes and not self.browser.is_shown:
            self._unlisted_boxes.clear()
            self.messages.attempt(self.queue.follow_new_clips)

    def _follow_class(self) -> None:
        self._browsing.forget_boxes()
        self.editor.end_follow_up()
        self._position.stop_resuming()
        self._position.save_class()
        self.messages.withdraw(Topic.LOW_RATE)
        self.detectors.follow_class()
        self._follow_model_band()
        key = self.queue.choice.key
        try:
            self.queue.choose(ALL if key == CUSTOM else key, self.queue.row)
        except WhaleviewError as error:
            self.messages.show_error(error)
            self.queue.choose(ALL, self.queue.row)
        self._current.reload()
        self._tiles.reload()
        self._repaint()
        self.visible.labels_changed.emit()
        self.visible.scores_changed.emit()

    def _follow_chosen_model(self) -> None:
        self.choose_detector(ACTIVE_MODEL)

    def _follow_detector(self) -> None:
        self._position.save_detectors()
        self.visible.scores_changed.emit()
        self.visible.clip_changed.emit()

    def _follow_models(self) -> None:
        self._rescore()
        self.detectors.follow_store()
        self._follow_model_band()
        self._reload_audio()
        self.visible.scores_changed.emit()

    def _follow_model_band(self) -> None:
        """Show the model's band, or another class's own, if the range was set for neither."""
        _, top_hz = self.models.active.band_hz
        if band_hz := other_band_hz(self.models.active, self._store):
            top_hz = BrowserSettings.for_band(*band_hz).high_hz
        if top_hz != self.options.values.model_top_hz:
            self.options.update(model_top_hz=top_hz)
            self.options.update_display(top_hz=top_hz)

    def _follow_blind_mode(self) -> None:
        self._position.save()
        self._save_notes()
        self.messages.attempt(self.queue.follow_blind_mode)
        self._repaint()
        self.visible.labels_changed.emit()

    def _follow_site(self) -> None:
        self._position.stop_resuming()
        self._refresh_queue()

    def _follow_contents(self) -> None:
        self._browsing.forget_boxes()
        self.places.follow_store()
        self.calls_for_day.follow_store()
        self.classes.announce_new_classes()
        self._rescore()
        self.detectors.follow_store()
        self.sites.follow_store()
        self._browsing.follow_recordings()
        if self.scan.is_running or self.teaching.is_saving:
            self.messages.attempt(self.queue.follow_new_clips)
            self._current.reload_if_changed()
        elif self.recording_check.is_saving:  # nobody asked for this, so the list's progress stays
            self.messages.attempt(self.queue.follow_new_clips)
            self._reload_audio()
        else:
            self._refresh_queue(keeps_progress=True)
            self._browsing.reload_audio()
            self._reload_audio()
        self.visible.labels_changed.emit()

    def _follow_settings(self) -> None:
        self._browsing.forget_boxes()
        self.context.reload()
        self.visible.clip_changed.emit()
        self.places.follow_store()
        self.sites.follow_store()
        self.browser.follow_store()
        if self.queue.choice.key == DAYS or self.sites.name:
            self._refresh_queue(keeps_progress=True)

    def _follow_edit(self) -> None:
        self.messages.withdraw(Topic.REFUSED_VERDICT)
        self.classes.announce_new_classes()
        self._position.follow_edit()
        self.visible.labels_changed.emit()

    def _follow_scores(self) -> None:
        if self._position.is_resuming:
            self._position.resume()
        else:
            self.messages.attempt(self.queue.follow_scores)
        self.visible.scores_changed.emit()

    def _follow_changed_audio(self) -> None:
        self._browsing.forget_boxes()
        self._current.reload_if_changed()
        self._tiles.reload()
        self.visible.labels_changed.emit()

    def _finish_scoring(self, report: Report, has_new_failures: bool) -> None:
        self._position.stop_resuming()
        self.visible.labels_changed.emit()
        failures = list(self._scoring.unreadable.values())
        if has_new_failures or not failures:
            self.messages.withdraw(Topic.UNREADABLE_AUDIO)
        if has_new_failures:
            self.audio_problems_found.emit(failures)
        self.messages.withdraw(Topic.UNSCORED_CLIPS, Topic.LOW_RATE)
        snapshot = self._scoring.snapshot()
        if warning := snapshot.low_rate_warning:
            self.messages.post(Message(warning, topic=Topic.LOW_RATE))
        if not snapshot.is_fully_scored:
            text = f"Some clips have no score yet. Press {key_name('F5')} to score them."
            self.messages.post(Message(text, topic=Topic.UNSCORED_CLIPS))
        self.messages.tell(report)

    def _refresh_queue(self, keeps_progress: bool = False) -> None:
        try:
            self.queue.refresh(keeps_progress)
        except WhaleviewError as error:  # as when Day by day meets a name without a time
            self.messages.show_error(error)
            self.queue.choose(ALL, self.queue.row)

    def _save_browsing(self) -> None:
        self.browser.save_settings()
        save_page(self._store, self.browser)

    def _save_notes(self) -> None:
        self.messages.attempt(self.notes.save_all)

    def _rescore(self) -> None:
        self._scoring.invalidate()
        self.scoring_due.emit()

    def _reload_audio(self) -> None:
        self._current.reload()
        self._tiles.reload()

    def _repaint(self) -> None:
        self.visible.clip_changed.emit()
        self.visible.tiles_changed.emit()
