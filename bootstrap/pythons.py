"""Which Pythons and systems the locked libraries have wheels for, and finding such a Python.

Any Python from 2.7 must be able to run this file, so its types are in comments. Run as a script,
its exit status says whether that Python is suitable.
"""

import os
import platform
import signal
import subprocess
import sys
import sysconfig
from collections import namedtuple

ROOT = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
ENVIRONMENT = os.path.join(ROOT, ".venv")
PYTHON = os.path.join(ENVIRONMENT, r"Scripts\python.exe" if os.name == "nt" else "bin/python")

# The first works on every system, and is the one that users are told to get.
VERSIONS = ("3.13", "3.12", "3.11", "3.14")
VERSIONS_ON_INTEL_MACS = ("3.13", "3.12", "3.11")
OLDEST_MACOS = {"arm64": 14, "x86_64": 13}
OLDEST_GLIBC = {"x86_64": (2, 34), "aarch64": (2, 39)}
CS_GNU_LIBC_VERSION = 2  # Python 2.7 does not know it by name

HOW_TO_GET = {
    "win32": 'Get the "Windows installer (64-bit)" of Python {0} from\n'
    "https://www.python.org/downloads/windows/, or use whaleview-setup.exe, which needs no Python.",
    "darwin": "Get Python {0} from https://www.python.org/downloads/macos/",
    "linux": "Install Python {0} from your distribution, or with: uv python install {0}",
}
WITHOUT_THE_LOCK = (
    "Older libraries may work. To try them, run `pip install .` in this folder, in a virtual "
    "environment of your own."
)

# `release` is glibc's version on Linux, or () without glibc, and (major version,) on macOS.
Python = namedtuple("Python", "implementation version bits is_free_threaded system machine release")


def this_python():
    # type: () -> Python
    system = "linux" if sys.platform.startswith("linux") else sys.platform
    return Python(
        implementation=platform.python_implementation(),
        version="{}.{}".format(*sys.version_info),
        bits=64 if sys.maxsize > 2**32 else 32,
        is_free_threaded=bool(sysconfig.get_config_var("Py_GIL_DISABLED")),
        system=system,
        # Windows on ARM also runs an x64 Python, so there it is Python's own build that counts.
        machine=sysconfig.get_platform() if system == "win32" else platform.machine(),
        release=_release(),
    )


def _release():
    # type: () -> tuple[int, ...]
    if sys.platform == "darwin":
        # macOS tells an old Python that it is 10.16. Darwin's number is true, and 22 is macOS 13.
        darwin = int(platform.release().split(".")[0])
        return (darwin + 1 if darwin >= 25 else darwin - 9,)
    if sys.platform == "win32":
        return ()
    try:
        glibc = os.confstr(CS_GNU_LIBC_VERSION) or ""
    except (OSError, ValueError):
        return ()
    return tuple(int(part) for part in glibc.partition(" ")[2].split(".")[:2] if part)


def system_problem(python):
    # type: (Python) -> str | None
    """Say why no Python would do on this system, if that is so."""
    if python.system == "win32":
        return None
    if python.system == "darwin" and python.machine in OLDEST_MACOS:
        oldest = OLDEST_MACOS[python.machine]
        if python.release < (oldest,):
            return "On this Mac, whaleview needs macOS {} or later.".format(oldest)
        return None
    if python.system == "linux" and python.machine in OLDEST_GLIBC:
        if python.release < OLDEST_GLIBC[python.machine]:
            text = "On this processor, whaleview needs a Linux with glibc {}.{} or later, such as "
            return text.format(*OLDEST_GLIBC[python.machine]) + "Ubuntu 24.04."
        return None
    text = "whaleview needs Windows, macOS or Linux on a 64-bit Intel, AMD or ARM processor. "
    return text + "This is {} on {}.".format(python.system, python.machine)


def python_problem(python):
    # type: (Python) -> str | None
    """Say why this Python will not do, if that is so."""
    is_intel_mac = (python.system, python.machine) == ("darwin", "x86_64")
    versions = VERSIONS_ON_INTEL_MACS if is_intel_mac else VERSIONS
    if python.version not in versions:
        return "This is Python {}. {}whaleview needs Python {} to {}.".format(
            python.version, "On an Intel Mac, " * is_intel_mac, min(versions), max(versions)
        )
    if python.implementation != "CPython":
        kind = python.implementation
    elif python.bits != 64:
        kind = "a 32-bit Python"
    elif python.is_free_threaded:
        kind = "a free-threaded Python"
    elif python.system == "win32" and python.machine != "win-amd64":
        kind = "Python for ARM (Windows 11 runs the one for x64 too)"
    else:
        return None
    return "This is {}, and whaleview's libraries are not made for it.".format(kind)


def is_suitable(command):
    # type: (list[str]) -> bool
    """Whether the command starts a Python that whaleview can be installed for."""
    script = os.path.join(ROOT, "bootstrap", "pythons.py")
    with open(os.devnull, "r+") as nothing:
        try:
            command = command + ["-I", script]
            return subprocess.call(command, stdin=nothing, stdout=nothing, stderr=nothing) == 0
        except OSError:
            return False


def other_pythons():
    # type: () -> list[list[str]]
    """The commands that might start another Python, best first."""
    commands = [[PYTHON]]
    for version in VERSIONS:
        commands.append(["python" + version])
        if os.name == "nt":
            # The first asks for the x64 build. Older launchers know only the second.
            commands += [["py", "-V:" + version], ["py", "-" + version]]
    return commands


def require_suitable(script, arguments):
    # type: (str, list[str]) -> None
    """Return if this Python will do. Else run the script with one that will, or say what to get."""
    python = this_python()
    problem = system_problem(python)
    if problem:
        sys.exit(problem + "\n" + WITHOUT_THE_LOCK)
    problem = python_problem(python)
    if not problem:
        return
    for command in other_pythons():
        if is_suitable(command):
            sys.exit(switch_to(command + [script] + arguments))
    advice = HOW_TO_GET[python.system].format(VERSIONS[0])
    sys.exit("\n".join([problem, advice, "Then start whaleview again, in the same way."]))


def switch_to(command):
    # type: (list[str]) -> int
    """Run the command in this process's place, so that Ctrl+C is the command's to handle."""
    if os.name == "posix":
        os.execvp(command[0], command)
    signal.signal(signal.SIGINT, lambda *_: None)
    return subprocess.call(command)


if __name__ == "__main__":
    sys.exit(system_problem(this_python()) or python_problem(this_python()))
