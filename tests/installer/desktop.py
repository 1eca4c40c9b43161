"""A Windows user's desktop: a Wine prefix on a virtual screen, with a keyboard."""

import os
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath

from windows.wine import SYSTEM_PACKAGES, Wine, install_system_packages

USER = "Łucja Żółć"  # Ł, Ż and ć are not in the prefix's code page, 1252
USER_IN_CODE_PAGE = "Lucja Zólc"
SCREEN_PACKAGES = {"xvfb": Path("/usr/bin/Xvfb"), "xdotool": Path("/usr/bin/xdotool")}
HANG_S = 300


def wait_for(condition, what):
    """Return the condition's first true value."""
    deadline = time.monotonic() + HANG_S
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Waited in vain for {what}."
        time.sleep(0.3)
    return value


class Desktop:
    def __init__(self, folder, display):
        self.display = display
        (home := folder / "home").mkdir(exist_ok=True)
        variables = {
            "DISPLAY": display,
            # Wine names the user's folder after the first, and links Documents to the second.
            "USER": USER,
            "HOME": str(home),
            # tests/conftest.py moves whaleview's folders with these.
            "WIN_PD_OVERRIDE_APPDATA": "",
            "WIN_PD_OVERRIDE_LOCAL_APPDATA": "",
        }
        self.wine = Wine(folder / "prefix", variables)
        self.user_folder = self.wine.drive_c / "users" / USER

    def windows_name(self, path):
        return str(PureWindowsPath("C:/", path.relative_to(self.wine.drive_c)))

    def registry(self, key):
        """Return the values of one of the user's keys, as text. A missing key has none."""
        file = self.wine.drive_c / "values.reg"
        file.unlink(missing_ok=True)
        self.wine.run("reg", "export", f"HKCU\\{key}", self.windows_name(file), check=False)
        lines = file.read_text("utf-16").replace("\\\n  ", "").split("\n") if file.exists() else []
        pairs = [line.split("=", 1) for line in lines if line.startswith('"')]
        return {name.strip('"'): _decoded(value) for name, value in pairs}

    def windows(self, title):
        """Return the visible windows whose titles match, the uppermost last."""
        return self._xdotool("search", "--onlyvisible", "--name", title).split()

    def press(self, title, *keys):
        """Wait for a window whose title matches, and press keys in it."""
        *_, window = wait_for(lambda: self.windows(title), f"the window '{title}'")
        self.press_in(window, *keys)

    def press_in(self, window, *keys):
        # With no window manager, a window gets the focus from a click. Its corner is empty.
        click = ("mousemove", "--window", window, "0", "0", "click", "1")
        self._xdotool(*click, "windowfocus", window, "sleep", "0.5", "key", *keys)

    def _xdotool(self, *arguments):
        env = os.environ | {"DISPLAY": self.display, "LC_ALL": "C.UTF-8"}
        return subprocess.run(["xdotool", *arguments], env=env, capture_output=True).stdout.decode()


def _decoded(value):
    if value.startswith("hex(2):"):  # text in which Windows expands %variables%
        return bytes.fromhex(value[7:].replace(",", "")).decode("utf-16-le").rstrip("\0")
    return value.removeprefix('"').removesuffix('"').replace('\\"', '"').replace("\\\\", "\\")


@contextmanager
def new_desktop(folder):
    install_system_packages(SYSTEM_PACKAGES | SCREEN_PACKAGES)
    command = ["Xvfb", "-displayfd", "1", "-noreset", "-screen", "0", "1366x768x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as screen:
        desktop = Desktop(folder, f":{screen.stdout.readline().strip()}")
        try:
            desktop.wine.create()
            # Wine, unlike Windows, can keep a shortcut's target only in the code page.
            desktop.user_folder.with_name(USER_IN_CODE_PAGE).symlink_to(USER)
            # The first program with a window starts Wine's services, which keep its pipes open.
            with desktop.wine.popen("notepad"):
                try:
                    wait_for(lambda: desktop.windows("Notepad"), "Wine to start")
                    yield desktop
                finally:
                    desktop.wine.stop()
        finally:
            screen.terminate()
