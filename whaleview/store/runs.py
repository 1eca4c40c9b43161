"""Record what a detector searched and found. Recording the same thing again changes nothing."""

import time
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import xxhash

from whaleview.base.arrays import Array, Ints, Mask
from whaleview.base.errors import require
from whaleview.store.contents import Contents
from whaleview.store.season_schema import Coverage, Detections, DetectorKind, Outcome, Runs

NO_DETECTION = -1
MAX_DETECTOR_CHARACTERS = 255
EARLIER_VERSION = " (earlier version)"
# A run is identified by these columns. Stores hold the hashes, so the rule is fixed.
_IDENTIFYING = ("kind", "detector", "version", "class_name")


class DetectionsOfClass(Protocol):
    """The part of a store's view that `best_detections` reads."""

    def __len__(self) -> int: ...
    @property
    def class_name(self) -> str: ...
    @property
    def runs(self) -> Runs: ...
    @property
    def detections(self) -> Detections: ...


@dataclass(frozen=True, eq=False)
class RunTables:
    """A store's runs at one moment. What is computed from them holds while they are its own."""

    runs: Runs
    detections: Detections
    class_name: str
    clip_count: int

    @classmethod
    def of(cls, store: DetectionsOfClass) -> "RunTables":
        return cls(store.runs.snapshot(), store.detections.snapshot(), store.class_name, len(store))

    def are_of(self, store: DetectionsOfClass) -> bool:
        """Return whether the store, or a snapshot of it, still has just these."""
        return (
            (self.class_name, self.clip_count) == (store.class_name, len(store))
            and store.detections.shares_columns_with(self.detections)
            and store.runs.shares_columns_with(self.runs)
        )


def detector_names(
    runs: Runs, class_name: str | None = None, only_imported: bool = False
) -> list[str]:
    """Return the detectors that have a run for one class or for any, the earliest first."""
    is_wanted = runs.kind.equals(DetectorKind.TABLE)
    if not only_imported:
        is_wanted |= runs.kind.equals(DetectorKind.MODEL)
    if class_name is not None:
        is_wanted &= runs.class_name.equals(class_name)
    return list(dict.fromkeys(filter(None, runs.detector.tolist(is_wanted))))


def run_id(run: Runs) -> int:
    """Return the id of a table's first run: a hash of its detector, class and threshold."""
    parts = [run.array(name)[0] for name in _IDENTIFYING]
    parts.append(repr(float(run.threshold[0])).encode())
    return xxhash.xxh3_64_intdigest(b"\0".join(parts)) or 1


def add_run(contents: Contents, run: Runs) -> int:
    """Add one run and its class, unless the store has them, and return the run's id."""
    run = run.snapshot()
    run.put("class_name", 0, contents.classes.ensure(run.class_name[0]))
    run.put("id", 0, run_id(run))
    if run.id[0] not in contents.runs.id:
        contents.runs.extend(run)
    return int(run.id[0])


def add_imported_run(
    contents: Contents, detector: str, class_name: str, lower_is_better: bool | None = None
) -> int:
    """Add the one run that another program's detector has for a class, and return its id.

    With None for `lower_is_better`, a run that is there keeps its direction.
    """
    detector = " ".join(detector.split())
    require(
        0 < len(detector) <= MAX_DETECTOR_CHARACTERS and detector.isprintable(),
        f"A detector needs a name of up to {MAX_DETECTOR_CHARACTERS} characters.",
    )
    run = Runs(
        1,
        kind=DetectorKind.TABLE,
        detector=detector,
        class_name=class_name,
        time=time.time(),
    )
    added_id = add_run(contents, run)
    # Importing again is how a wrong direction is put right.
    if lower_is_better is not None:
        contents.runs.put("lower_is_better", contents.runs.id == added_id, lower_is_better)
    return added_id


def add_coverage(contents: Contents, added: Coverage) -> None:
    """Add stretches of audio that runs have tried. They replace those runs' outdated stretches."""
    if not len(added):
        return
    old = contents.coverage
    is_affected = np.isin(old.recording, added.recording) & np.isin(old.run, added.run)
    affected = Coverage.concatenate([old.take(is_affected), added])
    # Ids are hashes, so their sum with a row is as unique as the pair.
    pairs = affected.run + affected.recording.astype(np.uint64)
    is_outdated = affected.outcome.equals(Outcome.OUTDATED)
    is_replaced = is_outdated & np.isin(pairs, pairs[~is_outdated])
    is_kept = _is_first(*affected.arrays().values()) & ~is_replaced
    contents.coverage = Coverage.concatenate([old.take(~is_affected), affected.take(is_kept)])


