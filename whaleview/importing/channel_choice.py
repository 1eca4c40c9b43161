"""Choose a channel for clips that were imported without one."""

from collections.abc import Container, Mapping
from dataclasses import replace

import numpy as np

from whaleview.audio.reading import Unreadable
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report, counted, some_of
from whaleview.importing.clip_loading import clip_hash, read_for_model, spans
from whaleview.store.schema import Clips
from whaleview.store.view import StoreView


def with_chosen_channels(
    store: StoreView,
    channel_of_row: Mapping[int, int],
    report: Report,
    progress: Progress = silent,
    may_be_cuts: Container[int] = (),
) -> Clips | None:
    """Return a copy of the store's clips with these channels chosen, or None if none can be.

    A clip is identified by the audio of its stored channel. Moving to another channel would stop
    its verdicts from applying, so a clip with any history stays as it is, and the report says so.

    A row in `may_be_cuts` whose file has one channel is taken to have been cut from the named one.
    """
    if not channel_of_row:
        return None
    clips = store.for_class(store.classes.name[0]).clips.snapshot()
    rows = np.array(list(channel_of_row))
    channels = np.array(list(channel_of_row.values()))
    must_move = channels != clips.channel[rows]
    has_events = np.isin(rows, store.events.clip)
    # With one channel, such a clip could pass for the audio that was imported.
    has_changed = clips.has_changed(rows) & clips.has_several_channels(rows)
    is_refused = np.where(must_move, has_events, has_changed)
    chosen_rows = rows[~must_move & ~is_refused].tolist()
    refused_rows = rows[is_refused].tolist()

    moving = rows[must_move & ~has_events]
    for index, (row, span) in enumerate(zip(moving.tolist(), spans(store, moving), strict=True)):
        progress("Changing the channel", index / len(moving))
        try:
            before = read_for_model(span, None)
            if before.file.channels == 1 and row in may_be_cuts:
                continue
            chosen_span = replace(span, channel=channel_of_row[row], any_channel=False)
            after = read_for_model(chosen_span, None)
        except Unreadable as error:
            report.skipped.append(str(error))
            continue
        if clips.first_hash[row] not in (0, clip_hash(store, row, before)):
            refused_rows.append(row)  # its label is for audio that the file no longer holds
            continue
        clips.put("channel", row, after.channel)
        clips.put("hash", row, after.hash)
        clips.put("first_hash", row, after.hash)
        chosen_rows.append(row)

    if refused_rows:
        names = clips.name.tolist(np.array(refused_rows))
        report.notes.append(
            f"{counted(len(names), 'clip')} will still use whichever channel scores best, as"
            f" another choice would void earlier work: {some_of(names)}."
        )
    if not chosen_rows:
        return None
    chosen = np.array(chosen_rows)
    clips.put("any_channel", chosen, 0)
    clips.put("channels_hash", chosen, clips.hash[chosen])
    clips.put("first_channels_hash", chosen, clips.first_hash[chosen])
    return clips
