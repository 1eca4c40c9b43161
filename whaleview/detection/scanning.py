"""Search long recordings for calls, and add the detections to a store."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from whaleview.audio.clock import Clock
from whaleview.audio.file_names import distinct_names
from whaleview.audio.finding import is_compressed
from whaleview.audio.reading import printable
from whaleview.base.arguments import require_kind
from whaleview.base.arrays import Ints
from whaleview.base.files import StrPaths, as_paths
from whaleview.base.progress import Progress, part, silent
from whaleview.base.report import Report, counted
from whaleview.base.warning import reporting_to
from whaleview.detection.model_arguments import ModelsLike, as_models, require_different_classes
from whaleview.detection.scan_adding import add_result
from whaleview.detection.scan_results import Scan, ScanSource, scan_result
from whaleview.detection.scan_runner import ScanRunner
from whaleview.detection.scan_runs import ScanSettings
from whaleview.importing.inventory import Inventory
from whaleview.importing.new_files import files_to_add
from whaleview.importing.sources import split_stores
from whaleview.models.classifier import Classifier
from whaleview.store.clip_classes import listed_elsewhere
from whaleview.store.contents import Contents
from whaleview.store.store import Store
from whaleview.store.view import StoreView, require_store


def recordings_in(paths: StrPaths, report: Report | None = None) -> dict[str, str]:
    """List audio files for `scan`, without opening them.

    Parameters
    ----------
    paths : path or list of paths
        Audio files, folders to search at any depth, and stores, which stand for their recordings
        and for the new files beside those.
    report : Report, optional
        Collects the paths that could not be listed. Without one, they give a warning.

    Returns
    -------
    dict of str to str
        Each file's name, by its full path. Names that would be the same begin with their folders.
    """
    store_paths, audio_paths = split_stores(as_paths(paths))
    here = Path.cwd()
    with reporting_to(report) as report:
        files = Inventory.of(audio_paths, here, report)
        names = {
            os.path.normpath(here / path): name
            for path, name in zip(files.paths, files.names, strict=True)
        }
        for store_path in store_paths:
            store = Store.open(store_path, read_only=True)
            names |= _with_new_files(store, np.flatnonzero(store.recordings.left_out == 0), report)
    return distinct_names(names)


def recordings_of(store: StoreView, rows: Ints | slice = slice(None)) -> dict[str, str]:
    """Return the name of each of these recordings, or of all, by its full path."""
    return _by_full_path(store, store.recordings.path.tolist(rows))


def _with_new_files(store: StoreView, rows: Ints | slice, report: Report) -> dict[str, str]:
    paths = store.recordings.path.tolist(rows) + files_to_add(store, store.folder, report)
    # A SoundTrap file's WAV takes its place, if it has one by now.
    return _by_full_path(store, [path for path in paths if not is_compressed(path)])


def _by_full_path(store: StoreView, paths: Iterable[str]) -> dict[str, str]:
    return {store.audio_path(path): printable(path).rpartition("/")[2] for path in paths}


def scan(
    recordings: StrPaths | Mapping[str, str],
    model: ModelsLike = None,
    report: Report | None = None,
    min_probability: float | None = None,
    channel: int | None = None,
    clock: Clock | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Scan:
    """Find the calls in recordings of any length. If interrupted, it carries on when run again.

    Parameters
    ----------
    recordings : path, list of paths, or dict
        Audio files, folders and stores, or the result of `recordings_in`.
    model : Classifier, str, path or a list of these, optional
        A model, a sample model's name or a model file. By default the default model. With several,
        one for each class, a sound goes to the likeliest class.
    report : Report, optional
        Collects the files, and the damaged parts of files, that could not be scanned.
        Without one, they give a warning.
    min_probability : float, optional
        The lowest probability to report. By default the model's own threshold for scanning.
    channel : int, optional
        The channel to search, counted from 0. By default every channel is searched, or those
        that a given store has chosen, and a call is reported once.
    clock : Clock, optional
        How to read the times in files' names. Files that follow one another are scanned as one.
    scheduler : str, optional
        The address of a Dask scheduler whose workers see the audio at the same paths.
    progress : callable, optional
        Called with the stage and the fraction that is done.

    Returns
    -------
    Scan
        One detection for each call, even where files overlap, and the length of each file.
    """
    settings = _settings(as_models(model), min_probability, channel, scheduler)
    with reporting_to(report) as report:
        names = _named(recordings, report)
        store = _scratch_store(recordings)
        return _scan_in_turn(store, names, settings, clock, report, progress, is_scratch=True)


def scan_to_store(
    store: Store,
    recordings: StrPaths | Mapping[str, str] | None = None,
    model: ModelsLike = None,
    report: Report | None = None,
    min_probability: float | None = None,
    channel: int | None = None,
    clock: Clock | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Scan:
    """Scan recordings into a store, saving as it goes. What was searched before is skipped.

    The store is saved about every 20 s, and when the scan is interrupted.

    Parameters
    ----------
    store : Store
        The store to extend.
    recordings : path, list of paths, or dict, optional
        Audio files, folders and stores, or the result of `recordings_in`. By default, the store's
        own recordings, and the new files beside them.
    model, report, min_probability, scheduler, progress : optional
        As for `scan`.
    channel : int, optional
        The channel to search, counted from 0. By default, those of each deployment.
    clock : Clock, optional
        The pattern and zone of the times in files' names, which the store remembers.

    Returns
    -------
    Scan
        All that these models have found in these recordings at this threshold, now or earlier.

    Examples
    --------
    >>> with Store.create("season.h5") as store:
    ...     result = scan_to_store(store, "recordings")
    """
    require_store(store)
    store.require_writable()
    settings = _settings(as_models(model), min_probability, channel, scheduler)
    with reporting_to(report) as report:
        if recordings is None:
            recordings = _with_new_files(store, slice(None), report)
        names = _named(recordings, report)
        return _scan_in_turn(store, names, settings, clock, report, progress, is_scratch=False)


def add_to_store(
    store: Store, result: Scan, report: Report | None = None, progress: Progress | None = None
) -> int:
    """Add a scan's detections to a store as clips, and record that its recordings were scanned.

    A detection of a sound that has a clip already is attached to that clip. A file that has
    changed since the scan, or whose detections were taken out of the result, is not recorded as
    scanned.

    Parameters
    ----------
    store : Store
        The store to extend.
    result : Scan
        The result of `scan`.
    report : Report, optional
        Collects the files that could not be added. Without one, they give a warning.
    progress : callable, optional
        Called with the stage and the fraction that is done.

    Returns
    -------
    int
        How many clips were added.
    """
    require_store(store)
    require_kind(result, Scan, "the result of scan(recordings)")
    clip_count = len(store)
    with reporting_to(report) as report:
        add_result(store, result, report, progress or silent)
    return len(store) - clip_count


def _settings(
    models: Sequence[Classifier],
    min_probability: float | None,
    channel: int | None,
    scheduler: str | None,
) -> list[ScanSettings]:
    return [
        ScanSettings(
            model,
            model.card.scan_threshold if min_probability is None else min_probability,
            () if channel is None else (channel,),
            scheduler,
        )
        for model in models
    ]


def _scan_in_turn(
    store: Store,
    names: Mapping[str, str],
    settings: Sequence[ScanSettings],
    clock: Clock | None,
    report: Report,
    progress: Progress | None,
    is_scratch: bool,
) -> Scan:
    """Scan with each model into one store, which gives a sound one clip whoever finds it."""
    require_different_classes([one.model for one in settings], store)
    sources = []
    for index, own in enumerate(settings):
        own_progress = part(progress or silent, index, len(settings))
        runner = ScanRunner(store, own, report, own_progress, is_scratch)
        sources.append(runner.run(names, clock or Clock()))
    # A later scan may have moved the store's rows and bounds.
    sources = [replace(sources[-1], run_id=source.run_id) for source in sources]
    report.notes += filter(None, map(_elsewhere_note, sources))
    return scan_result(sources, names)


def _elsewhere_note(source: ScanSource) -> str:
    store = source.store
    if len(store.classes) == 1:
        return ""
    found = store.detections.clip[source.detection_rows()]
    count = int(np.isin(found, listed_elsewhere(store.for_class(source.class_name))).sum())
    if not count:
        return ""
    detections = counted(len(found), "detection")
    return f"Of {detections} of {source.class_name}, {count:,} went to a likelier class."


def _named(recordings: StrPaths | Mapping[str, str], report: Report) -> dict[str, str]:
    if isinstance(recordings, Mapping):
        return distinct_names(recordings)
    return recordings_in(recordings, report)


def _scratch_store(recordings: StrPaths | Mapping[str, str]) -> Store:
    """Return a store in memory, with what the first given store knows of its recordings."""
    paths = [] if isinstance(recordings, Mapping) else split_stores(as_paths(recordings))[0]
    if not paths:
        return Store.in_memory()
    given = Store.open(paths[0], read_only=True)
    contents = Contents(
        settings=dict(given.settings),
        classes=given.classes,
        deployments=given.deployments,
        recordings=given.recordings,
        copies=given.copies,
    )
    return Store(contents, given.folder)
