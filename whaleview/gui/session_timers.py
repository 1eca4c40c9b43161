"""Starting a session's background work at moments when it will not delay the reviewer."""

from functools import partial

from PySide6.QtCore import QObject

from whaleview.gui.widgets.controls import delay_timer
from whaleview.review.session import Session

SCORING_DELAY_MS = 150  # lets the first clip be painted
PREFETCH_DELAY_MS = 40  # lets the current clip be painted
AUTOSAVE_DELAY_MS = 3000
PAGES_SAVE_DELAY_MS = 120_000  # the journal has them, and a page is often read for over 3 s
REFRESH_DELAY_MS = 150  # waits for the threshold's slider to stop


class SessionTimers(QObject):
    def __init__(self, parent: QObject, session: Session) -> None:
        super().__init__(parent)
        self._session = session
        attempt = session.messages.attempt
        scoring = delay_timer(self, SCORING_DELAY_MS, session.start_scoring)
        prefetch = delay_timer(self, PREFETCH_DELAY_MS, session.prefetch_next_clip)
        autosave = delay_timer(self, AUTOSAVE_DELAY_MS, session.autosave)
        self._refresh = delay_timer(self, REFRESH_DELAY_MS, partial(attempt, session.queue.refresh))
        session.scoring_due.connect(lambda: scoring.start())
        session.visible.clip_changed.connect(lambda: prefetch.start())
        session.queue.moved.connect(lambda: autosave.start())
        session.browser.moved.connect(lambda: autosave.start())
        session.visible.labels_changed.connect(lambda: autosave.start())
        session.models.changed.connect(self._refresh_queue_soon)
        session.detectors.threshold_changed.connect(self._follow_threshold)
        self._page_save = delay_timer(self, PAGES_SAVE_DELAY_MS, session.autosave)
        session.paging.pages_changed.connect(self._save_pages_later)
        scoring.start()
        prefetch.start()

    def _save_pages_later(self) -> None:
        if not self._page_save.isActive():
            self._page_save.start()

    def _follow_threshold(self) -> None:
        if self._session.queue.choice.definition.needs_scores:
            self._refresh_queue_soon()

    def _refresh_queue_soon(self) -> None:
        # A new list could put another clip under a key, so only the reviewer may cause one.
        if self._session.queue.choice.goes_by_scores and not self._session.models.is_unasked:
            self._refresh.start()
