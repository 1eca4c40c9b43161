"""The panel beside the clip: its label, the verdict buttons, the models' scores and its history."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QListWidget, QSizePolicy, QWidget

from whaleview.base.labels import label_name
from whaleview.gui.action_table import VERDICT_ACTIONS
from whaleview.gui.actions import Actions
from whaleview.gui.views.instead_keys import InsteadKeys
from whaleview.gui.views.note_field import NoteField
from whaleview.gui.views.reference import ReferenceView
from whaleview.gui.widgets.controls import (
    action_button,
    bold_label,
    column,
    label,
    menu_text,
    named,
    shortcut_name,
)
from whaleview.review.clip_details import ClipDescription
from whaleview.review.session import Session

MIN_HEIGHT_PX = 400
WIDTH_CHARACTERS = 36
MARGINS_PX = 24
MAX_BUTTON_CHARACTERS = 28
NO_CLIP = ClipDescription("", [])


class DetailsPanel(QWidget):
    def __init__(self, session: Session, actions: Actions) -> None:
        super().__init__()
        self._session = session
        self._actions = actions
        self._name = bold_label(1.0)
        self._label = bold_label(1.35)
        self._label.setWordWrap(True)
        self._source = label()
        self._buttons = {name: action_button(actions[name]) for name in VERDICT_ACTIONS}
        width_px = self.fontMetrics().averageCharWidth() * WIDTH_CHARACTERS
        self.setFixedWidth(width_px)
        self.instead = InsteadKeys(session, actions, width_px - MARGINS_PX)
        self.note = NoteField(session, actions)
        self._facts = label(wrap=True)
        self._facts.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._history = _history_list()
        self._shown_history: list[str] = []
        self._event_count = session.visible.event_count  # when the panel was last filled
        self._has_shown_verdict = False
        self._lay_out(ReferenceView(session, actions))
        session.queue.moved.connect(self._show_name)
        session.classes.changed.connect(self._name_buttons)
        session.options.changed.connect(self._refresh)
        session.visible.clip_changed.connect(self._follow_clip)
        session.visible.labels_changed.connect(self._follow_labels)
        self._show_name()
        self._name_buttons()
        self._refresh()

    def _lay_out(self, reference: ReferenceView) -> None:
        layout = column(
            self._name,
            self._label,
            self._source,
            *self._buttons.values(),
            self.instead,
            self.note,
            self._facts,
            self._history,
            reference,
        )
        layout.setStretchFactor(self._history, 1)
        layout.setStretchFactor(reference, 3)
        self.setLayout(layout)
        reference.refresh()
        self.setMinimumHeight(MIN_HEIGHT_PX)

    def _follow_clip(self) -> None:
        is_after_verdict = self._session.visible.event_count != self._event_count
        self._refresh()
        self._has_shown_verdict = is_after_verdict

    def _follow_labels(self) -> None:
        # A verdict moves on before it is announced, so the next clip has been described already.
        if self._has_shown_verdict and self._session.visible.event_count == self._event_count:
            self._has_shown_verdict = False
        else:
            self._refresh()

    def _refresh(self) -> None:
        self._event_count = self._session.visible.event_count
        self._has_shown_verdict = False
        row = self._session.queue.row
        details = NO_CLIP if row is None else self._session.visible.details(row)
        self.note.show_note(row, details.note)
        # At the end of the queue, a number key can still say what the last clip was.
        for widget in (*self._buttons.values(), self.note):
            widget.setEnabled(row is not None)
        self._show_label(details)
        self._facts.setText("\n".join([*self._audio_facts(), *details.facts]))
        if self._shown_history != details.history:
            self._shown_history = list(details.history)
            self._history.clear()
            self._history.addItems(self._shown_history)

    def _show_label(self, details: ClipDescription) -> None:
        """As in the list, an imported label is in brackets and italics."""
        self._label.setText(f"({details.label})" if details.is_imported else details.label)
        font = self._label.font()
        if font.italic() != details.is_imported:
            font.setItalic(details.is_imported)
            font.setBold(not details.is_imported)
            self._label.setFont(font)
        room_px = self.width() - MARGINS_PX
        self._source.setText(
            self.fontMetrics().elidedText(details.source, Qt.TextElideMode.ElideRight, room_px)
        )

    def _audio_facts(self) -> list[str]:
        clip = self._session.visible.clip
        if clip is None:
            return []
        sound = clip.sound
        facts = []
        if sound.file.warning:
            facts.append(f"⚠ The file {sound.file.warning}.")
        if sound.file.channels > 1:
            why = ", which scores best" if clip.had_choice_of_channel else ""
            facts.append(f"Channel {sound.channel + 1} of {sound.file.channels}{why}")
        return facts

    def _show_name(self) -> None:
        cursor = self._session.queue.cursor
        name = "" if cursor.row is None else self._session.visible.name(cursor.row)
        if len(cursor.selected) > 1:
            name += f" + {len(cursor.selected) - 1:,} more"
        metrics = self._name.fontMetrics()
        self._name.setText(
            metrics.elidedText(name, Qt.TextElideMode.ElideLeft, self.width() - MARGINS_PX)
        )

    def _name_buttons(self) -> None:
        """Name the verdicts after the chosen class, on the buttons and in the menu."""
        class_name = self._session.classes.name
        for name, verdict in VERDICT_ACTIONS.items():
            name_of_verdict = label_name(verdict, class_name)[:MAX_BUTTON_CHARACTERS]
            text = menu_text(name_of_verdict[0].upper() + name_of_verdict[1:])
            action = self._actions[name]
            action.setText(text)
            self._buttons[name].setText(f"{text}  ({shortcut_name(action)})")


def _history_list() -> QListWidget:
    widget = named(QListWidget(), "History", "All that was done to this clip, latest first")
    widget.setWordWrap(True)
    widget.setAlternatingRowColors(True)
    widget.setSpacing(2)
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    widget.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    # The history shrinks first, so that a dock has room on a small screen.
    widget.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
    return widget
