"""Saving and exporting while another program has the file open. It is real on Windows."""

import logging
import threading
import time
from contextlib import contextmanager

import h5py
import pytest

import whaleview
from tests.holders import BACKUP_PROGRAM, EXCEL, H5PY, held, temporaries
from tests.stores import add, numbered_clips, small_store
from tests.support import noise, plain_labels, read_csv, write
from whaleview import Store, WhaleviewError
from whaleview.reporting.exports import exporting
from whaleview.store import readers
from whaleview.store.disk import StoreInUse


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(readers, "UNMENTIONED_WAIT_S", 0)
    monkeypatch.setattr(readers, "JOURNAL_WAIT_S", 0.3)


@contextmanager
def obeying(release):
    """A user who closes the file when asked to. Yields what she was told."""
    told = []

    class User(logging.Handler):
        def emit(self, record):
            told.append(record.getMessage())
            release()

    logger = logging.getLogger(readers.__name__)
    logger.addHandler(user := User())
    try:
        yield told
    finally:
        logger.removeHandler(user)


def labels_in_file(path):
    return list(plain_labels(path).values())


@pytest.fixture
def judged(tmp_path):
    """A store with a verdict that is only in its journal."""
    with small_store(tmp_path / "Łódź.h5") as store:
        store.relabel("1", 1)
        yield store


def test_closing_waits_for_a_reader_and_says_so(judged):
    with held(judged.path, H5PY) as release, obeying(release) as told:
        judged.close()
    assert len(told) == 1 and "Łódź.h5 is open in another program" in told[0]
    assert labels_in_file(judged.path) == [-1, 1, -1, -1] and not judged.has_journal


def test_closing_with_a_reader_that_stays_loses_nothing(judged, tmp_path):
    with held(judged.path):
        with pytest.raises(StoreInUse, match=r"not brought up to date.*in the journal"):
            judged.close()
        assert labels_in_file(judged.path) == [-1] * 4 and not temporaries(tmp_path)
        again = Store.open(judged.path)
        again.relabel("2", 0)
    again.close()
    assert labels_in_file(judged.path) == [-1, 1, 0, -1] and not again.has_journal


def test_an_import_is_saved_once_the_reader_has_gone(cli, tmp_path):
    path = tmp_path / "s.h5"
    cli("import", write(tmp_path / "a.wav", noise()), "--store", path)
    write(tmp_path / "b.wav", noise(seed=1))
    with held(path) as release, obeying(release) as told:
        assert "2 clips (1 new)" in cli("import", tmp_path / "b.wav", "--store", path).err
    assert "Waiting for up to 300 seconds" in told[0]
    assert len(labels_in_file(path)) == 2 and not temporaries(tmp_path)


def test_long_work_is_waited_for_as_long_as_it_took(judged, monkeypatch):
    monkeypatch.setattr(readers, "LEAST_CHANGE_WAIT_S", 0)
    with held(judged.path) as release, obeying(release) as told, judged.changing() as contents:
        contents.settings["time_zone"] = "UTC"
        time.sleep(1)
    assert told and Store.open(judged.path, read_only=True).settings == {"time_zone": "UTC"}


def test_a_change_that_gives_up_changes_nothing_and_is_the_error_that_is_seen(judged, tmp_path):
    judged.max_wait_s = 0
    with held(judged.path), pytest.raises(StoreInUse, match="Close it there"), judged:
        add(judged, numbered_clips(1, "new"))
    assert len(judged) == 4 and not temporaries(tmp_path)
    assert Store.open(judged.path, read_only=True).clips.label.tolist() == [-1, 1, -1, -1]


def test_a_notebook_does_not_wait_for_itself(judged):
    refused = pytest.raises(StoreInUse, match="this program has it open with h5py")
    with held(judged.path), h5py.File(judged.path, "r"), refused:
        add(judged, numbered_clips(1, "new"))


def test_a_refused_save_is_kept_for_another_try_with_later_verdicts(judged):
    add(draft := Store.copy_of(judged), numbered_clips(1, "new"))
    prepared = judged.prepare_save(draft)
    with held(judged.path), pytest.raises(StoreInUse):
        judged.commit(prepared)
    judged.relabel("3", 0)
    assert judged.commit(prepared)
    judged.close()
    assert labels_in_file(judged.path) == [-1, 1, -1, 0, -1]


