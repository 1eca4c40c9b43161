"""A small scanned season, for the tests of the window's results."""

from datetime import timedelta

from tests.effort import Effort
from tests.seasons import START, write_recording
from whaleview.review.opening import OpenRequest, open_request

# The times of the detections on each site's days, counted from `START`. A has no audio on day 2.
DETECTIONS_S = {
    ("A", 0): (10, 20, 30, 40, 50),
    ("A", 1): (10, 20),
    ("A", 3): (),
    ("B", 0): (10, 20, 30, 40),
}


def two_sites(folder):
    """Write the recordings and their store, and return the store's path."""
    names = {}
    for seed, ((site, day), calls_s) in enumerate(DETECTIONS_S.items()):
        path = write_recording(folder, START + timedelta(day), calls_s, seed=seed, site=site)
        names[path.name] = calls_s
    effort = Effort()
    effort.store, *_ = open_request(OpenRequest([folder]))
    with effort.store as store:
        run_id = effort.search()
        for row, name in enumerate(store.recordings.path.tolist()):
            for start_s in names[name]:
                effort.detect(row, start_s, run_id=run_id)
    return store.path


def place_of(app, row=None):
    """Return the site and the day of a clip, or of the current one, from its file's name."""
    site, stamp = app.store.clips.path[app.session.queue.row if row is None else row].split("_")
    return site, int(stamp[6:8]) - START.day
