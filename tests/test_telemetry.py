"""onnxruntime stores a device identifier as soon as it starts with telemetry on.

Every process here runs in a new network namespace, which has no route out of the computer.
"""

import os
import pickle
import subprocess
import sys

import pytest

from tests.support import ROOT, with_calls, write

pytestmark = pytest.mark.only_on("linux")  # for its network namespaces

COMMAND = "from whaleview.cli import main; main({})"
SCORE = COMMAND.format("['score', 'a.wav', '--out', 'scores.csv']")
# `score` starts worker processes only for thousands of clips, unless that number is lowered.
SCORE_IN_WORKERS = f"""
import sys
from whaleview.detection import scoring
scoring.MANY_CLIPS = 1
try:
    {SCORE}
finally:
    assert "loky" in sys.modules and "onnxruntime" not in sys.modules
"""
SCRIPTS = {
    "score": SCORE,
    "score in worker processes": SCORE_IN_WORKERS,
    "scan": COMMAND.format("['scan', 'a.wav', '--out', 'calls.csv']"),
    "Python": "import whaleview; whaleview.load_model().score('a.wav')",
    "a notebook's own import": "import whaleview, onnxruntime",
}


def onnxruntime_files(script, folder, **variables):
    """Run a script with an empty home, and list what onnxruntime wrote there."""
    home = folder / "home"
    home.mkdir()
    environment = {"PATH": os.environ["PATH"], "PYTHONPATH": str(ROOT), "HOME": str(home)}
    ran = subprocess.run(
        ["unshare", "--map-root-user", "--net", sys.executable, "-c", script],
        cwd=folder,
        env=environment | variables,
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stderr
    written = (path.relative_to(home) for path in home.rglob("*") if path.is_file())
    return [path.name for path in written if "whaleview" not in path.parts]


def test_onnxruntime_alone_stores_an_identifier(tmp_path):
    """This is the control: without it, the other tests could pass by looking in the wrong place."""
    assert "deviceid" in onnxruntime_files("import onnxruntime", tmp_path)


@pytest.mark.parametrize("script", SCRIPTS.values(), ids=SCRIPTS)
def test_whaleview_stores_no_identifier(script, tmp_path):
    write(tmp_path / "a.wav", with_calls([0.5]))
    assert onnxruntime_files(script, tmp_path) == []


def test_an_inherited_setting_does_not_turn_telemetry_on(tmp_path):
    write(tmp_path / "a.wav", with_calls([0.5]))
    assert onnxruntime_files(SCRIPTS["Python"], tmp_path, ORT_DISABLE_TELEMETRY="0") == []


def test_a_cluster_worker_that_only_unpickles_a_model_stores_no_identifier(model, tmp_path):
    # Once the model has scored, its pickle starts onnxruntime while it is being loaded.
    model.score(with_calls([0.5]), 2000)
    (tmp_path / "model.pickle").write_bytes(pickle.dumps(model))
    script = (
        "import pickle, sys; pickle.load(open('model.pickle', 'rb'));"
        "assert 'onnxruntime' in sys.modules"
    )
    assert onnxruntime_files(script, tmp_path) == []
