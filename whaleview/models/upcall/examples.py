"""Drawing training batches from labelled clips, long recordings and calls of known extent."""

from dataclasses import dataclass

import numpy as np

from whaleview.base.arrays import Floats, Ints, Mask
from whaleview.dsp import synthesis
from whaleview.dsp.equalised import EqualisedFrontEnd
from whaleview.models.scorer import Recording, TrainingSet
from whaleview.models.upcall.augmentation import augmented_images, augmented_sound

# A batch holds these numbers of examples, in this order. The second and third need recordings.
CLIPS = 48
BACKGROUNDS = 8
ANNOTATED_CALLS = 1
# These teach where a call starts and ends. Up-calls are synthesised, with sounds that resemble
# them. Any other class has only its own boxes.
SWEEPS = 7
CONFUSERS = 2
# A labelled clip has a weight of about 1. The labels of these other examples are less certain.
RECORDING_WEIGHT = 0.7
SYNTHETIC_WEIGHT = 0.25
UPCALL_BAND_HZ = (70, 300)
NO_BOUNDS = np.full(2, np.nan)
# Clips seldom hold two calls, so without such examples a second call would count against the first.
NEIGHBOUR_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class TrainingBatch:
    """The examples of one step of gradient descent."""

    images: Floats  # (examples, images, frames, bands)
    labels: Floats  # (examples,)
    weights: Floats  # (examples,)
    bounds_s: Floats  # (examples, 2): NaN unless they are known exactly


@dataclass(frozen=True, eq=False)
class _Example:
    sound: Floats
    label: float
    weight: float
    bounds_s: tuple[float, float] = (np.nan, np.nan)


class ImportanceSampler:
    """Draws indices, preferring the examples on which the network has recently been wrong."""

    def __init__(self, size: int, floor: float) -> None:
        self._errors = np.full(size, 0.3)
        self._floor = floor
        self._drawn: Ints = np.empty(0, np.intp)

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
        """Return indices, and the importance weights that correct for the preference."""
        priority = self._errors + self._floor
        self._drawn = rng.choice(len(priority), count, p=priority / priority.sum())
        return self._drawn, priority.mean() / priority[self._drawn]

    def record_errors(self, errors: Floats) -> None:
        """Update the running average of the error of each example that was last drawn."""
        self._errors[self._drawn] += 0.6 * (errors - self._errors[self._drawn])


