"""Seeded runs of adding clips, judging, cancelling and switching stores while jobs run.

The test is the owner's thread, so it decides when each worker's result is committed. Whatever the
order, every store must end with exactly the clips, verdicts and scores that a plain model predicts.
"""

import random
import shutil
import threading
from collections import defaultdict

import numpy as np
import pytest
import soundfile

import whaleview
from tests.boxes import add_call
from tests.support import noise, write
from whaleview.audio.reading import Span
from whaleview.review.box_place import BoxPlace
from whaleview.review.jobs import JobRunner
from whaleview.review.manager import SessionManager
from whaleview.review.messages import Messages
from whaleview.review.opening import OpenRequest
from whaleview.review.options import OptionValues
from whaleview.review.queues import QUEUES
from whaleview.review.render import DisplaySettings

STEPS = 150
FOLDERS = 6
CLIPS_PER_FOLDER = 40


@pytest.fixture(scope="module")
def models():
    return [whaleview.load_model(name) for name in ("thesis-gmm", "thesis-left-right")]


@pytest.fixture(scope="module")
def audio(demo, models, tmp_path_factory):
    """Folders of clips, a recording, and each model's score for each clip by its name."""
    root = tmp_path_factory.mktemp("audio")
    files = sorted(demo[0].iterdir())[: FOLDERS * CLIPS_PER_FOLDER]
    folders = [root / str(index) for index in range(FOLDERS)]
    for index, path in enumerate(files):
        folders[index % FOLDERS].mkdir(exist_ok=True)
        shutil.copy(path, folders[index % FOLDERS])
    clips = np.stack([soundfile.read(path, dtype="float32")[0] for path in files])
    names = [path.name for path in files]
    scores = {one.name: dict(zip(names, one.score(clips, 2000), strict=True)) for one in models}
    return folders, write(root / "sea.wav", noise(130)), scores


class Review:
    def __init__(self, seed, models, audio, tmp_path):
        self.rng = random.Random(seed)
        self.models = models
        self.folders, self.recording, self.true_scores = audio
        self.sources = [self.folders[0], self.recording]
        self.stores = [tmp_path / "a.h5", tmp_path / "b.h5"]
        self.verdicts = defaultdict(dict)  # by store, then by clip name
        self.errors = []
        self.wakes = threading.Semaphore(0)
        messages = Messages()
        messages.posted.connect(lambda message: message.is_error and self.errors.append(message))
        messages.save_failed.connect(self.errors.append)
        self.runner = JobRunner(self.wakes.release, self.errors.append)
        options = OptionValues(DisplaySettings(500), 2000)
        self.manager = SessionManager(models[:1], options, self.runner, messages)
        self.manager.open_now(OpenRequest(self.sources, store=self.stores[0]))

    @property
    def session(self):
        return self.manager.session

    def deliver_some(self):
        for _ in range(self.rng.randrange(1, 6)):
            if self.runner.thread_count:
                assert self.wakes.acquire(timeout=60)
                self.runner.deliver()

    def finish(self):
        while self.runner.thread_count:
            self.deliver_some()

    def judge(self):
        row = self.session.queue.row
        if row is not None:
            label = self.rng.randrange(3)
            self.session.editor.judge(label)
            self.verdicts[self.session.store.path][self.session.visible.name(row)] = label

    def move(self):
        self.session.queue.choose(
            self.rng.choice(["all", "all", *sorted(QUEUES.keys() - {"days"})])
        )
        self.session.queue.go(self.rng.randrange(200))
        self.session.prefetch_next_clip()
        self.session.visible.load_tiles([self.session.queue.cursor.rows[:4].tolist()])

    def add_folder(self):
        self.manager.add(OpenRequest([self.rng.choice(self.folders)]))

    def add_call(self):
        start_s = self.rng.uniform(1, 120)
        add_call(self.session, Span(str(self.recording), 0, start_s, start_s + 1), 80, 200)
        name = self.session.visible.name(self.session.queue.row)
        self.verdicts[self.session.store.path][name] = 1

    def edit_box(self):
        boxes = self.session.boxes
        rows = boxes.between(0, 130).rows.tolist()
        if not rows:
            return
        row = self.rng.choice(rows)
        start_s = self.rng.uniform(1, 120)
        if self.rng.random() < 0.2:
            boxes.delete(row)
            del self.verdicts[self.session.store.path][self.session.visible.name(row)]
        elif not len(boxes.between(start_s, start_s + 1)):
            boxes.move(row, BoxPlace(0, start_s, start_s + 1, 80, 200))

    def cancel(self):
        if jobs := self.runner.active_jobs():
            self.runner.cancel(self.rng.choice(jobs))

    def switch_store(self):
        self.manager.open(OpenRequest(self.sources, store=self.rng.choice(self.stores)))

    def switch_model(self):
        self.session.models.activate(self.rng.choice(self.models))

    def start_scoring(self):
        self.session.start_scoring()

    def autosave(self):
        self.session.autosave()

    def check(self, is_complete=False):
        """Every score that is shown is right, and every verdict is in memory and on disk."""
        assert not self.errors
        snapshot = self.session.visible.snapshot()
        names = snapshot.store.names
        assert len(set(names)) == len(names)
        for table in snapshot.score_tables:
            expected = np.array([self.true_scores[table.model.name].get(x, np.nan) for x in names])
            compared = table.known() & np.isfinite(expected)
            np.testing.assert_allclose(table.scores()[compared], expected[compared], atol=0.01)
            assert table.known().all() or not is_complete
        path = self.session.store.path
        for store in (snapshot.store, whaleview.Store.open(path, read_only=True)):
            assert verdicts_in(store) == self.verdicts[path]


def verdicts_in(store):
    rows = np.flatnonzero(store.reviewed)
    return dict(zip(store.clips.name.tolist(rows), store.clips.label[rows].tolist(), strict=True))


@pytest.mark.parametrize("seed", range(6))
def test_no_order_of_jobs_loses_a_verdict_or_shows_a_wrong_score(seed, models, audio, tmp_path):
    review = Review(seed, models, audio, tmp_path)
    weights = {
        review.deliver_some: 8,
        review.judge: 6,
        review.start_scoring: 3,
        review.autosave: 3,
        review.move: 2,
        review.add_folder: 2,
        review.cancel: 2,
        review.switch_store: 2,
        review.add_call: 2,
        review.edit_box: 4,
        review.switch_model: 1,
    }
    try:
        for step in review.rng.choices(list(weights), list(weights.values()), k=STEPS):
            step()
            review.check()
        review.finish()
        review.manager.add(OpenRequest(review.folders))
        review.finish()
        review.start_scoring()
        review.finish()
        review.check(is_complete=True)
        assert set(review.session.visible.snapshot().store.names) >= set(audio[2]["thesis-gmm"])
    finally:
        assert review.manager.close() == ""
    for path, verdicts in review.verdicts.items():
        with whaleview.Store.open(path) as store:
            assert not store.read_only_because
            assert verdicts_in(store) == verdicts
    assert not [*tmp_path.glob("*.part"), *tmp_path.glob("*.kept-*"), *tmp_path.glob("*.journal")]
