"""Take an import of tables out of a store, and keep what has been done since.

Each value that the import set goes back to what it was, unless it has been changed again. Audio
that came with the tables stays. This removes rows, so the result takes the store's place through
`Store.hand_over`.
"""

from dataclasses import dataclass

import numpy as np

from whaleview.base.arrays import Array, Ints, Mask
from whaleview.base.errors import require
from whaleview.store.box_places import moved_rows
from whaleview.store.class_labels import ClassLabels, candidate_mask
from whaleview.store.contents import Contents
from whaleview.store.dating import ZONE_SETTING, date_recordings
from whaleview.store.paged_audio import as_one_action, standing_pages, withdrawal_of
from whaleview.store.schema import ClipOrigin, Clips, EventKind, Events
from whaleview.store.season_schema import (
    NO_RECORDING,
    Coverage,
    Detections,
    DetectorKind,
    Outcome,
    PagePurpose,
)
from whaleview.store.view import PreparedSave, StoreView

REMOVED = -1
_TABLE_COLUMNS = ("original_label", "original_disputed", "details")
_BAND_COLUMNS = ("low_hz", "high_hz")
# These say which audio a clip is, and so which verdicts apply to it.
_PLACE_COLUMNS = ("recording", "start", "end", "channel", "any_channel")
_AUDIO_COLUMNS = (
    *("hash", "first_hash", "channels_hash", "first_channels_hash"),
    *("file_size", "file_modified_ns", "edge_change"),
)


@dataclass(frozen=True, eq=False)
class ImportStep:
    """A store just before an import of tables, and just after it."""

    before: Contents
    after: Contents

    @classmethod
    def between(cls, before: StoreView, after: StoreView) -> "ImportStep | None":
        """Return None if the import changed nothing."""
        step = cls(before._contents.snapshot(), after._contents.snapshot())
        return None if step.before.equals(step.after) else step


@dataclass(frozen=True, eq=False)
class Reversal:
    """A store without an import, ready to be put in place."""

    prepared: PreparedSave
    new_rows: Ints  # of each clip, or `REMOVED`
    kept_count: int  # of the boxes that the import made or moved, and that have been worked on
    withdrawn_page_count: int
    has_audio: bool  # some came with the tables


def prepare_reversal(store: StoreView, step: ImportStep) -> Reversal:
    """Write the store's next files, without the import. No merge may have been made since it."""
    store = store.snapshot()
    now = store._contents.snapshot()
    _require_same_rows(now, step.after)
    is_worked_on = _are_worked_on(now, step.after)
    moved_count = _revert_clips(now, step, is_worked_on)
    now.imported_labels = step.before.imported_labels.snapshot()
    _revert_runs(now, step)
    _revert_zones(now, step)

    is_new_box = np.zeros(len(now.clips), bool)
    added = slice(len(step.before.clips), len(step.after.clips))
    is_new_box[added] = step.after.clips.whole_file[added] == 0
    new_rows = _remove_clips(now, is_new_box & ~is_worked_on)
    page_count = _withdraw_pages(now, store._contents, step, new_rows)
    _remove_classes(now, step)
    require(now.are_valid(), "The import cannot be undone, because later work depends on it.")
    draft = StoreView(now, store.folder, None, ClassLabels.compute(now))
    draft._origins = store._origins_of_copy()
    kept_count = moved_count + int(np.count_nonzero(is_new_box & is_worked_on))
    has_audio = (
        len(step.after.recordings) > len(step.before.recordings) or not is_new_box[added].all()
    )
    return Reversal(store.prepare_save(draft), new_rows, kept_count, page_count, has_audio)


def _require_same_rows(now: Contents, after: Contents) -> None:
    clips = now.clips
    rows = slice(len(after.clips))
    was_linked = after.clips.recording != NO_RECORDING
    was_linked &= ~np.isin(np.arange(len(was_linked)), moved_rows(now.events))
    is_same = (
        len(now.recordings) >= len(after.recordings)
        and np.array_equal(clips.recording[rows][was_linked], after.clips.recording[was_linked])
        and np.array_equal(
            clips.origin[rows] == ClipOrigin.REPEAT, after.clips.origin == ClipOrigin.REPEAT
        )
        and now.imported_labels.equals(after.imported_labels)
    )
    require(
        is_same,
        "The import cannot be undone, because a scan has since joined copies of its recordings.",
    )


