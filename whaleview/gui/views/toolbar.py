"""The toolbar: the queue, the model, the threshold, the playback speed and the search."""

from collections.abc import Mapping
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QComboBox, QLineEdit, QSlider, QToolBar, QWidget

from whaleview.gui.actions import Actions
from whaleview.gui.widgets.controls import delay_timer, label, named
from whaleview.review.clip_queue import CUSTOM
from whaleview.review.queues import QUEUES
from whaleview.review.session import Session

COUNT_JOB = "counting the queues"
COUNT_DELAY_MS = 250
SEARCH_DELAY_MS = 150
THRESHOLD_STEPS = 100
STEPS_PER_KEY = 5


class Toolbar(QToolBar):
    def __init__(self, session: Session, actions: Actions, speed: QComboBox) -> None:
        super().__init__("Toolbar", movable=False)
        self._session = session
        self.toggleViewAction().setVisible(False)
        self.queue = named(QComboBox(maxVisibleItems=20), "Queue", "Which clips to look at (Q)")
        for key, definition in QUEUES.items():
            self.queue.addItem(definition.title, key)
        self.model = named(
            QComboBox(), "Model", "The model whose scores and paths are shown (Ctrl+M)"
        )
        self.threshold = named(
            QSlider(Qt.Orientation.Horizontal),
            "Threshold",
            "The probability at which a clip counts as a detection (Ctrl+Left, Ctrl+Right)",
        )
        self.threshold.setMaximum(THRESHOLD_STEPS)
        self._threshold_text = label()
        self.search = named(
            QLineEdit(placeholderText="Search (Ctrl+F)"), "Search", "Part of a clip's name"
        )
        self._count_timer = delay_timer(self, COUNT_DELAY_MS, self._count_queues)
        self._search_timer = delay_timer(self, SEARCH_DELAY_MS, self._apply_search)
        self._lay_out(actions, speed)
        self._show_queue()
        self._show_models()
        self._show_threshold()
        self._count_soon()
        self._connect(actions)

    def _lay_out(self, actions: Actions, speed: QComboBox) -> None:
        character_px = self.fontMetrics().averageCharWidth()
        self.queue.setFixedWidth(32 * character_px)
        self.model.setFixedWidth(22 * character_px)
        self.threshold.setFixedWidth(18 * character_px)
        self._threshold_text.setFixedWidth(6 * character_px)
        open_button = self.addAction("Open", actions["open_folder"].trigger)
        open_button.setToolTip(actions["open_folder"].toolTip())
        self._add_group("Queue", self.queue)
        self._add_group("Model", self.model)
        self._add_group("Threshold", self.threshold, self._threshold_text)
        self._add_group("Speed", speed)
        self._add_group("", self.search)

    def _add_group(self, title: str, *controls: QWidget) -> None:
        for widget in (label(f"   {title} "), *controls):
            self.addWidget(widget)

    def _connect(self, actions: Actions) -> None:
        session = self._session
        models = session.models
        session.visible.labels_changed.connect(self._count_soon)
        session.visible.scores_changed.connect(self._count_soon)
        session.options.blind_changed.connect(self._clear_counts)
        session.queue.rows_changed.connect(self._show_queue)
        models.changed.connect(self._show_models)
        models.threshold_changed.connect(self._show_threshold)
        models.threshold_changed.connect(self._count_soon)
        self.queue.activated.connect(self._choose_queue)
        self.model.activated.connect(lambda index: models.activate(models.all[index]))
        self.threshold.valueChanged.connect(
            lambda step: models.set_threshold(step / THRESHOLD_STEPS)
        )
        self.search.textEdited.connect(lambda: self._search_timer.start())
        self.search.returnPressed.connect(self._leave_search)
        actions.on("queue", self.queue.showPopup)
        actions.on("search", self.search.setFocus)
        actions.on("reset", self.search.clearFocus)
        actions.on("raise", partial(self._step_threshold, STEPS_PER_KEY))
        actions.on("lower", partial(self._step_threshold, -STEPS_PER_KEY))

    def _choose_queue(self, index: int) -> None:
        key = self.queue.itemData(index)
        if key != CUSTOM:
            self._session.messages.attempt(self._session.queue.choose, key)
        self._show_queue()

    def _step_threshold(self, steps: int) -> None:
        self.threshold.setValue(self.threshold.value() + steps)

    def _leave_search(self) -> None:
        self._apply_search()
        self.search.clearFocus()

    def _apply_search(self) -> None:
        self._search_timer.stop()
        self._session.messages.attempt(self._session.queue.search, self.search.text().strip())

    def _count_soon(self) -> None:
        self._count_timer.start()

    def _count_queues(self) -> None:
        work = self._session.visible.queue_sizes_job()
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
        if not self.search.hasFocus():
            self.search.setText(choice.search)

    def _show_models(self) -> None:
        self.model.clear()
        self.model.addItems([model.name for model in self._session.models.all])

    def _show_threshold(self) -> None:
        threshold = self._session.models.threshold
        with QSignalBlocker(self.threshold):
            self.threshold.setValue(round(threshold * THRESHOLD_STEPS))
        self._threshold_text.setText(f" {threshold:.2f}")
