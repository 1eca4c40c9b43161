"""Shares and macOS are imitated by the errors that they give. The rest is real on each system."""

import ctypes
import errno
import os
import stat
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.stores import small_store
from tests.support import noise, plain_labels, write
from whaleview import WhaleviewError, read_source
from whaleview.base import filesystem
from whaleview.base.files import file_status
from whaleview.base.writing import check_output, write_whole

POSIX = pytest.mark.only_on("linux", "darwin")
F_FULLFSYNC = 51  # in macOS's fcntl.h


def failing(number):
    def fail(*_arguments, **_options):
        raise OSError(number, os.strerror(number))

    return fail


def refuse_syncing_folders(monkeypatch, number):
    real = filesystem.sync_file

    def sync(descriptor):
        (failing(number) if stat.S_ISDIR(os.fstat(descriptor).st_mode) else real)(descriptor)

    monkeypatch.setattr(filesystem, "sync_file", sync)


@POSIX
@pytest.mark.parametrize("number", [errno.EINVAL, errno.ENOTSUP])
def test_a_share_that_syncs_no_folder_and_has_no_chmod_is_saved_to(tmp_path, monkeypatch, number):
    refuse_syncing_folders(monkeypatch, number)
    monkeypatch.setattr(Path, "chmod", failing(errno.EPERM))
    with small_store(tmp_path / "s.h5") as store:
        store.relabel("1", 1)
    assert list(plain_labels(store.path).values()) == [-1, 1, -1, -1]
    assert not store.has_journal and not store.take_notes()


@POSIX
@pytest.mark.parametrize("number", [errno.EIO, errno.ENOSPC])
def test_a_failing_disk_is_not_taken_for_such_a_share(tmp_path, monkeypatch, number):
    refuse_syncing_folders(monkeypatch, number)
    with pytest.raises(WhaleviewError, match=os.strerror(number)):
        write_whole(tmp_path / "a.csv", b"new")


@POSIX
def test_a_replaced_file_keeps_its_permissions(tmp_path):
    (path := tmp_path / "a.csv").touch(0o600)
    write_whole(path, b"new")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("refusal", "expected"),
    [(None, ["full"]), (errno.ENOTSUP, ["full", "plain"]), (errno.EIO, ["full", "error"])],
)
def test_macos_empties_the_drives_cache_where_it_can(monkeypatch, refusal, expected):
    calls = []

    def control(descriptor, command):
        assert (descriptor, command) == (7, F_FULLFSYNC)
        calls.append("full")
        if refusal:
            failing(refusal)()

    monkeypatch.setattr(filesystem, "sys", SimpleNamespace(platform="darwin"))
    fcntl = SimpleNamespace(fcntl=control, F_FULLFSYNC=F_FULLFSYNC)
    monkeypatch.setitem(sys.modules, "fcntl", fcntl)
    monkeypatch.setattr(os, "fsync", lambda _: calls.append("plain"))
    try:
        filesystem.sync_file(7)
    except OSError:
        calls.append("error")
    assert calls == expected


def test_only_a_try_shows_that_a_folder_is_writable(tmp_path, monkeypatch):
    assert filesystem.is_writable_folder(tmp_path) and not list(tmp_path.iterdir())
    monkeypatch.setattr(Path, "open", failing(errno.EACCES))  # as an access list would
    assert os.access(tmp_path, os.W_OK) and not filesystem.is_writable_folder(tmp_path)
    with pytest.raises(WhaleviewError, match=r"Cannot write .*a\.csv: Permission denied"):
        check_output(tmp_path / "a.csv")


def test_a_share_that_is_busy_for_a_moment_is_tried_again(tmp_path, monkeypatch):
    answers = [failing(errno.EBUSY), failing(errno.EBUSY), os.replace]
    monkeypatch.setattr(os, "replace", lambda *paths: answers.pop(0)(*paths))
    (source := tmp_path / "new").write_text("new")
    filesystem.replace(source, tmp_path / "old", patience_s=600)
    assert (tmp_path / "old").read_text() == "new"


@pytest.mark.parametrize(
    ("number", "kind"), [(errno.EBUSY, filesystem.FileInUse), (errno.EACCES, PermissionError)]
)
def test_only_a_busy_file_is_said_to_be_open_elsewhere(tmp_path, monkeypatch, number, kind):
    monkeypatch.setattr(Path, "unlink", failing(number))
    with pytest.raises(kind):
        filesystem.remove(tmp_path / "a", patience_s=0)


def test_a_file_that_is_rewritten_under_its_old_size_and_time_has_a_later_change(tmp_path):
    (path := tmp_path / "a").write_bytes(b"old")
    os.utime(path, (1e9, 1e9))
    before = file_status(str(path))
    time.sleep(0.05)  # a tick of the file system's clock
    path.write_bytes(b"new")
    os.utime(path, (1e9, 1e9))
    after = file_status(str(path))
    assert after[:2] == before[:2] == (3, 10**18) and after[2] > before[2]
    assert after[2] / 1e9 == pytest.approx(time.time(), abs=3600)
    assert file_status(str(path)) == after


@pytest.fixture
def drive(tmp_path):
    for folder in ("$RECYCLE.BIN/S-1-5-21", "System Volume Information", "Backup", "sea"):
        write(tmp_path / folder / "a.wav", noise())
    return tmp_path


def test_a_drives_own_folders_are_passed_over(drive):
    assert read_source(drive).names == ["Backup/a.wav", "sea/a.wav"]


@pytest.mark.only_on("win32", "darwin")
def test_a_folder_that_is_marked_hidden_is_read_only_when_it_is_named(drive):
    if sys.platform == "win32":
        mark = stat.FILE_ATTRIBUTE_HIDDEN | stat.FILE_ATTRIBUTE_SYSTEM
        assert ctypes.windll.kernel32.SetFileAttributesW(str(drive / "Backup"), mark)
    else:
        os.chflags(drive / "Backup", stat.UF_HIDDEN)
    assert read_source(drive).names == ["sea/a.wav"]
    assert read_source(drive / "Backup").names == ["a.wav"]
