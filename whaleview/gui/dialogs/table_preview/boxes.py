"""A few of a table's rows, each as a box on the spectrogram of its audio."""

import math
import os
from collections.abc import Sequence

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtWidgets import QGraphicsRectItem, QSizePolicy, QWidget

from whaleview.audio.errors import printable
from whaleview.gui.widgets.controls import column, label, named, row
from whaleview.gui.widgets.plots import Canvas, SpectrogramView
from whaleview.importing.trial_import import EXAMPLE_COUNT, ExampleRow
from whaleview.review.preview_picture import PreviewPicture
from whaleview.review.render import DisplaySettings

BOX_COLOUR = "#ff9ed2"


class BoxPicture(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.caption = label()
        self.caption.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.view = SpectrogramView()
        self.outline = QGraphicsRectItem()
        self.outline.setPen(pg.mkPen(BOX_COLOUR, width=2))
        self.view.addItem(self.outline, ignoreBounds=True)
        self._canvas = named(Canvas(), "A row's box", "The call should be inside the box")
        plot = self._canvas.add_plot(0, 0, self.view)
        self.view.add_colour_bar(self._canvas, 0, 1)
        plot.setLabel("left", "Frequency (Hz)")
        plot.setLabel("bottom", "Time in the file (s)")
        self._canvas.restyle()
        self._canvas.setMinimumSize(120, 120)
        layout = column(self.caption, self._canvas)
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)

    def draw(
        self, example: ExampleRow, drawn: PreviewPicture | None, display: DisplaySettings
    ) -> None:
        span = example.span
        parts = [example.meaning]
        has_band = math.isfinite(example.low_hz + example.high_hz)
        if math.isfinite(span.end_s):
            parts.append(f"{span.end_s - span.start_s:,.2f} s")
        if has_band:
            parts.append(f"{example.low_hz:,.6g} to {example.high_hz:,.6g} Hz")
        self.view.setVisible(drawn is not None)
        if drawn is None:
            parts = ["Its audio cannot be read"]
        else:
            _, length_s, _, top_hz = drawn.picture.extent
            low_hz, high_hz = (example.low_hz, example.high_hz) if has_band else (0, top_hz)
            if low_hz > top_hz:
                parts[0] = "⚠ Above the audio"
            self.view.draw(drawn.picture, drawn.span.start_s, display)
            self.view.setRange(QRectF(drawn.span.start_s, 0, length_s, top_hz), padding=0)
            self.outline.setVisible(math.isfinite(span.end_s))
            if math.isfinite(span.end_s):
                corners = QPointF(span.start_s, low_hz), QPointF(span.end_s, high_hz)
                self.outline.setRect(QRectF(*corners).normalized())
        self.caption.setText(f"{printable(os.path.basename(span.path))}\n{', '.join(parts)}")


class PreviewBoxes(QWidget):
    def __init__(self, display: DisplaySettings) -> None:
        super().__init__()
        self._display = display
        self._drawn: Sequence[tuple[ExampleRow, PreviewPicture | None]] = ()
        self.pictures: list[BoxPicture] = []  # made when first needed, as that takes a while
        self._empty = label("Once rows find their audio, a few of their boxes are shown here.")
        self._empty.setEnabled(False)
        self._row = row(self._empty)
        self._row.setContentsMargins(0, 0, 0, 0)
        self.setLayout(self._row)

    def draw(self, examples: Sequence[tuple[ExampleRow, PreviewPicture | None]]) -> None:
        if examples is self._drawn:
            return
        self._drawn = examples
        self._empty.setVisible(not examples)
        while len(self.pictures) < min(len(examples), EXAMPLE_COUNT):
            self.pictures.append(BoxPicture())
            self._row.addWidget(self.pictures[-1], 1)
        for index, picture in enumerate(self.pictures):
            picture.setVisible(index < len(examples))
            if index < len(examples):
                picture.draw(*examples[index], self._display)
