"""Stores with recordings, runs and verdicts but no audio, for testing presence."""

from datetime import timedelta

import numpy as np

from tests.seasons import START
from whaleview import Calendar, Store, daily_presence
from whaleview.store.deployments import assign_deployments
from whaleview.store.runs import add_coverage, add_detections, add_run
from whaleview.store.schema import ClipOrigin, Clips
from whaleview.store.season_schema import (
    EVERY_CHANNEL,
    Coverage,
    Detections,
    Outcome,
    Recordings,
    RecordingState,
    Runs,
)

HOUR_S = 3600
USUAL = 0.5


class Effort:
    """Builds a store in memory, a step at a time. Times are hours from `START`, in UTC."""

    def __init__(self):
        self.store = Store.in_memory()

    def record(self, start_h, hours=1.0, site="A", zone="Z", suffix=".wav", **columns):
        """Add a recording, and return its row."""
        start = START + timedelta(hours=start_h)
        path = f"{site}_{start.year:04}{start:%m%dT%H%M%S}{zone}{suffix}"
        usual = {"rate_hz": 2000, "channels": 1, "bit_depth": 16, "state": RecordingState.READ}
        with self.store.changing() as contents:
            added = Recordings(1, path=path, duration=hours * HOUR_S, **usual | columns)
            contents.recordings.extend(added)
            assign_deployments(contents)
        return len(self.store.recordings) - 1

    def search(
        self, rows=None, channel=EVERY_CHANNEL, outcome=Outcome.SEARCHED, part_h=None, **run
    ):
        """Record that a run tried these recordings, or all, and return the run's id."""
        recordings = self.store.recordings
        rows = np.arange(len(recordings)) if rows is None else np.atleast_1d(rows)
        start_s, end_s = np.multiply(part_h, HOUR_S) if part_h else (0, recordings.duration[rows])
        usual = {"detector": "a", "class_name": "up-call", "threshold": USUAL}
        with self.store.changing() as contents:
            run_id = add_run(contents, Runs(1, usual_threshold=USUAL, **usual | run))
            where = {"recording": rows, "channel": channel, "start": start_s, "end": end_s}
            add_coverage(contents, Coverage(len(rows), run=run_id, outcome=outcome, **where))
        return run_id

    def detect(self, row, start_s, label=None, channel=0, run_id=None, class_name=None):
        """Add a detection, with a verdict if there is a label, and return its name."""
        name = f"clip {len(self.store)}"
        with self.store.changing() as contents:
            where = {"path": contents.recordings.path[row], "recording": row, "channel": channel}
            span = {"start": start_s, "end": start_s + 1.0, "whole_file": 0}
            contents.clips.extend(Clips(1, name=name, origin=ClipOrigin.SCAN, **where, **span))
            if run_id:
                add_detections(contents, Detections(1, run=run_id, clip=len(contents.clips) - 1))
        if label is not None:
            self.store.relabel(name, label, class_name=class_name)
        return name

    def change(self, edit, *arguments):
        with self.store.changing() as contents:
            edit(contents, *arguments)

    def calendar(self, **options):
        return Calendar.of(self.store, check_files=False, **options)

    def days(self, class_name=None, **options):
        return daily_presence(self.store, self.calendar(**options), class_name=class_name)
