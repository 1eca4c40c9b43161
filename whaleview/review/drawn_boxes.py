"""Turn a box on a site's timeline into a place in a recording, and check that it has audio."""

import math
import os
from dataclasses import replace

import numpy as np

from whaleview.audio.errors import printable
from whaleview.audio.reading import Span
from whaleview.base.errors import require
from whaleview.importing.clip_loading import read_for_model
from whaleview.importing.entries import span_name
from whaleview.review.box_place import BoxPlace
from whaleview.store.box_places import Place
from whaleview.store.neighbours import MAX_REACH_S
from whaleview.store.schema import ClipOrigin, Clips
from whaleview.store.season_schema import EVERY_CHANNEL
from whaleview.store.site_timeline import SiteTimeline
from whaleview.store.view import StoreView

TIME_DECIMALS = 3
BAND_DECIMALS = 1
# Reading more of a long box, only to see that it can be read, would make the window wait.
CHECKED_S = 2.0


def place_in_recording(store: StoreView, timeline: SiteTimeline, box: BoxPlace) -> Place:
    """Return where a box is in the recording that holds its start. It is cut to the audio there."""
    start_s, end_s = sorted((box.start_s, box.end_s))
    require(math.isfinite(start_s) and math.isfinite(end_s), "That box has no place in time.")
    part = timeline.between(start_s + 10**-TIME_DECIMALS, end_s)
    has_audio = timeline.ends_s[part] > timeline.starts_s[part]
    starts_s = timeline.starts_s[part][has_audio]
    ends_s = timeline.ends_s[part][has_audio]
    require(len(starts_s), "Nothing was recorded there: that box lies in a gap.")
    require(
        np.array_equal(starts_s[1:], ends_s[:-1]),
        "A box cannot cross a gap between recordings. Draw one on each side.",
    )
    end_s = min(end_s, ends_s[-1])
    require(
        end_s - ends_s[0] <= MAX_REACH_S,
        f"A box can run on for at most {MAX_REACH_S / 60:.0f} minutes past the end of its file.",
    )
    recording = int(timeline.rows[part][has_audio][0])
    channel_count = int(store.recordings.channels[recording])
    require(
        EVERY_CHANNEL <= box.channel < (channel_count or math.inf),
        f"That recording has no channel {box.channel + 1}.",
    )
    top_hz = store.recordings.rate_hz[recording] / 2 or math.inf
    band_hz = np.sort(np.clip([box.low_hz, box.high_hz], 0, top_hz)).round(BAND_DECIMALS)
    if not np.isfinite(band_hz).all():
        band_hz[:] = np.nan
    require(band_hz[0] != top_hz, f"That recording holds nothing above {top_hz:g} Hz.")
    span_s = np.round([max(start_s - starts_s[0], 0), end_s - starts_s[0]], TIME_DECIMALS)
    return Place(recording, box.channel, *span_s.tolist(), *band_hz.tolist())


def drawn_clip(store: StoreView, place: Place) -> Clips:
    """Return a table with the one clip that the box would be."""
    file_name = printable(os.path.basename(store.recordings.path[place.recording]))
    clip = place.as_clip(
        store.recordings, span_name(file_name, place.start_s, max(place.channel, 0))
    )
    clip.put("origin", 0, ClipOrigin.DRAWN)
    return clip


def drawn_in_file(store: StoreView, row: int, box: BoxPlace) -> Clips:
    """Return the clip that a box would be in another clip's file, which is not a recording."""
    path = store.clips.path[row]
    start_s, end_s = np.round([max(box.start_s, 0), box.end_s], TIME_DECIMALS).tolist()
    sound = read_for_model(Span(store.audio_path(path), box.channel, start_s, end_s), None)
    band_hz = np.clip([box.low_hz, box.high_hz], 0, sound.rate_hz / 2).round(BAND_DECIMALS)
    require(band_hz[0] < band_hz[1], f"That file holds nothing above {sound.rate_hz / 2:g} Hz.")
    return Clips(
        1,
        name=span_name(printable(os.path.basename(path)), start_s, box.channel),
        path=path,
        whole_file=0,
        channel=box.channel,
        start=start_s,
        end=min(end_s, sound.file.duration_s),
        low_hz=band_hz[0],
        high_hz=band_hz[1],
    )


def read_ends(store: StoreView, place: Place) -> None:
    """Raise `Unreadable` unless the audio at both ends of a box can be read, in its own file."""
    path = store.audio_path(store.recordings.path[place.recording])
    end_s = min(place.end_s, float(store.recordings.duration[place.recording]))
    span = Span(path, max(place.channel, 0), place.start_s, min(end_s, place.start_s + CHECKED_S))
    read_for_model(span, None)
    if span.end_s < end_s:
        read_for_model(replace(span, start_s=end_s - CHECKED_S, end_s=end_s), None)
