"""The field for a clip's note."""

from PySide6.QtWidgets import QLineEdit

from whaleview.base.limits import MAX_NOTE_CHARACTERS
from whaleview.gui.actions import Actions
from whaleview.gui.widgets.controls import named
from whaleview.review.key_names import key_name
from whaleview.review.session import Session


class NoteField(QLineEdit):
    """Only text that the reviewer typed is saved, and only to the clip that it was typed for."""

    def __init__(self, session: Session, actions: Actions) -> None:
        super().__init__(placeholderText="Note (T)", maxLength=MAX_NOTE_CHARACTERS)
        named(self, "Note", f"{key_name('Enter')} saves it")
        self._session = session
        self._row: int | None = None
        # Unlike Qt's "modified" flag, this signal is never caused by the program's own calls.
        self.textEdited.connect(self._pass_text_to_session)
        self.editingFinished.connect(self._save)
        self.returnPressed.connect(self.clearFocus)
        actions.on("note", self.setFocus)
        actions.on("reset", self.clearFocus)

    def show_note(self, row: int | None, note: str) -> None:
        """Show a clip's saved note, or the text that has been typed in its place."""
        left_row = self._row if row != self._row else None
        self._row = row
        unsaved = None if row is None else self._session.notes.unsaved_text(row)
        text = note if unsaved is None else unsaved
        if text != self.text():
            self.setText(text)
            self.setCursorPosition(len(text) if self.hasFocus() else 0)
        if left_row is not None:
            self._session.messages.attempt(self._session.notes.save, left_row)

    def _pass_text_to_session(self, text: str) -> None:
        if self._row is not None:
            self._session.notes.edit(self._row, text)

    def _save(self) -> None:
        if self._row is not None:
            self._session.messages.attempt(self._session.notes.save, self._row)
