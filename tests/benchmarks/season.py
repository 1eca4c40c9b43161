"""Three sites of a year each: 105,000 files and 400,000 detections."""

import gc
import os
import tempfile
import time
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import psutil
from PySide6.QtWidgets import QApplication

import whaleview
from tests.benchmarks import large_season
from tests.benchmarks.measure import best, command, line, shown
from tests.benchmarks.window import keys, opened, pause, repeat
from tests.gui.screen import program, virtual_screen
from tests.support import ROOT
from whaleview.review.box_place import BoxPlace

OLD_CLIPS = 1_000_000


def run():
    scratch = Path(tempfile.mkdtemp())
    audio = scratch / "audio"
    path = scratch / "season.h5"
    large_season.write_audio(audio)
    timed_command("`import`, 105,000 files", "import", audio, "--store", path)
    with whaleview.Store.open(path) as store:
        large_season.fill_as_if_scanned(store, audio)
    commands(audio, path)
    converting(scratch / "old.h5")
    with virtual_screen() as screen:
        os.environ.update(screen)
        launching(screen, path)
        application = QApplication([])
        reviewing(path)
        del application


def timed_command(title, *arguments):
    seconds, megabytes = command(*arguments)
    line(title, shown(seconds), f"{megabytes} MB")


def commands(audio, path):
    line("`Store.open`", shown(best(lambda: whaleview.Store.open(path).close())), "")
    timed_command("`presence`", "presence", path, "--out", path.with_name("days.csv"))
    large_season.link_file(audio, "North", large_season.FILES_A_SITE)
    timed_command("`scan`, with one new file", "scan", audio, "--store", path)
    for kind in ("html", "csv", "raven"):
        out = path.with_name(f"out.{kind}")
        timed_command(f"`export`, `{kind}`", "export", path, "--format", kind, "--out", out)


def converting(path):
    """Repeat the detections of a store that the release wrote."""
    released = ROOT / "tests" / "released" / "format1" / "season.h5"
    with h5py.File(released) as source, h5py.File(path, "w") as file:
        file.attrs.update(source.attrs)
        for name in ("events", "recordings"):
            source.copy(name, file)
        for name, column in source["clips"].items():
            file.create_dataset(
                f"clips/{name}", data=np.resize(column, OLD_CLIPS), dtype=column.dtype
            )
        names = [*source["clips/name"][:], *(b"%d" % row for row in range(OLD_CLIPS))]
        file["clips/name"][:] = names[:OLD_CLIPS]
    seconds = best(lambda: whaleview.Store.open(path).close(), 1)
    line("Converting a store of 1,000,000 detections from format 1", shown(seconds), "")


def launching(screen, path):
    began = time.perf_counter()
    with program(screen, path) as running:
        seconds = time.perf_counter() - began
        time.sleep(15)
        megabytes = psutil.Process(running.pid).memory_info().rss >> 20
    line("Launch to first clip", shown(seconds), f"{megabytes} MB")


def reviewing(path):
    gc.disable()
    app = opened(path)
    line("Longest stall in the first 10 s", shown(pause(10)))
    results = app.window.workspaces.results

    def has_results():
        return results.result is not None

    keys(app, "Results, the first time", ["F4"], until=has_results)
    line("Day by day", shown(best(lambda: app.press("F2").choose("days"), 1)))
    context = app.workspace.context
    pause(1)
    keys(app, "Verdict to next clip drawn, with the context", "NNNNY" * 20)

    def draw(offset_s):
        clip = app.session.context.clip_place
        start_s = clip.start_s + offset_s
        context.drawn.emit(BoxPlace(0, start_s, start_s + 1, 60, 250))
        app.press("Shift+Y")

    clip_count = len(app.store)
    repeat("A new box, saved and drawn", [partial(draw, 3)] * 20)
    assert len(app.store) > clip_count + 15

    def judge_and_look():
        app.press("F2", "N", "F4")

    repeat("Results, after a verdict", [judge_and_look] * 5, 0.3, has_results)
    app.destroy()