class BatchSampler:
    """Draws augmented training batches from a training set."""

    def __init__(
        self, front_end: EqualisedFrontEnd, training_set: TrainingSet, rng: np.random.Generator
    ) -> None:
        self._front_end = front_end
        self._rng = rng
        self._clips = training_set.clips
        self._labels = training_set.labels
        self._length = self._clips.shape[1]
        self._negatives = np.flatnonzero(self._labels == 0)
        self._bounds_s = training_set.bounds_s
        self._shape = training_set.call_shape
        self._boxed = np.flatnonzero((self._labels == 1) & self._fit_in_window(self._bounds_s))
        self._positives = np.flatnonzero(self._labels == 1)
        self._clip_sampler = ImportanceSampler(len(self._clips), floor=0.06)

        self._calls: list[Floats] = []
        self._backgrounds: list[Floats] = []
        is_sure_negative: list[bool] = []
        for recording in training_set.recordings:
            calls, backgrounds = self._cut_windows(recording)
            self._calls += calls
            self._backgrounds += backgrounds
            # Where analysts marked calls, they left out doubtful ones. Preferring the windows with
            # large errors would find exactly those, so it is done only in recordings without calls.
            has_no_calls = len(recording.calls_s) == 0
            is_sure_negative += [has_no_calls] * len(backgrounds)
        self._is_sure_negative = np.array(is_sure_negative, bool)
        self._background_sampler = ImportanceSampler(len(self._backgrounds), floor=0.02)
        self._drawn_backgrounds: Ints = np.empty(0, np.intp)

    def draw(self) -> TrainingBatch:
        """Draw the next batch."""
        rng = self._rng
        examples = []
        indices, weights = self._clip_sampler.draw(CLIPS, rng)
        for index, weight in zip(indices, weights, strict=True):
            examples.append(self._augmented(self._clips[index], self._labels[index], weight))
        if self._backgrounds:
            self._drawn_backgrounds, _ = self._background_sampler.draw(BACKGROUNDS, rng)
            for index in self._drawn_backgrounds:
                examples.append(self._augmented(self._backgrounds[index], 0, RECORDING_WEIGHT))
        if self._calls:
            for index in rng.integers(len(self._calls), size=ANNOTATED_CALLS):
                examples.append(self._augmented(self._calls[index], 1, RECORDING_WEIGHT))
        if self._shape is None:
            examples += [self._synthetic(is_call=True) for _ in range(SWEEPS)]
            examples += [self._synthetic(is_call=False) for _ in range(CONFUSERS)]
        elif len(self._boxed):
            for index in rng.choice(self._boxed, SWEEPS):
                sound, bounds_s = self._clips[index], self._bounds_s[index]
                examples.append(self._augmented(sound, 1, SYNTHETIC_WEIGHT, bounds_s))

        sounds = np.array([example.sound for example in examples], np.float32)
        return TrainingBatch(
            images=augmented_images(self._front_end, sounds, rng),
            labels=np.array([example.label for example in examples], np.float32),
            weights=np.array([example.weight for example in examples], np.float32),
            bounds_s=np.array([example.bounds_s for example in examples]),
        )

    def record_errors(self, errors: Floats) -> None:
        """Record how wrong the network was on each example of the last batch."""
        self._clip_sampler.record_errors(errors[:CLIPS])
        if self._backgrounds:
            background_errors = errors[CLIPS : CLIPS + BACKGROUNDS]
            is_sure = self._is_sure_negative[self._drawn_backgrounds]
            self._background_sampler.record_errors(np.where(is_sure, background_errors, 0))

    def _cut_windows(self, recording: Recording) -> tuple[list[Floats], list[Floats]]:
        """Return a window centred on each call, and overlapping windows that touch no call."""
        length = self._length
        bounds = (recording.calls_s * self._front_end.rate_hz).astype(int)
        last = len(recording.samples) - length
        calls = []
        for first in bounds.sum(axis=1) // 2 - length // 2:
            if 0 <= first <= last:
                calls.append(recording.samples[first : first + length])
        backgrounds = []
        for first in range(0, last + 1, length // 3):
            touches_call = np.any((bounds[:, 1] > first) & (bounds[:, 0] < first + length))
            if not touches_call:
                backgrounds.append(recording.samples[first : first + length])
        return calls, backgrounds

    def _augmented(
        self, sound: Floats, label: float, weight: float, bounds_s: Floats = NO_BOUNDS
    ) -> _Example:
        shape = self._shape
        band_hz = UPCALL_BAND_HZ if shape is None else (shape.low_hz, shape.high_hz)
        # An example with bounds teaches the path, which a second call would confuse.
        may_have_neighbour = label == 1 and np.isnan(bounds_s[0])
        has_neighbour = may_have_neighbour and self._rng.random() < NEIGHBOUR_SHARE
        draw_other = self._draw_neighbour if has_neighbour else self._draw_noise
        changed, bounds_s = augmented_sound(
            sound, bounds_s, self._front_end.rate_hz, band_hz, draw_other, self._rng
        )
        if not self._fit_in_window(bounds_s):
            return _Example(changed, label, weight)
        return _Example(changed, label, weight, (bounds_s[0], bounds_s[1]))

    def _fit_in_window(self, bounds_s: Floats) -> Mask:
        """Return which (..., 2) bounds are known, and lie wholly in a window."""
        window_s = self._length / self._front_end.rate_hz
        return np.asarray((bounds_s[..., 0] >= 0) & (bounds_s[..., 1] <= window_s))

    def _synthetic(self, is_call: bool) -> _Example:
        """Add a synthetic up-call, or a tonal sound that is not one, to real noise."""
        rng = self._rng
        rate_hz = self._front_end.rate_hz
        draw_sweep = synthesis.random_upcall if is_call else synthesis.random_confuser
        sweep = draw_sweep(rng, self._length / rate_hz)
        noise = self._draw_noise()
        snr_db = rng.triangular(-8, -2, 16)
        sound = synthesis.add_sweep(noise, sweep, snr_db, rate_hz, rng)
        if not is_call:
            return _Example(sound, label=0, weight=SYNTHETIC_WEIGHT)
        bounds_s = (sweep.start_s, sweep.end_s)
        return _Example(sound, label=1, weight=SYNTHETIC_WEIGHT, bounds_s=bounds_s)

    def _draw_neighbour(self) -> Floats:
        """Draw a positive clip, and move its call about half a window away."""
        shift = round(self._length * self._rng.uniform(0.3, 0.7))
        return np.asarray(np.roll(self._clips[self._rng.choice(self._positives)], shift))

    def _draw_noise(self) -> Floats:
        """Draw a negative clip or, less often, a window of a recording's background."""
        rng = self._rng
        if self._backgrounds and rng.random() < 0.25:
            return self._backgrounds[rng.integers(len(self._backgrounds))]
        return np.asarray(self._clips[rng.choice(self._negatives)])
