"""How much song surrounds a sound.

A humpback repeats its units for many minutes, mostly above a right whale's range. One of them alone
can pass for an up-call; the minute around it cannot.
"""

import numpy as np

from whaleview.base.arrays import Floats, Ints
from whaleview.dsp.spectra import magnitudes, median_over_time

REACH_S = 25
FRAME_SAMPLES = 256
# At 2 kHz, 310 to 940 Hz.
SONG_BINS = slice(40, 120)
TONE_OVER_NOISE = 4.0
# Recorders' own noises and right whales' harmonics fill up to this share of a minute.
ORDINARY_SHARE = 0.2


def song_around(samples: Floats, middles: Ints, rate_hz: int) -> Floats:
    """For each sample position, the share of the time around it, beyond the ordinary, that
    holds a tone."""
    taper, reach = np.hanning(FRAME_SAMPLES).astype(np.float32), REACH_S * rate_hz
    shares = np.zeros(len(middles))
    for index, middle in enumerate(middles.tolist()):
        spectra = magnitudes(samples[max(0, middle - reach) : middle + reach], taper, FRAME_SAMPLES)
        excess = spectra[:, SONG_BINS] / (median_over_time(spectra[:, SONG_BINS]) + 1e-12)
        # Against the frame's own level too, so that a knock is no tone.
        has_tone = excess.max(axis=1) > TONE_OVER_NOISE * np.maximum(
            1, median_over_time(excess.T)[0]
        )
        shares[index] = has_tone.sum() * FRAME_SAMPLES / (2 * reach)
    return np.maximum(0, shares - ORDINARY_SHARE)
