"""The front end of `upcall-hmm`: fine mel bands, each measured against its own noise."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from whaleview.base.arrays import Floats, Mask
from whaleview.base.errors import require
from whaleview.dsp.band_limit import CUT_OFF_RATIO
from whaleview.dsp.filterbank import FilterBank
from whaleview.dsp.spectra import centred_magnitudes, median_over_time

# Added to the noise, so that digital silence can be divided by.
SILENCE_POWER = 1e-20
# A band's power counts as at most this multiple of its noise.
MAX_EXCESS = 1e6
# This is the value of plain noise in an image.
NOISE_LEVEL = 0.4
# Where audio of a low rate ends, its noise falls away within this many bands.
CUT_OFF_BANDS = 5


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
            window, gains = _window_and_gains(self, length, stretch)
            spectra = centred_magnitudes(samples, window, self.hop_samples, len(gains))
            np.square(spectra, out=spectra)
            powers.append(spectra @ gains)
        return np.stack(powers, axis=1)

    def images(self, power: Floats, noise: Floats | None = None) -> Floats:
        """Turn the result of `power` into (clips, frame lengths + 1, frames, bands) images.

        They do not depend on the recording's gain or spectral tilt. `noise` is the background's
        power in each band, which by default is each clip's own median. Bands above the end of the
        audio's spectrum are shown as plain noise, as loud as that just below them.
        """
        if noise is None:
            noise = median_over_time(power)
        noise = noise + np.float32(SILENCE_POWER)
        capped = np.minimum(power, noise * MAX_EXCESS)
        excess = np.log(capped / noise + np.float32(0.5))
        noise = noise[:, :1]
        if (is_empty := _empty_bands(noise)).any():
            excess = np.where(is_empty, np.float32(NOISE_LEVEL), excess)
            noise = _carried_on(noise, is_empty)
        detrended = np.log(noise) @ self._detrend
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


@lru_cache(maxsize=16)
def _window_and_gains(
    front_end: EqualisedFrontEnd, length: int, stretch: float
) -> tuple[Floats, Floats]:
    """Return a frame's window, and the (bins, bands) gains up to the last bin that has any."""
    # A periodic Hann window leaks none of a recorder's DC offset beyond the first bin.
    window = np.hanning(length + 1)[:-1].astype(np.float32)
    gains = front_end.bank.response(np.fft.rfftfreq(length, 1 / front_end.rate_hz) * stretch)
    bins = int(np.flatnonzero(gains.any(axis=0))[-1]) + 1
    return window, np.ascontiguousarray(gains[:, :bins].T, np.float32)


def _empty_bands(noise: Floats) -> Mask:
    """Mark the highest of the noise's (..., bands), if a low rate or a filter has emptied them."""
    is_empty = np.zeros(noise.shape, bool)
    # Many recorders cut the lowest bands too.
    first = noise.shape[-1] // 6
    if not np.any(noise[..., -1] < CUT_OFF_RATIO * noise[..., first]):
        return is_empty
    quietest_below = np.minimum.accumulate(noise[..., first:-CUT_OFF_BANDS], axis=-1)
    loudest_above = np.maximum.accumulate(noise[..., ::-1], axis=-1)[..., ::-1]
    upper = np.s_[..., first + CUT_OFF_BANDS :]
    is_empty[upper] = loudest_above[upper] < CUT_OFF_RATIO * quietest_below
    return np.logical_or.accumulate(is_empty, axis=-1)


def _carried_on(noise: Floats, is_empty: Mask) -> Floats:
    """Give empty bands, and the one in which the fall begins, the level of the bands below."""
    first_empty = is_empty.argmax(axis=-1, keepdims=True)
    below = np.take_along_axis(noise, first_empty - np.arange(2, CUT_OFF_BANDS + 1), axis=-1)
    is_cut = is_empty[..., -1:] & (np.arange(noise.shape[-1]) >= first_empty - 1)
    return np.where(is_cut, below.mean(axis=-1, keepdims=True), noise)
