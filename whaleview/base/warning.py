"""Warning Python callers about skipped inputs when they did not ask for a report."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from whaleview.base.report import Report, counted

MAX_LINES = 20


class SkippedInputWarning(UserWarning):
    """Some inputs were left out of a result. Pass a `Report` to get the list instead."""


@contextmanager
def reporting_to(report: Report | None) -> Iterator[Report]:
    """Yield the caller's report or, without one, a new report that ends in a warning.

    The warning is given once, only if inputs were skipped, and points at the line that called
    the function in which this is used.
    """
    if report is not None:
        yield report
        return
    own_report = Report()
    yield own_report
    skipped = list(dict.fromkeys(own_report.skipped))
    if not skipped:
        return
    lines = [f"Skipped {counted(len(skipped), 'input')}:", *skipped[:MAX_LINES]]
    if len(skipped) > MAX_LINES:
        lines.append(f"and {len(skipped) - MAX_LINES:,} more. Pass a Report to get them all.")
    # The frames are this generator, contextlib, the public function and its caller.
    warnings.warn("\n  ".join(lines), SkippedInputWarning, stacklevel=4)
