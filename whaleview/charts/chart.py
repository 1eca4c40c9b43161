"""What a chart is made of."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from whaleview.base.arrays import Array, Floats, Ints
from whaleview.dsp.filterbank import FilterBank

# Okabe and Ito's colours, then Tol's: all stay apart for colour-blind readers.
COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#882255"),
    *("#44aa99", "#999933", "#aa4499", "#88ccee", "#ddcc77", "#117733", "#cc6677", "#332288"),
)
BACKGROUND = "#8a9099"
DIVERGING = "diverging"
BLUE_TO_RED = ("#2166ac", "#f7f7f7", "#b2182b")


@dataclass(frozen=True, eq=False)
class Line:
    x: Array
    y: Array  # NaN breaks the line
    name: str = ""
    colour: str = COLOURS[0]
    dots: bool = False


@dataclass(frozen=True, eq=False)
class Picture:
    values: Array  # (rows from the bottom up, columns), or with a last axis of 8-bit RGB
    extent: tuple[float, float, float, float]  # left, right, bottom, top
    colours: str = "viridis"
    levels: tuple[float, float] | None = None
    scale: str = ""  # the label of the colour bar, if there is to be one

    @classmethod
    def of_cells(cls, values: Array, colours: str = "viridis", scale: str = "") -> "Picture":
        """With the cells' centres at 1, 2, 3 and so on."""
        return cls(
            values, (0.5, values.shape[1] + 0.5, 0.5, len(values) + 0.5), colours, None, scale
        )

    @property
    def range(self) -> tuple[float, float]:
        low, high = self.levels or (float(np.nanmin(self.values)), float(np.nanmax(self.values)))
        if self.colours == DIVERGING:
            high = max(abs(low), abs(high))
            low = -high
        return low, max(high, low + 1e-9)


@dataclass(frozen=True)
class Text:
    x: float
    y: float
    text: str
    colour: str = "#000000"


@dataclass(frozen=True, eq=False)
class Chart:
    title: str
    x_label: str
    y_label: str
    lines: Sequence[Line] = ()
    picture: Picture | None = None
    texts: Sequence[Text] = ()
    x_names: Sequence[str] = ()  # for the positions 1, 2, 3 and so on
    y_names: Sequence[str] = ()
    height: float = 1.0


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def rgb(code: str) -> list[int]:
    return list(bytes.fromhex(code[1:]))


def ink_on(code: str) -> str:
    """Black or white, whichever can be read on this colour."""
    return "#000000" if np.dot(rgb(code), [0.3, 0.59, 0.11]) > 125 else "#ffffff"


def state_colour(state: int, background: Sequence[int] = ()) -> str:
    return BACKGROUND if state in background else colour(state - bool(background))


def state_image(paths: Ints, background: Sequence[int] = ()) -> Array:
    """8-bit RGB, shaped like the paths with one more axis."""
    palette = [rgb(state_colour(state, background)) for state in range(int(paths.max()) + 1)]
    return np.array(palette, np.uint8)[paths]


def runs(path: Ints) -> list[tuple[int, int, int]]:
    """The first frame, the last frame and the state of each stay in a state."""
    firsts = np.flatnonzero(np.diff(path, prepend=-1))
    lasts = np.append(firsts[1:], len(path)) - 1
    return list(zip(firsts.tolist(), lasts.tolist(), path[firsts].tolist(), strict=True))


def filter_outline(bank: FilterBank) -> tuple[Floats, Floats]:
    """The gains and frequencies that trace every triangle, with NaN between."""
    corners = bank.corners_hz
    hertz = np.stack([corners[:-2], corners[1:-1], corners[2:], corners[2:]], axis=1)
    return np.tile([0, 1, 0, np.nan], bank.count), hertz.ravel()
