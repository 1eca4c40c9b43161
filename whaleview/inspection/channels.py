"""Choosing the channel to train on, where nobody chose one and there is no model yet to ask.

The rule ignores the labels, so it suits any class and treats both classes alike: take the channel
in which a sound stands out most from that channel's own background, within the front end's band.
"""

import numpy as np

from whaleview.audio.reading import Sound, Span, read_channels
from whaleview.base.arrays import Floats
from whaleview.dsp.resampling import resample
from whaleview.dsp.spectra import magnitudes, median_over_time
from whaleview.models.classifier import filled
from whaleview.models.scorer import FrontEnd

CHANNEL_RULE = "the channel in which a sound stands out most from the background"
FRAME_SAMPLES = 256
HOP_SAMPLES = 64
# Steady noise exceeds this multiple of its median magnitude in 1 cell of 512.
NOISE_CEILING = 3.0
# A long recording's channel is chosen from this many of its calls.
MAX_CALLS_COMPARED = 50


def prominence(sound: Sound, front_end: FrontEnd) -> float:
    """Measure how far the spectrogram rises above each frequency's median, whatever the gain."""
    samples = resample(sound.samples, sound.rate_hz, front_end.rate_hz)
    samples = filled(samples[None] - samples.mean(), FRAME_SAMPLES)[0]
    spectra = magnitudes(samples, np.hanning(FRAME_SAMPLES).astype(np.float32), HOP_SAMPLES)
    frequencies_hz = np.fft.rfftfreq(FRAME_SAMPLES, 1 / front_end.rate_hz)
    in_band = (front_end.bank.low_hz <= frequencies_hz) & (frequencies_hz <= front_end.bank.high_hz)
    # The floor keeps digital silence from making every other sample seem prominent.
    background = median_over_time(spectra) + 1e-3 * spectra.mean() + 1e-20
    excess = np.maximum(spectra / (NOISE_CEILING * background), 1)
    return float(np.log(excess[:, in_band]).sum())


def most_prominent_channel(span: Span, front_end: FrontEnd) -> Sound:
    """Read a clip on the channel in which a sound stands out most."""
    return max(read_channels(span), key=lambda sound: prominence(sound, front_end))


def channel_of_calls(path: str, calls_s: Floats, front_end: FrontEnd) -> int:
    """Return the channel of a recording in which its (calls, 2) calls stand out most."""
    if not len(calls_s):
        return 0
    prominences = []
    for start_s, end_s in calls_s[:MAX_CALLS_COMPARED].tolist():
        # The margins let the median measure the background and not the call.
        margin_s = end_s - start_s
        span = Span(path, 0, max(0, start_s - margin_s), end_s + margin_s)
        prominences.append([prominence(sound, front_end) for sound in read_channels(span)])
    return int(np.sum(prominences, axis=0).argmax())
