"""The small spectrograms of the grid, loaded a page at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from psygnal import Signal

from whaleview.audio.errors import RateTooLow
from whaleview.audio.reading import Sound
from whaleview.base.arrays import Floats, Ints
from whaleview.base.progress import Progress
from whaleview.base.report import Report
from whaleview.detection.model_arguments import is_for_class
from whaleview.dsp.display import Spectrogram, spectrogram
from whaleview.importing.clip_loading import load_clips
from whaleview.inspection.clip_boxes import own_box
from whaleview.inspection.model_windows import model_windows
from whaleview.inspection.short_boxes import cut_to_view
from whaleview.models.classifier import Classifier
from whaleview.models.scorer import Frames
from whaleview.review.jobs import JobScope
from whaleview.review.loaded_models import LoadedModels
from whaleview.review.options import Options
from whaleview.review.render import DisplaySettings
from whaleview.store.view import StoreView

JOB = "loading the grid"
TILE_COLUMNS = 120


@dataclass(frozen=True, eq=False)
class TilePath:
    states: Ints  # (frames,)
    states_if_call: Ints  # for a clip that counts as a call, though the model finds none
    example_frames: Frames  # of any clip, for the frames' times and the states' meanings


@dataclass(frozen=True, eq=False)
class Tile:
    picture: Spectrogram | None  # None if the audio cannot be read
    path: TilePath | None  # None then too, while blind mode hides it, and for a whole long clip


class TileLoader:
    changed = Signal()

    def __init__(
        self, store: StoreView, models: LoadedModels, options: Options, jobs: JobScope
    ) -> None:
        self._store = store
        self._models = models
        self._options = options
        self._jobs = jobs
        self._pages: Sequence[Sequence[int]] = []
        self._tiles: dict[int, Tile] = {}

    def get(self, row: int) -> Tile | None:
        """Return a clip's tile, or None if it has not been loaded yet."""
        return self._tiles.get(row)

    def failed_rows(self) -> list[int]:
        """Return the clips whose tiles are blank, because their audio cannot be read."""
        return [row for row, tile in self._tiles.items() if tile.picture is None]

    def load(self, pages: Sequence[Sequence[int]]) -> None:
        """Load these pages of rows, in this order, and forget all other tiles."""
        self._pages = pages
        wanted = {row for page in pages for row in page}
        self._tiles = {row: tile for row, tile in self._tiles.items() if row in wanted}
        if not self._jobs.is_running(JOB):
            self._load_next_page()

    def forget(self, row: int) -> None:
        if any(row in page for page in self._pages):
            self.reload()

    def reload(self) -> None:
        self._jobs.drop(JOB)
        self._tiles = {}
        self._load_next_page()
        self.changed.emit()

    def _load_next_page(self) -> None:
        for page in self._pages:
            missing = [row for row in page if row not in self._tiles]
            if missing:
                work = partial(
                    render_tiles,
                    self._store.snapshot(),
                    missing,
                    self._models.active,
                    self._options.display,
                )
                self._jobs.start(JOB, work, self._add)
                return

    def _add(self, tiles: dict[int, Tile]) -> None:
        self._tiles |= tiles
        self._load_next_page()
        self.changed.emit()


def render_tiles(
    store: StoreView,
    rows: Sequence[int],
    model: Classifier,
    display: DisplaySettings,
    progress: Progress,
) -> dict[int, Tile]:
    """Render a tile for each row. A long clip's tile shows the window that gave its score.

    A model for another class would choose a window without the call, so then it shows the clip.
    """
    tiles = dict.fromkeys(rows, Tile(None, None))
    is_models_class = is_for_class(model, store)

    def picture_of(row: int, samples: Floats, rate_hz: float, sound: Sound) -> Spectrogram:
        # A file has nothing above half its own rate, whatever it was resampled to.
        top_hz = display.top_for(own_box(store, row, model), model, min(rate_hz, sound.rate_hz))
        return spectrogram(samples, rate_hz, top_hz, display.equalised, TILE_COLUMNS, zoom=1)

    low_rate_rows: list[int] = []
    for batch in load_clips(store, np.array(rows), Report(), progress, model):
        low_rate_rows += [row for row, why in batch.failures.items() if isinstance(why, RateTooLow)]
        if not batch.sounds:
            continue
        windows = model_windows(model, batch.sounds)
        example_frames = model.scorer.frames(windows.samples[0])
        paths = zip(windows.paths(), windows.paths(threshold=0), strict=True)
        counts = windows.is_own(example_frames.times_s).sum(axis=1)
        for index, (row, sound, (states, states_if_call)) in enumerate(
            zip(batch.rows.tolist(), batch.sounds, paths, strict=True)
        ):
            length, count = windows.lengths[index], counts[index]
            samples, rate_hz = windows.samples[index, :length], float(model.rate_hz)
            path: TilePath | None = TilePath(states[:count], states_if_call[:count], example_frames)
            if not is_models_class:
                samples, rate_hz = cut_to_view(sound).samples, sound.rate_hz
                if abs(len(samples) / rate_hz - length / model.rate_hz) > example_frames.hop_s:
                    path = None
            tiles[row] = Tile(picture_of(row, samples, rate_hz, sound), path)
    for batch in load_clips(store, np.array(low_rate_rows, int), Report(), progress):
        for row, sound in zip(batch.rows.tolist(), batch.sounds, strict=True):
            picture = picture_of(row, cut_to_view(sound).samples, sound.rate_hz, sound)
            tiles[row] = Tile(picture, None)
    return tiles
