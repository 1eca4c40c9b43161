"""The matplotlib figure that charts are drawn on. Importing this module imports matplotlib."""

import io
from contextlib import AbstractContextManager

import matplotlib
from matplotlib.figure import Figure

NOTEBOOK_DPI = 100


def chart_style() -> AbstractContextManager[None]:
    """Apply the charts' settings for a while, without changing the user's own."""
    return matplotlib.rc_context(
        {
            "font.size": 9,
            "svg.fonttype": "none",  # text stays editable
            "text.parse_math": False,  # a name with dollar signs is not a formula
        }
    )


class ChartFigure(Figure):
    """A figure that a notebook shows even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        return self.to_bytes("png", NOTEBOOK_DPI)

    def to_bytes(self, file_format: str, dpi: int) -> bytes:
        """Return the content of an image file, such as a "png"."""
        content = io.BytesIO()
        with chart_style():
            self.savefig(content, format=file_format, dpi=dpi)
        return content.getvalue()