def test_a_virus_scanner_in_the_new_file_only_delays_the_save(judged):
    prepared = judged.prepare_save()
    with held(prepared.staged.store.temporary), pytest.raises(StoreInUse):
        judged.commit(prepared)
    assert judged.commit(prepared) and labels_in_file(judged.path)[1] == 1


@pytest.mark.parametrize("ending", [".backup", ".journal"])
def test_a_reader_of_the_backup_or_the_journal_stops_no_save(judged, tmp_path, ending):
    with held(f"{judged.path}{ending}"):
        judged.close()
    assert labels_in_file(judged.path)[1] == 1 and judged.has_journal
    with Store.open(judged.path) as again:
        assert len(again.events) == 1
    assert labels_in_file(f"{judged.path}.backup")[1] == 1
    assert not again.has_journal and not temporaries(tmp_path)


def test_a_verdict_outlasts_a_moment_without_the_journal_and_is_refused_after_that(judged):
    with held(f"{judged.path}.journal", BACKUP_PROGRAM) as release:
        with pytest.raises(WhaleviewError, match="open in another program"):
            judged.relabel("2", 1)
        threading.Thread(target=release).start()
        judged.relabel("3", 0)
    assert Store.open(judged.path, read_only=True).clips.label.tolist() == [-1, 1, -1, 0]


def test_a_store_that_a_backup_program_is_reading_takes_verdicts(judged):
    judged.close()
    with held(judged.path, BACKUP_PROGRAM):
        again = Store.open(judged.path)
        again.relabel("0", 0)
    again.close()
    assert labels_in_file(judged.path) == [0, 1, -1, -1]


def test_an_export_has_the_journals_verdicts_while_the_store_is_being_read(judged, cli, tmp_path):
    with held(judged.path):
        with pytest.raises(StoreInUse):
            judged.close()
        cli("export", judged.path, "--format", "kaggle", "--out", tmp_path / "out.csv")
    assert {"clip_name": "1", "label": "1"} in read_csv(tmp_path / "out.csv")


@pytest.fixture
def table(tmp_path):
    (path := tmp_path / "out" / "detectiondata.csv").parent.mkdir()
    path.write_text("clip_name,label\na.wav,1\n")
    return path


def test_no_work_is_done_for_a_table_that_excel_has_open(judged, table, cli, monkeypatch):
    judged.close()
    before = table.read_bytes()
    monkeypatch.setattr(exporting, "check_audio", lambda *_: pytest.fail("the work began"))
    with held(table, EXCEL):
        for command in ("export", "presence", "scan"):
            said = cli(command, judged.path, "--out", table, status=2).err
            assert f"{table}: it is open in another program. Close it there" in said
    assert table.read_bytes() == before and list(table.parent.iterdir()) == [table]


def test_noaas_tables_are_both_left_if_one_is_open(judged, table):
    with held(table, EXCEL), pytest.raises(WhaleviewError, match="open in another program"):
        whaleview.export(judged, "pars", table.parent)
    assert list(table.parent.iterdir()) == [table]


def test_a_table_that_is_opened_during_the_export_is_left_as_it_was(judged, table, monkeypatch):
    before = table.read_bytes()
    monkeypatch.setattr("whaleview.base.filesystem.try_replacing", lambda _: None)
    with held(table, EXCEL), pytest.raises(WhaleviewError, match="Close it there"):
        whaleview.export(judged, "csv", table)
    assert table.read_bytes() == before and list(table.parent.iterdir()) == [table]


@pytest.mark.only_on("win32")
@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_table_that_excel_has_open_is_imported(table, tmp_path, suffix):
    import pandas

    if suffix == ".xlsx":
        pandas.read_csv(table).to_excel(table := table.with_suffix(suffix), index=False)
    with held(table, EXCEL):
        store = whaleview.read_source(write(tmp_path / "a.wav", noise()), table)
    assert store.clips.label.tolist() == [1]
