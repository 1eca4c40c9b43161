"""Reading and writing model files: HDF5 that holds arrays and JSON, and never code."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import h5py
import numpy as np

from whaleview.base import hdf5
from whaleview.base.arguments import require_kind
from whaleview.base.arrays import Array
from whaleview.base.errors import WhaleviewError, require
from whaleview.base.files import StrPath, as_path, bundled
from whaleview.base.limits import MAX_MODEL_BYTES
from whaleview.base.settings import from_settings, to_settings
from whaleview.base.writing import check_output
from whaleview.models.card import Card, TrainingManifest
from whaleview.models.classifier import Classifier
from whaleview.models.cost import check_cost, check_window
from whaleview.models.kinds import kind_of, scorer_type
from whaleview.models.migration import migrated

FORMAT_VERSION = 2
DEFAULT_MODEL = "upcall-hmm"


def sample_models() -> list[str]:
    """List the models that come with whaleview.

    Returns
    -------
    list of str
        Names that `load_model` accepts. The default model is first.
    """
    names = (path.stem for path in bundled("sample_models").glob("*.h5"))
    return sorted(names, key=lambda name: (name != DEFAULT_MODEL, name))


def load_model(model: StrPath = DEFAULT_MODEL) -> Classifier:
    """Load a sample model or a model file.

    Parameters
    ----------
    model : str or path, default "upcall-hmm"
        One of the names from `sample_models`, or the path of a model file.

    Returns
    -------
    Classifier
        The model, ready to score audio.

    Raises
    ------
    WhaleviewError
        If the file is missing or damaged, or needs more memory or time than the limits allow.
    """
    require_kind(model, str | os.PathLike, "a sample model's name or the path of a model file")
    is_sample = isinstance(model, str) and model in sample_models()
    path = bundled("sample_models") / f"{model}.h5" if is_sample else as_path(model)
    require(
        path.is_file(),
        f"'{model}' is neither a model file nor a sample model ({', '.join(sample_models())}).",
    )
    with hdf5.reading(path, "model", FORMAT_VERSION, MAX_MODEL_BYTES) as reader:
        try:
            # Checking a network imports a slow library, so the sample models are not checked.
            return _read(reader, trusted=is_sample)
        except WhaleviewError as error:
            raise WhaleviewError(f"{path} cannot be used. {error}") from error


def save_model(model: Classifier, path: StrPath) -> None:
    """Write a model to a file, whole or not at all.

    Parameters
    ----------
    model : Classifier
        The model to save.
    path : str or path
        The file to write. It may replace an earlier model, but not a store or audio.

    Raises
    ------
    WhaleviewError
        If the file cannot be written, or if `load_model` would refuse it.
    """
    require_kind(model, Classifier, "a model, from load_model or train")
    path = as_path(path)
    check_model_output(path)
    with hdf5.MemoryFile("model", FORMAT_VERSION) as file:
        file.attrs["kind"] = kind_of(model.scorer)
        file.attrs["front_end"] = json.dumps(to_settings(model.scorer.front_end))
        file.attrs["card"] = json.dumps(to_settings(model.card))
        for name, array in model.scorer.arrays().items():
            hdf5.add_array(file, f"scorer/{name}", array)
        hdf5.add_array(file, "training/hash", model.manifest.hashes)
        hdf5.add_array(file, "training/out_of_fold_score", model.manifest.out_of_fold)
        if len(model.manifest.box_recordings):
            hdf5.add_array(file, "training/box_recording", model.manifest.box_recordings)
            hdf5.add_array(file, "training/box_middle", model.manifest.box_middles_s)
        try:
            _read(hdf5.Reader(file, path, MAX_MODEL_BYTES), trusted=False)
        except WhaleviewError as error:
            message = f"{path} was not written, because it could not be loaded again. {error}"
            raise WhaleviewError(message) from error
        hdf5.save(file, path, "model", MAX_MODEL_BYTES)


def check_model_output(out: Path, inputs: Sequence[Path] = ()) -> None:
    """Refuse an output path unless it is new or holds an earlier model."""
    is_model = False
    with suppress(WhaleviewError), hdf5.reading(out, "model", FORMAT_VERSION, MAX_MODEL_BYTES):
        is_model = True
    check_output(out, inputs, replaceable=is_model)


def _read(reader: hdf5.Reader, trusted: bool) -> Classifier:
    """Build the model in an open file. Unless it is trusted, check that it is safe to use."""
    attributes = reader.file.attrs
    kind = scorer_type(attributes["kind"])
    front_end = from_settings(kind.FrontEndType, json.loads(attributes["front_end"]))
    card = from_settings(Card, json.loads(attributes["card"]))
    model = Classifier(
        scorer=kind.from_arrays(front_end, _scorer_arrays(reader)),
        card=migrated(card, int(attributes["format_version"])),
        manifest=_manifest(reader),
    )
    if not trusted:
        check_window(model.window_samples)
        check_cost(model.scorer.cost(model.window_samples))
        _try_on_noise(model)
    return model


def _manifest(reader: hdf5.Reader) -> TrainingManifest:
    names = ["hash", "out_of_fold_score"]
    if "training/box_recording" in reader.file:
        names += ["box_recording", "box_middle"]
    return TrainingManifest(*(reader.array(f"training/{name}") for name in names))


def _scorer_arrays(reader: hdf5.Reader) -> dict[str, Array]:
    """Read every array under /scorer, by its path within that group."""
    names: list[str] = []
    reader.member("scorer").visit_links(names.append)
    arrays = {}
    for name in names:
        if isinstance(reader.member(f"scorer/{name}"), h5py.Group):
            continue
        array = reader.array(f"scorer/{name}")
        require(np.isfinite(array).all(), "It holds NaN or infinity.")
        # Parameters are computed with as float64, so narrow ones would outgrow the file's limit.
        require(
            name.endswith("onnx") or array.itemsize >= 4 or array.size == 1,
            f"/scorer/{name} must hold numbers of 32 or 64 bits.",
        )
        arrays[name] = array
    return arrays


def _try_on_noise(model: Classifier) -> None:
    """Score one window, so that arrays that do not fit each other fail now and not in a batch."""
    noise = np.random.default_rng(0).standard_normal(model.window_samples)
    try:
        with np.errstate(all="ignore"):
            score = model.explain(noise, model.rate_hz).score
    except (WhaleviewError, ValueError, LookupError, TypeError, ArithmeticError) as error:
        raise WhaleviewError(f"Its parts do not fit together: {error}") from error
    require(np.isfinite(score), "It gives scores that are not numbers.")
