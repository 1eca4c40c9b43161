"""The front end of `call-hmm`: mel bands sized to one kind of call, each against its own noise."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from whaleview.base.arrays import Floats
from whaleview.base.errors import require
from whaleview.base.limits import MIN_RATE_HZ
from whaleview.dsp.call_shape import NOISE_QUANTILE, SILENCE_SHARE, CallShape
from whaleview.dsp.filterbank import FilterBank
from whaleview.dsp.spectra import centred_magnitudes, running_quantile

FRAMES_PER_CALL = 16
# The bank runs from the first multiple of the calls' lowest frequency to the second of the highest.
BAND_MARGINS = (0.7, 1.35)
# A sweep is sharpest in frames of about this multiple of sqrt(duration / bandwidth).
FRAME_FACTOR = 2.2
# The rate is at least this multiple of the highest frequency, to clear the resampler's roll-off.
RATE_FACTOR = 2.2
NOISE_FRAMES = 15 * FRAMES_PER_CALL
NOISE_CELL_FRAMES = 2 * FRAMES_PER_CALL
# A clip of up to this many frames may hold nothing but a call.
CALL_ONLY_FRAMES = 1.25 * FRAMES_PER_CALL
# In such a clip, a peak in the spectrum that is narrower than this share of the bands is not noise.
PEAK_SHARE = 0.8
# Added to the noise, so that digital silence can be divided by.
SILENCE_POWER = 1e-20
MAX_RATIO = 1e6
MIN_FRAME_SAMPLES = 8
MAX_FRAME_SAMPLES = 2**16


@dataclass(frozen=True)
class CallFrontEnd:
    """Turns sound into each band's power over its noise. A setting of 0 is left to `sized_for`."""

    rate_hz: int = 0
    frame_samples: int = 0
    hop_samples: int = 0
    filters: int = 32
    low_hz: float = 0.0
    high_hz: float = 0.0

    def __post_init__(self) -> None:
        require(8 <= self.filters <= 64, "Use from 8 to 64 filters.")
        require(
            min(self.rate_hz, self.frame_samples, self.hop_samples, self.low_hz, self.high_hz) >= 0,
            "The front end's settings must not be negative.",
        )
        require(
            not self.rate_hz or self.high_hz <= self.rate_hz / 2,
            "The filters must end below half the rate.",
        )
        require(
            not self.frame_samples
            or max(MIN_FRAME_SAMPLES, self.hop_samples) <= self.frame_samples <= MAX_FRAME_SAMPLES,
            f"A frame must hold {MIN_FRAME_SAMPLES} to {MAX_FRAME_SAMPLES:,} samples, and at least"
            " a hop.",
        )

    def sized_for(self, shape: CallShape, audio_rate_hz: int) -> "CallFrontEnd":
        """Fill in the settings that are 0, for calls of this shape in audio of this rate."""
        highest_rate_hz = self.rate_hz or audio_rate_hz
        high_hz = self.high_hz or min(shape.high_hz * BAND_MARGINS[1], highest_rate_hz / 2)
        low_hz = self.low_hz or shape.low_hz * BAND_MARGINS[0]
        require(
            max(low_hz, shape.low_hz) < high_hz,
            f"The calls lie above {shape.low_hz:,.0f} Hz, which audio at {highest_rate_hz:,} Hz"
            " cannot hold.",
        )
        # Very short calls need a higher rate than their band does, to have samples in each frame.
        enough_hz = max(RATE_FACTOR * high_hz, 4 * FRAMES_PER_CALL / shape.duration_s)
        rate_hz = self.rate_hz or _whole_fraction(audio_rate_hz, enough_hz)
        hop = self.hop_samples or max(1, round(shape.duration_s * rate_hz / FRAMES_PER_CALL))
        frame_s = FRAME_FACTOR * math.sqrt(shape.duration_s / (shape.high_hz - shape.low_hz))
        # Frames must overlap, or a click could fall between them, and must not outlast the call.
        frame = np.clip(frame_s * rate_hz, 1.5 * hop, FRAMES_PER_CALL * hop)
        return replace(
            self,
            rate_hz=rate_hz,
            frame_samples=self.frame_samples or _quick_length(max(MIN_FRAME_SAMPLES, frame)),
            hop_samples=hop,
            low_hz=float(low_hz),
            high_hz=float(high_hz),
        )

    @property
    def is_sized(self) -> bool:
        """Whether no setting is left to `sized_for`."""
        return bool(self.rate_hz and self.frame_samples and self.hop_samples and self.high_hz)

    @cached_property
    def bank(self) -> FilterBank:
        """The bank of mel filters."""
        return FilterBank(self.filters, self.low_hz, self.high_hz)

    @property
    def hop_s(self) -> float:
        """The time from one frame to the next. Frame k is centred on the k-th such step."""
        return self.hop_samples / self.rate_hz

    @property
    def grain(self) -> int:
        """The samples from one measurement of the noise to the next."""
        return NOISE_CELL_FRAMES * self.hop_samples

    def power(self, samples: Floats) -> Floats:
        """Compute the (..., frames, bands) power of (..., samples) sound."""
        if (missing := self.frame_samples - samples.shape[-1]) > 0:
            samples = np.pad(samples, [(0, 0)] * (samples.ndim - 1) + [(0, missing)], mode="wrap")
        # A periodic Hann window leaks none of a recorder's DC offset beyond the first bin.
        window = np.hanning(self.frame_samples + 1)[:-1].astype(np.float32)
        spectra = centred_magnitudes(samples, window, self.hop_samples, len(self._gains))
        return np.asarray(np.square(spectra, out=spectra) @ self._gains)

    def ratios(self, power: Floats) -> Floats:
        """Divide the result of `power` by each band's noise, which is measured over 15 calls.

        Digital silence is no part of the noise, or every sound beside it would be at `MAX_RATIO`.
        """
        # A short clip has no frames to spare.
        step = 2 if power.shape[-2] >= NOISE_FRAMES else 1
        noise = running_quantile(
            power, NOISE_QUANTILE, NOISE_FRAMES, NOISE_CELL_FRAMES, step, SILENCE_SHARE
        )
        if power.shape[-2] <= CALL_ONLY_FRAMES:
            noise = _without_peaks(noise)
        noise += np.float32(SILENCE_POWER)
        return np.asarray(np.minimum(power, noise * np.float32(MAX_RATIO)) / noise)

    @cached_property
    def _gains(self) -> Floats:
        """(bins, bands): the filters' weights for the bins up to the highest that they use.

        The spectrum is taken to be linear between its bins, so that a filter which is narrower
        than a bin still has an output.
        """
        bin_hz = self.rate_hz / self.frame_samples
        bins = min(math.ceil(self.high_hz / bin_hz), self.frame_samples // 2) + 1
        hertz = np.linspace(self.low_hz, self.high_hz, 8 * max(bins, self.filters))
        below = np.minimum(hertz // bin_hz, bins - 2).astype(int)
        share_above = np.minimum(hertz / bin_hz - below, 1)[:, None]
        response = self.bank.response(hertz).T
        gains = np.zeros((bins, self.filters))
        np.add.at(gains, below, response * (1 - share_above))
        np.add.at(gains, below + 1, response * share_above)
        return np.asarray(gains / gains.sum(axis=0), np.float32)


def _without_peaks(spectra: Floats) -> Floats:
    """Level the peaks of (..., bands) spectra, and keep their slopes."""
    from scipy.ndimage import grey_opening

    size = (*[1] * (spectra.ndim - 1), int(PEAK_SHARE * spectra.shape[-1]))
    return np.asarray(grey_opening(spectra, size, mode="nearest"))


def _whole_fraction(audio_rate_hz: int, enough_hz: float) -> int:
    """Return the lowest rate of at least `enough_hz` that divides the audio's, and is not too low.

    Resampling by a whole factor is the quickest.
    """
    factors = range(max(1, int(audio_rate_hz / max(enough_hz, MIN_RATE_HZ))), 0, -1)
    return audio_rate_hz // next(factor for factor in factors if audio_rate_hz % factor == 0)


def _quick_length(samples: float) -> int:
    """Return the nearest length whose Fourier transform is quick."""
    lengths = np.outer([4, 5, 6, 7.5], 2 ** np.arange(1, 15)).astype(int).ravel()
    return int(lengths[np.abs(np.log(lengths / samples)).argmin()])
