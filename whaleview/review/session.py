"""One reviewer at work on one store."""

from collections.abc import Sequence
from functools import partial

from psygnal import Signal

from whaleview.audio.clock import Clock
from whaleview.base.errors import WhaleviewError, require
from whaleview.base.progress import Progress
from whaleview.base.report import Report, counted
from whaleview.detection import scanning
from whaleview.detection.scan_results import Scan
from whaleview.dsp.display import usual_top_hz
from whaleview.models.classifier import Classifier
from whaleview.reporting.presence import clock_of
from whaleview.review.background_scoring import BackgroundScoring
from whaleview.review.blind_mode import BlindMode
from whaleview.review.clip_queue import ClipQueue, QueueChoice
from whaleview.review.current_clip import CurrentClip
from whaleview.review.editing import Editor
from whaleview.review.jobs import JobRunner, JobScope
from whaleview.review.loaded_models import LoadedModels
from whaleview.review.messages import Messages, Topic
from whaleview.review.options import Options, OptionValues
from whaleview.review.position import SavedPosition, load_position, save_position
from whaleview.review.queues import ALL, QUEUES
from whaleview.review.store_summary import StoreSummary
from whaleview.review.store_writer import StoreChange, StoreWriter
from whaleview.review.tiles import TileLoader
from whaleview.review.visible import VisibleData
from whaleview.store.store import Store

SCAN_JOB = "scanning"


