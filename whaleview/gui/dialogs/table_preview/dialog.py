"""Showing how a table would be read, and where its rows would go, before it is imported."""

from dataclasses import replace
from itertools import pairwise

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QDialog, QPushButton, QSizePolicy, QWidget

from whaleview.audio.errors import printable
from whaleview.base.report import counted
from whaleview.gui.dialogs.table_preview.boxes import PreviewBoxes
from whaleview.gui.dialogs.table_preview.facts import PreviewFacts
from whaleview.gui.dialogs.table_preview.rows import PreviewRows
from whaleview.gui.dialogs.table_preview.texts import PreviewTexts
from whaleview.gui.widgets.controls import (
    bold_label,
    button,
    column,
    label,
    plain_tip,
    row,
    steady_choice,
)
from whaleview.review.table_choices import TableChoices
from whaleview.review.table_intake import TableIntake
from whaleview.review.table_preview import TablePreview
from whaleview.review.table_words import describe_trial
from whaleview.tables.roles import Role, Unit

WIDTH_PX = 1240
HEIGHT_PX = 690
# By then it shows itself, even if it is not yet known whether there is anything to ask.
SHOW_AFTER_MS = 500
REMARK_LINES = 4


class TablePreviewDialog(QDialog):
    """It shows itself when there is a question, and is gone when its intake ends."""

    def __init__(self, parent: QWidget, intake: TableIntake) -> None:
        super().__init__(parent)
        self.setWindowTitle("Preview of a table")
        self._window = parent
        self._intake = intake
        self._needs_names_zone = False
        self._tab_order: list[QWidget] = []
        # The menu of roles that was used last, and the preview as it was before that.
        self._role_menu: QWidget | None = None
        self._before_role: TablePreview | None = None
        self.title = bold_label()
        self.title.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.parts = steady_choice("Sheet or table", "This file has several. All are imported.", 24)
        self.rows = PreviewRows()
        self.texts = PreviewTexts()
        self.facts = PreviewFacts(intake.comes_with_audio)
        self.boxes = PreviewBoxes(intake.display)
        self.outcome = bold_label()
        self.remarks = label(wrap=True)
        self._import = button("Import", "Read it like this, now and next time", intake.accept)
        self._skip = button("Leave this table out", "Import only the rest", intake.skip)
        self._cancel = button("Cancel", "Import nothing", self.reject)
        self._lay_out()
        self._connect()
        self._refresh()
        self._timer = QTimer(self, singleShot=True, interval=SHOW_AFTER_MS)
        self._timer.timeout.connect(self._show_while_waiting)
        self._timer.start()
        if intake.must_ask:
            self._ask()

    def accept(self) -> None:
        self._import.click()

    def reject(self) -> None:
        self._intake.cancel()

    def _lay_out(self) -> None:
        self.outcome.setWordWrap(True)
        self.remarks.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.remarks.setFixedHeight(REMARK_LINES * self.fontMetrics().lineSpacing() + 4)
        self._import.setDefault(True)
        heading = row(self.title, self.parts)
        heading.setStretch(0, 1)
        choices = row(self.texts, self.facts)
        choices.setStretch(0, 1)
        choices.setStretch(1, 1)
        choices.setSpacing(16)
        buttons = row(None, self._import, self._skip, self._cancel)
        layout = column(
            heading, self.rows, choices, self.boxes, self.outcome, self.remarks, buttons
        )
        layout.setStretchFactor(choices, 2)
        layout.setStretchFactor(self.boxes, 3)
        self.setLayout(layout)
        screen = self.screen().availableGeometry()
        self.resize(min(WIDTH_PX, screen.width()), min(HEIGHT_PX, screen.height()))

    def _connect(self) -> None:
        self._intake.changed.connect(self._refresh)
        self._intake.question_found.connect(self._ask)
        self._intake.ended.connect(self._end)
        self.parts.activated.connect(self._intake.show_part)
        self.rows.role_chosen.connect(self._state_role)
        self.texts.meaning_chosen.connect(self._state_meaning)
        self.facts.chosen.connect(self._choose)
        self.facts.problem_changed.connect(self._refresh)

    def _show_while_waiting(self) -> None:
        # The reviewer may be giving verdicts, and the keys must stay theirs.
        self.setAttribute(Qt.WidgetAttribute.WA_ShowWithoutActivating)
        self.show()

    def _ask(self) -> None:
        self._timer.stop()
        self.show()
        self.raise_()
        self.activateWindow()

    def _end(self) -> None:
        self._timer.stop()
        self._intake.changed.disconnect(self._refresh)
        was_active = self.isActiveWindow()
        self.done(QDialog.DialogCode.Rejected)
        self.deleteLater()
        if was_active:
            self._window.activateWindow()

    def _refresh(self) -> None:
        intake = self._intake
        preview = intake.preview
        for part in (self.rows, self.texts, self.facts):
            part.setVisible(preview is not None)
        self.parts.setVisible(preview is not None and len(preview.given) > 1)
        self._skip.setVisible(intake.can_skip)
        self._skip.setEnabled(preview is not None)
        self.boxes.draw(intake.pictures)
        if preview is None:
            self.title.setText("Reading the tables…")
            self._say("", [], can_import=False)
            return
        if intake.trial:
            self._needs_names_zone = intake.trial.needs_names_zone
        given = preview.given[intake.part]
        self._show_title(preview)
        self.rows.show_table(given.table)
        self.texts.show_texts(preview)
        self.facts.show_table(preview, given, self._needs_names_zone)
        self._show_outcome(preview)
        self._order_tabs()

    def _show_title(self, preview: TablePreview) -> None:
        title = printable(preview.given[0].table.path.name)
        if others := len(preview.group.paths) - 1:
            title += f", and {counted(others, 'more table')} with the same header"
        self.title.setText(title)
        names = [one.table.part_name or "Rows" for one in preview.given]
        if names != [self.parts.itemText(index) for index in range(self.parts.count())]:
            self.parts.clear()
            self.parts.addItems(names)
        self.parts.setCurrentIndex(self._intake.part)

    def _show_outcome(self, preview: TablePreview) -> None:
        trial = self._intake.trial
        refusal = self.facts.problem or preview.problem or (trial.refusal if trial else "")
        if refusal:
            self._say("⚠ It cannot be imported yet.", [preview.in_words(refusal)], can_import=False)
        elif trial is None:
            is_safe = not self._intake.may_replace_scores
            self._say("Looking for the rows' audio…", preview.questions, can_import=is_safe)
        else:
            outcome = ("" if trial.is_good else "⚠ ") + describe_trial(trial, preview.rows_read)
            warnings = [f"⚠ {warning}" for warning in trial.warnings]
            remarks = [*warnings, *preview.questions, *map(preview.in_words, trial.remarks)]
            remarks += preview.notes
            self._say(outcome, remarks, can_import=True)

    def _say(self, outcome: str, remarks: list[str], can_import: bool) -> None:
        self.outcome.setText(outcome)
        self.remarks.setText("\n".join(remarks))
        self.remarks.setToolTip(plain_tip("\n".join(remarks)))
        self._import.setEnabled(can_import)

    def _order_tabs(self) -> None:
        buttons: list[QPushButton] = [self._import, self._skip, self._cancel]
        menus = [*self.rows.menus.values(), *self.texts.menus.values()]
        order: list[QWidget] = [self.parts, *menus, *self.facts.controls, *buttons]
        if order != self._tab_order:
            is_other_table = order[1] not in self._tab_order
            self._tab_order = order
            for first, second in pairwise(order):
                self.setTabOrder(first, second)
            if is_other_table and not self.parts.hasFocus():
                menus[0].setFocus()

    def _state_role(self, header: str, role: str | None, unit: str | None) -> None:
        """Keys pass through roles on their way, and must give each back to its own column."""
        if self._role_menu is not self.rows.menus[header]:
            self._role_menu = self.rows.menus[header]
            self._before_role = self._intake.preview
        if self._before_role:
            chosen = (Role(role) if role else None, Unit(unit) if unit else None)
            self._intake.choose(self._before_role.with_role(self._intake.part, header, *chosen))

    def _state_meaning(self, text: str, target: int | str | None) -> None:
        if preview := self._intake.preview:
            mapping = {key: one for key, one in preview.choices.mapping.items() if key != text}
            if target is not None:
                mapping[text] = target
            self._choose(replace(preview.choices, mapping=mapping))

    def _choose(self, choices: TableChoices) -> None:
        self._role_menu = None
        self._intake.choose(choices)
