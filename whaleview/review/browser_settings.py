"""How recordings are drawn. Each class has its own settings, which are remembered."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from whaleview.base.errors import require
from whaleview.base.files import settings_folder
from whaleview.base.limits import MAX_RATE_HZ
from whaleview.review.personal_files import read_choice, write_choice

MIN_FRAME_S = 0.0005
MAX_FRAME_S = 16.0
MAX_OVERLAP = 0.98
MAX_ROWS = 8
MIN_ROW_S = 1.0
MAX_ROW_S = 86_400.0  # that can be remembered; zooming goes further
NARROWEST_HZ = 2.0
MAX_BRIGHTNESS_DB = 20.0

# A frame of 128 ms suits an up-call that is shown up to 500 Hz. Lower calls last longer, but not
# in proportion: this power gives 0.9 s for a fin whale's pulse and 16 ms for a bird.
UPCALL_FRAME_S = 0.128
UPCALL_TOP_HZ = 500.0
FRAME_POWER = 0.75
FRAMES_IN_ROW = 235
BAND_MARGIN = 1.25
USUAL_ROWS_S = (1, 2, 5, 10, 15, 30, 60, 120, 180, 300, 600)


@dataclass(frozen=True)
class BrowserSettings:
    """The defaults suit the up-call."""

    low_hz: float = 0.0
    high_hz: float = UPCALL_TOP_HZ
    is_log: bool = False
    frame_s: float = UPCALL_FRAME_S
    overlap: float = 0.9  # the share of a frame that the next one has too
    removes_noise: bool = True
    brightness_db: float = 0.0
    contrast: float = 0.5  # from 0 to 1
    row_s: float = 30.0  # the usual length of a row, to which the view can be reset
    row_count: int = 1

    def __post_init__(self) -> None:
        require(
            0 <= self.low_hz <= self.high_hz - NARROWEST_HZ <= MAX_RATE_HZ,
            f"The high frequency must be at least {NARROWEST_HZ:g} Hz above the low one.",
        )
        require(
            MIN_FRAME_S <= self.frame_s <= MAX_FRAME_S,
            f"A window lasts from {MIN_FRAME_S * 1000:g} ms to {MAX_FRAME_S:g} s.",
        )
        require(0 <= self.overlap <= MAX_OVERLAP, f"The overlap is from 0 to {MAX_OVERLAP:.0%}.")
        require(1 <= self.row_count <= MAX_ROWS, f"A page has from 1 to {MAX_ROWS} rows.")
        require(MIN_ROW_S <= self.row_s <= MAX_ROW_S, f"A row lasts from {MIN_ROW_S:g} s to a day.")
        require(
            0 <= self.contrast <= 1 and abs(self.brightness_db) <= MAX_BRIGHTNESS_DB,
            "That brightness or contrast is out of range.",
        )

    @classmethod
    def for_band(cls, low_hz: float, high_hz: float) -> "BrowserSettings":
        """Return settings that suit a call in this band."""
        top_hz = float(f"{max(high_hz * BAND_MARGIN, 2 * NARROWEST_HZ):.2g}")
        top_hz = min(top_hz, float(MAX_RATE_HZ))
        bottom_hz = float(f"{low_hz / BAND_MARGIN:.1g}") if low_hz > top_hz / 5 else 0.0
        frame_s = max(MIN_FRAME_S, UPCALL_FRAME_S * (UPCALL_TOP_HZ / top_hz) ** FRAME_POWER)
        row_s = min(USUAL_ROWS_S, key=lambda one: abs(math.log(one / frame_s / FRAMES_IN_ROW)))
        bottom_hz = min(bottom_hz, low_hz, float(math.floor(top_hz - NARROWEST_HZ)))
        return cls(bottom_hz, top_hz, frame_s=float(f"{frame_s:.3g}"), row_s=float(row_s))

    @property
    def bottom_hz(self) -> float:
        """The lowest frequency that is drawn. A logarithmic axis cannot reach 0."""
        return self.high_hz / 100 if self.is_log and self.low_hz == 0 else self.low_hz

    @cached_property
    def analysis(self) -> "BrowserSettings":
        """These settings, with the defaults for those that a picture's values do not depend on."""
        return replace(self, brightness_db=0.0, contrast=0.5, row_s=MIN_ROW_S, row_count=1)


def saved_settings() -> dict[str, BrowserSettings]:
    """Return the settings that the user has changed, by the name of their class."""
    return read_choice(_path(), dict[str, BrowserSettings]) or {}


def save_settings(by_class: dict[str, BrowserSettings]) -> None:
    write_choice(_path(), by_class)


def _path() -> Path:
    return settings_folder() / "spectrograms.json"
