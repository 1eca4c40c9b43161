"""The command line, from start to exit."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import soundfile
import soxr

from tests.benchmarks.measure import CLIPS, LABELS, best, command, line, shown
from tests.support import DATA


def long_recording(path, hours, rate_hz):
    """Real recordings, end to end and over again."""
    pieces = [
        soundfile.read(one, dtype="float32")[0]
        for one in sorted((DATA / "recordings").rglob("*.wav"))
    ]
    piece = soxr.resample(np.concatenate([one[:100_000] for one in pieces]), 2000, rate_hz)
    counts = (piece * 32767).astype(np.int16)
    with soundfile.SoundFile(path, "w", rate_hz, 1, "PCM_16", format="RF64") as file:
        for _ in range(round(hours * 6)):
            file.write(counts)
    return path


def run():
    scratch, files = Path(tempfile.mkdtemp()), sorted(CLIPS.iterdir())
    out, store = ("--out", scratch / "out.csv"), scratch / "s.h5"
    line("`--help`", shown(min(command("--help")[0] for _ in range(5))), "", "")
    for name in ("upcall-hmm", "thesis-hmm"):
        line(
            f"`score`, one file, `{name}`",
            shown(min(command("score", files[0], "--model", name, *out)[0] for _ in range(5))),
            "",
            "",
        )
    reading_s = best(lambda: [len(soundfile.read(path)[0]) for path in files], 2)
    line("Reading the 20,000 files with soundfile", shown(reading_s), "", "")

    def timed(title, *arguments):
        seconds, megabytes = command(*arguments)
        line(title, shown(seconds), f"{megabytes} MB", f"{seconds / reading_s:.2f}x reading")

    for name in (
        "thesis-gmm",
        "thesis-frame-gmms",
        "thesis-hmm",
        "thesis-left-right",
        "upcall-hmm",
    ):
        timed(f"`score`, 20,000 files, `{name}`", "score", CLIPS, "--model", name, *out)
    timed("`import`, 20,000 files", "import", CLIPS, "--labels", LABELS, "--store", store)
    timed("`export`", "export", store, *out)
    timed("`evaluate`", "evaluate", store)
    timed("`suspects`, with scores cached", "suspects", store, *out)
    timed(
        "`merge`",
        "merge",
        store,
        shutil.copy(store, scratch / "copy.h5"),
        "--store",
        scratch / "all.h5",
    )
    timed("`adapt`", "adapt", store, "--out", scratch / "adapted.h5")
    for rate_hz in (2000, 48000):
        for title, hours in (("10 minutes", 1 / 6), ("24 hours", 24)):
            path = long_recording(scratch / "long.wav", hours, rate_hz)
            seconds, megabytes = command("scan", path, *out)
            line(
                f"`scan`, {title} at {rate_hz // 1000} kHz",
                shown(seconds),
                f"{megabytes} MB",
                f"{seconds / hours:.2f} s an hour",
            )
            path.unlink()
