"""The field for a clip's note."""

from PySide6.QtWidgets import QLineEdit

from whaleview.base.limits import MAX_NOTE_CHARACTERS
from whaleview.gui.actions import Actions
from whaleview.gui.widgets.controls import named
from whaleview.review.session import Session


class NoteField(QLineEdit):
    """It saves only text that the reviewer typed, and only to the clip that it was typed for."""

    def __init__(self, session: Session, actions: Actions) -> None:
        super().__init__(placeholderText="Note (T)", maxLength=MAX_NOTE_CHARACTERS)
        named(self, "Note", "Enter saves it")
        self._session = session
        self._row: int | None = None
        # Qt's own "modified" flag will not do, because calls such as clear() set it too.
        self._has_unsaved_text = False
        self.textEdited.connect(self._mark_unsaved)
        self.editingFinished.connect(self.save)
        self.returnPressed.connect(self.clearFocus)
        actions.on("note", self.setFocus)
        actions.on("reset", self.clearFocus)
        session.closing.connect(self.save)

    def show_note(self, row: int | None, note: str) -> None:
        """Show a clip's saved note, unless the reviewer is in the middle of editing it."""
        if row != self._row:
            self.save()
            self._row = row
        if not self._has_unsaved_text and note != self.text():
            self.setText(note)
            self.setCursorPosition(len(note) if self.hasFocus() else 0)

    def save(self) -> None:
        if self._has_unsaved_text and self._row is not None:
            self._has_unsaved_text = False
            self._session.messages.attempt(self._session.editor.write_note, self._row, self.text())

    def _mark_unsaved(self) -> None:
        self._has_unsaved_text = self._row is not None
