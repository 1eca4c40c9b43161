"""Charts of one clip with its paths beneath it, as in the thesis's figures 6.9 and 6.10."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from whaleview.audio.reading import Sound
from whaleview.charts.chart import (
    Chart,
    Heatmap,
    Line,
    TextMark,
    filter_line,
    ink_on,
    runs,
)
from whaleview.dsp.display import LEVEL_UNIT, Spectrogram, spectrogram, top_for_band
from whaleview.dsp.pitch import PitchTrack
from whaleview.inspection.clip_boxes import ClipBox
from whaleview.inspection.short_boxes import view_s
from whaleview.inspection.state_colours import state_codes, state_palette
from whaleview.models.classifier import Classifier
from whaleview.models.scorer import Frames, Lane

PATH_HEIGHT = 0.1
# A run of one state has room for its number if it lasts for this share of the path.
MIN_NUMBERED_RUN = 1 / 40


def spectrogram_chart(title: str, picture: Spectrogram, start_s: float = 0.0) -> Chart:
    """Chart a spectrogram, with a time axis that begins at `start_s`."""
    _, duration_s, bottom_hz, top_hz = picture.extent
    extent = (start_s, start_s + duration_s, bottom_hz, top_hz)
    heatmap = Heatmap(picture.decibels, extent, levels=picture.levels(), scale=LEVEL_UNIT)
    return Chart(title, "Time (s)", "Frequency (Hz)", picture=heatmap)


def clip_charts(
    name: str,
    sound: Sound,
    models: Sequence[Classifier],
    negatives: bool = True,
    box: ClipBox | None = None,
) -> list[Chart]:
    """Chart a clip's spectrogram with the first model's filters and pitch track, then the paths.

    The track is the one in the `box`, if there is one. Without `negatives`, only each positive
    model's path is charted.
    """
    title = f"{name}, channel {sound.channel + 1}" if sound.file.channels > 1 else name
    top_hz = top_for_band(models[0].band_hz[1], (box.band_hz or box.class_band_hz) if box else None)
    top_hz = min(top_hz, sound.rate_hz / 2)
    explanations = [model.explain(sound) for model in models]
    times_s = [sound.start_s + time_s for one in explanations for time_s in one.window_s]
    times_s += view_s(sound)
    shown = sound.between(min(times_s), max(times_s))
    start_s = shown.start_s - sound.start_s
    picture = spectrogram(shown.samples, sound.rate_hz, top_hz)
    bank = filter_line(models[0].scorer.front_end.bank, picture.duration_s, "#555555")
    bank = replace(bank, x=bank.x + start_s)
    track = box.pitch(sound, models[0]) if box else explanations[0].pitch
    dots = _pitch_dots(track, explanations[0].frames) if track else []
    chart = spectrogram_chart(title, picture, start_s)
    charts = [replace(chart, x_label="", lines=[bank, *dots])]
    for model, explanation in zip(models, explanations, strict=True):
        frames = explanation.frames
        lanes = frames.lanes if negatives else frames.lanes[:1]
        charts += [_path_chart(model.name, frames, lane) for lane in lanes]
    # The charts share one time axis, which is labelled at the bottom.
    charts[-1] = replace(charts[-1], x_label="Time (s)")
    return charts


def time_range(frames: Frames) -> tuple[float, float]:
    """Return the left and right edges of an image that has a column for each frame."""
    return frames.times_s[0] - frames.hop_s / 2, frames.times_s[-1] + frames.hop_s / 2


def _pitch_dots(track: PitchTrack, frames: Frames) -> list[Line]:
    """Mark the track in each frame that it crosses, in the colour of that frame's state."""
    lane = frames.lanes[0]
    hertz = track.at(frames.times_s)
    codes = state_codes(lane)
    return [
        Line(frames.times_s, np.where(lane.path == state, hertz, np.nan), "", codes[state], True)
        for state in np.unique(lane.path[np.isfinite(hertz)]).tolist()
    ]


def _path_chart(model_name: str, frames: Frames, lane: Lane) -> Chart:
    """Chart a path as a strip in its states' colours, with their numbers."""
    codes = state_codes(lane)
    numbers = []
    for first, last, state in runs(lane.path):
        if last - first + 1 >= MIN_NUMBERED_RUN * len(lane.path):
            middle_s = (frames.times_s[first] + frames.times_s[last]) / 2
            text_colour = ink_on(codes[state])
            numbers.append(TextMark(x=middle_s, y=1, text=str(state + 1), colour=text_colour))
    strip = Heatmap(state_palette(lane)[lane.path[None]], (*time_range(frames), 0.5, 1.5))
    return Chart(
        title=f"{model_name}: {lane.name} {lane.unit}s",
        x_label="",
        y_label="",
        picture=strip,
        texts=numbers,
        y_names=[""],
        height=PATH_HEIGHT,
    )
