"""A menu of meanings for each distinct text in a table's labels and classes."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QFormLayout, QScrollArea, QWidget

from whaleview.base.labels import CALL, NOT_CALL, POSSIBLE, UNLABELLED
from whaleview.base.report import counted
from whaleview.gui.widgets.controls import label, named, plain_tip, steady_choice
from whaleview.review.table_preview import TablePreview, TableText
from whaleview.review.table_words import meaning_title

MAX_TEXTS = 200
LONGEST_TEXT = 28


class PreviewTexts(QScrollArea):
    meaning_chosen = Signal(str, object)  # a label, a class, or None for the text's usual meaning

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        named(self, "Texts", "What each label, species and call type in the table stands for")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.menus: dict[str, QComboBox] = {}
        self._texts: list[TableText] | None = None

    def show_texts(self, preview: TablePreview) -> None:
        if preview.texts != self._texts:
            self._build(preview)
        for text, menu in self.menus.items():
            target = preview.choices.mapping.get(text)
            if target in (POSSIBLE, UNLABELLED) and menu.findData(target) < 0:
                target = CALL  # which it comes to in a detector's table
            if target is not None and menu.findData(target) < 0:  # from the command line
                menu.addItem(str(target), target)
            menu.setCurrentIndex(0 if target is None else menu.findData(target))

    def _build(self, preview: TablePreview) -> None:
        self._texts = preview.texts
        self.menus = {}
        class_name = preview.choices.class_name
        labels = {
            CALL: f"Yes: {class_name}",
            NOT_CALL: f"No: not {class_name}",
            POSSIBLE: f"Possible {class_name}",
            UNLABELLED: "Leave unlabelled",
        }
        # A detector's guess is no label.
        guesses = {CALL: f"To review as {class_name}", NOT_CALL: f"Not to review as {class_name}"}
        form = QFormLayout()
        for one in preview.texts[:MAX_TEXTS]:
            menu = steady_choice(f"Meaning of {one.text}", plain_tip(one.text), 16)
            menu.addItem(("" if one.usual.is_known else "⚠ ") + meaning_title(one.usual))
            for value, title in (guesses if one.is_guess else labels).items():
                menu.addItem(title, value)
            menu.insertSeparator(menu.count())
            for other in preview.classes:
                if other.name != class_name:
                    title = f"To review as {other.name}" if one.is_guess else other.name
                    menu.addItem(title, other.name)
            menu.activated.connect(partial(self._choose, one.text))
            text = " ".join(one.text.split())[:LONGEST_TEXT]
            form.addRow(label(f"{text}  ({counted(one.row_count, 'row')})"), menu)
            self.menus[one.text] = menu
        if more := len(preview.texts[MAX_TEXTS:]):
            form.addRow(label(f"There are {more:,} more. Is the column's role right?"))
        if not preview.texts:
            form.addRow(label("No column has labels or classes, so rows stay unlabelled.", True))
        content = QWidget()
        content.setLayout(form)
        self.setWidget(content)

    def _choose(self, text: str, index: int) -> None:
        self.meaning_chosen.emit(text, self.menus[text].itemData(index))
