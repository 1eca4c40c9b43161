"""A review as one HTML page that needs no other file."""

import base64
import io
from html import escape
from string import Template

import numpy as np

from whaleview.audio.reading import Sound
from whaleview.base.files import bundled, write_whole
from whaleview.base.labels import CALL, NOT_CALL, POSSIBLE, UNLABELLED, label_name
from whaleview.dsp.display import spectrogram
from whaleview.evaluation.agreement import agreements
from whaleview.importing.clip_loading import load_clips
from whaleview.reporting.exports.request import ExportRequest
from whaleview.store import annotations
from whaleview.store.queries import changed_rows
from whaleview.store.schema import EventKind

MOST_PICTURES = 300
TOP_HZ = 500.0


def write_page(request: ExportRequest) -> None:
    store, clips = request.store, request.store.clips
    reviewed = request.rows[store.reviewed[request.rows]]
    is_changed = np.isin(reviewed, changed_rows(store))
    counts = {
        "Clips": len(request.rows),
        "Reviewed": len(reviewed),
        "Changed by review": is_changed.sum(),
        "In conflict": clips.conflict[request.rows].sum(),
    } | {
        f"Now {label_name(x)}": np.sum(clips.label[request.rows] == x)
        for x in (CALL, NOT_CALL, POSSIBLE, UNLABELLED)
    }
    shown = np.append(reviewed[is_changed], reviewed[~is_changed])[:MOST_PICTURES]
    said = [annotations.texts(store, EventKind.VERDICT, column="reviewer")]
    said += [annotations.remarks(store, kind) for kind in (EventKind.REASON, EventKind.NOTE)]
    figures = []
    for batch in load_clips(store, shown, request.report, request.progress):
        for row, sound in zip(batch.rows.tolist(), batch.sounds, strict=True):
            name = escape(clips.name[row])
            before, now = label_name(clips.original_label[row]), label_name(clips.label[row])
            verdict = (
                "in conflict"
                if clips.conflict[row]
                else now
                if now == before
                else f"{before} → {now}"
            )
            caption = "<br>".join(escape(texts[row]) for texts in said if texts.get(row))
            figures.append(
                f'<figure><img alt="Spectrogram of {name}"'
                f' src="data:image/jpeg;base64,{_picture(sound)}">'
                f"<figcaption><strong>{name}</strong><br>{verdict}<br>{caption}</figcaption></figure>"
            )
    page = Template((bundled("resources") / "report.html").read_text("utf-8")).substitute(
        title=escape(store.path.name if store.path else "clips"),
        counts="".join(
            f"<tr><th>{name}</th><td>{count:,}</td></tr>" for name, count in counts.items()
        ),
        agreement="".join(f"<pre>{escape(one.text())}</pre>" for one in agreements(store)),
        shown=f"{len(figures):,} of {len(reviewed):,}",
        top_hz=f"{TOP_HZ:g}",
        figures="\n".join(figures),
    )
    write_whole(request.out, page.encode(errors="backslashreplace"))


def _picture(sound: Sound) -> str:
    from matplotlib.image import imsave

    picture = spectrogram(sound.samples, sound.rate_hz, TOP_HZ, columns=250)
    imsave(packed := io.BytesIO(), picture.decibels, *picture.levels(), "viridis", "jpeg", "lower")
    return base64.b64encode(packed.getvalue()).decode()
