"""Stores and models that a release wrote open whole, with the same exports and scores."""

import json
import os
import shutil

import h5py
import numpy as np
import pytest
import soundfile

import whaleview
from tests.support import ROOT, plain_labels, read_csv

FORMAT_1 = ROOT / "tests" / "released" / "format1"
EXPECTED_MODELS = json.loads((FORMAT_1 / "expected" / "models.json").read_text())


@pytest.fixture(params=["as recorded", "touched"])
def released(request, tmp_path):
    """A copy whose audio has the times that the stores recorded, or others, as in a fresh clone."""
    folder = shutil.copytree(FORMAT_1, tmp_path / "released")
    offset_ns = 10**10 if request.param == "touched" else 0
    for name in ("review.h5", "stereo.h5"):
        with h5py.File(folder / name) as file:
            paths = file["clips/path"].asstr()[:]
            times_ns = file["clips/file_modified_ns"][:].tolist()
        for path, time_ns in zip(paths, times_ns, strict=True):
            os.utime(folder / path, ns=(time_ns + offset_ns,) * 2)
    return folder


def corrected_box(row):
    """Return the cells of a Raven or ketos row that now hold the reviewer's bounds."""
    start_s, end_s = float(row["call_start"]), float(row["call_end"])
    if "start" in row:
        return {"start": str(start_s), "end": str(end_s)}
    file_start_s = float(row["Begin Time (s)"]) - float(row["File Offset (s)"])
    return {
        "Begin Time (s)": str(file_start_s + start_s),
        "End Time (s)": str(file_start_s + end_s),
        "File Offset (s)": str(start_s),
    }


def assert_has_released_columns(path, expected_name, delimiter=","):
    """Later releases may add columns, but every released one keeps its values."""
    expected = read_csv(FORMAT_1 / "expected" / expected_name, delimiter)
    found = read_csv(path, delimiter)
    assert expected
    for row in expected:
        if row.get("call_start") and "clip_name" not in row:
            row |= corrected_box(row)
    assert [{column: row[column] for column in expected[0]} for row in found] == expected


@pytest.mark.parametrize("name", ["review", "crashed"])
@pytest.mark.parametrize("kind", ["csv", "kaggle", "changes", "history", "raven", "ketos"])
def test_exports_are_as_the_release_made_them(released, cli, name, kind):
    cli("export", released / f"{name}.h5", "--format", kind, "--out", released / "out.txt")
    delimiter = "\t" if kind == "raven" else ","
    assert_has_released_columns(released / "out.txt", f"{name}-{kind}.txt", delimiter)


def test_presence_is_as_the_release_made_it_but_an_absence_needs_a_new_scan(released, cli):
    cli("presence", released / "season.h5", "--out", released / "days.csv")
    expected = read_csv(FORMAT_1 / "expected" / "season-presence.txt")
    assert expected[1]["presence"] == "NOT_DETECTED"
    expected[1]["presence"] = "NOT_AVAILABLE"
    found = read_csv(released / "days.csv")
    assert [{column: row[column] for column in expected[0]} for row in found] == expected
    assert "Scan it again" in found[1]["why"]


def test_opening_to_read_changes_no_file(released):
    before = {path: path.read_bytes() for path in released.glob("*.h5*")}
    store = whaleview.Store.open(released / "crashed.h5", read_only=True)
    assert store.label("synthetic005.wav") == 2
    assert {path: path.read_bytes() for path in released.glob("*.h5*")} == before


@pytest.mark.parametrize("name", ["review", "crashed"])
def test_scoring_and_saving_keep_every_label_and_the_users_own_data(released, cli, name):
    path = released / f"{name}.h5"
    with whaleview.Store.open(path) as store:
        whaleview.scored(store)
        store.undo(store.relabel("twin.wav", 1))
    with h5py.File(path) as file:
        assert file["mine/depth_m"][:].tolist() == [12.5, 40.0]
        assert (file.attrs["cruise"], file.attrs["time_zone"]) == ("2009", "UTC-5")
        assert file["clips/label"].attrs["checked"] == 7
    cli("export", path, "--format", "kaggle", "--out", released / "out.csv")
    assert_has_released_columns(released / "out.csv", f"{name}-kaggle.txt")


def test_a_stereo_clip_keeps_its_verdict_and_scores_on_its_best_channel(released):
    with whaleview.Store.open(released / "stereo.h5") as store:
        assert whaleview.scored(store)[0].probabilities()[0] > 0.9
        assert store.label("stereo.wav") == 1
    samples, rate_hz = soundfile.read(released / "stereo.wav", dtype="int16")
    samples[:, 1] = samples[::-1, 0]
    soundfile.write(released / "stereo.wav", samples, rate_hz)
    with whaleview.Store.open(released / "stereo.h5") as store:
        assert whaleview.scored(store, report=whaleview.Report())[0].probabilities()[0] < 0.5
        assert store.label("stereo.wav") == -1


def test_a_model_and_a_store_are_not_taken_for_each_other(released):
    with pytest.raises(whaleview.WhaleviewError, match=r"is a whaleview model, not a store\.$"):
        whaleview.Store.open(released / "models" / "psk-svm.h5")
    with pytest.raises(whaleview.WhaleviewError, match=r"is a whaleview store, not a model\.$"):
        whaleview.load_model(released / "review.h5")


@pytest.mark.parametrize("into", ["review.h5", "new.h5"])
def test_a_released_store_merges_with_a_new_one(released, cli, tmp_path, into):
    expected = plain_labels(released / "review.h5") | {"synthetic006.wav": 1}
    own_copy = shutil.copytree(released / "clips", tmp_path / "own copy")
    with whaleview.Store.create(released / "new.h5") as new:
        whaleview.import_files(new, own_copy)
        new.relabel("synthetic006.wav", 1)
    cli("merge", released / "review.h5", released / "new.h5", "--store", released / into)
    assert plain_labels(released / into) == expected
    assert plain_labels(released / into, "conflict")["synthetic004.wav"] == 1


@pytest.mark.parametrize("into", ["season.h5", "new.h5"])
def test_a_released_season_merges_with_a_new_scan_of_another_copy(released, cli, tmp_path, into):
    clip_count = len(whaleview.Store.open(released / "season.h5", read_only=True))
    own_copy = shutil.copytree(released / "sea", tmp_path / "own copy")
    cli("scan", own_copy, "--store", released / "new.h5")
    cli("merge", released / "season.h5", released / "new.h5", "--store", released / into)
    assert len(whaleview.Store.open(released / into, read_only=True)) == clip_count
    cli("presence", released / into, "--out", released / "days.csv")
    assert_has_released_columns(released / "days.csv", "season-presence.txt")


@pytest.mark.parametrize("name", EXPECTED_MODELS)
def test_a_released_model_gives_its_own_scores(name):
    expected = EXPECTED_MODELS[name]
    model = whaleview.load_model(FORMAT_1 / "models" / f"{name}.h5")
    files = sorted((FORMAT_1 / "clips").glob("synthetic*.wav"))
    clips = np.stack([soundfile.read(path)[0] for path in files])
    scores = model.score(clips, 2000)
    np.testing.assert_allclose(scores, expected["scores"], rtol=1e-3, atol=1e-3)
    np.testing.assert_allclose(model.probability(scores), expected["probabilities"], atol=1e-3)
    # The released path went through a call even where there was none.
    path = model.explain(clips[0], 2000).at_threshold(0).frames.lanes[0].path
    assert path.tolist() == expected["path"]
