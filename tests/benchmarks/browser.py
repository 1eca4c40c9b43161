"""The Recordings workspace at 1920x1080, on a year at 2 kHz with no gaps."""

import gc
import os
import resource
import subprocess
import sys
import tempfile
import time
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
import soxr
from PySide6.QtWidgets import QApplication

import whaleview
from tests.benchmarks.measure import against, best, line, shown
from tests.benchmarks.window import keys, opened, pause, repeat
from tests.gui.screen import virtual_screen
from tests.overviews import fill_overview_cache
from tests.support import DATA
from whaleview.store.naming import add_clips
from whaleview.store.schema import Clips

FILE_S = 300
CROWDED_BOXES = 5000
CROWDED_S = 4800  # eight rows of ten minutes, in which each box is wide enough to be drawn as one
OTHER_BOXES = 100_000


def run(rate_hz=2000, days=365):
    scratch = Path(tempfile.mkdtemp())
    # Another process makes the store, so that the peak of this one's memory is the window's.
    making = f"from {__name__} import make_site; make_site({str(scratch)!r}, {rate_hz}, {days})"
    subprocess.run([sys.executable, "-c", making], check=True)
    measure(scratch)


def measure(scratch):
    with virtual_screen("1920x1080") as screen:
        os.environ.update(screen)
        application = QApplication([])
        page_s = browsing(scratch / "site.h5")
        line("Peak memory", f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MB")
        peer_s = peer_redraw(scratch / "source0.wav")
        for title, seconds in page_s.items():
            against(title, seconds, "librosa and matplotlib", peer_s)
        del application


def make_site(scratch, rate_hz, days):
    """Link pieces of the real recordings under many names, and give them boxes and an overview."""
    scratch = Path(scratch)
    sources = []
    for path in sorted((DATA / "recordings" / "upcalls").glob("NOPP*")):
        samples, own_hz = soundfile.read(path, frames=2000 * FILE_S)
        sources.append(scratch / f"source{len(sources)}.wav")
        soundfile.write(sources[-1], soxr.resample(samples, own_hz, rate_hz), rate_hz)
    for index in range(days * 86_400 // FILE_S):
        start = datetime(2021, 1, 1) + timedelta(seconds=index * FILE_S)
        path = scratch / "audio" / f"{start:%Y-%m}" / f"Site_{start:%Y%m%dT%H%M%S}Z.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        os.link(sources[index % len(sources)], path)
    rng = np.random.default_rng(0)
    crowded_s = np.linspace(0, CROWDED_S - 2, CROWDED_BOXES)
    times_s = np.append(crowded_s, rng.uniform(CROWDED_S, days * 86_400 - 2, OTHER_BOXES))
    with whaleview.Store.create(scratch / "site.h5") as store:
        whaleview.import_files(store, scratch / "audio", report=whaleview.Report())
        rows = np.argsort(store.recordings.start)[(times_s // FILE_S).astype(int)]
        low_hz = rng.uniform(50, 350, len(rows))
        boxes = Clips(
            len(rows),
            name=[f"box{index}" for index in range(len(rows))],
            path=store.recordings.path.encoded[rows],
            recording=rows,
            whole_file=0,
            start=times_s % FILE_S,
            end=times_s % FILE_S + 1.5,
            low_hz=low_hz,
            high_hz=low_hz + 100,
            original_label=rng.integers(-1, 3, len(rows)),
        )
        with store.changing() as contents:
            add_clips(contents.clips, boxes)
        fill_overview_cache(store)


def browsing(path):
    """Return the median times for a page that was made in advance, and for one that was not."""
    gc.disable()
    app = opened(path)
    app.window.resize(1920, 1040)
    session, browser, view = app.session, app.session.browser, app.recordings.page
    rng = np.random.default_rng(1)

    def is_shown():
        return view.scene and view.scene.page == session.pages.page and view.scene.picture

    def is_final():
        return is_shown() and session.pages.is_final and view.scene.picture is session.pages.picture

    def jump(span_s):
        browser.show(rng.uniform(0, max(0, browser.timeline.duration_s - span_s)), span_s)

    pause(1)
    keys(app, "Opening Recordings", ["F3"], until=is_final)
    pause(5)
    jump(30)
    keys(app, "Next page, while 105,000 clips are being scored", ["PgDown"] * 100, 0.25, is_final)
    app.actions["cancel"].trigger()
    app.settle().press("X")
    page_s = keys(app, "Next page, four a second", ["PgDown"] * 200, 0.25, is_final)
    keys(app, "Next page, key held down", ["PgDown"] * 100, 1 / 30, is_final)
    keys(app, "Scrolling by a fifth", ["Right"] * 50, 0.1, is_final)
    jump_s = repeat("A jump to anywhere", [partial(jump, 30)] * 60, 0.25, is_final)
    changes = [
        *({"frame_s": frame_s} for frame_s in (0.032, 0.512, 2.048, 0.128)),
        *({"overlap": overlap} for overlap in (0.5, 0.98, 0.9)),
        *({"low_hz": 10.0, "high_hz": top_hz} for top_hz in (30.0, 1000.0, 24_000.0, 500.0)),
        *({"is_log": is_log} for is_log in (True, False)),
        *({"removes_noise": is_on} for is_on in (False, True)),
        *({"brightness_db": 3.0}, {"contrast": 0.7}, {"row_count": 4}, {"row_count": 1}),
    ]
    steps = [partial(browser.change_settings, **change) for change in changes]
    repeat("A change of setting", steps * 2, 0.25, is_shown)
    spans_s = np.geomspace(1, browser.timeline.duration_s, 60).tolist()
    repeat("Any zoom, at a new place", [partial(jump, one) for one in spans_s], 0.25, is_shown)
    repeat("The same, with all its detail", [partial(jump, one) for one in spans_s], 0.1, is_final)
    browser.change_settings(row_count=8, row_s=CROWDED_S / 8)
    browser.show(0, CROWDED_S)
    while not is_final():
        pause(0.1)
    assert len(view.scene.boxes) >= CROWDED_BOXES
    keys(app, "5,000 boxes in view: the next box", ["Down"] * 20)
    keys(app, "5,000 boxes in view: a verdict, saved and drawn", "YN" * 10)
    line("5,000 boxes in view: the longest stall afterwards", shown(pause(2)))
    app.destroy()
    return {"Next page": page_s, "A jump to anywhere": jump_s}


def peer_redraw(path):
    """The same 30 s, band, window and overlap, on as many pixels."""
    import librosa.display
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    canvas = FigureCanvasAgg(Figure(figsize=(19.2, 7), layout="none"))
    axes = canvas.figure.add_subplot()

    def redraw():
        samples, rate_hz = librosa.load(path, sr=2000, offset=time.time() % 200, duration=30)
        axes.clear()
        spectra = np.abs(librosa.stft(samples, n_fft=512, win_length=256, hop_length=33))[:129]
        librosa.display.specshow(
            librosa.amplitude_to_db(spectra),
            x_coords=librosa.times_like(spectra, sr=rate_hz, hop_length=33),
            y_coords=librosa.fft_frequencies(sr=rate_hz, n_fft=512)[:129],
            x_axis="time",
            y_axis="hz",
            ax=axes,
        )
        canvas.draw()

    return best(redraw, 6)
