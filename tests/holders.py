"""Another program that has a file open, as Windows treats it."""

import errno
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from whaleview.base import filesystem

# Each leaves the file open, says so, and waits for its input to end.
H5PY = "import h5py; file = h5py.File(path, 'r')"
READER = "file = open(path, 'rb')"
_CREATE_FILE = (
    "import ctypes; assert ctypes.windll.kernel32.CreateFileW(path, {}, 1, None, 3, 0, None) > 0"
)
EXCEL = _CREATE_FILE.format("ctypes.c_uint32(0xC0000000)")  # writes, and lets others only read
BACKUP_PROGRAM = _CREATE_FILE.format("ctypes.c_uint32(0x80000000)")  # reads, and likewise


@contextmanager
def held(path, program=READER):
    """Yield the function that closes the file, which any thread may call."""
    with (_by_a_process if sys.platform == "win32" else _simulated)(path, program) as release:
        yield release


@contextmanager
def _by_a_process(path, program):
    code = f"import sys; path = sys.argv[1]; {program}; print('open', flush=True); sys.stdin.read()"
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", code, str(path)], **pipes) as holder:
        assert holder.stdout.readline().strip() == b"open"

        def release():
            holder.stdin.close()
            holder.wait()

        yield release


@contextmanager
def _simulated(path, program):
    """The refusals are those that the same tests meet on Windows."""
    paths = {os.path.realpath(path)}

    def is_held(other):
        return os.path.realpath(other) in paths

    def refusing(real, is_refused):
        def call(*arguments, **options):
            if is_refused(*arguments):
                raise PermissionError(errno.EACCES, "Access is denied")
            return real(*arguments, **options)

        return call

    def is_write(file, mode="r", *_):
        return program in (EXCEL, BACKUP_PROGRAM) and is_held(file) and mode not in ("r", "rb")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(filesystem, "is_in_use", is_held)
        patch.setattr(os, "replace", refusing(os.replace, lambda *both: any(map(is_held, both))))
        patch.setattr(Path, "unlink", refusing(Path.unlink, is_held))
        patch.setattr(Path, "open", refusing(Path.open, is_write))
        yield paths.clear


def temporaries(folder):
    return sorted(path.name for path in folder.rglob("*.part"))
