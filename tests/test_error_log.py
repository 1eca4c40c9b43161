"""What a command says and logs when something goes wrong that nobody foresaw."""

import os
import re
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from importlib.metadata import version

import pytest
from psygnal import SignalInstance

import whaleview
from tests.processes import COMMAND, CRASH, python
from tests.support import logged
from whaleview.base import crashes, error_log
from whaleview.base.error_log import log_path
from whaleview.cli import commands

HANDLED = 'Windows fatal exception: code 0x8001010d\n\nStack:\n  File "dialog.py", line 1 in ask\n'
FAULT = 'Windows fatal exception: access violation\n\nStack:\n  File "view.py", line 1 in draw\n'


@pytest.fixture
def running(cli, monkeypatch):
    """Runs a function as the body of a command."""

    def run(function, status=3):
        monkeypatch.setattr(commands.commands["describe"], "callback", lambda names: function())
        return cli("describe", "any", status=status).err

    return run


def raising(error):
    def fail():
        raise error

    return fail


def in_a_command(statement):
    return (
        "import whaleview.cli as cli\n"
        f"def body(names):\n    {statement}\n"
        "cli.commands.commands['describe'].callback = body\n"
        "cli.main(['describe', 'any'])"
    )


def test_an_unexpected_error_gets_a_short_message_and_a_full_entry(running, monkeypatch):
    monkeypatch.delattr(socket, "socket")
    said = running(raising(KeyError("band")))
    assert said.startswith("whaleview: Something went wrong: KeyError: 'band'\n")
    assert str(log_path()) in said and "Traceback" not in said
    log = logged()
    assert "in fail\n    raise error\nKeyError: 'band'" in log
    assert f"whaleview {whaleview.__version__}, Python {sys.version.split()[0]}" in log
    assert f"numpy {version('numpy')}" in log and re.search("Linux|Windows|macOS", log)
    assert abs(datetime.fromisoformat(log[5:30]) - datetime.now(UTC)) < timedelta(hours=0.2)


def test_an_expected_error_is_not_logged(running):
    assert running(raising(whaleview.WhaleviewError("No audio.")), 2) == "whaleview: No audio.\n"
    assert not log_path().exists()


def test_a_short_file_is_not_taken_for_ctrl_c(running):
    assert "EOFError" in running(raising(EOFError()))
    assert "stopped" in running(raising(KeyboardInterrupt()), 130)


def test_a_threads_error_is_reported_and_the_hooks_are_put_back(running):
    def start_thread():
        thread = threading.Thread(target=raising(ValueError("on a thread")))
        thread.start()
        thread.join()

    hooks = sys.excepthook, threading.excepthook, sys.unraisablehook
    assert "on a thread" in running(start_thread, 0) and "on a thread" in logged()
    assert hooks == (sys.excepthook, threading.excepthook, sys.unraisablehook)


def test_using_whaleview_as_a_library_installs_no_hook():
    script = (
        "import faulthandler, sys, threading\n"
        "def hooks(): return sys.excepthook, threading.excepthook, sys.unraisablehook, sys.stdout\n"
        "before = hooks()\n"
        "import whaleview, whaleview.cli\n"
        "[getattr(whaleview, name) for name in whaleview.__all__]\n"
        "assert hooks() == before and not faulthandler.is_enabled()"
    )
    assert python(script).returncode == 0 and not log_path().parent.exists()


def test_the_log_has_no_local_variables(running):
    def callback(note):
        raise ValueError("bad band")

    signal = SignalInstance((str,))
    signal.connect(callback)
    note = "A private remark"
    assert "ValueError: bad band" in running(lambda: signal.emit(note))
    assert "in callback" in logged() and "private" not in logged()


def test_the_log_does_not_name_the_home_folder(tmp_path, monkeypatch):
    home = tmp_path / "Łukasz"
    monkeypatch.setenv("USERPROFILE" if sys.platform == "win32" else "HOME", str(home))
    path = str(home / "a.wav")
    spellings = [path, repr(path), ascii(path), path.lower(), (home / "a.wav").as_posix()]
    error_log.log_error(ValueError(" ".join([*spellings, "\udcff"])))
    assert "ukasz" not in logged() and len(re.findall(r"~[\\/]+a.wav", logged())) == 5


