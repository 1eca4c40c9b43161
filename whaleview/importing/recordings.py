"""Add audio files to a store as recordings, and keep track of them as they move and change."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from whaleview.audio.finding import audio_by_stem, is_compressed
from whaleview.audio.fingerprint import CONSTANT_AUDIO
from whaleview.audio.reading import printable
from whaleview.base.arrays import Ints, Mask
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report, counted, some_of
from whaleview.importing.audio_checks import needs_reading
from whaleview.importing.clip_loading import load_clips
from whaleview.importing.new_files import files_to_add
from whaleview.importing.recording_files import (
    GONE,
    FileLook,
    full_path,
    hash_or_zero,
    is_as_searched,
    known_paths,
    look_at_all,
    mark_changed,
    record_edge_changes,
    record_looks,
    sizes_and_times,
)
from whaleview.importing.recording_identity import FileMatch, Kinship, match_files
from whaleview.importing.site_comparison import release_copies
from whaleview.importing.stored_copies import report_copies
from whaleview.store.contents import Contents
from whaleview.store.dating import read_names
from whaleview.store.deployments import assign_deployments
from whaleview.store.label_transfer import accept_rounded_audio
from whaleview.store.schema import Observations
from whaleview.store.season_schema import NO_RECORDING, Copies, Recordings, RecordingState
from whaleview.store.store import Store
from whaleview.store.view import StoreView


def register_recordings(
    contents: Contents,
    folder: Path,
    stored_paths: Sequence[str],
    report: Report,
    progress: Progress = silent,
    looks: Mapping[str, FileLook] | None = None,
) -> Ints:
    """Return the row in `recordings` for each file, adding those that are new.

    A copy or a moved file gives the row that is there. Every recording is refreshed first, as
    `refresh_recordings` does. `looks` has any of the files that were just opened, by stored path.
    """
    refresh_recordings(contents, folder, report, progress)
    row_of_path = known_paths(contents)
    paths = [path for path in dict.fromkeys(stored_paths) if path not in row_of_path]
    row_of_path |= _add_unknown(contents, folder, paths, looks or {}, report, progress)
    add_unconverted_files(contents, folder, report, progress)
    rows = np.array([row_of_path[path] for path in stored_paths], np.int64)
    report_unreadable(contents.recordings, folder, np.unique(rows), report)
    return rows


def add_new_files(
    contents: Contents, folder: Path, report: Report, progress: Progress = silent
) -> None:
    """Refresh every recording, and add the files that have come to lie beside them."""
    refresh_recordings(contents, folder, report, progress)
    paths = files_to_add(contents, folder, report, progress)
    _add_unknown(contents, folder, paths, {}, report, progress)


def add_unconverted_files(
    contents: Contents, folder: Path, report: Report, progress: Progress = silent
) -> None:
    """Add the deployments' SoundTrap files that have no WAV, as recordings that cannot be read."""
    paths = files_to_add(contents, folder, Report(), progress, only_unconverted=True)
    _add_unknown(contents, folder, paths, {}, report, progress)


def refresh_recordings(
    contents: Contents, folder: Path, report: Report, progress: Progress = silent
) -> Ints:
    """Look again at each file whose size or times have changed, and at those that were unreadable.

    Returns the rows whose audio may have changed. What runs had searched of them is outdated.
    """
    _use_converted_files(contents, folder)
    recordings = contents.recordings
    found = sizes_and_times(folder, recordings.path.tolist(), progress)
    is_gone = found[:, 0] == GONE
    is_replaced = _use_copies(contents, folder, is_gone, progress)
    is_gone &= ~is_replaced
    state = recordings.state
    # A damaged file stays so, because what it lacked was never searched.
    is_as_before = state.equals(RecordingState.MISSING) | state.equals(RecordingState.DAMAGED)
    if (is_gone & ~is_as_before).any():
        recordings.put("state", is_gone & ~is_as_before, RecordingState.MISSING)
    is_settled = state.equals(RecordingState.READ) | state.equals(RecordingState.DAMAGED)
    differs = (found[:, 0] != recordings.file_size) | (found[:, 1] != recordings.file_modified_ns)
    is_touched = found[:, 2] != recordings.file_changed_ns
    rows = np.flatnonzero(~is_gone & ~is_replaced & (differs | is_touched | ~is_settled))
    paths = recordings.path.tolist(rows)
    looks = look_at_all(folder, paths, progress)
    is_same = [
        # A file that only a scan found to be unreadable, or that stays so, has not changed.
        (
            not differs[row]
            and (look.audio is None or recordings.fingerprint[row] == look.fingerprint)
        )
        or is_as_searched(recordings, row, full_path(folder, path), look)
        for row, path, look in zip(rows.tolist(), paths, looks, strict=True)
    ]
    changed: Ints = rows[~np.array(is_same, bool)]
    old_fingerprints = recordings.fingerprint[changed]
    record_looks(recordings, rows, looks)
    record_edge_changes(contents, changed, old_fingerprints)
    _record_changes(contents, changed, report)
    return changed


