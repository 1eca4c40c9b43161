"""Where a tone begins and ends, from its loudness along its contour.

The first part of a fade is lost in the noise, so a threshold would always cut a call short, and a
steep call would lose much of its band. Fades of every start and length are fitted instead.
"""

from dataclasses import dataclass

import numpy as np

from whaleview.base.arrays import Floats
from whaleview.dsp.chirps import HOPS_PER_FRAME, Chirps

POINTS_PER_HOP = 2
# A point's phase is compared with that of the sound within this many frame lengths of it.
PHASE_REACH = 0.8
# How much a call's loudness varies along it, as a share of its power.
UNEVENNESS = 0.1
# The lengths of fade that are tried, as shares of the ridge's length.
FADE_SHARES = np.array([0.05, 0.09, 0.14, 0.2, 0.28, 0.38, 0.5, 0.65])
FADE_POWER = 1.7
# A call's two fades tend to be alike: to within about this many of those lengths.
FADE_LIKENESS = 1.0
ONSETS = 40
# A detector's error has heavy tails: a t distribution with these degrees of freedom.
ERROR_FREEDOM = 8.0
# Each end is fitted to its own half of the sound, and to this share of its length more.
PAST_MIDDLE = 0.1


@dataclass(frozen=True, eq=False)
class Envelope:
    """The sound that follows a curve. Each array is (points,)."""

    times_s: Floats
    amplitudes: Floats
    variances: Floats  # of an amplitude, from the noise

    @classmethod
    def along(cls, chirps: Chirps, times_s: Floats, hertz: Floats) -> "Envelope":
        """An amplitude is the part that is in phase with its neighbours, so noise averages to 0."""
        band = chirps.band
        cell = max(1, band.frame_samples // HOPS_PER_FRAME // POINTS_PER_HOP)
        span_s = times_s[[0, -1]].clip(0, chirps.audio_s)
        first, last = np.clip((span_s - band.start_s) * band.rate_hz, 0, len(band.samples))
        cells = slice(int(first), int(first) + int(last - first) // cell * cell)
        points_s = band.times_s[cells].reshape(-1, cell).mean(axis=1)
        steady = band.steadied(times_s, hertz)[cells].reshape(-1, cell).mean(axis=1)
        reach = round(PHASE_REACH * band.frame_samples / cell)
        weights = np.hanning(2 * reach + 3)[1:-1]
        weights[reach] = 0
        neighbours = np.convolve(steady, weights)[reach:-reach]
        return cls(
            times_s=points_s,
            amplitudes=(steady * neighbours.conj()).real / (np.abs(neighbours) + 1e-20),
            variances=chirps.noise_at(np.interp(points_s, times_s, hertz)) / cell / 2,
        )

    def backwards(self) -> "Envelope":
        """Return it with time negated, so that its end is an onset."""
        return Envelope(-self.times_s, self.amplitudes, self.variances)


def ends_of_sound(
    envelope: Envelope,
    core_s: tuple[float, float],
    limits_s: tuple[float, float],
    expected_s: tuple[float, float],
    error_s: float,
) -> tuple[float, float]:
    """Estimate when a sound starts and ends.

    It is plainly there in `core_s`, and lies within `limits_s`. A detector expects its ends at
    `expected_s`, give or take `error_s`, which is infinite if there is no such estimate.
    """
    middle_s = float(np.clip(np.mean(core_s), *limits_s))
    length_s = core_s[1] - core_s[0]
    starts_s = np.linspace(limits_s[0], middle_s, ONSETS, endpoint=False)
    ends_s = np.linspace(limits_s[1], middle_s, ONSETS, endpoint=False)
    rising = _likelihoods(envelope, starts_s, middle_s, length_s)
    falling = _likelihoods(envelope.backwards(), -ends_s, -middle_s, length_s)
    rising *= _t_density((starts_s[:, None] - expected_s[0]) / error_s)
    falling *= _t_density((ends_s[:, None] - expected_s[1]) / error_s)
    steps = np.arange(len(FADE_SHARES))
    likeness = _t_density((steps - steps[:, None]) / FADE_LIKENESS)
    return (
        float(np.average(starts_s, weights=rising @ likeness @ falling.sum(axis=0))),
        float(np.average(ends_s, weights=falling @ likeness @ rising.sum(axis=0))),
    )


def _likelihoods(envelope: Envelope, onsets_s: Floats, middle_s: float, length_s: float) -> Floats:
    """Return how well each of (onsets, fades) fits the sound up to a little past its middle."""
    is_used = envelope.times_s <= middle_s + PAST_MIDDLE * length_s
    times_s = envelope.times_s[is_used]
    amplitudes = envelope.amplitudes[is_used]
    in_core = amplitudes[times_s >= middle_s - length_s / 2]
    level = in_core.sum() / max(1, len(in_core))
    weights = 1 / (envelope.variances[is_used] + UNEVENNESS * level**2)
    progress = (times_s - onsets_s[:, None, None]) / (FADE_SHARES[:, None] * length_s)
    shapes = np.sin(np.pi / 2 * progress.astype(np.float32).clip(0, 1)) ** FADE_POWER
    fits = np.maximum(shapes @ (weights * amplitudes), 0) ** 2 / (shapes**2 @ weights + 1e-30) / 2
    return np.asarray(np.exp(fits - fits.max()))


def _t_density(errors: Floats) -> Floats:
    return np.asarray((1 + errors**2 / ERROR_FREEDOM) ** (-(ERROR_FREEDOM + 1) / 2))
