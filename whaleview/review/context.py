"""A stretch of a recording, from seconds to days, drawn from disk in about the same time."""

from dataclasses import dataclass, replace

import numpy as np

from whaleview.audio.reading import Span, opened, read_chunks
from whaleview.audio.timeline import Timeline
from whaleview.dsp.display import FRAME_SAMPLES, Spectrogram, spectrogram, working_rate_hz
from whaleview.review.render import DisplaySettings

# Past this many samples a stretch is not read whole, but sampled in this many glimpses.
WHOLE_SAMPLES, WHOLE_S = 3_000_000, 240
GLIMPSES = 400


@dataclass(frozen=True, eq=False)
class Stretch:
    span: Span
    picture: Spectrogram
    is_sampled: bool


def stretch(span: Span, look: DisplaySettings) -> Stretch:
    timeline = Timeline.of(span.path)
    top_hz, length_s = min(look.top_hz, timeline.rate_hz / 2), span.end_s - span.start_s
    rate_hz = round(working_rate_hz(timeline.rate_hz, top_hz))
    is_sampled = (
        length_s > WHOLE_S
        or length_s * timeline.rate_hz * timeline.files[0].channels > WHOLE_SAMPLES
    )
    if not is_sampled:
        samples = timeline.read(span.start_s, span.end_s, span.channel, rate_hz)
        return Stretch(
            span, spectrogram(np.append(samples, 0), rate_hz, top_hz, look.equalised, zoom=1), False
        )
    size = round(FRAME_SAMPLES * timeline.rate_hz / rate_hz)
    glimpses = np.zeros((GLIMPSES, size), np.float32)
    with opened(span.path) as (file, _):
        firsts = np.linspace(
            span.start_s * timeline.rate_hz, span.end_s * timeline.rate_hz - size, GLIMPSES
        )
        for glimpse, first in zip(glimpses, firsts, strict=True):
            for chunk in read_chunks(span.path, file, max(0, int(first)), size):
                glimpse[: len(chunk)] = chunk[:, span.channel]
    picture = spectrogram(
        glimpses.ravel(), timeline.rate_hz, top_hz, look.equalised, zoom=1, hop=FRAME_SAMPLES
    )
    return Stretch(span, replace(picture, duration_s=length_s), True)