class Session:
    """Joins the parts of a review, and passes each change on to the parts that depend on it.

    A session has one store for life. Opening another store makes a new session and new views, so
    nothing that was computed for one store can be shown for another.
    """

    scoring_due = Signal()  # `start_scoring` should be called soon
    audio_problems_found = Signal(list)  # why each clip that cannot be read cannot be
    closing = Signal()  # the last chance to save anything

    def __init__(
        self,
        store: Store,
        models: Sequence[Classifier],
        options: OptionValues,
        runner: JobRunner,
        messages: Messages,
    ) -> None:
        self._store = store
        self.messages = messages
        self.jobs = JobScope(runner)
        self.store = StoreSummary(store)
        self.options = Options(options)
        self.models = LoadedModels(models)
        self.writer = StoreWriter(store, self.jobs, messages)
        self._scoring = BackgroundScoring(store, self.models, self.jobs)
        self._current = CurrentClip(store, self.models, self.options, self._scoring, self.jobs)
        self._tiles = TileLoader(store, self.models, self.options, self.jobs)
        blind_mode = BlindMode(self.options)
        self.queue = ClipQueue(store, self._scoring, self.options)
        self.editor = Editor(store, self.queue, self._scoring, self.options, blind_mode)
        self.visible = VisibleData(
            store, self._scoring, self._current, self._tiles, self.options, blind_mode
        )
        self._model_rate_hz = self.models.active.rate_hz
        self._resumed = load_position(store, self.models.threshold)
        if self._resumed:
            self.models.set_threshold(self._resumed.threshold)
            self._return_to(self._resumed)
        self._connect_parts()
        self._current.go_to(self.queue.row)

    @property
    def is_scoring(self) -> bool:
        """Whether scores are still to come."""
        return self._scoring.is_running or (self._scoring.is_due and bool(len(self._store)))

    @property
    def unfinished_work(self) -> str:
        """The title of a job that closing the session would cut short, or an empty text."""
        return "Scanning" if self.jobs.is_running(SCAN_JOB) else self.writer.change_in_progress

    def start_scoring(self) -> None:
        self._scoring.start(self.queue.row or 0)

    def prefetch_next_clip(self) -> None:
        cursor = self.queue.cursor
        if cursor.position + 1 < len(cursor.rows):
            self._current.prefetch(int(cursor.rows[cursor.position + 1]))

    def autosave(self) -> None:
        self._save_position()
        self.writer.autosave()

    def refresh(self) -> None:
        """Compute the queue again, and look again for audio that has changed."""
        self.queue.refresh()
        self._current.reload()
        self._rescore()

    def set_clock(self, clock: Clock) -> None:
        """Say how the times in the recordings' names are to be read."""
        if clock != self.store.clock:
            self.writer.update_settings(time_pattern=clock.pattern, time_zone=clock.zone)

    def scan(self) -> None:
        """Run the active model over the store's recordings, and add its detections as clips."""
        recordings = scanning.recordings_of(self._store)
        require(recordings, "There is nothing to scan. Open a long recording, or a folder of them.")
        require(not self.jobs.is_running(SCAN_JOB), "A scan is already running.")
        self.writer.require_writable()
        model = self.models.active
        clock = clock_of(self._store)

        def work(progress: Progress) -> StoreChange:
            report = Report()
            result = scanning.scan(recordings, model, report, clock=clock, progress=progress)
            apply = partial(_add_detections, result, report)
            return StoreChange("Adding the detections", apply, self.messages.tell)

        self.jobs.start(SCAN_JOB, work, self.writer.submit, title="Scanning")

    def close(self) -> None:
        """Stop the session's jobs and close its store. Raises SaveFailed as `Store.close` does."""
        self.closing.emit()
        self._save_position()
        self.jobs.close()
        self._store.close()

    def _connect_parts(self) -> None:
        # These are connected before any view is, so views always see a consistent session.
        self.queue.moved.connect(self._follow_queue)
        self.models.changed.connect(self._follow_models)
        self.options.display_changed.connect(self._redraw)
        self.options.blind_changed.connect(self._follow_blind_mode)
        self.writer.contents_changed.connect(self._follow_contents)
        self.editor.clip_added.connect(self._rescore)
        self.editor.saved.connect(self._follow_edit)
        self._scoring.scores_changed.connect(self._follow_scores)
        self._scoring.labels_changed.connect(self.visible.labels_changed)
        self._scoring.finished.connect(self._finish_scoring)
        self._current.changed.connect(self.visible.clip_changed)
        self._tiles.changed.connect(self.visible.tiles_changed)

    def _follow_queue(self) -> None:
        self._current.go_to(self.queue.row)

    def _follow_models(self) -> None:
        self._rescore()
        rate_hz = self.models.active.rate_hz
        if rate_hz != self._model_rate_hz:
            self._model_rate_hz = rate_hz
            self.options.update_display(top_hz=usual_top_hz(rate_hz))
        self._redraw()
        self.visible.scores_changed.emit()

    def _follow_blind_mode(self) -> None:
        self.messages.attempt(self.queue.follow_blind_mode)
        self.visible.clip_changed.emit()
        self.visible.labels_changed.emit()

    def _follow_contents(self) -> None:
        self._rescore()
        try:
            self.queue.refresh()
        except WhaleviewError as error:  # as when Day by day meets a name without a time
            self.messages.show_error(error)
            self.queue.choose(ALL, self.queue.row)
        self._redraw()
        self.visible.labels_changed.emit()

    def _follow_edit(self) -> None:
        self._resumed = None
        self.visible.labels_changed.emit()

    def _follow_scores(self) -> None:
        position = self._resumed
        # A queue that is made from scores is built around the clip where the reviewer stopped,
        # for as long as they have not moved.
        if position and self._is_at(position) and self.queue.choice.definition.needs_scores:
            self._return_to(position)
        else:
            self.messages.attempt(self.queue.follow_scores)
        self.visible.scores_changed.emit()

    def _finish_scoring(self, report: Report, has_new_failures: bool) -> None:
        self._resumed = None
        failures = list(self._scoring.unreadable.values())
        if has_new_failures or not failures:
            self.messages.withdraw(Topic.UNREADABLE_AUDIO)
        if has_new_failures:
            self.audio_problems_found.emit(failures)
        self.messages.tell(report)

    def _rescore(self) -> None:
        self._scoring.invalidate()
        self.scoring_due.emit()

    def _redraw(self) -> None:
        self._current.reload()
        self._tiles.reload()

    def _is_at(self, position: SavedPosition) -> bool:
        if position.queue not in QUEUES or self.queue.row != position.row:
            return False
        return self.queue.choice == QueueChoice(position.queue, QUEUES[position.queue])

    def _return_to(self, position: SavedPosition) -> None:
        try:
            self.queue.resume(position.queue if position.queue in QUEUES else ALL, position.row)
        except WhaleviewError:
            self.queue.resume(ALL, position.row)

    def _save_position(self) -> None:
        if self.queue.row is not None:
            position = SavedPosition(
                queue=self.queue.choice.key,
                row=self.queue.row,
                threshold=self.models.threshold,
                events=len(self._store.events),
            )
            save_position(self._store, position)


def _add_detections(result: Scan, scan_report: Report, draft: Store, _: Progress) -> Report:
    report = Report()
    report.extend(scan_report)
    added = scanning.add_to_store(draft, result, report)
    found = counted(len(result.detections), "call")
    report.notes.append(f"The scan found {found}, {added:,} of them new.")
    return report
