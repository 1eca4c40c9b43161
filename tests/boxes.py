"""Drawing a box in a session, by its place in a file."""

import numpy as np

from whaleview.base.errors import require
from whaleview.review.box_place import BoxPlace
from whaleview.store.paths import stored_path


def add_call(session, span, low_hz, high_hz):
    store = session.audio_snapshot()
    recordings = store.recordings
    row = np.flatnonzero(recordings.path.equals(stored_path(span.path, store.folder)))
    require(len(row), "That file is not one of the recordings.")
    session.browser.open_site(recordings.deployment[row[0]])
    (start_s,) = session.browser.timeline.start_of(row).tolist()
    place = BoxPlace(span.channel, start_s + span.start_s, start_s + span.end_s, low_hz, high_hz)
    return session.boxes.add(place, 1)
