"""python -m tests.benchmarks [PART...]: the figures in docs/performance.md and docs/research.md.

Each part runs in a process of its own, with empty caches. They need the real data.
"""

import importlib
import os
import subprocess
import sys
import tempfile

from tests.support import DATA, NO_DATA

SPEED = (
    "peers",
    "commands",
    "scanning",
    "window",
    "features",
    "season",
    "browser",
    "browser_48khz",
    "tables",
    "preview",
    "teaching_speed",
    "teaching_window",
)
ACCURACY = (
    "accuracy",
    "held_out",
    "first_pass",
    "pitch",
    "options",
    "papers",
    "teaching",
    "teaching_species",
    "gmm_hmm",
)

if not DATA.exists():
    sys.exit(f"Cannot run: {NO_DATA}.")
parts = sys.argv[1:] or SPEED
if unknown := set(parts) - {*SPEED, *ACCURACY}:
    sys.exit(f"No such part: {', '.join(unknown)}. Choose from {', '.join(SPEED + ACCURACY)}.")
if len(parts) > 1:
    sys.exit(max(subprocess.call([sys.executable, "-m", __package__, part]) for part in parts))
with tempfile.TemporaryDirectory() as scratch:
    os.environ.update(
        {f"XDG_{kind}_HOME": f"{scratch}/{kind}" for kind in ("CACHE", "CONFIG", "DATA")}
    )
    tempfile.tempdir = scratch
    print(f"\n{parts[0]}", flush=True)
    importlib.import_module(f"{__package__}.{parts[0]}").run()
