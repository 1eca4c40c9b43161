"""A page of a site's recordings, and its spectrogram, to which every sample contributes."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from whaleview.base.arrays import Floats
from whaleview.base.progress import Progress
from whaleview.charts.chart import runs
from whaleview.dsp.display import LEVEL_UNIT
from whaleview.dsp.page_spectra import noise_levels_db, on_rows, power_density, to_decibels
from whaleview.inspection.site_audio import Blank, SiteAudio, SiteExcerpt
from whaleview.overview.levels import SHORT_GAP_SHARE, ColumnState, OverviewLevels
from whaleview.review.browser_settings import BrowserSettings
from whaleview.review.overview_words import STATE_NAMES

MIN_PICTURE_ROWS = 16
MAX_PICTURE_ROWS = 384
# Steady noise is measured over at least this many frames, so that a call is not taken for it.
NOISE_FRAMES = 80
BLOCK_SAMPLES = 2**20  # of a block's frames together, which limits the memory that a page needs
# Frames overlap by more than half only while they hold fewer samples than this together.
OVERLAPPED_SAMPLES = 2_000_000
MAX_PADDED_SAMPLES = 2048
MIN_FRAME_SAMPLES = 4
MAX_FRAME_SAMPLES = 2**16
READ_SAMPLES = 2**25  # of the files for one block, between which the work can be stopped
RATE_MARGIN = 2.5  # resampling keeps all that lies under 0.45 of the new rate
RANGE_ABOVE_NOISE_DB = (-1.0, 21.0)
RANGE_AROUND_MEDIAN_DB = (-15.0, 30.0)
ABSOLUTE_UNIT = "dB FS²/Hz"


@dataclass(frozen=True)
class Page:
    """What is in view. Its rows follow one another in time, and each has every channel."""

    audio: SiteAudio
    start_s: float
    row_s: float
    channels: tuple[int, ...]
    settings: BrowserSettings
    width_px: int

    @property
    def span_s(self) -> float:
        return self.row_s * self.settings.row_count

    @property
    def end_s(self) -> float:
        return self.start_s + self.span_s

    @property
    def pixel_s(self) -> float:
        return self.row_s / self.width_px

    @cached_property
    def as_one_row(self) -> "Page":
        """The page without what only colours or arranges it. Equal ones have the same picture."""
        width_px = self.width_px * self.settings.row_count
        settings = self.settings.analysis
        longest_s = MAX_FRAME_SAMPLES / working_rate_hz(settings, self.audio.highest_rate_hz)
        if settings.frame_s > longest_s:
            settings = replace(settings, frame_s=longest_s)
        return replace(self, row_s=self.span_s, settings=settings, width_px=width_px)

    @property
    def margin_s(self) -> float:
        """What is read on each side of a short page, to measure the noise."""
        return max(0.0, NOISE_FRAMES * self.settings.frame_s - self.span_s) / 2


@dataclass(frozen=True, eq=False)
class PagePicture:
    """It covers its page, and more on each side if the page is short."""

    page: Page
    start_s: float
    end_s: float
    decibels: Mapping[int, Floats]  # by channel: (rows, columns), from the bottom up; NaN if none
    blanks: Sequence[Blank]
    is_from_audio: bool  # and not from the long-term average

    @property
    def unit(self) -> str:
        return level_unit(self.page.settings)

    @property
    def bridged_s(self) -> float:
        """The longest gap over which the sound before it is repeated."""
        return 0.0 if self.is_from_audio else SHORT_GAP_SHARE * (self.end_s - self.start_s)

    def levels(self, settings: BrowserSettings) -> tuple[float, float]:
        """Return the decibels at the two ends of the colour map."""
        low_db, high_db = self._usual_levels
        narrowing_db = (settings.contrast - 0.5) * 0.8 * (high_db - low_db)
        low_db += narrowing_db / 2 - settings.brightness_db
        return low_db, high_db - narrowing_db - settings.brightness_db

    @cached_property
    def _usual_levels(self) -> tuple[float, float]:
        if self.page.settings.removes_noise:
            return RANGE_ABOVE_NOISE_DB
        noise_db = np.concatenate([noise_levels_db(one) for one in self.decibels.values()])
        known_db = noise_db[np.isfinite(noise_db)]
        # Rounding keeps the scale steady from page to page.
        median_db = 5 * round(float(np.median(known_db)) / 5) if len(known_db) else 0
        return median_db + RANGE_AROUND_MEDIAN_DB[0], median_db + RANGE_AROUND_MEDIAN_DB[1]


def row_edges_hz(settings: BrowserSettings) -> Floats:
    """Return the edges of a picture's rows, which are evenly spaced on the frequency axis."""
    if settings.is_log:
        return np.geomspace(settings.bottom_hz, settings.high_hz, MAX_PICTURE_ROWS + 1)
    resolved = (settings.high_hz - settings.low_hz) * settings.frame_s
    count = int(np.clip(3 * resolved, MIN_PICTURE_ROWS, MAX_PICTURE_ROWS))
    return np.linspace(settings.low_hz, settings.high_hz, count + 1)


