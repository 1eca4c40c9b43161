"""The minute of recording around the current clip, which Review shows under it."""

from dataclasses import replace

import numpy as np
from psygnal import Signal

from whaleview.base.errors import WhaleviewError
from whaleview.inspection.short_boxes import short_box_s, view_s
from whaleview.inspection.site_audio import SiteAudio
from whaleview.review.box_place import BoxPlace
from whaleview.review.browser import Browser
from whaleview.review.browser_settings import BAND_MARGIN, MIN_ROW_S, BrowserSettings
from whaleview.review.jobs import JobScope
from whaleview.review.options import Options
from whaleview.review.pages import Page, PagePicture, picture_from_audio
from whaleview.review.render import RenderedClip
from whaleview.review.result_cache import ResultCache
from whaleview.store.season_schema import NO_RECORDING
from whaleview.store.view import StoreView

USUAL_SPAN_S = 60.0
# In a minute, a short box would be a pixel or two wide.
SHORT_BOX_SPAN_S = 5.0
MAX_SPAN_S = 1620.0  # for more, there is the Recordings workspace


class ClipContext:
    """It stays as wide as the reviewer has made it, and is centred on each new clip."""

    changed = Signal()

    def __init__(
        self, store: StoreView, browser: Browser, options: Options, jobs: JobScope
    ) -> None:
        self._store = store
        self._browser = browser
        self._options = options
        self._pictures = ResultCache(jobs, "drawing the context", picture_from_audio)
        self._audio_of_site: dict[str, SiteAudio] = {}
        self._audio: SiteAudio | None = None
        self._clip: RenderedClip | None = None
        self._clip_place: BoxPlace | None = None
        self._middle_s = 0.0
        self._chosen_span_s: float | None = None
        self._width_px = 600
        self._pictures.arrived.connect(lambda _: self.changed.emit())

    @property
    def page(self) -> Page | None:
        """None unless the current clip is part of a longer file."""
        if self._audio is None or self._clip_place is None:
            return None
        settings = self._browser.settings
        # View > Frequency range is Review's, and raises the context's top too.
        top_hz = self._options.display.top_hz
        if self._clip and self._clip.box and self._clip.box.band_hz is None:
            top_hz = max(top_hz, self._clip.top_hz)
        top_hz = min(top_hz, self._audio.highest_rate_hz / 2)
        if top_hz > 2 * settings.high_hz:
            settings = BrowserSettings.for_band(0.0, top_hz / BAND_MARGIN)
        band_hz = self._clip.box.band_hz if self._clip and self._clip.box else None
        if band_hz and not _is_legible(band_hz, settings):
            settings = BrowserSettings.for_band(*band_hz)
        settings = replace(
            settings,
            row_count=1,
            removes_noise=self._options.display.equalised,
            contrast=self._options.display.contrast,
        )
        span_s = min(self._span_s, self._audio.timeline.duration_s)
        start_s = self._audio.timeline.start_around(self._middle_s, span_s / 2, span_s)
        channels = (self._clip_place.channel,)
        return Page(self._audio, start_s, span_s, channels, settings, self._width_px)

    @property
    def picture(self) -> PagePicture | None:
        page = self.page
        return self._pictures.get(page.as_one_row) if page else None

    @property
    def row(self) -> int:
        """The clip that `page` is around."""
        return self._clip.row if self._clip else 0

    @property
    def clip_place(self) -> BoxPlace | None:
        """The span of the clip that is drawn above, over all the context's frequencies."""
        return self._clip_place

    def follow(self, clip: RenderedClip | None) -> None:
        """Centre on a clip, unless it is the one that the context is already about."""
        audio, file_start_s = (None, 0.0) if clip is None else self._audio_around(clip)
        self._clip = clip
        place = None
        if clip and audio:
            sound = clip.sound
            first_s, last_s = view_s(sound)
            span_s = file_start_s + first_s, file_start_s + last_s
            place = BoxPlace(sound.channel, *span_s, 0.0, sound.rate_hz / 2)
        if (audio, place) != (self._audio, self._clip_place):
            self._audio = audio
            self._clip_place = place
            self._middle_s = (place.start_s + place.end_s) / 2 if place else 0.0
        self.changed.emit()

    def load(self, width_px: int) -> None:
        """Have the picture computed. Call this once the clip itself has been painted."""
        self._width_px = width_px
        page = self.page
        self._pictures.want([page.as_one_row] if page else [], self._span_s > 4 * USUAL_SPAN_S)
        if self.picture:
            self.changed.emit()

    def scroll(self, by_s: float) -> None:
        page = self._require_page()
        self._middle_s = page.start_s + page.span_s / 2 + by_s
        self.changed.emit()

    def zoom(self, factor: float) -> None:
        span_s = self._require_page().span_s * factor
        self._chosen_span_s = min(max(span_s, 4 * MIN_ROW_S), MAX_SPAN_S)
        self.changed.emit()

    def follow_store(self) -> None:
        """Place the clip again if its site's recordings have moved along the timeline."""
        kept = self._audio_of_site.items()
        if not all(self._browser.timelines.of(site).equals(one.timeline) for site, one in kept):
            self.reload()
            self.follow(self._clip)

    def reload(self) -> None:
        """Forget what was read, because the recordings may have changed."""
        self._audio_of_site = {}
        self._pictures.clear()

    @property
    def _span_s(self) -> float:
        is_short = self._clip and short_box_s(self._clip.sound)
        return self._chosen_span_s or (SHORT_BOX_SPAN_S if is_short else USUAL_SPAN_S)

    def _require_page(self) -> Page:
        page = self.page
        if page is None:
            raise WhaleviewError("This clip is a file of its own, with no recording around it.")
        return page

    def _audio_around(self, clip: RenderedClip) -> tuple[SiteAudio | None, float]:
        """Return the clip's timeline, and the time on it at which the clip's file starts."""
        store = self._store
        recording = int(store.clips.recording[clip.row])
        if recording == NO_RECORDING:
            if store.clips.whole_file[clip.row]:
                return None, 0.0
            path = store.audio_path(store.clips.path[clip.row])
            if self._audio and self._audio.path_of(int(self._audio.timeline.rows[0])) == path:
                return self._audio, 0.0
            return SiteAudio.of_file(path, clip.sound.file), 0.0
        site = store.recordings.deployment[recording]
        if site not in self._audio_of_site:
            self._audio_of_site[site] = SiteAudio.of(store, self._browser.timelines.of(site))
        audio = self._audio_of_site[site]
        return audio, float(audio.timeline.start_of(np.array([recording]))[0])


def _is_legible(band_hz: tuple[float, float], settings: BrowserSettings) -> bool:
    """Return whether a band is neither above the range nor squeezed into its lowest tenth."""
    return band_hz[0] < settings.high_hz < 10 * band_hz[1] and band_hz[1] > settings.low_hz
