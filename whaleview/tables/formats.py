"""The formats of table, and recognising one by its content."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from whaleview.base.errors import WhaleviewError
from whaleview.tables import audacity, clip_labels, ketos, raven
from whaleview.tables.cells import Line, readings
from whaleview.tables.rows import BadRow, Row

# Tried in this order, so formats with a header come before those without.
FORMATS = (raven.FORMAT, ketos.FORMAT, clip_labels.FORMAT, audacity.FORMAT, clip_labels.UNHEADED)
WRITERS = {format_.name: format_ for format_ in FORMATS if format_.write}
HEAD_LINES = 50


@dataclass(frozen=True)
class Table:
    path: Path
    rows: list[Row]
    has_spans: bool


def read_table(path: Path) -> Table:
    heads, failures = [], []
    for lines in readings(path):
        try:
            heads.append((list(islice(lines, HEAD_LINES)), lines))
        except WhaleviewError as error:  # with the wrong separator, a good table may not read
            failures.append(error)
    if not failures and not any(head for head, _ in heads):
        # Audacity saves a track with no labels as an empty .txt.
        return Table(path, [], has_spans=path.suffix.lower() == ".txt")
    for format_ in FORMATS:
        found = [
            (head[at:], rest) for head, rest in heads if (at := format_.find(head)) is not None
        ]
        # The true separator splits most lines; ties go to the one that text seldom holds.
        head, rest = max(found, key=lambda one: _split_lines(one[0]), default=([], iter(())))
        if 2 * _split_lines(head) > len(head) or (head and len(head) <= 2):
            try:
                return Table(path, format_.read([*head, *rest]), format_.name != "labels")
            except BadRow as error:
                raise WhaleviewError(f"{path}, {error}") from error
    advice = (
        "It needs columns such as clip_name and label, or to come from Raven, Audacity or ketos."
    )
    raise next(
        iter(failures), WhaleviewError(f"{path} is not a table that whaleview knows. {advice}")
    )


def _split_lines(lines: list[Line]) -> int:
    return sum(len(cells) > 1 for _, cells in lines)