def checked_snapshot(store: StoreView, report: Report, progress: Progress = silent) -> StoreView:
    """Return a copy of a store that knows which of its files have changed or gone.

    Verdicts on audio that has changed do not apply in the copy.
    """
    copy = Store.copy_of(store)
    with copy.changing() as contents:
        changed = refresh_recordings(contents, copy.folder, report, progress)
    clips = copy.clips
    recordings = copy.recordings
    is_stale = np.isin(clips.recording, changed)
    # An import may have recorded a change to a file without reading its clips.
    judged = np.unique(copy.events.clip)
    judged = judged[clips.recording[judged] != NO_RECORDING]
    files = clips.recording[judged]
    is_stale[judged] |= ~recordings.state.equals(RecordingState.MISSING, files) & (
        (clips.file_size[judged] != recordings.file_size[files])
        | (clips.file_modified_ns[judged] != recordings.file_modified_ns[files])
    )
    loose = np.flatnonzero(clips.recording == NO_RECORDING)
    is_stale[loose] = needs_reading(copy, loose, progress)
    observations = Observations()
    for batch in load_clips(
        copy, np.flatnonzero(is_stale & (clips.removed == 0)), report, progress
    ):
        observations.extend(batch.observations)
    copy.record_observations(observations)
    return copy.snapshot()


def move_files(
    contents: Contents,
    folder: Path,
    rows: Ints,
    paths: Sequence[str],
    looks: Sequence[FileLook],
    report: Report,
) -> None:
    """Point recordings whose files are gone at the files that `match_files` found for them."""
    if not len(rows):
        return
    recordings = contents.recordings
    changed = []
    for row, path, look in zip(rows.tolist(), paths, looks, strict=True):
        suffixes = {os.path.splitext(one)[1].lower() for one in (path, recordings.path[row])}
        if len(suffixes) > 1 and look.fingerprint > CONSTANT_AUDIO:
            if recordings.file_hash[row]:
                recordings.put("file_hash", row, hash_or_zero(full_path(folder, path)))
        elif not is_as_searched(recordings, row, full_path(folder, path), look):
            changed.append(row)
    contents.move_recordings(rows, list(paths))
    record_looks(recordings, rows, looks)
    _record_changes(contents, np.array(changed, np.int64), report)
    # A name that has lost its time leaves the recording where it was in time.
    names = read_names(contents, list(paths))
    for column in ("series", "name_time", "name_offset"):
        recordings.put(column, rows[names.is_dated], getattr(names, column)[names.is_dated])


def _add_unknown(
    contents: Contents,
    folder: Path,
    paths: Sequence[str],
    looks: Mapping[str, FileLook],
    report: Report,
    progress: Progress,
) -> dict[str, int]:
    """Add files at paths that the store does not know, and return the row that each holds."""
    if not paths:
        return {}
    looks = dict(looks)
    unopened = [path for path in paths if path not in looks]
    looks |= zip(unopened, look_at_all(folder, unopened, progress), strict=True)
    new_looks = [looks[path] for path in paths]
    released = [one for one in release_copies(contents, paths, new_looks) if one not in paths]
    paths = [*paths, *released]
    new_looks += look_at_all(folder, released, progress)
    matches = match_files(contents, folder, paths, new_looks, progress)
    _add_files(contents, folder, paths, new_looks, matches, report)
    return dict(zip(paths, (match.row for match in matches), strict=True))


def _use_converted_files(contents: Contents, folder: Path) -> None:
    """Let the WAV that a SoundTrap file was converted to take its place."""
    recordings = contents.recordings
    rows = np.flatnonzero(recordings.duration == 0)
    compressed = {
        row: path
        for row, path in zip(rows.tolist(), recordings.path.tolist(rows), strict=True)
        if is_compressed(path)
    }
    if not compressed:
        return
    converted: dict[str, str] = {}
    for prefix in {"".join(path.rpartition("/")[:2]) for path in compressed.values()}:
        with suppress(OSError):
            names = os.listdir(full_path(folder, prefix))
            converted |= audio_by_stem(prefix + name for name in names)
    known = known_paths(contents)
    new_paths = {row: converted.get(os.path.splitext(path)[0]) for row, path in compressed.items()}
    moves = {row: path for row, path in new_paths.items() if path and path not in known}
    contents.move_recordings(np.array(list(moves), np.int64), list(moves.values()))


