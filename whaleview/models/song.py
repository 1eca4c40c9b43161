"""Measuring how much song surrounds a sound.

A humpback repeats its units for many minutes, mostly above a right whale's range. One unit alone
can be mistaken for an up-call, but the minute around it shows that it is part of a song.
"""

import numpy as np

from whaleview.base.arrays import Floats, Ints
from whaleview.dsp.spectra import magnitudes, median_over_time

REACH_S = 25
FRAME_SAMPLES = 256
# At 2 kHz, these bins span 310 to 940 Hz.
SONG_BINS = slice(40, 120)
TONE_OVER_NOISE = 4.0
# Recorders' own noises and right whales' harmonics fill up to this share of a minute.
ORDINARY_SHARE = 0.2


def song_around(samples: Floats, middles: Ints, rate_hz: int) -> Floats:
    """Measure the share of the time around each sample position that holds a tone.

    Only the part above `ORDINARY_SHARE` counts, so the result is 0 where there is no song.
    """
    shares = np.zeros(len(middles))
    if len(samples) < FRAME_SAMPLES:
        return shares
    taper = np.hanning(FRAME_SAMPLES).astype(np.float32)
    reach = REACH_S * rate_hz
    for index, middle in enumerate(middles.tolist()):
        surroundings = samples[max(0, middle - reach) : middle + reach]
        spectra = magnitudes(surroundings, taper, FRAME_SAMPLES)[:, SONG_BINS]
        excess = spectra / (median_over_time(spectra) + 1e-12)
        # A tone must also exceed the other bins of its frame, so that a knock does not count.
        frame_levels = np.maximum(1, median_over_time(excess.T)[0])
        has_tone = excess.max(axis=1) > TONE_OVER_NOISE * frame_levels
        shares[index] = has_tone.sum() * FRAME_SAMPLES / (2 * reach)
    return np.maximum(0, shares - ORDINARY_SHARE)
