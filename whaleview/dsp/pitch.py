"""The pitch track of a call: its frequency from where it starts to where it ends.

`chirps` measures glides, `ridge` finds the strongest smooth path among them, `contour` fits a
curve to it, and `fading` finds where the sound along that curve begins and ends.
"""

from dataclasses import dataclass

import numpy as np

from whaleview.base.arrays import Floats
from whaleview.dsp.chirps import ZOOM, chirps_in_box
from whaleview.dsp.contour import FADE_FRAMES, fitted_contour
from whaleview.dsp.fading import Envelope, ends_of_sound
from whaleview.dsp.ridge import trusted_ridge

# The limits on a box's duration times its bandwidth. A smaller box has no room for a contour and is
# analysed with more around it, and a larger one is not a box around one call.
MIN_BOX_CELLS = 8
MAX_BOX_CELLS = 100_000
MIN_BOX_SAMPLES = 16
# A tone of fewer cycles than this in a frame cannot be told from a drift.
MIN_CYCLES = 1.5
SKIRT_BINS = 2 * ZOOM
# How far a detector's bounds are usually out, and how far beyond them to look, as shares of their
# length. A frame that lies one such error outside them pays this much of its score.
BOUNDS_ERROR = 0.07
BOUNDS_MARGIN = 0.25
OUTSIDE_COST = 0.7


@dataclass(frozen=True, eq=False)
class PitchTrack:
    """A call's frequency over time.

    Parameters
    ----------
    times_s : ndarray of shape (points,)
        Ascending times, from the call's start to its end.
    hertz : ndarray of shape (points,)
        The frequency at each.
    """

    times_s: Floats
    hertz: Floats

    def __repr__(self) -> str:
        return (
            f"<PitchTrack: {self.hertz[0]:.1f} to {self.hertz[-1]:.1f} Hz, "
            f"{self.times_s[0]:.3f} to {self.times_s[-1]:.3f} s>"
        )

    @property
    def ends_hz(self) -> tuple[float, float]:
        """The frequencies at which the call starts and ends."""
        return float(self.hertz[0]), float(self.hertz[-1])

    def at(self, times_s: Floats, reach_s: float = 0.0) -> Floats:
        """Read the track at some times.

        Parameters
        ----------
        times_s : ndarray
            The times.
        reach_s : float, optional
            A time up to this far beyond an end gets that end's frequency.

        Returns
        -------
        ndarray
            The frequencies, in the same shape, with NaN outside the track.
        """
        is_inside = (times_s >= self.times_s[0] - reach_s) & (times_s <= self.times_s[-1] + reach_s)
        return np.where(is_inside, np.interp(times_s, self.times_s, self.hertz), np.nan)


def pitch_track(
    samples: Floats,
    rate_hz: float,
    start_s: float,
    end_s: float,
    low_hz: float,
    high_hz: float,
    *,
    is_estimate: bool = False,
) -> PitchTrack | None:
    """Track the fundamental of the strongest tone in a box. None if no ridge can be trusted.

    Times count from the first of the (samples,), which should go on for the box's own length on
    each side where there is audio, to measure the noise in. The box may be loose, and the track
    stays inside it. With `is_estimate`, the times are a detector's guess at the call's own ends,
    and the track may pass them a little.
    """
    given_s = start_s, end_s
    error_s = BOUNDS_ERROR * (end_s - start_s) if is_estimate else np.inf
    margin_s = BOUNDS_MARGIN * (end_s - start_s) if is_estimate else 0.0
    start_s = max(start_s - margin_s, 0.0)
    end_s = min(end_s + margin_s, len(samples) / rate_hz)
    low_hz = max(low_hz, 0.0)
    high_hz = min(high_hz, rate_hz / 2)
    duration_s = end_s - start_s
    cells = duration_s * (high_hz - low_hz)
    # A box with a NaN in it fails these comparisons too.
    if not (duration_s * rate_hz >= MIN_BOX_SAMPLES and 0 <= cells <= MAX_BOX_CELLS):
        return None
    extra_hz = max(0.0, MIN_BOX_CELLS - cells) / duration_s / 2
    chirps = chirps_in_box(samples, rate_hz, start_s, end_s, low_hz - extra_hz, high_hz + extra_hz)
    if chirps is None:
        return None

    outside_s = np.maximum(given_s[0] - chirps.times_s, chirps.times_s - given_s[1]).clip(0)
    lowest_hz = max(low_hz, MIN_CYCLES / chirps.band.frame_s)
    # A ridge along the band's lower edge is the skirt of some rumble below it, so look above that.
    for floor_hz in (lowest_hz, lowest_hz + SKIRT_BINS * chirps.band.bin_hz):
        ridge = trusted_ridge(chirps, floor_hz, high_hz, OUTSIDE_COST * outside_s / error_s)
        if ridge is None:
            return None
        times_s, hertz = fitted_contour(chirps, ridge)
        if not is_estimate or np.median(hertz) > floor_hz + chirps.band.bin_hz:
            break
    else:
        return None
    first_s, last_s = ends_of_sound(
        Envelope.along(chirps, times_s, hertz),
        core_s=(times_s[FADE_FRAMES], times_s[-FADE_FRAMES - 1]),
        limits_s=(max(start_s, times_s[0]), min(end_s, times_s[-1])),
        expected_s=given_s,
        error_s=error_s,
    )
    inner_s = times_s[(times_s > first_s) & (times_s < last_s)]
    track_s = np.concatenate([[first_s], inner_s, [last_s]])
    return PitchTrack(track_s, np.clip(np.interp(track_s, times_s, hertz), low_hz, high_hz))
