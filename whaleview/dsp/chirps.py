"""The strength of short glides of every frequency and slope, in and around a box.

A plain spectrogram smears a steep sweep over many bins. Each frame here is analysed once for each
of several slopes, and the one that matches the sweep gathers it back into one bin.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from whaleview.base.arrays import Array, Floats, Mask
from whaleview.dsp.spectra import median_beside

# A frame's share of the box's duration is FRAME_SCALE / (duration x bandwidth) ** FRAME_EXPONENT:
# about 0.2 s for an up-call, 0.7 s for a fin whale's pulse and 10 ms for a finch's syllable.
FRAME_EXPONENT = 0.4
FRAME_SCALE = 1.6
HOPS_PER_FRAME = 4
# Frames are padded to this many times their length, which interpolates between frequencies.
ZOOM = 2
# The slopes, as the number of bins that a glide moves from one frame to the next. They are even.
# More of them rise, as the steepest part of most calls does.
SLOPES = np.arange(-14, 23, 2)
# Bins are kept on each side of the band, as a ridge is told from a burst by the bins beside it.
SIDE_BINS = 16
# The noise is measured over this many of the box's lengths on each side, where there is audio.
CONTEXT_LENGTHS = 1.0
# This share of a frequency's frames is taken to hold nothing but noise.
QUIET_SHARE = 0.4
# A level call that fills most of a short clip would pass for noise, were it not that the noise is
# taken to be at most this multiple of the power outside the box.
OUTSIDE_RATIO = 3.0
MIN_OUTSIDE_FRAMES = 3
# With fewer frames, as for a 20 Hz pulse in a 2 s clip, the call is in all of them. The noise is
# then measured in the frequencies beside it.
MIN_NOISE_FRAMES = 4 * HOPS_PER_FRAME
# A steady tone's power counts as at most this multiple of the noise's.
STEADY_TONE_RATIO = 1.5
# Clean audio has no noise to measure. It is taken to be this far below the loudest sound.
MIN_NOISE_SHARE = 1e-5


@dataclass(frozen=True, eq=False)
class Band:
    """One band of a sound, shifted down to start at 0 Hz and sampled no faster than it needs."""

    samples: Array  # complex
    rate_hz: float
    start_s: float  # the time of the first sample
    bottom_hz: float  # the frequency that was shifted to 0
    frame_samples: int

    @property
    def frame_s(self) -> float:
        return self.frame_samples / self.rate_hz

    @property
    def bin_hz(self) -> float:
        return 1 / (ZOOM * self.frame_s)

    @property
    def times_s(self) -> Floats:
        return self.start_s + np.arange(len(self.samples)) / self.rate_hz

    def steadied(self, times_s: Floats, hertz: Floats) -> Array:
        """Return the samples with a curve's phase taken away, so that a tone on it is constant."""
        shifted_hz = np.interp(self.times_s, times_s, hertz) - self.bottom_hz
        return np.asarray(self.samples * np.exp(-2j * np.pi / self.rate_hz * shifted_hz.cumsum()))


@dataclass(frozen=True, eq=False)
class Chirps:
    """The power of each glide in the frames of a box."""

    band: Band
    times_s: Floats  # (frames,)
    frequencies_hz: Floats  # (bins,)
    power: Floats  # (frames, slopes, bins), as a multiple of the noise's
    noise: Floats  # (bins,): the mean power of the noise in a frame
    audio_s: float  # the length of the sound

    def noise_at(self, hertz: Floats) -> Floats:
        return np.asarray(np.interp(hertz, self.frequencies_hz, self.noise))


def chirps_in_box(
    samples: Floats, rate_hz: float, start_s: float, end_s: float, low_hz: float, high_hz: float
) -> Chirps | None:
    """Analyse a box that lies within the audio. Digital silence gives None."""
    band = _band_around(samples, rate_hz, start_s, end_s, low_hz, high_hz)
    if band is None:
        return None
    length = band.frame_samples
    hop = length // HOPS_PER_FRAME
    frames = sliding_window_view(band.samples, length)[::hop]
    times_s = band.start_s + (np.arange(len(frames)) * hop + (length - 1) / 2) / band.rate_hz
    has_audio = (times_s >= 0) & (times_s <= len(samples) / rate_hz)
    reach_s = band.frame_s / HOPS_PER_FRAME / 2
    in_box = (times_s >= start_s - reach_s) & (times_s <= end_s + reach_s)
    glides = _glides(length)
    noise = _noise(_power(frames[has_audio] * glides[SLOPES == 0]), in_box[has_audio])
    power = _power(frames[in_box, None] * glides)
    power /= noise
    frequencies_hz = band.bottom_hz + np.arange(ZOOM * length) * band.bin_hz
    return Chirps(band, times_s[in_box], frequencies_hz, power, noise, len(samples) / rate_hz)


