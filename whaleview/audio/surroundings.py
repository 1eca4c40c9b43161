"""Reading more of the audio around a box than its clip holds."""

from dataclasses import replace

import numpy as np

from whaleview.audio.edges import JoinedAudio
from whaleview.audio.reading import Sound


def with_surroundings(sound: Sound, margin_s: float) -> Sound:
    """Return a sound that reaches at least this far on each side of its box, where there is audio.

    It stops at damage, as a scan does. The hashes stay those of the clip. A whole file has no box,
    and is returned as it is.
    """
    if sound.box_s is None:
        return sound
    rate_hz = sound.rate_hz
    start_s, end_s = sound.box_s
    before_count = round((sound.start_s - start_s + margin_s) * rate_hz)
    after_count = round((end_s + margin_s - sound.end_s) * rate_hz)
    if before_count <= 0 and after_count <= 0:
        return sound

    span = sound.span
    joined = JoinedAudio.of(replace(span, joined=span.around or span.joined), sound.file)
    first = round(sound.start_s * rate_hz)
    before, _ = joined.read_before(max(0, before_count), [sound.channel], first)
    after, _ = joined.read_after(max(0, after_count), [sound.channel], first + len(sound.samples))
    samples = np.concatenate([before[:, 0], sound.samples, after[:, 0]])
    return replace(sound, samples=samples, start_s=(first - len(before)) / rate_hz)
