"""The spectrogram around a row in a table's preview, which may run on into adjoining files."""

from dataclasses import dataclass, replace

import numpy as np

from whaleview.audio.edges import JoinedAudio
from whaleview.audio.reading import file_facts
from whaleview.audio.spans import Span
from whaleview.audio.timeline import Timeline
from whaleview.base.arrays import Floats
from whaleview.dsp.display import Spectrogram, spectrogram, working_rate_hz
from whaleview.review.render import DisplaySettings


@dataclass(frozen=True, eq=False)
class PreviewPicture:
    span: Span
    picture: Spectrogram


def render_preview(span: Span, display: DisplaySettings) -> PreviewPicture:
    """Draw a span across its joined files, as far as they can be read."""
    joined = JoinedAudio.of(span, file_facts(span.path))
    timeline = joined.timeline
    span = replace(span, start_s=max(span.start_s, -joined.own_start_s))
    span = replace(span, end_s=max(span.end_s, span.start_s))
    start_s = joined.own_start_s + span.start_s
    end_s = joined.own_start_s + span.end_s
    top_hz = min(display.top_hz, timeline.rate_hz / 2)
    rate_hz = round(working_rate_hz(timeline.rate_hz, top_hz))
    samples = _read_whole(timeline, start_s, end_s, span.channel, rate_hz)
    return PreviewPicture(span, spectrogram(samples, rate_hz, top_hz, display.equalised, zoom=1))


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
