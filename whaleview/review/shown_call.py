"""The call that is drawn on a clip: its bounds, its pitch track and its caption."""

from dataclasses import dataclass
from enum import Enum

from whaleview.dsp.pitch import PitchTrack
from whaleview.inspection.clip_boxes import ClipBox
from whaleview.review.render import RenderedClip
from whaleview.store.schema import ClipOrigin


class CallSource(Enum):
    """Who says where the call is."""

    MARKED = "a reviewer, within the clip"
    TABLE = "a table's row"
    DRAWN = "a person who drew the clip's box"
    DETECTION = "a scan"
    MODEL = "the active model's path"


TITLES = {CallSource.MARKED: "Marked", CallSource.TABLE: "Table", CallSource.DRAWN: "Box"}
SOURCES = {ClipOrigin.TABLE: CallSource.TABLE, ClipOrigin.DRAWN: CallSource.DRAWN}


@dataclass(frozen=True, eq=False)
class ShownCall:
    """Times count from the start of the clip's sound."""

    source: CallSource = CallSource.MODEL
    bounds_s: tuple[float, float] | None = None
    band_hz: tuple[float, float] | None = None  # as a person gave it
    pitch: PitchTrack | None = None

    @classmethod
    def of_box(
        cls, box: ClipBox, clip: RenderedClip, source: CallSource, pitch: PitchTrack | None
    ) -> "ShownCall":
        bounds_s = box.start_s - clip.sound.start_s, box.end_s - clip.sound.start_s
        has_own_band = source in SOURCES.values()
        return cls(source, bounds_s, box.band_hz if has_own_band else None, pitch)

    @classmethod
    def of_clip(cls, clip: RenderedClip, is_from_scan: bool) -> "ShownCall":
        """Return the call of a clip that no reviewer has marked."""
        if clip.box and (is_from_scan or clip.box.origin in SOURCES):
            source = SOURCES.get(clip.box.origin, CallSource.DETECTION)
            return cls.of_box(clip.box, clip, source, clip.box_pitch)
        if clip.explanation is None:
            return cls()
        call = clip.explanation.candidate
        bounds_s = (call.start_s, call.end_s) if call else None
        return cls(bounds_s=bounds_s, pitch=clip.explanation.pitch)

    @property
    def caption(self) -> str:
        if self.bounds_s is None:
            return ""
        start_s, end_s = self.bounds_s
        text = f"{TITLES.get(self.source, 'Call')}: {end_s - start_s:.2f} s"
        if self.band_hz:
            text += f", {_range_text(self.band_hz)}"
        if self.pitch:
            separator = "; pitch" if self.source in SOURCES.values() else ","
            text += f"{separator} {_range_text(self.pitch.ends_hz)}"
        return text


def _range_text(ends_hz: tuple[float, float]) -> str:
    return f"{ends_hz[0]:,.0f} to {ends_hz[1]:,.0f} Hz"
