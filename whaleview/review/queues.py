"""The queues: which clips to look at, and in what order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whaleview.base.arrays import Floats, Ints, Mask
from whaleview.base.labels import CALL, NOT_CALL, POSSIBLE
from whaleview.detection.score_table import ScoreTable
from whaleview.evaluation import audit, suspects
from whaleview.reporting import presence
from whaleview.store.duplicates import duplicate_rows
from whaleview.store.queries import changed_rows
from whaleview.store.store import Store

NEAR = 0.15


@dataclass(frozen=True, eq=False)
class Facts:
    """What queues are made from, at one moment."""

    store: Store
    score_tables: Sequence[ScoreTable]  # the active model's first
    threshold: float
    unreadable: Sequence[int]

    @cached_property
    def probabilities(self) -> Floats:
        return self.score_tables[0].probabilities()

    @cached_property
    def spread(self) -> Floats:
        """How far apart the models are, where they fall on both sides of the threshold."""
        every = np.array(
            [
                self.probabilities,
                *(score_table.probabilities() for score_table in self.score_tables[1:]),
            ]
        )
        low, high = every.min(axis=0), every.max(axis=0)
        return np.where((low < self.threshold) & (high >= self.threshold), high - low, 0)

    @cached_property
    def doubts(self) -> Floats:
        return suspects.doubts(self.score_tables[:1])

    @cached_property
    def labels(self) -> Ints:
        return self.store.clips.label


@dataclass(frozen=True)
class Queue:
    title: str
    members: Callable[[Facts], Ints]
    order: Callable[[Facts, Ints], Ints] = lambda _, rows: rows
    when_empty: str = "No clip is in this queue."
    needs_scores: bool = False


def _where(test: Callable[[Facts], Mask]) -> Callable[[Facts], Ints]:
    return lambda facts: np.flatnonzero(test(facts))


def _by(key: Callable[[Facts], Floats]) -> Callable[[Facts, Ints], Ints]:
    return lambda facts, rows: rows[np.argsort(key(facts)[rows], kind="stable")]


def _by_day(facts: Facts, rows: Ints) -> Ints:
    """Likeliest first within each day, so that a day with calls is confirmed in a few keys."""
    days = presence.Calendar.of(facts.store, presence.clock_of(facts.store)).day_of
    return rows[np.lexsort((-facts.probabilities[rows], days[rows]))]


ALL, DAYS = "all", "days"
QUEUES = {
    ALL: Queue("All clips", lambda f: np.arange(len(f.store))),
    "unreviewed": Queue(
        "Unreviewed", _where(lambda f: ~f.store.reviewed), when_empty="Every clip has a verdict."
    ),
    "false positives": Queue(
        "False positives",
        _where(lambda f: (f.labels == NOT_CALL) & (f.probabilities >= f.threshold)),
        _by(lambda f: -f.probabilities),
        "No clip labelled 0 reaches the threshold.",
        needs_scores=True,
    ),
    "false negatives": Queue(
        "False negatives",
        _where(lambda f: (f.labels == CALL) & (f.probabilities < f.threshold)),
        _by(lambda f: f.probabilities),
        "No clip labelled 1 falls below the threshold.",
        needs_scores=True,
    ),
    "suspects": Queue(
        "Likely wrong labels",
        _where(lambda f: f.doubts > 0),
        _by(lambda f: -f.doubts),
        needs_scores=True,
    ),
    "near": Queue(
        "Near the threshold",
        _where(lambda f: np.abs(f.probabilities - f.threshold) <= NEAR),
        _by(lambda f: np.abs(f.probabilities - f.threshold)),
        needs_scores=True,
    ),
    "models disagree": Queue(
        "Models disagree",
        _where(lambda f: f.spread > 0),
        _by(lambda f: -f.spread),
        "This needs two models that disagree. Add one from the Model menu.",
        needs_scores=True,
    ),
    "conflicts": Queue(
        "Reviewers disagree",
        _where(lambda f: f.store.clips.conflict == 1),
        when_empty="There is no conflict to settle. Conflicts come from merging stores.",
    ),
    "possible": Queue("Possible", _where(lambda f: f.labels == POSSIBLE)),
    "changed": Queue(
        "Changed", lambda f: changed_rows(f.store), when_empty="No label has been changed yet."
    ),
    "duplicates": Queue("Duplicates", lambda f: duplicate_rows(f.store.clips), needs_scores=True),
    audit.QUEUE: Queue(
        "Random audit",
        _where(lambda f: f.probabilities >= f.threshold),
        lambda f, _: audit.line_up(f.score_tables[0], f.threshold),
        needs_scores=True,
    ),
    DAYS: Queue(
        "Day by day",
        lambda f: presence.pending(f.store)[: None if len(f.store.recordings) else 0],
        lambda f, rows: _by_day(f, rows) if len(rows) else rows,
        "No detection is waiting. This queue is for scanned recordings.",
        needs_scores=True,
    ),
    "unreadable": Queue(
        "Audio problems", lambda f: np.array(sorted(f.unreadable), int), needs_scores=True
    ),
}


def counts(facts: Facts) -> dict[str, int]:
    return {key: len(queue.members(facts)) for key, queue in QUEUES.items()}
