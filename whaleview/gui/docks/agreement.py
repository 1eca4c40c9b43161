"""How far reviewers agree."""

from collections.abc import Callable
from functools import partial
from typing import Any

from whaleview.base.progress import Progress
from whaleview.evaluation.agreement import agreement_text
from whaleview.gui.desk import Desk
from whaleview.gui.docks.panel import Panel
from whaleview.gui.widgets.controls import action_button, button, row, text_box


class Agreement(Panel):
    def __init__(self, desk: Desk) -> None:
        super().__init__(desk, (desk.opened, desk.labels_changed))
        self.text = text_box("Agreement")
        settle = button(
            "Settle the conflicts",
            "Your verdict replaces those that disagree",
            partial(desk.choose, "conflicts"),
        )
        self.arrange(self.text, row(action_button(desk.actions["merge"]), settle, None))

    def job(self) -> Callable[[Progress], Any]:
        store = self.desk.session.store
        return lambda _: [agreement_text(store)]

    def present(self, result: list[str]) -> None:
        self.text.setPlainText(*result)
