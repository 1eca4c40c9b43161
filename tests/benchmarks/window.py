"""The real window, on a virtual screen."""

import gc
import os
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from PySide6.QtWidgets import QApplication

import whaleview
from tests.benchmarks.large import real_clips, repeated
from tests.benchmarks.measure import CLIPS, LABELS, best, line, shown
from tests.gui.driver import Driver
from tests.gui.screen import program, virtual_screen
from tests.support import DATA
from whaleview.review.clip_queue import SortKey


def run():
    scratch = Path(tempfile.mkdtemp())
    with virtual_screen() as screen:
        os.environ.update(screen)
        launches(screen, scratch)
        application = QApplication([])
        reviewing(application, scratch)
        line("A librosa and matplotlib redraw", shown(peer_redraw()))
        del application


def launches(screen, scratch):
    def launch(*arguments):
        """The window is first shown with its clip in place."""
        began = time.perf_counter()
        with program(screen, *arguments) as running:
            seconds = time.perf_counter() - began
            time.sleep(wait_s)
            return seconds, psutil.Process(running.pid).memory_info().rss >> 20

    wait_s = 0
    times = [launch(CLIPS, "--labels", LABELS, "--store", scratch / f"{n}.h5")[0] for n in range(3)]
    line("Launch to first clip, importing 20,000", shown(min(times)))
    wait_s = 12
    line("Memory, with 20,000 scored", f"{launch(scratch / '0.h5')[1]} MB")
    real = real_clips()
    for size in (100, 20_000, 1_000_000):
        repeated(real, size, scratch / f"{size}.h5")
    seconds, megabytes = launch(scratch / "1000000.h5")
    line("Launch to first clip, a store of 1,000,000", f"{shown(seconds)}, {megabytes} MB")


def pause(seconds):
    """Returns the longest time for which the window did not answer."""
    longest, end = 0, time.perf_counter() + seconds
    while (before := time.perf_counter()) < end:
        QApplication.processEvents()
        time.sleep(0.001)
        longest = max(longest, time.perf_counter() - before)
    return longest


def repeat(title, steps, gap_s=0.1, until=lambda: True):
    """Time each step until its result is drawn, and return the median."""

    def take(step):
        step()
        while not until():
            QApplication.processEvents()
            time.sleep(0.001)
        QApplication.processEvents()

    times = []
    for step in steps:
        times.append(best(partial(take, step), 1))
        pause(gap_s)
    slowest = np.percentile(times, 99)
    line(title, f"median {shown(np.median(times))}, 99th percentile {shown(slowest)}")
    return float(np.median(times))


def keys(app, title, pressed, gap_s=0.1, until=lambda: True):
    return repeat(title, [partial(app.press, key) for key in pressed], gap_s, until)


def opened(path):
    app = Driver([whaleview.load_model()], setattr, path)
    gc.collect()
    gc.freeze()
    return app


def reviewing(application, scratch):
    gc.disable()
    for path in Path(os.environ["XDG_CACHE_HOME"]).rglob("scores/*"):
        path.unlink()
    app = opened(scratch / "20000.h5")
    pause(0.3)
    line("Longest stall while scoring", shown(pause(3)))
    keys(app, "Verdict to next clip drawn, while scoring", "YN" * 15)
    keys(app.settle(), "Verdict to next clip drawn, 20,000 clips", "YN" * 100)
    keys(app, "Next clip, key held down", ["Down"] * 100, gap_s=0)
    keys(app, "More like this", "M")
    app.choose("all")
    grid = app.press("G").workspace.grid
    grid.set_page_size(60)
    keys(
        app.settle(),
        "Turning a page of 60",
        ["PgDown"] * 10,
        0.5,
        lambda: all(app.session.visible.tile(row) for row in grid.rows_on_page()),
    )
    panel = app.press("G", "Home").panel("evaluation")
    keys(
        app,
        "Evaluation follows a verdict",
        "YN" * 10,
        0.3,
        lambda: panel.result is not None,
    )
    app.destroy()

    app = opened(scratch / "100.h5").settle()
    keys(app, "Verdict to next clip drawn, 100 clips", "YN" * 40)
    app.destroy()
    app = opened(scratch / "1000000.h5").settle()
    keys(app, "Verdict to next clip drawn, 1,000,000 clips", "YN" * 40)

    def search():
        app.choose("all").session.queue.search("00123")

    for title, work in {
        **{
            f"sort by {key.name.lower()}": lambda key=key: app.session.queue.sort_by(key)
            for key in (SortKey.NAME, SortKey.PROBABILITY)
        },
        "select all": lambda: app.press("Ctrl+A"),
        "filter": lambda: app.choose("false positives"),
        "search": search,
    }.items():
        line(
            f"1,000,000 clips: {title}",
            shown(best(lambda work=work: (work(), application.processEvents()), 1)),
        )
        app.settle()
    app.destroy()

    app = Driver(
        [whaleview.load_model()], setattr, DATA / "recordings" / "upcalls", store=scratch / "sea.h5"
    ).settle()
    context = app.scan().workspace.context

    def is_drawn():
        return context.scene.page == app.session.context.page

    keys(app, "Context: a step of a minute", ["Alt+Right"] * 20, until=is_drawn)
    keys(
        app,
        "Context: out to 27 minutes and back",
        (["Ctrl+-"] * 3 + ["Ctrl+="] * 3) * 3,
        until=is_drawn,
    )
    app.destroy()


def peer_redraw():
    import librosa.display
    import soundfile
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    canvas = FigureCanvasAgg(Figure(figsize=(9, 6)))
    axes = canvas.figure.add_subplot()

    def redraw():
        samples = soundfile.read(CLIPS / "train00006.aiff")[0]
        axes.clear()
        decibels = librosa.amplitude_to_db(np.abs(librosa.stft(samples, n_fft=256, hop_length=16)))
        librosa.display.specshow(
            decibels, sr=2000, hop_length=16, x_axis="time", y_axis="hz", ax=axes
        )
        canvas.draw()

    return best(redraw, 5)
