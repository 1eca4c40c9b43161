"""The icon in the formats that installers and launchers need.

`python -m whaleview.gui.icon_files OUT` writes an .ico, an .icns or a .png, by OUT's suffix.
"""

from pathlib import Path

import click
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

from whaleview.base.errors import WhaleviewError, require
from whaleview.base.files import bundled

# In pixels, largest first. Each is drawn from the SVG, which is sharper than shrinking the largest.
SIZES = {
    ".ico": (256, 64, 48, 40, 32, 24, 20, 16),
    ".icns": (1024, 512, 256, 128, 64, 32),
    ".png": (256,),
}


def write_icon(path: Path) -> None:
    """Write the icon in the format that the path's suffix names."""
    suffix = path.suffix.lower()
    require(suffix in SIZES, f"{path.name} must end in one of {', '.join(SIZES)}.")
    images = [_draw(size) for size in SIZES[suffix]]
    images[0].save(path, append_images=images[1:], sizes=[image.size for image in images])


def _draw(size: int) -> Image.Image:
    """Draw on an image, which needs neither a display nor a QApplication."""
    image = QImage(size, size, QImage.Format.Format_RGBA8888)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        QSvgRenderer(str(bundled("resources") / "icon.svg")).render(painter)
    return Image.frombytes("RGBA", (size, size), bytes(image.constBits()))


@click.command()
@click.argument("out", type=click.Path(dir_okay=False, path_type=Path))
def main(out: Path) -> None:
    """Write whaleview's icon to OUT, which ends in .ico, .icns or .png."""
    try:
        write_icon(out)
    except (WhaleviewError, OSError) as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