def _add_files(
    contents: Contents,
    folder: Path,
    paths: Sequence[str],
    looks: Sequence[FileLook],
    matches: Sequence[FileMatch],
    report: Report,
) -> None:
    """Record each file as a new recording, as a recording's new place, or as a copy."""

    def files(kinship: Kinship) -> tuple[Ints, list[str], list[FileLook]]:
        chosen = [index for index, match in enumerate(matches) if match.kinship is kinship]
        chosen.sort(key=lambda index: matches[index].row)
        rows = np.array([matches[index].row for index in chosen], np.int64)
        return rows, [paths[index] for index in chosen], [looks[index] for index in chosen]

    rows, new_paths, new_looks = files(Kinship.NEW)
    contents.recordings.extend(Recordings(len(rows), path=new_paths))
    record_looks(contents.recordings, rows, new_looks)
    move_files(contents, folder, *files(Kinship.MOVED), report)
    rows, copy_paths, copy_looks = files(Kinship.COPY)
    hashes = [
        0 if look.size == size else hash_or_zero(full_path(folder, path))
        for path, look, size in zip(
            copy_paths, copy_looks, contents.recordings.file_size[rows], strict=True
        )
    ]
    copies = Copies(
        len(rows),
        path=copy_paths,
        recording=rows,
        file_hash=hashes,
        file_size=[look.size for look in copy_looks],
        file_modified_ns=[look.modified_ns for look in copy_looks],
    )
    earlier_paths = contents.copies.path.tolist()
    contents.copies.extend(copies)
    assign_deployments(contents, folder.name)
    given = set(paths)
    is_current = [path not in given for path in earlier_paths] + [True] * len(copies)
    contents.copies = contents.copies.take(np.array(is_current, bool))
    report_copies(copy_paths, report)
    repeats = [path for path, match in zip(paths, matches, strict=True) if match.repeats_other_site]
    if repeats:
        report.notes.append(
            f"{counted(len(repeats), 'file')} had the same audio and time as a file of another"
            f" site, and each site counts its own: {some_of(list(map(printable, repeats)))}."
        )


def _use_copies(contents: Contents, folder: Path, is_gone: Mask, progress: Progress) -> Mask:
    """Check the copies, and let one stand in for each recording that is gone. Returns which do."""
    copies = contents.copies
    recordings = contents.recordings
    paths = copies.path.tolist()
    found = sizes_and_times(folder, paths, progress)
    is_there = found[:, 0] != GONE
    is_intact = (found[:, 0] == copies.file_size) & (found[:, 1] == copies.file_modified_ns)
    if (is_there & ~is_intact).any():
        copies.put("file_size", is_there & ~is_intact, GONE)
    usable = np.flatnonzero(is_there & is_intact & is_gone[copies.recording])
    rows, firsts = np.unique(copies.recording[usable], return_index=True)
    chosen = usable[firsts]
    is_replaced = np.zeros(len(recordings), bool)
    if len(rows):
        new_paths = copies.path.tolist(chosen)
        old_hashes = recordings.file_hash[rows]
        new_hashes = np.where(copies.file_hash[chosen], copies.file_hash[chosen], old_hashes)
        recordings.put("file_hash", rows, new_hashes)
        # The file that is gone becomes the copy, so that it is known if it comes back.
        copies.put("path", chosen, recordings.path.tolist(rows))
        copies.put("file_hash", chosen, old_hashes)
        for index, column in enumerate(("file_size", "file_modified_ns")):
            copies.put(column, chosen, recordings.array(column)[rows])
            recordings.put(column, rows, found[chosen, index])
        contents.move_recordings(rows, new_paths)
        is_converted = recordings.file_size[rows] != copies.file_size[chosen]
        opened = rows[is_converted | recordings.state.equals(RecordingState.MISSING, rows)]
        before = recordings.fingerprint[opened]
        record_looks(
            recordings, opened, look_at_all(folder, recordings.path.tolist(opened), progress)
        )
        accept_rounded_audio(contents, opened[recordings.fingerprint[opened] != before])
        is_replaced[rows] = True
    return is_replaced


def _record_changes(contents: Contents, rows: Ints, report: Report) -> None:
    searched = mark_changed(contents, rows)
    if len(searched):
        names = some_of([printable(path) for path in contents.recordings.path.tolist(searched)])
        report.notes.append(
            f"{counted(len(searched), 'recording')} changed after being searched, and must be"
            f" scanned again: {names}."
        )


def report_unreadable(recordings: Recordings, folder: Path, rows: Ints, report: Report) -> None:
    """Name those of these recordings that cannot be read whole, unless they are left out."""
    rows = rows[recordings.left_out[rows] == 0]
    for row in rows[~recordings.state.equals(RecordingState.READ, rows)].tolist():
        path = printable(full_path(folder, recordings.path[row]))
        state = recordings.state[row]
        problem = "is missing" if state == RecordingState.MISSING else recordings.problem[row]
        lines = report.notes if state == RecordingState.DAMAGED else report.skipped
        lines.append(f"{path}: {problem}")
