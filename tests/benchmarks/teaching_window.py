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

CLASS = "taught"
BOX_COUNT = 5


def run():
    scratch = Path(tempfile.mkdtemp())
    with virtual_screen() as screen:
        os.environ.update(screen)
        application = QApplication([])
        gc.disable()
        line("", "First candidate", "CPU", "Learning again", "CPU", "Longest pause")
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
    measure(f"{name}, {len(paths)} files", app, calls[:BOX_COUNT])


def season(scratch):
    """The boxes are on the default model's detections, in a store that has 400,000 of them."""
    audio = scratch / "audio"
    large_season.write_audio(audio)
    with whaleview.Store.create(scratch / "season.h5") as store:
        whaleview.import_files(store, audio)
        large_season.fill_as_if_scanned(store, audio)
        clips = store.clips.take(np.arange(BOX_COUNT))
    columns = (clips.recording, clips.start, clips.end, clips.low_hz, clips.high_hz)
    app = Driver([whaleview.load_model()], setattr, store.path)
    wait(lambda: not app.session.jobs.is_running("checking the recordings"))
    measure("A season, 105,000 files", app, zip(*(one.tolist() for one in columns), strict=True))


def measure(title, app, calls):
    session = app.session
    app.press("F3")
    session.classes.define(SoundClass(CLASS), is_new=True)
    wait(lambda: session.classes.name == CLASS)
    for recording, start_s, end_s, low_hz, high_hz in calls:
        session.browser.open_site(app.store.recordings.deployment[recording])
        file_s = float(session.browser.timeline.start_of(np.array([recording]))[0])
        session.boxes.add(BoxPlace(0, file_s + start_s, file_s + end_s, low_hz, high_hz), 1)

    def has_candidate():
        return session.queue.choice.key == TEACHING and app.clip and app.clip.explanations

    first = timed(lambda: app.press("Ctrl+L"), has_candidate)
    model = session.models.active
    for number in range(MIN_NEW_VERDICTS - 1):
        app.press("N" if number % 3 else "Y")
        wait(has_candidate)
    again = timed(lambda: app.press("N"), lambda: session.models.active is not model)
    line(title, *map(shown, (*first[:2], *again)))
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
