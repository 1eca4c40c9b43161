"""The card that shows messages, one at a time. It floats, so that nothing has to move for it."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtWidgets import QBoxLayout, QFrame, QWidget

from whaleview.base.report import counted
from whaleview.gui.actions import Actions
from whaleview.gui.dialogs.help import show_text
from whaleview.gui.widgets.controls import button, column, label, row
from whaleview.review.key_names import key_name
from whaleview.review.messages import Message, Messages, Remedy

MAX_LINES = 3
MAX_CHARACTERS = 420
WIDTH_CHARACTERS = 60
MARGIN_PX = 8
SIDE_CONTROLS_LINES = 24  # the height of the side panel's buttons, note and first scores
TICK_MS = 250
STYLE = (
    "Banner {{ background: {0}; border: 1px solid {1}; border-radius: 6px; }}"
    " QLabel {{ color: {2}; }}"
)
NOTE_STYLE = STYLE.format("#fff3cd", "#b8962e", "#332701")
ERROR_STYLE = STYLE.format("#b3261e", "#ffd9d6", "#ffffff")


class Banner(QFrame):
    """It lies over the lower right corner of its parent."""

    def __init__(self, parent: QWidget, messages: Messages, actions: Actions) -> None:
        super().__init__(parent)
        self._area = parent
        self._messages = messages
        self._timed: Message | None = None
        self._shown_s = 0.0
        self._clear_lines = 0
        self._side_px = 0
        self._text = label(wrap=True)
        self._remedy = button(
            "", f"Do as the message suggests ({key_name('Ctrl+Enter')})", self._press_button
        )
        self._other_remedy = button("", "Or do this instead", self._press_other_button)
        self._more = button("Show all", "Read the whole message", self._show_whole_message)
        self.waiting_text = label()
        dismiss = button("Dismiss", "Close this message (X)", messages.dismiss)
        buttons = (self._more, self._remedy, self._other_remedy, dismiss)
        for one in buttons:  # a click must not take the keys away from the workspace
            one.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._buttons = row(None, *buttons)
        self.setLayout(column(self._text, self.waiting_text, self._buttons))
        self.hide()
        self._clock = QTimer(self, interval=TICK_MS)
        self._clock.timeout.connect(lambda: self.pass_time(TICK_MS / 1000))
        parent.installEventFilter(self)
        messages.changed.connect(self._refresh)
        messages.posted.connect(self._restart_clock)
        actions.always_on("dismiss", messages.dismiss)
        actions.always_on("act", self._press_button)
        actions.always_on("messages", self._show_history)

    def eventFilter(self, _: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._arrange()
        elif event.type() == QEvent.Type.LayoutRequest:  # which arranging itself brings about
            self._place()
        return False

    def keep_clear(self, line_count: int, side_px: int) -> None:
        """Stay this many lines above the parent's foot, and over a side panel of this width."""
        self._side_px = side_px
        self._clear_lines = line_count
        self._arrange()

    def pass_time(self, seconds: float) -> None:
        """Count time towards a note's end, unless it is being read or nobody is at the window."""
        lifetime_s = self._timed.lifetime_s if self._timed else None
        if lifetime_s is None or self.underMouse() or not self.isActiveWindow():
            return
        self._shown_s += seconds
        if self._shown_s >= lifetime_s:
            self._messages.dismiss()

    def _restart_clock(self) -> None:
        self._timed = self._messages.pending[-1] if self._messages.pending else None
        self._shown_s = 0.0
        if self._timed and self._timed.lifetime_s:
            self._clock.start()
        else:
            self._clock.stop()

    def _arrange(self) -> None:
        if not self._fits_side(self._side_px - MARGIN_PX):
            self._set_direction(QBoxLayout.Direction.LeftToRight)
        self._place()

    def _place(self) -> None:
        metrics = self.fontMetrics()
        width = self._side_px - MARGIN_PX
        if self._buttons.direction() == QBoxLayout.Direction.LeftToRight:
            width = WIDTH_CHARACTERS * metrics.averageCharWidth()
            width = max(width, self.minimumSizeHint().width())
            width = min(width, self._area.width() - 2 * MARGIN_PX)
        height = self.heightForWidth(width)
        bottom = self._area.height() - MARGIN_PX - self._clear_lines * metrics.height()
        left = self._area.width() - MARGIN_PX - width
        self.setGeometry(left, max(0, bottom - height), width, height)
        self.raise_()

    def _fits_side(self, width: int) -> bool:
        """Stack the buttons, and return whether the card then leaves the panel's controls clear."""
        if width <= 0:
            return False
        self._set_direction(QBoxLayout.Direction.TopToBottom)
        room_px = self._area.height() - SIDE_CONTROLS_LINES * self.fontMetrics().height()
        return self.minimumSizeHint().width() <= width and self.heightForWidth(width) <= room_px

    def _set_direction(self, direction: QBoxLayout.Direction) -> None:
        self._buttons.setDirection(direction)
        if layout := self.layout():
            layout.invalidate()

    def _refresh(self) -> None:
        pending = self._messages.pending
        if not pending or pending[-1] is not self._timed:
            self._restart_clock()
        self.setVisible(bool(pending))
        if not pending:
            return
        *waiting, message = pending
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
        self._arrange()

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

    def _show_history(self) -> None:
        show_text(self.window(), "Messages", self._messages.history() or "There have been none.")

    def _show_whole_message(self) -> None:
        show_text(self.window(), "Message", self._messages.pending[-1].text)


def _describe_waiting(messages: Sequence[Message]) -> str:
    text = counted(len(messages), "more message")
    error_count = sum(message.is_error for message in messages)
    return f"{text} ({counted(error_count, 'error')})" if error_count else text
