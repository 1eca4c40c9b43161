"""The toolbar's icons, which are drawn in the colour of the theme's text."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon, QPainter, QPalette, QPixmap
from PySide6.QtSvg import QSvgRenderer

from whaleview.base.files import bundled

ICON_PX = 18
SCALES = (1, 1.25, 1.5, 2, 3)  # of the screens on which they are sharp


def themed_icon(name: str, palette: QPalette) -> QIcon:
    drawing = (bundled("resources") / "icons" / f"{name}.svg").read_bytes()
    icon = QIcon()
    for mode, group in (
        (QIcon.Mode.Normal, QPalette.ColorGroup.Active),
        (QIcon.Mode.Disabled, QPalette.ColorGroup.Disabled),
    ):
        colour = palette.color(group, QPalette.ColorRole.ButtonText)
        renderer = QSvgRenderer(drawing.replace(b"currentColor", colour.name().encode()))
        for scale in SCALES:
            pixmap = QPixmap(round(scale * ICON_PX), round(scale * ICON_PX))
            pixmap.fill(Qt.GlobalColor.transparent)
            with QPainter(pixmap) as painter:
                painter.setOpacity(colour.alphaF())
                renderer.render(painter)
            icon.addPixmap(pixmap, mode)
    return icon
