"""Check whether clips' audio is still what the store recorded."""

from dataclasses import dataclass

import numpy as np

from whaleview.audio.reading import Unreadable
from whaleview.base.arrays import Ints, Mask
from whaleview.base.files import size_and_time
from whaleview.base.parallel import blocks
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report
from whaleview.importing.clip_loading import audio_paths, load_clips
from whaleview.store.schema import Observations
from whaleview.store.view import StoreView

FILES_PER_STEP = 4096


@dataclass(frozen=True, eq=False)
class AudioCheck:
    """The result of checking every clip. The store that was checked is not changed."""

    store: StoreView  # a snapshot in which the audio is as it was found
    observations: Observations
    failures: dict[int, Unreadable]  # by row

    @property
    def unreadable(self) -> Mask:
        """(clips,): which clips could not be read."""
        mask = np.zeros(len(self.store), bool)
        mask[list(self.failures)] = True
        return mask

    def add_problems_to(self, report: Report) -> None:
        """Name the clips that could not be read, and those whose audio has changed."""
        report.skipped += map(str, self.failures.values())
        report_changed_audio(self.store, report)


def check_audio(
    store: StoreView, report: Report, progress: Progress = silent, rows: Ints | None = None
) -> AudioCheck:
    """Read each of these clips, or of all, whose file is new or has changed.

    Only warnings go to the report.
    """
    if rows is None:
        rows = np.arange(len(store))
    rows = rows[store.clips.removed[rows] == 0]
    observations = Observations()
    failures: dict[int, Unreadable] = {}
    stale_rows = rows[needs_reading(store, rows, progress)]
    for batch in load_clips(store, stale_rows, Report(), progress):
        observations.extend(batch.observations)
        failures |= batch.failures
        report.notes += batch.warnings
    return AudioCheck(store.with_observations(observations), observations, failures)


def needs_reading(store: StoreView, rows: Ints, progress: Progress = silent) -> Mask:
    """Return which clips were never read, or have a file whose size or time has changed since."""
    clips = store.clips
    # whaleview 0.1 may have recorded a file's new time after checking only one of its channels.
    is_partly_checked = clips.has_several_channels(rows) & (clips.channels_hash[rows] == 0)
    is_stale = (clips.hash[rows] == 0) | is_partly_checked
    read_before = np.flatnonzero(~is_stale)
    for part in blocks(len(read_before), FILES_PER_STEP):
        progress("Checking the audio", part.start / len(read_before))
        positions = read_before[part]
        step_rows = rows[positions]
        found = np.array([size_and_time(path) for path in audio_paths(store, step_rows)])
        recorded = np.stack([clips.file_size[step_rows], clips.file_modified_ns[step_rows]], axis=1)
        is_stale[positions] = (found != recorded).any(axis=1)
    return np.asarray(is_stale)


def report_changed_audio(store: StoreView, report: Report) -> None:
    """Name each clip whose audio has changed since import, unless it has been reviewed since."""
    clips = store.clips
    for name in clips.name.tolist(clips.has_changed() & ~store.reviewed & (clips.removed == 0)):
        report.skipped.append(
            f"{name}: its sound has changed since import, so its earlier labels do not apply"
        )
