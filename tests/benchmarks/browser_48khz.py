"""The Recordings workspace on a week at 48 kHz."""

from tests.benchmarks import browser


def run():
    browser.run(48_000, days=7)
