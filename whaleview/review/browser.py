"""Where the reviewer is in a site's recordings, how they are drawn, and what is selected."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from psygnal import Signal

from whaleview.base.errors import require
from whaleview.detection.model_arguments import is_for_class
from whaleview.review.box_place import BoxPlace
from whaleview.review.browser_settings import (
    BAND_MARGIN,
    MIN_ROW_S,
    NARROWEST_HZ,
    BrowserSettings,
    save_settings,
    saved_settings,
)
from whaleview.review.loaded_models import LoadedModels
from whaleview.review.site_timelines import SiteTimelines
from whaleview.review.sites import ALL_SITES, SiteChoice
from whaleview.store.deployments import deployment_of
from whaleview.store.season_schema import NO_RECORDING
from whaleview.store.site_timeline import UNDATED, SiteTimeline
from whaleview.store.view import StoreView

MAX_STACKED_CHANNELS = 8
MAX_ROWS_TO_SEE_BOX = 20  # in a row that is this many times the usual length, a call is a sliver


@dataclass(frozen=True, eq=False)
class SeenPage:
    """A page that was drawn from the audio itself, and that the reviewer has turned."""

    timeline: SiteTimeline
    start_s: float
    end_s: float
    channels: tuple[int, ...]
    low_hz: float
    high_hz: float
    pixel_s: float  # the time that one pixel's width stands for
    height_px: float  # of each row's spectrogram
    shown_s: float  # how long it was on screen
    blanks: tuple[tuple[int, float, float], ...]  # channel, start and end of what was not drawn


class Browser:
    """Times are those of `timeline`. A page is `row_count` rows, each `row_s` long."""

    timeline_changed = Signal()
    moved = Signal()
    settings_changed = Signal()  # also the channels, and whether the detector is hidden
    selection_changed = Signal()
    shown_changed = Signal()
    page_turned = Signal(SeenPage)

    def __init__(self, store: StoreView, sites: SiteChoice, models: LoadedModels) -> None:
        self._store = store
        self._sites = sites
        self._models = models
        self._changed_settings = saved_settings()
        self._has_unsaved_settings = False
        self.timelines = SiteTimelines(store)
        self._timeline = self.timelines.of(next(iter(self.site_names), UNDATED))
        self._settings = self._settings_for_class()
        self._channels = self._stacked = self._usual_channels()
        self._start_s = 0.0
        self._row_s = self._settings.row_s
        self._selected_row: int | None = None
        self._selection: BoxPlace | None = None
        self._is_shown = False
        self._hides_detector = False
        self.page_overlap = 0.0  # the share of a row that the next page shows again
        self._guide: Callable[[int, SeenPage | None], bool] | None = None

    @property
    def site_names(self) -> list[str]:
        """The names of the store's timelines. `UNDATED` is last, if some recording has no time."""
        has_undated = bool(self._store.recordings.deployment.equals(UNDATED).any())
        return [*self._sites.names, *([UNDATED] if has_undated else [])]

    @property
    def timeline(self) -> SiteTimeline:
        return self._timeline

    @property
    def start_s(self) -> float:
        return self._start_s

    @property
    def row_s(self) -> float:
        return self._row_s

    @property
    def span_s(self) -> float:
        return self._row_s * self._settings.row_count

    @property
    def end_s(self) -> float:
        return self._start_s + self.span_s

    @property
    def channels(self) -> tuple[int, ...]:
        """The channels that are drawn, counted from 0."""
        return self._channels

    @property
    def channel_count(self) -> int:
        """The most channels that any of the site's recordings has."""
        return int(self._store.recordings.channels[self._timeline.rows].max(initial=1))

    @property
    def settings(self) -> BrowserSettings:
        return self._settings

    @property
    def class_band_hz(self) -> tuple[float, float]:
        """The chosen class's band, or its model's. With neither, it is all of the audio's."""
        sound_class = self._store.classes.require(self._store.class_name)
        if not math.isnan(sound_class.low_hz):
            return sound_class.low_hz, sound_class.high_hz
        model = self._models.active
        if is_for_class(model, self._store) or not self._highest_hz:
            return model.band_hz
        return 0.0, self._highest_hz

    @property
    def _highest_hz(self) -> float:
        """The top of the site's audio, or 0 if it has none."""
        return int(self._store.recordings.rate_hz[self._timeline.rows].max(initial=0)) / 2

    @property
    def selected_row(self) -> int | None:
        """The clip whose box is selected."""
        return self._selected_row

    @property
    def selection(self) -> BoxPlace | None:
        """What was selected by a drag. It is not a clip, and is never set with `selected_row`."""
        return self._selection

    @property
    def is_shown(self) -> bool:
        return self._is_shown

    @property
    def hides_detector(self) -> bool:
        """Whether the detector's boxes, scores and path are to be hidden."""
        return self._hides_detector

    def set_shown(self, is_shown: bool) -> None:
        if is_shown != self._is_shown:
            self._is_shown = is_shown
            self.shown_changed.emit()

    def hide_detector(self, hides: bool) -> None:
        if hides != self._hides_detector:
            self._hides_detector = hides
            self.settings_changed.emit()

    def open_site(self, name: str) -> None:
        """Go to another timeline, at the same date and time if it has that."""
        if name == self._timeline.name:
            return
        earlier = self._timeline
        self._timeline = self.timelines.of(name)
        self._channels = self._stacked = self._usual_channels()
        self._selected_row = None
        self._selection = None
        start_s = 0.0
        if earlier.is_dated and self._timeline.is_dated:
            start_s = float(self._timeline.time_at(earlier.clock_s(self._start_s)))
        self._place(start_s if 0 <= start_s < self._timeline.duration_s else 0.0, self._row_s)
        if self._sites.name != ALL_SITES:
            self._sites.choose(name)
        self._announce_timeline()

    def show(self, start_s: float, span_s: float) -> None:
        before = self._start_s, self._row_s
        self._place(start_s, span_s / self._settings.row_count)
        if (self._start_s, self._row_s) != before:
            self.moved.emit()

    def centre_on(self, time_s: float) -> None:
        """Put a time in the middle of the middle row, where no row's end cuts what is there."""
        self.show(self._start_around(time_s), self.span_s)

    def zoom(self, factor: float, fixed_s: float) -> None:
        """Multiply the page's length, keeping one time where it is on screen."""
        share = (fixed_s - self._start_s) / self.span_s
        span_s = self._allowed_row_s(self._row_s * factor) * self._settings.row_count
        self.show(fixed_s - share * span_s, span_s)

    def reset_zoom(self, time_s: float) -> None:
        """Show the usual length of time, around this time or the audio nearest to it."""
        self._row_s = self._allowed_row_s(self._settings.row_s)
        self._place(self._start_around(time_s), self._row_s)
        self.moved.emit()

    def zoom_band(self, factor: float, fixed_hz: float) -> None:
        """Multiply the range of frequencies, up to what the site's sample rate can hold."""
        settings = self._settings
        low_hz = round(max(0.0, fixed_hz - (fixed_hz - settings.low_hz) * factor), 1)
        high_hz = fixed_hz + (settings.high_hz - fixed_hz) * factor
        high_hz = round(min(high_hz, max(self._highest_hz, settings.high_hz)), 1)
        if high_hz - low_hz > NARROWEST_HZ:
            self.change_settings(low_hz=low_hz, high_hz=high_hz)

    def page_start_s(self, direction: int) -> float | None:
        """Return where the next page (1) or the previous one (-1) starts, or None at the end.

        A page that would hold no audio is passed over.
        """
        timeline = self._timeline
        if direction > 0:
            later = timeline.starts_s[timeline.between(self.end_s, math.inf)]
            return self.start_of_page_from(max(self.end_s, float(later[0]))) if len(later) else None
        earlier = timeline.ends_s[timeline.between(-math.inf, self._start_s)]
        if not len(earlier):
            return None
        return min(self._start_s + self.overlap_s, float(earlier[-1])) - self.span_s

    @property
    def overlap_s(self) -> float:
        return self.page_overlap * self._row_s

    def start_of_page_from(self, time_s: float) -> float:
        """Return where a page starts that goes on from a time, with any overlap that has audio."""
        before_s = time_s - self.overlap_s
        starts_s = self._timeline.starts_s[self._timeline.between(before_s, time_s)]
        return min(time_s, max(before_s, float(starts_s[0]))) if len(starts_s) else time_s

    def guide_turns(self, guide: Callable[[int, SeenPage | None], bool]) -> None:
        """Have a function see each turn first. It returns True if it has dealt with the turn."""
        self._guide = guide

    def turn_page(self, direction: int, seen: SeenPage | None = None) -> None:
        """Go to the next or previous page. `seen` is the present one, if it was drawn in full."""
        if self._guide and self._guide(direction, seen):
            return
        start_s = self.page_start_s(direction)
        if seen and direction > 0:
            self.page_turned.emit(seen)
        if start_s is not None:
            self.show(start_s, self.span_s)

    def select(self, place: BoxPlace | None) -> None:
        """Select a span and a band, or nothing."""
        self._set_selection(None, place)

    def go_to_selection(self, site: str, place: BoxPlace) -> None:
        """Select a span and a band of any site, and bring its time and channel into view."""
        self.open_site(site)
        if place.channel not in self._channels:
            self.show_channels((place.channel,))
        self.centre_on((place.start_s + place.end_s) / 2)
        self.select(place)

    def select_box(self, row: int) -> None:
        """Select a clip's box, and bring it into view."""
        clips = self._store.clips
        recording = int(clips.recording[row])
        require(recording != NO_RECORDING, "That clip is a file of its own, not in a recording.")
        self.open_site(self._store.recordings.deployment[recording])
        file_start_s = float(self._timeline.start_of(np.array([recording]))[0])
        start_s = file_start_s + float(clips.start[row])
        end_s = file_start_s + float(np.fmax(clips.start[row], clips.end[row]))
        if clips.channel[row] not in self._channels and not clips.any_channel[row]:
            self.show_channels((int(clips.channel[row]),))
        if self._row_s > MAX_ROWS_TO_SEE_BOX * max(self._settings.row_s, end_s - start_s):
            self.reset_zoom((start_s + end_s) / 2)
        elif not (self._start_s < (start_s + end_s) / 2 < self.end_s):
            self.centre_on((start_s + end_s) / 2)
        self._set_selection(None if clips.removed[row] else row, None)

    def show_channels(self, channels: tuple[int, ...]) -> None:
        """Draw these channels or, with none, the site's usual ones."""
        self._channels = channels or self._usual_channels()
        self.settings_changed.emit()

    def change_settings(self, **changes: Any) -> None:
        """Replace some fields of the chosen class's `BrowserSettings`."""
        self._changed_settings[self._store.class_name] = replace(self._settings, **changes)
        self._has_unsaved_settings = True
        self._adopt_settings(resets_zoom="row_s" in changes)

    def reset_settings(self) -> None:
        """Go back to the settings that suit the chosen class's band."""
        self._changed_settings.pop(self._store.class_name, None)
        self._has_unsaved_settings = True
        self._adopt_settings(resets_zoom=True)

    def save_settings(self) -> None:
        if self._has_unsaved_settings:
            self._has_unsaved_settings = False
            save_settings(self._changed_settings)

    def follow_class(self) -> None:
        """Take the settings of the chosen class, whose band may have changed."""
        if self._settings_for_class() != self._settings:
            self._adopt_settings(resets_zoom=True)

    def follow_site(self) -> None:
        if self._sites.name != ALL_SITES:
            self.open_site(self._sites.name)

    def follow_store(self) -> None:
        """Place the recordings again, and stay at the same audio."""
        earlier = self._timeline
        names = self.site_names
        positions = earlier.rows[earlier.between(self._start_s, math.inf)][:1]
        name = earlier.name
        if name not in names and len(positions):  # it was renamed, joined to another, or dated
            name = self._store.recordings.deployment[int(positions[0])]
        if name not in names:
            name = next(iter(names), UNDATED)
        timeline = self.timelines.of(name)
        if timeline.equals(earlier):
            if self._selected_row is not None and self._store.clips.removed[self._selected_row]:
                self.select(None)
            if self._usual_channels() != self._stacked:
                self._stacked = self._usual_channels()
                self.show_channels(self._stacked)
            return
        self._timeline = timeline
        self._channels = self._stacked = self._usual_channels()
        self._selection = None
        start_s = 0.0
        if len(positions):
            shift_s = timeline.start_of(positions)[0] - earlier.start_of(positions)[0]
            start_s = float(np.nan_to_num(self._start_s + shift_s))
        self._selected_row = None
        self._place(start_s, self._row_s)
        self._announce_timeline()

    def _announce_timeline(self) -> None:
        self.timeline_changed.emit()
        self.follow_class()  # the usual settings depend on the audio's rate
        self.moved.emit()
        self.selection_changed.emit()

    def _set_selection(self, row: int | None, place: BoxPlace | None) -> None:
        if (row, place) != (self._selected_row, self._selection):
            self._selected_row = row
            self._selection = place
            self.selection_changed.emit()

    def _adopt_settings(self, resets_zoom: bool) -> None:
        self._settings = self._settings_for_class()
        self._place(self._start_s, self._settings.row_s if resets_zoom else self._row_s)
        self.settings_changed.emit()
        self.moved.emit()

    def _settings_for_class(self) -> BrowserSettings:
        changed = self._changed_settings.get(self._store.class_name)
        if changed:
            return changed
        low_hz, high_hz = self.class_band_hz
        top_hz = self._highest_hz / BAND_MARGIN or math.inf
        return BrowserSettings.for_band(low_hz if low_hz < top_hz else 0.0, min(high_hz, top_hz))

    def _usual_channels(self) -> tuple[int, ...]:
        timeline = self._timeline
        chosen: tuple[int, ...] = ()
        if timeline.is_dated and len(timeline.rows):
            chosen = deployment_of(self._store, timeline.name).channels
        return (chosen or tuple(range(self.channel_count)))[:MAX_STACKED_CHANNELS]

    def _start_around(self, time_s: float) -> float:
        rows_before = (self._settings.row_count - 1) // 2
        return self._timeline.start_around(time_s, (rows_before + 0.5) * self._row_s, self.span_s)

    def _place(self, start_s: float, row_s: float) -> None:
        self._row_s = self._allowed_row_s(row_s)
        # The last page may be partly empty, so that turning to it shows nothing twice.
        is_whole = self.span_s >= self._timeline.duration_s
        latest_s = 0.0 if is_whole else self._timeline.duration_s - self._row_s / 100
        self._start_s = min(max(start_s, 0.0), latest_s)

    def _allowed_row_s(self, row_s: float) -> float:
        whole_s = self._timeline.duration_s / self._settings.row_count
        return max(MIN_ROW_S, min(row_s, max(whole_s, self._settings.row_s)))
