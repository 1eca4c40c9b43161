"""Put the spans that tables give into a store, so that one sound stays one clip."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np

from whaleview.base.arrays import Array, Ints, Mask
from whaleview.base.labels import UNLABELLED
from whaleview.importing.entries import Entries, update_clips
from whaleview.store.box_places import at_first_places, moved_rows
from whaleview.store.contents import Contents
from whaleview.store.naming import add_clips
from whaleview.store.sameness import NAME_TIME_ERROR_S, NO_MATCH, match_sounds
from whaleview.store.schema import ClipOrigin, Clips
from whaleview.store.season_schema import NO_RECORDING, Recordings
from whaleview.tables.table import NO_CHANNEL

# Two spans are the same if their times agree to this many decimals of a second.
SPAN_DECIMALS = 3
# Tables whose boxes start and end in different periods of this length mark different sounds.
PERIOD_S = 600
PERIOD_BITS = 26
_BOX_COLUMNS = ("path", "recording", "start", "end")
_AUDIO_COLUMNS = (
    *("hash", "first_hash", "channels_hash", "first_channels_hash"),
    *("file_size", "file_modified_ns", "edge_change"),
)


def attach_spans(contents: Contents, tables: Sequence[tuple[Clips, Entries]]) -> Entries:
    """Attach each table's boxes to the clips that are the same sounds, and add the others.

    Returns all the entries, each with its clip. Two rows of one table never get the same clip.
    """
    attached = []
    for batch in _batches(tables, contents.recordings):
        boxes = Clips.concatenate([boxes for boxes, _ in batch])
        entries = Entries.concatenate([entries for _, entries in batch])
        is_drawn = entries.detector.equals("")
        first_places = at_first_places(contents)
        rows = _same_spans(first_places, boxes)
        rows[~is_drawn & _have_left(contents, boxes, rows)] = NO_MATCH
        sounds = _same_sounds(contents, boxes, rows)
        edited = _edited_sounds(contents, first_places, boxes, rows, sounds)
        sounds = np.where(is_drawn, np.maximum(sounds, edited), sounds)
        has_other_box = sounds != NO_MATCH
        rows = np.maximum(rows, sounds)
        has_other_box &= ~_take_boxes(contents, boxes, rows, has_other_box, is_drawn)
        is_new = rows == NO_MATCH
        rows[is_new] = len(contents.clips) + np.arange(np.count_nonzero(is_new))
        entries = entries.with_columns(
            clip=rows,
            is_new=is_new,
            has_other_box=has_other_box,
            channel=np.where(boxes.any_channel, NO_CHANNEL, boxes.channel),
        )
        add_clips(contents.clips, boxes if is_new.all() else boxes.take(is_new))
        update_clips(contents, entries)
        attached.append(entries)
    return Entries.concatenate(attached)


def _batches(
    tables: Sequence[tuple[Clips, Entries]], recordings: Recordings
) -> list[list[tuple[Clips, Entries]]]:
    """Join the tables that cannot mark the same sound, since each batch looks at every clip."""
    if len(tables) == 1:
        return [list(tables)]
    # The items that are appended are those that `NO_RECORDING` picks.
    is_placed = np.isfinite(recordings.name_time)
    own_places = len(recordings) + np.arange(len(recordings))
    places = np.append(np.where(is_placed, recordings.deployment.ranks(), own_places), -1)
    file_starts_s = np.append(np.nan_to_num(recordings.timeline_starts_s()), 0)
    batches: list[list[tuple[Clips, Entries]]] = []
    batch_of_period: dict[Hashable, int] = {}
    for table in tables:
        boxes = table[0]
        edges_s = np.stack([boxes.start - NAME_TIME_ERROR_S, boxes.end + NAME_TIME_ERROR_S])
        numbers = ((file_starts_s[boxes.recording] + edges_s) // PERIOD_S).astype(np.int64)
        is_loose = boxes.recording == NO_RECORDING
        periods = np.unique(((places[boxes.recording] << PERIOD_BITS) + numbers)[:, ~is_loose])
        keys = [*periods.tolist(), *boxes.path.factorize(is_loose)[0]]
        batch = 1 + max((batch_of_period.get(key, -1) for key in keys), default=-1)
        batch_of_period |= dict.fromkeys(keys, batch)
        if batch == len(batches):
            batches.append([])
        batches[batch].append(table)
    return batches


def _same_spans(clips: Clips, boxes: Clips) -> Ints:
    """Return the clip that has each box's very span, as when a table is read again, or `NO_MATCH`.

    Two different chosen channels of a span are different clips, and so are two separate bands. A
    deleted clip is found too, so that it stays deleted.
    """
    found = np.full(len(boxes), NO_MATCH)
    is_near = (clips.whole_file == 0) & ((clips.removed == 0) | (clips.deleted == 1))
    rows = np.flatnonzero(is_near & np.isin(clips.recording, boxes.recording))
    if not len(rows):
        return found

    def both(name: str) -> Array:
        return np.append(clips.array(name)[rows], boxes.array(name))

    channels = np.where(both("any_channel"), -1, both("channel"))
    lows_hz = np.nan_to_num(both("low_hz"), nan=-np.inf)
    highs_hz = np.nan_to_num(both("high_hz"), nan=np.inf)
    files = both("recording")
    if (is_loose := files == NO_RECORDING).any():
        files[is_loose] -= np.unique(both("path")[is_loose], return_inverse=True)[1]
    spans = _ranks(files, *(both(name).round(SPAN_DECIMALS) for name in ("start", "end")))
    places = _ranks(spans, channels, lows_hz, highs_hz)
    # Equal boxes are paired in order: the table's first with the store's first, and so on.
    our_keys, their_keys = (
        part * len(places) + _repeats(part) for part in np.split(places, [len(rows)])
    )
    _, taken, matched = np.intersect1d(our_keys, their_keys, return_indices=True)
    found[matched] = rows[taken]

    waiting = len(rows) + np.delete(np.arange(len(boxes)), matched)
    untaken = np.delete(np.arange(len(rows)), taken)
    free = defaultdict(list)  # for each span, the clips that no entry has taken yet
    for clip in untaken[np.isin(spans[untaken], spans[waiting])].tolist():
        free[spans[clip]].append(clip)
    for needs_same_channel in (True, False):
        for box in waiting[np.isin(spans[waiting], spans[untaken])].tolist():
            for clip in free[spans[box]] if found[box - len(rows)] == NO_MATCH else ():
                is_unchosen = not needs_same_channel and -1 in (channels[box], channels[clip])
                shares_band = lows_hz[box] <= highs_hz[clip] and lows_hz[clip] <= highs_hz[box]
                if shares_band and (is_unchosen or channels[box] == channels[clip]):
                    found[box - len(rows)] = rows[clip]
                    free[spans[box]].remove(clip)
                    break
    return found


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


def _same_sounds(contents: Contents, boxes: Clips, taken: Ints) -> Ints:
    """For each box that has not taken a clip, return one with another box around its sound."""
    found = np.full(len(boxes), NO_MATCH)
    is_open = (taken == NO_MATCH) & (boxes.recording != NO_RECORDING)
    is_free = contents.clips.whole_file == 0
    if is_open.any() and is_free.any():
        is_free[taken[taken != NO_MATCH]] = False
        found[is_open] = match_sounds(contents, boxes.take(is_open), is_free)
    return found


def _have_left(contents: Contents, boxes: Clips, rows: Ints) -> Mask:
    """Return which boxes' clips have been moved to another sound. A detection cannot follow."""
    has_left = np.isin(rows, moved_rows(contents.events))
    if has_left.any():
        now = Contents(clips=contents.clips.take(rows[has_left]), recordings=contents.recordings)
        now.clips.put("removed", slice(None), 0)
        has_left[has_left] = match_sounds(now, boxes.take(has_left)) == NO_MATCH
    return has_left


