"""Finding the recordings that precede and follow others without a gap, in their deployment."""

import numpy as np

from whaleview.audio.spans import MIN_CLIP_S, JoinedFile
from whaleview.audio.timeline import JOIN_TOLERANCE_S, is_join
from whaleview.base.arrays import Floats, Ints, Mask
from whaleview.store.contents import Contents
from whaleview.store.season_schema import NO_RECORDING, Recordings
from whaleview.store.view import StoreView

# A span whose end is a mistake must not lead through a whole season's files.
MAX_REACH_S = 600.0
# Rounding to whole frames moves a time by less than this, at the lowest rate.
ROUNDING_S = 0.02


def read_extents_s(store: StoreView, rows: Ints, context_s: float = 0.0) -> tuple[Floats, Floats]:
    """Return the times in their files between which these clips, with this context, may be read."""
    starts_s = store.clips.start[rows]
    ends_s = store.clips.end[rows]
    margins_s = np.maximum(context_s, (MIN_CLIP_S - (ends_s - starts_s)) / 2) + ROUNDING_S
    return starts_s - margins_s, ends_s + margins_s


def is_at_edge(store: StoreView, rows: Ints, context_s: float = 0.0) -> Mask:
    """Return which clips reach past an edge of their recording, with their surroundings."""
    recordings = store.clips.recording[rows]
    is_span = (recordings != NO_RECORDING) & (store.clips.whole_file[rows] == 0)
    if not is_span.any():
        return np.asarray(is_span)
    starts_s, ends_s = read_extents_s(store, rows, context_s)
    return np.asarray(is_span & ((starts_s < 0) | (ends_s > store.recordings.duration[recordings])))


def joined_files(
    store: StoreView, recordings: Ints, starts_s: Floats, ends_s: Floats
) -> list[tuple[JoinedFile, ...]]:
    """Return `Span.joined` for each of these stretches of time in these recordings."""
    durations_s = store.recordings.duration[recordings]
    earlier = _files_beyond(store, recordings, np.zeros(len(recordings)), -starts_s, direction=-1)
    later = _files_beyond(store, recordings, durations_s, ends_s - durations_s, direction=1)
    paths = store.recordings.path.tolist(recordings)
    joined: list[tuple[JoinedFile, ...]] = []
    for path, duration_s, before, after in zip(
        paths, durations_s.tolist(), earlier, later, strict=True
    ):
        own = JoinedFile(store.audio_path(path), 0.0, duration_s)
        joined.append((*reversed(before), own, *after) if before or after else ())
    return joined


def _files_beyond(
    store: StoreView, recordings: Ints, edges_s: Floats, reaches_s: Floats, direction: int
) -> list[list[JoinedFile]]:
    """List the files that lie within reach beyond one edge of each recording, nearest first."""
    table = store.recordings
    files: list[list[JoinedFile]] = [[] for _ in range(len(recordings))]
    outermost = recordings.copy()
    reaches_s = np.minimum(reaches_s, MAX_REACH_S)
    covered_s = np.zeros(len(recordings))
    unfinished = np.flatnonzero(reaches_s > 0)
    while len(unfinished):
        outermost[unfinished] = adjacent(table, outermost[unfinished], direction)
        unfinished = unfinished[outermost[unfinished] != NO_RECORDING]
        for index in unfinished.tolist():
            row = int(outermost[index])
            near_s = float(edges_s[index] + direction * covered_s[index])
            far_s = near_s + direction * float(table.duration[row])
            files[index].append(
                JoinedFile(store.audio_path(table.path[row]), *sorted((near_s, far_s)))
            )
        covered_s[unfinished] += table.duration[outermost[unfinished]]
        unfinished = unfinished[covered_s[unfinished] < reaches_s[unfinished]]
    return files


def adjacent(table: Recordings, rows: Ints, direction: int) -> Ints:
    """Return the recording that follows each of these (1) or precedes it (-1), or NO_RECORDING."""
    starts_s = table.timeline_starts_s()
    ends_s = starts_s + table.duration
    edges_s, other_edges_s = (ends_s[rows], starts_s) if direction > 0 else (starts_s[rows], ends_s)
    found = np.full(len(rows), NO_RECORDING)
    if np.isnan(edges_s).all():
        return found

    # Leaving out the other times first makes this quick for one clip of a large store.
    is_near = other_edges_s > np.nanmin(edges_s) - JOIN_TOLERANCE_S
    is_near &= other_edges_s < np.nanmax(edges_s) + JOIN_TOLERANCE_S
    near = np.flatnonzero(is_near)
    near = near[np.argsort(other_edges_s[near], kind="stable")]
    firsts = np.searchsorted(other_edges_s[near], edges_s - JOIN_TOLERANCE_S)
    counts = np.searchsorted(other_edges_s[near], edges_s + JOIN_TOLERANCE_S) - firsts

    asking = np.repeat(np.arange(len(rows)), counts)
    own = rows[asking]
    others = near[np.arange(len(asking)) + (firsts - np.cumsum(counts) + counts)[asking]]
    fits = (
        is_join(other_edges_s[others] - edges_s[asking], may_have_one_format(table, own, others))
        & (direction * (starts_s[others] - starts_s[own]) > 0)
        & (table.deployment.encoded[others] == table.deployment.encoded[own])
    )
    # A deployment can have a series of files for each hydrophone. The last assignment holds.
    is_same_series = table.series.encoded[others] == table.series.encoded[own]
    for is_chosen in (fits, fits & is_same_series):
        found[asking[is_chosen]] = others[is_chosen]
    return found


def clips_running_into(contents: Contents, recordings: Ints) -> tuple[Ints, Ints]:
    """Return the clips that start in an earlier file and run on into one of these, and which."""
    clips = contents.clips
    rows = np.flatnonzero((clips.recording != NO_RECORDING) & (clips.whole_file == 0))
    # A file that was replaced by one of another format still holds the time of the call's end.
    table = contents.recordings.with_columns(rate_hz=np.zeros_like(contents.recordings.rate_hz))
    files = clips.recording[rows]
    beyond_s = np.minimum(clips.end[rows] - table.duration[files], MAX_REACH_S)
    found_rows = [rows[:0]]
    found_files = [files[:0]]
    while (is_beyond := beyond_s > ROUNDING_S).any():
        rows = rows[is_beyond]
        files = adjacent(table, files[is_beyond], direction=1)
        beyond_s = np.where(files == NO_RECORDING, 0, beyond_s[is_beyond] - table.duration[files])
        is_wanted = np.isin(files, recordings)
        found_rows.append(rows[is_wanted])
        found_files.append(files[is_wanted])
    return np.concatenate(found_rows), np.concatenate(found_files)


def clips_reaching(contents: Contents, recordings: Ints) -> Ints:
    """Return the clips that start in these recordings, or run on into them."""
    inside = np.flatnonzero(np.isin(contents.clips.recording, recordings))
    return np.union1d(inside, clips_running_into(contents, recordings)[0])


def may_have_one_format(table: Recordings, rows: Ints, others: Ints) -> Mask:
    """A recording that has not been read has no format yet, which the reader then checks."""
    is_unknown = (table.rate_hz[rows] == 0) | (table.rate_hz[others] == 0)
    is_same = table.rate_hz[rows] == table.rate_hz[others]
    is_same &= table.channels[rows] == table.channels[others]
    return np.asarray(is_unknown | is_same)
