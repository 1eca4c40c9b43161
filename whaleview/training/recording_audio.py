"""Reading annotated recordings for training, each on the channel that its calls were marked on."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from whaleview.audio.errors import printable
from whaleview.audio.timeline import Timeline
from whaleview.base.arrays import Floats, Ints
from whaleview.base.report import Report
from whaleview.evaluation.annotated import AnnotatedRecording
from whaleview.inspection.channels import CHANNEL_RULE, channel_of_calls
from whaleview.models.scorer import FrontEnd, Recording


def read_recordings(
    recordings: Sequence[AnnotatedRecording],
    clip_channels: Ints,
    front_end: FrontEnd,
    report: Report,
) -> list[Recording]:
    """Read one track of each recording, at the front end's rate.

    One with no calls and no channel of its own is read where the others' calls are or, failing
    that, where the training clips are. `clip_channels` are those that were chosen for the clips.
    """
    timelines = [Timeline.of(recording.path) for recording in recordings]
    counts = [timeline.files[0].channels for timeline in timelines]
    channels = [
        _own_channel(recording, front_end, report) if count > 1 else None
        for recording, count in zip(recordings, counts, strict=True)
    ]
    usual = Counter(channel for channel in channels if channel is not None)
    ranked = [channel for channel, _ in (usual or Counter(clip_channels.tolist())).most_common()]
    loaded = []
    for recording, timeline, count, channel in zip(
        recordings, timelines, counts, channels, strict=True
    ):
        if channel is None:
            channel = next((one for one in ranked if one < count), 0)
        samples = _track(recording, timeline, channel, front_end.rate_hz)
        loaded.append(Recording(samples, recording.calls_s))
    return loaded


def _own_channel(recording: AnnotatedRecording, front_end: FrontEnd, report: Report) -> int | None:
    """Return the recording's chosen channel, or else that of its calls, if it has any."""
    if recording.channel is not None or not len(recording.calls_s):
        return recording.channel
    band_hz = (front_end.bank.low_hz, front_end.bank.high_hz)
    channel = channel_of_calls(recording.path, recording.calls_s, front_end.rate_hz, band_hz)
    report.notes.append(
        f"{printable(recording.path)}: no channel was chosen for its calls, so training took"
        f" channel {channel + 1}, {CHANNEL_RULE}."
    )
    return channel


def _track(recording: AnnotatedRecording, timeline: Timeline, channel: int, rate_hz: int) -> Floats:
    """Read `channel`, but around a call that was marked on another, read that one.

    The track changes channel midway between calls. Taking each channel as a recording of its own
    would teach as background the calls that both pick up, and that were marked only once.
    """
    samples = timeline.read(0, recording.duration_s, channel, rate_hz)
    if not len(recording.call_channels):
        return samples
    middles_s = recording.calls_s.mean(axis=1)
    order = np.argsort(middles_s, kind="stable")
    calls_s = recording.calls_s[order]
    channels = recording.call_channels[order]
    changes = np.maximum.accumulate((calls_s[:-1, 1] + calls_s[1:, 0]) / 2) * rate_hz
    edges = np.concatenate([[0], changes, [len(samples)]]).astype(int)
    for other in set(channels[channels >= 0].tolist()) - {channel}:
        track = timeline.read(0, recording.duration_s, other, rate_hz)
        for index in np.flatnonzero(channels == other).tolist():
            part = slice(edges[index], edges[index + 1])
            samples[part] = track[part]
    return samples
