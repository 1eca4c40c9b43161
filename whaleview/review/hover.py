"""What lies under the mouse."""

import numpy as np

from whaleview.dsp.filterbank import FilterBank
from whaleview.models.scorer import Frames
from whaleview.review.render import RenderedClip


def nearest_filter(bank: FilterBank, hertz: float) -> int | None:
    inside = bank.low_hz <= hertz <= bank.high_hz
    return int(np.abs(bank.centres_hz - hertz).argmin()) if inside else None


def nearest_frame(frames: Frames, time_s: float) -> int:
    return int(np.abs(frames.times_s - time_s).argmin())


def read_out(
    shown: RenderedClip,
    time_s: float | None,
    hertz: float,
    bank: FilterBank | None,
    is_hidden: bool,
) -> str:
    """With no time, the mouse is on the filter bank."""
    index = nearest_filter(bank, hertz) if bank else None
    if time_s is None:
        if bank is None or index is None:
            return ""
        low, centre, high = bank.corners_hz[index : index + 3]
        return f"filter {index + 1}: {low:.0f} to {high:.0f} Hz, peak at {centre:.0f} Hz"
    picture, along_s = shown.picture, time_s - shown.sound.start_s
    cell = hertz / picture.bin_hz + 0.5, along_s / picture.duration_s * picture.decibels.shape[1]
    level = picture.decibels[
        tuple(np.clip(cell, 0, np.subtract(picture.decibels.shape, 1)).astype(int))
    ]
    parts = [f"{time_s:.2f} s", f"{hertz:.0f} Hz", f"{level:+.0f} dB over noise"]
    if index is not None:
        parts.append(f"filter {index + 1}")
    if shown.explanations and not is_hidden:
        frames = shown.explanations[0][1].frames
        frame = nearest_frame(frames, along_s)
        if abs(frames.times_s[frame] - along_s) <= frames.frame_s / 2:
            parts.append(frames.lanes[0].state_name(frames.lanes[0].path[frame]))
    return ", ".join(parts)
