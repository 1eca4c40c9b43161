"""Make synthetic clips for trying whaleview. None of it is real whale sound."""

from pathlib import Path

import numpy as np
import soundfile

from whaleview.base.arrays import Floats
from whaleview.base.writing import replacing
from whaleview.dsp import synthesis
from whaleview.tables.cells import write_cells

RATE_HZ = 2000
CLIP_S = 2
CLIP_COUNT = 240
PEAK_LEVEL = 0.3
CALL_SHARE = 0.35
CONFUSER_SHARE = 0.3
WRONG_LABEL_SHARE = 0.06
# The first clip, which a newcomer sees first, is a typical call with the right label.
FIRST_CALL = synthesis.Sweep(0.5, 1.45, 95, 200)


def demo_paths(folder: Path) -> tuple[Path, Path]:
    """Return the folder of the demo's clips, and their table of labels."""
    return folder / "synthetic clips", folder / "labels.csv"


def make_demo(folder: Path, count: int = CLIP_COUNT) -> tuple[Path, Path]:
    """Write the demo into `folder`, unless it is there already.

    Returns the folder of clips and their table of labels, a few of which are wrong on purpose.
    """
    clips_folder, table = demo_paths(folder)
    if table.exists():
        return clips_folder, table
    clips_folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(4)
    rows: list[tuple[object, ...]] = [("clip_name", "label", "made_as")]
    for index in range(count):
        is_first = index == 0
        samples = sea_noise(CLIP_S * RATE_HZ, rng)
        kind, sweep = ("up-call", FIRST_CALL) if is_first else _random_content(rng)
        if sweep is not None:
            snr_db = rng.uniform(0, 10)
            samples = synthesis.add_sweep(samples, sweep, snr_db, RATE_HZ, rng)
        name = f"synthetic{index + 1:03}.wav"
        gain = PEAK_LEVEL / np.abs(samples).max()
        with replacing(clips_folder / name) as temporary:
            soundfile.write(temporary, samples * gain, RATE_HZ, format="WAV")
        label = int(kind == "up-call")
        if not is_first and rng.random() < WRONG_LABEL_SHARE:
            label = 1 - label
        rows.append((name, label, f"synthetic {kind}"))
    write_cells(table, rows)
    return clips_folder, table


def sea_noise(length: int, rng: np.random.Generator) -> Floats:
    """Return `length` samples of noise like a buoy's, sometimes with a ship's steady tones."""
    frequencies_hz = np.fft.rfftfreq(length, 1 / RATE_HZ)
    high_pass = (frequencies_hz + 5) / (frequencies_hz + rng.uniform(100, 500))
    anti_alias_loss = np.sqrt(1 + (frequencies_hz / 790) ** 26)
    gain = high_pass / anti_alias_loss
    for _ in range(rng.integers(3)):
        tone_gain = rng.uniform(1, 4)
        tone_hz = rng.uniform(50, 450)
        gain *= 1 + tone_gain * np.exp(-(((frequencies_hz - tone_hz) / 1.5) ** 2))
    white_spectrum = np.fft.rfft(rng.standard_normal(length))
    return np.asarray(np.fft.irfft(white_spectrum * gain, length), np.float32)


def _random_content(rng: np.random.Generator) -> tuple[str, synthesis.Sweep | None]:
    """Choose what a clip holds besides noise. Returns its description and its sweep, if any."""
    draw = rng.random()
    if draw < CALL_SHARE:
        return "up-call", synthesis.random_upcall(rng, CLIP_S)
    if draw < CALL_SHARE + CONFUSER_SHARE:
        return "another sound", synthesis.random_confuser(rng, CLIP_S)
    return "noise", None
