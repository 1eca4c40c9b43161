"""What a table cannot say of itself: its time zone, and whether it is a detector's."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QWidget

from whaleview.audio.clock import parse_zone
from whaleview.base.errors import WhaleviewError
from whaleview.gui.dialogs.deployments.fields import INVALID_STYLE, USUAL_ZONES
from whaleview.gui.widgets.controls import named, steady_choice
from whaleview.importing.table_import import GivenTable
from whaleview.review.table_choices import TableChoices
from whaleview.review.table_preview import TablePreview, has_only_scores, is_dated
from whaleview.store.runs import MAX_DETECTOR_CHARACTERS
from whaleview.tables.roles import Role, Unit

DIRECTIONS = {Unit.HIGHER: "Higher is better", Unit.LOWER: "Lower is better, as for a distance"}


class PreviewFacts(QWidget):
    chosen = Signal(TableChoices)
    problem_changed = Signal()

    def __init__(self, comes_with_audio: bool) -> None:
        super().__init__()
        self._shown: tuple[TablePreview, GivenTable] | None = None
        self._problems: dict[QComboBox, str] = {}
        self.zone = self._zone_menu("Time zone of the table", self._state_zone)
        self.names_zone = self._zone_menu("Time zone of the files' names", self._state_names_zone)
        self.is_detector = named(
            QCheckBox("This is a &detector's table"),
            "This is a detector's table",
            "Its classes are then guesses to review, and not labels",
        )
        self.name = named(QLineEdit(maxLength=MAX_DETECTOR_CHARACTERS), "Detector's name")
        self.direction = steady_choice("Scores", "Which scores mark the likeliest calls", 12)
        self.direction.addItems(list(DIRECTIONS.values()))
        which = "that came with it" if comes_with_audio else "of its sites"
        self.searched = named(
            QCheckBox(f"It s&earched all the recordings {which}"),
            f"It searched all the recordings {which}",
            "Only then can a day without its detections count as an absence",
        )
        self._form = QFormLayout(self)
        self._form.setContentsMargins(0, 0, 0, 0)
        self._form.addRow("Time &zone of the table", self.zone)
        self._form.addRow("Time zone of the &files' names", self.names_zone)
        self._form.addRow(self.is_detector)
        self._form.addRow("Detector's &name", self.name)
        self._form.addRow("Sc&ores", self.direction)
        self._form.addRow(self.searched)
        self.is_detector.clicked.connect(lambda: self._state_detector())
        self.name.textEdited.connect(lambda: self._state_detector())
        self.searched.clicked.connect(lambda: self._state_detector())
        self.direction.activated.connect(self._state_direction)

    @property
    def controls(self) -> list[QWidget]:
        zones = [self.zone, self.names_zone]
        return [*zones, self.is_detector, self.name, self.direction, self.searched]

    @property
    def problem(self) -> str:
        """What is wrong with a zone that has been typed."""
        return next((text for menu, text in self._problems.items() if not menu.isHidden()), "")

    def show_table(self, preview: TablePreview, given: GivenTable, needs_names_zone: bool) -> None:
        is_other = not self._shown or self._shown[1].table.sheet is not given.table.sheet
        self._shown = preview, given
        choices = preview.choices
        table = given.table
        dated = [times.column for times in table.readings if times.is_dated]
        zones = {self.zone: dated[0].zone if dated else "", self.names_zone: choices.names_zone}
        for menu, zone in zones.items():
            if is_other or not (menu.hasFocus() or menu in self._problems):
                menu.setEditText(zone)
                self._mark(menu, "")
        self._form.setRowVisible(self.zone, is_dated(table))
        has_names_zone = needs_names_zone or bool(choices.names_zone)
        self._form.setRowVisible(self.names_zone, is_dated(table) and has_names_zone)

        # A file with a known detector's table has no other that could be one.
        is_known = any(one.table.layout.program.is_detector for one in preview.given)
        is_detector = given.is_guessed or has_only_scores(given.table)
        self.is_detector.setChecked(is_detector)
        self.is_detector.setEnabled(not (is_known or has_only_scores(given.table)))
        if is_other or not self.name.hasFocus():
            self.name.setText(choices.detector)
        self.name.setPlaceholderText(self._usual_name())
        self.name.setEnabled(is_detector)
        self.direction.setCurrentIndex(table.layout.unit(Role.SCORE) is Unit.LOWER)
        self.direction.setEnabled(Role.SCORE in table.layout.roles)
        self.searched.setChecked(choices.searched)
        self.searched.setEnabled(is_detector and table.layout.has_times)

    def _zone_menu(self, title: str, state: Callable[[str], object]) -> QComboBox:
        menu = steady_choice(title, "Choose one, or type one such as UTC-5 or Europe/Oslo", 12)
        menu.setEditable(True)
        menu.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        menu.setCompleter(None)  # type: ignore[arg-type]
        menu.addItems(list(USUAL_ZONES))
        menu.setCurrentIndex(-1)

        def check() -> None:
            zone = menu.currentText().strip()
            try:
                parse_zone(zone)
            except WhaleviewError as error:
                self._mark(menu, str(error))
            else:
                self._mark(menu, "")
                state(zone)
            self.problem_changed.emit()

        menu.activated.connect(lambda: check())
        if line := menu.lineEdit():
            line.setPlaceholderText("Not stated")
            line.textEdited.connect(lambda: check())
        return menu

    def _mark(self, menu: QComboBox, problem: str) -> None:
        if bool(self._problems.pop(menu, "")) != bool(problem) and (line := menu.lineEdit()):
            line.setStyleSheet(INVALID_STYLE if problem else "")
        if problem:
            self._problems[menu] = problem

    def _state_zone(self, zone: str) -> None:
        if self._shown:
            preview, given = self._shown
            self.chosen.emit(preview.choices.with_zone(given.table, zone))

    def _state_names_zone(self, zone: str) -> None:
        if self._shown:
            self.chosen.emit(replace(self._shown[0].choices, names_zone=zone))

    def _state_direction(self, index: int) -> None:
        if self._shown:
            preview, given = self._shown
            unit = list(DIRECTIONS)[index]
            self.chosen.emit(preview.choices.with_unit(given.table, Role.SCORE, unit))

    def _state_detector(self) -> None:
        if not self._shown:
            return
        is_detector = self.is_detector.isChecked()
        searched = is_detector and self.searched.isChecked()
        name = " ".join(self.name.text().split()) if is_detector else ""
        if is_detector and (searched or self.is_detector.isEnabled()):
            name = name or self._usual_name()
        self.chosen.emit(replace(self._shown[0].choices, detector=name, searched=searched))

    def _usual_name(self) -> str:
        assert self._shown
        preview, given = self._shown
        return preview.usual_detector(preview.given.index(given))
