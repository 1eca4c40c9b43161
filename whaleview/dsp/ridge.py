"""The strongest smooth ridge among a box's glides, and whether it can be trusted."""

from dataclasses import dataclass

import numpy as np

from whaleview.base.arrays import Floats, Ints, Mask
from whaleview.dsp.chirps import SLOPES, ZOOM, Chirps

# A frame adds log(1 + power) to a ridge's score, less this. Noise alone mostly takes away.
FRAME_COST = 1.5
# A level frame pays this more, so that a call is not left for a ship's hum that it starts on.
LEVEL_COST = 0.25
# What a ridge pays, from one frame to the next, to change to the next slope, and to land a bin
# away from where its slope led.
TURN_COST = 1.0
SIDESTEP_COST = 0.3
# Beyond this score only a share counts, so that a long faint call beats a short loud thump.
LOUD_SCORE = 2.5
LOUD_SHARE = 0.5
BARRED = -1e4
# The bins beside a ridge, which are as loud as the ridge if the sound is a burst and not a tone.
FLANK_BINS = ZOOM * np.array([-9, -8, -7, -6, -5, 5, 6, 7, 8, 9])
# A ridge's contrast is scored as a path is, but against those bins. White noise stays below
# about 6.
CONTRAST_COST = 1.4
MIN_CONTRAST = 8.0
MIN_CONTRAST_PER_FRAME = 0.4
# A ridge is a harmonic if the median power at a half or a third of its frequency passes this.
FUNDAMENTAL_POWER = 3.6
# The share of a harmonic's frames for which its fundamental must be found.
FUNDAMENTAL_SHARE = 0.7


@dataclass(frozen=True, eq=False)
class Ridge:
    """A path through consecutive frames. Each array is (frames,), and indexes `Chirps.power`."""

    frames: Ints
    slopes: Ints
    bins: Ints

    def power(self, chirps: Chirps, offsets: Ints) -> Floats:
        """Return the (frames, offsets) power that lies these many bins above the ridge."""
        bins = np.clip(self.bins[:, None] + offsets, 0, len(chirps.frequencies_hz) - 1)
        return np.asarray(chirps.power[self.frames[:, None], self.slopes[:, None], bins])


def trusted_ridge(
    chirps: Chirps, low_hz: float, high_hz: float, extra_costs: Floats
) -> Ridge | None:
    """Find the fundamental of the strongest tone in a band, unless noise could have made it.

    A ridge pays the (frames,) `extra_costs` for each frame that it crosses.
    """
    frequencies_hz = chirps.frequencies_hz
    reach_hz = chirps.band.bin_hz / 2
    allowed = (frequencies_hz >= low_hz - reach_hz) & (frequencies_hz <= high_hz + reach_hz)
    scores = _frame_scores(chirps)
    scores -= extra_costs[:, None, None]
    ridge = _best_path(scores, np.tile(allowed, (len(scores), 1)))
    if _contrast(chirps, ridge) < MIN_CONTRAST:
        return None
    for harmonic in (3, 2):
        if _has_fundamental(chirps, ridge, harmonic, low_hz):
            ridge_hz = np.interp(np.arange(len(scores)), ridge.frames, frequencies_hz[ridge.bins])
            is_below = frequencies_hz <= ridge_hz[:, None] * (1.4 / harmonic)
            # The harmonic may have left the band while the fundamental went on rising.
            is_below[ridge.frames[-1] :] |= frequencies_hz <= ridge_hz[-1] * 0.9
            lower = _best_path(scores, allowed & is_below)
            divided = _divided(chirps, ridge, harmonic)
            found_bins = np.interp(ridge.frames, lower.frames, lower.bins, np.inf, np.inf)
            is_same = np.mean(np.abs(found_bins - divided.bins) <= ZOOM) >= FUNDAMENTAL_SHARE
            return lower if is_same else divided
    return ridge


