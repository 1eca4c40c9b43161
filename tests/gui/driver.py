"""Works a real window by its keys, for tests, benchmarks and screenshots."""

import time

from PySide6.QtCore import QEvent, QPointF, Qt, QTimer
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from whaleview.gui.dialogs import file_pickers
from whaleview.gui.window import Window
from whaleview.review.opening import OpenRequest


class Driver:
    def __init__(self, models, patch, *paths, **request):
        self.window = Window(models, "tester")
        self.desk = self.window.desk
        self.answers = []  # what each file dialog in turn will return
        for name in ("ask_folder", "ask_files", "ask_new_file"):
            patch(file_pickers, name, lambda *_: self.answers.pop(0) if self.answers else [])
        if paths:
            self.window.files.open_now(OpenRequest(paths, **request))
        self.window.resize(1366, 728)
        self.window.show()
        self.window.activateWindow()
        QTest.qWaitForWindowActive(self.window)

    @property
    def session(self):
        return self.desk.session

    @property
    def notices(self):
        return "\n".join(notice.text for notice in self.window.banner.notices)

    @property
    def rows(self):
        return self.session.cursor.rows.tolist()

    def press(self, *keys):
        for key in keys:
            combination = QKeySequence(key)[0]
            QTest.keyClick(
                QApplication.focusWidget() or self.window,
                combination.key(),
                combination.keyboardModifiers(),
            )
            QApplication.processEvents()
        return self

    def type(self, text):
        QTest.keyClicks(QApplication.focusWidget(), text)
        return self

    def do(self, action, *answers):
        self.answers += [[path] for path in answers]
        self.desk.actions[action].trigger()
        return self.settle()

    def panel(self, name):
        panel = self.window.panels.show(name)
        self.settle()
        return panel

    def click(self, view, x, y):
        """At a point of a plot, in the plot's own units."""
        canvas, point = self._place(view, x, y)
        QTest.mouseClick(canvas, Qt.MouseButton.LeftButton, pos=point)
        return self.settle()

    def drag(self, view, start, end):
        (canvas, first), (_, last) = self._place(view, *start), self._place(view, *end)
        QTest.mouseMove(canvas, first)
        QTest.qWait(20)  # pyqtgraph drops moves that come closer together
        QTest.mousePress(canvas, Qt.MouseButton.LeftButton, pos=first)
        for point in ((first + last) / 2, last):
            QTest.qWait(20)
            QTest.mouseMove(canvas, point)
        QTest.mouseRelease(canvas, Qt.MouseButton.LeftButton, pos=last)
        return self.settle()

    def settle(self, limit_s=300):
        """Until no job is running or about to start."""
        deadline, quiet = time.monotonic() + limit_s, 0
        while quiet < 3:
            assert time.monotonic() < deadline, "the window never came to rest"
            QApplication.processEvents()
            time.sleep(0.003)
            timers = self.desk.findChildren(QTimer)
            is_due = any(
                timer.isActive() and timer.isSingleShot() and timer.interval() < 1000
                for timer in timers
            )
            quiet = 0 if is_due or self.desk.tasks.is_running() else quiet + 1
        return self

    def destroy(self):
        self.window.close()
        QApplication.processEvents()
        self.window.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    @staticmethod
    def _place(view, x, y):
        canvas = view.getViewWidget()
        return canvas.viewport(), canvas.mapFromScene(view.mapViewToScene(QPointF(x, y)))
