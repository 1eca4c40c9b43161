"""Synthetic recordings with calls at known times."""

from datetime import datetime

from tests.support import with_calls, write

START = datetime(2020, 3, 1)


def write_recording(folder, start=START, calls_s=(), seconds=130, seed=0, site="A", suffix=".wav"):
    """Write 2 kHz noise with a one-second up-call at each time. The name gives `start`, in UTC."""
    path = folder / f"{site}_{start:%Y%m%dT%H%M%S}Z{suffix}"
    return write(path, with_calls(calls_s, seconds, seed))
