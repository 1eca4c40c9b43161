"""The scorer that decodes the network's outputs with the call's chain of states."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Any, ClassVar

import numpy as np

from whaleview.base.arrays import Array, Floats, Ints, sigmoid
from whaleview.base.errors import require
from whaleview.base.parallel import blocks, each
from whaleview.base.progress import Progress
from whaleview.dsp.equalised import EqualisedFrontEnd
from whaleview.dsp.equalised_settings import MIN_FILTERS
from whaleview.models.chain import Chain
from whaleview.models.cost import Cost, check_cost, check_window
from whaleview.models.scorer import (
    Frames,
    Lane,
    Prediction,
    TrainingMonitor,
    TrainingSet,
    call_bounds,
)
from whaleview.models.upcall.cost import first_pass_cost, network_cost
from whaleview.models.upcall.examples import CLIPS
from whaleview.models.upcall.first_pass import FirstPass
from whaleview.models.upcall.options import UpcallOptions
from whaleview.models.upcall.runtime import Runtime
from whaleview.models.upcall.second_opinion import SecondOpinion
from whaleview.models.upcall.states import (
    BACKGROUND_STATES,
    CALL_STATES,
    CHAIN,
    STATE_NAMES,
    with_background,
)
from whaleview.models.upcall.strips import NOISE_CELL_FRAMES, STRIP_FRAMES, hidden_at, images_along
from whaleview.models.upcall.training import train_network

BLOCK_SAMPLES = 2**19
PROGRESS_CLIPS = 64
# A call state's score where the first pass has ruled a call out.
UNMARKED_SCORE = -50.0
# A first pass draws this many batches for each of the network's, within these limits.
FIRST_PASS_SHARE = 0.3
MIN_FIRST_PASS_BATCHES = 300
MAX_FIRST_PASS_BATCHES = 1500
# The prior for adaptation is estimated from a sample of this many training clips.
PRIOR_SAMPLE_CLIPS = 6000
# In adaptation, the prior counts for as much as this many new verdicts.
PRIOR_WEIGHT = 1200.0
# The ridge constrains the weights that no training clip used, which new sounds could overfit.
RIDGE = 0.3
ADAPTATION_STEPS = 15


@dataclass(frozen=True, eq=False)
class UpcallScorer:
    """A `Scorer` in which a network gives the emission scores of a left-right HMM.

    The network gives one output, called a step, for every two frames of the front end.
    """

    front_end: EqualisedFrontEnd
    network: bytes  # ONNX, from images to hidden units
    emission: Floats  # (hidden + 1, call states): the last row is the bias
    # (emission.size, emission.size): the curvature of the training loss in the emission layer.
    prior_precision: Floats
    second_opinion: SecondOpinion | None = None  # only if it was trained with recordings
    first_pass: FirstPass | None = None

    FrontEndType: ClassVar[type[Any]] = EqualisedFrontEnd
    OptionsType: ClassVar[type[Any]] = UpcallOptions
    chain: ClassVar[Chain] = CHAIN
    training_extra: ClassVar[str] = "train"

    def __repr__(self) -> str:
        return f"<UpcallScorer: a network of {len(self.network):,} bytes, {CHAIN.states} states>"

    @classmethod
    def fit(
        cls,
        front_end: EqualisedFrontEnd,
        options: UpcallOptions,
        training_set: TrainingSet,
        seed: int,
        monitor: TrainingMonitor,
    ) -> "UpcallScorer":
        """Train the network, then estimate the prior that later adaptation uses."""
        check_window(training_set.clips.shape[1])
        network, emission = train_network(front_end, options, training_set, seed, monitor)
        trained = cls(front_end, network, emission, prior_precision=np.zeros(0))
        order = np.random.default_rng(seed).permutation(len(training_set.clips))
        sample = training_set.clips[order[:PRIOR_SAMPLE_CLIPS]]
        scores, gradients = trained._gradients(trained._all_hidden(sample, monitor.progress))
        # The log loss's curvature is given a floor, so that easy clips constrain the layer too.
        curvature = sigmoid(scores) * sigmoid(-scores) + 0.01
        prior_precision = (gradients.T * curvature) @ gradients / len(gradients)
        opinion = None
        if training_set.recordings:
            opinion = SecondOpinion.fit(front_end.rate_hz, training_set, seed, monitor.progress)
        return cls(front_end, network, emission, prior_precision.astype(np.float32), opinion)

    @classmethod
    def from_arrays(
        cls, front_end: EqualisedFrontEnd, arrays: Mapping[str, Array]
    ) -> "UpcallScorer":
        """Rebuild a scorer from the result of `arrays`."""
        emission = arrays["emission"].astype(np.float32).reshape(-1, CALL_STATES)
        prior_precision = arrays["stiffness"].reshape(emission.size, emission.size)
        opinion = SecondOpinion.from_arrays(arrays)
        require(
            not opinion or opinion.scorer.front_end.rate_hz == front_end.rate_hz,
            "Its two parts have different sample rates.",
        )
        network = arrays["onnx"].tobytes()
        first_pass = FirstPass.from_arrays(arrays)
        return cls(front_end, network, emission, prior_precision, opinion, first_pass)

    def arrays(self) -> dict[str, Array]:
        """Return the parameters, under their names in a model file."""
        network = np.frombuffer(self.network, np.uint8)
        arrays = {"onnx": network, "emission": self.emission, "stiffness": self.prior_precision}
        if self.second_opinion:
            arrays |= self.second_opinion.arrays()
        if self.first_pass:
            arrays |= self.first_pass.arrays()
        return arrays

    def with_first_pass(
        self,
        options: UpcallOptions,
        training_set: TrainingSet,
        logit: Callable[[Floats], Floats],
        seed: int,
        progress: Progress,
    ) -> "UpcallScorer":
        """Add a first pass for scans, if the network's own training was long enough to need one."""
        steps = options.epochs * len(training_set.clips) / CLIPS
        batches = min(round(FIRST_PASS_SHARE * steps), MAX_FIRST_PASS_BATCHES)
        if batches < MIN_FIRST_PASS_BATCHES or self.front_end.filters < MIN_FILTERS:
            return self
        from whaleview.models.upcall.distillation import Teacher, distil

        teacher = Teacher(self.front_end, self._runtime.hidden, self._emissions, logit)
        return replace(self, first_pass=distil(teacher, training_set, batches, seed, progress))

    def cost(self, window_samples: int) -> Cost:
        """Check the network, and estimate the cost of one run of it."""
        if opinion := self.second_opinion:
            check_cost(opinion.scorer.cost(opinion.context_samples))
        if self.first_pass:
            check_cost(first_pass_cost(self.front_end, self.first_pass))
        return network_cost(
            self.front_end,
            self.network,
            hidden_units=len(self.emission) - 1,
            window_samples=window_samples,
        )

    def block_windows(self, window_samples: int) -> int:
        """Return the number of windows to score at once. `_hidden` divides them further."""
        return max(1, BLOCK_SAMPLES // window_samples)

    def predict(self, windows: Floats) -> Prediction:
        """Score (windows, samples) audio."""
        hidden = self._hidden(windows)
        return self._decode(hidden, self._emissions(hidden))

    def paths(self, windows: Floats) -> Ints:
        """Return the Viterbi paths, shaped (windows, steps)."""
        return CHAIN.viterbi(self._emissions(self._hidden(windows))).T

    def frames(self, window: Floats) -> Frames:
        """Analyse one window step by step."""
        return self.explain(window)[1]

    def explain(self, window: Floats) -> tuple[Prediction, Frames]:
        """Return the results of both `predict` and `frames`, from one run of the network."""
        prediction, (frames,) = self.explain_each(window[None])
        return prediction, frames

    def explain_each(self, windows: Floats) -> tuple[Prediction, list[Frames]]:
        """Explain (windows, samples) audio together, which is far quicker than one at a time."""
        front_end = self.front_end
        power = front_end.power(windows)
        images = front_end.images(power)
        hidden = self._runtime.hidden(images)
        emissions = self._emissions(hidden)
        paths = CHAIN.viterbi(emissions)
        posteriors = CHAIN.posteriors(emissions)
        evidence = (posteriors.states * emissions).sum(axis=0)
        steps = len(paths)

        def per_step(values: Floats) -> Floats:
            return np.asarray(values[: 2 * steps].reshape(steps, 2, -1).mean(axis=1))

        def frames_of(index: int) -> Frames:
            lane = Lane(
                name="positive",
                unit="state",
                path=paths[:, index],
                posteriors=posteriors.states[..., index],
                state_names=STATE_NAMES,
                background=BACKGROUND_STATES,
            )
            return Frames(
                times_s=self._times_s(steps),
                frame_s=(max(front_end.frame_samples) + front_end.hop_samples) / front_end.rate_hz,
                hop_s=front_end.step_s,
                energies_db=10 * np.log10(per_step(power[index, -1]) + 1e-20),
                # The last image is the background's colour, and the one before it is the sound.
                features=per_step(images[index, -2]),
                feature_name="Above noise",
                lanes=[lane],
                evidence=evidence[:, index],
            )

        prediction = self._prediction(hidden, posteriors.log_likelihood, paths)
        return prediction, [frames_of(index) for index in range(len(windows))]

    def grain_samples(self, window_samples: int) -> int:
        """Return the step by which a recording's start can move without changing the results."""
        stride_frames = 2 * self._stride_steps(window_samples)
        return self.front_end.hop_samples * math.lcm(NOISE_CELL_FRAMES, stride_frames)

    def predict_along(self, samples: Floats, window_samples: int) -> tuple[Ints, Prediction]:
        """Run the network along a recording, against noise measured over many seconds.

        Return the first sample of each overlapping window, and the windows' results. Windows in
        which the first pass marks no room for a call are left out.
        """
        images = images_along(self.front_end, samples)
        is_marked = np.ones(images.shape[1] // 2, bool)
        if self.first_pass:
            is_marked = self.first_pass.marked_steps(images)
        hidden = np.zeros((len(is_marked), len(self.emission) - 1), np.float32)
        if is_marked.any():
            hidden[is_marked] = hidden_at(self._runtime, images, is_marked)

        step_samples = 2 * self.front_end.hop_samples
        window_steps = window_samples // step_samples
        last = len(hidden) - window_steps
        first_steps = np.append(np.arange(0, last, self._stride_steps(window_samples)), last)
        steps = first_steps[:, None] + np.arange(window_steps)
        steps = steps[is_marked[steps].sum(axis=1) >= CALL_STATES]
        windows = hidden[steps]
        emissions = self._emissions(windows)
        emissions[1:-1, ~is_marked[steps].T] = UNMARKED_SCORE
        return steps[:, 0] * step_samples, self._decode(windows, emissions)

    def second_logits(self, samples: Floats, bounds_s: Floats) -> Floats | None:
        """Return the second opinion's log odds for candidates in a recording, if it has one."""
        return self.second_opinion.logits(samples, bounds_s) if self.second_opinion else None

    def adapted(
        self, training_set: TrainingSet, logit: Callable[[Floats], Floats], progress: Progress
    ) -> "UpcallScorer":
        """Refit the emission layer, with a Gaussian prior in place of the old training clips."""
        from scipy.optimize import minimize

        hidden = self._all_hidden(training_set.clips, progress)
        labels = training_set.labels
        size = self.emission.size
        slope = float(np.diff(logit(np.array([0.0, 1.0])))[0])
        ridge = np.eye(size) * np.diag(self.prior_precision).mean() * RIDGE
        # The search uses whitened coordinates, in which the prior is a standard normal and a few
        # steps reach the optimum. This matrix turns them into a change of the weights.
        root = np.linalg.cholesky(PRIOR_WEIGHT * (self.prior_precision + ridge))
        to_weights = np.linalg.inv(root).T
        evaluations = count()

        def moved(position: Floats) -> "UpcallScorer":
            change = (to_weights @ position).reshape(self.emission.shape).astype(np.float32)
            return replace(self, emission=self.emission + change)

        def loss_and_gradient(position: Floats) -> tuple[float, Floats]:
            progress("Refitting the emission layer", min(1, next(evaluations) / ADAPTATION_STEPS))
            scores, gradients = moved(position)._gradients(hidden)
            logits = logit(scores)
            log_loss = np.sum(np.logaddexp(0, logits) - labels * logits)
            errors = slope * (sigmoid(logits) - labels)
            loss = log_loss + position @ position / 2
            return float(loss), errors @ gradients @ to_weights + position

        result = minimize(
            loss_and_gradient,
            x0=np.zeros(size),
            jac=True,
            method="L-BFGS-B",
            options={"maxfun": ADAPTATION_STEPS},
        )
        # The first pass knows only the old layer, and would hide sounds that are now calls.
        return replace(moved(result.x), first_pass=None)

    @cached_property
    def _runtime(self) -> Runtime:
        return Runtime(self.network)

    def _stride_steps(self, window_samples: int) -> int:
        """Return the steps from one window of a recording to the next: about a quarter of one."""
        return math.ceil(window_samples / (2 * self.front_end.hop_samples) / 4)

    def _hidden(self, windows: Floats) -> Floats:
        """Compute (windows, steps, hidden) units, about one strip's worth of audio at a time."""
        frames = windows.shape[1] // self.front_end.hop_samples
        pieces = []
        for part in blocks(len(windows), STRIP_FRAMES // frames):
            images = self.front_end.images(self.front_end.power(windows[part]))
            pieces.append(self._runtime.hidden(images))
        return np.concatenate(pieces)

    def _all_hidden(self, clips: Floats, progress: Progress) -> Floats:
        """Compute `_hidden` for many clips, on every core."""
        parts = blocks(len(clips), PROGRESS_CLIPS)
        pieces = []
        for piece in each(lambda part: self._hidden(clips[part]), parts):
            pieces.append(piece)
            progress("Running the network on the clips", len(pieces) / len(parts))
        return np.concatenate(pieces)

    def _emissions(self, hidden: Floats) -> Floats:
        """Apply the emission layer. The result is (states, steps, windows)."""
        return with_background(hidden @ self.emission[:-1] + self.emission[-1])

    def _decode(self, hidden: Floats, emissions: Floats) -> Prediction:
        """Run the forward and Viterbi algorithms, for (windows, steps, hidden) units."""
        return self._prediction(hidden, CHAIN.log_likelihood(emissions), CHAIN.viterbi(emissions))

    def _prediction(self, hidden: Floats, scores: Floats, paths: Ints) -> Prediction:
        """Add the bounds of the paths' calls to the scores. An embedding sums its call's units."""
        in_call = ~np.isin(paths, BACKGROUND_STATES)
        bounds_s = call_bounds(in_call, self._times_s(len(paths)), self.front_end.step_s)
        embeddings = (in_call.T[:, None].astype(np.float32) @ hidden)[:, 0]
        return Prediction(scores, bounds_s, embeddings)

    def _gradients(self, hidden: Floats) -> tuple[Floats, Floats]:
        """Return each clip's score, and its gradient with respect to the emission layer.

        The gradients are shaped (clips, emission.size).
        """
        posteriors = CHAIN.posteriors(self._emissions(hidden))
        occupancy = np.ascontiguousarray(posteriors.states[1:-1].T)
        of_weights = hidden.swapaxes(1, 2) @ occupancy
        of_bias = occupancy.sum(axis=1, keepdims=True)
        gradients = np.concatenate([of_weights, of_bias], axis=1, dtype=np.float64)
        return posteriors.log_likelihood, gradients.reshape(len(hidden), -1)

    def _times_s(self, steps: int) -> Floats:
        """Return the time of the centre of each step."""
        return (np.arange(steps) + 0.5) * self.front_end.step_s
