"""Loading the clip that the reviewer is on, and preparing the next one."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from psygnal import Signal

from whaleview.audio.reading import Sound, Span, Unreadable, read_clip
from whaleview.base.files import size_and_time
from whaleview.base.progress import Progress
from whaleview.importing.clip_loading import (
    as_unreadable,
    clip_hash,
    clip_span,
    read_for_model,
)
from whaleview.inspection.clip_boxes import ClipBox, own_box
from whaleview.models.classifier import Classifier
from whaleview.review.background_scoring import BackgroundScoring
from whaleview.review.jobs import JobScope
from whaleview.review.loaded_models import LoadedModels
from whaleview.review.options import Options
from whaleview.review.render import DisplaySettings, RenderedClip, render_clip
from whaleview.store.view import StoreView

RENDER_JOB = "rendering the clip"
PREFETCH_JOB = "rendering the next clip"
# Clips within these sizes are drawn before the next key is taken. Others load in the background.
INSTANT_FILE_BYTES = 4 * 2**20
INSTANT_SPAN_S = 10.0
INSTANT_SAMPLES = 200_000


@dataclass(frozen=True)
class RenderRequest:
    """A clip to render. Equal requests give equal results, while the audio stays the same."""

    row: int
    path: str
    channel: int | None  # None for the best
    edge_key: int
    box: ClipBox | None
    models: Sequence[Classifier]
    analysis: tuple[float, bool]
    span: Span = field(compare=False)  # its end can be NaN, which equals nothing
    display: DisplaySettings = field(compare=False)

    def models_for(self, sound: Sound) -> list[Classifier]:
        """Return the models whose rate a sound has, or none if it lacks the active model's."""
        models = [model for model in self.models if sound.rate_hz >= model.lowest_rate_hz]
        for model in models:
            model.require_scorable(self.path, sound)
        return models if self.models[0] in models else []

    def render(self, sound: Sound, explained: Sequence[Classifier]) -> RenderedClip:
        return render_clip(
            self.row, self.span, self.box, sound, self.models[0], self.display, explained
        )


class CurrentClip:
    changed = Signal()

    def __init__(
        self,
        store: StoreView,
        models: LoadedModels,
        options: Options,
        scoring: BackgroundScoring,
        jobs: JobScope,
    ) -> None:
        self._store = store
        self._models = models
        self._options = options
        self._scoring = scoring
        self._jobs = jobs
        self._row: int | None = None
        self._rendered: RenderedClip | None = None
        self._prefetched: tuple[RenderRequest, RenderedClip] | None = None

    @property
    def rendered(self) -> RenderedClip | None:
        """None if there is no clip, or if it is still loading or cannot be read."""
        return self._rendered

    def go_to(self, row: int | None) -> None:
        if row != self._row:
            self._row = row
            self.reload()

    def reload(self) -> None:
        """Show the clip as its file is now."""
        self._jobs.drop(RENDER_JOB)
        if self._row is None:
            self._show(None)
            return
        request = self._request_for(self._row)
        if self._prefetched and self._prefetched[0] == request:
            clip = self._prefetched[1]
            if size_and_time(request.path) == (clip.sound.file.size, clip.sound.file.modified_ns):
                self._show(clip)
                return
        result = _render_without_waiting(request)
        if result is None or (isinstance(result, RenderedClip) and not result.explanations):
            self._jobs.start(
                RENDER_JOB,
                partial(_render, request),
                self._show,
                on_error=lambda error: self._show(as_unreadable(request.path, "shown", error)),
            )
        self._show(result)

    def forget(self, row: int) -> None:
        """Drop whatever was rendered of a clip whose box has moved."""
        self._jobs.drop(PREFETCH_JOB)
        self._prefetched = None
        if row == self._row:
            self.reload()

    def reload_if_changed(self) -> None:
        """Reload the clip if the store has since found other audio in its file."""
        clip = self._rendered
        if (
            clip
            and clip_hash(self._store, clip.row, clip.sound) != self._store.clips.hash[clip.row]
        ):
            self.reload()

    def prefetch(self, row: int) -> None:
        """Render a clip in the background, so that moving to it takes no time."""
        request = self._request_for(row)

        def keep(clip: RenderedClip) -> None:
            self._prefetched = request, clip

        # A clip that fails is rendered again when the reviewer reaches it, and is reported then.
        self._jobs.start(PREFETCH_JOB, partial(_render, request), keep, on_error=lambda _: None)

    def _request_for(self, row: int) -> RenderRequest:
        context_s = max(model.context_s for model in self._models.all)
        span = clip_span(self._store, row, context_s)
        display = self._options.display
        return RenderRequest(
            row=row,
            path=span.path,
            channel=None if span.any_channel else span.channel,
            edge_key=span.edge_key() ^ span.around_key(context_s),
            box=own_box(self._store, row, self._models.active),
            models=self._models.compared,
            analysis=display.analysis,
            span=span,
            display=display,
        )

    def _show(self, result: RenderedClip | Unreadable | None) -> None:
        self._rendered = result if isinstance(result, RenderedClip) else None
        if isinstance(result, RenderedClip):
            self._scoring.record_rendered(result)
        elif result is not None and self._row is not None:
            self._scoring.record_failure(self._row, result)
        self.changed.emit()


def _render(request: RenderRequest, progress: Progress) -> RenderedClip:
    sound = read_for_model(request.span, None)
    if models := request.models_for(sound):
        sound = models[0].best_channel(request.span, sound)
    progress("Explaining the clip", 0.5)
    return request.render(sound, models)


def _render_without_waiting(request: RenderRequest) -> RenderedClip | Unreadable | None:
    """Return as much of the clip as can be had at once: all, only its spectrogram, or None.

    Any error becomes the clip's failure. Otherwise the last clip would stay on screen, and the next
    verdict would go to a clip that was never seen.
    """
    span = request.span
    active = request.models[0]
    try:
        if not _is_quick_to_read(span):
            return None
        sound = read_clip(span)
        models = request.models_for(sound)
        if not models:
            return request.render(sound, [])
        channels = sound.file.channels if span.any_channel else 1
        start_s, end_s = sound.box_s or (sound.start_s, sound.end_s)
        is_short = end_s - start_s <= 2 * active.card.window_s
        context_count = active.context_s * sound.rate_hz if sound.box_s else 0
        if is_short and (len(sound.samples) + context_count) * channels <= INSTANT_SAMPLES:
            sound = active.best_channel(span, sound)
            return request.render(sound, models)
        if channels > 1:  # which to draw is not known until the model has scored them
            return None
        return request.render(sound, [])
    except Exception as error:
        return as_unreadable(span.path, "shown", error)


def _is_quick_to_read(span: Span) -> bool:
    if not math.isnan(span.end_s):
        return span.end_s - span.start_s <= INSTANT_SPAN_S
    return not os.path.isfile(span.path) or os.path.getsize(span.path) <= INSTANT_FILE_BYTES
