"""Three sites of a year each, made by linking five minutes of real audio under many names."""

import os
from datetime import datetime, timedelta

import numpy as np
import soundfile

import whaleview
from tests.support import DATA
from whaleview.store import runs
from whaleview.store.naming import add_clips
from whaleview.store.schema import EventKind
from whaleview.store.season_schema import Coverage

SITES = ("North", "South", "East")
FILES_A_SITE = 35_000
FILE_S = 300
INTERVAL = timedelta(minutes=15)
DETECTIONS = 400_000


def file_path(folder, site, index):
    start = datetime(2021, 1, 1) + index * INTERVAL
    return folder / site / f"{start:%Y-%m}" / f"{site}_{start:%Y%m%dT%H%M%S}Z.wav"


def link_file(folder, site, index):
    path = file_path(folder, site, index)
    path.parent.mkdir(exist_ok=True)
    os.link(file_path(folder, site, 0), path)


def write_audio(folder, file_count=FILES_A_SITE, sites=SITES):
    sources = sorted((DATA / "recordings" / "upcalls").glob("*.*[cv]"))
    sources = [path for path in sources if path.suffix != ".csv"]
    for site, source in zip(sites, sources, strict=False):
        samples, rate_hz = soundfile.read(source, dtype="int16")
        file_path(folder, site, 0).parent.mkdir(parents=True)
        soundfile.write(file_path(folder, site, 0), samples[: FILE_S * rate_hz], rate_hz)
        for index in range(1, file_count):
            link_file(folder, site, index)


def fill_as_if_scanned(store, folder):
    """Scan each site's first file, and repeat the result for the others. A quarter is judged."""
    first = whaleview.Store.in_memory(folder=store.folder)
    paths = [file_path(folder, site, 0) for site in SITES]
    whaleview.add_to_store(first, whaleview.scan(paths, min_probability=1e-4))
    threshold = whaleview.load_model().card.scan_threshold
    rng = np.random.default_rng(0)
    with store.changing() as contents:
        recordings = contents.recordings
        # The store is to look as the default scan leaves it.
        run = runs.add_run(contents, first.runs.with_columns(threshold=np.array([threshold])))
        for source, name in enumerate(first.recordings.deployment.tolist()):
            rows = np.flatnonzero(recordings.deployment.equals(name))
            recordings.put("file_hash", rows, first.recordings.file_hash[source])
            searched = Coverage(len(rows), run=run, recording=rows, channel=0, end=FILE_S)
            runs.add_coverage(contents, searched)
            found = first.detections.take(first.clips.recording[first.detections.clip] == source)
            best = np.argsort(-found.probability)[:4]
            count = -(-DETECTIONS // len(SITES))
            chosen = np.sort(rng.permutation(len(rows) * len(best))[:count])
            found = found.take(best[chosen % len(best)])
            files = rows[chosen // len(best)]
            clips = first.clips.take(found.clip)
            paths = recordings.path.encoded[files]
            times = np.strings.rpartition(clips.name.encoded, b"@")[2]
            names = np.strings.rpartition(paths, b"/")[2] + b"@" + times
            clip_rows = len(contents.clips) + np.arange(len(clips))
            add_clips(contents.clips, clips.with_columns(name=names, path=paths, recording=files))
            probabilities = rng.uniform(threshold, 1, len(found))
            runs.add_detections(
                contents, found.with_columns(run=run, clip=clip_rows, probability=probabilities)
            )
    judged = np.flatnonzero(store.clips.recording % FILES_A_SITE < FILES_A_SITE // 4)
    labels = (rng.random(len(judged)) < 0.004).astype(int)
    store.record(EventKind.VERDICT, judged, "benchmark", label=labels)
