"""Describing what lies under the mouse."""

import numpy as np

from whaleview.dsp.filterbank import FilterBank
from whaleview.models.scorer import Frames
from whaleview.review.render import RenderedClip


def nearest_filter(bank: FilterBank, hertz: float) -> int | None:
    """Return the filter whose centre is nearest, or None outside the bank."""
    if not bank.low_hz <= hertz <= bank.high_hz:
        return None
    return int(np.abs(bank.centres_hz - hertz).argmin())


def nearest_frame(frames: Frames, time_s: float) -> int:
    return int(np.abs(frames.times_s - time_s).argmin())


def describe_filter(bank: FilterBank, index: int) -> str:
    low, centre, high = bank.corners_hz[index : index + 3]
    return f"filter {index + 1}: {low:.0f} to {high:.0f} Hz, peak at {centre:.0f} Hz"


def describe_point(clip: RenderedClip, time_s: float, hertz: float, bank: FilterBank | None) -> str:
    """Describe a point of the spectrogram. `time_s` counts from the file's start."""
    picture = clip.picture
    time_in_clip_s = time_s - clip.sound.start_s
    row_count, column_count = picture.decibels.shape
    row = int(np.clip(hertz / picture.bin_hz + 0.5, 0, row_count - 1))
    share = (time_s - clip.shown.start_s) / picture.duration_s
    column = int(np.clip(share * column_count, 0, column_count - 1))
    level_db = picture.decibels[row, column]
    parts = [f"{time_s:.2f} s", f"{hertz:.0f} Hz", f"{level_db:+.0f} dB over noise"]
    filter_index = nearest_filter(bank, hertz) if bank else None
    if filter_index is not None:
        parts.append(f"filter {filter_index + 1}")
    if clip.explanation:
        frames = clip.explanation.frames
        frame = nearest_frame(frames, time_in_clip_s)
        if abs(frames.times_s[frame] - time_in_clip_s) <= frames.frame_s / 2:
            lane = frames.lanes[0]
            parts.append(lane.state_name(lane.path[frame]))
    return ", ".join(parts)
