"""The tables that say where and when audio was recorded, and how it was searched.

docs/store.md says what each column holds.
"""

from enum import StrEnum
from typing import ClassVar

import numpy as np

from whaleview.base.arrays import Array, Floats, Ints
from whaleview.store.columns import FREE_TEXT, SHORT_TEXT, Columns
from whaleview.store.text import TextColumn

NO_RECORDING = -1
EVERY_CHANNEL = -1
# A detector that is known to find a smaller share of calls than this cannot show an absence.
MIN_RECALL = 0.5
# Nor can a model that was taught from fewer calls than this.
MIN_TAUGHT_CALLS = 20

# What NOAA's submission files need to know about a deployment, and only the user can say.
NOAA_DETAILS = (
    "deployment_organization_code",
    "deployment_code",
    "project_name",
    "site_code",
    "deployment_latitude",
    "deployment_longitude",
    "deployment_platform_type_code",
    "deployment_water_depth_m",
    "recording_device_depth_m",
    "recording_device_code",
    "recording_device_type_code",
    "points_of_contact",
    "project_funding",
    "analysis_organization_code",
    "analysis_protocol_reference",
)


class RecordingState(StrEnum):
    """What was found when a recording's file was last looked at."""

    UNREAD = "unread"  # only its path and length are known
    READ = "read"
    DAMAGED = "damaged"  # it opens, but holds less audio than it should
    UNREADABLE = "unreadable"
    MISSING = "missing"


class DetectorKind(StrEnum):
    """What did the searching in a run."""

    MODEL = "model"
    TABLE = "table"  # another program, whose results were imported
    PERSON = "person"  # an analyst who paged through the audio
    TEACHING = "teaching"  # a model that was being taught, whose proposals come and go


class Outcome(StrEnum):
    """What came of a run's attempt to search a stretch of audio."""

    SEARCHED = "searched"
    SILENT = "silent"  # every sample has the same value
    DAMAGED = "damaged"  # it could not be decoded
    LOW_RATE = "low_rate"  # its sample rate cannot hold the band of the run's class
    NARROW_BAND = "narrow_band"  # it is empty at frequencies that the class or the model needs
    OUTDATED = "outdated"  # the file has changed since


class PagePurpose(StrEnum):
    """Why an analyst looked through a page."""

    EFFORT = "effort"  # to search the audio, as a detector does
    RECALL = "recall"  # it was the next of the random sample, and the detector was hidden


class Deployments(Columns):
    """One row for each recorder at one place. The columns of `NOAA_DETAILS` are text too."""

    SCHEMA: ClassVar = {
        "name": (SHORT_TEXT, ""),
        "zone": (SHORT_TEXT, ""),
        "day_zone": (SHORT_TEXT, ""),
        "channels": (SHORT_TEXT, ""),
        "named_by_user": (np.int8, 0),
    } | dict.fromkeys(NOAA_DETAILS, (FREE_TEXT, ""))
    name: TextColumn
    zone: TextColumn  # of the names that give none; if empty, the store's `time_zone`
    day_zone: TextColumn  # in which days are counted; if empty, `zone`
    channels: TextColumn  # to analyse, counted from 1, as in "1,3"; if empty, all
    named_by_user: Ints  # 0 if the name was made from those of its files and folders


class Recordings(Columns):
    """One row for each audio file that is to be searched. Rows move only as a scan begins."""

    SCHEMA: ClassVar = {
        "path": (SHORT_TEXT, ""),
        "duration": (np.float64, 0.0),
        "deployment": (SHORT_TEXT, ""),
        "series": (SHORT_TEXT, ""),
        "name_time": (np.float64, np.nan),
        "name_offset": (np.float64, np.nan),
        "start": (np.float64, np.nan),
        "rate_hz": (np.int32, 0),
        "channels": (np.int16, 0),
        "bit_depth": (np.int16, 0),
        "fingerprint": (np.uint64, 0),
        "file_hash": (np.uint64, 0),
        "file_size": (np.int64, 0),
        "file_modified_ns": (np.int64, 0),
        "file_changed_ns": (np.int64, 0),
        "state": (SHORT_TEXT, RecordingState.UNREAD),
        "problem": (FREE_TEXT, ""),
        "left_out": (np.int8, 0),
    }
    path: TextColumn  # only where it was last seen
    duration: Floats  # 0 if it has never been readable
    deployment: TextColumn  # empty if its name holds no time
    series: TextColumn  # the file's name, with * for its time stamp and no extension
    name_time: Floats  # the time in its name, read as if it were UTC, in Unix seconds
    name_offset: Floats  # the seconds by which that is ahead of UTC; NaN unless the name says
    start: Floats  # Unix seconds; NaN while the time or its zone is unknown
    rate_hz: Ints  # this and the next four are 0 while unknown
    channels: Ints
    bit_depth: Ints
    fingerprint: Ints  # of samples from several places; with `name_time`, it identifies the audio
    file_hash: Ints  # of all the file's bytes, when it was searched
    file_size: Ints
    file_modified_ns: Ints
    file_changed_ns: Ints  # the system's own time, which only calls for a look at the fingerprint
    state: TextColumn  # each is a RecordingState
    problem: TextColumn  # why it is damaged or unreadable
    left_out: Ints  # 1 if the user has left it out of the effort

    def timeline_starts_s(self, rows: Array | slice = slice(None)) -> Floats:
        """Return times that place one deployment's files against each other, even with no zone."""
        return np.asarray(self.name_time[rows] - np.nan_to_num(self.name_offset[rows]))


