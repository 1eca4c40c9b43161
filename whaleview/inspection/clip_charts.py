"""Charts of one clip with its paths beneath it, as in the thesis's figures 6.9 and 6.10."""

from collections.abc import Sequence
from dataclasses import replace

from whaleview.audio.reading import Sound
from whaleview.charts.chart import (
    Chart,
    Heatmap,
    Line,
    TextMark,
    filter_outline,
    ink_on,
    runs,
    state_colour,
    state_image,
)
from whaleview.dsp.display import Spectrogram, spectrogram, usual_top_hz
from whaleview.models.classifier import Classifier
from whaleview.models.scorer import Frames, Lane

# The filter bank is drawn left of the spectrogram, in this share of its width.
BANK_WIDTH = 0.06
PATH_HEIGHT = 0.1
# A run of one state has room for its number if it lasts for this share of the path.
MIN_NUMBERED_RUN = 1 / 40


def spectrogram_chart(title: str, picture: Spectrogram, start_s: float = 0.0) -> Chart:
    """Chart a spectrogram, with a time axis that begins at `start_s`."""
    _, duration_s, bottom_hz, top_hz = picture.extent
    extent = (start_s, start_s + duration_s, bottom_hz, top_hz)
    heatmap = Heatmap(picture.decibels, extent, levels=picture.levels())
    return Chart(title, "Time (s)", "Frequency (Hz)", picture=heatmap)


def clip_charts(
    name: str, sound: Sound, models: Sequence[Classifier], negatives: bool = True
) -> list[Chart]:
    """Chart a clip's spectrogram with the first model's filters, and then each model's paths.

    Without `negatives`, only the positive model's path is charted.
    """
    title = f"{name}, channel {sound.channel + 1}" if sound.file.channels > 1 else name
    top_hz = min(usual_top_hz(models[0].rate_hz), sound.rate_hz / 2)
    picture = spectrogram(sound.samples, sound.rate_hz, top_hz)
    gains, frequencies_hz = filter_outline(models[0].scorer.front_end.bank)
    bank = Line((gains - 1) * BANK_WIDTH * picture.duration_s, frequencies_hz, colour="#555555")
    charts = [replace(spectrogram_chart(title, picture), x_label="", lines=[bank])]
    for model in models:
        frames = model.explain(sound.samples, sound.rate_hz).frames
        lanes = frames.lanes if negatives else frames.lanes[:1]
        charts += [_path_chart(model.name, frames, lane) for lane in lanes]
    # The charts share one time axis, which is labelled at the bottom.
    charts[-1] = replace(charts[-1], x_label="Time (s)")
    return charts


def time_range(frames: Frames) -> tuple[float, float]:
    """Return the left and right edges of an image that has a column for each frame."""
    return frames.times_s[0] - frames.hop_s / 2, frames.times_s[-1] + frames.hop_s / 2


def _path_chart(model_name: str, frames: Frames, lane: Lane) -> Chart:
    """Chart a path as a strip in its states' colours, with their numbers."""
    numbers = []
    for first, last, state in runs(lane.path):
        if last - first + 1 >= MIN_NUMBERED_RUN * len(lane.path):
            middle_s = (frames.times_s[first] + frames.times_s[last]) / 2
            text_colour = ink_on(state_colour(state, lane.background))
            numbers.append(TextMark(x=middle_s, y=1, text=str(state + 1), colour=text_colour))
    strip = Heatmap(state_image(lane.path[None], lane.background), (*time_range(frames), 0.5, 1.5))
    return Chart(
        title=f"{model_name}: {lane.name} {lane.unit}s",
        x_label="",
        y_label="",
        picture=strip,
        texts=numbers,
        y_names=[""],
        height=PATH_HEIGHT,
    )
