"""What a page must have shown before it is evidence that no other call is on it."""

import math
from dataclasses import dataclass

import numpy as np

from whaleview.audio.fingerprint import CONSTANT_AUDIO
from whaleview.base.intervals import Intervals
from whaleview.base.sound_classes import SoundClass
from whaleview.importing.recording_files import is_as_recorded
from whaleview.review.browser import SeenPage
from whaleview.review.browser_settings import BrowserSettings
from whaleview.review.key_names import key_name
from whaleview.store.neighbours import ROUNDING_S
from whaleview.store.season_schema import PagePurpose, Pages
from whaleview.store.view import StoreView

# A held key repeats after at most two thirds of a second.
MIN_SHOWN_S = 0.7
MIN_SHOWN_S_FOR_FURTHER_STRIP = 0.25
# Of the class's usual window. That leaves an up-call of a second at least 16 pixels wide.
MAX_PIXEL_IN_FRAMES = 0.5
MAX_FRAME_RATIO = 8
MIN_BAND_SHARE = 0.25  # of the frequency axis
MIN_BAND_PX = 36  # an up-call then rises through at least 10 pixels
MAX_STRIPS = 8
BRIGHTNESS_LIMITS_DB = (-6, 12)

NOT_DRAWN = "it was not drawn from the audio. Zoom in, or wait until it is"


@dataclass(frozen=True, eq=False)
class SearchedAudio:
    """The part of a page that counts."""

    stretches: Pages
    fault: str  # why the rest does not, if there is any


def view_fault(
    store: StoreView, seen: SeenPage, settings: BrowserSettings, sound_class: SoundClass
) -> str:
    """Say why calls of a class could not have been seen on a page, or return an empty text."""
    name = sound_class.name
    low_hz, high_hz = sound_class.low_hz, sound_class.high_hz
    if math.isnan(high_hz):
        return f"{name} has no band. Give it one in Review > Define classes"
    usual = BrowserSettings.for_band(low_hz, high_hz)
    band = f"{low_hz:g} to {high_hz:g} Hz"
    longest_pixel_s = MAX_PIXEL_IN_FRAMES * usual.frame_s
    if seen.pixel_s > longest_pixel_s:
        row_s = (seen.end_s - seen.start_s) / settings.row_count * longest_pixel_s / seen.pixel_s
        return f"it was zoomed out too far for {name}. A row may last up to {row_s * 0.995:.3g} s"
    if seen.low_hz > low_hz or seen.high_hz < high_hz:
        # A page stops at half its audio's rate, and then no setting can show the band.
        rate_hz = int(store.recordings.rate_hz[seen.timeline.rows].max(initial=0))
        return (
            _rate_fault(rate_hz, sound_class)
            or f"it did not show all of the band of {name}, {band}"
        )
    if _share_of_axis(seen, settings.is_log, low_hz, high_hz) < MIN_BAND_SHARE:
        return f"the band of {name}, {band}, had under a quarter of its height"
    if not 1 / MAX_FRAME_RATIO <= settings.frame_s / usual.frame_s <= MAX_FRAME_RATIO:
        return f"its window blurs {name}. The usual one is {usual.frame_s * 1000:g} ms"
    strips = settings.row_count * len(seen.channels)
    if strips > MAX_STRIPS and settings.row_count > 1:
        return f"it had over {MAX_STRIPS} rows and channels together, which leaves each too low"
    band_px = seen.height_px * _share_of_axis(seen, settings.is_log, low_hz, high_hz)
    if band_px < MIN_BAND_PX:
        return (
            f"the band of {name} was {math.floor(band_px)} pixels high, and needs {MIN_BAND_PX}."
            " Show fewer rows or frequencies, or give the page more room"
        )
    if not BRIGHTNESS_LIMITS_DB[0] <= settings.brightness_db <= BRIGHTNESS_LIMITS_DB[1]:
        return f"it was too {'dark' if settings.brightness_db < 0 else 'bright'} for faint calls"
    needed_s = MIN_SHOWN_S + (strips - 1) * MIN_SHOWN_S_FOR_FURTHER_STRIP
    if seen.shown_s < needed_s:
        return f"it was on screen for under {needed_s:.3g} s"
    return ""


def searched_audio(
    store: StoreView, seen: SeenPage, sound_class: SoundClass, purpose: PagePurpose
) -> SearchedAudio:
    """Return the stretches of a page's channels that held audio in which a call could be found."""
    timeline = seen.timeline
    positions = timeline.between(seen.start_s, seen.end_s)
    found: list[tuple[int, int, float, float]] = []
    fault = ""
    for row, file_start_s, file_end_s in zip(
        timeline.rows[positions].tolist(),
        timeline.starts_s[positions].tolist(),
        timeline.ends_s[positions].tolist(),
        strict=True,
    ):
        if file_fault := _file_fault(store, row, sound_class):
            fault = file_fault
            continue
        start_s, end_s = max(seen.start_s, file_start_s), min(seen.end_s, file_end_s)
        for channel in seen.channels:
            if channel >= store.recordings.channels[row]:
                continue
            drawn = _without_blanks(seen, channel, start_s, end_s)
            if sum(last_s - first_s for first_s, last_s in drawn) < end_s - start_s - ROUNDING_S:
                fault = "its audio is damaged or digitally silent"
            found += [(row, channel, a - file_start_s, b - file_start_s) for a, b in drawn]
    found = [stretch for stretch in found if stretch[2] < stretch[3]]
    names = ("recording", "channel", "start", "end")
    columns = {name: [stretch[index] for stretch in found] for index, name in enumerate(names)}
    stretches = Pages(
        len(found), purpose=purpose, low_hz=seen.low_hz, high_hz=seen.high_hz, **columns
    )
    return SearchedAudio(stretches, fault or ("" if found else "it has no audio"))


def _share_of_axis(seen: SeenPage, is_log: bool, low_hz: float, high_hz: float) -> float:
    if is_log and seen.low_hz > 0:
        return math.log(high_hz / low_hz) / math.log(seen.high_hz / seen.low_hz)
    return (high_hz - low_hz) / (seen.high_hz - seen.low_hz)


def _file_fault(store: StoreView, row: int, sound_class: SoundClass) -> str:
    recordings = store.recordings
    if not is_as_recorded(recordings, row, store.audio_path(recordings.path[row])):
        return (
            f"its file is missing or has changed. Press {key_name('F5')} to look at the files again"
        )
    if fault := _rate_fault(int(recordings.rate_hz[row]), sound_class):
        return fault
    if recordings.fingerprint[row] == CONSTANT_AUDIO:
        return "its audio is digitally silent"
    return ""


def _rate_fault(rate_hz: int, sound_class: SoundClass) -> str:
    if rate_hz < 2 * sound_class.high_hz:
        return f"its sample rate, {rate_hz:,} Hz, is too low for {sound_class.name}"
    return ""


def _without_blanks(
    seen: SeenPage, channel: int, start_s: float, end_s: float
) -> list[tuple[float, float]]:
    blanks_s = [blank[1:] for blank in seen.blanks if blank[0] == channel]
    if not blanks_s:
        return [(start_s, end_s)]
    whole = Intervals(np.array([start_s]), np.array([end_s]))
    drawn = (whole - Intervals.of(*np.array(blanks_s).T)).longer_than(ROUNDING_S)
    return list(zip(drawn.starts.tolist(), drawn.ends.tolist(), strict=True))
