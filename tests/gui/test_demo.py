import numpy as np
import pytest

from tests.support import read_csv
from whaleview import daily_presence


def test_the_demo_has_something_for_every_workspace(launch):
    app = launch().do("demo")
    store = app.store
    assert "synthetic" in app.notices and len(app.window.messages.pending) == 1
    assert store.names[app.session.queue.row] == "synthetic001.wav"
    assert store.clips.whole_file.sum() == 240 and not len(store.events)
    assert store.deployments.name.tolist() == ["Synthetic-Bank", "Synthetic-Inlet"]
    assert set(store.recordings.channels) == {1, 2} and store.scanned.all()
    assert np.isfinite(store.recordings.start).all()
    assert sum(path.stat().st_size for path in store.folder.rglob("*")) < 25e6

    # The detector finds most of the calls that were put in, and misses some faint ones.
    found = store.detections.clip
    files = np.array([path.rpartition("/")[2] for path in store.clips.path.tolist(found)])
    calls = read_csv(store.folder / "synthetic up-calls.csv")
    is_call = np.array(
        [
            (files == call["file"]) & (abs(store.clips.start[found] - float(call["start"])) < 1)
            for call in calls
        ]
    )
    assert 0.6 < is_call.any(axis=1).mean() < 0.95

    for row, label in zip(found, is_call.any(axis=0), strict=True):
        store.relabel(store.names[row], int(label))
    with pytest.warns(UserWarning, match="240 files with no time"):
        days = daily_presence(store.snapshot())
    assert len({day.presence for day in days}) == 4

    clip_count = len(store)
    assert len(app.do("demo").store) == clip_count and len(app.window.messages.pending) == 1
