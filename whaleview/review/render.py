"""Everything that is drawn for a clip, as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from whaleview.audio.reading import Sound
from whaleview.base.arrays import Array, Floats, Ints
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report
from whaleview.dsp.display import Spectrogram, spectrogram
from whaleview.importing.clip_loading import model_windows
from whaleview.models.classifier import Classifier, Explanation
from whaleview.models.scorer import Frames
from whaleview.store.store import Store

TILE_COLUMNS = 120
WAVEFORM_POINTS = 500


@dataclass(frozen=True)
class DisplaySettings:
    top_hz: float
    equalised: bool = True
    contrast: float = 0.5


@dataclass(frozen=True, eq=False)
class RenderedClip:
    row: int
    sound: Sound
    picture: Spectrogram
    explanations: Sequence[tuple[Classifier, Explanation]]  # the active model's first


@dataclass(frozen=True, eq=False)
class Tile:
    picture: Spectrogram
    path: Ints
    like: Frames  # any clip's, for the frames' times and the states' meanings


def show(
    row: int, sound: Sound, models: Sequence[Classifier], look: DisplaySettings
) -> RenderedClip:
    picture = spectrogram(
        sound.samples, sound.rate_hz, min(look.top_hz, sound.rate_hz / 2), look.equalised
    )
    return RenderedClip(
        row, sound, picture, [(one, one.explain(sound.samples, sound.rate_hz)) for one in models]
    )


def tiles(
    store: Store, rows: Ints, model: Classifier, look: DisplaySettings, progress: Progress = silent
) -> dict[int, Tile]:
    """For those of the rows that can be read. A clip of another length shows its scored window."""
    found = {}
    for some, windows in model_windows(store, rows, model, Report(), progress):
        like, top_hz = model.scorer.frames(windows[0]), min(look.top_hz, model.rate_hz / 2)
        for row, window, path in zip(some.tolist(), windows, model.paths(windows), strict=True):
            picture = spectrogram(
                window, model.rate_hz, top_hz, look.equalised, TILE_COLUMNS, zoom=1
            )
            found[row] = Tile(picture, path, like)
    return found


def shades(values: Floats, levels: tuple[float, float]) -> Array:
    """8-bit positions in a colour map."""
    scaled = (values - levels[0]) * (255 / max(levels[1] - levels[0], 1e-9))
    return np.ascontiguousarray(np.clip(scaled, 0, 255), np.uint8)


def envelope(samples: Floats) -> tuple[Floats, Floats]:
    """The lowest and highest sample in each of a few hundred stretches, scaled to fill -1 to 1."""
    starts = np.arange(0, len(samples), max(1, len(samples) // WAVEFORM_POINTS))
    low, high = np.minimum.reduceat(samples, starts), np.maximum.reduceat(samples, starts)
    middle, reach = (high.max() + low.min()) / 2, (high.max() - low.min()) / 2 + 1e-20
    return (low - middle) / reach, (high - middle) / reach
