"""The spectrogram of a span of a recording. Seconds and days take about the same time to draw."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from whaleview.audio.edges import JoinedAudio
from whaleview.audio.reading import file_facts, opened, read_chunks
from whaleview.audio.spans import JoinedFile, Span
from whaleview.audio.timeline import Timeline
from whaleview.base.arrays import Floats, Ints
from whaleview.base.progress import Progress
from whaleview.dsp.display import FRAME_SAMPLES, Spectrogram, spectrogram, working_rate_hz
from whaleview.review.render import DisplaySettings
from whaleview.store.neighbours import joined_files
from whaleview.store.paths import stored_path
from whaleview.store.season_schema import NO_RECORDING
from whaleview.store.view import StoreView

# A span that is longer than either limit is not read whole. Evenly spaced frames are read instead.
MAX_WHOLE_SAMPLES = 3_000_000
MAX_WHOLE_S = 240
SAMPLED_FRAMES = 400
# A view takes in the files that lie within this time of either edge of its own.
REACH_S = 120.0


@dataclass(frozen=True, eq=False)
class RenderedContext:
    span: Span
    picture: Spectrogram
    is_sampled: bool
    warning: str  # the rest of a sentence about the file, if one that adjoins it was left out


def render_context(span: Span, display: DisplaySettings, progress: Progress) -> RenderedContext:
    """Draw a span across its joined files, as far as they can be read."""
    joined = JoinedAudio.of(span, file_facts(span.path))
    timeline = joined.timeline
    span = replace(span, start_s=max(span.start_s, -joined.own_start_s))
    span = replace(span, end_s=max(span.end_s, span.start_s))
    start_s = joined.own_start_s + span.start_s
    end_s = joined.own_start_s + span.end_s
    top_hz = min(display.top_hz, timeline.rate_hz / 2)
    length_s = end_s - start_s
    rate_hz = round(working_rate_hz(timeline.rate_hz, top_hz))
    sample_count = length_s * timeline.rate_hz * timeline.files[0].channels
    if length_s <= MAX_WHOLE_S and sample_count <= MAX_WHOLE_SAMPLES:
        samples = _read_whole(timeline, start_s, end_s, span.channel, rate_hz)
        picture = spectrogram(samples, rate_hz, top_hz, display.equalised, zoom=1)
        return RenderedContext(span, picture, is_sampled=False, warning=joined.warning)
    frame_length = round(FRAME_SAMPLES * timeline.rate_hz / rate_hz)
    frames = _read_spaced_frames(timeline, start_s, end_s, span.channel, frame_length, progress)
    picture = spectrogram(
        frames.ravel(), timeline.rate_hz, top_hz, display.equalised, zoom=1, hop=FRAME_SAMPLES
    )
    picture = replace(picture, duration_s=length_s)
    return RenderedContext(span, picture, is_sampled=True, warning=joined.warning)


def surroundings(store: StoreView, path: str) -> tuple[JoinedFile, ...]:
    """Return `Span.joined` for a view of this file, which may go some way past each edge."""
    row = recording_at(store, path)
    if row == NO_RECORDING:
        return ()
    ends_s = store.recordings.duration[[row]] + REACH_S
    return joined_files(store, np.array([row]), np.array([-REACH_S]), ends_s)[0]


def recording_at(store: StoreView, path: str) -> int:
    """Return the row of the recording whose file has this full path, or `NO_RECORDING`."""
    rows = np.flatnonzero(store.recordings.path.equals(stored_path(path, store.folder)))
    return int(rows[0]) if len(rows) else NO_RECORDING


def span_across(
    path: str, channel: int, start_s: float, end_s: float, joined: Sequence[JoinedFile]
) -> Span:
    """Return a span of a view, with as many of the view's `surroundings` as it reaches."""
    start_s = max(start_s, joined[0].start_s if joined else 0.0)
    reached = tuple(
        file for file in joined if file.end_s > min(start_s, 0) and file.start_s <= max(end_s, 0)
    )
    return Span(path, channel, start_s, end_s, joined=reached if len(reached) > 1 else ())


def clips_in_span(store: StoreView, span: Span) -> tuple[Ints, Floats]:
    """Return the clips that overlap a span in any of its files, and their middles in its time."""
    clips = store.clips
    all_rows = []
    all_middles_s = []
    for file in span.joined or [JoinedFile(span.path, 0.0, math.inf)]:
        rows = np.flatnonzero(clips.recording == recording_at(store, file.path))
        overlaps = clips.start[rows] <= span.end_s - file.start_s
        rows = rows[overlaps & (clips.end[rows] >= span.start_s - file.start_s)]
        is_on_channel = (clips.channel[rows] == span.channel) | (clips.any_channel[rows] == 1)
        rows = rows[is_on_channel & (clips.whole_file[rows] == 0) & (clips.removed[rows] == 0)]
        rows = rows[clips.path.equals(stored_path(file.path, store.folder), rows)]
        all_rows.append(rows)
        all_middles_s.append(file.start_s + (clips.start[rows] + clips.end[rows]) / 2)
    return np.concatenate(all_rows), np.concatenate(all_middles_s)


def _read_whole(
    timeline: Timeline, start_s: float, end_s: float, channel: int, rate_hz: int
) -> Floats:
    """Read with silence in the place of damage, so that what follows it is at its own time."""
    # The added sample keeps a span past the end of the audio from being empty.
    pieces = [np.zeros(1, np.float32)]
    position = 1
    for stretch in timeline.stretches(start_s, end_s, channel, rate_hz):
        gap = max(0, round((stretch.start_s - start_s) * rate_hz) - position)
        pieces += [np.zeros(gap, np.float32), stretch.samples]
        position += gap + len(stretch.samples)
    return np.concatenate(pieces)


def _read_spaced_frames(
    timeline: Timeline, start_s: float, end_s: float, channel: int, length: int, progress: Progress
) -> Floats:
    frames = np.zeros((SAMPLED_FRAMES, length), np.float32)
    rate_hz = timeline.rate_hz
    starts = np.linspace(start_s * rate_hz, end_s * rate_hz - length, SAMPLED_FRAMES).clip(0)
    file_of_frame = np.searchsorted(timeline.edges[1:-1], starts, "right")
    for file_index in np.unique(file_of_frame).tolist():
        path = timeline.paths[file_index]
        with opened(path) as (file, _):
            for index in np.flatnonzero(file_of_frame == file_index).tolist():
                progress("Reading the recording", index / SAMPLED_FRAMES)
                first = int(starts[index] - timeline.edges[file_index])
                for chunk in read_chunks(path, file, first, length):
                    frames[index, : len(chunk)] = chunk[:, channel]
    return frames
