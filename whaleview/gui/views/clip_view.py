"""One clip: its waveform, its spectrogram, the filter bank beside it and the lanes beneath."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QWidget

from whaleview.charts.chart import COLOURS, filter_outline
from whaleview.dsp.filterbank import FilterBank
from whaleview.gui.desk import Desk
from whaleview.gui.views.call_bounds import Bounds
from whaleview.gui.views.lanes import Lanes, Strip, TimeAxis
from whaleview.gui.widgets.controls import column, named
from whaleview.gui.widgets.overlay import Layers, Overlay
from whaleview.gui.widgets.plots import Canvas, SoundView
from whaleview.review.hover import nearest_filter, nearest_frame, read_out
from whaleview.review.render import envelope

MARGIN_PX, WAVEFORM_PX = 132, 56
TOGGLES = (
    "waveform",
    "filters",
    "path",
    "call",
    "states",
    "others",
    "posteriors",
    "evidence",
    "energies",
    "features",
)


class ClipView(QWidget):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk, self.view = desk, SoundView()
        self._preview: FilterBank | None = None
        self._outlined: FilterBank | None = None
        self._extent = QRectF()
        self._drawn_for: object = None
        self.canvas = named(
            Canvas(), "Spectrogram", "Drag a box to hear it. Wheel: zoom. Right button: pan."
        )
        self._lay_out_plots()
        self.overlay = Overlay(self.view)
        self.bounds = Bounds(desk, self.view)
        self.play_cursor = pg.InfiniteLine(pen=pg.mkPen("#ff5555", width=2))
        self.play_cursor.hide()
        self.view.addItem(self.play_cursor)
        self.lanes = Lanes(desk, self._time_axis)
        self.setLayout(layout := column(self.canvas, self.lanes))
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)

        for signal in (desk.shown_changed, desk.threshold_changed):
            signal.connect(self.redraw)
        desk.labels_changed.connect(self._follow_labels)
        desk.bank_previewed.connect(self._preview_bank)
        for name in TOGGLES:
            desk.on(name, self.redraw)
        desk.on("zoom_in", lambda: self.view.scaleBy(x=0.7, y=1))
        desk.on("zoom_out", lambda: self.view.scaleBy(x=1 / 0.7, y=1))
        desk.on("reset", self._reset)
        self.view.sigTransformChanged.connect(self.lanes.update)
        self.canvas.scene().sigMouseMoved.connect(self._point)
        self.lanes.hovered.connect(self._point_at_lane)

    def pan(self, direction: int) -> None:
        self.view.translateBy(x=direction * self.view.viewRect().width() / 5)

    def redraw(self) -> None:
        desk, shown = self._desk, self._desk.shown
        if not shown or desk.is_on("grid"):
            return
        sound, top_hz = shown.sound, min(desk.look.top_hz, shown.sound.rate_hz / 2)
        self.view.draw(shown.picture, sound.start_s, desk.look.contrast, desk.colours)
        self.view.box.hide()
        extent = QRectF(sound.start_s, 0, sound.end_s - sound.start_s, top_hz)
        # A zoom is kept from clip to clip while their sizes are the same.
        if extent != self._extent:
            self._extent = extent
            self.view.setLimits(
                xMin=extent.left(),
                xMax=extent.right(),
                yMin=0,
                yMax=top_hz,
                minXRange=extent.width() / 200,
                minYRange=top_hz / 50,
            )
            self._reset()
        low, high = envelope(sound.samples)
        times_s = np.linspace(sound.start_s, sound.end_s, len(low)).repeat(2)
        self._wave.setData(times_s, np.stack([low, high], axis=1).ravel())
        self._wave_plot.setFixedHeight(WAVEFORM_PX if desk.is_on("waveform") else 0)
        self._wave.setVisible(desk.is_on("waveform"))
        self._draw_explanation()

    def leaveEvent(self, _: QEvent) -> None:
        self._highlight(None)

    def _lay_out_plots(self) -> None:
        canvas = self.canvas
        self._wave_plot, self._bank_plot = canvas.add_plot(0, 1), canvas.add_plot(1, 0)
        self._plot = canvas.add_plot(1, 1, self.view)
        for plot, axes in ((self._wave_plot, ("left", "bottom")), (self._plot, ("left",))):
            for axis in axes:
                plot.hideAxis(axis)
        self._bank_plot.setFixedWidth(MARGIN_PX)
        self._bank_plot.setLabel("left", "Frequency (Hz)")
        self._bank_plot.getAxis("left").setWidth(62)
        self._bank_plot.getAxis("bottom").setTicks([[]])
        self._bank_plot.setLabel("bottom", "Filters")
        self._plot.setLabel("bottom", "Time (s)")
        self._wave_plot.setYRange(-1, 1)
        self._bank_plot.setXRange(-1.05, 0, padding=0)
        for plot in (self._bank_plot, self._plot):
            plot.getAxis("bottom").setHeight(36)
        for plot in (self._wave_plot, self._bank_plot):
            plot.setMouseEnabled(False, False)
        self.view.sigXRangeChanged.connect(
            lambda _, span: self._wave_plot.setXRange(*span, padding=0)
        )
        self.view.sigYRangeChanged.connect(
            lambda _, span: self._bank_plot.setYRange(*span, padding=0)
        )
        self._wave = pg.PlotCurveItem(pen=pg.mkPen("#5b8db8"), skipFiniteCheck=True)
        self._energy = pg.PlotCurveItem(pen=pg.mkPen(COLOURS[1], width=2))
        self._triangles = pg.PlotCurveItem(
            pen=pg.mkPen("#5b8db8"), connect="finite", antialias=True
        )
        self._triangle = pg.PlotCurveItem(pen=pg.mkPen(COLOURS[1], width=2), antialias=True)
        self._triangles.setCacheMode(self._triangles.CacheMode.DeviceCoordinateCache)
        for plot, items in (
            (self._wave_plot, (self._wave, self._energy)),
            (self._bank_plot, (self._triangles, self._triangle)),
        ):
            for item in items:
                plot.addItem(item)
        # These seldom change from clip to clip, and drawing their text is slow.
        for axis in (self._bank_plot.getAxis("left"), self._plot.getAxis("bottom")):
            axis.setCacheMode(axis.CacheMode.DeviceCoordinateCache)
        canvas.restyle()

    def _follow_labels(self) -> None:
        """A verdict that moved on has been drawn already."""
        if self._drawn_for != self._state():
            self._draw_explanation()

    def _state(self) -> object:
        return len(self._desk.session.store.events), self._desk.session.is_blind

    def _draw_explanation(self) -> None:
        self._drawn_for = self._state()
        desk, shown = self._desk, self._desk.shown
        if not shown or desk.is_on("grid"):
            return
        bank = (
            (self._preview or desk.session.model.scorer.front_end.bank)
            if desk.is_on("filters")
            else None
        )
        if bank != self._outlined:
            self._outlined = bank
            gains, hertz = filter_outline(bank) if bank else (np.zeros(0), np.zeros(0))
            self._triangles.setData(-gains, hertz, connect="finite")
        layers = Layers(bank, start_s=shown.sound.start_s)
        if shown.explanations and not desk.session.is_hidden(shown.row) and desk.is_on("path"):
            explanation = shown.explanations[0][1]
            layers.frames = explanation.frames
            layers.is_faint = explanation.probability < desk.session.threshold and bool(
                explanation.candidate
            )
        self.overlay.ink = QColor("black" if desk.colours == "grey" else "white")
        layers.caption, layers.caption_s = self.bounds.redraw(self.overlay.ink)
        self.overlay.layers = layers
        self._highlight(None)
        self.lanes.rebuild()

    def _reset(self) -> None:
        self.view.box.hide()
        if not self._extent.isEmpty():
            self.view.setRange(self._extent, padding=0)

    def _preview_bank(self, bank: FilterBank | None) -> None:
        self._preview = bank
        self._draw_explanation()

    def _time_axis(self) -> TimeAxis:
        area, (first_s, last_s) = self.view.sceneBoundingRect(), self.view.viewRange()[0]
        return TimeAxis(area.left(), area.right(), first_s - self._extent.left(), last_s - first_s)

    def _point(self, position: QPointF) -> None:
        desk, shown, point = self._desk, self._desk.shown, self.view.mapSceneToView(position)
        on_bank = self._bank_plot.vb.sceneBoundingRect().contains(position)
        bank = self._outlined
        self._highlight(nearest_filter(bank, point.y()) if on_bank and bank else None)
        if shown and (on_bank or self.view.sceneBoundingRect().contains(position)):
            time_s = None if on_bank else point.x()
            desk.pointed.emit(
                read_out(shown, time_s, point.y(), bank, desk.session.is_hidden(shown.row))
            )

    def _highlight(self, index: int | None) -> None:
        """One filter: its triangle, its band, and its energy over time in place of the waveform."""
        shown, bank = self._desk.shown, self._outlined
        self._triangle.setVisible(index is not None)
        self._energy.setVisible(False)
        self._wave.setOpacity(1.0)
        self.overlay.layers.band_hz = None
        if index is not None and shown and bank:
            corners_hz = bank.corners_hz[index : index + 3]
            self._triangle.setData(np.array([0, -1, 0]), corners_hz)
            self.overlay.layers.band_hz = corners_hz[0], corners_hz[2]
            if shown.explanations and not self._preview:
                frames = shown.explanations[0][1].frames
                level = frames.energies_db[:, index] - frames.energies_db[:, index].min()
                self._energy.setData(
                    shown.sound.start_s + frames.times_s, 2 * level / max(level.max(), 20) - 1
                )
                self._energy.setVisible(True)
                self._wave.setOpacity(0.2)
        self.overlay.update()

    def _point_at_lane(self, strip: Strip | None, x: float) -> None:
        self.overlay.layers.frame_s = None
        if strip:
            frames = strip.frames
            frame = nearest_frame(
                frames, self.view.mapSceneToView(QPointF(x, 0)).x() - self._extent.left()
            )
            first_s, last_s = (
                frames.times_s[frame] + side * frames.frame_s / 2 for side in (-1, 1)
            )
            self.overlay.layers.frame_s = first_s, last_s
            state = strip.lane.state_name(strip.lane.path[frame])
            span = f"{self._extent.left() + first_s:.2f} to {self._extent.left() + last_s:.2f} s"
            self._desk.pointed.emit(
                f"frame {frame + 1}, {span}, {state}, evidence {frames.evidence[frame]:+.2f}"
            )
        self.overlay.update()
