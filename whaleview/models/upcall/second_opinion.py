"""A GMM-HMM that scores the network's candidates again in a scan.

The two learn from the same examples, but by different features and methods, so a unit of song that
misleads one seldom misleads the other.
"""

from collections.abc import Mapping
from dataclasses import astuple, dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from whaleview.base.arrays import Array, Floats
from whaleview.base.parallel import blocks
from whaleview.base.progress import Progress
from whaleview.dsp.call_bands import FRAMES_PER_CALL, CallFrontEnd
from whaleview.dsp.call_shape import CallShape
from whaleview.models.call.options import CallOptions
from whaleview.models.call.scorer import CallScorer, examples_of
from whaleview.models.scorer import TrainingSet

PREFIX = "second_opinion/"
# The usual length of analysts' boxes, and the band in which Cornell's calls rise above the noise.
UPCALL_SHAPE = CallShape(duration_s=1.3, low_hz=87, high_hz=230)
# A candidate's noise is measured in this many calls' length of audio.
CONTEXT_CALLS = 8
# Its score is turned into log odds by this line. A scan's weights make up for any error in it.
SLOPE = 0.07
INTERCEPT = -3.0


@dataclass(frozen=True, eq=False)
class SecondOpinion:
    """A `CallScorer` at the network's own rate."""

    scorer: CallScorer

    @classmethod
    def fit(
        cls, rate_hz: int, training_set: TrainingSet, seed: int, progress: Progress
    ) -> "SecondOpinion":
        shape = training_set.call_shape or UPCALL_SHAPE
        front_end = CallFrontEnd(rate_hz=rate_hz).sized_for(shape, rate_hz)
        examples = examples_of(front_end, training_set)
        band_hz = (shape.low_hz, shape.high_hz)
        return cls(CallScorer.taught(front_end, band_hz, CallOptions(), examples, seed, progress))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "SecondOpinion | None":
        """Rebuild one from a model file's arrays, if they have one."""
        own = {name.removeprefix(PREFIX): arrays[name] for name in arrays if PREFIX in name}
        if not own:
            return None
        rate_hz, frame, hop, filters, low_hz, high_hz = own["front_end"].reshape(6).tolist()
        front_end = CallFrontEnd(int(rate_hz), int(frame), int(hop), int(filters), low_hz, high_hz)
        return cls(CallScorer.from_arrays(front_end, own))

    @property
    def context_samples(self) -> int:
        """The length of audio in which one candidate is scored."""
        return CONTEXT_CALLS * FRAMES_PER_CALL * self.scorer.front_end.hop_samples

    def arrays(self) -> dict[str, Array]:
        """Return the parameters, under their names in a model file."""
        own = self.scorer.arrays() | {"front_end": np.array(astuple(self.scorer.front_end), float)}
        return {PREFIX + name: array for name, array in own.items()}

    def logits(self, samples: Floats, bounds_s: Floats) -> Floats:
        """Return the log odds that each of a recording's (candidates, 2) bounds holds a call."""
        rate_hz = self.scorer.front_end.rate_hz
        length = min(self.context_samples, len(samples))
        firsts = np.round(bounds_s.mean(axis=1) * rate_hz - length / 2).astype(int)
        firsts = firsts.clip(0, len(samples) - length)
        boxes_s = bounds_s - firsts[:, None] / rate_hz
        clips = sliding_window_view(samples, length)
        scores = np.empty(len(firsts))
        for part in blocks(len(firsts), self.scorer.block_windows(length)):
            scores[part] = self.scorer.predict_boxes(clips[firsts[part]], boxes_s[part]).scores
        return SLOPE * scores + INTERCEPT
