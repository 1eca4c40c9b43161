import shutil
import signal
import subprocess
import sys

import pytest

from tests.gui.screen import program, virtual_screen, wait_for
from tests.support import ROOT, plain_labels
from whaleview import Store

pytestmark = [
    pytest.mark.only_on("linux"),
    pytest.mark.skipif(
        not (shutil.which("Xvfb") and shutil.which("xdotool")), reason="needs Xvfb and xdotool"
    ),
]


def test_verdicts_typed_into_the_real_window_outlive_a_kill(tmp_path):
    path = tmp_path / "review.h5"

    def type_and_wait(keys, events):
        subprocess.run(["xdotool", "key", "--delay", "30", *keys.split()], env=screen, check=True)
        wait_for(lambda: len(Store.open(path, read_only=True).events) == events)

    with virtual_screen() as screen:
        with program(screen, "--demo", "--store", path):
            type_and_wait("n u Down y y ctrl+z", 5)
        with program(screen, path) as running:
            type_and_wait("u", 6)
            running.send_signal(signal.SIGINT)
            assert running.wait(120) == 0
    labels = list(plain_labels(path).values())
    assert (labels[0], labels[1], labels[3], labels[4]) == (0, 2, 1, 2)
    assert not path.with_suffix(".h5.journal").exists()


def test_ten_thousand_random_actions_neither_crash_nor_leak(tmp_path):
    with virtual_screen() as screen:
        command = [sys.executable, "-m", "tests.gui.monkey", tmp_path, "10000"]
        # `malloc_trim` does not return the free memory at the top of a worker thread's own arena.
        environment = screen | {"MALLOC_ARENA_MAX": "1"}
        ran = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr[-3000:]
    megabytes = [int(line) for line in ran.stdout.split()]
    assert min(megabytes[-3:]) <= max(megabytes[:5]) + 15, megabytes
