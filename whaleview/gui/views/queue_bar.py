"""The controls above the list of clips: the queue and the search."""

from collections.abc import Mapping

from PySide6.QtWidgets import QLineEdit, QWidget

from whaleview.evaluation import audit
from whaleview.gui.actions import Actions
from whaleview.gui.widgets.controls import column, delay_timer, label, named, narrow_choice
from whaleview.review.clip_queue import CUSTOM
from whaleview.review.key_names import key_name
from whaleview.review.queues import QUEUES
from whaleview.review.session import Session

COUNT_JOB = "counting the queues"
COUNT_DELAY_MS = 250
SEARCH_DELAY_MS = 150
AUDIT_NOTE = "Each clip needs a verdict here, in order, even if it has one from another queue."


class QueueBar(QWidget):
    def __init__(self, session: Session, actions: Actions) -> None:
        super().__init__()
        self._session = session
        self.queue = narrow_choice("Queue", "Which clips to look at (Q)", 20)
        for key, definition in QUEUES.items():
            self.queue.addItem(definition.title, key)
        self.search = named(
            QLineEdit(placeholderText=f"Search names, notes and classes ({key_name('Ctrl+F')})"),
            "Search",
            "Part of a clip's name, site or note, or a class. In blind mode, only names and sites",
        )
        self._count_timer = delay_timer(self, COUNT_DELAY_MS, self._count_queues)
        self._search_timer = delay_timer(self, SEARCH_DELAY_MS, self._apply_search)
        self.audit_note = label(AUDIT_NOTE, wrap=True)
        layout = column(self.queue, self.audit_note, self.search)
        layout.setContentsMargins(2, 2, 0, 2)
        layout.setSpacing(2)
        self.setLayout(layout)
        self._show_queue()
        self._count_soon()
        self._connect(actions)

    def _connect(self, actions: Actions) -> None:
        session = self._session
        session.visible.labels_changed.connect(self._count_soon)
        session.visible.scores_changed.connect(self._count_soon)
        session.detectors.threshold_changed.connect(self._count_soon)
        session.options.blind_changed.connect(self._clear_counts)
        session.sites.changed.connect(self._clear_counts)
        session.writer.settings_changed.connect(self._count_soon)
        session.queue.rows_changed.connect(self._show_queue)
        self.queue.activated.connect(self._choose_queue)
        self.search.textEdited.connect(lambda: self._search_timer.start())
        self.search.returnPressed.connect(self._leave_search)
        actions.on("queue", self.queue.showPopup)
        actions.on("search", self.search.setFocus)
        actions.on("reset", self.search.clearFocus)

    def _choose_queue(self, index: int) -> None:
        key = self.queue.itemData(index)
        if key != CUSTOM:
            self._session.messages.attempt(self._session.queue.choose, key)
        self._show_queue()

    def _leave_search(self) -> None:
        self._apply_search()
        self.search.clearFocus()

    def _apply_search(self) -> None:
        self._search_timer.stop()
        self._session.messages.attempt(self._session.queue.search, self.search.text().strip())

    def _count_soon(self) -> None:
        self._count_timer.start()

    def _count_queues(self) -> None:
        work = self._session.visible.queue_sizes_job(self._session.sites.name)
        self._session.jobs.start(COUNT_JOB, work, self._show_counts)

    def _clear_counts(self) -> None:
        self._show_counts({})
        self._count_queues()

    def _show_counts(self, counts: Mapping[str, int]) -> None:
        for index, (key, definition) in enumerate(QUEUES.items()):
            count = f" ({counts[key]:,})" if key in counts else ""
            self.queue.setItemText(index, definition.title + count)

    def _show_queue(self) -> None:
        queue = self._session.queue
        choice = queue.choice
        self.queue.removeItem(len(QUEUES))
        if choice.key == CUSTOM:
            self.queue.addItem(f"{choice.definition.title} ({len(queue.cursor.rows):,})", CUSTOM)
        self.queue.setCurrentIndex(self.queue.findData(choice.key))
        self.audit_note.setVisible(choice.key == audit.QUEUE)
        if not self.search.hasFocus():
            self.search.setText(choice.search)