def _are_worked_on(now: Contents, after: Contents) -> Mask:
    """Return which clips have had an action that was not undone, or a detection, since."""
    events = now.events
    is_worked_on = np.zeros(len(now.clips), bool)
    is_worked_on[events.clip[_stand(events) & ~np.isin(events.action, after.events.action)]] = True
    detections = now.detections
    is_later = ~np.isin(_keys(detections), _keys(after.detections))
    is_worked_on[detections.clip[is_later]] = True
    return is_worked_on


def _stand(events: Events) -> Mask:
    is_undo = events.kind.equals(EventKind.UNDO)
    return np.asarray(~is_undo & ~np.isin(events.action, events.replaces[is_undo]))


def _revert_clips(now: Contents, step: ImportStep, is_worked_on: Mask) -> int:
    """Put back labels, details and boxes. Returns how many moved boxes have to stay."""
    clips = now.clips
    old = step.before.clips
    imported = step.after.clips
    for name in _TABLE_COLUMNS:
        values = np.concatenate(
            [old.array(name), np.full(len(imported) - len(old), Clips(1).array(name))]
        )
        is_as_imported = clips.array(name)[: len(imported)] == imported.array(name)
        rows = np.flatnonzero(is_as_imported & (values != imported.array(name)))
        clips.put(name, rows, values[rows])

    def are_changed(*names: str) -> Mask:
        pairs = ((old.array(name), imported.array(name)[: len(old)]) for name in names)
        return np.asarray(np.any([_differ(*pair) for pair in pairs], axis=0))

    # A whole file's end is only what reading it found.
    is_moved = are_changed("channel", "any_channel")
    is_moved |= are_changed("start", "end") & (old.whole_file == 0)
    must_stay = is_moved & is_worked_on[: len(old)]
    rows = np.flatnonzero(is_moved & ~must_stay)
    for name in (*_PLACE_COLUMNS, *_AUDIO_COLUMNS):
        clips.put(name, rows, old.array(name)[rows])
    rows = rows[old.recording[rows] != NO_RECORDING]
    clips.put("path", rows, now.recordings.path.encoded[old.recording[rows]])
    rows = np.flatnonzero(are_changed("origin", *_BAND_COLUMNS) & ~must_stay)
    for name in ("origin", *_BAND_COLUMNS):
        clips.put(name, rows, old.array(name)[rows])
    return int(np.count_nonzero(must_stay))


def _revert_runs(now: Contents, step: ImportStep) -> None:
    """Only an import changes the runs of other programs, so they go back to what they were."""
    before = step.before
    imported_ids = now.runs.id[now.runs.kind.equals(DetectorKind.TABLE)]
    runs = now.runs.take(~np.isin(now.runs.id, imported_ids) | np.isin(now.runs.id, before.runs.id))
    _, rows, old_rows = np.intersect1d(runs.id, before.runs.id, return_indices=True)
    runs.put("lower_is_better", rows, before.runs.lower_is_better[old_rows])
    now.runs = runs

    is_imported = np.isin(now.detections.run, imported_ids)
    keys = _keys(now.detections)
    _, rows, old_rows = np.intersect1d(keys, _keys(before.detections), return_indices=True)
    for name in ("score", "probability"):
        values = before.detections.array(name)[old_rows]
        now.detections.put(name, rows[is_imported[rows]], values[is_imported[rows]])
    now.detections = now.detections.take(~is_imported | np.isin(keys, keys[rows]))

    old = before.coverage
    is_imported = np.isin(now.coverage.run, imported_ids)
    coverage = now.coverage.take(~is_imported | np.isin(_keys(now.coverage), _keys(old)))
    # Audio that has changed counted as searched again only because of this import.
    has_changed = (
        before.recordings.file_hash != step.after.recordings.file_hash[: len(before.recordings)]
    )
    is_outdated = old.outcome.equals(Outcome.OUTDATED) | has_changed[old.recording]
    outdated = _keys(old)[is_outdated & np.isin(old.run, imported_ids)]
    coverage.put("outcome", np.isin(_keys(coverage), outdated), Outcome.OUTDATED)
    unsearched = np.setdiff1d(
        now.coverage.recording, np.append(coverage.recording, now.pages.recording)
    )
    now.recordings.put("file_hash", unsearched, 0)
    now.coverage = coverage


