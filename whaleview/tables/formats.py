"""The formats of table, and recognising one by its content."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from whaleview.base.errors import WhaleviewError
from whaleview.tables import audacity, clip_labels, ketos, raven
from whaleview.tables.cells import readings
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
    heads = [(list(islice(lines, HEAD_LINES)), lines) for lines in readings(path)]
    if not any(head for head, _ in heads):
        return Table(path, [], has_spans=True)  # Audacity saves an empty track as an empty file
    for format_ in FORMATS:
        found = [(at, head, rest) for head, rest in heads if (at := format_.find(head)) is not None]
        if found:
            # The true separator splits the most lines; ties go to the one that text seldom holds.
            start, head, rest = max(
                found, key=lambda one: sum(len(c) > 1 for _, c in one[1][one[0] :])
            )
            try:
                return Table(path, format_.read([*head[start:], *rest]), format_.name != "labels")
            except BadRow as error:
                raise WhaleviewError(f"{path}, {error}") from error
    raise WhaleviewError(
        f"{path} is not a table that whaleview knows. It needs columns such as clip_name and label, "
        "or to come from Raven, Audacity or ketos."
    )
