"""Converts a released store in a child process that fails or is killed at each write in turn.

It forks, so it runs as a script of its own and not among pytest's threads.
"""

import os
import shutil
import sys
import traceback
from contextlib import suppress
from itertools import count
from pathlib import Path

import h5py

from tests.faults import MODES, inject
from tests.stores import everything_in
from tests.support import ROOT
from whaleview import Store, WhaleviewError

RELEASED = ROOT / "tests" / "released" / "format1"
NAMES = ("crashed.h5", "crashed.h5.journal")


def copy_of_released(folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name in NAMES:
        shutil.copy(RELEASED / name, folder)
    return folder / NAMES[0]


def trial(folder, at, mode):
    """Returns whether the fault struck before the conversion was over."""
    path = copy_of_released(folder)
    expected = everything_in(Store.open(path, read_only=True))
    listen, tell = os.pipe()
    if not (child := os.fork()):
        inject(at, mode, lambda: os.write(tell, b"!"))
        try:
            with suppress(WhaleviewError):
                Store.open(path).close()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    os.close(tell)
    with open(listen, "rb") as pipe:
        has_struck = bool(pipe.read())
    assert os.waitpid(child, 0)[1] == 0, (at, mode)

    assert everything_in(Store.open(path, read_only=True)) == expected, (at, mode)
    Store.open(path).close()
    assert everything_in(Store.open(path, read_only=True)) == expected, (at, mode)
    with h5py.File(path) as file:
        assert file.attrs["format_version"] == 2
        assert file["mine/depth_m"][:].tolist() == [12.5, 40.0]
    kept = {one.name: one.read_bytes() for one in folder.glob("*format1*")}
    released = {
        name.replace(".h5", ".h5.format1"): (RELEASED / name).read_bytes() for name in NAMES
    }
    assert kept == released, (at, mode, list(kept))
    return has_struck


def main(folder):
    struck_count = 0
    for mode in MODES:
        for at in count():
            if not trial(folder / "trial", at, mode):
                break
            struck_count += 1
    print(struck_count)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
