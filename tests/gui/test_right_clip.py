"""A verdict goes only to a clip that is on screen, and a note only to its own clip."""

import errno
import os

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tests.support import noise, with_calls, write
from whaleview import Store
from whaleview.review.opening import OpenRequest


def notes_on_disk(path):
    return Store.open(path, read_only=True).events.text.tolist()


def fill_the_disk(patch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    patch.setattr(os, "fsync", fail)


def test_deselecting_a_clip_moves_off_it(app):
    clip_list = app.workspace.clip_list
    point = clip_list.visualRect(clip_list.model().index(5, 0)).center()
    for _ in range(2):
        QTest.mouseClick(
            clip_list.viewport(),
            Qt.MouseButton.LeftButton,
            Qt.KeyboardModifier.ControlModifier,
            point,
        )
    shown = app.clip.row
    assert np.flatnonzero(app.press("U").store.reviewed).tolist() == [shown]


def test_a_clip_that_is_still_loading_takes_no_verdict(launch, tmp_path):
    write(tmp_path / "long" / "a.wav", np.stack([noise(30), noise(30, seed=1)], axis=1))
    app = launch(tmp_path / "long").settle()
    app.session.refresh()
    assert app.clip is None
    app.actions["yes"].trigger()
    assert "not on screen" in app.notices and not len(app.store.events)
    assert app.settle().press("Y").store.reviewed.all()


def test_a_clip_that_fails_to_draw_does_not_leave_the_last_one_on_screen(app, monkeypatch):
    def fail(*_):
        raise MemoryError

    monkeypatch.setattr("whaleview.review.current_clip.render_clip", fail)
    app.press("End").settle()
    assert app.clip is None
    assert "synthetic040.wav" in app.workspace.empty_page.text.text()


def test_choosing_a_channel_redraws_a_clip_that_was_prefetched(launch, tmp_path):
    for name, seed in (("a", 0), ("b", 1)):
        channels = [with_calls([0.5], seed=seed), noise(seed=seed + 2)]
        write(tmp_path / "stereo" / f"{name}.wav", np.stack(channels, axis=1))
    app = launch(tmp_path / "stereo").settle().press("Down")
    app.manager.add(OpenRequest([tmp_path / "stereo"], channel=1))
    assert app.settle().clip.sound.channel == 1
    assert app.press("N").do("refresh").store.clips.label[1] == 0


def test_the_grid_follows_audio_that_has_changed(app, clips):
    before = app.press("G").settle().session.visible.tile(3).picture.decibels
    write(clips / "synthetic004.wav", noise(seed=9))
    assert not np.array_equal(app.do("refresh").session.visible.tile(3).picture.decibels, before)


def test_a_note_that_could_not_be_saved_goes_to_the_next_place(app, monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        fill_the_disk(patch)
        app.press("T").type("precious").press("Return", "Down")
    app.do("act", tmp_path / "safe.h5")
    assert notes_on_disk(tmp_path / "safe.h5") == ["precious"]


def test_a_note_that_cannot_be_saved_when_its_store_closes_is_quoted(app, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(errno.EROFS, "Read-only file system")

    write(tmp_path / "other" / "a.wav", noise())
    monkeypatch.setattr("whaleview.store.journal.append", fail)
    app.press("T").type("precious").do("open_folder", tmp_path / "other")
    assert "synthetic001.wav: precious" in app.notices


@pytest.mark.parametrize(("starts_blind", "expected"), [(True, "old | x"), (False, "oldx")])
def test_toggling_blind_mode_while_typing_keeps_the_old_note(app, starts_blind, expected):
    app.press("T").type("old").press("Return")
    if starts_blind:
        app.press("Ctrl+B")
    app.press("T", "End").type("x").do("blind").press("Return")
    assert notes_on_disk(app.store.path) == ["old", expected]
    assert app.workspace.details.note.text() == (expected if starts_blind else "")
