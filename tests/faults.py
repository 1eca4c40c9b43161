"""Runs a review in a child process that fails or is killed, then checks what the disk holds.

It forks, so it runs as a script of its own and not among pytest's threads.
"""

import errno
import os
import random
import shutil
import signal
import sys
import time
import traceback
from collections import Counter
from contextlib import suppress
from itertools import count
from pathlib import Path

import h5py

from whaleview import Store, WhaleviewError
from whaleview.store.naming import add_clips
from whaleview.store.schema import Clips, Observations

CLIPS = 4
DRAWN = 254  # acknowledges a drawn box, as a row does a verdict
STEPS = ("commit", "commit a draft", "discard", "checkpoint", "import", "reopen", "draw")
MODES = ("fails once", "disk stays full", "turns read-only", "dies", "dies in the middle")


def review(path, seed, acknowledge, unchecked_faults):
    """Give each clip one verdict, among every kind of save. Each clip's audio changes first.

    After each step in which a fault struck, memory and disk must hold the same.
    """
    store = Store.open(path)
    for row, step in enumerate(steps_of(seed)):
        prepared = None
        with suppress(WhaleviewError):
            prepared = prepare(store, step)
        store.record_observations(Observations(1, row=row, hash=2, end=2.0))
        with suppress(WhaleviewError):
            store.relabel(f"{row}.wav", row % 3)
            acknowledge(row)
        if step == "draw":
            with suppress(WhaleviewError):
                store.add_box(Clips(1, name="drawn", whole_file=0, end=1.0), "", label=1)
                acknowledge(DRAWN)
        with suppress(WhaleviewError):
            if prepared and step == "discard":
                prepared.discard()
            elif prepared:
                assert store.commit(prepared)
            elif step == "checkpoint":
                store.checkpoint()
            elif step == "import":
                add_one_clip(store)
            elif step == "reopen":
                try:
                    store.close()
                finally:
                    store = Store.open(path)
        if unchecked_faults:
            on_disk = Store.open(path, read_only=True)
            assert on_disk.names == store.names
            assert sorted(on_disk.events.action) == sorted(store.events.action)
            unchecked_faults.clear()
    with suppress(WhaleviewError):
        store.close()


def steps_of(seed):
    """Return what happens around each verdict. Any two seeds in a row cover every step."""
    first = seed * CLIPS
    steps = [STEPS[index % len(STEPS)] for index in range(first, first + CLIPS)]
    random.Random(seed).shuffle(steps)
    return steps


def prepare(store, step):
    """Begin a save, if the step is one that a verdict falls in the middle of."""
    snapshot = store.snapshot()
    if step == "commit":
        return snapshot.prepare_save()
    if step in ("commit a draft", "discard"):
        draft = Store.copy_of(snapshot)
        add_one_clip(draft)
        return snapshot.prepare_save(draft)
    return None


def add_one_clip(store):
    with store.changing() as contents:
        add_clips(contents.clips, Clips(1, name="added"))


def inject(at, mode, struck):
    """Make the write, fsync, rename or unlink numbered `at` go wrong."""
    calls = count()

    def strike(half_done=lambda: None):
        call = next(calls)
        if call == at or (call > at and mode in MODES[1:3]):
            struck()
            if mode in ("disk stays full", "dies in the middle"):
                half_done()
            if mode.startswith("dies"):
                os._exit(0)
            code = errno.EROFS if mode == "turns read-only" else errno.ENOSPC
            raise OSError(code, os.strerror(code))

    class File:
        def __init__(self, real):
            self.real = real

        def __getattr__(self, name):
            return getattr(self.real, name)

        def __enter__(self):
            return self

        def __exit__(self, *_):
            self.real.close()

        def write(self, content):
            strike(lambda: os.write(self.real.fileno(), content[: len(content) // 2]))
            return self.real.write(content)

    def guarded(real):
        return lambda *arguments, **options: (strike(), real(*arguments, **options))[1]

    os.fsync, os.replace, Path.unlink = map(guarded, (os.fsync, os.replace, Path.unlink))
    real_open = Path.open
    Path.open = lambda *arguments, **options: File(real_open(*arguments, **options))


def trial(template, folder, seed, fault=None, kill_after_s=None):
    """Returns whether the fault struck before the review was over."""
    shutil.rmtree(folder, ignore_errors=True)
    path = shutil.copytree(template, folder) / "s.h5"
    listen, tell = os.pipe()
    if not (child := os.fork()):
        unchecked_faults = []

        def struck():
            unchecked_faults.append(fault)
            os.write(tell, b"\xff")

        if fault:
            inject(*fault, struck)
        try:
            review(path, seed, lambda row: os.write(tell, bytes([row])), unchecked_faults)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    os.close(tell)
    if kill_after_s is not None:
        time.sleep(kill_after_s)
        os.kill(child, signal.SIGKILL)
    with open(listen, "rb") as pipe:
        told = pipe.read()
    status = os.waitpid(child, 0)[1]
    assert status in (0, signal.SIGKILL), f"the review ended in an unexpected error: {seed} {fault}"
    with h5py.File(path, "r") as file:
        assert len(file["clips/name"]) == len(file["clips/label"]) >= CLIPS
    Store.open(path).close()
    with h5py.File(path, "r") as file:
        lost = [row for row in set(told) - {DRAWN, 255} if file["clips/label"][row] != row % 3]
        if DRAWN in told:
            assert file["clips/label"][list(file["clips/name"]).index(b"drawn")] == 1
    assert not lost, f"verdicts {lost} were lost: {seed} {fault} {kill_after_s}"
    return 255 in told or status == signal.SIGKILL


def main(root, injected=800, killed=200):
    (template := root / "template").mkdir()
    with Store.create(template / "s.h5") as store, store.changing() as contents:
        names = [f"{row}.wav" for row in range(CLIPS)]
        add_clips(contents.clips, Clips(CLIPS, name=names, hash=1, first_hash=1))
    struck, seeds = Counter(), count()
    while struck.total() < injected:
        seed = next(seeds)
        for mode in MODES:
            for at in count():
                if not trial(template, root / "trial", seed, (at, mode)):
                    break
                struck[mode] += 1
    began = time.monotonic()
    trial(template, root / "trial", 0)
    whole_s, rng = time.monotonic() - began, random.Random(0)
    while struck["killed at random"] < killed:
        struck["killed at random"] += trial(
            template, root / "trial", next(seeds), None, rng.uniform(0, whole_s)
        )
    print(struck.total(), dict(struck))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
