"""Converting a store from format 1. test_released_files.py compares its exports."""

import json
import shutil
import subprocess
import sys

import h5py
import numpy as np
import pytest

from tests.stores import everything_in
from tests.support import ROOT, plain_labels
from whaleview import Store
from whaleview.store.recovery import restore
from whaleview.store.runs import best_detections

FORMAT_1 = ROOT / "tests" / "released" / "format1"


@pytest.fixture
def released(tmp_path):
    return shutil.copytree(FORMAT_1, tmp_path / "released")


@pytest.mark.only_on("linux", "darwin")  # it forks
def test_a_conversion_that_fails_or_is_killed_at_any_write_loses_nothing(tmp_path):
    command = [sys.executable, "-m", "tests.migration_faults", tmp_path]
    ran = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert int(ran.stdout) >= 50


def test_every_released_column_keeps_its_values(released):
    path = released / "review.h5"
    with Store.open(path) as store:
        assert "review.h5.format1" in store.take_notes()[0]
    moved = {"low_hz", "high_hz", "scan_model", "scan_probability"}
    with h5py.File(FORMAT_1 / "review.h5") as old, h5py.File(path) as new:
        for group in ("clips", "events", "recordings"):
            for name in set(old[group]) - {"details"}:
                values = new[group][name][:]
                if old[group][name].dtype == np.uint64:  # now signed, with the same bits
                    values = values.view(np.uint64)
                np.testing.assert_array_equal(values, old[group][name][:], name)
        old_details = [json.loads(text or "{}") for text in old["clips/details"].asstr()[:]]
    found = best_detections(store)
    assert any("scan_model" in details for details in old_details)
    for row, details in enumerate(old_details):
        assert store.clips.details_of(row) == {
            name: text for name, text in details.items() if name not in moved
        }
        assert (found[row] >= 0) == ("scan_model" in details)
        if found[row] >= 0:
            assert store.detections.probability[found[row]] == float(details["scan_probability"])
            assert store.clips.low_hz[row] == float(details["low_hz"])
            assert store.recordings.path[store.clips.recording[row]] == store.clips.path[row]


def test_an_old_scan_is_a_run_whose_settings_are_unknown(released):
    store = Store.open(released / "season.h5", read_only=True)
    assert store.runs.detector.tolist() == ["upcall-hmm"]
    assert np.isnan(store.runs.threshold).all()
    assert store.coverage.end.tolist() == store.recordings.duration.tolist() == [125]
    assert len(store.deployments) == 1


@pytest.mark.parametrize("command", ["export", "presence", "agreement"])
def test_a_command_that_reads_leaves_an_old_store_and_its_journal_alone(released, cli, command):
    before = {path: path.read_bytes() for path in released.glob("*.h5*")}
    out = [] if command == "agreement" else ["--out", released / "out.csv"]
    cli(command, released / "crashed.h5", *out, status=int(command == "presence"))
    assert {path: path.read_bytes() for path in released.glob("*.h5*")} == before


def test_a_users_datasets_keep_names_that_format_2_wants(released):
    path = released / "review.h5"
    mine = {"runs/id": [7], "runs_": [8], "clips/low_hz": [1.5], "events/class_name": [2, 3]}
    with h5py.File(path, "r+") as file:
        file.update(mine)
        file["deployments"] = h5py.ExternalLink("sites.h5", "/")
    expected = everything_in(Store.open(path, read_only=True))
    Store.open(path).close()
    assert everything_in(Store.open(path, read_only=True)) == expected
    with Store.open(path) as store:
        store.relabel("twin.wav", 1, class_name="gunshot")
        store.save_as(released / "moved.h5")
    for name in ("review.h5", "moved.h5"):
        assert Store.open(released / name, read_only=True).for_class("gunshot").reviewed.sum() == 1
        with h5py.File(released / name) as file:
            assert {name: file[name][:].tolist() for name in mine} == mine
            assert file.get("deployments", getlink=True).filename == "sites.h5"


def test_an_earlier_copy_of_the_old_file_is_not_replaced(released):
    path = released / "review.h5"
    Store.open(path).close()
    shutil.copy(FORMAT_1 / "season.h5", path)
    Store.open(path).close()
    kept = {one.read_bytes() for one in released.glob("review*.format1")}
    assert kept == {(FORMAT_1 / name).read_bytes() for name in ("review.h5", "season.h5")}


def test_a_backup_in_format_1_is_restored(released):
    path = released / "review.h5"
    expected = plain_labels(path)
    path.rename(released / "review.h5.backup")
    restore(path)
    Store.open(path).close()
    assert plain_labels(path) == expected
