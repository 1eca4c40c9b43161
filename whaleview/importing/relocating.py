"""Finding audio again after it has moved."""

import os
from pathlib import Path

import numpy as np

from whaleview.audio.reading import Span, Unreadable, read_clip
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report, counted
from whaleview.importing.clip_loading import spans
from whaleview.importing.inventory import Inventory
from whaleview.importing.name_matching import Matcher
from whaleview.store.store import Store


def relocate(store: Store, folder: Path, report: Report, progress: Progress = silent) -> int:
    """Point each missing file at the one in `folder` with its name and its sound. Returns
    how many."""
    files = Inventory.of([folder], store.folder, report)
    matcher, clips = Matcher([], files.paths), store.clips
    witness = dict.fromkeys(store.recordings.path.tolist(), -1)
    witness |= {path: row for row, path in enumerate(clips.path.tolist())}
    missing = [path for path in witness if not os.path.exists(store.audio_path(path))]
    moved = {}
    for index, path in enumerate(missing):
        progress("Looking for the audio", index / len(missing))
        options = [files.paths[at] for at in matcher.ranked(path)]
        row = witness[path]
        if row >= 0 and clips.hash[row]:
            (span,), known = spans(store, np.array([row])), (clips.hash[row], clips.first_hash[row])
            options = [one for one in options if _hash(span, store.audio_path(one)) in known][:1]
        if len(options) == 1:
            moved[path] = options[0]
    if moved:
        with store.changing() as contents:
            for table in (contents.clips, contents.recordings):
                paths = [moved.get(path, path) for path in table.path.tolist()]
                table.put("path", np.arange(len(table)), paths)
    if len(moved) < len(missing):
        report.skipped.append(
            f"{counted(len(missing) - len(moved), 'file')} had no match in {folder}"
        )
    return len(moved)


def _hash(span: Span, path: str) -> int:
    try:
        return read_clip(Span(path, span.channel, span.start_s, span.end_s)).hash
    except Unreadable:
        return 0
