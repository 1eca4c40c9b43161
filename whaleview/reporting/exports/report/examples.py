"""The report's pictures: examples of each site's calls, and the reviewed clips of other audio."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from whaleview.audio.reading import Unreadable
from whaleview.base.arrays import Floats, Ints
from whaleview.base.labels import label_name
from whaleview.base.report import counted
from whaleview.importing.clip_loading import clip_span, load_clips, read_for_model
from whaleview.inspection.short_boxes import ANY_BAND_HZ, cut_to_view, is_short, short_box_s
from whaleview.reporting.exports.report.markup import (
    Html,
    date_text,
    element,
    joined,
    paragraphs,
    section,
)
from whaleview.reporting.exports.report.pictures import (
    clearest_channel,
    frame_s,
    spectrogram_drawing,
)
from whaleview.reporting.exports.request import ExportRequest
from whaleview.reporting.presence import Calendar, verified_calls
from whaleview.reporting.presence.days import local_time
from whaleview.store import annotations
from whaleview.store.clip_table import clip_columns
from whaleview.store.neighbours import joined_files
from whaleview.store.queries import changed_rows
from whaleview.store.season_schema import NO_RECORDING
from whaleview.store.view import StoreView

EXAMPLES_PER_SITE = 6
# With more sites and classes than this, each has half as many examples.
MAX_FULL_GALLERIES = 12
MAX_CLIP_PICTURES = 300
USUAL_TOP_HZ = 500.0
BAND_MARGIN = 0.2  # as a share of the band's width
# An example has at least this much audio on each side of its call, or else this many frames.
MARGIN_S = 1.0
MARGIN_FRAMES = 6
MAX_EXAMPLE_S = 60.0


def example_calls(request: ExportRequest, views: list[StoreView], calendar: Calendar) -> Html:
    """Show a few verified calls of each class at each site, from its first to its last."""
    has_room = len(views) * len(calendar.deployments) <= MAX_FULL_GALLERIES
    count = EXAMPLES_PER_SITE if has_room else EXAMPLES_PER_SITE // 2
    galleries: list[Html] = []
    for view in views:
        calls = verified_calls(view, calendar)
        # Those that cannot be read would only leave gaps among the examples.
        calls = calls[~request.unreadable[calls] & (view.clips.recording[calls] != NO_RECORDING)]
        for site in calendar.deployments:
            request.progress("Drawing the examples", len(galleries) / count / len(views))
            rows = calls[view.recordings.deployment.equals(site, view.clips.recording[calls])]
            times_s = calendar.times_at(site, rows)
            chosen = np.argsort(times_s)[_evenly(len(times_s), count)]
            figures = list(_examples(request, view, calendar, site, rows[chosen], times_s[chosen]))
            if figures:
                gallery = element("div", *figures, class_="gallery")
                galleries.append(section(f"{site}: {view.class_name}", gallery, level=3))
    if not galleries:
        return Html()
    introduction = paragraphs(
        f"These are up to {count} verified calls for each site and class, spaced evenly from the"
        " first to the last and not chosen for their clarity. The bar marks the call. Brighter is"
        " louder, and steady noise has been removed."
    )
    return section("Example calls", introduction, *galleries)


def reviewed_clips(request: ExportRequest, view: StoreView, rows: Ints, limit: int) -> Html:
    """Show those of these clips that have a verdict, with the changed labels first."""
    reviewed = rows[view.reviewed[rows]]
    if not len(reviewed):
        return Html()
    is_changed = np.isin(reviewed, changed_rows(view))
    shown = np.append(reviewed[is_changed], reviewed[~is_changed])[:limit]
    figures = list(_clip_figures(request, view, shown))
    introduction = paragraphs(
        f"{len(figures):,} of {counted(len(reviewed), 'reviewed clip')}, changed labels first."
        " Steady noise has been removed."
    )
    gallery = element("div", *figures, class_="gallery")
    return section(f"Reviewed clips: {view.class_name}", introduction, gallery)


def _evenly(total: int, count: int) -> Ints:
    return np.linspace(0, total - 1, min(total, count)).round().astype(int)


def _examples(
    request: ExportRequest,
    view: StoreView,
    calendar: Calendar,
    site: str,
    rows: Ints,
    times_s: Floats,
) -> Iterator[Html]:
    clips = view.clips
    own_spans_s = np.stack([clips.start[rows], clips.end[rows]], axis=1)
    corrected_s = annotations.call_bounds_s(view, rows)
    calls_s = np.where(np.isnan(corrected_s), own_spans_s, corrected_s)
    for row, time_s, call_s in zip(rows.tolist(), times_s.tolist(), calls_s, strict=True):
        band_hz = _band_hz(view, row)
        margin_s = 2 * (call_s[1] - call_s[0]) if is_short(*call_s) else MARGIN_S
        margin_s = max(margin_s, MARGIN_FRAMES * frame_s(band_hz[1]))
        start_s = np.minimum(call_s[:1], clips.start[row]) - margin_s
        end_s = np.minimum(call_s[1:] + margin_s, start_s + MAX_EXAMPLE_S)
        (files,) = joined_files(view, clips.recording[[row]], start_s, end_s)
        span = replace(clip_span(view, row), start_s=start_s[0], end_s=end_s[0], joined=files)
        span = span.in_file_at(span.start_s)
        call_s = call_s + (span.start_s - start_s[0])
        span = replace(span, start_s=max(0.0, span.start_s))
        try:
            sound = clearest_channel(span, read_for_model(span, None), band_hz)
        except Unreadable as error:
            request.report.skipped.append(str(error))
            continue
        sound = sound.between(span.start_s, span.end_s)
        time = local_time(time_s, calendar.days(site).zone)
        caption = f"{date_text(time.date())}, {time:%H:%M:%S} {calendar.zone_name(site)}".strip()
        if sound.file.channels > 1:
            caption += f", channel {sound.channel + 1}"
        drawing = spectrogram_drawing(sound, band_hz, clips.name[row], call_s)
        yield element("figure", drawing, element("figcaption", caption))


def _clip_figures(request: ExportRequest, view: StoreView, rows: Ints) -> Iterator[Html]:
    """Yield each clip's spectrogram, with its verdict, reviewer, reason and note."""
    columns = clip_columns(view, rows)
    texts = zip(*(columns[name] for name in ("reviewer", "reason", "note")), strict=True)
    texts_of_row = dict(zip(rows.tolist(), texts, strict=True))
    for batch in load_clips(view, rows, request.report, request.progress):
        for row, sound in zip(batch.rows.tolist(), batch.sounds, strict=True):
            # What was taken for a call may lie outside the class's band.
            band_hz = (0.0, max(USUAL_TOP_HZ, _band_hz(view, row)[1]))
            span = clip_span(view, row)
            sound = clearest_channel(span, sound, band_hz)
            name = view.clips.name[row]
            if sound.file.channels > 1 and span.any_channel:
                name += f", channel {sound.channel + 1}"
            lines = [_verdict(view, row), *filter(None, texts_of_row[row])]
            caption = [element("strong", name), *(joined([element("br"), one]) for one in lines)]
            box_s = short_box_s(sound)
            call_s = np.array(box_s) if box_s else None
            drawing = spectrogram_drawing(cut_to_view(sound), band_hz, name, call_s)
            yield element("figure", drawing, element("figcaption", *caption))


def _band_hz(view: StoreView, row: int) -> tuple[float, float]:
    """Return the class's band, or else the clip's, with a margin."""
    sound_class = view.classes.require(view.class_name)
    clips = view.clips
    for low_hz, high_hz in (
        (sound_class.low_hz, sound_class.high_hz),
        (float(clips.low_hz[row]), float(clips.high_hz[row])),
    ):
        if 0 <= low_hz < high_hz < math.inf:
            margin_hz = BAND_MARGIN * (high_hz - low_hz)
            return max(0.0, low_hz - margin_hz), high_hz + margin_hz
    is_short_box = not clips.whole_file[row] and is_short(clips.start[row], clips.end[row])
    return ANY_BAND_HZ if is_short_box else (0.0, USUAL_TOP_HZ)


def _verdict(view: StoreView, row: int) -> str:
    clips = view.clips
    if clips.conflict[row]:
        return "in conflict"
    original = label_name(clips.original_label[row], view.class_name)
    current = label_name(clips.label[row], view.class_name)
    return current if current == original else f"{original} → {current}"
