"""Synthetic clips for trying whaleview. None of it is real whale sound."""

from pathlib import Path

import numpy as np
import soundfile

from whaleview.base.arrays import Floats
from whaleview.base.files import replacing
from whaleview.dsp import synthesis
from whaleview.tables.cells import write_cells

RATE_HZ, CLIP_S, CLIPS = 2000, 2, 240
CALL_SHARE, CONFUSER_SHARE, WRONG_SHARE = 0.35, 0.3, 0.06
# The first clip is a textbook call.
FIRST_CALL = synthesis.Sweep(0.5, 1.45, 95, 200)


def make_demo(folder: Path, count: int = CLIPS) -> tuple[Path, Path]:
    """The folder of clips and their table of labels, a few of which are wrong on purpose."""
    clips, table = folder / "synthetic clips", folder / "labels.csv"
    if table.exists():
        return clips, table
    clips.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(4)
    rows: list[tuple[object, ...]] = [("clip_name", "label", "made_as")]
    for index in range(count):
        sound, kind = sea_noise(CLIP_S * RATE_HZ, rng), "noise"
        draw = rng.random() if index else 0
        if draw < CALL_SHARE + CONFUSER_SHARE:
            kind = "up-call" if draw < CALL_SHARE else "another sound"
            invent = synthesis.random_upcall if draw < CALL_SHARE else synthesis.random_confuser
            sweep = invent(rng, CLIP_S) if index else FIRST_CALL
            sound = synthesis.add_sweep(sound, sweep, rng.uniform(0, 10), RATE_HZ, rng)
        name = f"synthetic{index + 1:03}.wav"
        with replacing(clips / name) as temporary:
            soundfile.write(temporary, sound * (0.3 / np.abs(sound).max()), RATE_HZ, format="WAV")
        is_wrong = index > 0 and rng.random() < WRONG_SHARE
        rows.append((name, int((kind == "up-call") != is_wrong), f"synthetic {kind}"))
    write_cells(table, rows)
    return clips, table


def sea_noise(length: int, rng: np.random.Generator) -> Floats:
    """As a buoy's filters leave it, sometimes with a ship's steady tones."""
    hertz = np.fft.rfftfreq(length, 1 / RATE_HZ)
    colour = (hertz + 5) / (hertz + rng.uniform(100, 500)) / np.sqrt(1 + (hertz / 790) ** 26)
    for _ in range(rng.integers(3)):
        colour *= 1 + rng.uniform(1, 4) * np.exp(-(((hertz - rng.uniform(50, 450)) / 1.5) ** 2))
    return np.asarray(
        np.fft.irfft(np.fft.rfft(rng.standard_normal(length)) * colour, length), np.float32
    )
