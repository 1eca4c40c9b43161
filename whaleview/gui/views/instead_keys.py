"""The number keys, each with its class, under a line that says which clip they will mark."""

from functools import partial
from html import escape

from PySide6.QtCore import Qt
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QGridLayout, QSizePolicy, QWidget

from whaleview.base.labels import NOT_CALL
from whaleview.gui.actions import Actions
from whaleview.gui.widgets.controls import button, label, menu_text, named
from whaleview.review.class_choice import KEY_COUNT
from whaleview.review.session import Session

COLUMNS = 2
BUTTON_PADDING_PX = 14


class InsteadKeys(QWidget):
    def __init__(self, session: Session, actions: Actions, width_px: int) -> None:
        super().__init__()
        self._session = session
        self._text_width_px = width_px // COLUMNS - BUTTON_PADDING_PX
        self.heading = label()
        self.heading.setMargin(2)
        self.heading.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.heading.setAutoFillBackground(True)
        self.buttons = [
            button(str(index + 1), "Mark the clip as this class", partial(self._press, index))
            for index in range(KEY_COUNT)
        ]
        self._lay_out()
        actions.on("reset", session.editor.end_follow_up)
        session.editor.follow_up_changed.connect(self._show_heading)
        session.classes.list_changed.connect(self._show_classes)
        session.classes.changed.connect(self._show_classes)
        self._show_classes()
        self._show_heading()

    def _lay_out(self) -> None:
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addWidget(self.heading, 0, 0, 1, COLUMNS)
        for index, key in enumerate(self.buttons):
            key.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            key.setFixedHeight(self.fontMetrics().height() + 6)
            key.setStyleSheet("text-align: left; padding: 0 4px")
            grid_row, grid_column = divmod(index, COLUMNS)
            layout.addWidget(key, 1 + grid_row, grid_column)

    def _press(self, index: int) -> None:
        name = self._session.classes.keyed[index]
        self._session.messages.attempt(self._session.editor.judge_instead, name)

    def _show_classes(self) -> None:
        names = self._session.classes.keyed
        for index, key in enumerate(self.buttons):
            key.setVisible(index < len(names))
            if index < len(names):
                text = f"{index + 1}  {names[index]}"
                elide = Qt.TextElideMode.ElideRight
                shown = self.fontMetrics().elidedText(text, elide, self._text_width_px)
                key.setText(menu_text(shown))
                named(key, text, f"<p>Mark the clip as {escape(names[index])}</p>")

    def _show_heading(self) -> None:
        """Keep to two lines, so that the buttons below never move under the pointer."""
        follow_up = self._session.editor.follow_up
        if follow_up is None:
            self.heading.setText("It is this instead\n(saves and moves on):")
            self.heading.setBackgroundRole(QPalette.ColorRole.Window)
            self.heading.setForegroundRole(QPalette.ColorRole.WindowText)
            return
        count = len(follow_up.rows)
        clips = "The last clip" if count == 1 else f"The last {count:,} clips"
        was = "was" if count == 1 else "were"
        verb = f"{was} instead" if follow_up.label == NOT_CALL else "may be"
        self.heading.setText(f"{clips} {verb}…\n(for this clip, press Esc first):")
        self.heading.setBackgroundRole(QPalette.ColorRole.Highlight)
        self.heading.setForegroundRole(QPalette.ColorRole.HighlightedText)
