"""Check the score tables that callers pass to public functions."""

from collections.abc import Sequence
from typing import TypeAlias

from whaleview.base.arguments import require_kind
from whaleview.base.errors import require
from whaleview.detection.detector_scores import DetectorScores
from whaleview.detection.run_scores import RunScores
from whaleview.detection.score_table import ScoreTable

ScoreTables: TypeAlias = DetectorScores | Sequence[DetectorScores]


def as_score_tables(score_tables: ScoreTables) -> list[DetectorScores]:
    """Convert one score table or several to a list that is not empty."""
    tables = list(score_tables) if isinstance(score_tables, Sequence) else [score_tables]
    require(tables, "Give the scores of at least one model.")
    for table in tables:
        require_kind(table, ScoreTable | RunScores, "a score table, from scored(store)")
    return tables


def as_score_table(score_tables: ScoreTables) -> DetectorScores:
    """Convert a score table, or a list of one, to that table."""
    tables = as_score_tables(score_tables)
    require(
        len(tables) == 1, f"Expected one model's scores, but got {len(tables)}. Pass each in turn."
    )
    return tables[0]
