"""Time each command from start to exit."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import soundfile
import soxr

from tests.benchmarks.measure import CLIPS, LABELS, best, command, line, shown
from tests.support import DATA

SCORED_MODELS = ("thesis-gmm", "thesis-frame-gmms", "thesis-hmm", "thesis-left-right", "upcall-hmm")


def long_recording(path, hours, rate_hz):
    """Write a recording that repeats ten minutes made of pieces of the real ones."""
    sources = sorted((DATA / "recordings").rglob("*.wav"))
    pieces = [soundfile.read(source, 100_000, dtype="float32")[0] for source in sources]
    ten_minutes = soxr.resample(np.concatenate(pieces), 2000, rate_hz)
    counts = (ten_minutes * 32767).astype(np.int16)
    with soundfile.SoundFile(path, "w", rate_hz, 1, "PCM_16", format="RF64") as file:
        for _ in range(round(hours * 6)):
            file.write(counts)
    return path


def run():
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        time_starting(scratch)
        time_clip_commands(scratch)
        time_scanning(scratch)


def time_starting(scratch):
    def report_quickest(title, *arguments):
        seconds = min(command(*arguments)[0] for _ in range(5))
        line(title, shown(seconds), "", "")

    report_quickest("`--help`", "--help")
    clip = min(CLIPS.iterdir())
    out = ("--out", scratch / "out.csv")
    for name in ("upcall-hmm", "thesis-hmm"):
        report_quickest(f"`score`, one file, `{name}`", "score", clip, "--model", name, *out)


def time_clip_commands(scratch):
    files = sorted(CLIPS.iterdir())
    reading_s = best(lambda: [len(soundfile.read(path)[0]) for path in files], 2)
    line("Reading the 20,000 files with soundfile", shown(reading_s), "", "")

    def report(title, *arguments):
        seconds, megabytes = command(*arguments)
        line(title, shown(seconds), f"{megabytes} MB", f"{seconds / reading_s:.2f}x reading")

    out = ("--out", scratch / "out.csv")
    store = scratch / "s.h5"
    for name in SCORED_MODELS:
        report(f"`score`, 20,000 files, `{name}`", "score", CLIPS, "--model", name, *out)
    report("`import`, 20,000 files", "import", CLIPS, "--labels", LABELS, "--store", store)
    report("`export`", "export", store, *out)
    report("`evaluate`", "evaluate", store)
    report("`suspects`, with scores cached", "suspects", store, *out)
    copy = shutil.copy(store, scratch / "copy.h5")
    report("`merge`", "merge", store, copy, "--store", scratch / "all.h5")
    report("`adapt`", "adapt", store, "--out", scratch / "adapted.h5")


def time_scanning(scratch):
    for rate_hz in (2000, 48000):
        for length, hours in (("10 minutes", 1 / 6), ("24 hours", 24)):
            path = long_recording(scratch / "long.wav", hours, rate_hz)
            seconds, megabytes = command("scan", path, "--out", scratch / "out.csv")
            title = f"`scan`, {length} at {rate_hz // 1000} kHz"
            line(title, shown(seconds), f"{megabytes} MB", f"{seconds / hours:.2f} s an hour")
            path.unlink()
