"""Choosing what to scan and how, with the time that it will take."""

import math
from datetime import date
from typing import cast

from PySide6.QtCore import QDate, Qt
from PySide6.QtWidgets import (
    QComboBox,
    QDateEdit,
    QDialog,
    QDoubleSpinBox,
    QFormLayout,
    QListWidget,
    QListWidgetItem,
    QWidget,
)

from whaleview.base.report import counted, duration_text
from whaleview.detection.scan_runs import ScanSettings
from whaleview.gui.widgets.controls import button, column, delay_timer, label, named, row
from whaleview.models.classifier import Classifier
from whaleview.models.files import load_model, sample_models
from whaleview.review.scan_request import ScanForecast, ScanRequest
from whaleview.review.session import Session

FORECAST_DELAY_MS = 150
LOAD_JOB = "loading the scan's detector"
UNDATED = "Files with no time in their names"
MAX_SITES_SHOWN = 6
DECIMALS = 3


class ScanDialog(QDialog):
    """It closes when the scan starts, so that the review can go on."""

    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent)
        self.setWindowTitle("Scan for calls")
        self._window = parent
        self._session = session
        self._choices = session.scan.choices()
        self._models = list(session.models.all)
        self._model: Classifier | None = None  # None while one is being loaded
        self.detector = named(QComboBox(), "Detector", "The model that searches")
        self.about_detector = label(wrap=True)
        self.sites = named(QListWidget(), "Sites", "The sites to search")
        self.first_day = _day_field("First day")
        self.last_day = _day_field("Last day")
        self.about_days = label(_about_days(self._choices.day_zones))
        self.channels = named(QComboBox(), "Channels", "The channels to search")
        self.threshold = named(
            QDoubleSpinBox(decimals=DECIMALS, minimum=0, maximum=1, singleStep=0.05),
            "Threshold",
            "The lowest probability that is reported",
        )
        self.about_threshold = label(wrap=True)
        self.forecast = label(wrap=True)
        self.start_button = button(
            "Scan", "Start the scan. You can review while it runs", self._scan
        )
        self._timer = delay_timer(self, FORECAST_DELAY_MS, self._start_forecast)
        self._fill()
        self._lay_out()
        self.detector.currentIndexChanged.connect(self._choose_detector)
        for signal in (
            self.sites.itemChanged,
            self.first_day.dateChanged,
            self.last_day.dateChanged,
            self.channels.currentIndexChanged,
            self.threshold.valueChanged,
        ):
            signal.connect(lambda *_: self._follow_choices())
        session.closing.connect(self._give_up)
        self.finished.connect(self._clean_up)
        self._choose_detector(0)

    def _fill(self) -> None:
        loaded = [model.name for model in self._models]
        self.detector.addItems(loaded + [name for name in sample_models() if name not in loaded])
        for site in self._choices.sites:
            item = QListWidgetItem(site or UNDATED, self.sites)
            item.setCheckState(Qt.CheckState.Checked)
        if self._choices.days:
            first, last = (QDate(day.year, day.month, day.day) for day in self._choices.days)
            for field, day in ((self.first_day, first), (self.last_day, last)):
                field.setDateRange(first, last)
                field.setDate(day)
        count = self._choices.channel_count
        self.channels.addItem("Those chosen for each site, or else all", [])
        self.channels.addItem("All channels", list(range(count)))
        for channel in range(count):
            self.channels.addItem(f"Channel {channel + 1} only", [channel])

    def _lay_out(self) -> None:
        shown = min(MAX_SITES_SHOWN, self.sites.count())
        frame_px = 2 * self.sites.frameWidth() + 4
        self.sites.setFixedHeight(shown * self.sites.sizeHintForRow(0) + frame_px)
        self.sites.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        days = row(self.first_day, label("to"), self.last_day, self.about_days, None)
        form = QFormLayout()
        form.addRow("Detector", self.detector)
        form.addRow("", self.about_detector)
        form.addRow("Sites", self.sites)
        form.addRow("Days", days)
        form.addRow("Channels", self.channels)
        form.addRow("Threshold", row(self.threshold, None))
        form.addRow("", self.about_threshold)
        form.setRowVisible(days, self._choices.days is not None)
        form.setRowVisible(self.channels, self._choices.channel_count > 1)
        # These keep their height as their texts change, so that no control moves.
        for text, lines in ((self.about_threshold, 3), (self.forecast, 3)):
            text.setMinimumHeight(lines * text.fontMetrics().lineSpacing())
            text.setAlignment(Qt.AlignmentFlag.AlignTop)
        cancel = button("Cancel", "Close without scanning", self.reject)
        self.setLayout(column(form, None, self.forecast, row(None, self.start_button, cancel)))
        self.start_button.setDefault(True)
        self.setMinimumWidth(520)

    def _choose_detector(self, index: int) -> None:
        self._session.jobs.drop(LOAD_JOB)
        if index < len(self._models):
            self._use(self._models[index])
            return
        self._model = None
        self._follow_choices()
        name = self.detector.itemText(index)
        self._session.jobs.start(LOAD_JOB, lambda _: load_model(name), self._use)

    def _use(self, model: Classifier) -> None:
        self._model = model
        self.about_detector.setText(f"The class that it finds: {model.card.class_name[:60]}")
        self.threshold.setValue(model.card.scan_threshold)
        self._follow_choices()

    def _request(self) -> ScanRequest | None:
        """Return what has been chosen, or None while the detector is being loaded."""
        if self._model is None:
            return None
        usual = self._model.card.scan_threshold
        # The field rounds, and a threshold a little above the usual one would rule out absences.
        is_usual = math.isclose(self.threshold.value(), round(usual, DECIMALS), abs_tol=1e-9)
        threshold = usual if is_usual else round(self.threshold.value(), DECIMALS)
        first, last = (
            cast(date, field.date().toPython()) for field in (self.first_day, self.last_day)
        )
        earliest, latest = self._choices.days or (first, last)
        return ScanRequest(
            ScanSettings(self._model, threshold, tuple(self.channels.currentData())),
            sites=[
                site
                for index, site in enumerate(self._choices.sites)
                if self.sites.item(index).checkState() == Qt.CheckState.Checked
            ],
            first_day=None if first == earliest else first,
            last_day=None if last == latest else last,
        )

    def _follow_choices(self) -> None:
        request = self._request()
        self._session.scan.drop_forecast()
        self.start_button.setEnabled(request is not None and bool(request.sites))
        self.forecast.setText("Working out how long it will take…")
        if request:
            self.about_threshold.setText(_about_threshold(request.settings))
            self._timer.start()

    def _start_forecast(self) -> None:
        if request := self._request():
            self._session.scan.forecast(request, self._show_forecast)

    def _show_forecast(self, forecast: ScanForecast) -> None:
        self.forecast.setText(_forecast_text(forecast))
        self.start_button.setEnabled(forecast.recording_count > 0)

    def _scan(self) -> None:
        if request := self._request():
            self.accept()
            self._session.messages.attempt(self._session.start_scan, request)

    def _give_up(self) -> None:
        self.reject()

    def _clean_up(self) -> None:
        self._timer.stop()
        self._session.scan.drop_forecast()
        self._session.jobs.drop(LOAD_JOB)
        self._session.closing.disconnect(self._give_up)
        self._window.activateWindow()
        self.deleteLater()


