"""Scoring boxes and searching stretches of a strip of frames."""

from dataclasses import dataclass

import numpy as np

from whaleview.base.arrays import Array, Floats, Ints
from whaleview.base.parallel import blocks
from whaleview.dsp.call_bands import FRAMES_PER_CALL
from whaleview.models.call.decoding import (
    emissions_of,
    fixed_tempo_scores,
    peak_frames,
    window_frames,
)
from whaleview.models.call.densities import CallDensities
from whaleview.models.call.examples import CallExamples
from whaleview.models.call.patches import PADDING
from whaleview.models.call.states import OUTER_STATES, call_chain

BLOCK_WINDOWS = 1024
# A call's middle may lie this far from the middle of a box of its own length.
SLACK_FRAMES = FRAMES_PER_CALL // 4


@dataclass(frozen=True, eq=False)
class Located:
    """Sounds that may be calls. Their frames are those of the strip."""

    middles: Ints  # (sounds,): of the windows that were decoded
    scores: Floats  # (sounds,)
    bounds: Floats  # (sounds, 2): the first frame in a call's state, and the one after the last

    def take(self, chosen: Array) -> "Located":
        """Select sounds."""
        return Located(self.middles[chosen], self.scores[chosen], self.bounds[chosen])


class ScoredStrip:
    """Excerpts, with each state's log ratio in each of their frames."""

    def __init__(self, densities: CallDensities, examples: CallExamples) -> None:
        self._examples = examples
        self._chain = call_chain(densities.call_states)
        padding = ((0, 0), (PADDING, PADDING))
        self._log_ratios = np.pad(densities.log_ratios(examples.ratios), padding, mode="edge")
        self._fixed_tempo = fixed_tempo_scores(self._log_ratios)

    def best_in_boxes(self) -> Located:
        """Find the best call in each excerpt's box."""
        examples = self._examples
        middles = examples.boxes.mean(axis=1)
        reach = np.maximum(0, np.diff(examples.boxes)[:, 0] - FRAMES_PER_CALL) / 2 + SLACK_FRAMES
        ranges = np.stack([middles - reach, middles + reach + 1], axis=1).astype(int)
        firsts = np.clip(ranges[:, 0], examples.limits[:, 0], examples.limits[:, 1] - 1)
        ends = np.clip(ranges[:, 1], firsts + 1, examples.limits[:, 1])
        best = [
            first + self._fixed_tempo[first:end].argmax()
            for first, end in zip(firsts.tolist(), ends.tolist(), strict=True)
        ]
        return self._decoded(np.array(best, int), np.arange(len(examples)))

    def every_sound(self) -> Located:
        """Find each place in the excerpts' boxes where a call fits better than it does nearby."""
        examples = self._examples
        middles = peak_frames(self._fixed_tempo)
        owners = np.searchsorted(examples.limits[:, 0], middles, side="right") - 1
        boxes = examples.boxes[owners]
        in_box = (boxes[:, 0] <= middles) & (middles < boxes[:, 1])
        return self._decoded(middles[in_box], owners[in_box])

    def emissions(self, middles: Ints, owners: Ints) -> Floats:
        """Return the chain's emissions in the windows around these frames of these excerpts."""
        frames = window_frames(middles)
        log_ratios = self._log_ratios.take(frames, axis=1, mode="clip")
        return emissions_of(log_ratios, self._examples.take(owners).is_audio(frames))

    def _decoded(self, middles: Ints, owners: Ints) -> Located:
        scores = np.empty(len(middles))
        bounds = np.empty((len(middles), 2))
        for part in blocks(len(middles), BLOCK_WINDOWS):
            emissions = self.emissions(middles[part], owners[part])
            scores[part] = self._chain.log_likelihood(emissions)
            paths = self._chain.viterbi(emissions)
            bounds[part, 0] = (paths < OUTER_STATES).sum(axis=0)
            bounds[part, 1] = (paths < self._chain.states - OUTER_STATES).sum(axis=0)
        return Located(middles, scores, bounds + window_frames(middles)[:, :1])
