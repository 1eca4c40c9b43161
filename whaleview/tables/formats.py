"""List the table formats, and read a table in whichever of them its content shows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from whaleview.base.errors import WhaleviewError
from whaleview.tables import audacity, clip_labels, ketos, raven
from whaleview.tables.rows import BadRow, Row, StartFinder
from whaleview.tables.splitting import Line, possible_splits

# They are tried in this order, so formats with a header come before those without.
FORMATS = (
    raven.FORMAT,
    ketos.FORMAT,
    clip_labels.FORMAT,
    audacity.FORMAT,
    clip_labels.FORMAT_WITHOUT_HEADER,
)
WRITERS = {format_.name: format_ for format_ in FORMATS if format_.write}
HEAD_LINES = 50


@dataclass(frozen=True)
class Table:
    """The rows of one label or annotation file."""

    path: Path
    rows: list[Row]
    has_spans: bool  # each row is a span of a recording, not a whole file


@dataclass(frozen=True)
class _SplitLines:
    """One way to split a file into cells. Only its first lines have been read."""

    head: list[Line]
    rest: Iterator[Line]

    @property
    def multi_cell_lines(self) -> int:
        return sum(len(cells) > 1 for _, cells in self.head)


def read_table(path: Path) -> Table:
    """Read a table of any known format, separator and encoding."""
    found = find_table(path, [format_.find_start for format_ in FORMATS])
    if found is None:
        raise WhaleviewError(
            f"{path} is not a table that whaleview knows. It needs columns such as clip_name and"
            " label, or to come from Raven, Audacity or ketos."
        )
    index, lines = found
    if not lines:
        # Audacity saves a track with no labels as an empty .txt.
        return Table(path, [], has_spans=path.suffix.lower() == ".txt")
    try:
        return Table(path, FORMATS[index].read(lines), FORMATS[index].has_spans)
    except BadRow as error:
        raise WhaleviewError(f"{path}, {error}") from error


def find_table(path: Path, finders: Sequence[StartFinder]) -> tuple[int, list[Line]] | None:
    """Return the index of the first finder that finds a table in a file, and the table's lines.

    An empty file gives no lines. One in which no table is found gives None.
    """
    splits = []
    errors = []
    for lines in possible_splits(path):
        try:
            splits.append(_SplitLines(list(islice(lines, HEAD_LINES)), lines))
        except WhaleviewError as error:  # a good table may fail with the wrong separator
            errors.append(error)
    if not errors and not any(split.head for split in splits):
        return 0, []
    for index, find_start in enumerate(finders):
        split = _best_split(find_start, splits)
        if split is not None:
            return index, [*split.head, *split.rest]
    if errors:
        raise errors[0]
    return None


def _best_split(find_start: StartFinder, splits: Sequence[_SplitLines]) -> _SplitLines | None:
    """Return the split that best fits a format, from the table's first line, if any does."""
    fitting = []
    for split in splits:
        start = find_start(split.head)
        if start is not None:
            fitting.append(_SplitLines(split.head[start:], split.rest))
    if not fitting:
        return None
    # The true separator splits the most lines. A tie goes to the earlier separator.
    best = max(fitting, key=lambda split: split.multi_cell_lines)
    is_mostly_split = 2 * best.multi_cell_lines > len(best.head)
    return best if is_mostly_split or len(best.head) <= 2 else None
