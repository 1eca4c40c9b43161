"""Random actions on a window. Prints the memory in use after each tenth of them."""

import ctypes
import gc
import random
import shutil
import sys
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog

import whaleview
from tests.gui.browser_moves import browser_moves
from tests.gui.driver import Driver
from tests.support import with_calls, write
from whaleview.importing.demo import make_demo
from whaleview.review.messages import Topic
from whaleview.review.opening import OpenRequest
from whaleview.review.queues import QUEUES

# These end the run, wait for typing, start a program or take seconds; other tests cover them.
LEFT_OUT = {"quit", "reviewer", "queue", "adapt", "demo", "log"}
COMMON = ["yes", "no", "possible", "next", "previous", "undo", "redo", "review"]


def main(folder, count):
    application, rng, errors = QApplication([]), random.Random(0), []
    sys.excepthook = lambda *error: (errors.append(error), sys.__excepthook__(*error))
    gc.disable()
    clips, table = make_demo(folder, 60)
    write(clips / "sea_UTC_20090328_000000.wav", with_calls([20, 70], 130))
    (clips / "broken.wav").write_text("not audio")
    app = Driver(
        [whaleview.load_model(), whaleview.load_model("thesis-hmm")], setattr, clips, tables=[table]
    )
    window = app.window
    window.messages.posted.connect(
        lambda message: message.topic is Topic.UNEXPECTED_ERROR and errors.append(message.text)
    )
    second_folder = shutil.copytree(
        clips, folder / "second", ignore=shutil.ignore_patterns("*.h5*")
    )
    stores = [app.store.path, second_folder / "whaleview.h5"]

    def click():
        views = app.workspace
        target = rng.choice(
            [
                views.clip_list.viewport(),
                views.grid,
                views.clip_view.canvas.viewport(),
                views.clip_view.lanes,
            ]
        )
        point = QPoint(rng.randrange(target.width() + 1), rng.randrange(target.height() + 1))
        modifier = rng.choice([Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ControlModifier])
        QTest.mouseMove(target, point)
        QTest.mouseClick(target, Qt.MouseButton.LeftButton, modifier, point)

    def sometimes_switch_stores():
        if rng.random() < 0.3:
            app.manager.open(OpenRequest([rng.choice([clips, second_folder])]))

    names = sorted(set(app.actions.names) - LEFT_OUT) + COMMON * 6
    moves = [app.actions[name].trigger for name in names]
    moves += [partial(window.messages.attempt, app.choose, key) for key in [*QUEUES, *["all"] * 4]]
    moves += [action.trigger for action in app.actions.submenu("sort").actions()]
    moves += [action.trigger for action in app.actions.submenu("instead").actions()[:4]]
    moves += [click] * 8
    moves += browser_moves(app, rng)[::2]
    moves += [partial(app.manager.load_model, "thesis-hmm"), sometimes_switch_stores]
    boxes = folder / "boxes.csv"
    boxes.write_text("file,start,end,label\nsea_UTC_20090328_000000.wav,20,21,1\n")
    for wants_preview in (False, True):
        request = OpenRequest(tables=[boxes], wants_preview=wants_preview)
        moves.append(partial(window.messages.attempt, app.manager.add, request))
    for step in range(1, count + 1):
        rng.choice(moves)()
        for dialog in window.findChildren(QDialog):
            dialog.close()
        application.processEvents()
        application.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        assert not errors, (step, errors)
        if step == count // 5:  # chance alone may never open it
            app.settle().manager.open(OpenRequest([second_folder]))
            app.settle()
        if step % 100 == 0:
            gc.collect()
        if step % (count // 10) == 0:
            app.settle()
            gc.collect()
            # The allocator keeps freed memory for reuse, which is no growth.
            ctypes.CDLL("libc.so.6").malloc_trim(0)
            print(psutil.Process().memory_info().rss >> 20, flush=True)
    store = app.store
    app.destroy()
    events = [len(whaleview.Store.open(path, read_only=True).events) for path in stores]
    assert min(events) > 0 and sum(events) > count // 20, events
    saved = whaleview.Store.open(store.path, read_only=True)
    for name in store.classes.name.tolist():
        np.testing.assert_array_equal(
            saved.for_class(name).clips.label, store.for_class(name).clips.label
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
