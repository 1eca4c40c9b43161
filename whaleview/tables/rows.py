"""The row that every format of table is written from, and what a format provides."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from whaleview.base.labels import normalised

# In whaleview's own tables of spans, this column has the class that the row's label is about.
# "class" would not do, because in many labs' tables that is the label itself.
CLASS_HEADER = "label_class"


@dataclass(slots=True)
class Row:
    """What a table is to say about one clip."""

    file: str  # its name, with folders if another file shares it
    label: str
    start_s: float
    end_s: float
    channel: int | None = None  # counted from 0; None if nobody chose one
    low_hz: float = math.nan
    high_hz: float = math.nan
    file_start_s: float = 0.0  # where the row's file begins in the sequence of files
    others: dict[str, str] = field(default_factory=dict)  # the remaining cells, by header
    nyquist_hz: float = math.nan  # for formats that cannot leave a frequency out
    channel_count: int = 1  # of the file, for formats that cannot leave the channel out
    has_namesake: bool = False  # another file has its file's name
    full_path: str = ""


@dataclass(frozen=True)
class Format:
    """How to write one format of table."""

    name: str
    title: str
    write: Callable[[Sequence[Row], Path], None]
    suffix: str = ".txt"
    one_file_each: bool = False  # it has no column for the audio's name
    has_other_columns: bool = True  # it can hold a row's `others`


def with_other_columns(
    header: Sequence[str], rows: Sequence[Row], own_cells: Iterable[Sequence[object]]
) -> Iterator[Sequence[object]]:
    """Yield a format's header and each row's own cells, followed by the rows' other columns."""
    taken = {normalised(name) for name in header}
    names = dict.fromkeys(name for row in rows for name in row.others)
    extra = [name for name in names if normalised(name) not in taken]
    yield [*header, *extra]
    for row, cells in zip(rows, own_cells, strict=True):
        yield [*cells, *(row.others.get(name, "") for name in extra)]
