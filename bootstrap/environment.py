"""The virtual environment in .venv: making it, filling it from the lock files, and mending it.

Set-up is a series of steps. Each leaves a record of what it was done for, once it is complete, so
a step is repeated if it was interrupted or if its inputs have changed.
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from bootstrap import pythons

ROOT = Path(pythons.ROOT)
ENVIRONMENT = Path(pythons.ENVIRONMENT)
PYTHON = Path(pythons.PYTHON)
RECORDS = ENVIRONMENT / "installed"
SITE_PACKAGES = "Lib/site-packages" if os.name == "nt" else "lib/*/site-packages"

LOCKED_EXTRAS = ("dask", "lint", "test")
# Both need PyTorch, and which build of it is right depends on the graphics card.
UNLOCKED_EXTRAS = ("train", "benchmark")

# Prints what a compiled library must match: Python's version and build, and the processor.
IDENTIFY = """
import importlib.machinery, os
print(importlib.machinery.EXTENSION_SUFFIXES, os.name == "posix" and os.uname().machine)
"""


class SetUpError(Exception):
    """A failure that is told to the user as a sentence."""


class Step(NamedTuple):
    name: str
    inputs: str
    run: Callable[[], None]

    def is_done(self) -> bool:
        return _read_record(self.name) == self.inputs

    def run_and_record(self) -> None:
        (RECORDS / self.name).unlink(missing_ok=True)
        self.run()
        _write_record(self.name, self.inputs)


def say(text: str) -> None:
    """Set-up prints to stderr, because the command that follows it may be piped into a file."""
    print(text, file=sys.stderr, flush=True)


def digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()


def is_ready() -> bool:
    """Whether whaleview can run with nothing more installed."""
    return _has_recorded_python() and all(step.is_done() for step in _steps([]))


def install(extras: list[str]) -> None:
    """Do whatever is still to be done, for whaleview and these extras."""
    if not _has_recorded_python():
        _prepare_python()
    for step in _steps(extras):
        if not step.is_done():
            step.run_and_record()


@contextmanager
def exclusive_use() -> Iterator[None]:
    """Wait for any other set-up of this folder. The system frees the lock of one that is killed."""
    try:
        descriptor = os.open(ROOT / ".venv.lock", os.O_RDWR | os.O_CREAT, 0o666)
    except OSError as error:
        raise SetUpError(
            f"Nothing can be written in {ROOT} ({error.strerror}). "
            "Copy the folder into your home folder, and start whaleview there."
        ) from error
    try:
        if not _try_lock(descriptor):
            say("Waiting for another start of whaleview to finish setting it up.")
            while not _try_lock(descriptor):
                time.sleep(0.2)
        yield
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    except OSError:
        pass  # A network home folder may have no locks, which is no reason not to set up.
    return True


def _steps(extras: list[str]) -> list[Step]:
    def locked(name: str) -> Step:
        return Step(name, digest(_lock_file(name).read_bytes()), partial(_install_locked, name))

    project = (ROOT / "pyproject.toml").read_bytes()
    version = (ROOT / "whaleview" / "__init__.py").read_bytes()
    return [
        locked("build"),
        locked("run"),
        Step("whaleview", digest(project, version), _install_whaleview),
        Step("place", digest(bytes(ROOT)), _rewrite_scripts),
        *(
            locked(name)
            if name in LOCKED_EXTRAS
            else Step(name, digest(project), partial(_install_unlocked, name))
            for name in extras
        ),
    ]


def _read_record(name: str) -> str | None:
    path = RECORDS / name
    return path.read_text("ascii", "replace") if path.exists() else None


def _write_record(name: str, text: str) -> None:
    RECORDS.mkdir(exist_ok=True)
    (RECORDS / name).write_text(text, "ascii")


def _lock_file(name: str) -> Path:
    return ROOT / "requirements" / f"{name}.txt"


def _identify_python() -> str:
    """Return "" if the environment's Python does not start."""
    try:
        ran = subprocess.run([PYTHON, "-I", "-S", "-c", IDENTIFY], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return ""
    return digest(ran.stdout)


def _has_recorded_python() -> bool:
    identity = _identify_python()
    return bool(identity) and identity == _read_record("python")


def _prepare_python() -> None:
    import venv

    # One that has no record is kept if it can be, because it may hold the user's own libraries.
    has_record = bool(_read_record("python"))
    has_settings = (ENVIRONMENT / "pyvenv.cfg").exists()
    if has_record or not has_settings or not pythons.is_suitable([str(PYTHON)]):
        if ENVIRONMENT.exists():
            say("The Python that .venv was made with is gone or changed, so .venv is made again.")
            # First, so that a removal that is interrupted leaves nothing that looks complete.
            (ENVIRONMENT / "pyvenv.cfg").unlink(missing_ok=True)
            shutil.rmtree(RECORDS, ignore_errors=True)
        say(f"Setting whaleview up in {ROOT}. This takes a few minutes, once.")
        try:
            venv.create(ENVIRONMENT, clear=True, symlinks=os.name != "nt")
        except ValueError as error:
            raise SetUpError(f"{error} Rename the folder, and start whaleview again.") from error
    _tidy()
    # Where pip is there, ensurepip prints its path, and cannot be made to do so in UTF-8.
    if not any(ENVIRONMENT.glob(f"{SITE_PACKAGES}/pip-*.dist-info")):
        _python("-m", "ensurepip", "--default-pip", failure="This Python could not install pip.")
    _write_record("python", _identify_python())


def _install_locked(name: str) -> None:
    say(f"Installing the libraries of requirements/{name}.txt.")
    _pip_install("--require-hashes", "--only-binary", ":all:", "--no-deps", "-r", _lock_file(name))


def _install_unlocked(name: str) -> None:
    """Add an extra's libraries. Those that are locked, or installed already, keep their version."""
    import tomllib

    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    # One hash in a file makes pip want a hash for everything, so only the versions are copied.
    versions = re.findall(r"^\w[^\\\n]*", _lock_file("test").read_text("utf-8"), re.MULTILINE)
    constraints = ENVIRONMENT / "constraints.txt"
    constraints.write_text("\n".join(versions), "utf-8")
    _pip_install("--prefer-binary", "-c", constraints, *project["optional-dependencies"][name])


def _install_whaleview() -> None:
    # With no isolation it is built by the locked hatchling, and needs no network.
    _pip_install("--quiet", "--no-build-isolation", "--no-deps", "--no-index", "--editable", ".")
    # pip compiles the libraries, but not a package that it only points to.
    _python("-m", "compileall", "-q", "whaleview", failure="whaleview's own files are damaged.")


def _rewrite_scripts() -> None:
    _python("bootstrap/relocate.py", failure="The commands in .venv could not be written.")


def _pip_install(*arguments: str | Path) -> None:
    _tidy()
    failure = (
        "pip could not install everything. The usual causes are no connection to the internet, "
        "which set-up needs once, and a full disk."
    )
    _python("-m", "pip", "install", "--disable-pip-version-check", *arguments, failure=failure)
    _tidy()


def _python(*arguments: str | Path, failure: str) -> None:
    # With -I, pip does not take a library on the user's PYTHONPATH for one that is installed.
    # In UTF-8 it can print any folder's name, even into a pipe on Windows.
    command = [PYTHON, "-I", "-X", "utf8", *arguments]
    if subprocess.call(command, cwd=ROOT, stdout=sys.stderr) != 0:
        raise SetUpError(
            f"{failure} The details are above.\nStart whaleview again, and it goes on from here. "
            f"To begin afresh, first delete {ENVIRONMENT}."
        )


def _tidy() -> None:
    """Put right what pip may have left in site-packages."""
    for site in ENVIRONMENT.glob(SITE_PACKAGES):
        # pip writes INSTALLER after a library's own files, but trusts a .dist-info without it.
        partial_installs = [
            folder for folder in site.glob("*.dist-info") if not (folder / "INSTALLER").exists()
        ]
        # It renames a library to ~name before it replaces it.
        for folder in (*partial_installs, *site.glob("~*")):
            shutil.rmtree(folder, ignore_errors=True)
        # A relative path stays true when the folder is moved. It is also ASCII, and Python 3.11
        # reads this file in Windows' code page, and will not start if that fails.
        for pointer in site.glob("*whaleview.pth"):
            pointer.write_text(os.path.relpath(ROOT, site), "ascii")
