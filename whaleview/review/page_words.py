"""Sentences about a point on a page, and about what a model makes of a selection."""

import numpy as np

from whaleview.base.report import duration_text
from whaleview.inspection.path_along import PathAlong, SpanScore
from whaleview.models.classifier import Classifier
from whaleview.review.box_place import BoxPlace
from whaleview.review.pages import Page, PagePicture, row_edges_hz


def describe_page_point(
    page: Page, picture: PagePicture | None, channel: int, time_s: float, hertz: float
) -> str:
    timeline = page.audio.timeline
    when = timeline.time_text(time_s, decimals=2 if page.pixel_s < 0.2 else 0)
    parts = [f"{when} {timeline.zone_text(time_s)}".strip(), _hertz(hertz)]
    if picture and picture.start_s <= time_s < picture.end_s:
        decibels = picture.decibels[channel]
        row = int(np.searchsorted(row_edges_hz(picture.page.settings)[1:-1], hertz))
        share = (time_s - picture.start_s) / (picture.end_s - picture.start_s)
        level_db = decibels[row, int(share * decibels.shape[1])]
        if np.isfinite(level_db):
            parts.append(f"{level_db:.0f} {picture.unit}")
    if place := timeline.place(time_s):
        recording, offset_s = place
        parts.append(f"{offset_s:.1f} s into {page.audio.file_name(recording)}")
    return ", ".join(parts)


def describe_selection(
    place: BoxPlace, model: Classifier, scored: SpanScore | None, path: PathAlong | None
) -> list[str]:
    """Give its size, its score as a clip, and what a scan makes of it among its surroundings."""
    length = duration_text(place.end_s - place.start_s)
    lines = [f"{length}, {_hertz(place.low_hz).removesuffix(' Hz')} to {_hertz(place.high_hz)}"]
    if scored:
        lines.append(
            f"{model.name} gives {scored.probability:.2f} as a clip (score {scored.score:.1f})"
        )
    if scored and path:
        probabilities = [
            one.probability
            for one in path.candidates
            if one.start_s < place.end_s and one.end_s > place.start_s
        ]
        threshold = model.card.scan_threshold
        if not probabilities:
            lines.append("A scan finds nothing like a call here")
        else:
            side = "under" if max(probabilities) < threshold else "at or over"
            lines.append(
                f"A scan gives {max(probabilities):.2f}, {side} its threshold of {threshold:.2f}"
            )
    return lines


def _hertz(hertz: float) -> str:
    return f"{hertz:,.{int(hertz < 50)}f} Hz"