def ask_to_scan(parent: QWidget, session: Session) -> None:
    """Open the dialog, or raise an error that says why there can be no scan now."""
    session.scan.require_ready()
    ScanDialog(parent, session).open()


def _day_field(name: str) -> QDateEdit:
    field = named(QDateEdit(), name)
    field.setCalendarPopup(True)
    field.setDisplayFormat("yyyy-MM-dd")
    return field


def _about_days(zones: list[str]) -> str:
    if zones == [""]:
        return "by the files' names"
    return f"in {zones[0]}" if len(zones) == 1 else "in each site's day zone"


def _about_threshold(settings: ScanSettings) -> str:
    if warning := settings.recall_warning():
        return f"⚠ {warning}"
    usual = settings.model.card.scan_threshold
    if settings.threshold > usual:
        return (
            f"⚠ This is above the usual {usual:.3g}, so faint calls will be missed. This scan"
            " cannot show that a whale was absent: no day will be NOT_DETECTED."
        )
    if settings.threshold < usual:
        return f"This is below the usual {usual:.3g}, so there will be more false alarms to review."
    return "This is the detector's usual threshold. With a higher one, no day can count as absent."


def _forecast_text(forecast: ScanForecast) -> str:
    if not forecast.recording_count:
        return "No recording is chosen. Tick a site, or choose other days."
    audio = f"{counted(forecast.recording_count, 'recording')} ({duration_text(forecast.total_s)})"
    if forecast.remaining_s:
        text = f"Still to search: {duration_text(forecast.remaining_s)} of audio, in {audio}."
        if forecast.expected_s < 60:
            text += " This will take less than a minute."
        elif not math.isnan(forecast.expected_s):
            whole_minutes_s = 60 * round(forecast.expected_s / 60)
            text += f" This will take about {duration_text(whole_minutes_s)} on this computer."
        text += " You can review while it runs, and stop it without losing anything."
    else:
        text = f"Nothing is left to search in {audio}."
    if forecast.unusable_count:
        text += f" {counted(forecast.unusable_count, 'file')} cannot be found or read."
    return text
