"""The form for how the chosen class's spectrograms are computed and coloured."""

from functools import partial
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QFormLayout, QFrame, QSlider, QWidget

from whaleview.gui.widgets.controls import bold_label, button, label, named
from whaleview.review.browser_settings import (
    MAX_BRIGHTNESS_DB,
    MAX_FRAME_S,
    MAX_OVERLAP,
    MIN_FRAME_S,
)
from whaleview.review.session import Session

CONTRAST_STEPS = 20
# The bandwidth at half power of a Hann window, times its length.
HANN_BANDWIDTH = 1.44


def number_box(name: str, tip: str, suffix: str, low: float, high: float) -> QDoubleSpinBox:
    """Make a box whose steps suit its value, and which reports a value only once it is typed."""
    box = QDoubleSpinBox(decimals=1, minimum=low, maximum=high, suffix=suffix)
    box.setKeyboardTracking(False)
    box.setStepType(QDoubleSpinBox.StepType.AdaptiveDecimalStepType)
    return named(box, name, tip)


class SpectrogramSettings(QFrame):
    """It opens as a popup, so that the spectrogram stays in view as it changes."""

    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent, Qt.WindowType.Popup, frameShape=QFrame.Shape.StyledPanel)
        self._session = session
        self._title = bold_label()
        self.window_length = number_box(
            "Window length",
            "Longer shows frequency more exactly, and time less",
            " ms",
            1000 * MIN_FRAME_S,
            1000 * MAX_FRAME_S,
        )
        self._resolution = label()
        self.overlap = number_box("Overlap", "More is smoother", " %", 0, 100 * MAX_OVERLAP)
        limit_db = int(MAX_BRIGHTNESS_DB)
        self.brightness = _slider("Brightness", -limit_db, limit_db)
        self.contrast = _slider("Contrast", 0, CONTRAST_STEPS)
        self.removes_noise = named(
            QCheckBox("Remove steady noise"),
            "Remove steady noise",
            "Show each frequency against its own median on the page (E)",
        )
        reset = button("Reset", "Use what suits this class's band", session.browser.reset_settings)
        form = QFormLayout(self)
        form.addRow(self._title)
        form.addRow("Window (Hann)", self.window_length)
        form.addRow("", self._resolution)
        form.addRow("Overlap", self.overlap)
        form.addRow("Brightness", self.brightness)
        form.addRow("Contrast", self.contrast)
        form.addRow(self.removes_noise)
        form.addRow(reset)
        self.window_length.valueChanged.connect(lambda ms: self._change(frame_s=ms / 1000))
        self.overlap.valueChanged.connect(lambda percent: self._change(overlap=percent / 100))
        self.brightness.valueChanged.connect(lambda db: self._change(brightness_db=float(db)))
        self.contrast.valueChanged.connect(
            lambda step: self._change(contrast=step / CONTRAST_STEPS)
        )
        self.removes_noise.clicked.connect(lambda is_on: self._change(removes_noise=is_on))
        session.browser.settings_changed.connect(self._show_settings)

    def open_under(self, widget: QWidget) -> None:
        self._show_settings()
        self.adjustSize()
        corner = widget.mapToGlobal(widget.rect().bottomRight())
        self.move(corner.x() - self.width(), corner.y())
        self.show()
        self.window_length.setFocus()

    def _change(self, **changes: Any) -> None:
        self._session.messages.attempt(partial(self._session.browser.change_settings, **changes))

    def _show_settings(self) -> None:
        settings = self._session.browser.settings
        self._title.setText(f"Remembered for {self._session.classes.name}")
        frame_s = self._session.pages.page.as_one_row.settings.frame_s
        limit = f", with at most {frame_s:.2g} s here" if frame_s < settings.frame_s else ""
        self._resolution.setText(f"Resolves {HANN_BANDWIDTH / frame_s:.3g} Hz{limit}")
        self.removes_noise.setChecked(settings.removes_noise)
        with (
            QSignalBlocker(self.window_length),
            QSignalBlocker(self.overlap),
            QSignalBlocker(self.brightness),
            QSignalBlocker(self.contrast),
        ):
            self.window_length.setValue(1000 * settings.frame_s)
            self.overlap.setValue(100 * settings.overlap)
            self.brightness.setValue(round(settings.brightness_db))
            self.contrast.setValue(round(CONTRAST_STEPS * settings.contrast))


def _slider(name: str, low: int, high: int) -> QSlider:
    slider = named(QSlider(Qt.Orientation.Horizontal), name)
    slider.setRange(low, high)
    slider.setMinimumWidth(180)
    return slider
