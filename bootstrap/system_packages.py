"""Installing what Debian and Ubuntu lack. Elsewhere, whaleview names it when the window starts."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

from bootstrap.environment import say

# Each program that the tests run, and its package.
FOR_TESTS = {
    "Xvfb": "xvfb",
    "xdotool": "xdotool",
    "setxkbmap": "x11-xkb-utils",
    "desktop-file-validate": "desktop-file-utils",
    "gio": "libglib2.0-bin",
}


def install(for_tests: bool) -> None:
    """Install the missing packages, or say how to: every command but the window works without."""
    if sys.platform != "linux" or not shutil.which("apt-get"):
        return
    packages = _missing(for_tests)
    if packages and not apt_install(packages):
        say(f"They were not installed. Ask for this: sudo apt-get install {' '.join(packages)}")


def apt_install(packages: list[str]) -> bool:
    """Install Debian's packages, and return whether that worked."""
    say(f"Installing system packages: {' '.join(packages)}")
    # Through env, a missing sudo is an exit status like any other.
    sudo = ["env", "sudo"] if os.geteuid() != 0 else []
    apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-q"]
    subprocess.call([*apt, "update"], stdout=sys.stderr)
    command = [*apt, "install", "-y", "--no-install-recommends", *packages]
    return subprocess.call(command, stdout=sys.stderr) == 0


def _missing(for_tests: bool) -> list[str]:
    from whaleview.gui import system

    packages = system.missing_packages(system.ALWAYS | system.FOR_X11 | system.FOR_SOUND)
    if not any(Path("/usr/share/fonts").rglob("*.[ot]tf")):
        packages.append("fonts-dejavu-core")
    if not importlib.util.find_spec("ensurepip"):
        packages.append(f"python3.{sys.version_info.minor}-venv")
    if for_tests:
        packages += [package for program, package in FOR_TESTS.items() if not shutil.which(program)]
    return packages
