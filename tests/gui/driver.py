"""Works a real window by its keys, for tests, benchmarks and screenshots."""

import time

from PySide6.QtCore import QEvent, QPointF, Qt, QTimer
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QPushButton

from tests.boxes import add_call
from whaleview.base.files import as_paths
from whaleview.gui.dialogs.files import FileDialogs
from whaleview.gui.dialogs.scan import ScanDialog
from whaleview.gui.dialogs.table_preview.dialog import TablePreviewDialog
from whaleview.gui.views.clip_columns import ListColumn
from whaleview.gui.window import Window
from whaleview.review.opening import OpenRequest


class Driver:
    def __init__(self, models, patch, *paths, **request):
        self.answers = []  # what each file dialog in turn will return
        for name in ("ask_folder", "ask_file", "ask_new_file"):
            patch(FileDialogs, name, lambda *_: self.answers.pop(0) if self.answers else None)
        patch(
            FileDialogs,
            "ask_files",
            lambda *_: as_paths(self.answers.pop(0)) if self.answers else [],
        )
        self.window = Window(OpenRequest(paths, **request), models, "tester")
        self.manager = self.window.manager
        self.actions = self.window.action_set
        self.window.resize(1366, 728)
        self.window.show()
        self.window.activateWindow()
        QTest.qWaitForWindowActive(self.window)

    @property
    def session(self):
        return self.manager.session

    @property
    def workspace(self):
        """The Review workspace."""
        return self.window.workspaces.review

    @property
    def recordings(self):
        """The Recordings workspace."""
        return self.window.workspaces.recordings

    @property
    def toolbar(self):
        return self.window.workspaces.toolbar

    @property
    def store(self):
        """The session's own store, which views cannot reach."""
        return self.session._store

    @property
    def scores(self):
        """The active model's score table."""
        return self.session._scoring.tables[0]

    @property
    def clip(self):
        return self.session.visible.clip

    @property
    def notices(self):
        return "\n".join(message.text for message in self.window.messages.pending)

    @property
    def rows(self):
        return self.session.queue.cursor.rows.tolist()

    def listed(self, column, count=None):
        """The texts in a column of the list, such as "label"."""
        model = self.workspace.clip_list.model()
        positions = range(model.rowCount())[:count]
        return [model.index(position, ListColumn[column.upper()]).data() for position in positions]

    def choose(self, queue):
        self.session.queue.choose(queue)
        return self

    def draw_call(self, span, low_hz, high_hz):
        add_call(self.session, span, low_hz, high_hz)
        return self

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
        self.answers += answers
        self.actions[action].trigger()
        return self.settle()

    def scan_dialog(self):
        self.do("scan")
        return self.window.findChild(ScanDialog)

    def scan(self):
        """Scan with the dialog's first choices, and go to Review."""
        return self.push(self.scan_dialog(), "Scan").do("review")

    def preview(self):
        """The preview of a table that is on screen once the window is at rest, or None."""
        dialogs = self.settle().window.findChildren(TablePreviewDialog)
        return next((one for one in dialogs if one.isVisible()), None)

    def pick(self, menu, text):
        """Choose an entry of a menu, as a user does."""
        assert menu.isEnabled() and menu.isVisible() and menu.findText(text) >= 0, text
        menu.setCurrentIndex(menu.findText(text))
        menu.activated.emit(menu.currentIndex())
        return self.settle()

    def panel(self, name):
        panel = self.workspace.docks.show(name)
        self.settle()
        return panel

    def results(self):
        """Go to the Results workspace, and return it."""
        return self.do("results").window.workspaces.results

    def push(self, parent, text):
        """Click the button with this text."""
        (button,) = [one for one in parent.findChildren(QPushButton) if one.text() == text]
        button.click()
        return self.settle()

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

    def click_page(self, page, time_s, hertz, channel=0, button=Qt.MouseButton.LeftButton):
        """At a point of a recording's page, or of the context."""
        QTest.mouseClick(page, button, pos=self._on_page(page, time_s, hertz, channel))
        return self.settle()

    def drag_page(self, page, start, end, channel=0, button=Qt.MouseButton.LeftButton):
        first, last = (self._on_page(page, *point, channel) for point in (start, end))
        QTest.mousePress(page, button, pos=first)
        for point in ((first + last) / 2, last):
            QTest.mouseMove(page, point)
        QTest.mouseRelease(page, button, pos=last)
        return self.settle()

    def settle(self, limit_s=300):
        """Until no job is running or about to start."""
        deadline, quiet = time.monotonic() + limit_s, 0
        while quiet < 3:
            assert time.monotonic() < deadline, "the window never came to rest"
            QApplication.processEvents()
            QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
            time.sleep(0.003)
            timers = self.window.findChildren(QTimer)
            is_due = any(
                timer.isActive() and timer.isSingleShot() and timer.interval() < 1000
                for timer in timers
            )
            quiet = 0 if is_due or self.manager.runner.thread_count else quiet + 1
        return self

    def destroy(self):
        self.window.close()
        QApplication.processEvents()
        self.window.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    @staticmethod
    def _on_page(page, time_s, hertz, channel):
        (strip,) = [
            one
            for one in page.strips
            if one.channel == channel and one.start_s <= time_s < one.end_s
        ]
        return QPointF(strip.x_of(time_s), strip.y_of(hertz)).toPoint()

    @staticmethod
    def _place(view, x, y):
        canvas = view.getViewWidget()
        return canvas.viewport(), canvas.mapFromScene(view.mapViewToScene(QPointF(x, y)))
