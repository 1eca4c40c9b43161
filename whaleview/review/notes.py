"""Notes that the reviewer is typing. Typed text is kept here until it is on disk."""

from dataclasses import dataclass

from psygnal import Signal

from whaleview.review.blind_mode import BlindMode
from whaleview.review.editing import Editor
from whaleview.store import annotations
from whaleview.store.disk import SaveFailed
from whaleview.store.schema import EventKind
from whaleview.store.view import StoreView


@dataclass(frozen=True)
class NoteDraft:
    text: str
    adds_to_note: bool  # blind mode was hiding the clip's note when the typing began


class NoteDrafts:
    saved = Signal()

    def __init__(self, store: StoreView, editor: Editor, blind_mode: BlindMode) -> None:
        self._store = store
        self._editor = editor
        self._blind_mode = blind_mode
        self._drafts: dict[int, NoteDraft] = {}

    def unsaved_text(self, row: int) -> str | None:
        draft = self._drafts.get(row)
        return draft.text if draft else None

    def edit(self, row: int, text: str) -> None:
        """Take note of what the reviewer has typed so far for a clip."""
        earlier = self._drafts.get(row)
        adds_to_note = earlier.adds_to_note if earlier else self._blind_mode.hides(row)
        self._drafts[row] = NoteDraft(text, adds_to_note)

    def save(self, row: int) -> None:
        """Save a clip's draft, if it has one. If that fails, the draft is kept."""
        draft = self._drafts.pop(row, None)
        if draft is None:
            return
        old_text = annotations.texts_or_imported(self._store, EventKind.NOTE, [row]).get(row, "")
        text = draft.text.strip()
        if draft.adds_to_note:
            text = " | ".join(filter(None, [old_text, text]))
        try:
            if text != old_text:
                self._editor.write_note(row, text)
        except BaseException:
            self._drafts[row] = draft
            raise
        self.saved.emit()

    def save_all(self) -> None:
        """Save every draft. If that fails, the error quotes them, so that none is lost unseen."""
        try:
            for row in list(self._drafts):
                self.save(row)
        except SaveFailed as error:
            names = self._store.clips.name
            quoted = [f"{names[row]}: {draft.text}" for row, draft in self._drafts.items()]
            raise SaveFailed(
                "\n".join([f"{error} These notes were not saved:", *quoted])
            ) from error
