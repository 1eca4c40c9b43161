"""Ranking labels by how likely they are to be wrong."""

from collections.abc import Iterator, Sequence

import numpy as np

from whaleview.base.arrays import Array, Floats, Ints, sigmoid
from whaleview.base.labels import CALL, NOT_CALL, UNLABELLED
from whaleview.detection.detector_scores import DetectorScores
from whaleview.detection.run_calibration import rank_shares
from whaleview.detection.score_table import ScoreTable
from whaleview.detection.table_arguments import ScoreTables, as_score_tables
from whaleview.evaluation.model_class import table_for_class
from whaleview.store.queries import labelled_rows, training_labels

# A model that was trained on a label may simply have memorised it. So, unless the clip has an
# out-of-fold score, the log odds that its label is wrong are taken to be at least this.
MIN_DOUBT_OF_TRAINING_LABEL = -3.0


def wrong_label_logits(score_tables: Sequence[DetectorScores]) -> Floats:
    """Return the log odds that each label is wrong, averaged over the detectors.

    It is NaN for a clip that is not labelled 0 or 1, or has not been scored.
    """
    labels = training_labels(score_tables[0].store)
    signs = np.select([labels == NOT_CALL, labels == CALL], [1.0, -1.0], np.nan)
    total = np.zeros(len(labels))
    for score_table in score_tables:
        held_out = signs * score_table.held_out_logits()
        if isinstance(score_table, ScoreTable):
            own = signs * score_table.model.card.logit(score_table.scores())
            fallback = np.maximum(own, MIN_DOUBT_OF_TRAINING_LABEL)
        else:
            fallback = signs * _rank_logits(score_table.scores(), labels)
        total += np.where(np.isnan(held_out), fallback, held_out)
    return total / len(score_tables)


def ranked(score_tables: Sequence[DetectorScores]) -> Ints:
    """Return every labelled row, with the label likeliest to be wrong first."""
    rows = np.flatnonzero(training_labels(score_tables[0].store) != UNLABELLED)
    return rows[np.argsort(-wrong_label_logits(score_tables)[rows], kind="stable")]


def suspects_table(
    score_tables: ScoreTables, class_name: str | None = None
) -> Iterator[Sequence[str | int | float]]:
    """Rank every labelled clip, with the label likeliest to be wrong first.

    Parameters
    ----------
    score_tables : ScoreTable or RunScores, or a list of these
        The scores of one store's clips, from `scored`. Several detectors' opinions are averaged.
    class_name : str, optional
        The class whose labels to use, as for `evaluate_clips`.

    Yields
    ------
    tuple
        A header, and then each clip's ``clip_name``, ``label``, ``doubt`` (the probability that
        the label is wrong) and ``basis`` (whether the first model was trained on the clip). For a
        stored detector the basis is ``calibrated`` on the other labels or, if they are too few,
        ``rank``, and then the doubt is no probability.
    """
    score_tables = [table_for_class(table, class_name) for table in as_score_tables(score_tables)]
    first = score_tables[0]
    clips = first.store.clips
    rows = ranked(score_tables)
    with np.errstate(invalid="ignore"):
        probabilities = sigmoid(wrong_label_logits(score_tables)[rows]).round(6)
    yield "clip_name", "label", "doubt", "basis"
    yield from zip(
        clips.name.tolist(rows),
        training_labels(first.store)[rows].tolist(),
        probabilities.tolist(),
        _bases(first)[rows].tolist(),
        strict=True,
    )


def _rank_logits(scores: Floats, labels: Ints) -> Floats:
    """Return stand-ins for log odds, which are positive for as many clips as are labelled 1."""
    rows = labelled_rows(labels)
    _, positions, shares = rank_shares(scores[rows])
    others, calls = np.bincount(labels[rows], minlength=2) + 0.5
    logits = np.full(len(scores), np.nan)
    logits[rows] = np.log(shares / (1 - shares))[positions] + np.log(calls / others)
    return logits


def _bases(score_table: DetectorScores) -> Array:
    """Say for each clip what its doubt rests on."""
    is_held_out = np.isfinite(score_table.held_out_logits())
    if isinstance(score_table, ScoreTable):
        cases = [~score_table.known(), ~score_table.seen(), is_held_out]
        return np.select(cases, ["not scored", "unseen", "out of fold"], default="trained on it")
    cases = [~score_table.detected(None), is_held_out]
    return np.select(cases, ["not reported", "calibrated"], default="rank")