def _band_around(
    samples: Floats, rate_hz: float, start_s: float, end_s: float, low_hz: float, high_hz: float
) -> Band | None:
    """Cut a box and its surroundings out of the sound's spectrum."""
    duration_s = end_s - start_s
    frame_s = duration_s * FRAME_SCALE / (duration_s * (high_hz - low_hz)) ** FRAME_EXPONENT
    context_s = CONTEXT_LENGTHS * duration_s + frame_s
    first = max(0, round((start_s - context_s) * rate_hz))
    piece = np.array(samples[first : round((end_s + context_s) * rate_hz)], np.float32)
    if not piece.min() < piece.max():
        return None
    piece -= piece.mean()
    piece /= np.abs(piece).max()
    # An abrupt edge would be a click.
    fade = np.linspace(0, 1, min(len(piece) // 2, round(frame_s * rate_hz / 8)))
    piece[: len(fade)] *= fade
    piece[len(piece) - len(fade) :] *= fade[::-1]
    lead = math.ceil(frame_s * rate_hz * 0.6)
    size = _quick_size(len(piece) + 2 * lead)
    spectrum = np.fft.rfft(np.concatenate([np.zeros(lead, np.float32), piece]), size, norm="ortho")

    side_hz = SIDE_BINS / (ZOOM * frame_s)
    frame_samples = _quick_size(math.ceil((high_hz - low_hz + 2 * side_hz) * frame_s))
    step_hz = rate_hz / size
    bottom = math.floor((low_hz - side_hz) / step_hz)
    bins = bottom + np.arange(round(frame_samples / frame_s / step_hz))
    # Beyond 0 Hz and half the rate the spectrum is mirrored, so that the noise goes on there.
    kept = spectrum[np.abs((bins + size // 2) % size - size // 2)]
    return Band(
        samples=np.fft.ifft(kept, norm="ortho"),
        rate_hz=len(bins) * step_hz,
        start_s=(first - lead) / rate_hz,
        bottom_hz=bottom * step_hz,
        frame_samples=frame_samples,
    )


def _quick_size(least: int) -> int:
    """Round a length up to a multiple of four that the FFT is quick at."""
    unit = 1 << max(2, least.bit_length() - 4)
    return next(unit * count for count in (4, 5, 6, 8, 9, 10, 12, 15, 16) if unit * count >= least)


@lru_cache(maxsize=32)
def _glides(length: int) -> Array:
    """Return the (slopes, length) windows that each turn a glide of one slope into a tone."""
    position = (np.arange(length) - (length - 1) / 2) / length
    taper = np.cos(np.pi * position) ** 2
    phases = np.pi * SLOPES[:, None] * (HOPS_PER_FRAME / ZOOM) * position**2
    return np.asarray(taper / np.linalg.norm(taper) * np.exp(-1j * phases), np.complex64)


def _power(frames: Array) -> Floats:
    size = ZOOM * frames.shape[-1]
    # Unless it is asked to scale, numpy transforms single precision in double.
    power = np.square(np.abs(np.fft.fft(frames, size, norm="ortho")))
    power *= size
    return np.asarray(power)


def _noise(power: Floats, in_box: Mask) -> Floats:
    """Estimate each bin's mean noise power from (frames, bins) power that may hold a call."""
    quiet = np.sort(power, axis=0)[int(QUIET_SHARE * len(power))] / -math.log1p(-QUIET_SHARE)
    if np.sum(~in_box) >= MIN_OUTSIDE_FRAMES:
        quiet = np.minimum(quiet, OUTSIDE_RATIO * power[~in_box].mean(axis=0))
    quiet = np.maximum(quiet, MIN_NOISE_SHARE * power.max() + 1e-20)
    if len(power) < MIN_NOISE_FRAMES:
        return median_beside(quiet, SIDE_BINS)
    # One bin's estimate is itself noisy, so it is averaged with its neighbours'.
    reach = 3 * ZOOM
    weights = np.full(2 * reach + 1, 1 / (2 * reach + 1))
    logs = np.log(quiet)
    padded = np.concatenate([logs[reach:0:-1], logs, logs[-2 : -reach - 2 : -1]])
    smoothed = np.exp(np.convolve(padded, weights, "valid"))
    return np.asarray(np.maximum(smoothed, quiet / STEADY_TONE_RATIO), np.float32)