def _revert_zones(now: Contents, step: ImportStep) -> None:
    old, imported = (one.settings.get(ZONE_SETTING) for one in (step.before, step.after))
    if now.settings.get(ZONE_SETTING) == imported != old:
        now.settings.pop(ZONE_SETTING, None)
        now.settings.update({ZONE_SETTING: old} if old else {})
    old_zones, imported_zones = (
        dict(zip(one.deployments.name.tolist(), one.deployments.zone.tolist(), strict=True))
        for one in (step.before, step.after)
    )
    for row, name in enumerate(now.deployments.name.tolist()):
        if now.deployments.zone[row] == imported_zones.get(name):
            now.deployments.put("zone", row, old_zones.get(name, ""))
    date_recordings(now)


def _remove_clips(now: Contents, is_removed: Mask) -> Ints:
    """All that is left of these clips are actions that were undone. Returns each clip's new row."""
    now.keep_clips(~is_removed)
    return np.where(is_removed, REMOVED, np.cumsum(~is_removed) - 1)


def _withdraw_pages(now: Contents, imported: Contents, step: ImportStep, new_rows: Ints) -> int:
    """Withdraw the effort that showed a box which no longer waits, and return how many pages.

    Nobody boxes a call that has a box, so those pages would now be evidence of its absence.
    """
    pages = now.pages
    clips = imported.clips
    is_later = ~np.isin(pages.action, step.after.pages.action)
    lengths_s = now.recordings.duration + 1
    offsets_s = np.cumsum(lengths_s) - lengths_s
    had_box = np.zeros(len(pages), bool)
    for name in pages.class_name.factorize(is_later)[0]:
        is_lost = candidate_mask(imported, name) & (clips.recording != NO_RECORDING)
        is_lost &= ~np.append(candidate_mask(now, name), False)[new_rows]
        starts_s = np.sort(offsets_s[clips.recording[is_lost]] + clips.start[is_lost])
        earlier = np.searchsorted(starts_s, offsets_s[pages.recording] + pages.start)
        up_to_end = np.searchsorted(starts_s, offsets_s[pages.recording] + pages.end)
        had_box |= (up_to_end > earlier) & standing_pages(now, PagePurpose.EFFORT, name)
    added = as_one_action(withdrawal_of(pages, had_box & is_later))
    pages.extend(added)
    return len(np.unique(added.replaces))


def _remove_classes(now: Contents, step: ImportStep) -> None:
    added = set(step.after.classes.name.tolist()) - set(step.before.classes.name.tolist())
    for name in added:
        tables = (now.events, now.imported_labels, now.runs, now.pages)
        is_used = any(table.class_name.equals(name).any() for table in tables)
        is_own = now.classes.name.equals(name)
        as_added = step.after.classes.take(step.after.classes.name.equals(name))
        if not is_used and now.classes.take(is_own).equals(as_added):
            now.classes = now.classes.take(~is_own)


def _keys(table: Detections | Coverage) -> Ints:
    """Ids of runs are hashes, so their sum with a row is as unique as the pair."""
    rows = table.clip if isinstance(table, Detections) else table.recording
    return np.asarray(table.run + rows.astype(np.uint64))


def _differ(first: Array, second: Array) -> Mask:
    return np.asarray((first != second) & ~(np.isnan(first) & np.isnan(second)))
