"""Ranking labels by how likely they are to be wrong."""

from collections.abc import Iterator, Sequence

import numpy as np

from whaleview.base.arrays import Floats, Ints, sigmoid
from whaleview.base.labels import CALL, NOT_CALL, UNLABELLED
from whaleview.detection.score_table import ScoreTable
from whaleview.detection.table_arguments import as_score_tables
from whaleview.evaluation.model_class import table_for_class
from whaleview.store.queries import training_labels

# A model that was trained on a label may simply have memorised it. So, unless the clip has an
# out-of-fold score, the log odds that its label is wrong are taken to be at least this.
MIN_DOUBT_OF_TRAINING_LABEL = -3.0


def wrong_label_logits(score_tables: Sequence[ScoreTable]) -> Floats:
    """Return the log odds that each label is wrong, averaged over the models.

    It is NaN for a clip that is not labelled 0 or 1, or has not been scored.
    """
    labels = training_labels(score_tables[0].store)
    signs = np.select([labels == NOT_CALL, labels == CALL], [1.0, -1.0], np.nan)
    total = np.zeros(len(labels))
    for score_table in score_tables:
        card = score_table.model.card
        held_out = signs * card.logit(score_table.held_out_scores())
        own = np.maximum(signs * card.logit(score_table.scores()), MIN_DOUBT_OF_TRAINING_LABEL)
        total += np.where(np.isnan(held_out), own, held_out)
    return total / len(score_tables)


def ranked(score_tables: Sequence[ScoreTable]) -> Ints:
    """Return every labelled row, with the label likeliest to be wrong first."""
    rows = np.flatnonzero(training_labels(score_tables[0].store) != UNLABELLED)
    return rows[np.argsort(-wrong_label_logits(score_tables)[rows], kind="stable")]


def suspects_table(
    score_tables: ScoreTable | Sequence[ScoreTable], class_name: str | None = None
) -> Iterator[Sequence[str | int | float]]:
    """Rank every labelled clip, with the label likeliest to be wrong first.

    Parameters
    ----------
    score_tables : ScoreTable or list of ScoreTable
        The scores of one store's clips, from `scored`. Several models' opinions are averaged.
    class_name : str, optional
        The class whose labels to use, as for `evaluate_clips`.

    Yields
    ------
    tuple
        A header, and then each clip's ``clip_name``, ``label``, ``doubt`` (the probability that
        the label is wrong) and ``basis`` (whether the first model was trained on the clip).
    """
    score_tables = [table_for_class(table, class_name) for table in as_score_tables(score_tables)]
    first = score_tables[0]
    clips = first.store.clips
    rows = ranked(score_tables)
    with np.errstate(invalid="ignore"):
        probabilities = sigmoid(wrong_label_logits(score_tables)[rows]).round(6)
    bases = np.select(
        [~first.known(), ~first.seen(), np.isfinite(first.held_out_scores())],
        ["not scored", "unseen", "out of fold"],
        default="trained on it",
    )
    yield "clip_name", "label", "doubt", "basis"
    yield from zip(
        clips.name.tolist(rows),
        training_labels(first.store)[rows].tolist(),
        probabilities.tolist(),
        bases[rows].tolist(),
        strict=True,
    )