def _frame_scores(chirps: Chirps) -> Floats:
    """Score each glide. A click raises a whole frame, so each frame is divided by its median."""
    level = chirps.power[:, SLOPES == 0]
    medians = np.sort(level, axis=-1)[..., level.shape[-1] // 2, None]
    # On most processors, log1p takes five times as long.
    scores = np.log(chirps.power / np.maximum(medians, 1) + 1)
    np.minimum(scores, LOUD_SHARE * scores + (1 - LOUD_SHARE) * LOUD_SCORE, out=scores)
    scores -= FRAME_COST
    scores[:, SLOPES == 0] -= LEVEL_COST
    return np.asarray(scores)


def _best_path(scores: Floats, allowed: Mask) -> Ridge:
    """Find the run of frames with the highest total score, by Viterbi's recursion.

    The state is a slope and a bin, so a ridge keeps its direction through a faint stretch.
    `scores` is (frames, slopes, bins), and `allowed` is (frames, bins).
    """
    frame_count, slope_count, bin_count = scores.shape
    # Each slope's bins are laid end to end with barred ones between, so a step is a few slices.
    margin = int(np.abs(SLOPES).max()) + 2
    width = bin_count + margin
    totals = np.full((frame_count, slope_count + 2, width), BARRED, np.float32)
    totals[:, 1:-1, :bin_count] = np.where(allowed[:, None], scores, np.float32(BARRED))
    totals = totals.reshape(frame_count, -1)
    size = slope_count * width
    # Between two frames a ridge moves by half of the old slope and half of the new one.
    half_steps = np.repeat(np.pad(SLOPES // 2, 1), width)
    before = np.arange(len(half_steps)) - half_steps
    for frame in range(1, frame_count):
        moved = totals[frame - 1].take(before)
        best = np.maximum(moved[:size], moved[2 * width :])
        best -= TURN_COST
        np.maximum(best, moved[width:-width], out=best)
        aside = np.maximum(best[:-2], best[2:])
        aside -= SIDESTEP_COST
        np.maximum(best[1:-1], aside, out=moved[width + 1 : -width - 1])
        totals[frame] += np.maximum(moved.take(before), 0)

    frame, state = divmod(int(totals.argmax()), totals.shape[1])
    moves = np.array([turn * width + step for turn in (0, -1, 1) for step in (0, -1, 1)])
    costs = np.add.outer([0, TURN_COST, TURN_COST], [0, SIDESTEP_COST, SIDESTEP_COST]).ravel()
    states = [state]
    while frame > 0:
        sources = before.take(before[states[-1]] + moves, mode="clip")
        values = totals[frame - 1].take(sources) - costs
        chosen = values.argmax()
        if values[chosen] <= 0:
            break
        states.append(sources[chosen])
        frame -= 1
    rows, bins = np.divmod(np.array(states[::-1]), width)
    return Ridge(frame + np.arange(len(states)), rows - 1, bins)


def _contrast(chirps: Chirps, ridge: Ridge) -> float:
    """Score a ridge against the noise or the bins beside it, whichever is louder."""
    flanks = np.log(ridge.power(chirps, FLANK_BINS) + 1e-9).mean(axis=1)
    # The geometric mean of noise's power is 0.56 of its mean.
    background = np.maximum(np.exp(flanks) / 0.56, 1)
    gains = np.log1p(ridge.power(chirps, np.array([0]))[:, 0] / background) - CONTRAST_COST
    return float(gains.sum()) if gains.mean() >= MIN_CONTRAST_PER_FRAME else 0.0


def _divided(chirps: Chirps, ridge: Ridge, harmonic: int) -> Ridge:
    """Return the ridge of which this one would be a harmonic."""
    band = chirps.band
    hertz = chirps.frequencies_hz[ridge.bins] / harmonic
    bins = np.maximum(np.round((hertz - band.bottom_hz) / band.bin_hz).astype(int), 0)
    slopes = np.abs(SLOPES[ridge.slopes, None] / harmonic - SLOPES).argmin(axis=1)
    return Ridge(ridge.frames, slopes, bins)


def _has_fundamental(chirps: Chirps, ridge: Ridge, harmonic: int, low_hz: float) -> bool:
    """Tell whether a ridge is a harmonic. Noise is louder low down, so one may stand out more."""
    lower = _divided(chirps, ridge, harmonic)
    is_in_band = chirps.frequencies_hz[ridge.bins] / harmonic >= low_hz
    is_in_band &= ridge.bins - lower.bins > 3 * ZOOM
    if is_in_band.mean() < FUNDAMENTAL_SHARE:
        return False
    power = lower.power(chirps, np.array([0]))[is_in_band, 0]
    flanks = np.sort(lower.power(chirps, FLANK_BINS)[is_in_band], axis=None)
    background = max(1.0, float(flanks[len(flanks) // 2]) / np.log(2))
    return bool(np.sort(power)[len(power) // 2] > FUNDAMENTAL_POWER * background)
