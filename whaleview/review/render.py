"""Computing what is drawn for a clip, as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from whaleview.audio.reading import Sound, Span
from whaleview.audio.surroundings import with_surroundings
from whaleview.base.arrays import Array, Floats
from whaleview.dsp.display import Spectrogram, spectrogram, top_for_band
from whaleview.dsp.pitch import PitchTrack
from whaleview.inspection.clip_boxes import ClipBox
from whaleview.models.classifier import Classifier
from whaleview.models.explanation import Explanation

WAVEFORM_POINTS = 500
# A box that takes more than this share of its clip is drawn with a margin, to show where it ends.
FILLING_SHARE = 0.75
MARGIN_SHARE = 0.3  # of the box, on each side
MAX_MARGIN_S = 5.0


@dataclass(frozen=True)
class DisplaySettings:
    """How spectrograms are computed and coloured."""

    top_hz: float
    equalised: bool = True  # steady noise is removed
    contrast: float = 0.5  # from 0 to 1
    colour_map: str = "viridis"

    @property
    def analysis(self) -> tuple[float, bool]:
        """The settings that a spectrogram's values depend on. The others only colour it."""
        return self.top_hz, self.equalised

    def top_for(self, box: ClipBox | None, model: Classifier, rate_hz: float) -> float:
        """Return the highest frequency to show of a clip, so that its box can be seen."""
        is_usual = self.top_hz == model.band_hz[1]
        band_hz = box.band_hz if box else None
        if box and band_hz is None and is_usual:
            band_hz = box.class_band_hz
        return min(top_for_band(self.top_hz, band_hz, is_usual), rate_hz / 2)


@dataclass(frozen=True, eq=False)
class RenderedClip:
    """One clip's audio, its spectrogram, and what each model made of it."""

    row: int
    sound: Sound  # as it is scored; the models' times count from its start
    shown: Sound  # as it is drawn and played, which may be with a margin
    picture: Spectrogram  # of `shown`
    explanations: Sequence[tuple[Classifier, Explanation]]  # the active model's first
    had_choice_of_channel: bool  # the active model chose `sound.channel` among several
    top_hz: float
    box: ClipBox | None
    box_pitch: PitchTrack | None

    @property
    def explanation(self) -> Explanation | None:
        """The active model's, unless it is hidden, is on its way, or the rate is too low for it."""
        return self.explanations[0][1] if self.explanations else None


def render_clip(
    row: int,
    span: Span,
    box: ClipBox | None,
    sound: Sound,
    active: Classifier,
    display: DisplaySettings,
    explained: Sequence[Classifier],
) -> RenderedClip:
    """With no model to explain, it makes only the spectrogram, which is quick at any length."""
    top_hz = display.top_for(box, active, sound.rate_hz)
    shown = _with_margin(sound)
    return RenderedClip(
        row=row,
        sound=sound,
        shown=shown,
        picture=spectrogram(shown.samples, sound.rate_hz, top_hz, display.equalised),
        explanations=[(model, model.explain(sound)) for model in explained],
        had_choice_of_channel=span.any_channel and sound.file.channels > 1,
        top_hz=top_hz,
        box=box,
        box_pitch=box.pitch(sound, active) if box and explained else None,
    )


def _with_margin(sound: Sound) -> Sound:
    box_s = sound.box_s[1] - sound.box_s[0] if sound.box_s else 0.0
    if box_s <= FILLING_SHARE * (sound.end_s - sound.start_s):
        return sound
    return with_surroundings(sound, min(MARGIN_SHARE * box_s, MAX_MARGIN_S))


def colour_indices(values: Floats, levels: tuple[float, float]) -> Array:
    """Scale values between two levels to 8-bit positions in a colour map."""
    low, high = levels
    scaled = (values - low) * (255 / max(high - low, 1e-9))
    return np.ascontiguousarray(np.clip(scaled, 0, 255), np.uint8)


def waveform_envelope(samples: Floats, zoom: float = 1.0) -> tuple[Floats, Floats]:
    """Return the lowest and highest sample of each of many parts, scaled to -1 to 1.

    There are a few hundred parts in as much as is in view at this `zoom`.
    """
    starts = np.arange(0, len(samples), max(1, len(samples) // round(zoom * WAVEFORM_POINTS)))
    low = np.minimum.reduceat(samples, starts)
    high = np.maximum.reduceat(samples, starts)
    middle = (high.max() + low.min()) / 2
    half_range = (high.max() - low.min()) / 2 + 1e-20
    return (low - middle) / half_range, (high - middle) / half_range
