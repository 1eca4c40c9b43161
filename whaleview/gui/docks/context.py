"""The panel that shows the recording around the current clip, with its neighbours."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from html import escape
from pathlib import Path

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, QStringListModel, Signal
from PySide6.QtWidgets import QComboBox, QGraphicsRectItem, QSpinBox

from whaleview.audio.reading import FileFacts, Span, file_facts, read_clip
from whaleview.audio.spans import JoinedFile
from whaleview.base.errors import WhaleviewError, require
from whaleview.base.labels import CALL, NOT_CALL, POSSIBLE, UNLABELLED
from whaleview.base.progress import Progress
from whaleview.charts.chart import Chart
from whaleview.gui.actions import Actions
from whaleview.gui.dialogs.files import FileDialogs
from whaleview.gui.docks.panel import Panel
from whaleview.gui.menus.playback import MAX_PLAYED_S
from whaleview.gui.widgets.colours import LABEL_COLOURS
from whaleview.gui.widgets.controls import action_button, label, named, row
from whaleview.gui.widgets.plots import Canvas, SpectrogramView
from whaleview.inspection.clip_charts import spectrogram_chart
from whaleview.review.context import RenderedContext, render_context, span_across
from whaleview.review.session import Session
from whaleview.review.visible import ClipMark

DEFAULT_WIDTH_S = 60.0
MIN_WIDTH_S = 4.0
MAX_CALL_S = 60.0
ZOOM_FACTOR = 3
# The box for a call that is added by key: a second long around time 0, from 60 to 250 Hz.
DEFAULT_CALL_BOX = QRectF(-0.5, 60, 1.0, 190)
MARK_COLOURS = LABEL_COLOURS | {UNLABELLED: "#ffffff"}
MARK_SYMBOLS = {CALL: "t", NOT_CALL: "x", POSSIBLE: "d", UNLABELLED: "o"}
TIP = (
    "Click a mark to go to its clip. Drag a box to add a call.\n"
    "▼ call, × not a call, ◆ possible, ● waiting"
)


class ContextPanel(Panel[RenderedContext]):
    height_px = 230
    play_requested = Signal(object)  # a Sound

    def __init__(self, session: Session, actions: Actions, dialogs: FileDialogs) -> None:
        super().__init__(session, dialogs)
        self._path = ""  # of the recording in view
        self._joined: tuple[JoinedFile, ...] = ()  # it and the recordings that adjoin it
        self._width_s = DEFAULT_WIDTH_S
        self._marks: Sequence[ClipMark] = []
        self.view = SpectrogramView()
        self._mark_item = pg.ScatterPlotItem(size=11, pen="k")
        self._current_clip_box = QGraphicsRectItem()
        self._current_clip_box.setPen(pg.mkPen("w"))
        self._recording = named(QComboBox(minimumContentsLength=24), "Recording")
        self._recording_names = QStringListModel(self)
        self._recording.setModel(self._recording_names)
        self._recording.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.channel = named(QSpinBox(minimum=1, prefix="Channel "), "Channel")
        self._position = label()
        self._lay_out(actions)
        self._recording.activated.connect(self._choose_recording)
        self.channel.valueChanged.connect(self.refresh)
        self.view.sigXRangeChanged.connect(self.refresh)
        self.view.boxed.connect(lambda box: session.messages.attempt(self._add_call, box))
        self.view.clicked.connect(self._go_to_nearest_mark)
        session.options.display_changed.connect(self.refresh)
        session.writer.settings_changed.connect(self.refresh)
        session.writer.contents_changed.connect(self._list_recordings)
        session.visible.clip_changed.connect(self._follow_clip)
        session.visible.labels_changed.connect(self._draw_marks)
        self._list_recordings()

    def widen(self) -> None:
        self.view.scaleBy(x=ZOOM_FACTOR, y=1)

    def narrow(self) -> None:
        self.view.scaleBy(x=1 / ZOOM_FACTOR, y=1)

    def move_earlier(self) -> None:
        self._move_by(-self.view.viewRect().width() / 2)

    def move_later(self) -> None:
        self._move_by(self.view.viewRect().width() / 2)

    def add_call_in_middle(self) -> None:
        middle_s = max(self._span_in_view().start_s + 0.5, self.view.viewRect().center().x())
        self._add_call(DEFAULT_CALL_BOX.translated(middle_s, 0))

    def prepare_job(self) -> Callable[[Progress], RenderedContext]:
        require(self._path, "The recording around a clip appears here.")
        return partial(render_context, self._span_in_view(), self.session.options.display)

    def present(self, result: RenderedContext) -> None:
        span = result.span
        self._width_s = max(span.end_s - span.start_s, MIN_WIDTH_S)
        self.view.draw(result.picture, span.start_s, self.session.options.display)
        self.view.setYRange(0, result.picture.extent[3], padding=0)
        time = self.session.store.clock_time(span.path, span.start_s)
        when = f"{time:%Y-%m-%d %H:%M:%S %Z}" if time else f"{span.start_s:,.0f} s"
        sampled = ", sampled" if result.is_sampled else ""
        warning = " ⚠" if result.warning else ""
        self._position.setText(f"{self._width_s:,.0f} s from {when}{sampled}{warning}")
        self._position.setToolTip(escape(f"The file {result.warning}.") if warning else "")
        self._draw_marks()

    def set_on_screen(self, is_on_screen: bool) -> None:
        super().set_on_screen(is_on_screen)
        self._follow_clip()
        self._draw_marks()

    def _lay_out(self, actions: Actions) -> None:
        canvas = named(Canvas(), "Context", TIP)
        plot = canvas.add_plot(0, 0, self.view, labels={"left": "Hz"})
        plot.addItem(self._mark_item)
        plot.addItem(self._current_clip_box)
        canvas.restyle()
        canvas.setMinimumHeight(110)
        moves = [
            action_button(actions[name], name.capitalize())
            for name in ("earlier", "later", "wider", "narrower")
        ]
        play = self.button("Play", "Play what is in view, up to two minutes", self._play)
        save = self.save_figure_button("context", self._charts)
        controls = row(self._recording, self.channel, self._position, None, *moves, play, save)
        self.arrange(row(canvas), controls)

    def _span_in_view(self) -> Span:
        return self._span(*self.view.viewRange()[0])

    def _span(self, start_s: float, end_s: float) -> Span:
        return span_across(self._path, self.channel.value() - 1, start_s, end_s, self._joined)

    def _move_by(self, step_s: float) -> None:
        """Move the view. Once its middle is in the next recording, that becomes the one in view."""
        self.view.translateBy(x=step_s)
        span = self._span_in_view()
        span = span.in_file_at((span.start_s + span.end_s) / 2)
        if span.path != self._path:
            self._width_s = span.end_s - span.start_s
            with suppress(WhaleviewError):  # the view already warns of a file that is gone
                self._centre_on(span.path, span.start_s + self._width_s / 2, file_facts(span.path))

    def _list_recordings(self) -> None:
        is_listed = self._recording.count() == self.session.store.recording_count
        if is_listed and self.session.scan.is_running:  # it adds only clips, every few seconds
            return
        names = self.session.store.recording_names()
        self._recording_names.setStringList(names)
        self._recording.setVisible(bool(names))
        self._recording.setCurrentIndex(self.session.store.recording_at(self._path))
        if self.session.visible.clip:
            self._follow_clip()
        elif names and self._recording.currentIndex() < 0:
            self._choose_recording(0)

    def _choose_recording(self, index: int) -> None:
        path = self.session.store.recording_path(index)
        self.session.messages.attempt(lambda: self._centre_on(path, 0.0, file_facts(path)))

    def _follow_clip(self) -> None:
        clip = self.session.visible.clip
        if clip and self.is_on_screen:
            sound = clip.sound
            path = self.session.store.audio_path(clip.row)
            self._centre_on(path, (sound.start_s + sound.end_s) / 2, sound.file)
            self.channel.setValue(sound.channel + 1)

    def _centre_on(self, path: str, middle_s: float, file: FileFacts) -> None:
        self._path = path
        self._recording.setCurrentIndex(self.session.store.recording_at(path))
        self.channel.setMaximum(file.channels)
        self.channel.setVisible(file.channels > 1)
        self._joined = self.session.store.surroundings(path)
        first_s = self._joined[0].start_s if self._joined else 0.0
        last_s = self._joined[-1].end_s if self._joined else file.duration_s
        self.view.setLimits(xMin=first_s, xMax=last_s, minXRange=min(MIN_WIDTH_S, last_s - first_s))
        self.view.setXRange(middle_s - self._width_s / 2, middle_s + self._width_s / 2, padding=0)
        self.refresh()

    def _draw_marks(self) -> None:
        if not (self._path and self.is_on_screen):
            return
        top_hz = self.view.viewRange()[1][1]
        self._marks = self.session.visible.marks(self._span_in_view())
        brushes = {key: pg.mkBrush(colour) for key, colour in MARK_COLOURS.items()}
        self._mark_item.setData(
            x=[mark.middle_s for mark in self._marks],
            y=[0.93 * top_hz] * len(self._marks),
            symbol=[MARK_SYMBOLS[mark.label] for mark in self._marks],
            brush=[brushes[mark.label] for mark in self._marks],
        )
        clip = self.session.visible.clip
        self._current_clip_box.hide()
        if clip and any(mark.row == clip.row for mark in self._marks):
            sound = clip.sound
            path = self.session.store.audio_path(clip.row)
            start_s = sound.start_s + sum(
                file.start_s for file in self._joined if file.path == path
            )
            self._current_clip_box.setRect(start_s, 0, sound.end_s - sound.start_s, top_hz)
            self._current_clip_box.show()

    def _go_to_nearest_mark(self, point: QPointF) -> None:
        nearest = min(self._marks, key=lambda mark: abs(mark.middle_s - point.x()), default=None)
        if nearest and abs(nearest.middle_s - point.x()) <= max(1.0, self._width_s / 100):
            self.session.queue.go_to_row(nearest.row)

    def _add_call(self, box: QRectF) -> None:
        self.view.box.hide()
        require(self._path, "Open a recording first.")
        require(
            box.width() <= MAX_CALL_S, "That box is too long for one call. Narrow the view first."
        )
        span = self._span(box.left(), box.right()).in_file_at(box.left())
        span = replace(span, start_s=round(span.start_s, 3), end_s=round(span.end_s, 3))
        file_facts(span.path)  # a box is a verdict, so its audio must still be readable
        self.session.boxes.add(self.session.boxes.place_of(span, box.top(), box.bottom()), CALL)

    def _charts(self) -> list[Chart]:
        result = self.require_result()
        return [spectrogram_chart(Path(result.span.path).name, result.picture, result.span.start_s)]

    def _play(self) -> None:
        require(self._path, "Open a recording first.")
        span = self._span_in_view()
        end_s = min(span.end_s, span.start_s + MAX_PLAYED_S)
        played = self._span(span.start_s, end_s).in_file_at(span.start_s)
        self.session.jobs.start(
            "reading audio to play", lambda _: read_clip(played), self.play_requested.emit
        )
