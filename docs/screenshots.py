"""Takes the docs' screenshots, of the demo: python -m docs.screenshots

With a folder as its argument it takes every view and dialog there instead, in light and dark, for
checking by eye. Set QT_SCALE_FACTOR=2 to see them at 200%.
"""

import itertools
import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication, QComboBox, QDialog

import whaleview
from tests.downsweeps import CLASS, DOWNSWEEP, Annotated
from tests.gui.driver import Driver
from tests.gui.screen import virtual_screen
from tests.other_calls import random_tone
from tests.support import with_calls, write
from whaleview.base.sound_classes import SoundClass
from whaleview.importing.demo import make_demo
from whaleview.review.box_place import BoxPlace

IN_THE_DOCS = (
    *("clip", "grid", "models", "evaluation", "context"),
    *("browser", "results", "preview", "teaching", "gmm-hmm"),
)


def views(home):
    """Yields the name of each view, and the widget that shows it."""
    clips, table = make_demo(home / "demo")
    models = [whaleview.load_model()]
    app = Driver(models, setattr)
    yield "empty", app.settle().window
    app.destroy()

    app = Driver(models, setattr, clips, tables=[table], store=home / "synthetic demo.h5").settle()
    yield "clip", app.press("X", "N", "Ctrl+Z", "Y", "Up").settle().window
    app.choose("suspects")
    yield "grid", app.press("G", "Shift+Right", "Y", "Shift+Right").settle().window
    app.choose("conflicts")
    yield "empty-queue", app.press("G").settle().window
    app.choose("all")
    for name in ("thesis-left-right", "thesis-hmm"):
        app.manager.load_model(name)
        app.settle()
    yield "models", app.press("Shift+F").settle().window
    app.press("Shift+F", "O")
    for name in ("evaluation", "inspector", "all_paths", "averages", "audit", "agreement"):
        app.panel(name)
        yield name, app.window
        app.workspace.docks.docks[name].close()
    for name in ("train", "keys", "about"):
        (dialog,) = [one for one in app.do(name).window.findChildren(QDialog) if one.isVisible()]
        yield name, dialog
        dialog.close()
    app.destroy()

    for seed, (site, day) in enumerate(itertools.product(("North", "South"), range(1, 11))):
        if (site, day) != ("South", 6):
            calls_s = [8, 21, 33, 47, 55, 110][: (6, 0, 4, 1, 0, 0, 3)[seed % 7]]
            name = f"{site}_UTC_202701{day:02}_{2 * day:02}0000.wav"
            write(home / "sea" / name, with_calls(calls_s, 130, seed))
    app = Driver(models, setattr, home / "sea").settle()
    yield "recording", app.window
    yield "context", app.scan().press("X", "X", "Y", "Y").settle().window
    app.choose("days").press(*["Y"] * 18)
    app.results()
    yield "results", app.window
    rows = [
        f"1/1/2027 02:00:{start_s - 0.15:05.2f},1.3,0.08,0.21,{species},{remark}"
        for start_s, species, remark in (
            *((8, "RIWH", "clear"), (21, "Eg", ""), (27, "noise", "ship")),
            *((33, "RIWH", ""), (47, "Eg", "faint"), (55, "RIWH", "")),
        )
    ]
    header = "Start time,Duration,Low freq (kHz),High freq (kHz),Species,Remark"
    (log := home / "North log.csv").write_text("\n".join([header, *rows]))
    dialog = app.do("add_table", log).preview()
    app.pick(dialog.facts.zone, "UTC").pick(dialog.texts.menus["Eg"], "Yes: up-call")
    yield "preview", dialog
    app.destroy()

    app = Driver(models, setattr).do("demo").do("recordings")
    browser = app.session.browser
    boxes = app.session.boxes.between(0, browser.timeline.duration_s)
    boxes = boxes.take(boxes.class_index == 0)
    busiest = np.argmin(boxes.start_s[3:] - boxes.start_s[:-3])
    browser.show(boxes.start_s[busiest] - 4, 30)
    for row in boxes.rows[busiest : busiest + 2].tolist():
        browser.select_box(row)
        app.settle().press("Y")
    browser.select_box(int(boxes.rows[busiest + 2]))
    yield "browser", app.press("X", "X").settle().window
    app.destroy()
    yield from gmm_hmm_views(home, clips, table)
    yield from teaching_views(home)


def gmm_hmm_views(home, clips, table):
    """The GMM-HMM's path lies on one of the demo's calls, beside the model's own states."""
    models = [whaleview.load_model("upcall-gmm-hmm")]
    app = Driver(models, setattr, clips, tables=[table], store=home / "synthetic calls.h5").settle()
    inspector = app.press("X", *["Down"] * 6, "Y", "Up").panel("inspector")
    app.push(app.window, "Dismiss")
    app.pick(inspector.findChildren(QComboBox)[0], "The model itself")
    yield "gmm-hmm", app.do("posteriors").window
    app.do("posteriors").workspace.docks.docks["inspector"].close()
    app.destroy()


def teaching_views(home):
    """Five of a synthetic downsweep's calls are boxed, and the first candidates judged."""
    # Tones over the call's whole band are now and then downsweeps themselves.
    species = replace(DOWNSWEEP, other=random_tone(170, 270))
    sea = Annotated.write(home / "downsweeps", seed=2, calls=40, species=species)
    app = Driver([whaleview.load_model()], setattr, sea.folder).settle().do("short_files")
    app.session.classes.define(SoundClass(CLASS), is_new=True)
    app.settle().do("recordings")
    for start_s, end_s in sea.spans_s[:5].tolist():
        app.session.boxes.add(BoxPlace(0, start_s, end_s, *DOWNSWEEP.band_hz), 1)
    yield "teaching-boxes", app.settle().window
    app.do("find_more")
    for _ in range(3):
        clip = app.store.clips.take([app.session.queue.row])
        app.press("Y" if sea.is_call(np.c_[clip.start, clip.end])[0] else "N").settle()
    yield "teaching", app.press("Esc").window
    app.destroy()


def main(folder=None):
    with virtual_screen("2800x1600") as screen, tempfile.TemporaryDirectory() as scratch:
        os.environ.update(screen)
        application = QApplication([])
        application.setStyle("Fusion")
        for theme in ("light", "dark") if folder else ("light",):
            os.environ.update(
                {f"XDG_{kind}_HOME": f"{scratch}/{theme}" for kind in ("CACHE", "CONFIG", "DATA")}
            )
            if theme == "dark":
                application.setPalette(QPalette(QColor("#3a3d41"), QColor("#2b2d30")))
            for name, widget in views(Path(scratch) / theme):
                if folder:
                    widget.grab().save(f"{folder}/{name}-{theme}.png")
                elif name in IN_THE_DOCS:
                    widget.grab().save(str(Path(__file__).parent / "images" / f"{name}.png"))


if __name__ == "__main__":
    main(*sys.argv[1:])
