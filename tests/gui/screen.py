"""A virtual X screen, and the real program on it."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager


@contextmanager
def virtual_screen(size="1366x768"):
    """Yields the environment for programs that are to use it."""
    command = [
        "Xvfb",
        "-displayfd",
        "1",
        "-screen",
        "0",
        f"{size}x24",
        "-nolisten",
        "tcp",
        "-noreset",
    ]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as server:
        try:
            yield os.environ | {
                "DISPLAY": f":{server.stdout.readline().strip()}",
                "QT_QPA_PLATFORM": "xcb",
            }
        finally:
            server.terminate()


@contextmanager
def program(environment, *arguments, module="whaleview", stdout=None):
    """Yields once the window is on screen and has the keyboard."""
    with subprocess.Popen(
        [sys.executable, "-m", module, *arguments], env=environment, stdout=stdout
    ) as running:
        try:
            search = [
                "xdotool",
                "search",
                "--onlyvisible",
                "--name",
                "whaleview",
                "windowfocus",
                "--sync",
            ]
            wait_for(
                lambda: (
                    running.poll() is not None
                    or not subprocess.run(search, env=environment).returncode
                )
            )
            yield running
        finally:
            running.kill()


def wait_for(condition, limit_s=120):
    deadline = time.monotonic() + limit_s
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
