"""The spectrogram of a span of a recording. Seconds and days take about the same time to draw."""

from dataclasses import dataclass, replace

import numpy as np

from whaleview.audio.reading import Span, opened, read_chunks
from whaleview.audio.timeline import Timeline
from whaleview.base.arrays import Floats
from whaleview.base.progress import Progress
from whaleview.dsp.display import FRAME_SAMPLES, Spectrogram, spectrogram, working_rate_hz
from whaleview.review.render import DisplaySettings

# A span that is longer than either limit is not read whole. Evenly spaced frames are read instead.
MAX_WHOLE_SAMPLES = 3_000_000
MAX_WHOLE_S = 240
SAMPLED_FRAMES = 400


@dataclass(frozen=True, eq=False)
class RenderedContext:
    span: Span
    picture: Spectrogram
    is_sampled: bool


def render_context(span: Span, display: DisplaySettings, progress: Progress) -> RenderedContext:
    timeline = Timeline.of(span.path)
    top_hz = min(display.top_hz, timeline.rate_hz / 2)
    length_s = span.end_s - span.start_s
    rate_hz = round(working_rate_hz(timeline.rate_hz, top_hz))
    sample_count = length_s * timeline.rate_hz * timeline.files[0].channels
    if length_s <= MAX_WHOLE_S and sample_count <= MAX_WHOLE_SAMPLES:
        # The added sample keeps a span past the end of the audio from being empty.
        samples = np.append(timeline.read(span.start_s, span.end_s, span.channel, rate_hz), 0)
        picture = spectrogram(samples, rate_hz, top_hz, display.equalised, zoom=1)
        return RenderedContext(span, picture, is_sampled=False)
    frame_length = round(FRAME_SAMPLES * timeline.rate_hz / rate_hz)
    frames = _read_spaced_frames(span, timeline.rate_hz, frame_length, progress)
    picture = spectrogram(
        frames.ravel(), timeline.rate_hz, top_hz, display.equalised, zoom=1, hop=FRAME_SAMPLES
    )
    return RenderedContext(span, replace(picture, duration_s=length_s), is_sampled=True)


def _read_spaced_frames(span: Span, rate_hz: int, length: int, progress: Progress) -> Floats:
    frames = np.zeros((SAMPLED_FRAMES, length), np.float32)
    starts = np.linspace(span.start_s * rate_hz, span.end_s * rate_hz - length, SAMPLED_FRAMES)
    with opened(span.path) as (file, _):
        for index, start in enumerate(starts):
            progress("Reading the recording", index / SAMPLED_FRAMES)
            for chunk in read_chunks(span.path, file, max(0, int(start)), length):
                frames[index, : len(chunk)] = chunk[:, span.channel]
    return frames
