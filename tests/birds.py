"""A synthetic bird, whose syllables last 85 ms and are 50 ms apart, and models taught from it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

import whaleview
from tests.support import write

RATE_HZ = 8000
SYLLABLE_S = 0.085
STEP_S = 0.135
# Each class's first and last frequency. The last is much like the first, and gets no model.
SYLLABLES = {
    "rise": (1200, 2400),
    "fall": (2400, 1200),
    "<b>flat</b> & $x^$": (1750, 1850),
    "slow rise": (1300, 2300),
}
TAUGHT = list(SYLLABLES)[:3]
MAPPING = {name: name for name in SYLLABLES}


@dataclass
class Bird:
    lesson: Path  # the folder that the models were taught from
    song: Path  # another, with an annotations.csv too
    models: list
    model_files: list


def write_song(folder, seed, bouts=8):
    """Write one recording, with bouts of syllables in a random order, and its table."""
    rng = np.random.default_rng(seed)
    samples = rng.normal(0, 0.004, (1 + 2 * bouts) * RATE_HZ)
    times_s = np.arange(round(SYLLABLE_S * RATE_HZ)) / RATE_HZ
    lines = ["filename,start,end,label"]
    for bout in range(bouts):
        for index, name in enumerate(rng.permutation([*SYLLABLES, *SYLLABLES])):
            first_hz, last_hz = np.multiply(SYLLABLES[name], rng.uniform(0.98, 1.02))
            phase = first_hz * times_s + (last_hz - first_hz) * times_s**2 / (2 * SYLLABLE_S)
            sound = np.sin(2 * np.pi * phase) * np.hanning(len(times_s)) ** 0.3
            start_s = round(1 + 2 * bout + index * STEP_S, 3)
            samples[round(start_s * RATE_HZ) :][: len(sound)] += rng.uniform(0.03, 0.06) * sound
            lines.append(f"{folder.name}.wav,{start_s},{start_s + SYLLABLE_S:.3f},{name}")
    write(folder / f"{folder.name}.wav", samples, RATE_HZ)
    (folder / "annotations.csv").write_text("\n".join(lines))
    return folder


def annotated(folder):
    return whaleview.read_source(folder, folder / "annotations.csv", MAPPING)


def teach_bird(folder):
    lesson = write_song(folder / "lesson", seed=1, bouts=4)
    store = annotated(lesson)
    models = [whaleview.train(store, "call-hmm", class_name=name) for name in TAUGHT]
    files = [folder / f"{index}.h5" for index in range(len(models))]
    for model, path in zip(models, files, strict=True):
        whaleview.save_model(model, path)
    return Bird(lesson, write_song(folder / "song", seed=2), models, files)
