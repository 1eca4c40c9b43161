"""Read and score a store's clips on every core. All scoring of stored clips goes through here.

Nothing here changes the store. A clip that cannot be read or scored becomes a failure, and never
stops the others.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from whaleview.audio.reading import Sound, Span, Unreadable
from whaleview.base.arrays import Floats, Ints
from whaleview.base.errors import require
from whaleview.base.parallel import blocks, each, each_in_processes
from whaleview.base.progress import Progress, silent
from whaleview.detection.score_keys import place_keys_of
from whaleview.detection.score_table import ClipScores
from whaleview.importing.clip_loading import (
    ClipBatch,
    as_unreadable,
    prepare_for_model,
    read_batches,
    spans,
)
from whaleview.models.classifier import Classifier
from whaleview.models.explanation import call_pitch
from whaleview.models.scorer import Prediction
from whaleview.store.schema import Observations
from whaleview.store.view import StoreView

if TYPE_CHECKING:  # The `score` command uses no cache, and starts sooner without SQLite.
    from whaleview.detection.score_cache import ScoreCache

# Small jobs let the window show scores steadily. Large ones are quicker when nobody is watching.
SMALL_JOB_CLIPS = 128
LARGE_JOB_CLIPS = 512
# Opening files holds the GIL. With this many clips, that costs more than starting processes does.
MANY_CLIPS = 6000


@dataclass(frozen=True, eq=False)
class ScoringTask:
    """One model to score with, and what is wanted of it."""

    model: Classifier
    cache: "ScoreCache | None" = None  # clips that are in it are not scored, and others are added
    with_details: bool = False


@dataclass(frozen=True, eq=False)
class ClipDetails:
    """What is known about freshly scored clips, beyond what a score table keeps."""

    rows: Ints
    scores: Floats  # before they are rounded to 32 bits
    channels: Ints  # the one that was scored, counted from 0
    has_several_channels: bool  # true if any of these clips' files has several
    # These are NaN unless the clip passes the threshold and the model can place its call.
    call_bounds_s: Floats  # (clips, 2): the call's start and end in the file
    call_frequencies_hz: Floats  # (clips, 2): at its start and end


@dataclass(frozen=True, eq=False)
class ScoredBatch:
    """The results for one batch of clips. It holds no audio."""

    observations: Observations  # of the clips that could be read
    scores: list[tuple[int, ClipScores]]  # each with the index of its task
    details: list[tuple[int, ClipDetails]]  # likewise
    failures: dict[int, Unreadable]  # by row: clips that could not be read, or that a model failed
    warnings: Sequence[str]


class _ClipToScore(NamedTuple):
    row: int
    sound: Sound


def score_clips(
    store: StoreView,
    rows: Ints,
    tasks: Sequence[ScoringTask],
    progress: Progress = silent,
    job_clips: int = SMALL_JOB_CLIPS,
) -> Iterator[ScoredBatch]:
    """Yield the results for these rows, batch by batch and in order.

    Each clip is read once for all the models, though choosing among channels reads it again.
    """
    parts = blocks(len(rows), job_clips)
    context_s = max((task.model.context_s for task in tasks), default=0.0)
    jobs = ((rows[part].tolist(), spans(store, rows[part], context_s)) for part in parts)
    # An open cache cannot be sent to another process.
    use_processes = len(rows) >= MANY_CLIPS and all(task.cache is None for task in tasks)
    parallel_map = each_in_processes if use_processes else each
    for done, batches in enumerate(parallel_map(partial(_run_job, tasks), jobs), 1):
        yield from batches
        progress("Scoring", done / len(parts))


def _run_job(tasks: Sequence[ScoringTask], job: tuple[list[int], list[Span]]) -> list[ScoredBatch]:
    return [_score_batch(tasks, batch) for batch in read_batches(zip(*job, strict=True))]


def _score_batch(tasks: Sequence[ScoringTask], batch: ClipBatch) -> ScoredBatch:
    result = ScoredBatch(batch.observations, [], [], dict(batch.failures), batch.warnings)
    for index, task in enumerate(tasks):
        cached_rows: set[int] = set()
        if task.cache is not None:
            hashes = batch.observations.channels_hash
            keys = place_keys_of(batch.sounds, task.model)
            for scores in task.cache.look_up(batch.rows, hashes, keys):
                result.scores.append((index, scores))
                cached_rows.update(scores.rows.tolist())
        clips = [
            _ClipToScore(row, sound)
            for row, sound in zip(batch.rows.tolist(), batch.sounds, strict=True)
            if row not in cached_rows
        ]
        scored_groups = _score_groups(task, clips, result.failures)
        if scored_groups:
            scores = ClipScores.join([scores for scores, _ in scored_groups])
            result.scores.append((index, scores))
            if task.cache is not None:
                task.cache.add(scores)
        result.details.extend((index, details) for _, details in scored_groups if details)
    return result


def _score_groups(
    task: ScoringTask, clips: Sequence[_ClipToScore], failures: dict[int, Unreadable]
) -> list[tuple[ClipScores, ClipDetails | None]]:
    """Score clips together, or else one by one. Those that fail are added to `failures`."""
    prepared = []
    for row, sound in clips:
        try:
            prepared.append(_ClipToScore(row, prepare_for_model(sound.span, sound, task.model)))
        except Exception as error:
            # The first model's reason is kept, since that is the one which the lists go by.
            failures.setdefault(row, as_unreadable(sound.span.path, "scored", error))

    results = []
    waiting = [prepared] if prepared else []
    while waiting:
        group = waiting.pop()
        try:
            results.append(_score_group(task, group))
        except Exception as error:
            if len(group) == 1:
                failures[group[0].row] = as_unreadable(group[0].sound.span.path, "scored", error)
            else:
                # The error does not say which clip caused it, so each is tried alone.
                waiting += [[clip] for clip in reversed(group)]
    return results


def _score_group(
    task: ScoringTask, clips: Sequence[_ClipToScore]
) -> tuple[ClipScores, ClipDetails | None]:
    sounds = [clip.sound for clip in clips]
    prediction = task.model.predict_sounds(sounds)
    require(np.isfinite(prediction.scores).all(), "the model's score is not a number")
    rows = np.array([clip.row for clip in clips])
    scores = ClipScores.of(rows, sounds, task.model, prediction)
    if not task.with_details:
        return scores, None
    return scores, _details(task.model, rows, sounds, prediction)


def _details(
    model: Classifier, rows: Ints, sounds: Sequence[Sound], prediction: Prediction
) -> ClipDetails:
    passes_threshold = model.probability(prediction.scores) >= model.card.threshold
    has_call = passes_threshold & np.isfinite(prediction.bounds_s[:, 0])
    bounds_s = np.where(has_call[:, None], prediction.bounds_s, np.nan)
    frequencies_hz = np.full((len(rows), 2), np.nan)
    for index in np.flatnonzero(has_call).tolist():
        audio = model.scoring.audio_of(sounds[index])
        if track := call_pitch(audio, model.scorer.front_end, bounds_s[index]):
            frequencies_hz[index] = track.ends_hz
    clip_starts_s = np.array([sound.start_s for sound in sounds])
    return ClipDetails(
        rows=rows,
        scores=prediction.scores,
        channels=np.array([sound.channel for sound in sounds]),
        has_several_channels=any(sound.file.channels > 1 for sound in sounds),
        call_bounds_s=bounds_s + clip_starts_s[:, None],
        call_frequencies_hz=frequencies_hz,
    )
