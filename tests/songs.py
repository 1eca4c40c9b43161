"""Songs of short notes, each with its box."""

import numpy as np

from tests.support import write

RATE_HZ = 8000
NOTE = 800  # samples
STEP = 1600  # from one note to the next
NOTES = 14
SETTINGS = {
    "folds": 2,
    "model.em.restarts": 1,
    "model.positive.components": 1,
    "model.negative.components": 1,
    "front_end.rate_hz": RATE_HZ,
    "front_end.high_hz": 4000.0,
    "front_end.frame_samples": 128,
    "front_end.hop_samples": 64,
}


def song(seed):
    """Notes of 0.1 s. Every third is high and is the call, so each low one has a call near it."""
    rng = np.random.default_rng(seed)
    samples = rng.normal(0, 0.01, (NOTES + 1) * STEP)
    for index in range(NOTES):
        hertz = (2000 if index % 3 == 0 else 1000) * rng.uniform(0.97, 1.03)
        note = 0.2 * np.sin(2 * np.pi * hertz * np.arange(NOTE) / RATE_HZ) * np.hanning(NOTE)
        samples[index * STEP + NOTE :][:NOTE] += note
    return samples.astype(np.float32)


def songs(folder, seeds):
    lines = ["file,start,end,label"]
    for seed in seeds:
        write(folder / "audio" / f"song{seed}.wav", song(seed), RATE_HZ, subtype="FLOAT")
        for index in range(NOTES):
            start_s = (index * STEP + NOTE) / RATE_HZ
            lines.append(f"song{seed}.wav,{start_s},{start_s + 0.1:.1f},{int(index % 3 == 0)}")
    (folder / "boxes.csv").write_text("\n".join(lines))
    return folder / "audio", folder / "boxes.csv"