def test_the_message_has_the_details_if_the_log_cannot_be_written(running):
    log_path().parent.parent.mkdir(parents=True)
    log_path().parent.write_text("a file in the folder's place")
    said = running(raising(KeyError("band")))
    assert "cannot be written" in said and "in fail\n" in said


def test_a_full_log_drops_its_oldest_entries_whole():
    for number in range(80):
        error_log.add_entry(f"Entry {number}.", "x" * 100_000 + "the cause", 1e9)
        assert log_path().stat().st_size <= error_log.MAX_LOG_BYTES
    numbers = [int(number) for number in re.findall(r"^==== .*Entry (\d+)", logged(), re.M)]
    assert numbers == list(range(numbers[0], 80)) and 10 < len(numbers) < 40
    assert logged().startswith("====") and logged().count("the cause") == len(numbers)


def test_programs_that_write_at_once_lose_and_mix_nothing():
    script = (
        "import sys; from whaleview.base import error_log as log\n"
        "log._versions = str; log.LOCK_WAIT_S = 200; log.MAX_LOG_BYTES = 100_000\n"
        "for n in range(300): assert log.add_entry(f'{sys.argv[1]}{n}', sys.argv[1] * 5000, 1e9)"
    )
    with ThreadPoolExecutor(3) as pool:
        assert not any(ran.returncode for ran in pool.map(lambda x: python(script, x), "abc"))
    entries = re.findall(r"==== .*  ([abc])(\d+)\n\n\n\1{5000}\n\n", logged())
    assert len(entries) == logged().count("====") > 8
    for name in "abc":
        numbers = [int(number) for writer, number in entries if writer == name]
        assert numbers == list(range(300 - len(numbers), 300))


def test_a_crash_is_logged_and_pointed_out_once_at_the_next_start(cli):
    crashed = python(in_a_command(CRASH))
    assert crashed.returncode and not crashed.stderr
    said = cli("recipe", "upcall-hmm").err
    assert "crashed" in said and str(log_path()) in said
    assert f"Crash of whaleview {whaleview.__version__}" in logged() and "in body" in logged()
    assert not cli("recipe", "upcall-hmm").err and logged().count("====") == 1


def test_an_orderly_end_leaves_nothing_and_a_kill_is_no_crash(cli):
    assert python(COMMAND, "recipe", "upcall-hmm").returncode == 0
    assert not [path for path in log_path().parent.rglob("*") if path.is_file()]
    python(in_a_command("import os; os._exit(9)"))
    assert not cli("recipe", "upcall-hmm").err
    (left,) = crashes._folder().iterdir()
    os.utime(left, (1e9, 1e9))
    assert not cli("recipe", "upcall-hmm").err and not left.exists() and not logged()


@pytest.mark.parametrize("text", [HANDLED, FAULT + HANDLED, HANDLED + FAULT])
def test_an_exception_that_windows_went_on_from_is_no_crash(text):
    crashes._folder().mkdir(parents=True)
    (crashes._folder() / "1.txt").write_text(f"0.1\n{text}")
    assert crashes.log_earlier_crashes() == text.endswith(FAULT) == ("view.py" in logged())
    assert "dialog.py" not in logged()


@pytest.mark.only_on("win32")
def test_windows_reports_a_handled_exception_in_that_form():
    statement = (
        "import contextlib, ctypes, os\n"
        "    with contextlib.suppress(OSError):\n"
        "        ctypes.windll.kernel32.RaiseException(0x8001010D, 0, 0, None)\n"
        "    os._exit(9)"
    )
    assert python(in_a_command(statement)).returncode == 9
    (left,) = crashes._folder().iterdir()
    assert HANDLED.splitlines()[0] in left.read_text() and not crashes.log_earlier_crashes()
