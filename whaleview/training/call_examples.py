"""The boxes from which a class is taught, and the typical length and band of their calls."""

import statistics
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from whaleview.audio.reading import Span, Unreadable, file_facts, read_channels, read_clip
from whaleview.base.arrays import Floats, Ints
from whaleview.base.errors import require
from whaleview.base.labels import CALL, NOT_CALL
from whaleview.base.report import Report, counted
from whaleview.dsp.call_shape import (
    BoxedSound,
    CallShape,
    loudest_span_s,
    prominence_db,
    shared_band_hz,
)
from whaleview.importing.clip_loading import clip_span
from whaleview.store.annotations import call_bounds_s
from whaleview.store.view import StoreView
from whaleview.training.known_bands import known_bands_hz

# Five is the number to ask for. Fewer than this cannot be tested by leaving one out.
MIN_CALLS = 3
MAX_CALLS_MEASURED = 200
# The noise is measured over this many of a box's lengths on each side of it, up to a limit.
MARGIN_BOXES = 5
MAX_MARGIN_SAMPLES = 2**20
# Analysts draw a box wider than the loud part of its call, by about this factor at each edge.
BOX_MARGIN = 1.2
# So many boxes, and this share of them all, are no slip of the hand.
MIN_OUTLYING_BOXES = 2
MIN_OUTLYING_SHARE = 0.1


def call_shape_of(
    store: StoreView, report: Report, other_lengths_s: Sequence[float] = ()
) -> CallShape:
    """Find the typical length and band of the selected class's calls.

    They are those of its usual box. What the boxes do not give is measured from their audio.
    `other_lengths_s` are those of calls that were marked outside the store.
    """
    rows = np.flatnonzero(store.clips.label == CALL)
    require(len(rows), f"No clip is a yes for {store.class_name}. Draw boxes around some calls.")
    lengths_s = np.diff(marked_spans_s(store, rows))[:, 0]
    has_boxes = bool(np.any(lengths_s > 0))
    lengths_s = np.append(lengths_s, other_lengths_s)
    lengths_s = lengths_s[lengths_s > 0]
    bands_hz = known_bands_hz(store, rows)
    sounds = [] if len(bands_hz) and len(lengths_s) else _boxed_sounds(store, rows)

    if len(bands_hz):
        low_hz, high_hz = _band_of_boxes_hz(bands_hz)
    else:
        # A whole file has no audio around it, so files with no call show what is ordinary.
        noes = np.flatnonzero((store.clips.label == NOT_CALL) & (store.clips.whole_file == 1))
        others = [] if has_boxes else _boxed_sounds(store, noes)
        low_hz, high_hz = shared_band_hz(sounds, others)
        low_hz /= BOX_MARGIN
        high_hz = min(high_hz * BOX_MARGIN, min(sound.rate_hz for sound in sounds) / 2)
        report.notes.append(
            f"The calls of {store.class_name} have no band. In the audio of"
            f" {counted(len(sounds), 'call')}, it is {low_hz:,.0f} to {high_hz:,.0f} Hz."
        )
    if not len(lengths_s):
        lengths_s = np.diff([loudest_span_s(sound, (low_hz, high_hz)) for sound in sounds])
    return CallShape(float(np.median(lengths_s)), low_hz, high_hz)


def rate_and_length(store: StoreView, rows: Ints) -> tuple[int, float]:
    """Return the median sample rate and the median length of these clips' files."""
    files = []
    for row in _some_of(rows).tolist():
        with suppress(Unreadable):
            files.append(file_facts(clip_span(store, row).path))
    require(files, f"No clip for {store.class_name} can be read.")
    rate_hz = _median_rate_hz([file.rate_hz for file in files])
    return rate_hz, float(np.median([one.duration_s for one in files]))


def marked_spans_s(store: StoreView, rows: Ints) -> Floats:
    """Return the (clips, 2) span of each clip's call in its file, or NaN for an unmarked file."""
    clips = store.clips
    boxes_s = np.stack([clips.start[rows], clips.end[rows]], axis=1)
    boxes_s[clips.whole_file[rows] == 1] = np.nan
    bounds_s = call_bounds_s(store, rows)
    return np.where(np.isnan(bounds_s), boxes_s, bounds_s)


def _band_of_boxes_hz(bands_hz: Floats) -> tuple[float, float]:
    """Return the median of (boxes, 2) bands, widened to take in a group that lies outside it."""
    low_hz, high_hz = np.median(bands_hz, axis=0).tolist()
    middles_hz = bands_hz.mean(axis=1)
    below = bands_hz[middles_hz < low_hz, 0]
    above = bands_hz[middles_hz > high_hz, 1]
    # A table's detections may all have one band, and must not outvote the boxes that were drawn.
    enough = max(MIN_OUTLYING_BOXES, MIN_OUTLYING_SHARE * len(np.unique(bands_hz, axis=0)))
    return (
        float(np.median(below)) if len(below) >= enough else low_hz,
        float(np.median(above)) if len(above) >= enough else high_hz,
    )


def _some_of(rows: Ints) -> Ints:
    return rows[:: 1 + len(rows) // MAX_CALLS_MEASURED]


def _boxed_sounds(store: StoreView, rows: Ints) -> list[BoxedSound]:
    """Read some of these clips, with the audio around them."""
    rows = _some_of(rows)
    sounds = []
    problem = ""
    for row, span_s in zip(rows.tolist(), marked_spans_s(store, rows), strict=True):
        try:
            sounds.append(_boxed_sound(clip_span(store, row), span_s))
        except Unreadable as error:
            problem = str(error)
    require(sounds or not problem, f"No clip for {store.class_name} can be read. {problem}")
    # A few files of a low rate must not keep the others' band from being seen.
    rate_hz = _median_rate_hz([sound.rate_hz for sound in sounds])
    return [sound for sound in sounds if sound.rate_hz >= rate_hz]


def _median_rate_hz(rates_hz: Sequence[int]) -> int:
    return statistics.median_low(rates_hz) if rates_hz else 0


def _boxed_sound(span: Span, marked_s: Floats) -> BoxedSound:
    """Read a box on its own channel or, if it has none, on the one where it is loudest."""
    start_s, end_s = marked_s.tolist()
    if start_s < end_s:
        rate_hz = file_facts(span.path).rate_hz
        margin_s = min(MARGIN_BOXES * (end_s - start_s), MAX_MARGIN_SAMPLES / rate_hz)
        span = replace(span, start_s=max(0, start_s - margin_s), end_s=end_s + margin_s, joined=())
    choices = []
    for sound in read_channels(span) if span.any_channel else [read_clip(span)]:
        box_s = (start_s, end_s) if start_s < end_s else (sound.start_s, sound.end_s)
        choices.append(BoxedSound(sound.samples, sound.rate_hz, *np.subtract(box_s, sound.start_s)))
    return choices[0] if len(choices) == 1 else max(choices, key=prominence_db)
