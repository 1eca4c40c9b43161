"""Timing, and printing a result as a row of a Markdown table."""

import subprocess
import sys
import time

import psutil

from tests.support import DATA

CLIPS, LABELS = DATA / "cornell" / "clips", DATA / "cornell" / "labels.csv"


def line(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def shown(seconds):
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def best(work, repeats=3):
    """The shortest of several runs, which is the one that other programs disturbed least."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def against(title, ours_s, peer, peer_s):
    line(title, shown(ours_s), f"{peer}: {shown(peer_s)}", f"{peer_s / ours_s:.2f}x")


def command(*arguments, module="whaleview", folder=None):
    """Seconds, and the peak megabytes of the command and its children together."""
    began, peak = time.perf_counter(), 0
    child = psutil.Popen(
        [sys.executable, "-m", module, *map(str, arguments)],
        cwd=folder,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    while True:
        try:
            status = child.wait(0.1 if time.perf_counter() - began > 0.5 else 0.02)
            break
        except psutil.TimeoutExpired:
            try:
                peak = max(peak, sum(one.memory_info().rss for one in (child, *child.children())))
            except psutil.Error:
                continue
    assert status == 0, arguments
    return time.perf_counter() - began, peak >> 20
