"""Choose recordings as a user names them: by deployment, by a pattern of paths, or by time."""

import fnmatch
import re
from datetime import UTC, datetime

import numpy as np

from whaleview.base.arrays import Ints
from whaleview.base.errors import WhaleviewError, require
from whaleview.store.dating import Season
from whaleview.store.deployments import deployment_of


def recordings_matching(store: Season, text: str) -> Ints:
    """Return the recordings of the deployment of this name, or else those that it is a pattern for.

    A pattern fits a file's name, a folder above it, or the end of its path. `*` stands for any
    text and `?` for one character. A copy stands for its recording.
    """
    recordings = store.recordings
    is_member = recordings.deployment.equals(text)
    if text and is_member.any():
        return np.flatnonzero(is_member)
    pattern = re.sub(r"^(\.{1,2}/)+", "", text.replace("\\", "/")).rstrip("/")
    # Brackets are more often part of a folder's name than a set of characters.
    pattern = pattern.replace("[", "[[]")
    forms = (pattern, f"*/{pattern}", f"{pattern}/*", f"*/{pattern}/*")
    fits = re.compile("|".join(map(fnmatch.translate, forms)), re.IGNORECASE).match
    paths = recordings.path.tolist() + store.copies.path.tolist()
    rows = np.concatenate([np.arange(len(recordings)), store.copies.recording])
    chosen = np.unique(rows[np.array([bool(pattern and fits(path)) for path in paths], bool)])
    require(len(chosen), f"No deployment is named '{text}', and no recording's path fits it.")
    return chosen


def recordings_from(store: Season, name: str, time_text: str) -> Ints:
    """Return a deployment's recordings from a date or time on, to split them from the rest.

    The time is compared with that in the files' names, unless it has an offset of its own.
    """
    deployment_of(store, name)
    try:
        time = datetime.fromisoformat(time_text.strip())
    except ValueError as error:
        raise WhaleviewError(
            f"'{time_text}' is not a date. Write it as 2023-05-01 or 2023-05-01T12:00."
        ) from error
    recordings = store.recordings
    rows = np.flatnonzero(recordings.deployment.equals(name))
    times_s = recordings.start[rows] if time.tzinfo else recordings.name_time[rows]
    require(np.isfinite(times_s).all(), f"The zone of {name} is unknown. Leave out the offset.")
    is_later = times_s >= time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    require(is_later.any(), f"{name} has no recording from {time_text} on.")
    require(not is_later.all(), f"{name} has no recording before {time_text}.")
    return rows[is_later]
