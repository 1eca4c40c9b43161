"""The scorer of a taught call: a left-right GMM-HMM against a mixture for the background."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from whaleview.base.arrays import Array, Floats, Ints
from whaleview.base.errors import require
from whaleview.base.labels import CALL, NOT_CALL, UNLABELLED
from whaleview.base.parallel import blocks
from whaleview.base.progress import Progress, silent
from whaleview.dsp.call_bands import FRAMES_PER_CALL, NOISE_CELL_FRAMES, NOISE_FRAMES, CallFrontEnd
from whaleview.models.call.decoding import WINDOW_FRAMES, window_frames
from whaleview.models.call.densities import BLOCK_FRAMES, CallDensities, unit_mixtures
from whaleview.models.call.discrimination import discriminate
from whaleview.models.call.estimation import estimate
from whaleview.models.call.examples import CallExamples, Excerpt
from whaleview.models.call.locating import Located, ScoredStrip
from whaleview.models.call.options import CallOptions
from whaleview.models.call.patches import PADDING, patch_size
from whaleview.models.call.states import background_states, call_chain, state_names
from whaleview.models.chain import Chain, chain_cost
from whaleview.models.cost import Cost, check_cost, filter_bank_cost
from whaleview.models.gaussians import mixtures_cost
from whaleview.models.scorer import (
    Frames,
    Lane,
    Prediction,
    Recording,
    TrainingMonitor,
    TrainingSet,
)

BLOCK_SAMPLES = 2**19
# A box is scored from the frames that lie within this many of it.
MARGIN_FRAMES = WINDOW_FRAMES // 2 + PADDING


@dataclass(frozen=True, eq=False)
class CallScorer:
    """A `Scorer` and a `BoxScorer`. Its score is the log ratio of one call to the background."""

    front_end: CallFrontEnd
    densities: CallDensities
    call_band_hz: tuple[float, float]  # of the boxes that it was taught from

    FrontEndType: ClassVar[type[Any]] = CallFrontEnd
    OptionsType: ClassVar[type[Any]] = CallOptions
    training_extra: ClassVar[str] = ""

    def __repr__(self) -> str:
        return f"<CallScorer: {self.densities.call!r} against {self.densities.background!r}>"

    @classmethod
    def fit(
        cls,
        front_end: CallFrontEnd,
        options: CallOptions,
        training_set: TrainingSet,
        seed: int,
        monitor: TrainingMonitor,
    ) -> "CallScorer":
        """Fit to clips of one length. `taught` also takes the audio around boxes."""
        require(front_end.is_sized, "Give every setting of the front end, or train on a store.")
        band_hz = (front_end.low_hz, front_end.high_hz)
        examples = examples_of(front_end, training_set)
        return cls.taught(front_end, band_hz, options, examples, seed, monitor.progress)

    @classmethod
    def taught(
        cls,
        front_end: CallFrontEnd,
        call_band_hz: tuple[float, float],
        options: CallOptions,
        examples: CallExamples,
        seed: int,
        progress: Progress = silent,
    ) -> "CallScorer":
        """Estimate the densities from the examples, then train them on any rejected sounds."""
        check_cost(filter_bank_cost(NOISE_FRAMES, front_end.frame_samples, front_end.filters))
        rng = np.random.default_rng(seed)
        progress("Fitting the states", 0.0)
        densities = estimate(examples, options, rng)
        densities = discriminate(densities, examples, options.epochs, rng, progress)
        return cls(front_end, densities, call_band_hz)

    @classmethod
    def from_arrays(cls, front_end: CallFrontEnd, arrays: Mapping[str, Array]) -> "CallScorer":
        """Rebuild a scorer from the result of `arrays`."""
        require(front_end.is_sized, "Its front end lacks some settings.")
        low_hz, high_hz = arrays["call_band_hz"].reshape(2).tolist()
        require(0 <= low_hz < high_hz, "Its calls have no band.")
        densities = CallDensities(
            centre=arrays["centre"].astype(np.float32).reshape(patch_size(front_end.filters)),
            projection=arrays["projection"].astype(np.float32),
            call=unit_mixtures(arrays["call/weights"], arrays["call/means"]),
            background=unit_mixtures(arrays["background/weights"], arrays["background/means"]),
        )
        return cls(front_end, densities, (low_hz, high_hz))

    def arrays(self) -> dict[str, Array]:
        """Return the parameters, under their names in a model file."""
        densities = self.densities
        return {
            "call_band_hz": np.array(self.call_band_hz),
            "centre": densities.centre,
            "projection": densities.projection,
            "call/weights": densities.call.weights,
            "call/means": densities.call.means,
            "background/weights": densities.background.weights,
            "background/means": densities.background.means,
        }

    @property
    def chain(self) -> Chain:
        """The chain of background, call and background."""
        return call_chain(self.densities.call_states)

    @property
    def context_s(self) -> float:
        """The audio on each side of a box from which the noise in its frames is measured."""
        return context_s_of(self.front_end)

    @property
    def grain(self) -> int:
        """The samples from one measurement of the noise to the next."""
        return self.front_end.grain

    @property
    def window_s(self) -> float:
        """The length of audio that the chain runs on: that of two calls."""
        return WINDOW_FRAMES * self.front_end.hop_s

    def cost(self, window_samples: int) -> Cost:
        """Estimate the cost of one window with the audio around it."""
        front_end = self.front_end
        densities = self.densities
        frames = window_samples // front_end.hop_samples + NOISE_FRAMES
        gaussians = densities.call.weights.size + densities.background.weights.size
        return (
            filter_bank_cost(frames, front_end.frame_samples, front_end.filters)
            + mixtures_cost(max(frames, BLOCK_FRAMES), gaussians, densities.call.dimensions, False)
            + chain_cost(WINDOW_FRAMES, self.chain.states)
        )

    def block_windows(self, window_samples: int) -> int:
        """Return the number of windows to score at once."""
        return max(1, BLOCK_SAMPLES // window_samples)

    def predict(self, windows: Floats) -> Prediction:
        """Score the best call in each of (windows, samples) audio."""
        return self.predict_boxes(windows, self._whole(windows))

    def frames(self, window: Floats) -> Frames:
        """Analyse one window frame by frame."""
        return self.explain(window)[1]

    def explain(self, window: Floats) -> tuple[Prediction, Frames]:
        """Return the results of both `predict` and `frames`."""
        return self.explain_box(window, self._whole(window[None])[0])

    def paths(self, windows: Floats) -> Ints:
        """Return the Viterbi paths, shaped (windows, frames)."""
        examples, _ = self._boxed(self.front_end.power(windows), self._whole(windows))
        strip = ScoredStrip(self.densities, examples)
        middles = strip.best_in_boxes().middles
        paths = self.chain.viterbi(strip.emissions(middles, np.arange(len(windows)))).T
        frames = examples.limits[:, :1] + np.arange(np.ptp(examples.limits[0]))
        return np.take_along_axis(paths, _places_in_window(frames, middles), axis=1)

    def predict_boxes(self, clips: Floats, boxes_s: Floats) -> Prediction:
        """Score the best call in each of the (clips, 2) boxes of (clips, samples) audio."""
        examples, origins = self._boxed(self.front_end.power(clips), boxes_s)
        located = ScoredStrip(self.densities, examples).best_in_boxes()
        return self._prediction(examples, located, origins, clips.shape[1])

    def explain_box(self, clip: Floats, box_s: Floats) -> tuple[Prediction, Frames]:
        """Score one (2,) box of (samples,) audio, and analyse it frame by frame."""
        front_end = self.front_end
        power = front_end.power(clip[None])
        examples, origins = self._boxed(power, box_s[None])
        strip = ScoredStrip(self.densities, examples)
        located = strip.best_in_boxes()
        emissions = strip.emissions(located.middles, np.zeros(1, int))
        posteriors = self.chain.posteriors(emissions).states[..., 0]

        # The frames are those of the box and of the window around its call.
        reached = np.append(window_frames(located.middles), examples.boxes.astype(int))
        frames = np.arange(reached.min(), reached.max() + 1)
        frames = frames[examples.is_audio(frames[None])[0]]
        places = _places_in_window(frames[None], located.middles)[0]
        evidence = (posteriors * emissions[..., 0]).sum(axis=0)
        in_window = np.isin(frames, window_frames(located.middles))
        lane = Lane(
            name="positive",
            unit="state",
            path=self.chain.viterbi(emissions)[places, 0],
            posteriors=posteriors[:, places],
            state_names=state_names(self.densities.call_states),
            background=background_states(self.densities.call_states),
        )
        own_frames = frames - origins[0]
        return self._prediction(examples, located, origins, len(clip)), Frames(
            times_s=(own_frames + 0.5) * front_end.hop_s,
            frame_s=front_end.frame_samples / front_end.rate_hz,
            hop_s=front_end.hop_s,
            energies_db=10 * np.log10(power[0, own_frames] + 1e-20),
            features=np.log1p(examples.ratios[frames]),
            feature_name="Above noise",
            lanes=[lane],
            evidence=np.where(in_window, evidence[places], 0),
        )

    def search(self, samples: Floats) -> Prediction:
        """Find each place in continuous audio where a call fits best. There are no embeddings."""
        ratios = self.front_end.ratios(self.front_end.power(samples))
        examples = CallExamples.of([Excerpt(ratios, (0, len(ratios)), UNLABELLED)])
        located = ScoredStrip(self.densities, examples).every_sound()
        bounds_s = self._bounds_s(located, examples.limits[:, 0], len(samples))
        return Prediction(located.scores, bounds_s, np.zeros((len(bounds_s), 0), np.float32))

    def adapted(
        self, training_set: TrainingSet, logit: Callable[[Floats], Floats], progress: Progress
    ) -> "CallScorer":
        """Train the densities further on these clips."""
        examples = examples_of(self.front_end, training_set)
        rng = np.random.default_rng(0)
        densities = discriminate(self.densities, examples, CallOptions.epochs, rng, progress)
        return replace(self, densities=densities)

    def _whole(self, clips: Floats) -> Floats:
        return np.tile([0, clips.shape[1] / self.front_end.rate_hz], (len(clips), 1))

    def _boxed(self, power: Floats, boxes_s: Floats) -> tuple[CallExamples, Ints]:
        """Join the clips' boxes in a strip. Also return where each clip's first frame would be."""
        boxes = boxes_s / self.front_end.hop_s
        pairs = zip(self.front_end.ratios(power), boxes, strict=True)
        examples = CallExamples.of([excerpt_around(*pair, UNLABELLED) for pair in pairs])
        return examples, np.round(examples.boxes[:, 0] - boxes[:, 0]).astype(int)

    def _prediction(
        self, examples: CallExamples, located: Located, origins: Ints, samples: int
    ) -> Prediction:
        """Give each call its times. Its embedding is the features of three frames along it."""
        frames = located.middles[:, None] + np.array([-1, 0, 1]) * (FRAMES_PER_CALL // 4)
        terms = self.densities.terms(examples.patches_at(frames))
        embeddings = terms[:, 1:].reshape(len(frames), -1)
        return Prediction(located.scores, self._bounds_s(located, origins, samples), embeddings)

    def _bounds_s(self, located: Located, origins: Ints, samples: int) -> Floats:
        bounds_s = (located.bounds - origins[:, None]) * self.front_end.hop_s
        return np.asarray(np.clip(bounds_s, 0, samples / self.front_end.rate_hz))


def context_s_of(front_end: CallFrontEnd) -> float:
    """Return the audio that a model with this front end needs on each side of a box."""
    frames = MARGIN_FRAMES + NOISE_CELL_FRAMES + NOISE_FRAMES // 2 + FRAMES_PER_CALL
    return frames * front_end.hop_s


def excerpt_around(ratios: Floats, box: Floats, label: int, is_tight: bool = False) -> Excerpt:
    """Cut the frames that a (2,) box is scored on from (frames, bands) ratios."""
    first = min(max(0, math.floor(box[0]) - MARGIN_FRAMES), len(ratios) - 1)
    end = max(first + 1, math.ceil(box[1]) + MARGIN_FRAMES)
    return Excerpt(ratios[first:end], (box[0] - first, box[1] - first), label, is_tight)


def annotated_excerpts(recording: Recording, front_end: CallFrontEnd) -> list[Excerpt]:
    """Cut a recording in which every call is marked into its calls, and windows that hold none."""
    ratios = front_end.ratios(front_end.power(recording.samples))
    calls = recording.calls_s / front_end.hop_s
    excerpts = [excerpt_around(ratios, box, CALL, is_tight=True) for box in calls]
    for first in range(0, len(ratios) - WINDOW_FRAMES + 1, WINDOW_FRAMES):
        box = np.array([first, first + WINDOW_FRAMES])
        if not np.any((calls[:, 0] < box[1]) & (calls[:, 1] > box[0])):
            excerpts.append(excerpt_around(ratios, box, NOT_CALL))
    return excerpts


def examples_of(front_end: CallFrontEnd, training_set: TrainingSet) -> CallExamples:
    """Make an excerpt of each clip, whose box is its marked call or else all of it.

    Any recordings are cut up too.
    """
    clips = training_set.clips
    parts = blocks(len(clips), BLOCK_SAMPLES // clips.shape[1])
    ratios = np.concatenate([front_end.ratios(front_end.power(clips[part])) for part in parts])
    boxes = training_set.bounds_s / front_end.hop_s
    is_tight = np.isfinite(boxes).all(axis=1)
    boxes[~is_tight] = 0, ratios.shape[1]
    rows = zip(ratios, boxes, training_set.labels.tolist(), is_tight.tolist(), strict=True)
    excerpts = [excerpt_around(*row) for row in rows]
    for recording in training_set.recordings:
        excerpts += annotated_excerpts(recording, front_end)
    return CallExamples.of(excerpts)


def _places_in_window(frames: Ints, middles: Ints) -> Ints:
    """Return the frame of each row's window that is nearest to each of its frames."""
    return np.asarray(np.clip(frames - window_frames(middles)[:, :1], 0, WINDOW_FRAMES - 1))
