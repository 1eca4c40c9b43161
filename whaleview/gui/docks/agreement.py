"""The panel that shows how far reviewers agree."""

from collections.abc import Callable
from functools import partial

from whaleview.base.progress import Progress
from whaleview.evaluation.agreement import agreement_text
from whaleview.gui.actions import Actions
from whaleview.gui.dialogs.files import FileDialogs
from whaleview.gui.docks.panel import Panel
from whaleview.gui.widgets.controls import action_button, row, text_box
from whaleview.review.queues import CONFLICTS
from whaleview.review.session import Session


class AgreementPanel(Panel[str]):
    height_px = 250

    def __init__(self, session: Session, actions: Actions, dialogs: FileDialogs) -> None:
        super().__init__(session, dialogs)
        self.text = text_box("Agreement")
        settle = self.button(
            "Settle the conflicts",
            "Your verdict replaces those that disagree",
            partial(session.queue.choose, CONFLICTS),
        )
        self.arrange(row(self.text), row(action_button(actions["merge"]), settle, None))
        session.classes.changed.connect(self.clear_and_refresh)
        session.visible.labels_changed.connect(self.refresh)

    def prepare_job(self) -> Callable[[Progress], str]:
        store = self.session.visible.snapshot().store
        return lambda _: agreement_text(store)

    def present(self, result: str) -> None:
        self.text.setPlainText(result)
