"""A smooth curve through a ridge, fitted to the sound's own phase."""

import numpy as np

from whaleview.base.arrays import Floats
from whaleview.dsp.chirps import HOPS_PER_FRAME, Chirps
from whaleview.dsp.ridge import Ridge

# The curve goes on for this many frames beyond the ridge, where the call is too faint to be found.
# In the first few of them, the call may still steer a curve that is already close to it.
FADE_FRAMES = 7
STEERING_FRAMES = 2
# How much the curve's curvature, and a change in it, count against a frame's power.
CURVATURE_COST = 5.0
CURVATURE_CHANGE_COST = 800.0
# A frame's weight is its power, as a multiple of the noise's, less what noise may reach.
NOISE_POWER = 4.0
MIN_WEIGHT = 1e-3
MAX_WEIGHT = 150.0
# Frames that only graze the end of a loud call must not weigh as much as those in it.
FULL_WEIGHT_SHARE = 0.3
CORRECTIONS = 2
CORRECTION_FRAME_LENGTHS = 1.2
MAX_CORRECTION_BINS = 3


def fitted_contour(chirps: Chirps, ridge: Ridge) -> tuple[Floats, Floats]:
    """Return the times and frequencies of a ridge's frames, and of `FADE_FRAMES` on each side."""
    count = len(ridge.frames) + 2 * FADE_FRAMES
    hop_s = chirps.band.frame_s / HOPS_PER_FRAME
    times_s = chirps.times_s[ridge.frames[0]] + (np.arange(count) - FADE_FRAMES) * hop_s
    curvatures = np.diff(np.eye(count), 2, axis=0)
    changes = np.diff(curvatures, axis=0)
    roughness = CURVATURE_CHANGE_COST * changes.T @ changes
    roughness += CURVATURE_COST * curvatures.T @ curvatures

    def smoothed(hertz: Floats, power: Floats) -> Floats:
        scale = MAX_WEIGHT / max(MAX_WEIGHT, FULL_WEIGHT_SHARE * power.max())
        weights = np.clip((power - NOISE_POWER) * scale, MIN_WEIGHT, MAX_WEIGHT)
        return np.linalg.solve(np.diag(weights) + roughness, weights * hertz)

    inner = np.clip(np.arange(count) - FADE_FRAMES, 0, len(ridge.frames) - 1)
    power: Floats = np.zeros(count)
    power[FADE_FRAMES:-FADE_FRAMES] = ridge.power(chirps, np.array([0]))[:, 0]
    hertz = smoothed(chirps.frequencies_hz[ridge.bins[inner]], power)
    may_steer = np.abs(np.arange(count) - FADE_FRAMES - inner) <= STEERING_FRAMES
    for _ in range(CORRECTIONS):
        errors_hz, power = _errors(chirps, times_s, hertz)
        hertz = smoothed(hertz + errors_hz, power * may_steer)
    return times_s, hertz


def _errors(chirps: Chirps, times_s: Floats, hertz: Floats) -> tuple[Floats, Floats]:
    """Return how far above a curve the sound lies at each time, and its power there.

    Once the curve's own phase is taken away, what is left turns at the rate of the error. That is
    measured as in frequency reassignment, with a window and its derivative.
    """
    band = chirps.band
    length_s = CORRECTION_FRAME_LENGTHS * band.frame_s
    reach = int(length_s * band.rate_hz / 2)
    offsets = np.arange(-reach, reach + 1)
    angles = np.pi * offsets / band.rate_hz / length_s
    window = np.cos(angles) ** 2
    derivative = -np.pi / length_s * np.sin(2 * angles)
    centres = np.round((times_s - band.start_s) * band.rate_hz).astype(int)
    frames = band.steadied(times_s, hertz).take(centres[:, None] + offsets, mode="clip")
    amplitudes = frames @ window
    errors_hz = -(frames @ derivative / (amplitudes + 1e-20)).imag / (2 * np.pi)
    limit_hz = MAX_CORRECTION_BINS * band.bin_hz
    power = np.abs(amplitudes) ** 2 / (window @ window) / chirps.noise_at(hertz)
    return errors_hz.clip(-limit_hz, limit_hz), power
