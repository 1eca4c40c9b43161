"""A table's first rows, under a menu of roles for each column."""

from functools import partial

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QComboBox, QGridLayout, QLabel, QScrollArea, QWidget

from whaleview.gui.widgets.controls import bold_label, label, named, plain_tip, steady_choice
from whaleview.review.table_words import NO_ROLE, role_title
from whaleview.tables.roles import DATETIME_ROLES, UNITS, Role, Unit
from whaleview.tables.sheet import Sheet
from whaleview.tables.table import Table

SHOWN_ROWS = 6
SHOWN_COLUMNS = 120
LONGEST_CELL = 36
# The reader tells these units from the cells, unless it is told.
_MAY_HAVE_NO_UNIT = (*DATETIME_ROLES, Role.CHANNEL, Role.LABEL)


def _choices() -> list[tuple[Role | None, Unit | None]]:
    choices: list[tuple[Role | None, Unit | None]] = [(None, None)]
    for role in Role:
        # Which way scores go is asked with the detector.
        units = () if role is Role.SCORE else UNITS.get(role, ())
        if role in _MAY_HAVE_NO_UNIT or not units:
            choices.append((role, None))
        choices += [(role, unit) for unit in units]
    return choices


CHOICES = _choices()
TITLES = [role_title(role, unit) if role else NO_ROLE for role, unit in CHOICES]


class PreviewRows(QScrollArea):
    role_chosen = Signal(str, object, object)  # the header, its role and its unit

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        named(self, "First rows", "The table's first rows. Each menu has a column's role.")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.menus: dict[str, QComboBox] = {}
        self._headings: dict[str, QLabel] = {}
        self._sheet: Sheet | None = None

    def show_table(self, table: Table) -> None:
        is_new = table.sheet is not self._sheet
        if is_new:
            self._build(table.sheet)
        doubtful = {one.likely.headers[0] for one in table.layout.unused if one.matters}
        for header, menu in self.menus.items():
            index = CHOICES.index(_role_of(table, header))
            menu.setCurrentIndex(index)
            menu.setMinimumWidth(menu.fontMetrics().horizontalAdvance(TITLES[index]) + 44)
            mark = "⚠ " if header in doubtful else ""
            self._headings[header].setText(mark + _shortened(header))
        in_doubt = [menu for header, menu in self.menus.items() if header in doubtful]
        if is_new and in_doubt:  # once it has been laid out
            QTimer.singleShot(0, in_doubt[0], partial(self.ensureWidgetVisible, in_doubt[0]))

    def _build(self, sheet: Sheet) -> None:
        self._sheet = sheet
        self.menus = {}
        self._headings = {}
        grid = QGridLayout()
        grid.setVerticalSpacing(3)
        grid.setHorizontalSpacing(12)
        for position, header in enumerate(sheet.header[:SHOWN_COLUMNS]):
            menu = steady_choice(f"Role of {header}", plain_tip(f"What '{header}' holds"), 4)
            menu.addItems(TITLES)
            menu.view().setMinimumWidth(max(map(menu.fontMetrics().horizontalAdvance, TITLES)) + 50)
            menu.activated.connect(partial(self._choose, header))
            cells = label("\n".join(map(_shortened, sheet.columns[position][:SHOWN_ROWS].tolist())))
            self.menus[header] = menu
            self._headings[header] = bold_label()
            grid.addWidget(menu, 0, position)
            grid.addWidget(self._headings[header], 1, position)
            grid.addWidget(cells, 2, position, Qt.AlignmentFlag.AlignTop)
        grid.setColumnStretch(grid.columnCount(), 1)
        grid.setRowStretch(2, 1)
        content = QWidget()
        content.setLayout(grid)
        self.setWidget(content)
        text_height = (SHOWN_ROWS + 1) * self.fontMetrics().lineSpacing()
        self.setFixedHeight(text_height + 70)

    def _choose(self, header: str, index: int) -> None:
        self.role_chosen.emit(header, *CHOICES[index])


def _role_of(table: Table, header: str) -> tuple[Role | None, Unit | None]:
    layout = table.layout
    role = next((role for role in Role if header in layout.headers(role)), None)
    if role is None or role is Role.SCORE:
        return role, None
    unit = layout.unit(role)
    if unit is None and role is Role.END and layout.unit(Role.START) in UNITS[role]:
        unit = layout.unit(Role.START)
    return next(one for one in ((role, unit), *CHOICES) if one in CHOICES and one[0] is role)


def _shortened(text: str) -> str:
    """Paths are told apart by their ends."""
    line = " ".join(text.split())
    return line if len(line) <= LONGEST_CELL else f"{line[:10]}…{line[11 - LONGEST_CELL :]}"
