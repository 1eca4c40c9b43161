"""Put the spans that tables give into a store, so that one sound stays one clip."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from whaleview.base.arrays import Array, Ints, Mask
from whaleview.importing.entries import ClipEntry, add_entries, as_clips, update_clips
from whaleview.store.contents import Contents
from whaleview.store.sameness import NAME_TIME_ERROR_S, NO_MATCH, match_sounds
from whaleview.store.schema import ClipOrigin, Clips
from whaleview.store.season_schema import NO_RECORDING, Recordings

# Two spans are the same if their times agree to this many decimals of a second.
SPAN_DECIMALS = 3
_BOX_COLUMNS = ("path", "recording", "start", "end")
_AUDIO_COLUMNS = (
    *("hash", "first_hash", "channels_hash", "first_channels_hash"),
    *("file_size", "file_modified_ns", "edge_change"),
)


def attach_spans(contents: Contents, tables: Sequence[Sequence[ClipEntry]]) -> None:
    """Attach each table's entries to the clips that are the same sounds, and add the others.

    Each entry's `row` is set. Two entries of one table never get the same clip.
    """
    for entries in _batches(tables, contents.recordings):
        boxes = as_clips(entries)
        _find_same_spans(contents.clips, entries, boxes)
        _find_same_sounds(contents, entries, boxes)
        is_new = np.array([entry.row is None for entry in entries], bool)
        _take_boxes(contents, entries, boxes)
        add_entries(contents, list(compress(entries, is_new)), boxes.take(is_new))
        update_clips(contents, entries)


def _batches(
    tables: Sequence[Sequence[ClipEntry]], recordings: Recordings
) -> Iterator[list[ClipEntry]]:
    """Join the tables that cannot mark the same sound, since each batch looks at every clip."""
    overlapping = set(np.flatnonzero(_overlap_others(recordings)).tolist())
    batch: list[ClipEntry] = []
    batch_paths: set[str] = set()
    for entries in tables:
        # All the files that overlap others count as one, under the empty path.
        paths = {"" if entry.recording in overlapping else entry.path for entry in entries}
        if paths & batch_paths:
            yield batch
            batch = []
            batch_paths = set()
        batch += entries
        batch_paths |= paths
    if batch:
        yield batch


def _overlap_others(recordings: Recordings) -> Mask:
    """Return which recordings share time with another of their deployment."""
    overlaps = np.zeros(len(recordings), bool)
    rows = recordings.deployment.filled()
    if len(rows):
        starts_s = recordings.timeline_starts_s(rows)
        # Each deployment is moved past the end of the one before it.
        step_s = np.ptp(starts_s) + recordings.duration.max() + 1
        starts_s = starts_s + step_s * recordings.deployment.ranks(rows)
        order = np.argsort(starts_s)
        rows = rows[order]
        starts_s = starts_s[order]
        ends_s = starts_s + recordings.duration[rows] - NAME_TIME_ERROR_S
        overlaps[rows[1:]] = starts_s[1:] < np.maximum.accumulate(ends_s)[:-1]
        overlaps[rows[:-1]] |= starts_s[1:] < ends_s[:-1]
    return overlaps


def _find_same_spans(clips: Clips, entries: Sequence[ClipEntry], boxes: Clips) -> None:
    """Set the row of each entry whose very span the store has, as when a table is read again.

    Two different chosen channels of a span are different clips, and so are two separate bands.
    """
    is_near = (clips.whole_file == 0) & (clips.removed == 0)
    rows = np.flatnonzero(is_near & np.isin(clips.recording, boxes.recording))
    if not len(rows):
        return
    both = Clips.concatenate([clips.take(rows), boxes])
    channels = np.where(both.any_channel, -1, both.channel)
    lows_hz = np.nan_to_num(both.low_hz, nan=-np.inf)
    highs_hz = np.nan_to_num(both.high_hz, nan=np.inf)
    spans = _ranks(both.path.ranks(), *np.round([both.start, both.end], SPAN_DECIMALS))
    places = _ranks(spans, channels, lows_hz, highs_hz)
    # Equal boxes are paired in order: the table's first with the store's first, and so on.
    our_keys, their_keys = (
        part * len(both) + _repeats(part) for part in np.split(places, [len(rows)])
    )
    _, taken, matched = np.intersect1d(our_keys, their_keys, return_indices=True)
    for index, row in zip(matched.tolist(), rows[taken].tolist(), strict=True):
        entries[index].row = row

    waiting = len(rows) + np.delete(np.arange(len(boxes)), matched)
    untaken = np.delete(np.arange(len(rows)), taken)
    free = defaultdict(list)  # for each span, the clips that no entry has taken yet
    for clip in untaken[np.isin(spans[untaken], spans[waiting])].tolist():
        free[spans[clip]].append(clip)
    for needs_same_channel in (True, False):
        for box in waiting[np.isin(spans[waiting], spans[untaken])].tolist():
            entry = entries[box - len(rows)]
            for clip in free[spans[box]] if entry.row is None else ():
                is_unchosen = not needs_same_channel and -1 in (channels[box], channels[clip])
                shares_band = lows_hz[box] <= highs_hz[clip] and lows_hz[clip] <= highs_hz[box]
                if shares_band and (is_unchosen or channels[box] == channels[clip]):
                    entry.row = int(rows[clip])
                    free[spans[box]].remove(clip)
                    break


def _ranks(*columns: Array) -> Ints:
    """Return a number for each row, which rows share only if they are equal in every column."""
    order = np.lexsort(columns)
    differs = np.any([column[order[1:]] != column[order[:-1]] for column in columns], axis=0)
    ranks = np.zeros(len(order), np.int64)
    ranks[order[1:]] = np.cumsum(differs)
    return ranks


def _repeats(values: Ints) -> Ints:
    """Return how many times each value has come before."""
    order = np.argsort(values, kind="stable")
    repeats = np.empty(len(values), np.int64)
    repeats[order] = np.arange(len(values)) - np.searchsorted(values[order], values[order])
    return repeats


def _find_same_sounds(contents: Contents, entries: Sequence[ClipEntry], boxes: Clips) -> None:
    """Set the row of each remaining entry for which the store has another box around its sound."""
    is_open = np.array([entry.row is None for entry in entries], bool)
    is_open &= boxes.recording != NO_RECORDING
    is_free = contents.clips.whole_file == 0
    if not (is_open.any() and is_free.any()):
        return
    is_free[[entry.row for entry in entries if entry.row is not None]] = False
    rows = match_sounds(contents, boxes.take(is_open), is_free)
    for index, row in zip(np.flatnonzero(is_open).tolist(), rows.tolist(), strict=True):
        if row != NO_MATCH:
            entries[index].row = row
            entries[index].has_other_box = True


def _take_boxes(contents: Contents, entries: Sequence[ClipEntry], boxes: Clips) -> None:
    """Give a table's box to each detection that nobody has worked on, and update the bands."""
    indices = np.flatnonzero([entry.row is not None for entry in entries])
    if not len(indices):
        return
    clips = contents.clips
    rows = np.array([entries[index].row for index in indices.tolist()])
    has_other_box = np.array([entries[index].has_other_box for index in indices.tolist()])
    is_untouched = (clips.origin[rows] == ClipOrigin.SCAN) & ~np.isin(rows, contents.events.clip)
    is_moved = has_other_box & is_untouched
    for column in _BOX_COLUMNS:
        clips.put(column, rows[is_moved], boxes.array(column)[indices[is_moved]])
    for column in _AUDIO_COLUMNS:
        clips.put(column, rows[is_moved], 0)
    clips.put("origin", rows[is_untouched], ClipOrigin.TABLE)
    for index in indices[is_moved].tolist():
        entries[index].has_other_box = False
    is_the_tables = is_moved | (~has_other_box & (clips.origin[rows] == ClipOrigin.TABLE))
    for column in ("low_hz", "high_hz"):
        values = boxes.array(column)[indices]
        is_set = is_the_tables & np.isfinite(values)
        clips.put(column, rows[is_set], values[is_set])