class Copies(Columns):
    """One row for each further file that holds the same audio as a recording."""

    SCHEMA: ClassVar = {
        "path": (SHORT_TEXT, ""),
        "recording": (np.int32, 0),
        "file_hash": (np.uint64, 0),
        "file_size": (np.int64, 0),
        "file_modified_ns": (np.int64, 0),
    }
    path: TextColumn
    recording: Ints
    file_hash: Ints  # 0 if it is the recording's own
    file_size: Ints  # -1 if it must be compared with the recording again
    file_modified_ns: Ints


class Runs(Columns):
    """One row for each detector, class and threshold that has been used to search."""

    SCHEMA: ClassVar = {
        "id": (np.uint64, 0),
        "kind": (SHORT_TEXT, DetectorKind.MODEL),
        "detector": (SHORT_TEXT, ""),
        "version": (SHORT_TEXT, ""),
        "program": (SHORT_TEXT, ""),
        "class_name": (SHORT_TEXT, ""),
        "threshold": (np.float64, np.nan),
        "usual_threshold": (np.float64, np.nan),
        "recall": (np.float64, np.nan),
        "taught_calls": (np.float64, np.nan),
        "gives_way": (np.int8, 0),
        "lower_is_better": (np.int8, 0),
        "rate_hz": (np.int32, 0),
        "low_hz": (np.float64, np.nan),
        "high_hz": (np.float64, np.nan),
        "time": (np.float64, np.nan),
    }
    id: Ints  # a hash of the settings, so the same run has the same id in every store
    kind: TextColumn  # each is a DetectorKind
    detector: TextColumn
    version: TextColumn  # for a model, its fingerprint
    program: TextColumn  # such as "whaleview 0.2.0"
    class_name: TextColumn
    threshold: Floats  # NaN if the run's settings are unknown
    usual_threshold: Floats
    recall: Floats  # the share of calls that it found in tests on continuous audio; NaN if untested
    taught_calls: Floats  # that a `call-hmm` model learnt from; NaN for any other detector
    gives_way: Ints  # 1 if its detections are listed under another class where that is likelier
    lower_is_better: Ints  # 1 if the detector's scores are distances
    rate_hz: Ints  # at which the detector analyses audio
    low_hz: Floats  # the band that it analyses
    high_hz: Floats
    time: Floats  # when it began, in Unix seconds


class Coverage(Columns):
    """One row for each stretch of a recording's channel that a run has tried to search."""

    SCHEMA: ClassVar = {
        "run": (np.uint64, 0),
        "recording": (np.int32, 0),
        "channel": (np.int16, EVERY_CHANNEL),
        "start": (np.float64, 0.0),
        "end": (np.float64, 0.0),
        "outcome": (SHORT_TEXT, Outcome.SEARCHED),
    }
    run: Ints  # its id
    recording: Ints
    channel: Ints  # counted from 0, or `EVERY_CHANNEL`
    start: Floats  # seconds from the recording's start
    end: Floats
    outcome: TextColumn  # each is an Outcome


class Pages(Columns):
    """One row for each stretch of a recording's channel on a page that an analyst has searched."""

    SCHEMA: ClassVar = {
        "action": (np.uint64, 0),
        "part": (np.int32, 0),
        "time": (np.float64, 0.0),
        "reviewer": (SHORT_TEXT, ""),
        "class_name": (SHORT_TEXT, ""),
        "purpose": (SHORT_TEXT, PagePurpose.EFFORT),
        "recording": (np.int32, 0),
        "channel": (np.int16, 0),
        "start": (np.float64, 0.0),
        "end": (np.float64, 0.0),
        "low_hz": (np.float64, np.nan),
        "high_hz": (np.float64, np.nan),
        "outdated": (np.int8, 0),
        "replaces": (np.uint64, 0),
    }
    action: Ints  # a random number, shared by the rows of one page
    part: Ints  # numbers those rows from 0
    time: Floats
    reviewer: TextColumn
    class_name: TextColumn
    purpose: TextColumn  # each is a PagePurpose
    recording: Ints
    channel: Ints
    start: Floats  # seconds from the recording's start
    end: Floats
    low_hz: Floats  # the frequencies that were on screen
    high_hz: Floats
    outdated: Ints  # 1 if the file has changed since
    replaces: Ints  # not 0 in a row that only withdraws the page of that action

    def are_valid(self, recording_count: int) -> bool:
        """Return whether every row is a stretch of one of the first `recording_count`."""
        recordings_exist = (self.recording >= 0) & (self.recording < recording_count)
        return bool(np.all(recordings_exist & (self.channel >= 0) & (self.start < self.end)))


class Detections(Columns):
    """One row for each clip that a run has found. A run finds a clip at most once."""

    SCHEMA: ClassVar = {
        "run": (np.uint64, 0),
        "clip": (np.int64, 0),
        "score": (np.float64, np.nan),
        "probability": (np.float64, np.nan),
    }
    run: Ints  # its id
    clip: Ints
    score: Floats
    probability: Floats
