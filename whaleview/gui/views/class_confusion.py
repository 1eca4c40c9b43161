"""The confusion matrix of several classes, as a table whose cells open their clips."""

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem, QWidget

from whaleview.base.report import counted
from whaleview.charts.chart import Chart
from whaleview.evaluation.charts import cell_colours, class_confusion_chart
from whaleview.evaluation.class_confusion import NONE, Classification, column_keys
from whaleview.gui.widgets.controls import column, label, named, narrow_choice, plain_tip, row

GROUP_TITLES = {
    "unseen": "Not trained on",
    "seen_out_of_fold": "Trained on, by held-out scores",
    "seen": "Trained on (optimistic)",
}
# Longer names are cut, and where the columns are narrower than their names they have keys.
NAME_CHARACTERS = 22


class ConfusionView(QWidget):
    picked = Signal(
        str, str, object
    )  # a cell's title, its class if it has one, and its clips' rows

    def __init__(self) -> None:
        super().__init__()
        self._classification: Classification | None = None
        self._chosen_group: str | None = None  # until then, the first that has clips
        self.groups = narrow_choice("Clips to count", "Which labelled clips are counted", 28)
        self.caption = label(wrap=True)
        tip = "Click a cell to review its clips."
        self.table = named(QTableWidget(), "Confusion between the classes", tip)
        self.table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.table.setSelectionMode(QTableWidget.SelectionMode.NoSelection)
        self.table.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.table.setCornerButtonEnabled(False)
        for header in (self.table.horizontalHeader(), self.table.verticalHeader()):
            header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
            header.setSectionsClickable(False)
        self.table.verticalHeader().setMinimumSectionSize(self.fontMetrics().height() + 2)
        layout = column(row(self.groups, None), self.table, self.caption)
        layout.setContentsMargins(4, 2, 0, 0)
        layout.setSpacing(3)
        self.setLayout(layout)
        self.groups.activated.connect(self._choose_group)
        self.table.cellClicked.connect(self._pick)

    def show_classification(self, classification: Classification | None) -> None:
        self._classification = classification
        self.groups.clear()
        if classification is None:
            self.table.clear()
            return
        sizes = {key: len(classification.groups[key].rows) for key in GROUP_TITLES}
        for key, title in GROUP_TITLES.items():
            self.groups.addItem(f"{title}: {counted(sizes[key], 'clip')}", key)
        group = self._chosen_group or next((key for key in sizes if sizes[key]), "unseen")
        self.groups.setCurrentIndex(self.groups.findData(group))
        self._fill(classification)

    def chart(self) -> Chart:
        """Return the matrix that is shown, to be saved."""
        assert self._classification is not None
        counts = self._classification.counts(self.groups.currentData())
        title = f"{self.groups.currentText()}, at {_threshold_text(self._classification)}"
        return class_confusion_chart(title, self._names, counts)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self._classification is not None:
            self._name_headers()

    @property
    def _names(self) -> list[str]:
        return [*self._classification.classes, NONE] if self._classification else []

    def _choose_group(self) -> None:
        self._chosen_group = self.groups.currentData()
        self.show_classification(self._classification)

    def _fill(self, classification: Classification) -> None:
        counts = classification.counts(self.groups.currentData())
        colours = cell_colours(counts)
        table = self.table
        table.setRowCount(len(counts))
        table.setColumnCount(len(counts))
        widest_px = self.fontMetrics().horizontalAdvance(f"{counts.max():,}00")
        table.horizontalHeader().setMinimumSectionSize(widest_px)
        for (true, likeliest), count in np.ndenumerate(counts):
            item = QTableWidgetItem(f"{count:,}" if count else "")
            item.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
            if count:
                item.setBackground(QColor(*colours[true, likeliest].tolist()))
                item.setForeground(QColor("black"))
                share = f"{count / counts[true].sum():.1%} of the row"
                item.setToolTip(plain_tip(f"{self._title(true, likeliest)}\n{share}"))
            table.setItem(true, likeliest, item)
        sentences = ["A row for each true class, and a column for each likeliest class."]
        if total := counts.sum():
            share = f"{np.trace(counts) / total:.1%}"
            sentences.append(f"At {_threshold_text(classification)}, {share} are right.")
        if classification.left_out:
            clips = counted(classification.left_out, "clip")
            sentences.append(f"Left out, for want of a score or of a verdict: {clips}.")
        self.caption.setText(" ".join(sentences))
        self._name_headers()

    def _name_headers(self) -> None:
        metrics = self.fontMetrics()
        names = self._names
        limit_px = NAME_CHARACTERS * metrics.averageCharWidth()
        cut = [metrics.elidedText(name, Qt.TextElideMode.ElideMiddle, limit_px) for name in names]
        name_px = max(metrics.horizontalAdvance(f"{name}00") for name in cut)
        keys = column_keys(len(names) - 1)
        is_narrow = name_px * (len(names) + 1) > self.width()
        for index, name in enumerate(names):
            beside = QTableWidgetItem(cut[index])
            above = QTableWidgetItem(cut[index])
            if is_narrow:
                above.setText(keys[index])
                beside.setText(f"{keys[index]}  {cut[index]}")
            for item in (beside, above):
                item.setToolTip(plain_tip(name))
            self.table.setVerticalHeaderItem(index, beside)
            self.table.setHorizontalHeaderItem(index, above)

    def _title(self, true: int, likeliest: int) -> str:
        return f"{self._names[true]} taken for {self._names[likeliest]}"

    def _pick(self, true: int, likeliest: int) -> None:
        if self._classification is None:
            return
        clips = self._classification.groups[self.groups.currentData()]
        rows = clips.rows[(clips.true == true) & (clips.likeliest == likeliest)]
        if len(rows):
            names = (self._names[true], self._names[likeliest])
            class_name = next((name for name in names if name != NONE), "")
            self.picked.emit(self._title(true, likeliest), class_name, rows)


def _threshold_text(classification: Classification) -> str:
    """In the window, all the models have one threshold."""
    return f"a threshold of {classification.thresholds[0]:.2f}"