def _edited_sounds(
    contents: Contents, first_places: Clips, boxes: Clips, spans: Ints, sounds: Ints
) -> Ints:
    """For each box with no clip, return one that it had attached to, and is deleted or moved now.

    Such a clip has a table's label, but a box of its own.
    """
    found = np.full(len(boxes), NO_MATCH)
    clips = contents.clips
    rows = np.union1d(np.flatnonzero(clips.deleted), moved_rows(contents.events))
    is_labelled = clips.original_label[rows] != UNLABELLED
    is_labelled |= np.isin(rows, contents.imported_labels.clip)
    rows = rows[is_labelled & (clips.origin[rows] != ClipOrigin.TABLE)]
    rows = np.setdiff1d(rows, np.append(spans, sounds))
    waiting = np.flatnonzero((spans == NO_MATCH) & (sounds == NO_MATCH))
    if len(rows) and len(waiting):
        earlier = first_places.take(rows)
        earlier.put("removed", slice(None), 0)
        scratch = Contents(clips=earlier, recordings=contents.recordings)
        found[waiting] = np.append(rows, NO_MATCH)[match_sounds(scratch, boxes.take(waiting))]
    return found


def _take_boxes(
    contents: Contents, boxes: Clips, matches: Ints, is_other_box: Mask, is_drawn: Mask
) -> Mask:
    """Give a person's box to each detection that nobody has worked on, and update the bands.

    Returns which boxes have taken the place of their clips'.
    """
    has_moved = np.zeros(len(boxes), bool)
    indices = np.flatnonzero(matches != NO_MATCH)
    if not len(indices):
        return has_moved
    clips = contents.clips
    rows = matches[indices]
    has_other_box = is_other_box[indices]
    is_untouched = (clips.origin[rows] == ClipOrigin.SCAN) & ~np.isin(rows, contents.events.clip)
    is_untouched &= is_drawn[indices]
    is_moved = has_other_box & is_untouched
    for column in _BOX_COLUMNS:
        clips.put(column, rows[is_moved], boxes.array(column)[indices[is_moved]])
    for column in _AUDIO_COLUMNS:
        clips.put(column, rows[is_moved], 0)
    clips.put("origin", rows[is_untouched], ClipOrigin.TABLE)
    is_the_tables = is_moved | (~has_other_box & (clips.origin[rows] == ClipOrigin.TABLE))
    for column in ("low_hz", "high_hz"):
        values = boxes.array(column)[indices]
        is_set = is_the_tables & np.isfinite(values)
        clips.put(column, rows[is_set], values[is_set])
    has_moved[indices] = is_moved
    return has_moved
