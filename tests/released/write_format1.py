"""Write the stores and models of format 1, and what the release that wrote them made of them.

Only whaleview 0.1.0 (commit d0c7bbf) can run this. The files are committed, and never change:

    git worktree add ../released d0c7bbf
    PYTHONPATH=../released python tests/released/write_format1.py NEW_FOLDER

All the audio is synthetic.
"""

import json
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import h5py
import numpy as np
import soundfile

import whaleview
from whaleview.analysis.demo import make_demo, sea_noise
from whaleview.cli import main as command
from whaleview.dsp.synthesis import Sweep, add_sweep

RATE_HZ = 2000
RECORDING = "sea/site_EST_20090328_235900.flac"
EXPORTS = ("csv", "kaggle", "changes", "history", "raven", "ketos")
FEW_ITERATIONS = {"model.em.restarts": 1, "model.em.max_iterations": 5}
TWO_COMPONENTS = {"model.positive.components": 2, "model.negative.components": 2}
RECIPES = {
    "thesis-gmm": FEW_ITERATIONS | TWO_COMPONENTS,
    "thesis-frame-gmms": FEW_ITERATIONS
    | {"model.positive.components": 1, "model.negative.components": 1},
    "thesis-hmm": FEW_ITERATIONS
    | TWO_COMPONENTS
    | {"model.positive.states": 3, "model.negative.states": 2},
    "thesis-left-right": FEW_ITERATIONS | TWO_COMPONENTS,
    "psk-svm": {"model.components": 4, "model.em.max_iterations": 5},
    "upcall-hmm": {"model.width": 4, "model.epochs": 2, "folds": 1},
}


def run(*arguments):
    with suppress(SystemExit):
        command([str(argument) for argument in arguments])


def write_audio(folder, demo_clips):
    (folder / "clips").mkdir(parents=True)
    for path in sorted(demo_clips.iterdir())[:6]:
        shutil.copy(path, folder / "clips")
    shutil.copy(demo_clips / "synthetic002.wav", folder / "clips" / "twin.wav")

    # Three calls before midnight and one after it.
    rng = np.random.default_rng(0)
    sea = sea_noise(125 * RATE_HZ, rng)
    for start_s in (10, 25, 40, 90):
        piece = sea[start_s * RATE_HZ :][: 2 * RATE_HZ]
        piece[:] = add_sweep(piece, Sweep(0.5, 1.5, 95, 190), 8, RATE_HZ, rng)
    (folder / "sea").mkdir()
    soundfile.write(folder / RECORDING, 0.04 * sea / sea.std(), RATE_HZ, subtype="PCM_S8")

    # Noise on the first channel, and a call on the second.
    call = add_sweep(sea_noise(2 * RATE_HZ, rng), Sweep(0.5, 1.5, 95, 190), 8, RATE_HZ, rng)
    pair = np.stack([sea_noise(2 * RATE_HZ, rng), call], axis=1)
    soundfile.write(folder / "stereo.wav", 0.04 * pair / pair.std(), RATE_HZ)


def write_stores(folder, scratch):
    table = scratch / "labels.csv"
    table.write_text(
        "file,label,buoy\nsynthetic001,1,A\nsynthetic002,0,A\nsynthetic003,Eg,B\ntwin,2,B\n"
    )
    path = folder / "review.h5"
    run("import", folder / "clips", "--labels", table, "--store", path)
    run("scan", folder / "sea", "--store", path)
    with whaleview.Store.open(path) as store:
        with store.changing() as contents:
            contents.settings["time_zone"] = "UTC-5"
        colleague = store.detached()
        store.relabel("synthetic001.wav", 0, "Åsa")
        store.relabel("synthetic001.wav", 1, "Åsa")
        store.undo(store.relabel("synthetic002.wav", 1, "Åsa"), "Åsa")
        store.relabel("twin.wav", 1, "Åsa")
        store.record(b"reason", [0], "Åsa", text="humpback")
        store.record(b"note", [0], "Åsa", text="=faint, 鯨\nsecond line")
        store.record(b"bounds", [0], "Åsa", call_start=0.5, call_end=1.45)
        detections = np.flatnonzero(store.clips.whole_file == 0)
        store.record(b"verdict", detections[:3], "Åsa", label=1, queue="days", model="upcall-hmm")
        store.record(b"verdict", detections[3:], "Åsa", label=0, queue="audit")
        store.relabel("synthetic004.wav", 1, "Åsa")
        colleague.relabel("synthetic004.wav", 0, "Łukasz")
        whaleview.merge_into(store, colleague)
    with h5py.File(path, "r+") as file:
        file.attrs["cruise"] = "2009"
        file["mine/depth_m"] = [12.5, 40.0]
        file["clips/label"].attrs["checked"] = 7

    # Recordings alone: one day with three verified calls, and one whose detection was rejected.
    run("scan", folder / "sea", "--store", folder / "season.h5")
    with whaleview.Store.open(folder / "season.h5") as store:
        for name, label in zip(store.names, (1, 1, 1, 0), strict=True):
            store.relabel(name, label, "Åsa")

    run("import", folder / "stereo.wav", "--store", folder / "stereo.h5")
    with whaleview.Store.open(folder / "stereo.h5") as store:
        store.relabel("stereo.wav", 1, "Åsa")

    # What a crash leaves: two verdicts that are only in the journal.
    crashing = shutil.copy(path, scratch / "crashed.h5")
    with whaleview.Store.open(crashing) as store:
        store.relabel("synthetic005.wav", 2, "Åsa")
        store.relabel("synthetic004.wav", 0, "Åsa")
        for file in store.files[:2]:
            shutil.copy(file, folder)


def write_models(folder, demo):
    (folder / "models").mkdir()
    source = whaleview.read_source([demo[0]], [demo[1]])
    clips = np.stack([soundfile.read(path)[0] for path in sorted(demo[0].iterdir())[:6]])
    results = {}
    for name, changes in RECIPES.items():
        recipe = whaleview.load_recipe(name).changed(changes | {"credit": "Synthetic clips."})
        path = folder / "models" / f"{name}.h5"
        whaleview.save_model(whaleview.train(source, recipe), path)
        model = whaleview.load_model(path)
        scores = model.score(clips, RATE_HZ)
        results[name] = {
            "scores": scores.tolist(),
            "probabilities": model.probability(scores).tolist(),
            "path": model.viterbi(clips[0], RATE_HZ).tolist(),
        }
    (folder / "expected" / "models.json").write_text(json.dumps(results))


def write_exports(folder, scratch):
    copy = shutil.copytree(folder, scratch / "copy")
    for name in ("review", "crashed"):
        for kind in EXPORTS:
            out = folder / "expected" / f"{name}-{kind}.txt"
            run("export", copy / f"{name}.h5", "--format", kind, "--out", out)
    run("presence", copy / "season.h5", "--out", folder / "expected" / "season-presence.txt")


def main(folder):
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        demo = make_demo(scratch / "demo")
        write_audio(folder, demo[0])
        (folder / "expected").mkdir()
        write_stores(folder, scratch)
        write_exports(folder, scratch)
        write_models(folder, demo)
    for leftover in [*folder.glob("*.lock"), *folder.glob("*.backup")]:
        leftover.unlink()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
