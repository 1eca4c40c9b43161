"""How long jobs report progress and learn that they should stop."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[str, float], None]
"""A function that a job calls with the name of its stage and the fraction that is finished.

It may raise `Cancelled` to stop the job. A public function also accepts None, and then uses
`progress = progress or silent`.
"""


def silent(_stage: str, _fraction: float) -> None:
    """Report nothing."""


def part(progress: Progress, index: int, count: int) -> Progress:
    """Return the progress function for step `index`, from 0, of `count` equal steps."""
    return lambda stage, fraction: progress(stage, (index + fraction) / count)