def is_new_coverage(contents: Contents, added: Coverage) -> Mask:
    """Return which of these stretches the store does not have already."""
    old = contents.coverage
    both = Coverage.concatenate([old.take(np.isin(old.recording, added.recording)), added])
    return _is_first(*both.arrays().values())[len(both) - len(added) :]


def add_detections(contents: Contents, added: Detections) -> None:
    """Add what runs have found. Where a run had found a clip before, its score is replaced."""
    old = contents.detections
    added = added.take(_is_first(added.run, added.clip))
    affected = np.flatnonzero(np.isin(old.clip, added.clip))
    _, old_positions, known = np.intersect1d(
        old.run[affected] + old.clip[affected].astype(np.uint64),
        added.run + added.clip.astype(np.uint64),
        return_indices=True,
    )
    if len(known):
        old.put("score", affected[old_positions], added.score[known])
        old.put("probability", affected[old_positions], added.probability[known])
    old.extend(added.take(np.delete(np.arange(len(added)), known)))


def replaced_score_count(before: Detections, after: Detections) -> int:
    """Return how many scores `add_detections` has changed since a snapshot was taken."""
    is_changed = before.score != after.score[: len(before)]
    return int(np.count_nonzero(is_changed & ~np.isnan(before.score)))


def best_detections(store: DetectionsOfClass, rows: Ints | None = None) -> Ints:
    """Return, for these clips or all, the row of `detections` that each is shown with.

    That is the first among the runs of the store's selected class, or else `NO_DETECTION`. A
    scan's comes before another program's, which has no probability to show. Where that scan's
    model has been trained again under its name, its latest scan of the clip counts.
    """
    runs = store.runs
    detections = store.detections
    is_of_class = np.isin(detections.run, runs.id[runs.class_name.equals(store.class_name)])
    latest_first = np.flatnonzero(is_of_class)[::-1]
    best = np.full(len(store), NO_DETECTION)
    best[detections.clip[latest_first]] = latest_first
    latest_first = latest_first[~np.isnan(detections.probability[latest_first])]
    best[detections.clip[latest_first]] = latest_first
    scans = runs.take(
        runs.kind.equals(DetectorKind.MODEL) & runs.class_name.equals(store.class_name)
    )
    for index in _earliest_first(scans):
        namesakes = scans.id[scans.detector.equals(scans.detector[index])]
        if len(namesakes) > 1:
            own = latest_first[detections.run[latest_first] == scans.id[index]]
            own = own[np.isin(detections.run[best[detections.clip[own]]], namesakes)]
            best[detections.clip[own]] = own
    return best if rows is None else best[rows]


def shown_detectors(runs: Runs) -> dict[int, str]:
    """Name each run's detector, by its id. Only a model's latest version has its bare name."""
    names = dict(zip(runs.id.tolist(), runs.detector.tolist(), strict=True))
    latest_versions: dict[tuple[str, str], str] = {}
    scans = runs.take(runs.kind.equals(DetectorKind.MODEL))
    for index in reversed(_earliest_first(scans)):
        version = scans.version[index]
        key = (scans.detector[index], scans.class_name[index])
        if latest_versions.setdefault(key, version) != version:
            names[int(scans.id[index])] += EARLIER_VERSION
    return names


def _earliest_first(runs: Runs) -> list[int]:
    """A run from an old store has no time, and came before those that have one."""
    return list(np.argsort(np.nan_to_num(runs.time), kind="stable").tolist())


def _is_first(*columns: Array) -> Mask:
    """Return which rows differ from every earlier row in at least one of these columns."""
    order = np.lexsort(columns)
    is_new = np.zeros(len(order), bool)
    is_new[:1] = True
    for column in columns:
        ascending = column[order]
        is_new[1:] |= ascending[1:] != ascending[:-1]
    is_first = np.empty_like(is_new)
    is_first[order] = is_new
    return is_first
