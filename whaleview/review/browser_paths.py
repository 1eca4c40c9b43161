"""What the active model makes of the browser's page, and of its selection."""

from collections.abc import Mapping
from dataclasses import dataclass

from psygnal import Signal

from whaleview.base.progress import Progress
from whaleview.dsp.pitch import PitchTrack
from whaleview.inspection.path_along import (
    MAX_WINDOWS,
    PathAlong,
    SpanScore,
    path_along,
    pitch_of_span,
    score_span,
)
from whaleview.inspection.site_audio import SiteAudio
from whaleview.models.classifier import Classifier
from whaleview.review.box_place import BoxPlace
from whaleview.review.browser import Browser
from whaleview.review.browser_pages import BrowserPages
from whaleview.review.jobs import JobScope
from whaleview.review.loaded_models import LoadedModels
from whaleview.review.options import Options
from whaleview.review.pages import Page
from whaleview.review.result_cache import ResultCache

MAX_SCORED_WINDOWS = 60
MIN_TRACKED_WINDOW_PX = 80  # in a narrower window, no call is wide enough to show its pitch track


@dataclass(frozen=True)
class _PathRequest:
    audio: SiteAudio
    model: Classifier
    channels: tuple[int, ...]
    start_s: float
    end_s: float
    has_pitch: bool


@dataclass(frozen=True)
class _SelectionRequest:
    audio: SiteAudio
    model: Classifier | None  # None if it cannot score this audio
    place: BoxPlace


@dataclass(frozen=True, eq=False)
class SelectionFindings:
    scored: SpanScore | None = None
    pitch: PitchTrack | None = None


class BrowserPaths:
    """It gives nothing in blind mode, or while the browser hides the detector."""

    changed = Signal()

    def __init__(
        self,
        browser: Browser,
        pages: BrowserPages,
        models: LoadedModels,
        options: Options,
        jobs: JobScope,
    ) -> None:
        self._browser = browser
        self._pages = pages
        self._models = models
        self._options = options
        self._paths = ResultCache(jobs, "decoding a page", _decode)
        self._selections = ResultCache(jobs, "scoring the selection", _examine)
        self._paths.arrived.connect(self._follow_paths)
        browser.moved.connect(self._stop_decoding_elsewhere)
        self._selections.arrived.connect(lambda _: self.changed.emit())

    @property
    def why_no_path(self) -> str:
        """Why the page will have no path, or "" if it will have one."""
        if self._is_hidden:
            return "The model's path is hidden"
        if self._has_low_rate:
            return f"The sample rate is too low for {self._models.active.name}"
        if self._pages.page.span_s > MAX_WINDOWS * self._models.active.card.window_s:
            return "Zoom in to see the model's path"
        return ""

    @property
    def paths(self) -> Mapping[int, PathAlong]:
        """By channel. Until the page's own are ready, they may be those of a page that overlaps."""
        if self.why_no_path:
            return {}
        request = self._request(self._pages.page)
        if own := self._paths.get(request):
            return own[1]
        for made_for, paths in self._paths.latest:
            is_alike = made_for.audio == request.audio and made_for.model is request.model
            if is_alike and _overlap(made_for, request):
                return paths
        return {}

    def findings(self, place: BoxPlace) -> SelectionFindings:
        """Return a selection's score, path and pitch. If they are not ready, they are started."""
        model = self._models.active
        is_too_long = place.end_s - place.start_s > MAX_SCORED_WINDOWS * model.card.window_s
        if self._is_hidden or is_too_long:
            return SelectionFindings()
        request = _SelectionRequest(
            self._pages.page.audio, None if self._has_low_rate else model, place
        )
        self._selections.want([request])
        return self._selections.get(request) or SelectionFindings()

    def load(self) -> None:
        """Decode this page and then the one ahead. Call this once the page has been painted."""
        pages = [self._pages.page, self._pages.page_ahead]
        is_wanted = self._browser.is_shown and not self.why_no_path
        self._paths.want([self._request(page) for page in pages if page and is_wanted], True)

    def reload(self) -> None:
        self._paths.clear()
        self._selections.clear()

    @property
    def _is_hidden(self) -> bool:
        return self._options.values.is_blind or self._browser.hides_detector

    @property
    def _has_low_rate(self) -> bool:
        return self._pages.page.audio.highest_rate_hz < self._models.active.lowest_rate_hz

    def _request(self, page: Page) -> _PathRequest:
        model = self._models.active
        has_pitch = model.card.window_s / page.pixel_s >= MIN_TRACKED_WINDOW_PX
        return _PathRequest(page.audio, model, page.channels, page.start_s, page.end_s, has_pitch)

    def _stop_decoding_elsewhere(self) -> None:
        """The new page's picture must not wait for a path that nobody will see."""
        self._paths.keep_only([self._request(self._pages.page)])

    def _follow_paths(self, request: _PathRequest) -> None:
        if _overlap(request, self._request(self._pages.page)):
            self.changed.emit()


def _overlap(first: _PathRequest, second: _PathRequest) -> bool:
    return min(first.end_s, second.end_s) - max(first.start_s, second.start_s) > 1e-3


def _decode(request: _PathRequest, progress: Progress) -> tuple[_PathRequest, dict[int, PathAlong]]:
    paths = {}
    for channel in request.channels:
        span = request.audio, channel, request.start_s, request.end_s
        path = path_along(*span, request.model, progress, request.has_pitch)
        if path:
            paths[channel] = path
    return request, paths


def _examine(request: _SelectionRequest, _: Progress) -> SelectionFindings:
    place = request.place
    span = request.audio, place.channel, place.start_s, place.end_s
    scored = score_span(*span, request.model) if request.model else None
    return SelectionFindings(scored, pitch_of_span(*span, (place.low_hz, place.high_hz)))
