"""A synthetic call that falls from 300 to 150 Hz, among other tones, and teaching it."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

import whaleview
from tests.other_calls import COLUMNS, Species, random_tone, tone, write_recordings, write_table
from whaleview.dsp.resampling import resample
from whaleview.models.scanning import find_candidates

CLASS = "downsweep"
FIRST_HZ = 300
LAST_HZ = 150
SNR_DB = (3, 12)


def downsweep(times_s, rng):
    return tone(times_s, np.multiply([FIRST_HZ, LAST_HZ], rng.uniform(0.97, 1.03)))


DOWNSWEEP = Species(CLASS, 2000, 0.5, (130, 330), downsweep, random_tone(130, 330))


@dataclass
class Annotated:
    """A folder with one recording, and a row for each of its calls."""

    folder: Path
    rows: list

    @classmethod
    def write(cls, folder, seed, calls=12, species=DOWNSWEEP, snr_db=SNR_DB, looseness=0.1):
        return cls(folder, write_recordings(folder, species, 1, calls, seed, snr_db, looseness))

    @property
    def path(self):
        return self.folder / self.rows[0]["filename"]

    @property
    def spans_s(self):
        return np.array([(row["start"], row["end"]) for row in self.rows])

    def read(self):
        return soundfile.read(self.path, dtype="float32")

    def samples_for(self, model):
        return resample(*self.read(), model.rate_hz)

    def is_call(self, bounds_s):
        """Which of these sounds have their middle in a call."""
        middles_s = np.mean(bounds_s, axis=1, keepdims=True)
        return ((self.spans_s[:, 0] < middles_s) & (middles_s < self.spans_s[:, 1])).any(axis=1)

    def found_first(self, model):
        """The share of calls among as many of the model's best candidates as there are calls."""
        found = find_candidates(model, self.samples_for(model))
        return self.is_call(found.bounds_s[np.argsort(-found.scores)[: len(self.rows)]]).mean()


@dataclass
class Downsweeps:
    lesson: Annotated
    unseen: Annotated
    model: whaleview.Classifier
    model_file: Path


def store_of(audio, rows, columns=COLUMNS, report=None):
    with tempfile.TemporaryDirectory() as folder:
        table = write_table(Path(folder) / "boxes.csv", rows, columns)
        return whaleview.read_source(
            audio, table, class_name=CLASS, report=report or whaleview.Report()
        )


def teach(audio, rows, columns=COLUMNS, report=None, recipe="call-hmm"):
    report = report or whaleview.Report()
    store = store_of(audio, rows, columns, report)
    return whaleview.train(store, recipe, class_name=CLASS, report=report)


def teach_downsweep(folder):
    lesson = Annotated.write(folder / "lesson", seed=1)
    model = teach(lesson.folder, lesson.rows[:5])
    whaleview.save_model(model, folder / "model.h5")
    return Downsweeps(
        lesson, Annotated.write(folder / "unseen", seed=2), model, folder / "model.h5"
    )
