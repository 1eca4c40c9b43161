"""Scoring with the network and the call's chain of states."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Any, ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from whaleview.base.arrays import Array, Floats, Ints, sigmoid
from whaleview.base.parallel import blocks, each
from whaleview.base.progress import Progress
from whaleview.dsp.equalised import EqualisedFrontEnd
from whaleview.dsp.spectra import running_median
from whaleview.models.chain import Chain
from whaleview.models.scorer import (
    Frames,
    Lane,
    Prediction,
    TrainingMonitor,
    TrainingSet,
    call_bounds,
)
from whaleview.models.upcall.options import UpcallOptions
from whaleview.models.upcall.runtime import Runtime
from whaleview.models.upcall.states import CALL_STATES, CHAIN, STATE_NAMES, with_background
from whaleview.models.upcall.training import train_network

BACKGROUND = (0, len(STATE_NAMES) - 1)
NOISE_FRAMES, NOISE_CELL_FRAMES = 192, 32
# The network sees less than this far either way, so strips that overlap by it join exactly.
STRIP_FRAMES, REACH_FRAMES = 1024, 40
MEMORY_CLIPS = 6000
ADAPTATION_STEPS = 15
# How firmly the training clips hold the emission layer, against one new verdict each.
MEMORY_WEIGHT = 1200.0
# Holds the weights that the training clips never used, which new sounds would otherwise abuse.
RIDGE = 0.3


@dataclass(frozen=True, eq=False)
class UpcallScorer:
    front_end: EqualisedFrontEnd
    network: bytes  # ONNX, from images to hidden units
    emission: Floats  # (hidden + 1, call states): the last row is the bias
    prior_precision: (
        Floats  # (emission.size, emission.size): what moving the layer costs on its old clips
    )

    FrontEndType: ClassVar[type[Any]] = EqualisedFrontEnd
    OptionsType: ClassVar[type[Any]] = UpcallOptions
    block_samples: ClassVar[int] = 2**19
    chain: ClassVar[Chain] = CHAIN
    training_extra: ClassVar[str] = "train"

    @classmethod
    def fit(
        cls,
        front_end: EqualisedFrontEnd,
        options: UpcallOptions,
        training_set: TrainingSet,
        seed: int,
        monitor: TrainingMonitor,
    ) -> "UpcallScorer":
        network, emission = train_network(front_end, options, training_set, seed, monitor)
        draft = cls(front_end, network, emission, np.zeros(0))
        some = np.random.default_rng(seed).permutation(len(training_set.clips))[:MEMORY_CLIPS]
        scores, gradients = draft._gradients(
            draft._all_hidden(training_set.clips[some], monitor.progress)
        )
        # The log loss's curvature, with a floor so that clear cases hold the layer too.
        curvature = sigmoid(scores) * sigmoid(-scores) + 0.01
        prior_precision = (gradients.T * curvature) @ gradients / len(gradients)
        return replace(draft, prior_precision=prior_precision.astype(np.float32))

    @classmethod
    def from_arrays(
        cls, front_end: EqualisedFrontEnd, arrays: Mapping[str, Array]
    ) -> "UpcallScorer":
        emission = arrays["emission"].astype(np.float32).reshape(-1, CALL_STATES)
        prior_precision = arrays["stiffness"].reshape(emission.size, emission.size)
        return cls(front_end, arrays["onnx"].tobytes(), emission, prior_precision)

    def arrays(self) -> dict[str, Array]:
        network = np.frombuffer(self.network, np.uint8)
        return {"onnx": network, "emission": self.emission, "stiffness": self.prior_precision}

    def predict(self, windows: Floats) -> Prediction:
        return self._decode(self._hidden(windows))

    def grain_samples(self, window: int) -> int:
        hop = self.front_end.hop_samples
        return hop * math.lcm(NOISE_CELL_FRAMES, 2 * self._stride(window))

    def _stride(self, window: int) -> int:
        """In the network's steps, from one window of a recording to the next: about a quarter."""
        return math.ceil(window / (2 * self.front_end.hop_samples) / 4)

    def predict_along(self, samples: Floats, window: int) -> tuple[Ints, Prediction]:
        """Run the network once along a recording, against noise measured over many seconds."""
        power = self.front_end.power(samples[None])
        images = self.front_end.images(
            power, running_median(power, NOISE_FRAMES, NOISE_CELL_FRAMES)
        )[0]
        steps = images.shape[1] // 2
        spare = -images.shape[1] % STRIP_FRAMES
        padded = np.pad(images, ((0, 0), (REACH_FRAMES, REACH_FRAMES + spare), (0, 0)), "reflect")
        strips = sliding_window_view(padded, STRIP_FRAMES + 2 * REACH_FRAMES, axis=1)[
            :, ::STRIP_FRAMES
        ]
        hidden = self.runtime.hidden(np.ascontiguousarray(strips.transpose(1, 0, 3, 2)))
        hidden = hidden[:, REACH_FRAMES // 2 : -REACH_FRAMES // 2].reshape(-1, hidden.shape[2])
        step = 2 * self.front_end.hop_samples
        length = window // step
        firsts = np.append(np.arange(0, steps - length, self._stride(window)), steps - length)
        return firsts * step, self._decode(hidden[firsts[:, None] + np.arange(length)])

    def _decode(self, hidden: Floats) -> Prediction:
        """From (windows, frames, hidden) to scores, and the bounds of the Viterbi paths' calls."""
        emissions = self._emissions(hidden)
        in_call = ~np.isin(CHAIN.viterbi(emissions), BACKGROUND)
        bounds_s = call_bounds(in_call, self._times_s(len(in_call)), self.front_end.step_s)
        embeddings = (in_call.T[:, None].astype(np.float32) @ hidden)[:, 0]
        return Prediction(CHAIN.log_likelihood(emissions), bounds_s, embeddings)

    def paths(self, windows: Floats) -> Ints:
        return CHAIN.viterbi(self._emissions(self._hidden(windows))).T

    def frames(self, window: Floats) -> Frames:
        power = self.front_end.power(window[None])
        images = self.front_end.images(power)
        emissions = self._emissions(self.runtime.hidden(images))
        path, posteriors = (
            CHAIN.viterbi(emissions)[:, 0],
            CHAIN.posteriors(emissions).states[..., 0],
        )

        def per_step(values: Floats) -> Floats:
            return np.asarray(values[: 2 * len(path)].reshape(len(path), 2, -1).mean(axis=1))

        front_end = self.front_end
        return Frames(
            times_s=self._times_s(len(path)),
            frame_s=(max(front_end.frame_samples) + front_end.hop_samples) / front_end.rate_hz,
            hop_s=front_end.step_s,
            energies_db=10 * np.log10(per_step(power[0, -1]) + 1e-20),
            features=per_step(images[0, -2]),
            feature_name="Above noise",
            lanes=[Lane("positive", "state", path, posteriors, STATE_NAMES, BACKGROUND)],
            evidence=(posteriors * emissions[..., 0]).sum(axis=0),
        )

    def adapted(
        self, training_set: TrainingSet, logit: Callable[[Floats], Floats], progress: Progress
    ) -> "UpcallScorer":
        """Refit the emission layer, with the training clips standing in as a Gaussian prior."""
        from scipy.optimize import minimize

        hidden, size = self._all_hidden(training_set.clips, progress), self.emission.size
        gain = float(np.diff(logit(np.array([0.0, 1.0])))[0])
        ridge = np.eye(size) * np.diag(self.prior_precision).mean() * RIDGE
        # In these coordinates the prior is round, and a few steps reach the optimum.
        unfold = np.linalg.inv(np.linalg.cholesky(MEMORY_WEIGHT * (self.prior_precision + ridge))).T
        steps = count()

        def moved(position: Floats) -> "UpcallScorer":
            change = (unfold @ position).reshape(self.emission.shape).astype(np.float32)
            return replace(self, emission=self.emission + change)

        def loss_and_gradient(position: Floats) -> tuple[float, Floats]:
            progress("Refitting the emission layer", min(1, next(steps) / ADAPTATION_STEPS))
            scores, gradients = moved(position)._gradients(hidden)
            logits = logit(scores)
            loss = (
                np.sum(np.logaddexp(0, logits) - training_set.labels * logits)
                + position @ position / 2
            )
            return float(loss), gain * (
                sigmoid(logits) - training_set.labels
            ) @ gradients @ unfold + position

        options = {"maxfun": ADAPTATION_STEPS}
        return moved(
            minimize(
                loss_and_gradient, np.zeros(size), jac=True, method="L-BFGS-B", options=options
            ).x
        )

    @cached_property
    def runtime(self) -> Runtime:
        return Runtime(self.network)

    def _hidden(self, windows: Floats) -> Floats:
        parts = blocks(len(windows), 16)
        power = (self.front_end.power(windows[part]) for part in parts)
        return np.concatenate([self.runtime.hidden(self.front_end.images(one)) for one in power])

    def _all_hidden(self, clips: Floats, progress: Progress) -> Floats:
        parts, found = blocks(len(clips), 64), []
        for part in each(lambda part: self._hidden(clips[part]), parts):
            found.append(part)
            progress("Listening to the clips", len(found) / len(parts))
        return np.concatenate(found)

    def _emissions(self, hidden: Floats) -> Floats:
        return with_background(hidden @ self.emission[:-1] + self.emission[-1])

    def _gradients(self, hidden: Floats) -> tuple[Floats, Floats]:
        """Each clip's score, and its (clips, emission.size) slope in the emission layer."""
        posteriors = CHAIN.posteriors(self._emissions(hidden))
        occupancy = np.ascontiguousarray(posteriors.states[1:-1].T)
        gradients = [hidden.swapaxes(1, 2) @ occupancy, occupancy.sum(axis=1, keepdims=True)]
        flat = np.concatenate(gradients, axis=1, dtype=np.float64).reshape(len(hidden), -1)
        return posteriors.log_likelihood, flat

    def _times_s(self, frames: int) -> Floats:
        return (np.arange(frames) + 0.5) * self.front_end.step_s
