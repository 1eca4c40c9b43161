"""Random actions on a window. Prints the memory in use after each tenth of them."""

import ctypes
import gc
import random
import sys
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog

import whaleview
from tests.gui.driver import Driver
from tests.support import with_calls, write
from whaleview.importing.demo import make_demo
from whaleview.review.queues import QUEUES

# These end the run, wait for typing, or take seconds each; other tests cover them.
LEFT_OUT = {"quit", "reviewer", "queue", "adapt", "demo"}
COMMON = ["yes", "no", "possible", "next", "previous", "undo", "redo"]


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
    desk, window = app.desk, app.window
    desk.noticed.connect(
        lambda notice: notice.text.startswith("Something went wrong") and errors.append(notice.text)
    )

    def click():
        target = rng.choice(
            [window.clips.viewport(), window.grid, window.clip.canvas.viewport(), window.clip.lanes]
        )
        point = QPoint(rng.randrange(target.width() + 1), rng.randrange(target.height() + 1))
        QTest.mouseMove(target, point)
        QTest.mouseClick(
            target,
            Qt.MouseButton.LeftButton,
            rng.choice([Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ControlModifier]),
            point,
        )

    moves = [
        desk.actions[name].trigger for name in sorted(desk.actions.keys() - LEFT_OUT) + COMMON * 6
    ]
    moves += [partial(desk.attempt, desk.choose, key) for key in [*QUEUES, *["all"] * 4]]
    moves += [partial(window.clips.sort_by, key) for key in ("", "name", "label", "probability")]
    moves += [action.trigger for action in desk.menus["reasons"].actions()[:4]] + [click] * 8
    moves.append(partial(window.modelling.load, "thesis-hmm"))
    for step in range(1, count + 1):
        rng.choice(moves)()
        for dialog in window.findChildren(QDialog):
            dialog.close()
        application.processEvents()
        application.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        assert not errors, (step, errors)
        if step % 100 == 0:
            gc.collect()
        if step % (count // 10) == 0:
            app.settle()
            gc.collect()
            # The allocator keeps freed memory for reuse, which is no growth.
            ctypes.CDLL("libc.so.6").malloc_trim(0)
            print(psutil.Process().memory_info().rss >> 20, flush=True)
    store = app.session.store
    app.destroy()
    assert len(store.events) > count // 10
    np.testing.assert_array_equal(
        whaleview.Store.open(store.path, read_only=True).clips.label, store.clips.label
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
