"""Scoring a store's clips for a table of results."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from whaleview.audio.reading import Sound, Span
from whaleview.base.arrays import Floats, Ints
from whaleview.base.parallel import blocks, each, each_in_processes
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report
from whaleview.importing.audio_checks import report_changed_audio
from whaleview.importing.clip_loading import BATCH_CLIPS, ClipBatch, read_batches, spans
from whaleview.models.classifier import Classifier
from whaleview.models.scorer import Prediction
from whaleview.store.store import Store

COLUMNS = (
    *("clip_name", "score", "probability", "call_start", "call_end"),
    *("call_duration", "call_start_hz", "call_end_hz"),
)
# Opening files holds the GIL. With this many, that costs more than starting processes does.
MANY_CLIPS = 6000


def alike(sounds: Sequence[Sound]) -> Iterator[tuple[Ints, Floats, int]]:
    """The positions, stacked samples and rate of each set of sounds of one rate and length."""
    groups = defaultdict(list)
    for index, sound in enumerate(sounds):
        groups[sound.rate_hz, len(sound.samples)].append(index)
    for (rate_hz, _), members in groups.items():
        yield np.array(members), np.stack([sounds[index].samples for index in members]), rate_hz


def predict_sounds(model: Classifier, sounds: Sequence[Sound]) -> Prediction:
    order, parts = [], []
    for members, clips, rate_hz in alike(sounds):
        order.append(members)
        parts.append(model.predict(clips, rate_hz))
    return Prediction.join(parts).take(np.argsort(np.concatenate(order)))


def score_rows(
    store: Store, model: Classifier, report: Report, progress: Progress = silent
) -> Iterator[tuple[object, ...]]:
    """A row of `COLUMNS` for each clip that can be read."""
    rows = np.arange(len(store))
    parts = blocks(len(rows), 2 * BATCH_CLIPS)
    jobs = ((rows[part].tolist(), spans(store, rows[part])) for part in parts)
    spread = each_in_processes if len(rows) >= MANY_CLIPS else each
    for done, results in enumerate(spread(partial(_score_spans, model), jobs), 1):
        for batch, values in results:
            store.record_observations(batch.observations)
            batch.add_problems_to(report)
            names = store.clips.name.tolist(batch.rows)
            yield from (
                (name, *numbers) for name, numbers in zip(names, values.tolist(), strict=True)
            )
        progress("Scoring", done / len(parts))
    report_changed_audio(store, report)


def _score_spans(
    model: Classifier, job: tuple[list[int], list[Span]]
) -> list[tuple[ClipBatch, Floats]]:
    results = []
    for batch in read_batches(*job, model):
        values = np.full((len(batch.sounds), len(COLUMNS) - 1), np.nan)
        for members, clips, rate_hz in alike(batch.sounds):
            prediction = model.predict(clips, rate_hz)
            probabilities = model.probability(prediction.scores)
            values[members, 0], values[members, 1] = (
                prediction.scores.round(5),
                probabilities.round(9),
            )
            calls = (probabilities >= model.card.threshold) & np.isfinite(prediction.bounds_s[:, 0])
            if calls.any():
                bounds_s, called = prediction.bounds_s[calls], members[calls]
                in_file_s = bounds_s + np.array([[batch.sounds[at].start_s] for at in called])
                hertz = model.frequencies(clips[calls], rate_hz, bounds_s).round(1)
                values[called, 2:] = np.hstack([in_file_s, np.diff(bounds_s), hertz]).round(3)
        results.append((replace(batch, sounds=()), values))
    return results
