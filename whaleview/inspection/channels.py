"""Choosing a channel, where nobody chose one and there is no model to ask.

The rule ignores the labels, so it suits any class and treats both classes alike: take the channel
in which a sound stands out most from that channel's own background, within a band.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from whaleview.audio.reading import Sound, Span, read_channels
from whaleview.audio.surroundings import with_surroundings
from whaleview.base.arrays import Floats
from whaleview.dsp.resampling import resample
from whaleview.dsp.spectra import magnitudes, median_over_time

CHANNEL_RULE = "the channel in which a sound stands out most from the background"
FRAME_SAMPLES = 256
HOP_SAMPLES = 64
SUSTAINED_FRAMES = 16
BROADBAND_DISCOUNT = 0.75
# A long recording's channel is chosen from this many of its calls.
MAX_CALLS_COMPARED = 50


def most_prominent_channel(span: Span, rate_hz: int, band_hz: tuple[float, float]) -> Sound:
    """Read a clip on the channel in which a sound stands out most, when analysed at this rate."""
    return max(read_channels(span), key=lambda sound: _prominence(sound, rate_hz, band_hz))


def channel_of_calls(path: str, calls_s: Floats, rate_hz: int, band_hz: tuple[float, float]) -> int:
    """Return the channel of a recording in which its (calls, 2) calls stand out most."""
    prominences = []
    for start_s, end_s in calls_s[:MAX_CALLS_COMPARED].tolist():
        # The margins let the median measure the background and not the call.
        sounds = read_channels(Span(path, start_s=start_s, end_s=end_s))
        wider = (with_surroundings(sound, end_s - start_s) for sound in sounds)
        prominences.append([_prominence(sound, rate_hz, band_hz) for sound in wider])
    return int(np.sum(prominences, axis=0).argmax())


def _prominence(sound: Sound, rate_hz: int, band_hz: tuple[float, float]) -> float:
    """Measure the spectrogram's greatest sustained rise above each frequency's median."""
    samples = resample(sound.samples - sound.samples.mean(), sound.rate_hz, rate_hz)
    if len(samples) < FRAME_SAMPLES:
        # There is no background to compare with, so only the level is left.
        return float(sound.samples.std())
    spectra = magnitudes(samples, np.hanning(FRAME_SAMPLES).astype(np.float32), HOP_SAMPLES)
    frequencies_hz = np.fft.rfftfreq(FRAME_SAMPLES, 1 / rate_hz)
    # The band is widened by one bin at each end, so that even a narrow one has some.
    bin_hz = rate_hz / FRAME_SAMPLES
    in_band = (band_hz[0] - bin_hz < frequencies_hz) & (frequencies_hz < band_hz[1] + bin_hz)
    # The floor keeps digital silence from making every other sample seem prominent.
    background = median_over_time(spectra) + 1e-3 * spectra.mean()
    ratios = (spectra / (background + 1e-20))[:, in_band]
    peaks = np.log1p(ratios.max(axis=1))
    # Most stray sounds are broadband knocks, so a rise at every frequency counts for only a part.
    broadband = np.log1p(np.maximum(np.median(ratios, axis=1), 1))
    rises = (peaks - BROADBAND_DISCOUNT * broadband)[_frames_of_box(sound, rate_hz, len(peaks))]
    sustained = sliding_window_view(rises, min(SUSTAINED_FRAMES, len(rises))).mean(axis=1)
    return float(sustained.max())


def _frames_of_box(sound: Sound, rate_hz: int, count: int) -> slice:
    """Return the frames whose middles are in the box, or the nearest. The rest are background."""
    if sound.box_s is None:
        return slice(None)
    middles = (np.array(sound.box_s) - sound.start_s) * rate_hz - FRAME_SAMPLES / 2
    first, last = np.clip(np.round(middles / HOP_SAMPLES), 0, count - 1).astype(int).tolist()
    return slice(first, last + 1)
