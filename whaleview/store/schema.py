"""The tables of clips and of what was said about them. docs/store.md describes each column."""

from collections.abc import Mapping
from enum import IntEnum, StrEnum
from typing import ClassVar

import numpy as np

from whaleview.base.arrays import Array, Floats, Ints, Mask
from whaleview.base.labels import POSSIBLE, UNLABELLED
from whaleview.base.limits import MAX_TIME_S
from whaleview.store.columns import FREE_TEXT, SHORT_TEXT, Columns
from whaleview.store.details import decode_details
from whaleview.store.season_schema import EVERY_CHANNEL, NO_RECORDING
from whaleview.store.text import TextColumn

# The setting that names the file, in the store's own folder, of the model adapted to the store.
MODEL_SETTING = "adapted_model"
TAUGHT_SETTING = "taught_models"  # JSON, with such a file for each class
CALLS_SETTING = "calls_for_day"
SETTINGS = ("time_pattern", "time_zone", MODEL_SETTING, TAUGHT_SETTING, CALLS_SETTING)
# The hash of an event that had stopped applying when its box was moved. It fits no audio.
OTHER_AUDIO = 1


class EventKind(StrEnum):
    """What a reviewer did to a clip."""

    VERDICT = "verdict"
    REASON = "reason"
    NOTE = "note"
    BOUNDS = "bounds"
    DRAW = "draw"
    MOVE = "move"
    PLACE = "place"  # where a box was before its first move. Undoing that leaves this as it is
    DELETE = "delete"
    WITHDRAW = "withdraw"  # takes back the yes that an earlier action gave "instead", or a no
    UNDO = "undo"


class ClipOrigin(IntEnum):
    """Where a clip's span came from."""

    FILE = 0
    TABLE = 1
    SCAN = 2
    DRAWN = 3
    REPEAT = 4  # it was in a copy of a recording, and gave its events to the same clip of that


class Clips(Columns):
    """One row for each clip: a whole file, or a span of one."""

    SCHEMA: ClassVar = {
        "name": (SHORT_TEXT, ""),
        "path": (SHORT_TEXT, ""),
        "channel": (np.int16, 0),
        "any_channel": (np.int8, 0),
        "start": (np.float64, 0.0),
        "end": (np.float64, np.nan),
        "low_hz": (np.float64, np.nan),
        "high_hz": (np.float64, np.nan),
        "whole_file": (np.int8, 1),
        "recording": (np.int32, NO_RECORDING),
        "origin": (np.int8, ClipOrigin.FILE),
        "proposed": (np.int8, 0),
        "removed": (np.int8, 0),
        "deleted": (np.int8, 0),
        "hash": (np.uint64, 0),
        "channels_hash": (np.uint64, 0),
        "file_size": (np.int64, 0),
        "file_modified_ns": (np.int64, 0),
        "edge_change": (np.uint64, 0),
        "first_hash": (np.uint64, 0),
        "first_channels_hash": (np.uint64, 0),
        "original_label": (np.int8, UNLABELLED),
        "original_disputed": (np.int8, 0),
        "label": (np.int8, UNLABELLED),
        "conflict": (np.int8, 0),
        "details": (FREE_TEXT, ""),
    }
    name: TextColumn
    path: TextColumn
    channel: Ints
    any_channel: Ints  # 1 if nobody chose the channel, so that each model takes its best
    start: Floats
    end: Floats
    low_hz: Floats  # NaN if the band is unknown
    high_hz: Floats
    whole_file: Ints
    recording: Ints  # the row of the recording in which it starts, or NO_RECORDING
    origin: Ints  # each is a ClipOrigin
    proposed: Ints  # 1 if it was made as a proposal, which can be withdrawn
    removed: Ints  # 1 for an undone or deleted box, a REPEAT or an obsolete detection; computed
    deleted: Ints  # computed. A deleted detection is not removed, as it counts as a false alarm
    hash: Ints  # identifies the audio to verdicts, as `hashes_for` says; 0 until it is read
    channels_hash: Ints  # of every channel that a model may take; 0 until they are read
    file_size: Ints
    file_modified_ns: Ints
    edge_change: Ints  # not 0 while a later file that it runs on into holds other audio
    first_hash: Ints  # of the samples of `channel`, when they were first read
    first_channels_hash: Ints  # the `channels_hash` of that audio; 0 if it is unknown
    original_label: Ints
    original_disputed: Ints
    label: Ints
    conflict: Ints
    details: TextColumn

    def are_valid(self) -> bool:
        """Return whether every label, channel and span is one that a clip can have."""
        labels_exist = (self.original_label >= UNLABELLED) & (self.original_label <= POSSIBLE)
        channels_exist = (self.channel >= 0) & (self.any_channel >= 0) & (self.any_channel <= 1)
        starts_fit = (self.start >= 0) & (self.start < MAX_TIME_S)
        ends_fit = ~((self.end < self.start) | (self.end > MAX_TIME_S))  # true for NaN
        return bool(np.all(labels_exist & channels_exist & starts_fit & ends_fit))

    def are_exported(self, rows: Array | slice = slice(None)) -> Mask:
        """Return which clips have neither been removed nor deleted."""
        return np.asarray((self.removed[rows] | self.deleted[rows]) == 0)

    def details_of(self, row: int) -> dict[str, str]:
        """Return what a table or a scan said about a clip, beyond its span and label."""
        return decode_details(self.details.encoded[row])

    def details_of_rows(self, rows: Ints) -> list[Mapping[str, str]]:
        """Return `details_of` for each row. Rows with the same details share one mapping."""
        encoded = self.details.encoded[rows].tolist()
        decoded = {text: decode_details(text) for text in set(encoded)}
        return [decoded[text] for text in encoded]

    def has_changed(self, rows: Array | slice = slice(None)) -> Mask:
        """Return which clips' audio is no longer the audio that was imported."""
        return np.asarray(self.hash[rows] != self.first_hash[rows])

    def has_several_channels(self, rows: Array | slice = slice(None)) -> Mask:
        """Return which clips have no chosen channel, and are known to have or have had several."""
        channels_hashes = self.channels_hash[rows]
        first_channels_hashes = self.first_channels_hash[rows]
        has_now = (channels_hashes != 0) & (
            channels_hashes != self.hash[rows] ^ self.edge_change[rows]
        )
        had_first = (first_channels_hashes != 0) & (first_channels_hashes != self.first_hash[rows])
        return np.asarray((self.any_channel[rows] == 1) & (has_now | had_first))

    def hashes_for(self, observations: "Observations") -> Ints:
        """Return the `hash` that each observed clip has with the audio that was found.

        It is the hash of the stored channel, as in whaleview 0.1. But a verdict may rest on any
        channel that the clip allows, so once one of several has changed, it covers them all.
        It also differs while a later file that the clip runs on into has been replaced.
        """
        rows = observations.row
        found = observations.channels_hash
        first = self.first_channels_hash[rows]
        differs = (first != 0) & (found != 0) & (found != first)
        has_several = (found != observations.hash) | (first != self.first_hash[rows])
        covers_all = (self.any_channel[rows] == 1) & has_several & differs
        # `found` alone would equal `first_hash` for a file that has lost its other channels.
        return np.where(covers_all, found ^ first, observations.hash) ^ self.edge_change[rows]


