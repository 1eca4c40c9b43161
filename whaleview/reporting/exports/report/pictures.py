"""Small spectrograms with axes. Only the picture is an image, so the text prints sharply."""

import io
import math

import numpy as np

from whaleview.audio.reading import Sound, Span
from whaleview.base.arrays import Floats
from whaleview.dsp.display import FRAME_SAMPLES, spectrogram
from whaleview.dsp.resampling import resample
from whaleview.inspection.channels import most_prominent_channel
from whaleview.reporting.exports.report.markup import Html, data_address, element

PICTURE_COLUMNS = 250
# The drawing's size and the edges of its plot, in its own units.
WIDTH = 300
HEIGHT = 160
LEFT = 42
RIGHT = 292
TOP = 8
BOTTOM = 130
TICK = 3
# A low call is analysed at a lower rate than others, so that its frames resolve its band.
RATE_PER_TOP_HZ = 8
LOWEST_RATE_HZ = 400


def frame_s(top_hz: float) -> float:
    """Return the longest that a frame lasts in a picture up to this frequency."""
    return FRAME_SAMPLES / _analysis_rate_hz(top_hz)


def clearest_channel(span: Span, sound: Sound, band_hz: tuple[float, float]) -> Sound:
    """Return a sound on the channel to show, if nobody chose one of several."""
    if sound.file.channels == 1 or not span.any_channel:
        return sound
    band_hz = _within_audio(band_hz, sound)
    return most_prominent_channel(span, _analysis_rate_hz(band_hz[1]), band_hz)


def spectrogram_drawing(
    sound: Sound, band_hz: tuple[float, float], name: str, call_s: Floats | None = None
) -> Html:
    """Draw a sound in a band, with a bar above it from the call's start to its end in the file."""
    low_hz, high_hz = _within_audio(band_hz, sound)
    duration_s = sound.end_s - sound.start_s

    def x_of(time_s: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * min(max(time_s / duration_s, 0), 1), 1)

    def y_of(frequency_hz: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (frequency_hz - low_hz) / (high_hz - low_hz), 1)

    picture = element(
        "image",
        href=data_address(_jpeg(sound, low_hz, high_hz), "image/jpeg"),
        x=LEFT,
        y=TOP,
        width=RIGHT - LEFT,
        height=BOTTOM - TOP,
        preserveAspectRatio="none",
    )
    times_s = _ticks(0, duration_s)
    frequencies_hz = _ticks(low_hz, high_hz)
    strokes = [f"M{x_of(time_s)} {BOTTOM}v{TICK}" for time_s in times_s]
    strokes += [f"M{LEFT} {y_of(hertz)}h-{TICK}" for hertz in frequencies_hz]
    parts = [picture, element("path", d="".join(strokes))]
    parts += [element("text", f"{one:g}", x=x_of(one), y=BOTTOM + 13) for one in times_s]
    is_kilohertz = high_hz >= 10_000
    for hertz in frequencies_hz:
        text = f"{hertz / 1000 if is_kilohertz else hertz:g}"
        parts.append(element("text", text, x=LEFT - 5, y=y_of(hertz) + 3, class_="end"))
    parts.append(element("text", "Time (s)", x=(LEFT + RIGHT) / 2, y=HEIGHT - 4))
    title = "Frequency (kHz)" if is_kilohertz else "Frequency (Hz)"
    parts.append(element("text", title, x=-(TOP + BOTTOM) / 2, y=9, transform="rotate(-90)"))
    if call_s is not None:
        first, last = (x_of(time_s - sound.start_s) for time_s in call_s.tolist())
        parts.append(element("path", d=f"M{first} {TOP - 4}H{max(last, first + 2)}", class_="call"))
    label = f"Spectrogram of {name}"
    return element("svg", *parts, viewBox=f"0 0 {WIDTH} {HEIGHT}", role="img", aria_label=label)


def _analysis_rate_hz(top_hz: float) -> int:
    return max(LOWEST_RATE_HZ, round(RATE_PER_TOP_HZ * top_hz))


def _within_audio(band_hz: tuple[float, float], sound: Sound) -> tuple[float, float]:
    """Return as much of a band as the sound's rate holds, or else all that it holds."""
    high_hz = min(band_hz[1], sound.rate_hz / 2)
    return band_hz[0] if band_hz[0] < 0.9 * high_hz else 0.0, high_hz


def _jpeg(sound: Sound, low_hz: float, high_hz: float) -> bytes:
    from matplotlib.image import imsave

    rate_hz = min(sound.rate_hz, _analysis_rate_hz(high_hz))
    samples = resample(np.nan_to_num(sound.samples, posinf=0, neginf=0), sound.rate_hz, rate_hz)
    samples = np.pad(samples, (0, max(0, 1 - len(samples))))
    picture = spectrogram(samples, rate_hz, high_hz, columns=PICTURE_COLUMNS)
    # Each row of the image takes the nearest frequency, so that the axis is exact.
    rows_hz = low_hz + (high_hz - low_hz) * (np.arange(BOTTOM - TOP) + 0.5) / (BOTTOM - TOP)
    rows = np.minimum(np.round(rows_hz / picture.bin_hz), len(picture.decibels) - 1).astype(int)
    content = io.BytesIO()
    imsave(content, picture.decibels[rows], *picture.levels(), "viridis", "jpeg", origin="lower")
    return content.getvalue()


def _ticks(low: float, high: float) -> list[float]:
    """Return up to six round numbers in a range."""
    power = 10 ** math.floor(math.log10((high - low) / 5))
    step = next(power * factor for factor in (1, 2, 5, 10) if (high - low) / (power * factor) <= 5)
    return [step * index for index in range(math.ceil(low / step), math.floor(high / step) + 1)]
