"""Asking what a table's own labels mean."""

from collections.abc import Mapping, Sequence

from PySide6.QtWidgets import QComboBox, QDialog, QFormLayout, QWidget

from whaleview.base.labels import CALL, NOT_CALL, POSSIBLE, UNLABELLED, label_name
from whaleview.base.report import counted
from whaleview.gui.widgets.controls import button, column, label, named, row, scrolling

MAX_LABELS = 200
MAX_VISIBLE_CHOICES = 20


class LabelMapDialog(QDialog):
    def __init__(
        self,
        parent: QWidget,
        row_counts: Mapping[str, int],
        class_name: str,
        other_classes: Sequence[str],
    ) -> None:
        """`row_counts` has each unknown text, and how many rows carry it.

        `class_name` is the class that the table's yes and no are about.
        """
        super().__init__(parent)
        self.setWindowTitle("What do these labels mean?")
        self.choices: dict[str, QComboBox] = {}
        form = QFormLayout()
        commonest_first = sorted(row_counts, key=row_counts.__getitem__, reverse=True)
        for text in commonest_first[:MAX_LABELS]:
            choice = named(QComboBox(), "Meaning", "What this label stands for")
            for value in (UNLABELLED, CALL, NOT_CALL, POSSIBLE):
                choice.addItem(label_name(value, class_name), value)
            choice.insertSeparator(choice.count())
            for name in other_classes:
                choice.addItem(name, name)
            choice.setMaxVisibleItems(MAX_VISIBLE_CHOICES)
            form.addRow(label(f"{text[:50]}  ({counted(row_counts[text], 'row')})"), choice)
            self.choices[text] = choice
        apply = button("Apply", "Label the rows", self.accept)
        cancel = button("Cancel", "Leave them unlabelled", self.reject)
        self.setLayout(column(scrolling(form), row(None, apply, cancel)))
        self.resize(460, 320)
        self.finished.connect(self.deleteLater)

    def mapping(self) -> dict[str, int | str]:
        """Return the label or the class for each text that the user explained."""
        labels = {text: choice.currentData() for text, choice in self.choices.items()}
        return {text: value for text, value in labels.items() if value != UNLABELLED}
