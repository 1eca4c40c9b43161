"""Training batches: labelled clips, synthetic sweeps and windows of long recordings."""

from dataclasses import dataclass

import numpy as np

from whaleview.base.arrays import Floats, Ints
from whaleview.dsp import synthesis
from whaleview.dsp.equalised import EqualisedFrontEnd
from whaleview.models.scorer import Recording, TrainingSet

CLIPS, SWEEPS, CONFUSERS, BACKGROUNDS, ANNOTATED = 48, 7, 2, 6, 1
# A sweep that merely looks like a call is weaker evidence than an analyst's label.
SYNTHETIC_WEIGHT = 0.25
# What plain noise looks like in an equalised image.
NOISE_LEVEL = 0.4


@dataclass(frozen=True, eq=False)
class TrainingBatch:
    images: Floats  # (examples, images, frames, bands)
    labels: Floats
    weights: Floats
    bounds_s: Floats  # (examples, 2): NaN unless known exactly


class Pool:
    """Draws examples more often the more the network has lately been wrong about them."""

    def __init__(self, size: int, floor: float) -> None:
        self._errors = np.full(size, 0.3)
        self._floor = floor
        self._drawn: Ints = np.empty(0, np.intp)

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
        """Indices, and the weights that would undo the preference."""
        priority = self._errors + self._floor
        self._drawn = rng.choice(len(priority), count, p=priority / priority.sum())
        return self._drawn, priority.mean() / priority[self._drawn]

    def learn(self, errors: Floats) -> None:
        self._errors[self._drawn] += 0.6 * (errors - self._errors[self._drawn])


class Examples:
    def __init__(
        self, front_end: EqualisedFrontEnd, training_set: TrainingSet, rng: np.random.Generator
    ) -> None:
        clips, labels = training_set.clips, training_set.labels
        self._front_end, self._clips, self._labels, self._rng = front_end, clips, labels, rng
        self._length = clips.shape[1]
        self._negatives = np.flatnonzero(labels == 0)
        self._clip_pool = Pool(len(clips), floor=0.06)
        self._calls: list[Floats] = []
        self._backgrounds: list[Floats] = []
        minable: list[bool] = []
        for recording in training_set.recordings:
            self._cut(recording)
            # Where analysts marked calls they left out doubtful ones: mining would find those.
            minable += [not len(recording.calls_s)] * (len(self._backgrounds) - len(minable))
        self._minable = np.array(minable, bool)
        self._background_pool = Pool(len(self._backgrounds), floor=0.02)
        self._mined: Ints = np.empty(0, np.intp)

    def draw(self) -> TrainingBatch:
        rng, rate_hz = self._rng, self._front_end.rate_hz
        rows: list[tuple[Floats, float, float]] = []
        for index, weight in zip(*self._clip_pool.draw(CLIPS, rng), strict=True):
            rows.append((self._varied(self._clips[index]), self._labels[index], weight))
        if self._backgrounds:
            self._mined = self._background_pool.draw(BACKGROUNDS, rng)[0]
            rows += [(self._varied(self._backgrounds[index]), 0, 0.7) for index in self._mined]
        if self._calls:
            chosen = rng.integers(len(self._calls), size=ANNOTATED)
            rows += [(self._varied(self._calls[index]), 1, 0.7) for index in chosen]
        bounds_s = [(np.nan, np.nan)] * len(rows)
        for is_call in [True] * SWEEPS + [False] * CONFUSERS:
            invent = synthesis.random_upcall if is_call else synthesis.random_confuser
            sweep = invent(rng, self._length / rate_hz)
            sound = synthesis.add_sweep(
                self._noise(), sweep, rng.triangular(-8, -2, 16), rate_hz, rng
            )
            rows.append((sound, is_call, SYNTHETIC_WEIGHT))
            bounds_s.append((sweep.start_s, sweep.end_s) if is_call else (np.nan, np.nan))
        sounds, labels, weights = (
            np.array(column, np.float32) for column in zip(*rows, strict=True)
        )
        return TrainingBatch(self._images(sounds), labels, weights, np.array(bounds_s))

    def learn(self, errors: Floats) -> None:
        """Take note of how wrong the network was on each example of the last batch."""
        self._clip_pool.learn(errors[:CLIPS])
        if self._backgrounds:
            self._background_pool.learn(errors[CLIPS:][:BACKGROUNDS] * self._minable[self._mined])

    def _cut(self, recording: Recording) -> None:
        length, rate_hz = self._length, self._front_end.rate_hz
        calls = (recording.calls_s * rate_hz).astype(int)
        last = len(recording.samples) - length
        for first in calls.sum(axis=1) // 2 - length // 2:
            if 0 <= first <= last:
                self._calls.append(recording.samples[first : first + length])
        for first in range(0, last + 1, length // 3):
            if not np.any((calls[:, 1] > first) & (calls[:, 0] < first + length)):
                self._backgrounds.append(recording.samples[first : first + length])

    def _noise(self) -> Floats:
        rng = self._rng
        if self._backgrounds and rng.random() < 0.25:
            return self._backgrounds[rng.integers(len(self._backgrounds))]
        return np.asarray(self._clips[rng.choice(self._negatives)])

    def _varied(self, sound: Floats) -> Floats:
        """The same sound a little earlier or later, faster or slower, and in other noise."""
        rng, length = self._rng, self._length
        # Resampling through the spectrum changes pitch and duration together, without aliasing.
        stretched = np.fft.irfft(np.fft.rfft(sound), length + length // 50 * rng.integers(-4, 5))
        padded = np.pad(stretched, length // 4, mode="reflect")
        first = (len(padded) - length) // 2 + rng.integers(-length // 7, length // 7)
        sound = padded[first : first + length]
        if rng.random() < 0.65:
            noise = self._noise()
            own, other = (
                synthesis.band_power(x, 70, 300, self._front_end.rate_hz) for x in (sound, noise)
            )
            sound = sound + noise * np.sqrt(own / (other + 1e-20) * 10 ** rng.uniform(-1.2, 0.0))
        return sound

    def _images(self, sounds: Floats) -> Floats:
        rng = self._rng
        power = self._front_end.power(sounds, stretch=rng.uniform(0.95, 1.05))
        images = self._front_end.images(power)
        # The background's colour helps at a known site; the network must not come to need it.
        images[:, -1] *= (rng.random(len(images)) > 0.25)[:, None, None]
        # Hiding a few bands or frames, and varying the contrast, stops it learning clips by heart.
        for image in images[:, :-1]:
            frame, band = rng.integers(image.shape[1:])
            if rng.random() < 0.5:
                image[:, :, band : band + rng.integers(1, 5)] = NOISE_LEVEL
            if rng.random() < 0.3:
                image[:, frame : frame + rng.integers(1, 6)] = NOISE_LEVEL
            image += (image - NOISE_LEVEL) * rng.uniform(-0.15, 0.15)
        return images
