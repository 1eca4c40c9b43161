"""The line of controls over a recording: where to look, at how much, and at which frequencies."""

from collections.abc import Callable

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit, QToolButton, QWidget

from whaleview.base.limits import MAX_RATE_HZ
from whaleview.base.report import counted, duration_text
from whaleview.gui.actions import Actions
from whaleview.gui.views.spectrogram_settings import SpectrogramSettings, number_box
from whaleview.gui.widgets.controls import (
    action_button,
    button,
    label,
    named,
    narrow_choice,
    row,
    shortcut_name,
)
from whaleview.gui.widgets.time_ticks import DAY_S
from whaleview.review.browser_settings import MAX_ROWS, USUAL_ROWS_S
from whaleview.review.key_names import key_name
from whaleview.review.session import Session
from whaleview.review.typed_times import EXAMPLE, typed_time_s

# These only zoom. The shorter ones, in which calls can be seen, are remembered for the class.
LONG_ROWS_S = (1800, 3600, 6 * 3600, DAY_S, 7 * DAY_S, 30 * DAY_S)
UNDATED_TITLE = "Files with no date"


class BrowserControls(QWidget):
    def __init__(self, session: Session, actions: Actions, keys_go_to: QWidget) -> None:
        """After each change the focus returns to `keys_go_to`, so that the keys page and judge."""
        super().__init__()
        self._session = session
        self._browser = session.browser
        self._keys_go_to = keys_go_to
        self.site = narrow_choice("Timeline", "The site whose recordings are shown", 12)
        self.time = named(
            QLineEdit(),
            "Time",
            f"The page's start. Type {EXAMPLE}, a date or a time ({key_name('Ctrl+G')})",
        )
        self._zone = label()
        self.row_length = narrow_choice("Row length", "Or turn the wheel, or press + and -", 7)
        # A length that is not in the list is shown as a placeholder, which must not look unset.
        palette = self.row_length.palette()
        palette.setBrush(palette.ColorRole.PlaceholderText, palette.text())
        self.row_length.setPalette(palette)
        self.row_count = named(QComboBox(), "Rows", "The rows on a page")
        self.row_count.addItems([counted(count, "row") for count in range(1, MAX_ROWS + 1)])
        self.channels = narrow_choice("Channels", "The channels that are shown", 10)
        tip = f"Or hold {key_name('Ctrl')} and turn the wheel"
        self.low = number_box("Lowest frequency", tip, "", 0, MAX_RATE_HZ / 2)
        self.high = number_box("Highest frequency", tip, " Hz", 0, MAX_RATE_HZ / 2)
        self.is_log = named(QCheckBox("Log"), "Logarithmic", "A logarithmic frequency axis")
        self.settings = SpectrogramSettings(self, session)
        self._settings_button = button(
            "Spectrogram…", "Window, overlap, brightness, contrast and noise", self.open_settings
        )
        self.find_more = action_button(actions["find_more"])
        self._lay_out(actions)
        self._connect()
        self._show_timeline()
        self._show_settings()

    def ask_time(self) -> None:
        self.time.setFocus()
        self.time.selectAll()

    def open_settings(self) -> None:
        self.settings.open_under(self._settings_button)

    def _lay_out(self, actions: Actions) -> None:
        arrows = []
        for name, arrow in (
            ("previous_page", Qt.ArrowType.LeftArrow),
            ("next_page", Qt.ArrowType.RightArrow),
        ):
            action = actions[name]
            tip = f"{action.text()} ({shortcut_name(action)})"
            arrows.append(named(QToolButton(arrowType=arrow), action.text(), tip))
            arrows[-1].clicked.connect(action.trigger)
        self.time.setFixedWidth(self.fontMetrics().horizontalAdvance("0000-00-00 00:00:00") + 16)
        for box in (self.low, self.high):
            box.setFixedWidth(self.fontMetrics().horizontalAdvance("24000.0" + box.suffix()) + 28)
        for control in (*arrows, self.is_log, self._settings_button, self.find_more):
            control.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        layout = row(
            *(self.site, *arrows, self.time, self._zone, None),
            *(self.row_length, self.row_count, self.channels, None),
            *(self.low, label("to"), self.high, self.is_log, self._settings_button),
            self.find_more,
        )
        layout.setContentsMargins(4, 2, 4, 2)
        self.setLayout(layout)

    def _connect(self) -> None:
        browser = self._browser
        change = browser.change_settings
        self.site.activated.connect(self._doing(lambda: browser.open_site(self.site.currentData())))
        self.time.returnPressed.connect(self._go_to_typed_time)
        self.row_length.activated.connect(self._doing(self._choose_row_length))
        self.row_count.activated.connect(
            self._doing(lambda: change(row_count=self.row_count.currentIndex() + 1))
        )
        self.channels.activated.connect(
            self._doing(lambda: browser.show_channels(tuple(self.channels.currentData())))
        )
        self.is_log.clicked.connect(self._doing(lambda: change(is_log=self.is_log.isChecked())))
        for box in (self.low, self.high):
            box.valueChanged.connect(lambda _: self._session.messages.attempt(self._set_band))
            box.lineEdit().returnPressed.connect(self._keys_go_to.setFocus)
        browser.timeline_changed.connect(self._show_timeline)
        self._session.sites.list_changed.connect(self._show_timeline)
        browser.settings_changed.connect(self._show_settings)
        browser.moved.connect(self._show_position)

    def _doing(self, work: Callable[[], object]) -> Callable[..., None]:
        def do(*_: object) -> None:
            self._session.messages.attempt(work)
            self._keys_go_to.setFocus()

        return do

    def _go_to_typed_time(self) -> None:
        self._session.messages.attempt(self._go_to, self.time.text())

    def _go_to(self, text: str) -> None:
        browser = self._browser
        time_s = typed_time_s(text, browser.timeline, browser.start_s)
        browser.show(time_s, browser.span_s)
        self._keys_go_to.setFocus()
        self._show_position()

    def _choose_row_length(self) -> None:
        browser = self._browser
        row_s = float(self.row_length.currentData())
        if row_s in USUAL_ROWS_S:
            browser.change_settings(row_s=row_s)
        else:
            browser.show(browser.start_s, row_s * browser.settings.row_count)
        self._show_position()

    def _set_band(self) -> None:
        """Typing a low frequency above the high one moves that too, and the other way round."""
        settings = self._browser.settings
        low_hz, high_hz = self.low.value(), self.high.value()
        if low_hz >= high_hz and low_hz != round(settings.low_hz, 1):
            high_hz = 2 * low_hz
        elif low_hz >= high_hz:
            low_hz = 0.0
        try:
            self._browser.change_settings(low_hz=low_hz, high_hz=high_hz)
        finally:
            self._show_settings()

    def _show_timeline(self) -> None:
        browser = self._browser
        self.site.clear()
        for name in browser.site_names:
            self.site.addItem(name or UNDATED_TITLE, name)
        self.site.setCurrentIndex(self.site.findData(browser.timeline.name))
        self.site.view().setMinimumWidth(self.site.view().sizeHintForColumn(0) + 40)
        self.site.setVisible(self.site.count() > 1)
        self.channels.clear()
        self.channels.addItem("Stacked", [])
        for channel in range(browser.channel_count):
            self.channels.addItem(f"Channel {channel + 1}", [channel])
        self.channels.setVisible(browser.channel_count > 1)
        self.row_length.clear()
        for row_s in (*USUAL_ROWS_S, *LONG_ROWS_S):
            if row_s in USUAL_ROWS_S or row_s < browser.timeline.duration_s:
                self.row_length.addItem(duration_text(row_s), float(row_s))
        self.row_length.addItem("All", browser.timeline.duration_s + 0.5)
        self._show_settings()

    def _show_settings(self) -> None:
        settings = self._browser.settings
        with QSignalBlocker(self.low), QSignalBlocker(self.high):
            self.low.setValue(settings.low_hz)
            self.high.setValue(settings.high_hz)
        self.is_log.setChecked(settings.is_log)
        self.row_count.setCurrentIndex(settings.row_count - 1)
        self.channels.setCurrentIndex(max(0, self.channels.findData(list(self._browser.channels))))
        self._show_position()

    def _show_position(self) -> None:
        browser = self._browser
        timeline = browser.timeline
        if not self.time.hasFocus():
            self.time.setText(timeline.time_text(browser.start_s))
        if timeline.zone:
            self._zone.setText(timeline.zone_text(browser.start_s))
        elif timeline.is_dated:
            self._zone.setText("by the files' names")
        else:
            self._zone.setText(f"into {self._session.pages.file_name_at_start[-40:]}")
        self.row_length.setPlaceholderText(duration_text(browser.row_s))
        self.row_length.setCurrentIndex(self.row_length.findData(browser.row_s))
