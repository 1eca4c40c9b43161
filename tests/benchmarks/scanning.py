"""The default scan, beside release 0.1.0 and beside merely reading the audio."""

import io
import resource
import subprocess
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import soundfile
import soxr

from tests.benchmarks.commands import long_recording
from tests.benchmarks.measure import best, command, line, shown
from tests.support import DATA, ROOT

RELEASE = "d0c7bbf"
HOURS = 24


def run():
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(scratch / "release", filter="data")
        path = scratch / "long.wav"
        for title, write in (
            ("Pieces of every recording", lambda: long_recording(path, HOURS, 2000)),
            ("Song and background", lambda: repeated(path, "no_upcalls")),
            ("A call a minute", lambda: repeated(path, "upcalls")),
        ):
            write()
            ours, theirs = (timed_scan(path, one) for one in (ROOT, scratch / "release"))
            line(
                title, *(f"{shown(a)}; {shown(b)}" for a, b in (ours, theirs)), ratios(theirs, ours)
            )
        long_recording(path, 6, 48_000)
        ours = timed_scan(path, ROOT)
        reading_s = best(lambda: read_and_resample(path), 2)
        line("6 hours at 48 kHz", *map(shown, (*ours, reading_s)), ratios(ours, reading_s))


def ratios(longer_s, shorter_s):
    return "; ".join(f"{ratio:.2f}x" for ratio in np.divide(longer_s, shorter_s))


def repeated(path, folder):
    sources = sorted((DATA / "recordings" / folder).glob("*.wav"))
    counts = np.concatenate([soundfile.read(source, dtype="int16")[0] for source in sources])
    soundfile.write(path, np.resize(counts, HOURS * 3600 * 2000), 2000)


def timed_scan(path, checkout):
    """Seconds on the clock, and of the processors."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds, _ = command("scan", path, "--out", path.with_suffix(".csv"), folder=checkout)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def read_and_resample(path):
    resampler = soxr.ResampleStream(48_000, 2000, 1)
    for chunk in soundfile.blocks(path, 2**20, dtype="float32"):
        resampler.resample_chunk(chunk)
