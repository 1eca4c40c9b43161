"""The window while another program has its store, or a table, open. It is real on Windows."""

import time

import pytest
from PySide6.QtWidgets import QApplication, QPushButton

from tests.holders import EXCEL, held, temporaries
from tests.support import noise, plain_labels, read_csv, with_calls, write
from whaleview import Store
from whaleview.review.opening import OpenRequest
from whaleview.store import readers

WAITING = "Another program has whaleview.h5 open"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(readers, "UNMENTIONED_WAIT_S", 0)
    for seed in range(3):
        write(tmp_path / "few" / f"{seed}.wav", noise(seed=seed))
    return tmp_path / "few"


@pytest.fixture
def app(launch, folder):
    return launch(folder).settle()


def until_it_says(app, text):
    """The window is never at rest while it waits."""
    deadline = time.monotonic() + 120
    while text not in app.notices:
        assert time.monotonic() < deadline, app.notices
        QApplication.processEvents()
        time.sleep(0.005)
    assert not any(message.is_error for message in app.window.messages.pending)


def labels_in_file(app):
    return list(plain_labels(app.store.path).values())


def test_verdicts_go_on_and_the_file_catches_up_by_itself(app, folder):
    with held(app.store.path):
        app.actions["yes"].trigger()
        until_it_says(app, WAITING)
        app.actions["no"].trigger()
        assert "Saved" in app.window.status.saved_text.text()
        assert labels_in_file(app) == [-1, -1, -1]
    assert WAITING not in app.settle().notices
    assert sorted(labels_in_file(app)) == [-1, 0, 1]
    assert not app.store.has_journal and not temporaries(folder)


def test_an_import_waits_and_keeps_the_verdicts_given_meanwhile(app, tmp_path):
    with held(app.store.path):
        app.manager.add(OpenRequest([write(tmp_path / "more.wav", noise(seed=9))]))
        until_it_says(app, WAITING)
        app.actions["yes"].trigger()
        assert len(app.store) == 3
    assert WAITING not in app.settle().notices
    assert sorted(labels_in_file(app)) == [-1, -1, -1, 1]


def test_a_waiting_import_can_be_cancelled(app, folder, tmp_path):
    app.store.checkpoint()  # or else the save of what opening found would wait next
    with held(app.store.path):
        app.manager.add(OpenRequest([write(tmp_path / "more.wav", noise(seed=9))]))
        until_it_says(app, WAITING)
        app.do("cancel")
        assert WAITING not in app.notices and not temporaries(folder)
    assert len(app.settle().store) == 3


def test_a_scan_is_saved_once_the_reader_has_gone(launch, folder, tmp_path):
    write(tmp_path / "sea" / "x_20090328_000000.wav", with_calls([30], 130))
    app = launch(tmp_path / "sea").settle()
    buttons = app.scan_dialog().findChildren(QPushButton)
    with held(app.store.path):
        next(one for one in buttons if one.text() == "Scan").click()
        until_it_says(app, WAITING)
    assert "The scan has finished" in app.settle().notices and labels_in_file(app)


def test_a_folder_with_a_new_file_opens_at_once_and_gets_it_later(launch, app, folder):
    app.window.close()
    write(folder / "new.wav", noise(seed=9))
    with held(app.store.path):
        app = launch(folder)
        until_it_says(app, WAITING)
        assert len(app.store) == 3
    assert len(labels_in_file(app.settle())) == 4


def test_undoing_an_import_waits(app, tmp_path):
    (table := tmp_path / "labels.csv").write_text("clip_name,label\n0.wav,1\n")
    assert labels_in_file(app.do("add_table", table))[0] == 1
    with held(app.store.path):
        app.actions["undo"].trigger()
        until_it_says(app, WAITING)
    assert labels_in_file(app.settle())[0] == -1 and WAITING not in app.notices


def test_closing_says_that_the_file_is_behind_and_loses_nothing(app, folder):
    with held(app.store.path):
        app.actions["yes"].trigger()
        assert not app.window.close()
        until_it_says(app, "your verdicts are safe in the journal")
        app.push(app.window.banner, "Close now")
        assert not app.window.isVisible() and not temporaries(folder)
    Store.open(app.store.path).close()
    assert sorted(labels_in_file(app)) == [-1, -1, 1]


def test_an_export_over_an_open_table_can_be_tried_again(app, tmp_path):
    (table := tmp_path / "clips.csv").write_text("old")
    with held(table, EXCEL):
        app.answers.append(table)
        app.actions.submenu("export").actions()[0].trigger()
        assert "Close it there" in app.settle().notices and table.read_text() == "old"
    app.push(app.window.banner, "Try again")
    assert len(read_csv(table)) == 3
