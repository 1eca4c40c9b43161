"""Defining the store's classes: their names, spellings, NOAA codes and bands."""

import math
from collections.abc import Callable

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import (
    QDialog,
    QDoubleSpinBox,
    QFormLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QWidget,
)

from whaleview.base.errors import WhaleviewError
from whaleview.base.sound_classes import SoundClass, find_class, split_names
from whaleview.gui.widgets.controls import button, column, label, named, row
from whaleview.review.session import Session

MAX_HZ = 1_000_000
NEW_CLASS = SoundClass("")
ADVICE_FOR_NEW = "Give the class a name. The rest can wait."
ADVICE_FOR_OFFERED = "whaleview offers this class. It joins the store when it is saved or used."
ADVICE_FOR_OWN = "A class keeps its name, because verdicts are saved under it."


class ClassesDialog(QDialog):
    """It belongs to one session, and closes with it."""

    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent)
        self.setWindowTitle("Classes")
        self._classes = session.classes
        self._shown = NEW_CLASS
        self.list = named(QListWidget(), "Classes", "The store's, and in grey the offered ones")
        self.name = named(QLineEdit(), "Name", "As the window and exports show it")
        self.spellings = named(
            QLineEdit(placeholderText="separated by commas"),
            "Other spellings",
            "Texts that name this class in tables and commands",
        )
        self.source_code = named(QLineEdit(), "NOAA's source code", "Such as RIWH")
        self.call_type_code = named(QLineEdit(), "NOAA's call type code", "Such as RW_UPCALL")
        self.low_hz = _frequency_field("Low frequency")
        self.high_hz = _frequency_field("High frequency")
        self.message = label(wrap=True)
        self._remove = self._button("Remove", "Only a class that nothing uses", self._remove_shown)
        self._lay_out()
        self.list.currentTextChanged.connect(self._show_named)
        session.classes.list_changed.connect(self._list_classes)
        session.closing.connect(self._close)
        self.finished.connect(lambda: session.classes.list_changed.disconnect(self._list_classes))
        self.finished.connect(lambda: session.closing.disconnect(self._close))
        self.finished.connect(self.deleteLater)
        self._show_named(session.classes.name)
        self._list_classes()

    def _lay_out(self) -> None:
        form = QFormLayout()
        for field in (self.name, self.spellings, self.source_code, self.call_type_code):
            form.addRow(field.accessibleName(), field)
        form.addRow("Band", row(self.low_hz, label("to"), self.high_hz, None))
        new = self._button("New class", "Define a class of your own", self._start_new)
        save = self._button("Save", "Keep this class in the store", self._save)
        close = self._button("Close", "Or press Esc", self.accept)
        save.setDefault(True)
        self.list.setFixedWidth(self.fontMetrics().averageCharWidth() * 28)
        right = column(form, self.message, None, row(self._remove, None, save, close))
        self.setLayout(row(column(self.list, new), right))
        self.resize(760, 440)

    def _button(self, text: str, tip: str, handler: Callable[[], object]) -> QPushButton:
        """Make a button whose errors are shown in this dialog, which may cover the banner."""

        def press() -> None:
            try:
                handler()
            except WhaleviewError as error:
                self.message.setText(f"⚠ {error}")

        return button(text, tip, press)

    def _close(self) -> None:
        self.reject()

    def _list_classes(self) -> None:
        grey = self.palette().brush(QPalette.ColorRole.PlaceholderText)
        with QSignalBlocker(self.list):
            self.list.clear()
            self.list.addItems([one.name for one in self._classes.own])
            for one in self._classes.offered:
                QListWidgetItem(one.name, self.list).setForeground(grey)
            for item in self.list.findItems(self._shown.name, Qt.MatchFlag.MatchExactly):
                self.list.setCurrentItem(item)

    def _show_named(self, name: str) -> None:
        self._show(find_class(name, [*self._classes.own, *self._classes.offered]) or NEW_CLASS)

    def _show(self, shown: SoundClass) -> None:
        self._shown = shown
        is_own = find_class(shown.name, self._classes.own) is not None
        self.name.setText(shown.name)
        self.name.setReadOnly(shown is not NEW_CLASS)
        self.spellings.setText(", ".join(shown.spellings))
        self.spellings.setCursorPosition(0)
        self.source_code.setText(shown.source_code)
        self.call_type_code.setText(shown.call_type_code)
        for field, hz in ((self.low_hz, shown.low_hz), (self.high_hz, shown.high_hz)):
            field.setValue(0 if math.isnan(hz) else hz)
        self._remove.setEnabled(is_own)
        advice = ADVICE_FOR_OWN if is_own else ADVICE_FOR_OFFERED
        self.message.setText(ADVICE_FOR_NEW if shown is NEW_CLASS else advice)

    def _start_new(self) -> None:
        self.list.setCurrentRow(-1)
        self._show(NEW_CLASS)
        self.name.setFocus()

    def _save(self) -> None:
        has_band = self.low_hz.value() or self.high_hz.value()
        edited = SoundClass(
            name=self.name.text(),
            spellings=split_names(self.spellings.text()),
            source_code=self.source_code.text(),
            call_type_code=self.call_type_code.text(),
            low_hz=self.low_hz.value() if has_band else math.nan,
            high_hz=self.high_hz.value() if has_band else math.nan,
        )
        is_new = self._shown is NEW_CLASS
        saved = self._classes.define(edited, is_new)
        self._show(saved)
        self._remove.setEnabled(True)
        if is_new:
            self.message.setText(f"Boxes and verdicts are now about {saved.name}.")
        else:
            self.message.setText(
                f"To review for {saved.name}, choose it as the Class in the toolbar."
            )

    def _remove_shown(self) -> None:
        self._classes.remove(self._shown.name)
        self._show_named(self._classes.name)


def _frequency_field(name: str) -> QDoubleSpinBox:
    field = QDoubleSpinBox(maximum=MAX_HZ, decimals=1, suffix=" Hz")
    return named(field, name, "Audio must hold this band. Leave both at 0 if it is unknown")
