"""Turn a box that the reviewer drew into a clip of its recording."""

import os

from whaleview.audio.errors import printable
from whaleview.audio.reading import Span
from whaleview.importing.entries import span_name
from whaleview.review.context import recording_at
from whaleview.store.paths import stored_path
from whaleview.store.schema import Clips
from whaleview.store.view import StoreView


def drawn_clip(store: StoreView, span: Span, low_hz: float, high_hz: float) -> Clips:
    """Return a table with the one clip that the box would be."""
    return Clips(
        1,
        name=span_name(printable(os.path.basename(span.path)), span.start_s, span.channel),
        path=stored_path(span.path, store.folder),
        recording=recording_at(store, span.path),
        whole_file=0,
        channel=span.channel,
        start=span.start_s,
        end=span.end_s,
        low_hz=round(low_hz, 1),
        high_hz=round(high_hz, 1),
    )
