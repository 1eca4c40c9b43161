"""The window's message for an error that nobody foresaw, and starting without a terminal."""

import json
import threading
import tomllib
from pathlib import Path

import pytest
from PySide6.QtGui import QDesktopServices, QPainter
from PySide6.QtWidgets import QWidget

from tests.gui.test_messages import banner_text
from tests.processes import python, python_without_streams
from tests.support import ROOT, logged
from whaleview import Store, WhaleviewError
from whaleview.base.crashes import log_earlier_crashes
from whaleview.base.error_log import SHOW_LOG, log_path
from whaleview.base.uncaught import catching_uncaught
from whaleview.gui.error_delivery import ErrorDelivery
from whaleview.review.messages import Topic

pytestmark = pytest.mark.qt_no_exception_capture


@pytest.fixture
def hooked(app):
    """A window with the program's hooks. Enter it in the test, where pytest has set its own."""
    app.window.messages.clear()
    errors = ErrorDelivery()
    errors.deliver_to(app.window)
    return catching_uncaught(errors.catch)


@pytest.fixture
def shown_folders(monkeypatch):
    folders = []
    monkeypatch.setattr(
        QDesktopServices, "openUrl", lambda url: folders.append(Path(url.toLocalFile())) or True
    )
    return folders


def fail(*_):
    raise KeyError("band")


def in_a_slot(app):
    app.actions.on("refresh", fail)
    app.do("refresh")


def in_a_callback(app):
    app.manager.recent_changed.connect(fail)
    app.actions.on("refresh", app.manager.recent_changed.emit)
    app.do("refresh")


def in_a_job(app):
    app.manager.jobs.start("failing", fail, print)


def in_a_result(app):
    app.manager.jobs.start("failing", lambda _: None, fail)


def in_a_thread(_):
    thread = threading.Thread(target=fail)
    thread.start()
    thread.join()


def in_a_finalizer(_):
    type("Failing", (), {"__del__": fail})()


@pytest.mark.parametrize(
    "cause", [in_a_slot, in_a_callback, in_a_job, in_a_result, in_a_thread, in_a_finalizer]
)
def test_an_error_anywhere_is_shown_and_logged_once(app, hooked, cause):
    with hooked:
        cause(app)
        app.settle()
    assert banner_text(app).startswith("Something went wrong: KeyError: 'band'\n")
    assert logged().count("====") == 1 and "in fail\n" in logged()


def test_a_job_ends_even_if_its_error_is_no_exception(app):
    class Panic(BaseException):
        pass

    def panic(_):
        raise Panic

    app.manager.jobs.start("failing", panic, print, title="Reading")
    assert "Panic" in app.settle().notices and not app.manager.runner.job_with_progress()


def test_an_expected_error_in_a_callback_stays_plain(app, hooked):
    def refuse():
        raise WhaleviewError("There is no audio.")

    app.manager.recent_changed.connect(refuse)
    app.actions.on("refresh", app.manager.recent_changed.emit)
    with hooked:
        app.do("refresh")
    assert banner_text(app) == "There is no audio." and not logged()


def test_verdicts_go_on_under_the_message_and_are_saved_as_it_says(app, hooked):
    with hooked:
        in_a_slot(app)
        app.press("Y", "N", "U", "Return")
    assert "verdicts that you see are saved" in banner_text(app)
    assert Store.open(app.store.path, read_only=True).events.label.tolist()[:3] == [1, 0, 2]


def test_an_action_that_fails_again_says_so_again(app, hooked):
    with hooked:
        in_a_slot(app)
        assert not app.press("X").notices
        assert "went wrong" in app.do("refresh").notices


def test_errors_do_not_pile_up(app):
    app.window.messages.clear()
    for number in range(20):
        app.window.messages.show_error(KeyError(number))
    (message,) = app.window.messages.pending
    assert "19" in message.text and message.topic is Topic.UNEXPECTED_ERROR


def test_painting_that_always_fails_gives_one_message_which_can_be_dismissed(app, hooked):
    tries = []

    class Failing(QWidget):
        def paintEvent(self, _):
            painter = QPainter(self)
            tries.append(painter.isActive())
            fail()

    with hooked:
        widget = Failing(app.window)
        widget.show()
        assert "went wrong" in app.settle().settle().notices
        app.press("X")
        for _ in range(20):
            widget.update()
            app.settle()
        widget.hide()
    assert len(tries) > 20 and all(tries)
    assert not app.notices and logged().count("====") == 1


def test_the_button_and_the_menu_show_the_logs_folder(app, shown_folders):
    assert "There is no log" in app.do("log").notices and not shown_folders
    app.window.messages.show_error(KeyError("band"))
    app.push(app.window.banner, SHOW_LOG).do("log")
    assert shown_folders == [log_path().parent] * 2 and "There is no log" not in app.notices


