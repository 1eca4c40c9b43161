"""The recording around the current clip, with its neighbours and their verdicts."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtWidgets import QComboBox, QGraphicsRectItem, QSpinBox

from whaleview.audio.reading import FileFacts, Span, file_facts, read_clip
from whaleview.base.arrays import Ints
from whaleview.base.errors import WhaleviewError, require
from whaleview.base.labels import UNLABELLED
from whaleview.base.progress import Progress
from whaleview.detection.scanning import recordings_of
from whaleview.gui.desk import Desk
from whaleview.gui.dialogs.figures import save_figure
from whaleview.gui.docks.panel import Panel
from whaleview.gui.widgets.controls import LABEL_COLOURS, action_button, button, label, named, row
from whaleview.gui.widgets.plots import Canvas, SoundView
from whaleview.inspection.clip_charts import spectrogram_chart
from whaleview.reporting.presence import clock_of
from whaleview.review.context import Stretch, stretch
from whaleview.store.paths import stored_path

USUAL_S, NARROWEST_S, PLAYED_S = 60.0, 4.0, 120.0
USUAL_CALL = QRectF(-0.5, 60, 1.0, 190)
MARKS = LABEL_COLOURS | {UNLABELLED: "#ffffff"}
SYMBOLS = {1: "t", 0: "x", 2: "d", UNLABELLED: "o"}


class Context(Panel):
    def __init__(self, desk: Desk) -> None:
        super().__init__(desk, (desk.look_changed,))
        self.path, self._width_s = "", USUAL_S
        self._stretch: Stretch | None = None
        self._neighbours: Ints = np.zeros(0, int)
        self.view = SoundView()
        canvas = named(
            Canvas(),
            "Context",
            "Click a mark to go to its clip. Drag a box to add a call.\n▼ call, × not a call, ◆"
            " possible, ● waiting",
        )
        plot = canvas.add_plot(0, 0, self.view, labels={"left": "Hz"})
        canvas.restyle()
        canvas.setMinimumHeight(110)
        self._marks, self._current = pg.ScatterPlotItem(size=11, pen="k"), QGraphicsRectItem()
        self._current.setPen(pg.mkPen("w"))
        for item in (self._marks, self._current):
            plot.addItem(item)
        self.recording = named(QComboBox(minimumContentsLength=24), "Recording")
        self.recording.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.channel, self._where = (
            named(QSpinBox(minimum=1, prefix="Channel "), "Channel"),
            label(),
        )
        moves = [
            action_button(desk.actions[name], name.capitalize())
            for name in ("earlier", "later", "wider", "narrower")
        ]
        play = button("Play", "Play what is in view, up to two minutes", self._play)
        save = button("Save figure…", "PNG, SVG or PDF", self._save)
        self.arrange(
            canvas, row(self.recording, self.channel, self._where, None, *moves, play, save)
        )
        self.recording.activated.connect(
            lambda: desk.attempt(self._look_at, self.recording.currentData(), 0.0)
        )
        self.channel.valueChanged.connect(self.refresh)
        self.view.sigXRangeChanged.connect(self.refresh)
        self.view.boxed.connect(partial(desk.attempt, self.add_box))
        self.view.clicked.connect(self._clicked)
        desk.opened.connect(self._list_recordings)
        desk.shown_changed.connect(self._follow)
        desk.labels_changed.connect(self._mark)
        self._list_recordings()

    def wider(self) -> None:
        self.view.scaleBy(x=3, y=1)

    def narrower(self) -> None:
        self.view.scaleBy(x=1 / 3, y=1)

    def earlier(self) -> None:
        self.view.translateBy(x=-self.view.viewRect().width() / 2)

    def later(self) -> None:
        self.view.translateBy(x=self.view.viewRect().width() / 2)

    def add_call(self) -> None:
        self.add_box(USUAL_CALL.translated(max(0.5, self.view.viewRect().center().x()), 0))

    def add_box(self, box: QRectF) -> None:
        self.view.box.hide()
        require(self.path, "Open a recording first.")
        require(box.width() <= USUAL_S, "That box is too long for one call. Narrow the view first.")
        span = Span(
            self.path, self.channel.value() - 1, round(box.left(), 3), round(box.right(), 3)
        )
        self.desk.change(partial(self.desk.session.add_call, span, (box.top(), box.bottom())))

    def job(self) -> Callable[[Progress], Any]:
        span, look = self._span(), self.desk.look

        def work(_: Progress) -> Stretch:
            require(span.path, "The recording around a clip appears here.")
            return stretch(span, look)

        return work

    def present(self, result: Stretch) -> None:
        desk, span, self._stretch = self.desk, result.span, result
        self._width_s = max(span.end_s - span.start_s, NARROWEST_S)
        self.view.draw(result.picture, span.start_s, desk.look.contrast, desk.colours)
        self.view.setYRange(0, result.picture.extent[3], padding=0)
        when = f"{span.start_s:,.0f} s"
        with suppress(WhaleviewError):
            start = clock_of(desk.session.store).start(span.path)
            when = f"{start + timedelta(seconds=span.start_s):%Y-%m-%d %H:%M:%S %Z}"
        self._where.setText(f"{self._width_s:,.0f} s from {when}" + ", sampled" * result.is_sampled)
        self._mark()

    def showEvent(self, event: Any) -> None:
        self._follow()
        super().showEvent(event)

    def _span(self) -> Span:
        start_s, end_s = self.view.viewRange()[0]
        return Span(self.path, self.channel.value() - 1, max(0.0, start_s), end_s)

    def _list_recordings(self) -> None:
        recordings = recordings_of(self.desk.session.store)
        self.recording.clear()
        for path, name in recordings.items():
            self.recording.addItem(name, path)
        self.recording.setVisible(bool(recordings))
        if not self.desk.shown and self.path not in recordings:
            self.path = ""
            self.desk.attempt(self._look_at, next(iter(recordings), ""), 0.0)
        self._follow()

    def _follow(self) -> None:
        store, shown = self.desk.session.store, self.desk.shown
        if shown and self.isVisible():
            sound, channel = shown.sound, int(store.clips.channel[shown.row])
            self._look_at(
                store.audio_path(store.clips.path[shown.row]),
                (sound.start_s + sound.end_s) / 2,
                sound.file,
            )
            self.channel.setValue(channel + 1)

    def _look_at(self, path: str, middle_s: float, facts: FileFacts | None = None) -> None:
        if path:
            self.path, facts = path, facts or file_facts(path)
            length_s = facts.duration_s
            self.recording.setCurrentIndex(self.recording.findData(path))
            self.channel.setMaximum(facts.channels)
            self.channel.setVisible(facts.channels > 1)
            self.view.setLimits(xMin=0, xMax=length_s, minXRange=min(NARROWEST_S, length_s))
            self.view.setXRange(
                middle_s - self._width_s / 2, middle_s + self._width_s / 2, padding=0
            )
        self.refresh()

    def _mark(self) -> None:
        session, top_hz = self.desk.session, self.view.viewRange()[1][1]
        if not (self.path and self.isVisible()):
            return
        clips, span = session.store.clips, self._span()
        near = np.flatnonzero(
            (clips.start <= span.end_s)
            & (clips.end >= span.start_s)
            & (clips.channel == span.channel)
            & (clips.whole_file == 0)
        )
        self._neighbours = rows = near[
            clips.path[near] == encode([stored_path(self.path, session.store.folder)])[0]
        ]
        labels = [
            UNLABELLED if session.is_hidden(one) else int(clips.label[one]) for one in rows.tolist()
        ]
        middles_s = (clips.start[rows] + clips.end[rows]) / 2
        brushes = {label: pg.mkBrush(colour) for label, colour in MARKS.items()}
        self._marks.setData(
            middles_s,
            np.full(len(rows), 0.93 * top_hz),
            symbol=[SYMBOLS[x] for x in labels],
            brush=[brushes[x] for x in labels],
        )
        shown = self.desk.shown
        self._current.setVisible(shown is not None and shown.row in rows)
        if shown:
            self._current.setRect(
                shown.sound.start_s, 0, shown.sound.end_s - shown.sound.start_s, top_hz
            )

    def _clicked(self, point: QPointF) -> None:
        clips, rows = self.desk.session.store.clips, self._neighbours
        apart_s = np.abs((clips.start[rows] + clips.end[rows]) / 2 - point.x())
        if len(rows) and apart_s.min() <= max(1.0, self._width_s / 100):
            self.desk.reach(int(rows[apart_s.argmin()]))

    def _save(self) -> None:
        if drawn := self._stretch:
            chart = spectrogram_chart(Path(drawn.span.path).name, drawn.picture, drawn.span.start_s)
            save_figure(self.desk, "context", lambda: [chart])

    def _play(self) -> None:
        span = self._span()
        if span.path:
            self.desk.attempt(
                lambda: self.desk.play.emit(
                    read_clip(replace(span, end_s=min(span.end_s, span.start_s + PLAYED_S)))
                )
            )
