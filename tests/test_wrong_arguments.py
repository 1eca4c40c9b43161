"""A notebook user's likely guesses work, or raise an error that says what to pass."""

from pathlib import Path

import numpy as np
import pytest

import whaleview
from tests.support import noise, write
from whaleview import WhaleviewError


@pytest.mark.parametrize(
    "function",
    [whaleview.evaluate_clips, whaleview.estimate_precision, whaleview.LabelledScores.of],
)
def test_functions_of_one_score_table(function, store, model):
    (table,) = whaleview.scored(store, model)
    assert repr(function([table])) == repr(function(table))
    with pytest.raises(WhaleviewError, match="one model's scores"):
        function([table, table])
    for wrong in (store, "a.h5", [store]):
        with pytest.raises(WhaleviewError, match=r"scored\(store\)"):
            function(wrong)


@pytest.mark.parametrize(
    "name",
    [
        "scored",
        "evaluate_scan",
        "agreements",
        "annotated_recordings",
        "export_frames",
        "trace_paths",
        "survey",
    ],
)
def test_a_path_in_place_of_a_store(name):
    with pytest.raises(WhaleviewError, match="read_source"):
        getattr(whaleview, name)("a.h5")


def test_other_things_in_the_wrong_place(model, tmp_path):
    store = whaleview.Store.in_memory()
    guesses = [
        (lambda: whaleview.distance(model, model), r"model\.scorer\.positive"),
        (lambda: list(whaleview.suspects_table(store)), r"scored\(store\)"),
        (lambda: whaleview.scored(store, store), "sample model"),
        (lambda: whaleview.save_model("a.h5", model), "load_model"),
        (lambda: whaleview.scan(store), "Expected a path"),
        (lambda: whaleview.add_to_store("a.h5", whaleview.Scan("", {})), r"Store\.open"),
        (lambda: whaleview.add_to_store(store, "folder"), r"scan\("),
        (lambda: model.score(tmp_path), r"is a folder.*scored\(read_source\("),
        (lambda: model.score(store), r"scored\(store\)"),
        (lambda: model.score(np.ones((4000, 300)), 2000), "too short"),
    ]
    for guess, advice in guesses:
        with pytest.raises(WhaleviewError, match=advice):
            guess()


def test_a_tilde_is_the_home_folder(model, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    path = write(tmp_path / "clips" / "a.wav", noise())
    assert model.score("~/clips/a.wav") == model.score(path)
    whaleview.export_frames(whaleview.read_source(Path("~/clips")), out="~/frames.csv")
    whaleview.save_model(model, "~/model.h5")
    assert {"frames.csv", "model.h5"} <= {file.name for file in tmp_path.iterdir()}
    assert whaleview.load_model("~/model.h5").fingerprint == model.fingerprint
