"""The front end of `upcall-hmm`: fine mel bands, each measured against its own noise."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whaleview.base.arrays import Floats
from whaleview.base.errors import require
from whaleview.dsp.filterbank import FilterBank
from whaleview.dsp.spectra import centred_magnitudes, median_over_time

SILENCE_POWER = 1e-20
MAX_EXCESS = 1e6


@dataclass(frozen=True)
class EqualisedFrontEnd:
    """One image for each window length, and one of the background's colour."""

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
        return FilterBank(self.filters, self.low_hz, self.high_hz)

    @property
    def step_s(self) -> float:
        """The network gives one output for every two frames."""
        return 2 * self.hop_samples / self.rate_hz

    def power(self, samples: Floats, stretch: float = 1.0) -> Floats:
        """(clips, samples) -> (clips, windows, frames, bands). `stretch` scales every frequency."""
        planes = []
        for length in self.frame_samples:
            gains = self.bank.response(np.fft.rfftfreq(length, 1 / self.rate_hz) * stretch)
            bins = int(np.flatnonzero(gains.any(axis=0))[-1]) + 1
            # A periodic Hann window leaks none of a recorder's DC offset beyond the first bin.
            window = np.hanning(length + 1)[:-1].astype(np.float32)
            spectra = centred_magnitudes(samples, window, self.hop_samples, bins)
            planes.append(np.square(spectra, out=spectra) @ gains[:, :bins].T.astype(np.float32))
        return np.stack(planes, axis=1)

    def images(self, power: Floats, noise: Floats | None = None) -> Floats:
        """Band powers -> (clips, windows + 1, frames, bands), whatever their level and tilt.

        `noise` defaults to each clip's own median.
        """
        noise = (median_over_time(power) if noise is None else noise) + np.float32(SILENCE_POWER)
        excess = np.log(np.minimum(power, noise * MAX_EXCESS) / noise + np.float32(0.5))
        colour = np.clip(np.log(noise[:, :1]) @ self._detrend, -4, 4) * np.float32(0.5)
        return np.concatenate([excess, np.broadcast_to(colour, excess[:, :1].shape)], axis=1)

    @cached_property
    def _detrend(self) -> Floats:
        """Projects out gain and tilt, per octave or per hertz: they belong to the recorder."""
        centres = self.bank.centres_hz
        trends = np.stack([np.ones_like(centres), np.log(centres), centres], axis=1)
        return np.asarray(np.eye(self.filters) - trends @ np.linalg.pinv(trends), np.float32)
