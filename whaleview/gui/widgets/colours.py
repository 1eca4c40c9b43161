"""Colour maps, and turning arrays into coloured images."""

from functools import cache

import pyqtgraph
from PySide6.QtGui import QImage

from whaleview.base.arrays import Floats
from whaleview.base.labels import CALL, NOT_CALL, POSSIBLE
from whaleview.charts.chart import BLUE_TO_RED, DIVERGING
from whaleview.dsp.display import Spectrogram
from whaleview.review.render import DisplaySettings, colour_indices

COLOUR_MAPS = ("viridis", "magma", "inferno", "cividis", "grey")
LABEL_COLOURS = {CALL: "#009e73", NOT_CALL: "#d55e00", POSSIBLE: "#e6b800"}
NO_LABEL_COLOUR = "#8a9099"


@cache
def colour_map(name: str) -> pyqtgraph.ColorMap:
    own_maps = {DIVERGING: BLUE_TO_RED, "grey": ("#ffffff", "#000000")}
    if name in own_maps:
        return pyqtgraph.ColorMap(None, own_maps[name])
    return pyqtgraph.colormap.get(name)


def heat_map_image(values: Floats, levels: tuple[float, float], map_name: str) -> QImage:
    """Colour an array whose rows run from the bottom of the image up."""
    height, width = values.shape
    pixels = colour_indices(values[::-1], levels).tobytes()
    # QImage does not keep the bytes alive, so it must have its own copy.
    image = QImage(pixels, width, height, width, QImage.Format.Format_Indexed8).copy()
    image.setColorTable(_colour_table(map_name))
    return image


def spectrogram_image(picture: Spectrogram, display: DisplaySettings) -> QImage:
    return heat_map_image(picture.decibels, picture.levels(display.contrast), display.colour_map)


@cache
def _colour_table(name: str) -> list[int]:
    return [colour.rgb() for colour in colour_map(name).getLookupTable(nPts=256, mode="qcolor")]
