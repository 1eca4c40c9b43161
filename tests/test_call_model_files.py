"""Saving `call-hmm`, and refusing its file when that is damaged."""

import json
import shutil

import h5py
import numpy as np
import pytest

import whaleview
from whaleview import WhaleviewError


def test_a_loaded_model_gives_the_same_results(downsweeps):
    model, copy = downsweeps.model, whaleview.load_model(downsweeps.model_file)
    assert (copy.card, copy.fingerprint) == (model.card, model.fingerprint)
    assert copy.manifest.hashes.tolist() == model.manifest.hashes.tolist()
    samples = downsweeps.unseen.samples_for(model)
    found, again = (one.scorer.search(samples) for one in (model, copy))
    assert np.array_equal(found.scores, again.scores)
    assert np.array_equal(found.bounds_s, again.bounds_s)


def changed(*names, to):
    def harm(file):
        for name in names:
            value = to(file["scorer"][name][()])
            del file["scorer"][name]
            if value is not None:
                file["scorer"][name] = value

    return harm


def setting(**settings):
    return lambda file: file.attrs.create(
        "front_end", json.dumps(json.loads(file.attrs["front_end"]) | settings)
    )


CALL = ("call/weights", "call/means")
HARMS = {
    "no projection": changed("projection", to=lambda _: None),
    "a short projection": changed("projection", to=lambda array: array[:-1]),
    "a flat projection": changed("projection", to=np.ravel),
    "a vast projection": changed("projection", to=lambda array: array * 1e38),
    "a short centre": changed("centre", to=lambda array: array[:-1]),
    "NaN": changed("call/means", to=lambda array: array * np.nan),
    "fewer features": changed("background/means", to=lambda array: array[..., :-1]),
    "weights that are no shares": changed("call/weights", to=lambda array: 2 * array),
    "two states": changed(*CALL, to=lambda array: array[:2]),
    "more states than a call has frames": changed(*CALL, to=lambda array: array.repeat(4, axis=0)),
    "two backgrounds": changed(
        "background/weights", "background/means", to=lambda array: array.repeat(2, axis=0)
    ),
    "a band upside down": changed("call_band_hz", to=np.flip),
    "a band of one number": changed("call_band_hz", to=lambda array: array[:1]),
    "no hop": setting(hop_samples=0),
    "a vast frame": setting(frame_samples=10**9),
    "a vast rate": setting(rate_hz=10**12),
    "other filters": setting(filters=20),
    "filters upside down": setting(low_hz=490),
    "filters above half the rate": setting(high_hz=10**6),
}


@pytest.mark.parametrize("name", HARMS)
def test_a_damaged_model_is_refused_by_name(name, downsweeps, tmp_path):
    with h5py.File(path := shutil.copy(downsweeps.model_file, tmp_path / "mine.h5"), "r+") as file:
        HARMS[name](file)
    with pytest.raises(WhaleviewError, match=r"mine\.h5"):
        whaleview.load_model(path)


def test_a_command_names_a_model_that_was_cut_short(downsweeps, cli, tmp_path):
    content = downsweeps.model_file.read_bytes()
    (path := tmp_path / "mine.h5").write_bytes(content[: len(content) // 2])
    options = ("--model", path, "--out", tmp_path / "calls.csv")
    assert "mine.h5" in cli("scan", downsweeps.unseen.folder, *options, status=2).err
