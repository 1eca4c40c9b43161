"""One clip: its waveform, its spectrogram with the model over it, and the lanes beneath."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Signal
from PySide6.QtGui import QColor, QResizeEvent
from PySide6.QtWidgets import QWidget

from whaleview.charts.chart import COLOURS
from whaleview.dsp.filterbank import FilterBank
from whaleview.gui.actions import Actions
from whaleview.gui.views.call_bounds import CallBounds
from whaleview.gui.views.lanes import LANE_ACTIONS, Lanes, LaneStrip
from whaleview.gui.widgets.controls import column, named
from whaleview.gui.widgets.filter_painting import filter_height_px
from whaleview.gui.widgets.lane_painting import TimeAxis
from whaleview.gui.widgets.overlay import FilterTriangles, Overlay, OverlayLayers
from whaleview.gui.widgets.plots import Canvas, SecondsAxis, SpectrogramView
from whaleview.inspection.short_boxes import short_box_s, view_s
from whaleview.review.hover import describe_filter, describe_point, nearest_filter, nearest_frame
from whaleview.review.render import RenderedClip, waveform_envelope
from whaleview.review.session import Session

FREQUENCY_AXIS_PX = 62
TIME_AXIS_PX = 20
WAVEFORM_PX = 56
MIN_WAVEFORM_PX = 22
# The margins and gaps of the canvas, and one pixel for rounding.
CANVAS_GAPS_PX = 8
MIN_WIDTH_PX = 300
MIN_HEIGHT_PX = 200
ZOOM_FACTOR = 0.7
CURVE_COLOUR = "#5b8db8"
REDRAWING_ACTIONS = ("waveform", "filters", "path", "pitch", "call", "grid", *LANE_ACTIONS)


class ClipView(QWidget):
    hovered = Signal(str)  # a description of what is under the mouse

    def __init__(self, session: Session, actions: Actions) -> None:
        super().__init__()
        self._session = session
        self._actions = actions
        self._bank: FilterBank | None = None  # the one whose triangles are drawn
        self._extent = QRectF()  # the whole clip, in seconds and hertz
        self._clip_start_s = 0.0  # without its margin
        self._usual_s = (0.0, 0.0)  # the times that are shown of it at first
        self._drawn_event_count = -1
        self._sizes_px = (-1, -1)  # the waveform's height, and the width left of the plots
        self.view = SpectrogramView()
        tip = "Drag a box to hear it. Wheel: zoom. Right button: pan."
        self.canvas = named(Canvas(), "Spectrogram", tip)
        self._lay_out_plots()
        self._add_curves()
        self.canvas.restyle()
        self.overlay = Overlay(self.view)
        self._triangles = FilterTriangles(self.view)
        self.bounds = CallBounds(session, actions, self.view)
        self.play_cursor = pg.InfiniteLine(pen=pg.mkPen("#ff5555", width=2))
        self.play_cursor.hide()
        self.view.addItem(self.play_cursor)
        self.lanes = Lanes(session, actions, self._time_axis)
        layout = column(self.canvas, self.lanes)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        # Otherwise the heights that are shared out would stop the window from shrinking.
        layout.setSizeConstraint(layout.SizeConstraint.SetNoConstraint)
        self.setLayout(layout)
        self.setMinimumSize(MIN_WIDTH_PX, MIN_HEIGHT_PX)
        self._connect()
        self._draw_clip()

    def pan(self, direction: int) -> None:
        self.view.translateBy(x=direction * self.view.viewRect().width() / 5)

    def resizeEvent(self, _: QResizeEvent) -> None:
        self._share_room()

    def leaveEvent(self, _: QEvent) -> None:
        self._highlight_filter(None)
        self._clear_hover()

    def hideEvent(self, _: QEvent) -> None:
        self._clear_hover()

    def _connect(self) -> None:
        session = self._session
        session.visible.clip_changed.connect(self._draw_clip)
        session.visible.labels_changed.connect(self._follow_events)
        session.models.threshold_changed.connect(self._draw_overlay)
        session.options.changed.connect(self._draw_overlay)
        for name in REDRAWING_ACTIONS:
            self._actions.on(name, self._draw_clip)
        self._actions.on("zoom_in", lambda: self.view.scaleBy(x=ZOOM_FACTOR, y=1))
        self._actions.on("zoom_out", lambda: self.view.scaleBy(x=1 / ZOOM_FACTOR, y=1))
        self._actions.on("reset", self._reset_zoom)
        self.view.sigTransformChanged.connect(self.lanes.update)
        self.canvas.scene().sigMouseMoved.connect(self._hover_on_plots)
        self.lanes.hovered.connect(self._hover_on_lane)
        self._session.queue.moved.connect(self._clear_hover)

    def _lay_out_plots(self) -> None:
        self.canvas.ci.setContentsMargins(0, 4, 3, 0)
        self.canvas.ci.setSpacing(1)
        self._wave_plot = self.canvas.add_plot(0, 0)
        self._wave_plot.hideAxis("left")
        self._wave_plot.hideAxis("bottom")
        self._wave_plot.setYRange(-1, 1)
        self._wave_plot.setMouseEnabled(False, False)

        time_axis = SecondsAxis("bottom")
        time_axis.setHeight(TIME_AXIS_PX)
        main_plot = self.canvas.add_plot(1, 0, self.view, axisItems={"bottom": time_axis})
        main_plot.setLabel("left", "Frequency (Hz)")
        self._frequency_axis = main_plot.getAxis("left")
        self.colour_bar = self.view.add_colour_bar(self.canvas, 1, 1)

        self.view.sigXRangeChanged.connect(
            lambda _, span: self._wave_plot.setXRange(*span, padding=0)
        )
        # These seldom change from clip to clip, and drawing their text is slow.
        for axis in (self._frequency_axis, time_axis):
            axis.setCacheMode(axis.CacheMode.DeviceCoordinateCache)

    def _add_curves(self) -> None:
        plain = pg.mkPen(CURVE_COLOUR)
        highlighted = pg.mkPen(COLOURS[1], width=2)
        self._waveform = pg.PlotCurveItem(pen=plain, skipFiniteCheck=True)
        self._filter_energy = pg.PlotCurveItem(pen=highlighted)
        self._wave_plot.addItem(self._waveform)
        self._wave_plot.addItem(self._filter_energy)

    def _share_room(self) -> None:
        """Keep half the window's height for the spectrogram. The waveform gives way first."""
        spare_px = self.height() - self.window().height() // 2 - TIME_AXIS_PX - CANVAS_GAPS_PX
        self.lanes.fit(spare_px)
        waveform_px = min(WAVEFORM_PX, spare_px - self.lanes.height())
        if waveform_px < MIN_WAVEFORM_PX or not self._actions.is_checked("waveform"):
            waveform_px = 0
        sizes = waveform_px, max(FREQUENCY_AXIS_PX, self.lanes.title_px)
        if sizes != self._sizes_px:
            self._sizes_px = sizes
            self._wave_plot.setFixedHeight(waveform_px)
            self._wave_plot.setVisible(waveform_px > 0)
            self._wave_plot.layout.setContentsMargins(sizes[1] + 1, 0, 1, 0)
            self._frequency_axis.setWidth(sizes[1])

    def _clip_to_draw(self) -> RenderedClip | None:
        return None if self._actions.is_checked("grid") else self._session.visible.clip

    def _draw_clip(self) -> None:
        clip = self._clip_to_draw()
        if clip is None:
            return
        sound = clip.shown
        self._clip_start_s = clip.sound.start_s
        display = self._session.options.display
        self.view.draw(clip.picture, sound.start_s, display)
        self.view.box.hide()
        extent = QRectF(sound.start_s, 0, sound.end_s - sound.start_s, clip.top_hz)
        self._set_extent(extent, view_s(sound))
        low, high = waveform_envelope(sound.samples, extent.width() / np.ptp(self._usual_s))
        times_s = np.linspace(sound.start_s, sound.end_s, len(low)).repeat(2)
        self._waveform.setData(times_s, np.stack([low, high], axis=1).ravel())
        self._draw_overlay()

    def _set_extent(self, extent: QRectF, usual_s: tuple[float, float]) -> None:
        """Fit the view to a clip. A zoom is kept from clip to clip while the extent is the same."""
        if (extent, usual_s) == (self._extent, self._usual_s):
            return
        self._extent = extent
        self._usual_s = usual_s
        self.view.setLimits(
            xMin=extent.left(),
            xMax=extent.right(),
            yMin=0,
            yMax=extent.height(),
            minXRange=extent.width() / 200,
            minYRange=extent.height() / 50,
        )
        self._reset_zoom()

    def _reset_zoom(self) -> None:
        self.view.box.hide()
        if not self._extent.isEmpty():
            self.view.setRange(xRange=self._usual_s, yRange=(0, self._extent.height()), padding=0)

    def _follow_events(self) -> None:
        # After a verdict that moved on, the new clip has been drawn already.
        if self._drawn_event_count != self._session.visible.event_count:
            self._draw_overlay()

    def _draw_overlay(self) -> None:
        session = self._session
        self._drawn_event_count = session.visible.event_count
        clip = self._clip_to_draw()
        if clip is None:
            return
        is_light_map = session.options.display.colour_map == "grey"
        colour = self.overlay.line_colour = QColor("black" if is_light_map else "white")
        self._draw_filter_bank(colour)
        layers = OverlayLayers(self._bank, clip.sound.start_s)
        # This is all that says which sound to judge while blind mode hides the box.
        if (box_s := short_box_s(clip.sound)) and self._actions.is_checked("call"):
            layers.short_box_s = box_s[0] - clip.sound.start_s, box_s[1] - clip.sound.start_s
        call = session.visible.call()
        explanation = clip.explanation
        is_detection = False
        if explanation:
            is_detection = explanation.probability >= session.models.threshold
            is_detection |= session.visible.is_candidate(clip.row)
            layers.is_faint = explanation.candidate is not None and not is_detection
            if self._actions.is_checked("path") and not self.lanes.has_active_path:
                layers.frames = explanation.frames
            layers.pitch_frames = None if layers.is_faint else explanation.frames
        if self._actions.is_checked("pitch"):
            layers.pitch = call.pitch
        layers.caption, layers.caption_s = self.bounds.redraw(call, is_detection, colour)
        self.overlay.layers = layers
        self._highlight_filter(None)
        self.lanes.rebuild()
        self._share_room()

    def _draw_filter_bank(self, colour: QColor) -> None:
        bank = None
        if self._actions.is_checked("filters"):
            previewed = self._session.options.values.previewed_bank
            bank = previewed or self._session.models.active.scorer.front_end.bank
        self._bank = bank
        self._triangles.set_bank(bank, colour)

    def _time_axis(self) -> TimeAxis:
        area = self.view.sceneBoundingRect()
        first_s, last_s = self.view.viewRange()[0]
        return TimeAxis(area.left(), area.right(), first_s - self._clip_start_s, last_s - first_s)

    def _hover_on_plots(self, position: QPointF) -> None:
        clip = self._session.visible.clip
        point = self.view.mapSceneToView(position)
        index = None
        area = self.view.sceneBoundingRect()
        if self._bank:
            area.setWidth(filter_height_px(self._bank, self._triangles.y_of))
        if self._bank and area.contains(position):
            index = nearest_filter(self._bank, point.y())
            self.hovered.emit("" if index is None else describe_filter(self._bank, index))
        elif clip and self.view.sceneBoundingRect().contains(position):
            self.hovered.emit(describe_point(clip, point.x(), point.y(), self._bank))
        else:
            self.hovered.emit("")
        self._highlight_filter(index)

    def _clear_hover(self) -> None:
        self.hovered.emit("")

    def _highlight_filter(self, index: int | None) -> None:
        """Show one filter's triangle and band, and its energy over time above the waveform."""
        self._filter_energy.hide()
        self._waveform.setOpacity(1.0)
        self.overlay.layers.hovered_filter = index
        self.overlay.update()
        clip = self._session.visible.clip
        if index is None or clip is None or self._bank is None:
            return
        if clip.explanation and clip.explanation.bank == self._bank:
            frames = clip.explanation.frames
            level_db = frames.energies_db[:, index] - frames.energies_db[:, index].min()
            heights = 2 * level_db / max(level_db.max(), 20) - 1
            self._filter_energy.setData(clip.sound.start_s + frames.times_s, heights)
            self._filter_energy.show()
            self._waveform.setOpacity(0.2)

    def _hover_on_lane(self, strip: LaneStrip | None, x: float) -> None:
        self.overlay.layers.hovered_frame_s = None
        self.overlay.update()
        if strip is None:
            self.hovered.emit("")
            return
        frames = strip.frames
        clip_start_s = self._clip_start_s
        frame = nearest_frame(frames, self.view.mapSceneToView(QPointF(x, 0)).x() - clip_start_s)
        first_s = frames.times_s[frame] - frames.frame_s / 2
        last_s = frames.times_s[frame] + frames.frame_s / 2
        self.overlay.layers.hovered_frame_s = first_s, last_s
        span = f"{clip_start_s + first_s:.2f} to {clip_start_s + last_s:.2f} s"
        state = strip.lane.state_name(strip.lane.path[frame])
        evidence = frames.evidence[frame]
        self.hovered.emit(f"frame {frame + 1}, {span}, {state}, evidence {evidence:+.2f}")
