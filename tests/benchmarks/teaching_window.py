"""Find more like these in the real window: from five boxes to the first candidate on screen."""

import gc
import os
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
from PySide6.QtWidgets import QApplication

import whaleview
from tests.benchmarks import large_season
from tests.benchmarks.measure import line, shown
from tests.gui.driver import Driver
from tests.gui.screen import virtual_screen
from tests.support import DATA, read_csv
from whaleview.base.sound_classes import SoundClass
from whaleview.review.box_place import BoxPlace
from whaleview.review.queues import TEACHING
from whaleview.review.teaching import MIN_NEW_VERDICTS
from whaleview.store.schema import EventKind

CLASS = "taught"
BOX_COUNT = 5
MANY_VERDICTS = 200


def run():
    scratch = Path(tempfile.mkdtemp())
    with virtual_screen() as screen:
        os.environ.update(screen)
        application = QApplication([])
        gc.disable()
        line(
            *("", "First candidate", "CPU", "Learning again", "CPU"),
            *(f"{MANY_VERDICTS} verdicts", "CPU", "Longest pause"),
        )
        short_files(scratch, "fin", "fin_20hz", (15, 26))
        short_files(scratch, "finch", "syllable_1", (1000, 7000))
        season(scratch)
        del application


def short_files(scratch, name, label, band_hz):
    source = DATA / "calls" / name
    (folder := scratch / name).mkdir()
    for path in source.glob("*.flac"):
        shutil.copyfile(path, folder / path.name)
    app = Driver([whaleview.load_model()], setattr, folder).settle().do("short_files")
    paths = app.store.recordings.path.tolist()
    calls = [
        (paths.index(row["filename"]), float(row["start"]), float(row["end"]), *band_hz)
        for row in read_csv(source / "annotations.csv")
        if row["label"] == label
    ]
    measure(f"{name}, {len(paths)} files", app, calls, np.arange(len(paths)))


def season(scratch):
    """Up-calls are taught as a new class, in a store that has 400,000 detections of them."""
    audio = scratch / "audio"
    large_season.write_audio(audio)
    with whaleview.Store.create(scratch / "season.h5") as store:
        whaleview.import_files(store, audio)
        large_season.fill_as_if_scanned(store, audio)
        # A yes for up-calls would be a no for the new class, on the very same sound.
        store.record(EventKind.VERDICT, np.flatnonzero(store.clips.label == 1), label=0)
        sites = np.array(store.recordings.deployment.tolist())
    names, firsts, site_of = np.unique(sites, return_index=True, return_inverse=True)
    rows = read_csv(DATA / "recordings" / "upcalls" / "annotations.csv")
    sources = sorted({row["filename"] for row in rows})
    columns = ("start", "end", "freq_min", "freq_max")
    calls = [
        (int(firsts[names == site][0]), *(float(row[column]) for column in columns))
        for site, source in zip(large_season.SITES, sources, strict=False)
        for row in rows
        if row["filename"] == source and float(row["end"]) < large_season.FILE_S
    ]
    app = Driver([whaleview.load_model()], setattr, store.path)
    wait(lambda: not app.session.jobs.is_running("checking the recordings"))
    measure("A season, 105,000 files", app, calls, firsts[site_of])


def measure(title, app, calls, originals):
    """The first calls are boxed. `originals` gives the recording that each one is a copy of."""
    session = app.session
    app.press("F3")
    session.classes.define(SoundClass(CLASS), is_new=True)
    wait(lambda: session.classes.name == CLASS)
    for recording, start_s, end_s, low_hz, high_hz in calls[:BOX_COUNT]:
        session.browser.open_site(app.store.recordings.deployment[recording])
        file_s = float(session.browser.timeline.start_of(np.array([recording]))[0])
        session.boxes.add(BoxPlace(0, file_s + start_s, file_s + end_s, low_hz, high_hz), 1)

    def has_candidate():
        assert session.teaching.is_busy or session.teaching.is_in_use, app.notices
        return session.queue.choice.key == TEACHING and app.clip and app.clip.explanations

    def label(row):
        clips = app.store.clips
        middle_s = (clips.start[row] + clips.end[row]) / 2
        original = originals[clips.recording[row]]
        return int(any(call[0] == original and call[1] < middle_s < call[2] for call in calls))

    def judge():
        app.press("NY"[label(session.queue.row)])

    first = timed(lambda: app.press("Ctrl+L"), has_candidate)
    model = session.models.active
    for _ in range(MIN_NEW_VERDICTS - 1):
        judge()
        wait(has_candidate)
    again = timed(judge, lambda: session.models.active is not model)

    wait(lambda: not session.teaching.is_busy and not session.is_scoring)
    model = session.models.active
    rows = [row for row in app.rows if not app.store.reviewed[row]]
    rows = rows[: MANY_VERDICTS - MIN_NEW_VERDICTS]
    assert len(rows) + MIN_NEW_VERDICTS == MANY_VERDICTS
    app.store.record(EventKind.VERDICT, rows, label=np.array([label(row) for row in rows]))
    many = timed(lambda: app.press("Ctrl+L"), lambda: session.models.active is not model)
    line(title, *map(shown, (*first[:2], *again[:2], *many[:2], max(again[2], many[2]))))
    app.destroy()


def timed(step, until):
    """Returns the time on the clock, the CPU time, and the longest that the window was busy."""
    began_s, cpu_s = time.perf_counter(), time.process_time()
    step()
    longest_s = wait(until)
    return time.perf_counter() - began_s, time.process_time() - cpu_s, longest_s


def wait(until, limit_s=300):
    longest_s, deadline_s = 0, time.perf_counter() + limit_s
    while not until():
        before_s = time.perf_counter()
        assert before_s < deadline_s
        QApplication.processEvents()
        longest_s = max(longest_s, time.perf_counter() - before_s)
        time.sleep(0.002)
    return longest_s
