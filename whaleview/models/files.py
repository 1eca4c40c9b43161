"""Model files: HDF5 holding arrays and JSON, and never code."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import h5py
import numpy as np

from whaleview.base import hdf5
from whaleview.base.arrays import Array
from whaleview.base.errors import WhaleviewError, require
from whaleview.base.files import bundled, check_output, write_whole
from whaleview.base.limits import MAX_CLIP_SAMPLES, MAX_MODEL_BYTES
from whaleview.base.settings import from_settings, to_settings
from whaleview.models.card import Card, TrainingManifest
from whaleview.models.classifier import Classifier
from whaleview.models.kinds import kind_of, scorer_type
from whaleview.models.upcall.runtime import check_graph

FORMAT_VERSION = 1
DEFAULT_MODEL = "upcall-hmm"


def sample_models() -> list[str]:
    names = (path.stem for path in bundled("sample_models").glob("*.h5"))
    return sorted(names, key=lambda name: (name != DEFAULT_MODEL, name))


def load_model(model: str | os.PathLike[str] = DEFAULT_MODEL) -> Classifier:
    """A sample model by its name, or a model file."""
    is_sample = isinstance(model, str) and model in sample_models()
    path = bundled("sample_models") / f"{model}.h5" if is_sample else Path(model)
    require(
        path.is_file(),
        f"'{model}' is neither a model file nor a sample model ({', '.join(sample_models())}).",
    )
    with hdf5.reading(path, "model", FORMAT_VERSION, MAX_MODEL_BYTES) as reader:
        try:
            return _read(reader, trusted=is_sample)
        except WhaleviewError as error:
            raise WhaleviewError(f"{path} cannot be used. {error}") from error


def check_model_output(out: Path, inputs: Sequence[Path] = ()) -> None:
    """A model may replace an earlier model, but never a store."""
    is_model = False
    with suppress(WhaleviewError), hdf5.reading(out, "model", FORMAT_VERSION, MAX_MODEL_BYTES):
        is_model = True
    check_output(out, inputs, replaceable=is_model)


def save_model(model: Classifier, path: str | os.PathLike[str]) -> None:
    check_model_output(Path(path))
    with hdf5.in_memory("model", FORMAT_VERSION) as file:
        file.attrs["kind"] = kind_of(model.scorer)
        file.attrs["front_end"] = json.dumps(to_settings(model.scorer.front_end))
        file.attrs["card"] = json.dumps(to_settings(model.card))
        for name, array in model.scorer.arrays().items():
            hdf5.add_array(file, f"scorer/{name}", array)
        hdf5.add_array(file, "training/hash", model.manifest.hashes)
        hdf5.add_array(file, "training/out_of_fold_score", model.manifest.out_of_fold)
        write_whole(Path(path), hdf5.image(file))


def _read(reader: hdf5.Reader, trusted: bool) -> Classifier:
    attributes = reader.file.attrs
    kind = scorer_type(attributes["kind"])
    front_end = from_settings(kind.FrontEndType, json.loads(attributes["front_end"]))
    arrays = _arrays(reader, "scorer")
    require(all(np.isfinite(one).all() for one in arrays.values()), "It holds NaN or infinity.")
    # The check imports a slow library, which whaleview's own models can do without.
    if "onnx" in arrays and not trusted:
        check_graph(arrays["onnx"].tobytes())
    model = Classifier(
        kind.from_arrays(front_end, arrays),
        from_settings(Card, json.loads(attributes["card"])),
        TrainingManifest(reader.array("training/hash"), reader.array("training/out_of_fold_score")),
    )
    if not trusted:
        _try_out(model)
    return model


def _arrays(reader: hdf5.Reader, group: str) -> dict[str, Array]:
    names: list[str] = []
    reader.member(group).visit_links(names.append)
    paths = {name: f"{group}/{name}" for name in names}
    return {
        name: reader.array(path)
        for name, path in paths.items()
        if not isinstance(reader.member(path), h5py.Group)
    }


def _try_out(model: Classifier) -> None:
    """Arrays that do not fit each other show at once, and not halfway through a batch."""
    require(16 <= model.window_samples <= MAX_CLIP_SAMPLES // 8, "Its window is out of range.")
    noise = np.random.default_rng(0).standard_normal(model.window_samples)
    try:
        with np.errstate(all="ignore"):
            score = model.explain(noise, model.rate_hz).score
    except Exception as error:  # onnxruntime's errors share no narrower base
        raise WhaleviewError(f"Its parts do not fit together: {error}") from error
    require(np.isfinite(score), "It gives scores that are not numbers.")