def working_rate_hz(settings: BrowserSettings, file_hz: int) -> int:
    """Return the rate at which to analyse a file. Resampling pays only if it halves the rate."""
    wanted_hz = math.ceil(RATE_MARGIN * settings.high_hz)
    return wanted_hz if file_hz > 2 * wanted_hz else file_hz


def picture_from_audio(page: Page, progress: Progress) -> PagePicture:
    """Compute the picture of a page of one row."""
    settings = page.settings
    margin_s = page.margin_s
    column_s = max(page.pixel_s, settings.frame_s * (1 - settings.overlap))
    frame_samples = settings.frame_s * working_rate_hz(settings, page.audio.highest_rate_hz)
    affordable_s = (page.span_s + 2 * margin_s) * frame_samples / OVERLAPPED_SAMPLES
    column_s = max(column_s, min(affordable_s, settings.frame_s / 2))
    margin_columns = math.ceil(margin_s / column_s)
    start_s = page.start_s - margin_columns * column_s
    count = math.ceil(page.span_s / column_s - 1e-6) + 2 * margin_columns
    decibels = {}
    blanks: list[Blank] = []
    for channel in page.channels:
        columns = _Columns(settings, start_s, column_s, count)
        for first_s, last_s in columns.blocks(page.audio, frame_samples):
            progress("Drawing the page", (first_s - start_s) / (count * column_s))
            reach_s = settings.frame_s + 20 / settings.high_hz  # resampling rings at an edge
            excerpts, found = page.audio.read(
                channel, first_s - reach_s, last_s + reach_s, partial(working_rate_hz, settings)
            )
            blanks += found
            for excerpt in excerpts:
                columns.add(excerpt, first_s, last_s)
        decibels[channel] = _finished(columns.means(), settings)
    end_s = start_s + count * column_s
    return PagePicture(page, start_s, end_s, decibels, _joined(blanks), is_from_audio=True)


def picture_from_average(page: Page, levels: Mapping[int, OverviewLevels]) -> PagePicture:
    """Make a picture from each channel's long-term average."""
    rows_hz = row_edges_hz(page.settings)
    decibels = {}
    blanks = []
    for channel, found in levels.items():
        on_page = average_on_rows(found.decibels, found.edges_hz, rows_hz, page.settings)
        decibels[channel] = found.bridged(on_page)
        edges_s = np.linspace(page.start_s, page.end_s, len(found.sound_s) + 1).tolist()
        for first, last, state in runs(found.states):
            if state not in (ColumnState.SOUND, ColumnState.GAP):
                why = STATE_NAMES[ColumnState(state)]
                is_fault = state != ColumnState.PENDING
                blanks.append(Blank(channel, edges_s[first], edges_s[last + 1], why, is_fault))
    return PagePicture(page, page.start_s, page.end_s, decibels, blanks, is_from_audio=False)


def average_on_rows(
    band_db: Floats, edges_hz: Floats, rows_hz: Floats, settings: BrowserSettings
) -> Floats:
    """Convert (bands, columns) decibels to the (rows, columns) levels that are drawn."""
    centres_hz = (edges_hz[:-1] + edges_hz[1:]) / 2
    power = np.exp(band_db.T * np.float32(math.log(10) / 10))
    return _finished(on_rows(power, centres_hz, rows_hz, float(edges_hz[-1])), settings)


