"""What a job has to tell the user besides its result."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

SHOWN = 5


@dataclass
class Report:
    skipped: list[str] = field(default_factory=list)  # inputs that were left out, each named
    notes: list[str] = field(default_factory=list)
    unknown_labels: dict[str, int] = field(default_factory=dict)  # each text, and its rows

    def absorb(self, other: "Report") -> None:
        self.skipped += other.skipped
        self.notes += other.notes
        self.unknown_labels |= other.unknown_labels


def some_of(names: Sequence[str]) -> str:
    more = f" and {len(names) - SHOWN:,} more" if len(names) > SHOWN else ""
    return ", ".join(names[:SHOWN]) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def figure_lines(figures: dict[str, Any]) -> list[str]:
    def shown(value: Any) -> str:
        if isinstance(value, tuple | list):
            return " to ".join(map(shown, value))
        return f"{value:.4f}" if isinstance(value, float) else str(value)

    lines = []
    for name, value in figures.items():
        if isinstance(value, dict):
            lines += [f"  {name}", *(f"  {line}" for line in figure_lines(value))]
        elif value is not None:
            lines.append(f"  {name.replace('_', ' '):40}{shown(value)}")
    return lines
