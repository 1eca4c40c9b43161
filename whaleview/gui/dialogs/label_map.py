"""Asking what a table's own labels mean."""

from collections.abc import Callable, Mapping

from PySide6.QtWidgets import QComboBox, QDialog, QFormLayout, QScrollArea, QWidget

from whaleview.base.labels import CALL, NOT_CALL, POSSIBLE, UNLABELLED, label_name
from whaleview.base.report import counted
from whaleview.gui.desk import Desk
from whaleview.gui.widgets.controls import button, column, label, named, row

MOST_LABELS = 200


class LabelMap(QDialog):
    def __init__(
        self, desk: Desk, unknown: Mapping[str, int], told: Callable[[dict[str, int]], object]
    ) -> None:
        super().__init__(desk.window)
        self.setWindowTitle("What do these labels mean?")
        self.choices: dict[str, QComboBox] = {}
        form, holder, scroll = QFormLayout(), QWidget(), QScrollArea(widgetResizable=True)
        for text in sorted(unknown, key=unknown.__getitem__, reverse=True)[:MOST_LABELS]:
            self.choices[text] = choice = named(
                QComboBox(), "Meaning", "What this label stands for"
            )
            for value in (UNLABELLED, CALL, NOT_CALL, POSSIBLE):
                choice.addItem(label_name(value, desk.session.model.card.class_name), value)
            form.addRow(label(f"{text[:50]}  ({counted(unknown[text], 'row')})"), choice)
        holder.setLayout(form)
        scroll.setWidget(holder)
        buttons = row(
            None,
            button("Apply", "Label the rows", self.accept),
            button("Cancel", "Leave them unlabelled", self.reject),
        )
        self.setLayout(column(scroll, buttons))
        self.resize(460, 320)
        self.accepted.connect(
            lambda: desk.attempt(
                told,
                {
                    text: box.currentData()
                    for text, box in self.choices.items()
                    if box.currentIndex()
                },
            )
        )
        self.finished.connect(self.deleteLater)
