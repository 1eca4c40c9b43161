"""Pillow writes the icons, so Qt's own readers check them."""

import subprocess
import sys

import pytest
from PySide6.QtGui import QImageReader

from whaleview.base.errors import WhaleviewError
from whaleview.gui.icon_files import write_icon


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("icon.ico", {16, 20, 24, 32, 40, 48, 64, 256}),
        ("icon.icns", {32, 64, 128, 256, 512, 1024}),
        ("ICON.PNG", {256}),
    ],
)
def test_every_size_shows_the_tail_with_clear_corners(qapp, tmp_path, name, sizes):
    subprocess.run([sys.executable, "-m", "whaleview.gui.icon_files", tmp_path / name], check=True)
    reader = QImageReader(str(tmp_path / name))
    images = []
    for index in range(reader.imageCount()):
        reader.jumpToImage(index)
        images.append(reader.read())
    assert {image.width() for image in images} == sizes
    for image in images:
        size = image.width()
        assert image.pixelColor(0, 0).alpha() < 20
        assert image.pixelColor(size // 8, size * 5 // 8).name() == "#1d2a52"
        assert image.pixelColor(size // 2, size // 2).name() == "#eef4f7"


def test_another_suffix_is_refused(tmp_path):
    with pytest.raises(WhaleviewError, match=r"\.ico, \.icns, \.png"):
        write_icon(tmp_path / "icon.bmp")
    assert not list(tmp_path.iterdir())
