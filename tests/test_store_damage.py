"""Only proven damage is called damage, and a user's additions outlive every failure."""

import errno
import io
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import h5py
import numpy as np
import pytest

import whaleview
from tests.stores import small_store
from tests.support import ROOT, plain_labels
from whaleview import Store, WhaleviewError
from whaleview.base import hdf5
from whaleview.base.hdf5 import Damaged
from whaleview.store.recovery import restore


@pytest.fixture
def path(tmp_path):
    """A closed store to which a user has added a dataset."""
    small_store(tmp_path / "s.h5").close()
    with h5py.File(tmp_path / "s.h5", "r+") as file:
        file["mine"] = [1.5]
    return tmp_path / "s.h5"


def has_addition(path):
    with h5py.File(path) as file:
        return "mine" in file


@contextmanager
def failing_reads(error, sound_reads):
    """Make HDF5 files fail to open or, after some reads, to be read."""

    class FailingFile(io.FileIO):
        reads_left = sound_reads

        def __init__(self, path):
            if sound_reads is None:
                raise error
            super().__init__(path)

        def readinto(self, buffer):
            if not FailingFile.reads_left:
                raise error
            FailingFile.reads_left -= 1
            return super().readinto(buffer)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hdf5, "io", SimpleNamespace(FileIO=FailingFile, BytesIO=io.BytesIO))
        yield


def system_error(code):
    return OSError(code, os.strerror(code))


@pytest.mark.parametrize(
    ("error", "sound_reads", "cause"),
    [
        (system_error(errno.EMFILE), None, "open files"),
        (system_error(errno.EACCES), None, "Permission"),
        *((system_error(errno.EIO), count, os.strerror(errno.EIO)) for count in (0, 1, 3, 5)),
        (system_error(errno.ENOMEM), 2, os.strerror(errno.ENOMEM)),
        (MemoryError(), 2, "memory"),
    ],
)
@pytest.mark.parametrize("job", ["open", "save", "save as", "restore", "load a model"])
def test_a_failure_of_the_system_is_named_and_is_not_damage(path, error, sound_reads, cause, job):
    with Store.open(path) as store:
        store.relabel("0", 1)
        if job == "restore":
            store.close()
        jobs = {
            "open": lambda: Store.open(path),
            "save": store.checkpoint,
            "save as": lambda: store.save_as(path.with_name("new.h5")),
            "restore": lambda: restore(path),
            "load a model": lambda: whaleview.load_model(ROOT / "sample_models" / "upcall-hmm.h5"),
        }
        with failing_reads(error, sound_reads), pytest.raises(WhaleviewError) as raised:
            jobs[job]()
    assert cause in str(raised.value)
    assert not isinstance(raised.value, Damaged)
    assert {other.suffix for other in path.parent.iterdir()} <= {".h5", ".backup", ".lock"}
    assert has_addition(path)
    assert plain_labels(path)["0"] == 1


@pytest.mark.parametrize("mode", ["r", "r+"])
def test_a_file_held_in_this_process_is_not_damaged(path, mode):
    model_path = shutil.copy(ROOT / "sample_models" / "upcall-hmm.h5", path.parent)
    with h5py.File(model_path, mode), h5py.File(path, mode):
        assert whaleview.load_model(model_path).rate_hz
        with pytest.raises(WhaleviewError, match="not damaged"):
            restore(path)
        with Store.open(path) as store:
            store.save_as(path.with_name("new.h5"))
    assert has_addition(store.path)


@contextmanager
def held_by_another_process(path, mode):
    script = (
        "import h5py, sys\n"
        "with h5py.File(*sys.argv[1:]) as file:\n"
        "    print(flush=True)\n"
        "    sys.stdin.read()\n"
        "    if file.mode == 'r+': file['theirs'] = 1"
    )
    command = [sys.executable, "-c", script, path, mode]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield


def test_a_save_waits_for_another_program_to_finish_writing(path):
    with Store.open(path) as store:
        store.max_wait_s = 0
        store.relabel("0", 1)
        with held_by_another_process(path, "r+"):
            with pytest.raises(WhaleviewError, match=r"open (for writing|in another program)"):
                store.checkpoint()
            sound = path.read_bytes()
            path.write_bytes(sound[:999])  # as it may look halfway through their write
            with pytest.raises(WhaleviewError, match="open for writing"):
                Store.open(path, read_only=True)
            path.write_bytes(sound)
    with h5py.File(path) as file:
        assert {"mine", "theirs"} <= set(file)
    assert plain_labels(path)["0"] == 1
    assert not list(path.parent.glob("*.kept-*"))


@pytest.mark.only_on("linux", "darwin")  # Windows waits for it, as in test_files_in_use.py
def test_a_reader_in_another_process_delays_no_save(path):
    with held_by_another_process(path, "r"), Store.open(path) as store:
        store.relabel("1", 2)
    assert plain_labels(path)["1"] == 2
    assert not list(path.parent.glob("*.kept-*"))


def add_a_vast_attribute(file):
    columns = {name: dataset[:] for name, dataset in file["recordings"].items()}
    del file["recordings"]
    group = file.create_group("recordings", track_order=True)
    group.update(columns)
    group.attrs["vast"] = np.zeros(20_000)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda file: file.attrs.modify("format_version", 3), "newer whaleview"),
        (add_a_vast_attribute, "'vast' of /recordings.*cannot be copied"),
    ],
)
def test_a_sound_file_that_cannot_be_carried_over_is_left_alone(path, change, cause):
    store = Store.open(path)
    store.relabel("0", 1)
    with h5py.File(path, "r+") as file:
        change(file)
    before = path.read_bytes()
    with pytest.raises(WhaleviewError, match=f"{cause}.*safe in the journal"):
        store.close()
    assert path.read_bytes() == before
    assert store.files[1].exists()
    assert not list(path.parent.glob("*.kept-*"))


@pytest.mark.parametrize("harm", [lambda path: path.write_bytes(b"rubbish"), os.unlink])
@pytest.mark.parametrize("new_name", [None, "new.h5"])
def test_additions_come_from_the_backup_if_the_file_is_lost_while_open(path, harm, new_name):
    with Store.open(path) as store:
        store.relabel("0", 1)
        harm(path)
        if new_name:
            store.save_as(path.with_name(new_name))
    assert has_addition(store.path)
    assert plain_labels(store.path)["0"] == 1


def test_data_in_other_files_is_neither_read_nor_dropped(path):
    outside = path.with_name("outside.bin")
    outside.write_bytes(bytes(4))
    external = {"shape": (4,), "dtype": np.int8, "external": [(str(outside), 0, 4)]}
    with h5py.File(path, "r+") as file:
        file.create_dataset("outside", **external)
        file["clips/any_channel_"] = h5py.ExternalLink("missing.h5", "/")
    with Store.open(path) as store:
        store.relabel("0", 1)
    with h5py.File(path, "r+") as file:
        assert file["outside"].external
        del file["clips/conflict"]
        file.create_dataset("clips/conflict", **external)
    with pytest.raises(Damaged, match="another file"):
        Store.open(path)


@pytest.mark.parametrize("wrong_address", [2**20, 2**62, 2**63 + 1, 2**64 - 2])
def test_an_address_outside_the_file_is_damage(path, wrong_address):
    with h5py.File(path) as file:
        address = file["clips/name"].id.get_chunk_info(0).byte_offset.to_bytes(8, "little")
    content = path.read_bytes()
    assert content.count(address) == 1
    path.write_bytes(content.replace(address, wrong_address.to_bytes(8, "little")))
    with pytest.raises(Damaged):
        Store.open(path)