def level_unit(settings: BrowserSettings) -> str:
    return LEVEL_UNIT if settings.removes_noise else ABSOLUTE_UNIT


class _Columns:
    """Sums the frames of each column. They overlap by half or more if a column has several."""

    def __init__(
        self, settings: BrowserSettings, start_s: float, column_s: float, count: int
    ) -> None:
        self._settings = settings
        self._start_s = start_s
        self._end_s = start_s + count * column_s
        is_one_hop = column_s <= settings.frame_s * max(0.5, 1 - settings.overlap)
        self._frames_each = 1 if is_one_hop else math.ceil(2 * column_s / settings.frame_s)
        self._hop_s = column_s / self._frames_each
        self._edges_hz = row_edges_hz(settings)
        self._sums = np.zeros((count, len(self._edges_hz) - 1), np.float32)
        self._counts = np.zeros(count, np.float32)

    def blocks(self, audio: SiteAudio, frame_samples: float) -> Iterator[tuple[float, float]]:
        """Yield spans that together hold all the audio, and none of the longer gaps."""
        most_frames = min(
            BLOCK_SAMPLES / max(frame_samples, MIN_FRAME_SAMPLES),
            READ_SAMPLES / audio.highest_rate_hz / self._hop_s,
        )
        block_s = self._hop_s * max(1, int(most_frames))
        timeline = audio.timeline
        first_s = self._start_s
        while len(starts_s := timeline.starts_s[timeline.between(first_s, self._end_s)]):
            first_s = max(first_s, float(starts_s[0]))
            last_s = min(first_s + block_s, self._end_s)
            if last_s <= first_s:
                return
            yield first_s, last_s
            first_s = last_s

    def add(self, excerpt: SiteExcerpt, first_s: float, last_s: float) -> None:
        """Add the frames whose centres lie both in the excerpt and between these times."""
        first, end = (
            math.ceil((time_s - self._start_s) / self._hop_s - 0.5)
            for time_s in (max(first_s, excerpt.start_s), min(last_s, excerpt.end_s))
        )
        if end <= first:
            return
        numbers = np.arange(first, end)
        offsets_s = self._start_s - excerpt.start_s + (numbers + 0.5) * self._hop_s
        rate_hz = excerpt.rate_hz
        centres = (offsets_s * rate_hz).round().astype(int).clip(0, len(excerpt.samples))
        length = max(int(self._settings.frame_s * rate_hz), MIN_FRAME_SAMPLES)
        # Padding interpolates between frequencies, which a mean of many has no need of.
        is_fine = self._frames_each == 1 and length <= MAX_PADDED_SAMPLES
        size = 1 << (length * (2 if is_fine else 1) - 1).bit_length()
        power = power_density(excerpt.samples, rate_hz, centres, length, size)
        columns, firsts, counts = np.unique(
            numbers // self._frames_each, return_index=True, return_counts=True
        )
        if self._frames_each > 1:
            power = np.add.reduceat(power, firsts)
        frequencies_hz = np.fft.rfftfreq(size, 1 / rate_hz)
        self._sums[columns] += on_rows(power, frequencies_hz, self._edges_hz, excerpt.highest_hz)
        self._counts[columns] += counts

    def means(self) -> Floats:
        """Return the (columns, rows) power, which is NaN where a column has no frame."""
        with np.errstate(invalid="ignore"):
            return self._sums / self._counts[:, None]


def _finished(power: Floats, settings: BrowserSettings) -> Floats:
    decibels = np.ascontiguousarray(to_decibels(power).T)
    return decibels - noise_levels_db(decibels)[:, None] if settings.removes_noise else decibels


def _joined(blanks: Sequence[Blank]) -> list[Blank]:
    """Join the parts of one blank that were found in neighbouring blocks."""
    joined: list[Blank] = []
    for blank in sorted(blanks, key=lambda one: (one.channel, one.start_s)):
        last = joined[-1] if joined else None
        is_alike = last and (last.channel, last.why) == (blank.channel, blank.why)
        if last and is_alike and blank.start_s <= last.end_s:
            joined[-1] = replace(last, end_s=max(last.end_s, blank.end_s))
        else:
            joined.append(blank)
    return joined
