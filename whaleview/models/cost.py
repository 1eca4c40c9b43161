"""Estimates of the memory and time that a model needs, and the limits on them.

A small file can describe an enormous computation, so a model is costed from its shapes before it
is trained or run. The estimates are rough upper bounds.
"""

import math
from dataclasses import dataclass

from whaleview.base.errors import require
from whaleview.base.limits import MAX_CLIP_SAMPLES

MIN_WINDOW_SAMPLES = 16
MAX_WINDOW_SAMPLES = MAX_CLIP_SAMPLES // 8
MAX_MEMORY_BYTES = 2**30
# This many multiplications take a few seconds on one core.
MAX_OPERATIONS = 10**11
# One core scores as many windows at once as fit in this much memory, and at least one.
BLOCK_BYTES = 2**28
# The unit of time is one multiplication inside a matrix product. These are the times of one numpy
# operation on one element, and of one step of a Python loop over arrays.
ELEMENT_OPERATIONS = 30
LOOP_OPERATIONS = 100_000


@dataclass(frozen=True)
class Cost:
    """The working memory and the time of one computation."""

    memory_bytes: int = 0
    operations: int = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.memory_bytes + other.memory_bytes, self.operations + other.operations)


def filter_bank_cost(frames: int, frame_samples: int, filters: int) -> Cost:
    """Estimate the cost of a spectrogram, its filter bank, and the features made from that."""
    per_sample = 4 * math.ceil(math.log2(frame_samples)) + filters // 2
    return Cost(
        memory_bytes=frames * (16 * frame_samples + 48 * filters),
        operations=frames * (frame_samples * per_sample + filters**2),
    )


def windows_per_block(cost: Cost, window_samples: int, block_samples: int) -> int:
    """Count the windows, each of this cost, that fit in `block_samples` and in `BLOCK_BYTES`."""
    return max(1, min(block_samples // window_samples, BLOCK_BYTES // cost.memory_bytes))


def check_window(window_samples: int) -> None:
    """Refuse a window that no model may have."""
    require(
        MIN_WINDOW_SAMPLES <= window_samples <= MAX_WINDOW_SAMPLES,
        f"A model's window must hold {MIN_WINDOW_SAMPLES} to {MAX_WINDOW_SAMPLES:,} samples, "
        f"and this one holds {window_samples:,}.",
    )


def check_cost(cost: Cost) -> None:
    """Refuse a model that needs more memory or time for one step than the limits allow."""
    advice = "A model must be smaller, or have fewer filters or frames in its window."
    require(
        cost.memory_bytes <= MAX_MEMORY_BYTES,
        f"The model needs {cost.memory_bytes >> 20:,} MB of working memory, and the limit is "
        f"{MAX_MEMORY_BYTES >> 20:,} MB. {advice}",
    )
    require(
        cost.operations <= MAX_OPERATIONS,
        f"The model needs {cost.operations // 10**9:,} billion operations at a time, and the "
        f"limit is {MAX_OPERATIONS // 10**9:,} billion. {advice}",
    )
