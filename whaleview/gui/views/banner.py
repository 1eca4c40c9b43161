"""Messages, in a bar at the top. None of them blocks the window."""

from PySide6.QtWidgets import QFrame

from whaleview.gui.desk import Desk, Notice
from whaleview.gui.dialogs.help import show_text
from whaleview.gui.widgets.controls import button, label, row

SHOWN_LINES, SHOWN_CHARACTERS = 3, 420
STYLE = "Banner {{ background: {}; }} QLabel {{ color: {}; }}"
NOTE, ERROR = ("#fff3cd", "#332701"), ("#b3261e", "#ffffff")


class Banner(QFrame):
    """The latest message is on top; dismissing it shows the one before."""

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self.notices: list[Notice] = []
        self._text = label(wrap=True)
        self._act = button("", "Do as the message suggests (Ctrl+Enter)", self._follow)
        self._more = button("Show all", "Read the whole message", self._show_all)
        self.setLayout(
            layout := row(
                self._text,
                self._more,
                self._act,
                button("Dismiss", "Close this message (X)", self.dismiss),
            )
        )
        layout.setStretchFactor(self._text, 1)
        layout.setContentsMargins(10, 4, 10, 4)
        self.hide()
        desk.noticed.connect(self.post)
        desk.withdrawn.connect(self.withdraw)
        desk.arriving.connect(self._clear)
        desk.on("dismiss", self.dismiss)
        desk.on("act", self._follow)

    def post(self, notice: Notice) -> None:
        others = [one for one in self.notices[-10:] if one.text != notice.text]
        # A note never covers an error.
        self.notices = sorted([*others, notice], key=lambda one: one.is_error)
        self._refresh()

    def dismiss(self) -> None:
        del self.notices[-1:]
        self._refresh()

    def withdraw(self, button_text: str) -> None:
        self.notices = [one for one in self.notices if one.button != button_text]
        self._refresh()

    def _clear(self) -> None:
        self.notices = []
        self._refresh()

    def _refresh(self) -> None:
        self.setVisible(bool(self.notices))
        for notice in self.notices[-1:]:
            brief = "\n".join(notice.text.split("\n", SHOWN_LINES)[:SHOWN_LINES])[:SHOWN_CHARACTERS]
            self._text.setText(brief)
            self._more.setVisible(brief != notice.text)
            self._act.setText(notice.button)
            self._act.setAccessibleName(notice.button)
            self._act.setVisible(bool(notice.button))
            self.setStyleSheet(STYLE.format(*(ERROR if notice.is_error else NOTE)))

    def _follow(self) -> None:
        for notice in self.notices[-1:]:
            if notice.button:
                self.dismiss()
                self._desk.attempt(notice.act)
            elif self._more.isVisible():
                self._show_all()

    def _show_all(self) -> None:
        show_text(self.window(), "Message", self.notices[-1].text)
