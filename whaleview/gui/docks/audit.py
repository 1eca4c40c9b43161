"""The panel that shows the random audit's estimate of precision."""

from collections.abc import Callable

from PySide6.QtWidgets import QSpinBox

from whaleview.base.errors import WhaleviewError, require
from whaleview.base.progress import Progress
from whaleview.evaluation.audit import PrecisionEstimate
from whaleview.gui.actions import Actions
from whaleview.gui.dialogs.files import FileDialogs
from whaleview.gui.docks.panel import Panel
from whaleview.gui.widgets.controls import label, named, row
from whaleview.review.key_names import key_name
from whaleview.review.session import Session


class AuditPanel(Panel[PrecisionEstimate]):
    height_px = 200

    def __init__(self, session: Session, _: Actions, dialogs: FileDialogs) -> None:
        super().__init__(session, dialogs)
        self.text = label(wrap=True)
        self._wanted_percent = named(
            QSpinBox(minimum=1, maximum=99, value=90, suffix="%"), "Precision wanted"
        )
        start = self.button(
            "Start or continue the audit",
            "Review detections in random order, skipping none",
            session.queue.continue_audit,
        )
        self._use_threshold = self.button(
            "Use that threshold",
            "Set the threshold that gives the precision wanted",
            self._set_threshold,
        )
        wanted = label("Precision wanted")
        self.arrange(
            row(self.text),
            row(wanted, self._wanted_percent, self._use_threshold, None),
            row(start, None),
        )
        self._wanted_percent.valueChanged.connect(self.refresh)
        session.classes.changed.connect(self.clear_and_refresh)
        session.visible.labels_changed.connect(self.refresh)
        session.visible.scores_changed.connect(self.refresh)
        session.sites.changed.connect(self.refresh)
        session.detectors.changed.connect(self.clear_and_refresh)
        session.detectors.threshold_changed.connect(self.refresh)

    def prepare_job(self) -> Callable[[Progress], PrecisionEstimate]:
        snapshot = self.session.visible.snapshot()
        if snapshot.audit_needs_scoring:
            require(
                not self.session.is_scoring,
                "The estimate will appear when every clip has been scored.",
            )
            require(
                snapshot.is_fully_scored,
                f"Scoring was stopped. Press {key_name('F5')} to score the other clips.",
            )
        wanted = self._wanted_percent.value() / 100
        site = self.session.sites.name
        return lambda _: snapshot.precision_at(site, wanted)

    def present(self, result: PrecisionEstimate) -> None:
        sentences = result.sentences(self._wanted_percent.value() / 100)
        self.text.setText("\n".join([*sentences, *result.warnings]))
        self._use_threshold.setEnabled(result.threshold_for_wanted is not None)

    def _set_threshold(self) -> None:
        threshold = self.require_result().threshold_for_wanted
        if threshold is None:
            raise WhaleviewError("No threshold is yet shown to give that precision.")
        self.session.detectors.set_threshold(threshold)
