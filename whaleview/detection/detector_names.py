"""Decide whether a name stands for a model or for a detector in a store."""

import os

import h5py

from whaleview.base.errors import WhaleviewError
from whaleview.base.report import some_of
from whaleview.detection.model_arguments import ModelLike, as_model
from whaleview.models.classifier import Classifier
from whaleview.models.files import sample_models
from whaleview.store.runs import detector_names
from whaleview.store.view import StoreView


def names_a_model(name: str) -> bool:
    """Return whether this is a sample model's name or an HDF5 file, which no detector overrides."""
    path = os.path.expanduser(name)
    return name in sample_models() or (os.path.isfile(path) and h5py.is_hdf5(path))


def find_detector(store: StoreView, name: str) -> str | None:
    """Return the store's spelling of a detector's name, for any class, or None if it has none."""
    names = detector_names(store.runs)
    wanted = " ".join(name.split())
    if wanted in names:
        return wanted
    alike = [one for one in names if one.casefold() == wanted.casefold()]
    return alike[0] if len(alike) == 1 else None


def model_or_detector(store: StoreView, given: ModelLike) -> Classifier | str:
    """Return the model that is meant, or else the name of the store's detector."""
    if not isinstance(given, str) or names_a_model(given):
        return as_model(given)
    if found := find_detector(store, given):
        return found
    try:
        return as_model(given)
    except WhaleviewError as error:
        if names := detector_names(store.runs):
            raise WhaleviewError(f"{error} The store's detectors are {some_of(names)}.") from error
        raise


def classes_of(store: StoreView, detector: str) -> list[str]:
    """Return the classes that a detector has a run for, in the store's order."""
    own = store.runs.class_name.tolist(store.runs.detector.equals(detector))
    return [name for name in store.classes.name.tolist() if name in own]


def only_imported_detector(store: StoreView) -> str | None:
    """Return the detector whose imported run is the only run for the class, if that is so."""
    imported = detector_names(store.runs, store.class_name, only_imported=True)
    run_count = store.runs.class_name.equals(store.class_name).sum()
    return imported[0] if imported and run_count == 1 else None
