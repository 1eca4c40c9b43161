"""The panel beside the clip: its label, the models' opinions, the verdict buttons and its
history."""

from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit, QListWidget, QSizePolicy, QWidget

from whaleview.base.labels import UNLABELLED, label_name
from whaleview.base.limits import MAX_NOTE_CHARACTERS
from whaleview.base.report import counted
from whaleview.gui.desk import Desk
from whaleview.gui.views.reference import Reference
from whaleview.gui.widgets.controls import action_button, column, label, menu_text, named
from whaleview.store import annotations, event_state
from whaleview.store.duplicates import copies_of, labels_differ
from whaleview.store.schema import EventKind

SHOWN_DETAILS, LOWEST_PX = 8, 300


class Details(QWidget):
    def __init__(self, desk: Desk, reference: Reference) -> None:
        super().__init__()
        self._desk = desk
        self._row: int | None = None
        self._name, self._label, self._facts = label(), label(), label(wrap=True)
        for part, scale in ((self._name, 1.0), (self._label, 1.35)):
            font = part.font()
            font.setBold(True)
            font.setPointSizeF(font.pointSizeF() * scale)
            part.setFont(font)
        self._facts.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._note = named(
            QLineEdit(placeholderText="Note (T)", maxLength=MAX_NOTE_CHARACTERS),
            "Note",
            "Enter saves it",
        )
        self._history = named(
            QListWidget(), "History", "All that was done to this clip, latest first"
        )
        self._history.setWordWrap(True)
        self._history.setAlternatingRowColors(True)
        self._history.setSpacing(2)
        self._history.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._history.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._buttons = {
            name: action_button(desk.actions[name]) for name in ("yes", "no", "possible")
        }
        self._reasons = label(wrap=True)
        layout = column(
            self._name,
            self._label,
            *self._buttons.values(),
            self._reasons,
            self._note,
            self._facts,
            self._history,
            reference,
        )
        layout.setStretchFactor(self._history, 1)
        layout.setStretchFactor(reference, 3)
        self.setLayout(layout)
        # The history gives way first, so that a dock can have room on a small screen.
        self._history.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        self.setMinimumHeight(LOWEST_PX)
        self.setFixedWidth(self.fontMetrics().averageCharWidth() * 36)
        self._note.editingFinished.connect(self.save_note)
        self._note.returnPressed.connect(self._note.clearFocus)
        desk.on("note", self._note.setFocus)
        desk.on("reset", self._note.clearFocus)
        desk.moved.connect(self._show_name)
        desk.leaving.connect(self.save_note)
        desk.models_changed.connect(self._name_class)
        desk.reasons_changed.connect(self._name_reasons)
        for signal in (desk.shown_changed, desk.labels_changed):
            signal.connect(self.refresh)
        self._name_class()

    def save_note(self) -> None:
        if self._note.isModified() and self._row is not None:
            self._note.setModified(False)
            self._desk.attempt(
                self._desk.change,
                partial(self._desk.session.write_note, self._row, self._note.text()),
            )

    def refresh(self) -> None:
        session = self._desk.session
        row, store = session.cursor.row, session.store
        if row != self._row:
            self.save_note()
        self._row = row
        self.setEnabled(row is not None)
        self._history.clear()
        if row is None:
            for part in (self._label, self._facts, self._note):
                part.clear()
            return
        is_hidden = session.is_hidden(row)
        self._label.setText("hidden" if is_hidden else session.label_name(row))
        self._facts.setText(
            "Blind mode. Give a verdict, then go back to see the rest."
            if is_hidden
            else "\n".join(self._describe(row))
        )
        if not self._note.isModified():
            self._note.setText(
                "" if is_hidden else annotations.remarks(store, EventKind.NOTE, [row]).get(row, "")
            )
        if is_hidden:
            return
        class_name = session.model.card.class_name
        for entry in reversed(annotations.history(store, row, class_name)):
            void = "" if entry.in_force else " (withdrawn)"
            self._history.addItem(
                f"{entry.what[:300]}{void}\n{entry.reviewer},"
                f" {entry.time.astimezone():%d %b %Y %H:%M}"
            )
        if store.clips.original_disputed[row]:
            self._history.addItem("Imported with labels that disagree")
        elif (original := store.clips.original_label[row]) != UNLABELLED:
            self._history.addItem(f"Imported as {label_name(original, class_name)}")
        details = [
            f"{key.replace('_', ' ')}: {text[:300]}"
            for key, text in store.clips.details_of(row).items()
            if text
        ]
        self._history.addItems(details[:SHOWN_DETAILS])

    def _show_name(self) -> None:
        session = self._desk.session
        row, others = session.cursor.row, len(session.cursor.selected) - 1
        name = "" if row is None else session.name(row) + f" + {others:,} more" * (others > 0)
        self._name.setText(
            self._name.fontMetrics().elidedText(name, Qt.TextElideMode.ElideLeft, self.width() - 24)
        )

    def _describe(self, row: int) -> list[str]:
        session, lines, one = self._desk.session, [], slice(row, row + 1)
        clips = session.store.clips
        if event_state.has_changed(clips, one)[0]:
            lines.append(
                "⚠ The sound has changed since import. Labels given to the old sound do not apply."
            )
        if (shown := self._desk.shown) and shown.sound.file.warning:
            lines.append(f"⚠ The file {shown.sound.file.warning}.")
        for score_table in session.score_tables:
            probability = score_table.probabilities(one)[0]
            lines.append(
                f"{score_table.model.name[:40]}: "
                + ("…" if np.isnan(probability) else f"{probability:.1%}")
            )
            if score_table.seen(one)[0]:
                fair = score_table.model.probability(score_table.held_out_scores(one))[0]
                lines.append(
                    "  trained on this clip" + ("" if np.isnan(fair) else f"; {fair:.0%} without")
                )
        if reason := annotations.remarks(session.store, EventKind.REASON, [row]).get(row):
            lines.append(f"Reason: {reason[:100]}")
        if len(copies := copies_of(clips, row)) > 1:
            differ = ", with another label" if labels_differ(clips, copies).any() else ""
            cover = (
                "Verdicts cover them."
                if session.covers_duplicates
                else "Press D to judge all at once."
            )
            lines.append(f"Has {counted(len(copies) - 1, 'exact duplicate')}{differ}. {cover}")
        return lines

    def _name_class(self) -> None:
        class_name = self._desk.session.model.card.class_name
        for (name, made), value in zip(self._buttons.items(), (1, 0, 2), strict=True):
            action, text = (
                self._desk.actions[name],
                menu_text(label_name(value, class_name)[:30].capitalize()),
            )
            action.setText(text)
            made.setText(f"{text}  ({action.shortcut().toString()})")

    def _name_reasons(self, reasons: list[str]) -> None:
        self._reasons.setText(
            "Then why: " + ", ".join(f"{key}\u00a0{text}" for key, text in enumerate(reasons, 1))
        )
