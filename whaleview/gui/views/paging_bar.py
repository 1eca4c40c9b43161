"""The line that says what paging is being recorded as, and how far it has come."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox, QPushButton, QSizePolicy, QWidget

from whaleview.base.report import counted
from whaleview.gui.actions import Actions
from whaleview.gui.widgets.controls import bold_label, button, label, plain_tip, row
from whaleview.review.session import Session
from whaleview.store.season_schema import PagePurpose

MODE_ACTIONS = {PagePurpose.EFFORT: "record_paging", PagePurpose.RECALL: "random_pages"}


class PagingBar(QWidget):
    """It is on screen only while one of the two modes is on."""

    def __init__(self, session: Session, actions: Actions) -> None:
        super().__init__()
        self._session = session
        self._actions = actions
        paging = session.paging
        self.title = bold_label()
        self.text = label()
        self._full_text = ""
        self._next_button = self._button(
            "Next unpaged", "Go to audio that nobody has paged through", paging.go_to_unpaged
        )
        self._withdraw_button = self._button(
            "Withdraw…", "Withdraw all your pages that are in view", self._withdraw_in_view
        )
        take_back = self._button(
            "Take back", "Withdraw your last page, and show it again", paging.withdraw_last
        )
        stop = self._button("Stop", "Every page is already saved", partial(paging.set_mode, None))
        layout = row(
            self.title, self.text, self._next_button, take_back, self._withdraw_button, stop
        )
        layout.setStretch(1, 1)
        layout.setContentsMargins(8, 1, 4, 1)
        self.setLayout(layout)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.text.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        for mode, name in MODE_ACTIONS.items():
            actions.on(name, partial(self._toggle, mode))
        paging.changed.connect(self._refresh)
        session.options.changed.connect(self._refresh)
        self._refresh()

    def resizeEvent(self, _: object) -> None:
        self._show_text()

    def _button(self, text: str, tip: str, handler: Callable[[], object]) -> QPushButton:
        widget = button(text, tip, partial(self._session.messages.attempt, handler))
        widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # the page keeps the keys after a click
        return widget

    def _toggle(self, mode: PagePurpose) -> None:
        paging = self._session.paging
        paging.set_mode(None if paging.mode is mode else mode)
        if paging.mode:
            self._actions["recordings"].trigger()

    def _withdraw_in_view(self) -> None:
        paging = self._session.paging
        if count := paging.pages_in_view():
            question = (
                f"Withdraw {counted(count, 'page')} of yours? That audio no longer counts as"
                " searched until it is paged through again. Boxes are kept."
            )
            if QMessageBox.question(self, "Withdraw", question) != QMessageBox.StandardButton.Yes:
                return
        paging.withdraw_in_view()

    def _refresh(self) -> None:
        paging = self._session.paging
        for mode, name in MODE_ACTIONS.items():
            self._actions[name].setChecked(paging.mode is mode)
        self.setVisible(paging.mode is not None)
        if paging.mode is None:
            return
        is_effort = paging.mode is PagePurpose.EFFORT
        self._next_button.setVisible(is_effort)
        self._withdraw_button.setVisible(is_effort)
        title, text = self._effort_words() if is_effort else self._recall_words()
        self.title.setText(title)
        self._full_text = f"⚠ {paging.notice}  {text}" if paging.notice else text
        self.text.setToolTip(plain_tip(self._full_text))
        self.text.setAccessibleName(self._full_text)
        self._show_text()

    def _show_text(self) -> None:
        if layout := self.layout():
            layout.activate()
        metrics = self.text.fontMetrics()
        elide = Qt.TextElideMode.ElideRight
        self.text.setText(metrics.elidedText(self._full_text, elide, self.text.width()))

    def _effort_words(self) -> tuple[str, str]:
        paged_s, total_s = self._session.paging.progress_s
        text = f"{_time_text(paged_s)} of {_time_text(total_s)} paged through."
        if not paged_s:
            text += " Box every call, then turn the page."
        return f"Searching for {self._session.classes.name}", text

    def _recall_words(self) -> tuple[str, str]:
        recall = self._session.paging.recall
        if not recall.is_ready:
            return "Random pages", recall.problem or "Putting the pages in order…"
        title = f"Random page {recall.page_number:,}" if recall.page_number else "No pages are left"
        estimate = recall.estimate
        sentences = estimate.sentences() if estimate and estimate.pages else []
        if self._session.options.values.is_blind:
            sentences.append("Blind mode hides the recall.")
        if recall.page_number and not (estimate and estimate.calls):
            sentences.insert(0, f"Box every {self._session.classes.name}, then turn the page.")
        return title, " ".join(sentences)


def _time_text(seconds: float) -> str:
    return f"{seconds / 3600:,.1f} h" if seconds >= 7200 else f"{seconds / 60:.1f} min"