class Events(Columns):
    """One row for each clip that an action touched. What a row says is never changed."""

    SCHEMA: ClassVar = {
        "action": (np.uint64, 0),
        "time": (np.float64, 0.0),
        "reviewer": (SHORT_TEXT, ""),
        "kind": (SHORT_TEXT, ""),
        "clip": (np.int64, 0),
        "hash": (np.uint64, 0),
        "replaces": (np.uint64, 0),
        "class_name": (SHORT_TEXT, ""),
        "label": (np.int8, UNLABELLED),
        "text": (FREE_TEXT, ""),
        "call_start": (np.float64, np.nan),
        "call_end": (np.float64, np.nan),
        "low_hz": (np.float64, np.nan),
        "high_hz": (np.float64, np.nan),
        "recording": (np.int32, NO_RECORDING),
        "channel": (np.int16, EVERY_CHANNEL),
        "queue": (SHORT_TEXT, ""),
        "model": (SHORT_TEXT, ""),
        "score": (np.float32, np.nan),
    }
    action: Ints
    time: Floats
    reviewer: TextColumn
    kind: TextColumn  # each is an EventKind
    clip: Ints
    hash: Ints
    replaces: Ints
    class_name: TextColumn  # that a verdict is about; empty for the store's first class
    label: Ints
    text: TextColumn
    call_start: Floats
    call_end: Floats
    low_hz: Floats
    high_hz: Floats
    recording: Ints  # of a move or a place, whose times count from its start
    channel: Ints
    queue: TextColumn
    model: TextColumn
    score: Floats

    def are_valid(self, clip_count: int, recording_count: int) -> bool:
        """Return whether every event has a real label, clip and place, in tables of these sizes."""
        clips_exist = (self.clip >= 0) & (self.clip < clip_count)
        labels_exist = (self.label >= UNLABELLED) & (self.label <= POSSIBLE)
        recordings_exist = (self.recording >= NO_RECORDING) & (self.recording < recording_count)
        places = self.take(self.kind.equals(EventKind.MOVE) | self.kind.equals(EventKind.PLACE))
        places_fit = (places.recording != NO_RECORDING) & (places.channel >= EVERY_CHANNEL)
        places_fit &= (places.call_start >= 0) & (places.call_start <= places.call_end)
        places_fit &= places.call_end < MAX_TIME_S
        return bool(np.all(clips_exist & labels_exist & recordings_exist) and places_fit.all())


class ImportedLabels(Columns):
    """One row for each clip that a table tied to a class other than the first."""

    SCHEMA: ClassVar = {
        "clip": (np.int64, 0),
        "class_name": (SHORT_TEXT, ""),
        "label": (np.int8, UNLABELLED),
        "disputed": (np.int8, 0),
    }
    clip: Ints
    class_name: TextColumn
    label: Ints
    disputed: Ints


class Observations(Columns):
    """What reading some clips' audio found. `Store.record_observations` records it."""

    SCHEMA: ClassVar = {
        "row": (np.int64, 0),
        "hash": (np.uint64, 0),
        "channels_hash": (np.uint64, 0),
        "end": (np.float64, np.nan),
        "file_size": (np.int64, 0),
        "file_modified_ns": (np.int64, 0),
    }
    row: Ints
    hash: Ints
    channels_hash: Ints
    end: Floats
    file_size: Ints
    file_modified_ns: Ints
