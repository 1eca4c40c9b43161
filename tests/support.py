"""Sounds and readers that several tests use."""

import csv
from pathlib import Path

import h5py
import numpy as np
import soundfile

from whaleview.base.error_log import log_path
from whaleview.dsp.synthesis import Sweep, add_sweep
from whaleview.importing.demo import sea_noise

ROOT = Path(__file__).parents[1]
DATA = ROOT.parent / "shared" / "data"
NO_DATA = "the real data is not beside this checkout"


def logged():
    """The log of unexpected errors."""
    return log_path().read_text("utf-8") if log_path().is_file() else ""


def noise(seconds=2.0, seed=0):
    sound = sea_noise(int(seconds * 2000), np.random.default_rng(seed))
    return sound * np.float32(0.03 / sound.std())


def with_calls(starts_s, seconds=2.0, seed=0, snr_db=8):
    """Noise with a one-second up-call at each start."""
    sound, rng = noise(seconds, seed), np.random.default_rng(seed)
    for start_s in starts_s:
        first = max(0, min(int((start_s - 0.5) * 2000), len(sound) - 4000))
        begins_s = start_s - first / 2000
        piece = sound[first : first + 4000]
        piece[:] = add_sweep(piece, Sweep(begins_s, begins_s + 1, 95, 190), snr_db, 2000, rng)
    return sound


def with_song(sound):
    """Add a loud, falling unit every 2 s, just above an up-call."""
    rng = np.random.default_rng(0)
    sound = sound.copy()
    for piece in sound.reshape(-1, 4000):
        start_hz = rng.uniform(330, 450)
        piece[:] = add_sweep(piece, Sweep(1.2, 1.8, start_hz, start_hz - 20), 15, 2000, rng)
    return sound


def with_tone(sound, hertz, gain=1.0):
    """Add a tone that wanders 30 Hz either way."""
    contour_hz = hertz + 30 * np.sin(np.arange(len(sound)) / 2500)
    tone = np.sin(2 * np.pi * np.cumsum(contour_hz) / 2000)
    return (sound + gain * sound.std() * tone).astype(np.float32)


def write(path, samples, rate_hz=2000, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate_hz, **options)
    return path


def read_csv(path, delimiter=","):
    with open(path, newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def plain_labels(path, column="label"):
    """As a script with only h5py sees them."""
    with h5py.File(path, "r") as file:
        return dict(
            zip(file["clips/name"].asstr()[:], file[f"clips/{column}"][:].tolist(), strict=True)
        )


def cornell(rows=slice(None)):
    table = read_csv(DATA / "cornell" / "labels.csv")[rows]
    folder = DATA / "cornell" / "clips"
    clips = [soundfile.read(folder / row["clip_name"], dtype="float32")[0] for row in table]
    return np.stack(clips), np.array([int(row["label"]) for row in table])


def shorten_blocks(monkeypatch, margins):
    """Make a scan's blocks this many margins long, with or without a first pass."""
    monkeypatch.setattr("whaleview.detection.scan_blocks.BLOCK_MARGINS", margins)
    monkeypatch.setattr("whaleview.detection.scan_blocks.FIRST_PASS_FACTOR", 1)
