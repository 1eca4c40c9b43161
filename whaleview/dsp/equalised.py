"""The front end of `upcall-hmm`: fine mel bands, each measured against its own noise."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whaleview.base.arrays import Floats
from whaleview.base.errors import require
from whaleview.dsp.filterbank import FilterBank
from whaleview.dsp.spectra import centred_magnitudes, median_over_time

# Added to the noise, so that digital silence can be divided by.
SILENCE_POWER = 1e-20
# A band's power counts as at most this multiple of its noise.
MAX_EXCESS = 1e6


@dataclass(frozen=True)
class EqualisedFrontEnd:
    """Turns sound into images of time by frequency, which are the network's input.

    There is one image for each frame length, and one of the shape of the noise's spectrum.
    """

    rate_hz: int = 2000
    frame_samples: tuple[int, ...] = (256,)
    hop_samples: int = 64
    filters: int = 48
    low_hz: float = 35.0
    high_hz: float = 500.0

    def __post_init__(self) -> None:
        require(self.high_hz <= self.rate_hz / 2, "The filters must end below half the rate.")
        require(
            1 <= len(self.frame_samples) <= 4
            and all(8 <= self.hop_samples <= frame <= 16384 for frame in self.frame_samples),
            "Use 1 to 4 frame lengths, each from the hop (8 or more) to 16,384 samples.",
        )

    @cached_property
    def bank(self) -> FilterBank:
        """The bank of mel filters."""
        return FilterBank(self.filters, self.low_hz, self.high_hz)

    @property
    def step_s(self) -> float:
        """The time between the network's outputs. It gives one for every two frames."""
        return 2 * self.hop_samples / self.rate_hz

    def power(self, samples: Floats, stretch: float = 1.0) -> Floats:
        """Compute the (clips, frame lengths, frames, bands) power of (clips, samples) sound.

        `stretch` multiplies every frequency, to vary the training examples.
        """
        powers = []
        for length in self.frame_samples:
            gains = self.bank.response(np.fft.rfftfreq(length, 1 / self.rate_hz) * stretch)
            bins = int(np.flatnonzero(gains.any(axis=0))[-1]) + 1
            # A periodic Hann window leaks none of a recorder's DC offset beyond the first bin.
            window = np.hanning(length + 1)[:-1].astype(np.float32)
            spectra = centred_magnitudes(samples, window, self.hop_samples, bins)
            np.square(spectra, out=spectra)
            powers.append(spectra @ gains[:, :bins].T.astype(np.float32))
        return np.stack(powers, axis=1)

    def images(self, power: Floats, noise: Floats | None = None) -> Floats:
        """Turn the result of `power` into (clips, frame lengths + 1, frames, bands) images.

        They do not depend on the recording's gain or spectral tilt. `noise` is the background's
        power in each band, which by default is each clip's own median.
        """
        if noise is None:
            noise = median_over_time(power)
        noise = noise + np.float32(SILENCE_POWER)
        capped = np.minimum(power, noise * MAX_EXCESS)
        excess = np.log(capped / noise + np.float32(0.5))
        detrended = np.log(noise[:, :1]) @ self._detrend
        noise_shape = np.clip(detrended, -4, 4) * np.float32(0.5)
        noise_image = np.broadcast_to(noise_shape, excess[:, :1].shape)
        return np.concatenate([excess, noise_image], axis=1)

    @cached_property
    def _detrend(self) -> Floats:
        """(bands, bands): the projection that removes gain and tilt from a log spectrum.

        Gain and tilt, whether per octave or per hertz, come from the recorder and not the sea.
        """
        centres = self.bank.centres_hz
        trends = np.stack([np.ones_like(centres), np.log(centres), centres], axis=1)
        return np.asarray(np.eye(self.filters) - trends @ np.linalg.pinv(trends), np.float32)
