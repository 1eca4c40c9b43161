"""The days on which a deployment's folders hold audio that the store does not have."""

from pathlib import Path

import numpy as np

from whaleview.audio.finding import is_compressed
from whaleview.base.intervals import Intervals
from whaleview.base.progress import Progress
from whaleview.importing.new_files import usual_length_s
from whaleview.importing.recording_files import look_at_all
from whaleview.reporting.presence.audio import MIN_AUDIO_S, DeploymentAudio
from whaleview.reporting.presence.days import LocalDays
from whaleview.reporting.presence.reasons import AbsenceObstacle
from whaleview.reporting.presence.shortfalls import TOLERANCE_S
from whaleview.store.season_schema import Recordings

# For each day's index and obstacle, the paths of the files that are to blame.
UnknownAudio = dict[tuple[int, AbsenceObstacle], list[str]]


def unknown_audio(
    files: Recordings,
    folder: Path,
    deployment: str,
    audio: DeploymentAudio,
    days: LocalDays,
    progress: Progress,
) -> UnknownAudio:
    """Place a deployment's new files on the days that it has. They add no day of their own."""
    files = files.take(files.deployment.equals(deployment) & np.isfinite(files.start))
    if not len(files):
        return {}
    starts_s = files.start
    paths = files.path.tolist()

    # There may be a season of them, so only those that may be copies or pass midnight are opened.
    known_times = audio.spans(np.ones(len(audio.files), bool))
    is_opened = known_times.length_within(starts_s, starts_s + MIN_AUDIO_S) > 0
    before_midnight = np.searchsorted(starts_s, days.starts_s) - 1
    is_opened[before_midnight[before_midnight >= 0]] = True
    opened = np.flatnonzero(is_opened).tolist()
    looks = look_at_all(folder, [paths[index] for index in opened], progress)

    known = set(zip(audio.files.start.tolist(), audio.files.fingerprint.tolist(), strict=True))
    usual_s = usual_length_s(audio.files.duration)
    lengths_s = np.full(len(paths), MIN_AUDIO_S)
    for index, look in zip(opened, looks, strict=True):
        is_copy = (starts_s[index], look.fingerprint) in known
        lengths_s[index] = 0 if is_copy else look.duration_s or usual_s

    # An excerpt of what was recorded holds nothing new, and neither do a few samples at an edge.
    ends_s = starts_s + lengths_s
    unknown = (Intervals.of(starts_s, ends_s) - audio.recorded).longer_than(TOLERANCE_S)
    indices, on_day, shared_s = days.share_out(unknown, starts_s, ends_s)
    is_enough = shared_s > MIN_AUDIO_S - TOLERANCE_S
    found: UnknownAudio = {}
    for index, day in zip(indices[is_enough].tolist(), on_day[is_enough].tolist(), strict=True):
        path = paths[index]
        obstacle = AbsenceObstacle.UNCONVERTED if is_compressed(path) else AbsenceObstacle.NEW_FILE
        found.setdefault((day, obstacle), []).append(path)
    return found
