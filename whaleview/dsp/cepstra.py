"""The thesis's front end, VOICEBOX's `melcepst`, with the variations that its section 7.1 lists."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whaleview.base.arrays import Floats
from whaleview.base.errors import require
from whaleview.base.limits import MAX_RATE_HZ, MIN_RATE_HZ
from whaleview.base.parallel import blocks
from whaleview.dsp.filterbank import FilterBank
from whaleview.dsp.spectra import magnitudes, median_over_time

DB_PER_NEPER = 20 / np.log(10)
RELATIVE_FLOOR = 1e-10
SILENCE_FLOOR = 1e-30
SUBTRACTION_FLOOR = 0.1
MAX_FRAME_SAMPLES = 2**16
# Frames of this many samples in all stay in the cache, yet keep numpy clear of the GIL for a while.
CACHED_SAMPLES = 2**19


@dataclass(frozen=True)
class CepstralFrontEnd:
    rate_hz: int = 2000
    frame_samples: int = 512
    hop_samples: int = 166
    filters: int = 22
    low_hz: float = 0.0
    high_hz: float = 1000.0
    scale: str = "mel"
    coefficients: int = 12
    dct: bool = True
    deltas: int = 0
    subtract_noise: bool = False

    def __post_init__(self) -> None:
        require(MIN_RATE_HZ <= self.rate_hz <= MAX_RATE_HZ, "The sample rate is out of range.")
        require(
            16 <= self.frame_samples <= MAX_FRAME_SAMPLES,
            f"A frame must hold 16 to {MAX_FRAME_SAMPLES:,} samples.",
        )
        require(
            self.hop_samples * 64 >= self.frame_samples, "The hop must be 1/64 of a frame or more."
        )
        require(self.bank.high_hz <= self.rate_hz / 2, "The filters must end below half the rate.")
        require(
            not self.dct or 1 <= self.coefficients < self.filters,
            f"{self.filters} filters give 1 to {self.filters - 1} coefficients.",
        )
        require(self.deltas in (0, 1, 2), "deltas is 0 (none), 1 or 2 (with delta-deltas).")
        require(
            self.gains.any(axis=0).all(),
            "Some filters are narrower than a frame can resolve. Use fewer, or longer frames.",
        )

    @cached_property
    def bank(self) -> FilterBank:
        return FilterBank(self.filters, self.low_hz, self.high_hz, self.scale)

    @cached_property
    def gains(self) -> Floats:
        """(bins, filters), peaking at 2 as VOICEBOX's do."""
        response = self.bank.response(np.fft.rfftfreq(self.frame_samples, 1 / self.rate_hz))
        return np.ascontiguousarray(2 * response.T, np.float32)

    @property
    def dimensions(self) -> int:
        return (self.coefficients if self.dct else self.filters) * (1 + self.deltas)

    @property
    def feature_name(self) -> str:
        return "MFCCs" if self.dct and self.scale == "mel" else "Features"

    def frame_count(self, samples: int) -> int:
        return (samples - self.frame_samples) // self.hop_samples + 1

    def frame_centres_s(self, frames: int) -> Floats:
        return (np.arange(frames) * self.hop_samples + self.frame_samples / 2) / self.rate_hz

    def features(self, clips: Floats) -> Floats:
        """(clips, samples) -> (clips, frames, dimensions)."""
        energies = self.log_energies(clips)
        layers: list[Floats] = [
            (energies.reshape(-1, self.filters) @ self._mix).reshape(*energies.shape[:2], -1)
        ]
        for _ in range(self.deltas):
            layers.append(_slope(layers[-1]))
        return np.concatenate(layers, axis=-1) if self.deltas else layers[0]

    def log_energies(self, clips: Floats) -> Floats:
        """(clips, samples) -> (clips, frames, filters): the natural log of filtered magnitudes."""
        frames = self.frame_count(clips.shape[1])
        require(frames > 0, "The frame is longer than the clips. Shorten frame_samples.")
        energies = np.empty((len(clips), frames, self.filters), np.float32)
        peaks = np.empty((len(clips), 1, 1), np.float32)
        for block in blocks(len(clips), CACHED_SAMPLES // (frames * self.frame_samples)):
            spectra = magnitudes(clips[block], self._window, self.hop_samples)
            if self.subtract_noise:
                noise = median_over_time(spectra)
                spectra = np.maximum(spectra - noise, SUBTRACTION_FLOOR * noise)
            peaks[block] = spectra.max(axis=(1, 2), keepdims=True)
            flat = energies[block].reshape(-1, self.filters)
            np.matmul(spectra.reshape(len(flat), -1), self.gains, out=flat)
        np.maximum(energies, np.maximum(peaks * RELATIVE_FLOOR, SILENCE_FLOOR), out=energies)
        return np.log(energies, out=energies)

    def spectra_db(self, features: Floats) -> Floats:
        """(..., dimensions) -> (..., filters): the smoothed spectrum that features stand for."""
        return np.asarray(features[..., : self._mix.shape[1]] @ self._mix.T * DB_PER_NEPER)

    @cached_property
    def _window(self) -> Floats:
        return np.hamming(self.frame_samples).astype(np.float32)

    @cached_property
    def _mix(self) -> Floats:
        """(filters, features): the orthonormal DCT-II without c0, or else only the mean removed.

        Either way, a recorder's gain drops out.
        """
        if not self.dct:
            return (np.eye(self.filters) - 1 / self.filters).astype(np.float32)
        angles = np.outer(np.arange(self.filters) + 0.5, np.arange(1, self.coefficients + 1))
        cosines = np.sqrt(2 / self.filters) * np.cos(np.pi / self.filters * angles)
        return np.asarray(cosines, np.float32)


def _slope(features: Floats) -> Floats:
    """The regression slope over five frames."""
    padded = np.pad(features, ((0, 0), (2, 2), (0, 0)), mode="edge")
    return (padded[:, 3:-1] - padded[:, 1:-3] + 2 * (padded[:, 4:] - padded[:, :-4])) / 10