def test_the_message_shows_even_if_the_log_cannot_be_written(app, hooked):
    log_path().mkdir(parents=True)
    with hooked:
        in_a_slot(app)
    assert "cannot be written" in banner_text(app) and "in fail\n" in app.notices


def start_windowed(folder, *arguments, before="", act="window.close()"):
    """Run the entry point with no streams. Returns its status, and the texts that it showed.

    `act` is run when the window has opened. A message box is closed.
    """
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    module, function = project["gui-scripts"]["whaleview-window"].split(":")
    out = folder / "seen.json"
    out.write_text("[]")
    script = f"""
import {module}
from tests.gui.watching import watch
watch({str(out)!r}, {act!r})
{before}
{module}.{function}()
"""
    status = python_without_streams(script, *arguments)
    return status, json.loads(out.read_text())


def test_what_stops_the_window_from_opening_is_shown_in_a_box(clips, tmp_path):
    (tmp_path / "bad.h5").write_text("not HDF5")
    for arguments, cause in (
        ([tmp_path / "gone"], "gone"),
        ([clips, "--model", tmp_path / "bad.h5"], "bad.h5"),
        (["--nonsense"], "--nonsense"),
    ):
        status, (text,) = start_windowed(tmp_path, *arguments)
        assert status == 2 and cause in text
    assert not logged()


def test_a_damaged_store_is_explained_in_the_window(tmp_path):
    (tmp_path / "bad.h5").write_bytes(b"\x89HDF\r\n\x1a\n and no more")
    status, (text,) = start_windowed(tmp_path, tmp_path / "bad.h5")
    assert status == 0 and "bad.h5" in text


def test_a_library_that_cannot_be_loaded_is_shown_in_a_box_and_logged(tmp_path):
    status, (text,) = start_windowed(tmp_path, before="sys.modules['h5py'] = None")
    assert status == 3 and "h5py" in text and str(log_path()) in text and "h5py" in logged()


def test_an_error_as_the_window_closes_is_shown_in_a_box(tmp_path):
    act = "window.workspaces.stop = None; window.close()"
    status, texts = start_windowed(tmp_path, act=act)
    assert status == 3 and "TypeError" in texts[-1] and "closeEvent" in logged()


def test_errors_in_methods_that_qt_calls_do_not_crash_the_program(clips, tmp_path):
    before = """
from whaleview.gui.views.clip_list import ClipList, ClipListModel
from whaleview.gui.views.status_bar import StatusBar
def resizeEvent(*_): 1 / 0
def sizeHint(*_): 1 / 0
def rowCount(*_): 1 / 0
ClipList.resizeEvent, StatusBar.sizeHint, ClipListModel.rowCount = resizeEvent, sizeHint, rowCount
"""
    # If the window closes before it has shown an error, a box shows it and the status is 3.
    status, texts = start_windowed(tmp_path, clips, before=before)
    assert status in (0, 3) and not log_earlier_crashes() and "ZeroDivisionError" in texts[-1]
    assert all(f"in {name}\n" in logged() for name in ("resizeEvent", "sizeHint", "rowCount"))


def test_a_store_that_could_not_be_brought_up_to_date_is_told_of_in_a_box(tmp_path):
    act = "window.manager._close_session = lambda: 'It is in use.'; window.close()"
    assert start_windowed(tmp_path, act=act) == (2, ["", "It is in use."])


def test_the_next_window_tells_of_a_crash(tmp_path):
    assert start_windowed(tmp_path, act="import faulthandler; faulthandler._sigsegv()")[0]
    status, (text,) = start_windowed(tmp_path)
    assert status == 0 and "crashed" in text and "watching.py" in logged()
    assert start_windowed(tmp_path) == (0, [""])


def test_one_click_on_the_start_page_opens_the_demo(launch):
    app = launch().settle()
    assert len(app.push(app.workspace.start_page, "Open the demo").store) >= 240


def test_the_desktop_knows_the_program_by_its_own_name():
    script = (
        "from whaleview.gui.identity import named_application\n"
        "app = named_application()\n"
        "print(app.applicationName(), app.desktopFileName(), app.windowIcon().pixmap(32).width())"
    )
    assert python(script).stdout.split() == [b"whaleview", b"whaleview", b"32"]


@pytest.mark.only_on("win32")
@pytest.mark.wine_lacks("GetCurrentProcessExplicitAppUserModelID is a stub")
def test_the_taskbar_is_given_whaleviews_own_id():
    script = (
        "import ctypes; from whaleview.gui.identity import named_application\n"
        "named_application(); name = ctypes.c_wchar_p()\n"
        "ctypes.windll.shell32.GetCurrentProcessExplicitAppUserModelID(ctypes.byref(name))\n"
        "print(name.value)"
    )
    assert python(script).stdout.strip() == b"whaleview.whaleview"
