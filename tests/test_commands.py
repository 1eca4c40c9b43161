"""The command line: its output, exit statuses and start-up."""

import json
import signal
import subprocess
import sys
import time
import zipfile

import numpy as np
import pytest

from tests.support import ROOT, noise, read_csv, with_calls, write
from whaleview.cli import commands
from whaleview.detection import scoring
from whaleview.gui import system


def test_score_gives_what_python_gives_and_no_bounds_without_a_call(cli, model, tmp_path):
    clips = np.stack([with_calls([0.5]), noise()])
    for name, clip in zip(("a/call.wav", "b.wav"), clips, strict=True):
        write(tmp_path / "in" / name, clip, subtype="FLOAT")
    cli("score", tmp_path / "in", "--out", tmp_path / "out.csv")
    call, quiet = read_csv(tmp_path / "out.csv")
    assert list(call)[:5] == ["clip_name", "score", "probability", "call_start", "call_end"]
    assert call["clip_name"] == "a/call.wav"
    assert [float(row["score"]) for row in (call, quiet)] == pytest.approx(
        model.score(clips, 2000), abs=1e-4
    )
    assert [float(call[key]) for key in ("call_start", "call_end")] == pytest.approx(
        [0.5, 1.5], abs=0.2
    )
    assert quiet["call_start"] == quiet["call_end_hz"] == ""
    assert not list(tmp_path.rglob("*.h5"))


def test_processes_give_what_threads_give(cli, clips, tmp_path, monkeypatch):
    cli("score", clips, "--out", tmp_path / "threads.csv")
    monkeypatch.setattr(scoring, "MANY_CLIPS", 1)
    cli("score", clips, "--out", tmp_path / "processes.csv")
    assert read_csv(tmp_path / "threads.csv") == read_csv(tmp_path / "processes.csv")


def test_evaluate_prints_strict_json_for_several_models(cli, store):
    printed = cli(
        "evaluate", store.path, "--model", "upcall-hmm", "--model", "thesis-gmm", "--json"
    ).out
    first, second = json.loads(printed, parse_constant=pytest.fail)["models"]
    assert (first["unseen"]["clips"], second["model"]) == (40, "thesis-gmm")
    assert "not trained on" in cli("evaluate", store.path).out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("score nowhere --out out.csv", "no such file"),
        ("score . --model nothing --out out.csv", "sample model"),
        ("score . --out nowhere/out.csv", "folder does not exist"),
        ("export nothing.h5 --out out.csv", "no store"),
        ("export review.h5 --format doc --out out.csv", "Choose from"),
        ("evaluate clips", "--labels"),
        ("scan clips", "--out or --store"),
        ("scroe clips", "no file, folder or command"),
    ],
)
def test_nothing_done_is_status_2_with_the_cause(cli, store, monkeypatch, arguments, cause):
    monkeypatch.chdir(store.folder)
    assert cause in cli(*arguments.split(), status=2).err
    assert not (store.folder / "out.csv").exists()


def test_every_command_is_documented():
    manual = (ROOT / "docs" / "commands.md").read_text("utf-8")
    assert [name for name in commands.commands if f"`{name}" not in manual] == []


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        ("--help", "numpy"),
        ("score clips --out o.csv", "PySide6 sounddevice torch sklearn scipy matplotlib"),
        ("plot clip review.h5 --out o.png", "PySide6 sounddevice"),
    ],
)
def test_commands_import_only_what_they_need(store, arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "whaleview", *arguments.split()]
    ran = subprocess.run(command, cwd=store.folder, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert "click" in imported
    assert not imported & set(unwanted.split())


@pytest.mark.only_on("linux", "darwin")
def test_ctrl_c_ends_cleanly_and_leaves_no_half_file(demo, tmp_path):
    command = [
        sys.executable,
        "-m",
        "whaleview",
        "frames",
        demo[0],
        "--model",
        "psk-svm",
        "--out",
        tmp_path / "out.csv",
    ]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        while not list(tmp_path.iterdir()) and child.poll() is None:
            time.sleep(0.005)
        child.send_signal(signal.SIGINT)
        errors = child.communicate()[1]
    assert child.returncode == 130
    assert "Traceback" not in errors
    assert not list(tmp_path.iterdir())


@pytest.mark.only_on("linux")
def test_a_missing_system_library_names_its_command(cli, monkeypatch):
    monkeypatch.setitem(system.ALWAYS, "libnothing.so.1", "libnothing1")
    assert "sudo apt-get install libnothing1" in cli(status=2).err


def test_a_wheel_runs_outside_the_checkout_with_models_and_resources(clips, tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=ROOT,
        check=True,
    )
    site = tmp_path / "site"
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(site)
    script = (
        "import whaleview as w; print(w.__file__, w.load_recipe('psk-svm').kind,"
        " w.load_model().name)"
    )
    ran = subprocess.run(
        [sys.executable, "-c", script], cwd=site, capture_output=True, text=True, check=True
    )
    assert ran.stdout.split() == [str(site / "whaleview" / "__init__.py"), "psk", "upcall-hmm"]
    assert (site / "whaleview" / "docs" / "guide.md").is_file()


@pytest.mark.parametrize("rate_hz", [2000, 44100])
def test_a_file_of_five_samples_is_named_and_the_rest_are_scored(cli, clips, tmp_path, rate_hz):
    write(clips / "tiny.wav", [0.1, -0.2, 0.3, 0.0, 0.1], rate_hz)
    assert "tiny.wav" in cli("score", clips, "--out", tmp_path / "scores.csv", status=1).err
    assert len(read_csv(tmp_path / "scores.csv")) == 40
