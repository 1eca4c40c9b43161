"""The thesis's front end, VOICEBOX's `melcepst`, with the variations that its section 7.1 lists."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from whaleview.base.arrays import Floats
from whaleview.base.errors import require
from whaleview.base.limits import MAX_RATE_HZ, MIN_RATE_HZ
from whaleview.base.parallel import blocks
from whaleview.dsp.filterbank import FilterBank
from whaleview.dsp.spectra import magnitudes, median_over_time

DB_PER_NEPER = 20 / np.log(10)
# Before their logs are taken, energies are raised to this share of the clip's peak, and to this.
RELATIVE_FLOOR = 1e-10
SILENCE_FLOOR = 1e-30
# Spectral subtraction leaves at least this share of the noise.
SUBTRACTION_FLOOR = 0.1
MAX_FRAME_SAMPLES = 2**16
# Clips are transformed in blocks whose frames hold about this many samples. That is few enough to
# stay in the processor's cache, and enough for numpy to release the GIL for a useful time.
BLOCK_SAMPLES = 2**19


@dataclass(frozen=True)
class CepstralFrontEnd:
    """Mel-frequency cepstral coefficients (MFCCs), or a variation of them, for each frame.

    The defaults are the thesis's, and match VOICEBOX's `melcepst`. A recording's gain does not
    change the features.

    Parameters
    ----------
    rate_hz : int, default 2000
        The sample rate of the clips. They are not resampled here.
    frame_samples : int, default 512
        The length of each Hamming-windowed frame.
    hop_samples : int, default 166
        The step from one frame to the next.
    filters : int, default 22
        The number of triangular filters.
    low_hz : float, default 0
        The lower edge of the first filter.
    high_hz : float, default 1000
        The upper edge of the last filter, at most half of `rate_hz`.
    scale : {"mel", "linear"}, default "mel"
        The frequency scale on which the filters are evenly spaced.
    coefficients : int, default 12
        The number of cepstral coefficients, from c1. It must be less than `filters`.
    dct : bool, default True
        If False, the features are each frame's log energies, less their mean.
    deltas : {0, 1, 2}, default 0
        1 appends the features' deltas, and 2 their delta-deltas as well.
    subtract_noise : bool, default False
        Whether to subtract each clip's median spectrum before filtering.

    Examples
    --------
    >>> CepstralFrontEnd().features(np.ones((3, 4000))).shape
    (3, 22, 12)
    """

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
        """The bank of triangular filters."""
        return FilterBank(self.filters, self.low_hz, self.high_hz, self.scale)

    @cached_property
    def gains(self) -> Floats:
        """(bins, filters): each filter's gain at each FFT bin. It peaks at 2, as in VOICEBOX."""
        response = self.bank.response(np.fft.rfftfreq(self.frame_samples, 1 / self.rate_hz))
        return np.ascontiguousarray(2 * response.T, np.float32)

    @property
    def dimensions(self) -> int:
        """The number of features in each frame, with any deltas."""
        static = self.coefficients if self.dct else self.filters
        return static * (1 + self.deltas)

    @property
    def feature_name(self) -> str:
        """What to call the features on a chart."""
        return "MFCCs" if self.dct and self.scale == "mel" else "Features"

    def frame_count(self, samples: int) -> int:
        """Count the whole frames in a clip.

        Parameters
        ----------
        samples : int
            The clip's length.

        Returns
        -------
        int
            The number of frames, which is not positive if the clip is shorter than one.
        """
        return (samples - self.frame_samples) // self.hop_samples + 1

    def frame_centres_s(self, frames: int) -> Floats:
        """Compute the time at the middle of each frame.

        Parameters
        ----------
        frames : int
            The number of frames.

        Returns
        -------
        ndarray of shape (frames,)
            Seconds from the clip's start.
        """
        return (np.arange(frames) * self.hop_samples + self.frame_samples / 2) / self.rate_hz

    def features(self, clips: ArrayLike) -> Floats:
        """Compute the features of each frame of each clip.

        Parameters
        ----------
        clips : array-like of shape (clips, samples)
            Clips of one length, at `rate_hz`.

        Returns
        -------
        ndarray of shape (clips, frames, dimensions)
            The static features, followed by any deltas and delta-deltas.
        """
        energies = self.log_energies(clips)
        # One large product is quicker than one for each clip.
        static = energies.reshape(-1, self.filters) @ self._projection
        orders: list[Floats] = [static.reshape(*energies.shape[:2], -1)]
        for _ in range(self.deltas):
            orders.append(_deltas(orders[-1]))
        return np.concatenate(orders, axis=-1) if self.deltas else orders[0]

    def log_energies(self, clips: ArrayLike) -> Floats:
        """Compute the natural log of each filter's output, in each frame of each clip.

        Parameters
        ----------
        clips : array-like of shape (clips, samples)
            Clips of one length, at `rate_hz`.

        Returns
        -------
        ndarray of shape (clips, frames, filters)
            As in VOICEBOX, the filters sum the spectrum's magnitudes, and not their squares.
        """
        samples = np.asarray(clips)
        require(
            samples.ndim == 2,
            f"The clips must have the shape (clips, samples), not {samples.shape}. "
            "For one clip, give [clip].",
        )
        frames = self.frame_count(samples.shape[1])
        require(frames > 0, "The frame is longer than the clips. Shorten frame_samples.")
        energies = np.empty((len(samples), frames, self.filters), np.float32)
        peaks = np.empty((len(samples), 1, 1), np.float32)
        for block in blocks(len(samples), BLOCK_SAMPLES // (frames * self.frame_samples)):
            spectra = magnitudes(samples[block], self._window, self.hop_samples)
            if self.subtract_noise:
                noise = median_over_time(spectra)
                spectra = np.maximum(spectra - noise, SUBTRACTION_FLOOR * noise)
            peaks[block] = spectra.max(axis=(1, 2), keepdims=True)
            block_energies = energies[block].reshape(-1, self.filters)
            np.matmul(spectra.reshape(len(block_energies), -1), self.gains, out=block_energies)
        floors = np.maximum(peaks * RELATIVE_FLOOR, SILENCE_FLOOR)
        np.maximum(energies, floors, out=energies)
        return np.log(energies, out=energies)

    def spectra_db(self, features: Floats) -> Floats:
        """Convert features back to the smoothed spectra that they describe.

        Parameters
        ----------
        features : ndarray of shape (..., dimensions)
            Features, or the means of a model's states. Any deltas are ignored.

        Returns
        -------
        ndarray of shape (..., filters)
            Each filter's level in decibels, relative to the mean over the filters.
        """
        static = features[..., : self._projection.shape[1]]
        return np.asarray(static @ self._projection.T * DB_PER_NEPER)

    @cached_property
    def _window(self) -> Floats:
        return np.hamming(self.frame_samples).astype(np.float32)

    @cached_property
    def _projection(self) -> Floats:
        """(filters, static features): the matrix that turns log energies into features.

        It is the orthonormal DCT-II without c0 or, without the DCT, it only removes the mean.
        Either way, a recorder's gain drops out.
        """
        if not self.dct:
            return (np.eye(self.filters) - 1 / self.filters).astype(np.float32)
        angles = np.outer(np.arange(self.filters) + 0.5, np.arange(1, self.coefficients + 1))
        cosines = np.sqrt(2 / self.filters) * np.cos(np.pi / self.filters * angles)
        return np.asarray(cosines, np.float32)


def _deltas(features: Floats) -> Floats:
    """Compute each feature's regression slope over the five frames around each frame."""
    padded = np.pad(features, ((0, 0), (2, 2), (0, 0)), mode="edge")
    one_apart = padded[:, 3:-1] - padded[:, 1:-3]
    two_apart = padded[:, 4:] - padded[:, :-4]
    return (one_apart + 2 * two_apart) / 10
