"""Find out whether this process has an HDF5 file open with h5py, as a notebook may."""

import os
from contextlib import suppress
from pathlib import Path

from h5py import h5f, h5i

# A handle may belong to a file in memory, or be closed by another thread meanwhile.
_CLOSED_OR_IN_MEMORY = (OSError, ValueError, RuntimeError, TypeError)


def flush_own_writers(path: Path) -> bool:
    """Put on disk what this process has written to the file with h5py, as in a notebook.

    Returns whether this process has the file open for writing.
    """
    is_open = False
    for file in own_open_files(path):
        with suppress(*_CLOSED_OR_IN_MEMORY):
            if file.get_intent() & h5f.ACC_RDWR:
                h5f.flush(file)
                is_open = True
    return is_open


def own_open_files(path: Path) -> list[h5f.FileID]:
    """Return the handles by which this process has the file open with h5py."""
    files = []
    # A group or dataset keeps its file open after the `h5py.File` has gone.
    for handle in h5f.get_obj_ids(types=h5f.OBJ_FILE | h5f.OBJ_GROUP | h5f.OBJ_DATASET):
        with suppress(*_CLOSED_OR_IN_MEMORY):
            if os.path.samefile(h5f.get_name(handle), path):
                files.append(h5i.get_file_id(handle))
    return files
