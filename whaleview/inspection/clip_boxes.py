"""A clip's own box, and the pitch track in it."""

import math
from dataclasses import dataclass

from whaleview.audio.reading import Sound
from whaleview.detection.model_arguments import is_for_class, other_band_hz
from whaleview.dsp.pitch import PitchTrack, pitch_track
from whaleview.inspection.short_boxes import ANY_BAND_HZ, is_short
from whaleview.models.classifier import Classifier
from whaleview.store import annotations
from whaleview.store.schema import ClipOrigin
from whaleview.store.view import StoreView

# A detection's band is that of its contour, so the contour is looked for in one this much wider.
DETECTION_BAND_MARGIN = 1.3


@dataclass(frozen=True)
class ClipBox:
    """Where a sound was said to be. Times count from its file's start."""

    start_s: float
    end_s: float
    band_hz: tuple[float, float] | None
    origin: ClipOrigin
    class_band_hz: tuple[float, float] | None  # only if the model's is another class's

    def pitch(self, sound: Sound, model: Classifier) -> PitchTrack | None:
        """Track the call in the box's band, or else its class's. Times count from the sound's."""
        is_detection = self.origin == ClipOrigin.SCAN
        low_hz, high_hz = self.band_hz or self.class_band_hz or model.band_hz
        if is_detection and model.band_hz[0] <= low_hz and high_hz <= model.band_hz[1]:
            low_hz, high_hz = model.band_hz
        elif is_detection:
            low_hz /= DETECTION_BAND_MARGIN
            high_hz *= DETECTION_BAND_MARGIN
        return pitch_track(
            sound.samples,
            sound.rate_hz,
            self.start_s - sound.start_s,
            self.end_s - sound.start_s,
            low_hz,
            high_hz,
            is_estimate=is_detection,
        )


def own_box(store: StoreView, row: int, model: Classifier) -> ClipBox | None:
    """Return the box that a scan, a table or a person gave a clip. A whole file has none."""
    clips = store.clips
    origin = ClipOrigin(clips.origin[row])
    start_s = float(clips.start[row])
    end_s = float(clips.end[row])
    if clips.whole_file[row] or origin == ClipOrigin.FILE or not end_s >= start_s:
        return None
    band_hz = float(clips.low_hz[row]), float(clips.high_hz[row])
    # A scan gives its model's whole band to a call in which it found no pitch track.
    is_unknown = math.isnan(sum(band_hz)) or (
        origin == ClipOrigin.SCAN and band_hz == model.band_hz
    )
    class_band_hz = other_band_hz(model, store)
    if class_band_hz is None and is_short(start_s, end_s) and not is_for_class(model, store):
        class_band_hz = ANY_BAND_HZ
    return ClipBox(start_s, end_s, None if is_unknown else band_hz, origin, class_band_hz)


def marked_box(
    store: StoreView, row: int, own: ClipBox | None, model: Classifier
) -> ClipBox | None:
    """Return the bounds that a reviewer marked on a clip, in the band that a person gave it."""
    start_s, end_s = annotations.call_bounds_s(store, [row])[0].tolist()
    if math.isnan(start_s + end_s):
        return None
    band_hz = own.band_hz if own and own.origin != ClipOrigin.SCAN else None
    return ClipBox(start_s, end_s, band_hz, ClipOrigin.DRAWN, other_band_hz(model, store))
