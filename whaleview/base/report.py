"""What a job has to tell the user besides its result, and ways to word counts and figures."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

NAMES_SHOWN = 5


@dataclass(repr=False)
class Report:
    """What a job skipped, and what else it has to say. Pass one in, and read it afterwards.

    Parameters
    ----------
    skipped : list of str, optional
        A sentence for each input that was left out, with its name and the cause.
    notes : list of str, optional
        Anything else that the user should know.
    unknown_labels : dict of str to int, optional
        Each text in a table's label column that was not understood, and its number of rows.
    """

    skipped: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    unknown_labels: dict[str, int] = field(default_factory=dict)

    def __repr__(self) -> str:
        notes = counted(len(self.notes), "note")
        unknown_labels = counted(len(self.unknown_labels), "unknown label")
        return f"<Report: {len(self.skipped):,} skipped, {notes}, {unknown_labels}>"

    def extend(self, other: "Report") -> None:
        """Add another report's entries to this one.

        Parameters
        ----------
        other : Report
            The report to take them from. It is not changed.
        """
        self.skipped += other.skipped
        self.notes += other.notes
        self.unknown_labels |= other.unknown_labels


def some_of(names: Sequence[str], total: int = 0) -> str:
    """List the first few names, and say how many more there are among them or in the `total`."""
    listed = ", ".join(names[:NAMES_SHOWN])
    more = max(len(names), total) - NAMES_SHOWN
    return f"{listed} and {more:,} more" if more > 0 else listed


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, as in "1 clip" and "2,000 clips"."""
    ending = "" if count == 1 else "es" if noun.endswith("x") else "s"
    return f"{count:,} {noun}{ending}"


def megabytes(size_bytes: int) -> str:
    """Return a size as text, rounded up to whole megabytes."""
    return f"{math.ceil(size_bytes / 2**20)} MB"


def figure_lines(figures: Mapping[str, object]) -> list[str]:
    """Return an indented line for each figure that is not None. A dict becomes a section."""
    lines = []
    for name, value in figures.items():
        if isinstance(value, dict):
            lines.append(f"  {name}")
            lines += [f"  {line}" for line in figure_lines(value)]
        elif value is not None:
            title = name.replace("_", " ")
            lines.append(f"  {title:40}{_figure_text(value)}")
    return lines


def _figure_text(value: object) -> str:
    if isinstance(value, tuple | list):  # an interval
        return " to ".join(map(_figure_text, value))
    if isinstance(value, float):
        return f"{value:.4f}"
    return str(value)


def duration_text(seconds: float) -> str:
    """Write a length of time to about three figures, in the largest unit that suits it."""
    for unit, unit_s in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= (2 if unit == "days" else 1) * unit_s:
            return f"{round(seconds / unit_s, 1):g} {unit}"
    return f"{seconds:.3g} s"
