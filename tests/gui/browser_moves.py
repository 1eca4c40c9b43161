"""Random moves in the Recordings workspace and in the context, and what must hold after any."""

from functools import partial

from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

Button = Qt.MouseButton
Modifier = Qt.KeyboardModifier
# fmt: off
KEYS = (
    "PgDown PgDown PgDown PgUp Home End Left Right + + - - 0 Esc Down Down Down Up I I Y Y Y N N U "
    "1 2 K Del Alt+Left Alt+Right Alt+Up Alt+Down Alt+Shift+Up Alt+Shift+Down [ ] { } Ctrl+Z "
    "Ctrl+Z Ctrl+Z Ctrl+Shift+Z Space Space L P , . B V Shift+V E Ctrl+Up Ctrl+B Shift+T Ctrl+C "
    "Ctrl+Right Ctrl+Left Ctrl+Return Shift+Y F2 F4 F5 F3 F3 F3 F3 F3 F3 F3 F3"
).split()
TIMES = ("0:01", "2020-03-02", "2031-01-01 00:00:05", "0001-01-01", "9999-12-31 23:59", "inf", "")
# fmt: on
CLASSES = ("up-call", "up-call", "up-call", "fin 20 Hz pulse", "humpback song")


def browser_moves(app, rng):
    """Return the moves. Each looks up its widgets anew, as another store has other ones."""

    def surface():
        is_browsing = app.session.browser.is_shown
        if not is_browsing:
            return app.workspace.context
        return app.recordings.page if rng.random() < 0.9 else app.recordings.overview

    def point_on(widget):
        place = app.session.selection.place
        strips = [one for one in getattr(widget, "strips", ()) if place and one.shows(place)]
        if strips and rng.random() < 0.6:
            rect = strips[0].rect_of(place).intersected(strips[0].area)
            return rng.choice([rect.center(), rect.topLeft(), rect.bottomRight()]).toPoint()
        return QPoint(rng.randrange(1, widget.width()), rng.randrange(1, widget.height() + 2))

    def press():
        app.press(rng.choice(KEYS))

    def drag():
        widget = surface()
        if not widget.isVisible():
            return
        button = rng.choice([Button.LeftButton] * 5 + [Button.RightButton])
        first = point_on(widget)
        last = first + QPoint(rng.randint(-80, 80), rng.randint(-80, 80)) * rng.choice(
            [0, 1, 1, 20]
        )
        QTest.mousePress(widget, button, pos=first)
        QTest.mouseMove(widget, (first + last) / 2)
        if rng.random() < 0.2:
            app.press(rng.choice(["PgDown", "Down", "+", "Del", "Esc", "B"]))
        QTest.mouseMove(widget, last)
        QTest.mouseRelease(widget, button, pos=last)
        if popup := QApplication.activePopupWidget():
            popup.close()
            # With no window manager, nothing else gives the keys back.
            QApplication.processEvents()
            app.window.activateWindow()
            QApplication.processEvents()
        elif rng.random() < 0.5:
            app.press(rng.choice(["Y", "N", "K", "Shift+Y"]))

    def double_click():
        if (widget := surface()).isVisible():
            QTest.mouseDClick(widget, Button.LeftButton, pos=point_on(widget))

    def turn_wheel():
        if not (widget := surface()).isVisible():
            return
        point = QPointF(point_on(widget))
        angle = QPoint(0, 120 * rng.choice([-70, -3, -1, 1, 3, 70]))
        modifier = rng.choice(
            [Modifier.NoModifier, Modifier.ShiftModifier, Modifier.ControlModifier]
        )
        phase = Qt.ScrollPhase.NoScrollPhase
        event = QWheelEvent(point, point, QPoint(), angle, Button.NoButton, modifier, phase, False)
        QApplication.sendEvent(widget, event)

    def choose():
        controls = app.recordings.controls
        menu = rng.choice(
            [controls.site, controls.row_length, controls.row_count, controls.channels]
        )
        if menu.isVisible():
            menu.setCurrentIndex(rng.randrange(menu.count()))
            menu.activated.emit(menu.currentIndex())

    def set_number():
        controls = app.recordings.controls
        form = controls.settings
        box = rng.choice([controls.low, controls.high, form.window_length, form.overlap])
        box.setValue(rng.choice([box.minimum(), box.maximum(), box.value() / 3, 30]))
        if rng.random() < 0.3:
            controls.is_log.click()

    def type_time():
        box = app.recordings.controls.time
        box.setText(rng.choice(TIMES))
        box.returnPressed.emit()

    def reset():
        app.session.browser.reset_settings()

    def choose_class():
        app.window.messages.attempt(app.session.classes.choose, rng.choice(CLASSES))

    def resize():
        app.window.resize(*rng.choice([(1366, 728), (1366, 728), (300, 200)]))

    def push_paging_button():
        paging = app.session.paging
        handler = rng.choice([paging.go_to_unpaged, paging.withdraw_last, paging.withdraw_in_view])
        if paging.mode:
            app.window.messages.attempt(handler)

    modes = [partial(app.actions[name].trigger) for name in ("record_paging", "random_pages")]
    rare = [double_click, type_time, choose_class, resize, push_paging_button, *modes]
    return [press] * 40 + [drag] * 12 + [turn_wheel, choose, set_number, reset] * 3 + rare


def check_page(app):
    """Once the window is at rest, the page on screen is the session's, and shows the selection."""
    session = app.session
    browser = session.browser
    if not (browser.is_shown and len(browser.timeline.rows)):
        return
    page = app.recordings.page
    scene = page.scene
    assert scene.page == session.pages.page and session.pages.is_final
    assert scene.picture.page == scene.page.as_one_row
    if place := session.selection.place:
        assert any(strip.shows(place) for strip in page.strips)
    if browser.hides_detector or session.options.values.is_blind:
        assert not scene.paths and "gives" not in app.recordings.description.text()
