"""How long jobs report progress and learn that they should stop."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[str, float], None]
"""Called with what is being done and the fraction finished. It raises `Cancelled` to stop
the job."""


def silent(_stage: str, _fraction: float) -> None:
    """Report nothing."""


def part(progress: Progress, index: int, count: int) -> Progress:
    """The progress of step `index` among `count` equal steps."""
    return lambda stage, fraction: progress(stage, (index + fraction) / count)
