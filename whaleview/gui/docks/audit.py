"""The random audit's estimate of precision."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtWidgets import QSpinBox

from whaleview.base.errors import require
from whaleview.base.labels import UNLABELLED
from whaleview.base.progress import Progress
from whaleview.evaluation import audit
from whaleview.gui.desk import Desk
from whaleview.gui.docks.panel import Panel
from whaleview.gui.widgets.controls import button, label, named, row


class Audit(Panel):
    def __init__(self, desk: Desk) -> None:
        signals = (
            desk.opened,
            desk.labels_changed,
            desk.scores_changed,
            desk.threshold_changed,
            desk.models_changed,
        )
        super().__init__(desk, signals)
        self.text = label(wrap=True)
        self._found: audit.Audit | None = None
        self._wanted = named(
            QSpinBox(minimum=1, maximum=99, value=90, suffix="%"), "Precision wanted"
        )
        self._wanted.valueChanged.connect(self.refresh)
        start = button(
            "Start or continue the audit",
            "Review detections in random order, skipping none",
            self.carry_on,
        )
        self._use = button(
            "Use that threshold", "Set the threshold that gives the precision wanted", self._apply
        )
        self.arrange(
            self.text, row(start, None, label("Precision wanted"), self._wanted, self._use)
        )

    def job(self) -> Callable[[Progress], Any]:
        session, is_scoring = self.desk.session, self.desk.tasks.is_running("scoring")
        estimate = partial(
            audit.estimate_precision,
            session.score_tables[0],
            session.threshold,
            self._wanted.value() / 100,
        )

        def work(_: Progress) -> audit.Audit:
            require(not is_scoring, "The estimate will appear when every clip has been scored.")
            return estimate()

        return work

    def present(self, result: audit.Audit) -> None:
        self._found = result
        self.text.setText("\n".join(result.sentences(self._wanted.value() / 100)))
        self._use.setEnabled(result.threshold_for_wanted is not None)

    def carry_on(self) -> None:
        session = self.desk.session
        self.desk.choose(audit.QUEUE)
        waiting = audit.audit_labels(session.score_tables[0])[session.cursor.rows] == UNLABELLED
        self.desk.go(int(waiting.argmax()) if len(waiting) else 0)

    def _apply(self) -> None:
        if self._found and self._found.threshold_for_wanted is not None:
            self.desk.set_threshold(self._found.threshold_for_wanted)
