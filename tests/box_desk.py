"""A short deployment around midnight, and a session on it with no window, for tests of boxes."""

import threading
from datetime import datetime, timedelta

import numpy as np

import whaleview
from tests.support import with_calls, write
from whaleview import Report, Store
from whaleview.review.box_place import BoxPlace
from whaleview.review.jobs import JobRunner
from whaleview.review.messages import Messages
from whaleview.review.options import OptionValues
from whaleview.review.render import DisplaySettings
from whaleview.review.session import Session

RATE_HZ = 2000
FILE_S = 30
# Two files join at midnight. The third comes after a gap, and the timeline has the same times.
FIRST_START = datetime(2020, 3, 1, 23, 59, 30)
FILE_STARTS_S = (0, 30, 90)
CALLS_S = (10, 45, 100)


def file_name(index):
    return f"A_{FIRST_START + timedelta(seconds=FILE_STARTS_S[index]):%Y%m%dT%H%M%S}Z.wav"


def write_audio(folder, seed=0):
    samples = with_calls(CALLS_S, 120, seed, snr_db=12)
    for index, start_s in enumerate(FILE_STARTS_S):
        write(folder / file_name(index), samples[start_s * RATE_HZ :][: FILE_S * RATE_HZ])
    return folder


def new_store(path, audio):
    store = Store.create(path)
    whaleview.import_files(store, audio, report=Report())
    return store


def scan(store, audio):
    whaleview.scan_to_store(store, [audio], whaleview.load_model(), Report())


def import_table(store, audio, *rows, header="filename,start,end,label", **options):
    """Each row is a file's index and the other cells. Returns the report."""
    lines = [header, *(",".join([file_name(index), *map(str, cells)]) for index, *cells in rows)]
    path = audio.parent / "boxes.csv"
    path.write_text("\n".join(lines))
    report = Report()
    whaleview.import_files(store, audio, path, report=report, **options)
    return report


def box(start_s, end_s=None, low_hz=80.0, high_hz=220.0, channel=0):
    return BoxPlace(channel, start_s, end_s or start_s + 1, low_hz, high_hz)


def calls_by_day(store):
    return [day.calls for day in whaleview.daily_presence(store)]


class Desk:
    """A session on the Recordings workspace. The test's thread delivers its jobs' results."""

    def __init__(self, store, reviewer="Ann", model=None):
        self.store = store
        self.errors = []
        self.said = []
        self._wakes = threading.Semaphore(0)
        self._runner = JobRunner(self._wakes.release, self.errors.append)
        options = OptionValues(DisplaySettings(500), RATE_HZ, reviewer)
        models = [model or whaleview.load_model()]
        self.session = Session(store, models, options, self._runner, Messages())
        self.session.editor.saved.connect(self.said.append)
        self.browser = self.session.browser
        self.browser.set_shown(True)
        self.boxes = self.session.boxes
        self.undo = self.session.editor.undo
        self.redo = self.session.editor.redo

    def settle(self):
        while self._runner.deliver() or self._runner.thread_count:
            self._wakes.acquire(timeout=0.01)
        assert not self.errors
        return self

    def shown(self):
        """Return each box's start, class, label and whether that is a verdict."""
        boxes = self.boxes.between(-np.inf, np.inf)
        names = [boxes.class_names[index] for index in boxes.class_index]
        columns = (boxes.start_s.round(), boxes.label, boxes.is_verdict)
        starts_s, labels, are_verdicts = (column.tolist() for column in columns)
        return list(zip(starts_s, names, labels, are_verdicts, strict=True))

    def row_at(self, time_s):
        (row,) = self.boxes.between(time_s, time_s).rows.tolist()
        return row

    def close(self):
        self.session.close()
        self._runner.shut_down()
