"""One clip with its paths beneath it, as in the thesis's figures 6.9 and 6.10."""

from collections.abc import Sequence
from dataclasses import replace

from whaleview.audio.reading import Sound
from whaleview.charts.chart import (
    Chart,
    Line,
    Picture,
    Text,
    filter_outline,
    ink_on,
    runs,
    state_colour,
    state_image,
)
from whaleview.dsp.display import Spectrogram, spectrogram, usual_top_hz
from whaleview.models.classifier import Classifier

BANK_SHARE = 0.06


def spectrogram_chart(title: str, picture: Spectrogram, start_s: float = 0.0) -> Chart:
    _, length_s, *band_hz = picture.extent
    image = Picture(
        picture.decibels,
        (start_s, start_s + length_s, band_hz[0], band_hz[1]),
        levels=picture.levels(),
    )
    return Chart(title, "Time (s)", "Frequency (Hz)", (), image)


def clip_charts(
    name: str, sound: Sound, models: Sequence[Classifier], negatives: bool = True
) -> list[Chart]:
    top_hz = min(usual_top_hz(models[0].rate_hz), sound.rate_hz / 2)
    picture = spectrogram(sound.samples, sound.rate_hz, top_hz)
    gains, hertz = filter_outline(models[0].scorer.front_end.bank)
    bank = Line((gains - 1) * BANK_SHARE * picture.duration_s, hertz, colour="#555555")
    charts = [replace(spectrogram_chart(name, picture), x_label="", lines=[bank])]
    for model in models:
        explanation = model.explain(sound.samples, sound.rate_hz)
        frames, times_s = explanation.frames, explanation.frames.times_s
        extent = times_s[0] - frames.hop_s / 2, times_s[-1] + frames.hop_s / 2, 0.5, 1.5
        for lane in frames.lanes[: None if negatives else 1]:
            numbers = [
                Text(
                    (times_s[first] + times_s[last]) / 2,
                    1,
                    str(state + 1),
                    ink_on(state_colour(state, lane.background)),
                )
                for first, last, state in runs(lane.path)
                if last - first + 1 >= len(lane.path) / 40
            ]
            title = f"{model.name}: {lane.name} {lane.unit}s"
            path = Picture(state_image(lane.path[None], lane.background), extent)
            charts.append(Chart(title, "", "", (), path, numbers, y_names=[""], height=0.1))
    return [*charts[:-1], replace(charts[-1], x_label="Time (s)")]
