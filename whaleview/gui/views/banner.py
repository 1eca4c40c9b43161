"""The bar at the top that shows messages, one at a time."""

from collections.abc import Sequence

from PySide6.QtWidgets import QFrame

from whaleview.base.report import counted
from whaleview.gui.actions import Actions
from whaleview.gui.dialogs.help import show_text
from whaleview.gui.widgets.controls import button, label, row
from whaleview.review.messages import Message, Messages, Remedy

MAX_LINES = 3
MAX_CHARACTERS = 420
NOTE_STYLE = "Banner { background: #fff3cd; } QLabel { color: #332701; }"
ERROR_STYLE = "Banner { background: #b3261e; } QLabel { color: #ffffff; }"


class Banner(QFrame):
    def __init__(self, messages: Messages, actions: Actions) -> None:
        super().__init__()
        self._messages = messages
        self._text = label(wrap=True)
        self._remedy = button("", "Do as the message suggests (Ctrl+Enter)", self._press_button)
        self._other_remedy = button("", "Or do this instead", self._press_other_button)
        self._more = button("Show all", "Read the whole message", self._show_whole_message)
        self.waiting_text = label()
        dismiss = button("Dismiss", "Close this message (X)", messages.dismiss)
        layout = row(
            self._text, self.waiting_text, self._more, self._remedy, self._other_remedy, dismiss
        )
        layout.setStretchFactor(self._text, 1)
        layout.setContentsMargins(10, 4, 10, 4)
        self.setLayout(layout)
        self.hide()
        messages.changed.connect(self._refresh)
        actions.always_on("dismiss", messages.dismiss)
        actions.always_on("act", self._press_button)

    def _refresh(self) -> None:
        self.setVisible(bool(self._messages.pending))
        if not self._messages.pending:
            return
        *waiting, message = self._messages.pending
        self.waiting_text.setText(_describe_waiting(waiting))
        self.waiting_text.setVisible(bool(waiting))
        first_lines = message.text.split("\n", MAX_LINES)[:MAX_LINES]
        shortened = "\n".join(first_lines)[:MAX_CHARACTERS]
        self._text.setText(shortened if shortened == message.text else f"{shortened} …")
        self._more.setVisible(shortened != message.text)
        remedies = {self._remedy: message.remedy, self._other_remedy: message.other_remedy}
        for control, remedy in remedies.items():
            control.setVisible(remedy is not None)
            if remedy:
                control.setText(remedy.text)
                control.setAccessibleName(remedy.text)
        self.setStyleSheet(ERROR_STYLE if message.is_error else NOTE_STYLE)

    def _press_button(self) -> None:
        if not self._messages.pending:
            return
        remedy = self._messages.pending[-1].remedy
        if remedy:
            self._follow(remedy)
        elif self._more.isVisible():
            self._show_whole_message()

    def _press_other_button(self) -> None:
        if remedy := self._messages.pending[-1].other_remedy:
            self._follow(remedy)

    def _follow(self, remedy: Remedy) -> None:
        self._messages.dismiss()
        self._messages.attempt(remedy.run)

    def _show_whole_message(self) -> None:
        show_text(self.window(), "Message", self._messages.pending[-1].text)


def _describe_waiting(messages: Sequence[Message]) -> str:
    text = counted(len(messages), "more message")
    error_count = sum(message.is_error for message in messages)
    return f"{text} ({counted(error_count, 'error')})" if error_count else text
