"""The queue, the model, the threshold, the speed and the search."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QComboBox, QLineEdit, QSlider, QToolBar

from whaleview.gui.desk import Desk
from whaleview.gui.widgets.controls import label, named
from whaleview.review import queues
from whaleview.review.session import CUSTOM

COUNT_MS, SETTLE_MS = 250, 150
STEPS = 100


class Toolbar(QToolBar):
    def __init__(self, desk: Desk, speed: QComboBox) -> None:
        super().__init__("Toolbar", movable=False)
        self._desk = desk
        self.toggleViewAction().setVisible(False)
        self.queue = named(QComboBox(maxVisibleItems=20), "Queue", "Which clips to look at (Q)")
        self.model = named(
            QComboBox(), "Model", "The model whose scores and paths are shown (Ctrl+M)"
        )
        self.threshold = named(
            QSlider(Qt.Orientation.Horizontal),
            "Threshold",
            "The probability at which a clip counts as a detection (Ctrl+Left, Ctrl+Right)",
        )
        self.search = named(
            QLineEdit(placeholderText="Search (Ctrl+F)"), "Search", "Part of a clip's name"
        )
        self.threshold.setMaximum(STEPS)
        self._value = label()
        for part, characters in (
            (self.queue, 32),
            (self.model, 22),
            (self.threshold, 18),
            (self._value, 6),
        ):
            part.setFixedWidth(self.fontMetrics().averageCharWidth() * characters)
        for key, queue in queues.QUEUES.items():
            self.queue.addItem(queue.title, key)
        self.addAction("Open", desk.actions["open_folder"].trigger).setToolTip(
            desk.actions["open_folder"].toolTip()
        )
        for title, *parts in (
            ("Queue", self.queue),
            ("Model", self.model),
            ("Threshold", self.threshold, self._value),
            ("Speed", speed),
            ("", self.search),
        ):
            for part in (label(f"   {title} "), *parts):
                self.addWidget(part)

        recount, self._settle = (
            desk.timer(COUNT_MS, self._count),
            desk.timer(SETTLE_MS, self._rebuild),
        )
        for signal in (
            desk.opened,
            desk.labels_changed,
            desk.scores_changed,
            desk.threshold_changed,
            desk.models_changed,
        ):
            signal.connect(recount.start)
        desk.queue_changed.connect(self._show_queue)
        desk.models_changed.connect(self._show_models)
        desk.threshold_changed.connect(self._show_threshold)
        self.queue.activated.connect(self._choose)
        self.model.activated.connect(
            lambda index: desk.use_model(desk.session.score_tables[index].model)
        )
        self.threshold.valueChanged.connect(lambda value: desk.set_threshold(value / STEPS))
        self.search.textEdited.connect(lambda: self._settle.start())
        self.search.returnPressed.connect(self._leave_search)
        desk.on("queue", self.queue.showPopup)
        desk.on("search", self.search.setFocus)
        desk.on("refresh", self._rebuild)
        desk.on("reset", self.search.clearFocus)
        desk.on("raise", lambda: self.threshold.setValue(self.threshold.value() + 5))
        desk.on("lower", lambda: self.threshold.setValue(self.threshold.value() - 5))
        self._show_models()
        self._show_threshold()

    def _choose(self, index: int) -> None:
        if (key := self.queue.itemData(index)) != CUSTOM:
            self._desk.attempt(self._desk.choose, key)
        self._show_queue()

    def _leave_search(self) -> None:
        self._desk.attempt(self._rebuild)
        self.search.clearFocus()

    def _rebuild(self) -> None:
        self._settle.stop()
        self._desk.session.search = self.search.text().strip()
        self._desk.session.rebuild()
        self._desk.queue_changed.emit()

    def _count(self) -> None:
        def show(counts: dict[str, int]) -> None:
            for index, (key, queue) in enumerate(queues.QUEUES.items()):
                # In blind mode a count that drops would give the hidden label away.
                self.queue.setItemText(
                    index, queue.title + f" ({counts[key]:,})" * (not self._desk.session.is_blind)
                )

        facts = self._desk.session.facts()
        self._desk.run("counts", lambda _: queues.counts(facts), show, quiet=True)

    def _show_queue(self) -> None:
        session = self._desk.session
        self.queue.removeItem(len(queues.QUEUES))
        if session.queue_key == CUSTOM:
            self.queue.addItem(f"{session.queue.title} ({len(session.cursor.rows):,})", CUSTOM)
        self.queue.setCurrentIndex(self.queue.findData(session.queue_key))
        if not self.search.hasFocus():
            self.search.setText(session.search)

    def _show_models(self) -> None:
        self.model.clear()
        self.model.addItems(
            [score_table.model.name for score_table in self._desk.session.score_tables]
        )
        if self._desk.session.queue.needs_scores:
            self._settle.start()

    def _show_threshold(self) -> None:
        session = self._desk.session
        with QSignalBlocker(self.threshold):
            self.threshold.setValue(round(session.threshold * STEPS))
        self._value.setText(f" {session.threshold:.2f}")
        if session.queue.needs_scores and not self._desk.is_arriving:
            self._settle.start()
