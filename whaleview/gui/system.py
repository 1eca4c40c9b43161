"""Checking what Qt needs before importing it, because Qt aborts the process when it is missing."""

import ctypes
import os
import sys

from whaleview.base.errors import require

# Each library, and its package on Debian and Ubuntu. run.py reads these too.
ALWAYS = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libX11.so.6": "libx11-6",
    "libxkbcommon.so.0": "libxkbcommon0",
}
FOR_X11 = {
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-xkb.so.1": "libxcb-xkb1",
    "libX11-xcb.so.1": "libx11-xcb1",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
}
FOR_SOUND = {"libportaudio.so.2": "libportaudio2"}
MB_ICONERROR = 0x10


def missing_packages(libraries: dict[str, str]) -> list[str]:
    missing = []
    for library, package in libraries.items():
        try:
            ctypes.CDLL(library)
        except OSError:
            missing.append(package)
    return missing


def check_system() -> None:
    if sys.platform != "linux":
        return
    platform = os.environ.get("QT_QPA_PLATFORM") or (
        "wayland" if os.environ.get("WAYLAND_DISPLAY") else "xcb"
    )
    missing = missing_packages(ALWAYS | (FOR_X11 if platform == "xcb" else {}))
    require(
        not missing,
        "The window needs system libraries that are missing. On Debian or Ubuntu, run:\n"
        f"  sudo apt-get install {' '.join(missing)}",
    )
    require(
        platform != "xcb" or os.environ.get("DISPLAY"),
        "There is no display to open the window on. The commands in --help need none.",
    )


def show_without_qt(text: str) -> None:
    """Show an error in Windows' own message box, for when Qt's libraries cannot be loaded."""
    if sys.platform == "win32":
        ctypes.windll.user32.MessageBoxW(None, text, "whaleview", MB_ICONERROR)
