"""What the views share: the session, the actions, the jobs, and signals that say what changed."""

import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import platformdirs
from PySide6.QtCore import QObject, QSettings, QTimer, Signal
from PySide6.QtWidgets import QMainWindow

from whaleview.audio.reading import Unreadable, read_clip
from whaleview.base.arrays import Ints
from whaleview.base.errors import Cancelled, WhaleviewError
from whaleview.base.progress import Progress
from whaleview.base.report import Report
from whaleview.dsp.display import usual_top_hz
from whaleview.gui.actions import build_menus
from whaleview.gui.tasks import Tasks
from whaleview.gui.widgets.controls import COLOUR_MAPS
from whaleview.importing.clip_loading import load_clip, spans
from whaleview.models.classifier import Classifier
from whaleview.review.render import DisplaySettings, RenderedClip, show
from whaleview.review.session import Session
from whaleview.review.undo import Change
from whaleview.store.disk import SaveFailed
from whaleview.store.store import Store

# A clip that is longer than this is explained in the background.
INSTANT_SAMPLES = 200_000
PREPARE_MS = 40


@dataclass(frozen=True)
class Notice:
    text: str
    is_error: bool = False
    button: str = ""
    act: Callable[[], object] = lambda: None


class Desk(QObject):
    arriving = Signal()  # a session has been made, and is about to be shown
    leaving = Signal()  # it is about to be closed
    opened = Signal()  # another session, or more clips
    queue_changed = Signal()
    moved = Signal()  # the cursor or the selection
    shown_changed = Signal()
    labels_changed = Signal()
    scores_changed = Signal()
    models_changed = Signal()
    threshold_changed = Signal()
    look_changed = Signal()
    bank_previewed = Signal(object)
    play = Signal(object)  # a sound
    noticed = Signal(object)
    withdrawn = Signal(str)  # the messages with this button
    reasons_changed = Signal(list)
    pointed = Signal(str)
    saved = Signal(object, str)  # a change, and "Undid" or "Redid" if it is one of those
    save_failed = Signal(str)

    def __init__(
        self, window: QMainWindow, models: Sequence[Classifier], reviewer: str | None
    ) -> None:
        super().__init__(window)
        self.window, self.tasks = window, Tasks(self)
        self.actions, self.menus = build_menus(window)
        settings = platformdirs.user_config_path("whaleview", appauthor=False) / "window.ini"
        self.settings = QSettings(str(settings), QSettings.Format.IniFormat, self)
        self.session = Session(Store.in_memory(), models, reviewer or self.recall("reviewer", ""))
        contrast = self.recall("contrast", 0.5)
        self.look = DisplaySettings(usual_top_hz(models[0].rate_hz), contrast=contrast)
        self.colours = (
            name if (name := self.recall("colours", "")) in COLOUR_MAPS else COLOUR_MAPS[0]
        )
        self.is_arriving = False
        self.shown: RenderedClip | None = None
        self._prepared: tuple[object, RenderedClip] | None = None
        self._prepare = self.timer(PREPARE_MS, self._prepare_next)
        self.tasks.failed.connect(self.fail)
        self.queue_changed.connect(self.moved)
        self.moved.connect(self._follow_cursor)
        self.models_changed.connect(self.reshow)
        self.look_changed.connect(self.reshow)

    def begin(self, session: Session) -> None:
        self.session, self.shown, self.is_arriving = session, None, True
        self.arriving.emit()
        # The queue goes first, so that no view is left holding the last store's rows.
        for signal in (self.queue_changed, self.threshold_changed, self.opened):
            signal.emit()
        self.is_arriving = False

    def on(self, name: str, handler: Callable[[], object]) -> None:
        self.actions[name].triggered.connect(lambda: self.attempt(handler))

    def is_on(self, name: str) -> bool:
        return self.actions[name].isChecked()

    def attempt(self, handler: Callable[..., object], *arguments: object) -> None:
        """Whatever the user can put right becomes a message."""
        try:
            handler(*arguments)
        except (WhaleviewError, OSError) as error:
            self.fail(error)

    def fail(self, error: BaseException) -> None:
        if isinstance(error, SaveFailed):
            self.save_failed.emit(str(error))
        else:
            is_expected = isinstance(error, WhaleviewError | OSError)
            if not is_expected:
                traceback.print_exception(error)
            self.noticed.emit(
                Notice(str(error) if is_expected else f"Something went wrong: {error!r}", True)
            )

    def tell(self, report: Report | str) -> None:
        lines = [report] if isinstance(report, str) else [*report.skipped, *report.notes]
        if lines:
            self.noticed.emit(Notice("\n".join(dict.fromkeys(lines))))

    def run(
        self,
        name: str,
        work: Callable[[Progress], Any],
        done: Callable[[Any], object],
        quiet: bool = False,
    ) -> None:
        store, size = self.session.store, len(self.session.store)

        def unless_overtaken(progress: Progress) -> Any:
            try:
                return work(progress)
            except (IndexError, ValueError):
                if not quiet or len(store) == size:
                    raise
                # Clips were added under a view's feet. It hears of that, and works things out anew.
                raise Cancelled from None

        self.tasks.start(name, unless_overtaken, partial(self.attempt, done), quiet)

    def write(self, asked: Sequence[Path], work: Callable[[Path, Progress], object]) -> None:
        """If the user chose a place, run a job that writes there, and say when it has."""
        for out in asked:
            self.run(f"writing {out}", partial(work, out), partial(self._wrote, out))

    def _wrote(self, out: Path, result: object) -> None:
        report = result if isinstance(result, Report) else Report()
        self.tell(Report([], [f"Saved {out}.", *report.skipped, *report.notes]))

    def stop_timers(self) -> None:
        for timer in self.window.findChildren(QTimer):
            timer.stop()

    def timer(self, delay_ms: int, handler: Callable[[], object]) -> QTimer:
        """One that fires once, `delay_ms` after it was last started."""
        timer = QTimer(self, singleShot=True, interval=delay_ms)
        timer.timeout.connect(lambda: self.attempt(handler))
        return timer

    def recall(self, name: str, default: Any) -> Any:
        return self.settings.value(name, default, type(default))

    def change(self, make: Callable[[], Change | None], verb: str = "") -> None:
        """Make a change to the store, and only once it is on disk show it."""
        rows = self.session.cursor.rows
        try:
            change = make()
        finally:
            (self.moved if rows is self.session.cursor.rows else self.queue_changed).emit()
            self.labels_changed.emit()
        if change:
            self.saved.emit(change, verb)

    def change_look(self, **changes: Any) -> None:
        self.look = replace(self.look, **changes)
        self.look_changed.emit()

    def choose(self, key: str) -> None:
        self.session.choose(key)
        self.queue_changed.emit()

    def choose_rows(self, title: str, rows: Ints) -> None:
        self.session.choose_rows(title, rows)
        self.queue_changed.emit()

    def reach(self, row: int) -> None:
        self.session.reach(row)
        self.queue_changed.emit()

    def go(self, position: int, extend: bool = False) -> None:
        self.session.cursor.go(position, extend)
        self.moved.emit()

    def set_threshold(self, threshold: float) -> None:
        self.session.threshold = min(max(threshold, 0.0), 1.0)
        self.threshold_changed.emit()

    def use_model(self, model: Classifier) -> None:
        if model.rate_hz != self.session.model.rate_hz:
            self.look = replace(self.look, top_hz=usual_top_hz(model.rate_hz))
        self.session.activate(model)
        self.models_changed.emit()

    def reshow(self) -> None:
        """Read the current clip afresh, so that what is drawn is what the file holds now."""
        session, row = self.session, self.session.cursor.row
        self.tasks.cancel("show")
        if row is None:
            self._set_shown(None)
            return
        known = session.store.clips.hash[row]
        try:
            sound = load_clip(session.store, row)
        except Unreadable as error:
            session.unreadable[row] = str(error)
            for score_table in session.score_tables:
                score_table.forget([row])
            self._set_shown(None)
            return
        session.unreadable.pop(row, None)
        if known not in (0, sound.hash):
            self.labels_changed.emit()
        models, look = [score_table.model for score_table in session.score_tables], self.look
        if self._prepared and self._prepared[0] == (row, sound.hash, sound.start_s, models, look):
            self._set_shown(self._prepared[1])
        elif (
            len(sound.samples) <= INSTANT_SAMPLES
            and sound.end_s - sound.start_s <= 2 * models[0].card.window_s
        ):
            self._set_shown(show(row, sound, models, look))
        else:
            self._set_shown(show(row, sound, [], look))
            self.run("show", lambda _: show(row, sound, models, look), self._set_shown, quiet=True)
        self._prepare.start()

    def _follow_cursor(self) -> None:
        if not self.shown or self.shown.row != self.session.cursor.row:
            self.reshow()

    def _set_shown(self, shown: RenderedClip | None) -> None:
        self.shown = shown
        if shown:
            for score_table, (_, explanation) in zip(
                self.session.score_tables, shown.explanations, strict=False
            ):
                score_table.enter_sound(shown.row, shown.sound.hash, explanation.prediction)
        self.shown_changed.emit()

    def _prepare_next(self) -> None:
        """While the reviewer looks at one clip, the next is made ready."""
        session, look = self.session, self.look
        models, ahead = (
            [score_table.model for score_table in session.score_tables],
            session.cursor.rows[session.cursor.position + 1 :][:1],
        )

        def work(_: Progress) -> tuple[object, RenderedClip] | None:
            for row, span in zip(ahead.tolist(), spans(session.store, ahead), strict=True):
                with suppress(Unreadable):
                    sound = read_clip(span)
                    return (row, sound.hash, sound.start_s, models, look), show(
                        row, sound, models, look
                    )
            return None

        self.run("prepare", work, partial(setattr, self, "_prepared"), quiet=True)
