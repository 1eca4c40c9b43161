"""Synthetic recordings with calls at known times."""

from datetime import datetime

import numpy as np

from tests.support import with_calls, write
from whaleview import Store
from whaleview.store import migration
from whaleview.store.contents import Contents
from whaleview.store.schema import Clips
from whaleview.store.season_schema import Recordings

START = datetime(2020, 3, 1)


def write_recording(folder, start=START, calls_s=(), seconds=130, seed=0, site="A", suffix=".wav"):
    """Write 2 kHz noise with a one-second up-call at each time. The name gives `start`, in UTC."""
    path = folder / f"{site}_{start:%Y%m%dT%H%M%S}Z{suffix}"
    return write(path, with_calls(calls_s, seconds, seed))


def released_store(folder, paths):
    """Return a store as whaleview 0.1 left it after scanning these files, each with two calls."""
    paths = [path.relative_to(folder).as_posix() for path in paths]
    clips = Clips(
        2 * len(paths),
        name=[f"{path}@{start}" for path in paths for start in (30, 80)],
        path=[path for path in paths for _ in range(2)],
        start=[30.0, 80.0] * len(paths),
        end=[31.0, 81.0] * len(paths),
        whole_file=0,
        details='{"scan_model": "old", "scan_probability": "0.9"}',
    )
    old = Contents(clips=clips, recordings=Recordings(len(paths), path=paths, duration=130.0))
    return Store(migration.from_format_1(old, np.ones(len(paths), bool)), folder)
