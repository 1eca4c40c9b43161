"""Find out whether someone has an HDF5 file open for writing, as h5py's mode "r+" does."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from h5py import h5f, h5i


def is_locked_by_writer(path: Path) -> bool:
    """Return whether any process holds the lock that HDF5 takes to write to the file."""
    if sys.platform == "win32":  # there the lock makes reading and replacing fail by themselves
        return False
    import fcntl

    with open(path, "rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:  # any other error means that this file system has no locks
            return isinstance(error, BlockingIOError)
    return False


def flush_own_writers(path: Path) -> bool:
    """Put on disk what this process has written to the file with h5py, as in a notebook.

    Returns whether this process has the file open for writing.
    """
    is_open = False
    # A group or dataset keeps its file open after the `h5py.File` has gone.
    for handle in h5f.get_obj_ids(types=h5f.OBJ_FILE | h5f.OBJ_GROUP | h5f.OBJ_DATASET):
        # The handle may belong to a file in memory, or be closed by another thread meanwhile.
        with suppress(OSError, ValueError, RuntimeError, TypeError):
            if os.path.samefile(h5f.get_name(handle), path):
                file = h5i.get_file_id(handle)
                if file.get_intent() & h5f.ACC_RDWR:
                    h5f.flush(file)
                    is_open = True
    return is_open
