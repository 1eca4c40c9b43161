"""Exporting a review as one HTML page that needs no other file."""

import base64
import io
from collections.abc import Iterator
from html import escape
from string import Template

import numpy as np

from whaleview.audio.reading import Sound
from whaleview.base.arrays import Ints
from whaleview.base.files import bundled, write_whole
from whaleview.base.labels import CALL, NOT_CALL, POSSIBLE, UNLABELLED, label_name
from whaleview.dsp.display import spectrogram
from whaleview.evaluation.agreement import agreements
from whaleview.importing.clip_loading import clip_span, load_clips
from whaleview.inspection.channels import most_prominent_channel
from whaleview.reporting.exports.request import ExportRequest
from whaleview.store import annotations
from whaleview.store.queries import changed_rows
from whaleview.store.schema import Clips, EventKind

MAX_PICTURES = 300
PICTURE_COLUMNS = 250
TOP_HZ = 500.0
CHANNEL_CHOICE_RATE_HZ = 2000


def write_page(request: ExportRequest) -> None:
    """Write the review's counts, the reviewers' agreement, and pictures of reviewed clips."""
    store = request.store
    reviewed = request.rows[store.reviewed[request.rows]]
    is_changed = np.isin(reviewed, changed_rows(store))
    counts = {
        "Clips": len(request.rows),
        "Reviewed": len(reviewed),
        "Changed by review": int(is_changed.sum()),
        "In conflict": int(store.clips.conflict[request.rows].sum()),
    }
    for label in (CALL, NOT_CALL, POSSIBLE, UNLABELLED):
        counts[f"Now {label_name(label)}"] = int(np.sum(store.clips.label[request.rows] == label))
    count_rows = [f"<tr><th>{name}</th><td>{count:,}</td></tr>" for name, count in counts.items()]
    changed_first = np.append(reviewed[is_changed], reviewed[~is_changed])
    figures = list(_figures(request, changed_first[:MAX_PICTURES]))

    template = Template((bundled("resources") / "report.html").read_text("utf-8"))
    page = template.substitute(
        title=escape(store.path.name if store.path else "clips"),
        counts="".join(count_rows),
        agreement="".join(f"<pre>{escape(pair.text())}</pre>" for pair in agreements(store)),
        shown=f"{len(figures):,} of {len(reviewed):,}",
        top_hz=f"{TOP_HZ:g}",
        figures="\n".join(figures),
    )
    write_whole(request.out, page.encode(errors="backslashreplace"))


def _figures(request: ExportRequest, rows: Ints) -> Iterator[str]:
    """Yield the HTML of each clip's spectrogram, with its verdict, reviewer, reason and note."""
    store = request.store
    texts_by_row = [
        annotations.current_texts(store, EventKind.VERDICT, rows, column="reviewer"),
        annotations.texts_or_imported(store, EventKind.REASON, rows),
        annotations.texts_or_imported(store, EventKind.NOTE, rows),
    ]
    for batch in load_clips(store, rows, request.report, request.progress):
        for row, sound in zip(batch.rows.tolist(), batch.sounds, strict=True):
            name = escape(store.clips.name[row])
            if sound.file.channels > 1 and store.clips.any_channel[row]:
                span = clip_span(store, row)
                sound = most_prominent_channel(span, CHANNEL_CHOICE_RATE_HZ, (0, TOP_HZ))
                name += f", channel {sound.channel + 1}"
            details = "<br>".join(escape(texts[row]) for texts in texts_by_row if texts.get(row))
            yield (
                f'<figure><img alt="Spectrogram of {name}"'
                f' src="data:image/jpeg;base64,{_jpeg_base64(sound)}">'
                f"<figcaption><strong>{name}</strong><br>{_verdict(store.clips, row)}<br>{details}"
                "</figcaption></figure>"
            )


def _verdict(clips: Clips, row: int) -> str:
    if clips.conflict[row]:
        return "in conflict"
    original = label_name(clips.original_label[row])
    current = label_name(clips.label[row])
    return current if current == original else f"{original} → {current}"


def _jpeg_base64(sound: Sound) -> str:
    from matplotlib.image import imsave

    picture = spectrogram(sound.samples, sound.rate_hz, TOP_HZ, columns=PICTURE_COLUMNS)
    low_db, high_db = picture.levels()
    content = io.BytesIO()
    imsave(content, picture.decibels, low_db, high_db, "viridis", format="jpeg", origin="lower")
    return base64.b64encode(content.getvalue()).decode()
