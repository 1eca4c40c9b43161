"""Ranking labels by how likely they are to be wrong."""

from collections.abc import Iterator, Sequence

import numpy as np

from whaleview.base.arrays import Floats, Ints, sigmoid
from whaleview.base.labels import CALL, NOT_CALL, UNLABELLED
from whaleview.detection.score_table import ScoreTable

# A model that learnt a label, and has no out-of-fold score, may doubt it but not clear it: such a
# clip's doubt is at least this, in log odds.
UNVOUCHED = -3.0


def doubts(score_tables: Sequence[ScoreTable]) -> Floats:
    """The log odds against each clip's label, averaged over the models. NaN unless it is 0 or 1."""
    labels = score_tables[0].store.clips.label
    against = np.select([labels == NOT_CALL, labels == CALL], [1.0, -1.0], np.nan)
    total = np.zeros(len(labels))
    for score_table in score_tables:
        fair, own = (
            against * score_table.model.card.logit(x)
            for x in (score_table.held_out_scores(), score_table.scores())
        )
        total += np.where(np.isnan(fair), np.maximum(own, UNVOUCHED), fair)
    return total / len(score_tables)


def ranked(score_tables: Sequence[ScoreTable]) -> Ints:
    """Every labelled row, likeliest to be wrong first."""
    rows = np.flatnonzero(score_tables[0].store.clips.label != UNLABELLED)
    return rows[np.argsort(-doubts(score_tables)[rows], kind="stable")]


def suspects_table(score_tables: Sequence[ScoreTable]) -> Iterator[Sequence[object]]:
    clips, rows, first = score_tables[0].store.clips, ranked(score_tables), score_tables[0]
    with np.errstate(invalid="ignore"):
        doubt = sigmoid(doubts(score_tables)[rows]).round(6)
    kinds = [~first.known(), ~first.seen(), np.isfinite(first.held_out_scores())]
    basis = np.select(kinds, ["not scored", "unseen", "out of fold"], "trained on it")
    yield "clip_name", "label", "doubt", "basis"
    names = clips.name.tolist(rows)
    yield from zip(
        names, clips.label[rows].tolist(), doubt.tolist(), basis[rows].tolist(), strict=True
    )
