"""Skipped inputs reach a Python caller, with or without a report."""

import warnings

import pytest

from whaleview.base.report import Report
from whaleview.base.warning import SkippedInputWarning, reporting_to


def skip(names, report=None):
    with reporting_to(report) as report:
        report.skipped += names


def test_without_a_report_one_warning_names_the_skipped_inputs_at_the_callers_line():
    with pytest.warns(SkippedInputWarning, match=r"(?s)2 inputs.*a\.wav.*b\.wav") as caught:
        skip(["a.wav", "b.wav", "a.wav"])
    assert [warning.filename for warning in caught] == [__file__]


def test_there_is_no_warning_with_a_report_or_with_nothing_skipped():
    report = Report()
    with warnings.catch_warnings(action="error"):
        skip(["a.wav"], report)
        skip([])
    assert report.skipped == ["a.wav"]


@pytest.mark.parametrize("category", [FutureWarning, DeprecationWarning])
def test_a_coming_change_fails_the_tests_if_it_concerns_whaleviews_own_code(category):
    with pytest.raises(category):
        warnings.warn_explicit("This will change.", category, "x.py", 1, "whaleview.dsp.x")
