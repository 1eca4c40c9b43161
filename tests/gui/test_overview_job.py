"""When the window summarises recordings, and in what order."""

import threading

import numpy as np
import pytest

from tests.overviews import name_at, white
from tests.support import write
from whaleview.overview import reading
from whaleview.overview.levels import ColumnState
from whaleview.review import overview

FILES = 6
FILE_S = 130


@pytest.fixture
def sea(tmp_path):
    for index in range(FILES):
        write(name_at(tmp_path / "sea", FILE_S * index), white(FILE_S, seed=index))
    return tmp_path / "sea"


@pytest.fixture
def rows_read(monkeypatch):
    """The recordings that the background job reads, one in each batch."""
    rows = []
    real = reading.summarise_piece

    def summarise_piece(store, row, *others):
        assert threading.current_thread() is not threading.main_thread()
        rows.append(row)
        return real(store, row, *others)

    monkeypatch.setattr(reading, "summarise_piece", summarise_piece)
    monkeypatch.setattr(overview, "BATCH_PIECES", 1)
    return rows


@pytest.fixture
def hidden(launch, sea, monkeypatch):
    """A window whose browser counts as shown only once a test calls `show`."""
    set_shown = overview.Browser.set_shown
    monkeypatch.setattr(overview.Browser, "set_shown", lambda *_: None)

    def start():
        app = launch(sea, store=sea / "season.h5").settle()
        app.show = lambda: set_shown(app.session.browser, True)
        return app

    return start


def states(app):
    return app.session.overview.levels(0, 0, FILES * FILE_S, FILES).states


def test_it_starts_once_shown_and_nearest_to_the_view(rows_read, hidden):
    app = hidden()
    assert not rows_read
    assert (states(app) == ColumnState.PENDING).all()
    app.session.browser.centre_on(3.6 * FILE_S)
    app.show()
    app.settle()
    assert rows_read == [3, 4, 2, 5, 1, 0]
    assert (states(app) == ColumnState.SOUND).all()


def test_it_can_be_paused_and_carries_on_after_a_restart(rows_read, hidden):
    app = hidden()
    summary = app.session.overview

    def pause():
        if len(rows_read) >= 2 and summary.due_share < 0.7 and not summary.is_paused:
            summary.set_paused(True)

    summary.changed.connect(pause)
    app.show()
    app.settle()
    assert np.count_nonzero(states(app) == ColumnState.SOUND) == 2
    app.manager.close()
    rows_read.clear()
    again = hidden()
    again.show()
    again.settle()
    assert rows_read[-3:] == [3, 4, 5]
    assert not {0, 1} & set(rows_read)
    assert again.session.overview.due_share == 0


def test_it_gives_way_to_a_scan_and_takes_its_summaries(rows_read, hidden):
    app = hidden()
    app.session.scan.changed.connect(app.show)
    app.scan()
    assert not rows_read
    assert (states(app) == ColumnState.SOUND).all()


def test_a_replaced_file_is_summarised_again(rows_read, hidden, sea):
    app = hidden()
    app.show()
    before = app.settle().session.overview.levels(0, 0, FILES * FILE_S, FILES).decibels
    write(name_at(sea, FILE_S), white(FILE_S, deviation=0.1))
    rows_read.clear()
    app.session.check_files()
    after = app.settle().session.overview.levels(0, 0, FILES * FILE_S, FILES).decibels
    assert rows_read == [1]
    assert (after - before).mean(axis=0) == pytest.approx([0, 20, 0, 0, 0, 0], abs=0.2)
