"""Seeded random work in Recordings, on a small season with awkward files."""

import os
import random
import shutil
from datetime import datetime

import numpy as np
import pytest
from PySide6.QtWidgets import QApplication

import whaleview
from tests.gui.browser_moves import browser_moves, check_page
from tests.gui.test_browser import SilentPlayer
from tests.seasons import write_recording
from tests.support import noise, write
from whaleview.review import page_rules
from whaleview.review.messages import Topic
from whaleview.review.opening import OpenRequest

# For a longer search: WHALEVIEW_SEEDS="1 2 3" pytest tests/gui/test_random_browsing.py
SEEDS = [int(one) for one in os.environ.get("WHALEVIEW_SEEDS", "0").split()]
STEPS = 300


def add_awkward_files(folder):
    write(folder / "A_20200301T000210Z.wav", noise(1))
    write(folder / "B_20200301T000300Z.wav", np.stack([noise(130), np.zeros(260_000)], axis=1))
    write(folder / "B_20200301T010000Z.wav", noise(13), rate_hz=200)
    write(folder / "no date.wav", noise(130))
    return write_recording(folder, datetime(2031, 1, 1), [5])


def work_in(store):
    """Every event, and each class's labels."""
    labels = {
        name: store.for_class(name).clips.label.tolist() for name in store.classes.name.tolist()
    }
    return store.events.action.tolist(), labels, len(store.pages)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_browsing_raises_nothing_and_loses_no_verdict(
    launch, scanned_sites, tmp_path, monkeypatch, seed
):
    rng = random.Random(seed)
    monkeypatch.setattr(page_rules, "MIN_SHOWN_S", 0)
    player = SilentPlayer(monkeypatch)
    folders = [shutil.copytree(scanned_sites.parent, tmp_path / name) for name in ("one", "two")]
    lost_file = add_awkward_files(folders[0])
    app = launch(folders[0]).settle().press("F3")
    lost_file.write_text("not audio")
    errors = []
    app.window.messages.posted.connect(
        lambda message: message.topic is Topic.UNEXPECTED_ERROR and errors.append(message.text)
    )

    def switch_stores():
        before, path = work_in(app.settle().store), app.store.path
        app.manager.open(OpenRequest([next(one for one in folders if one != path.parent)]))
        assert app.settle().press("F3").store.path != path
        assert work_in(whaleview.Store.open(path, read_only=True)) == before

    def play_on():
        player.played_s = rng.uniform(0, 100)

    moves = [*browser_moves(app, rng), play_on, app.settle, app.settle]
    actions = []
    for step in range(1, STEPS + 1):
        rng.choice(moves)()
        QApplication.processEvents()
        assert not errors, (step, errors)
        earlier, actions = actions, app.store.events.action.tolist()
        assert actions[: len(earlier)] == earlier
        if step % 20 == 0:
            check_page(app.settle(limit_s=60))
            assert app.window.isActiveWindow()
        if step in (STEPS * 2 // 3, STEPS):
            switch_stores()
            actions = []
    assert not errors
    assert len(whaleview.Store.open(app.store.path, read_only=True).events)
