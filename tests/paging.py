"""A session with no window, in which pages are turned as the Recordings workspace turns them."""

import threading
from dataclasses import replace

import whaleview
from whaleview.review.browser import SeenPage
from whaleview.review.jobs import JobRunner
from whaleview.review.messages import Messages
from whaleview.review.options import OptionValues
from whaleview.review.render import DisplaySettings
from whaleview.review.session import Session

WIDTH_PX = 1250


class Analyst:
    def __init__(self, store, model, name="ann"):
        self.store = store
        self._wakes = threading.Semaphore(0)
        self.errors = []
        self.runner = JobRunner(self._wakes.release, self.errors.append)
        options = OptionValues(DisplaySettings(500), 2000, reviewer=name)
        self.session = Session(store, [model], options, self.runner, Messages())
        self.browser = self.session.browser
        self.paging = self.session.paging

    def settle(self):
        while self.runner.thread_count:
            assert self._wakes.acquire(timeout=60)
            self.runner.deliver()
        assert not self.errors
        return self

    def start(self, mode):
        self.paging.set_mode(mode)
        return self.settle()

    def seen(self, **changes):
        browser = self.browser
        page = SeenPage(
            timeline=browser.timeline,
            start_s=browser.start_s,
            end_s=browser.end_s,
            channels=browser.channels,
            low_hz=browser.settings.bottom_hz,
            high_hz=browser.settings.high_hz,
            pixel_s=browser.row_s / WIDTH_PX,
            height_px=300,
            shown_s=5.0,
            blanks=(),
        )
        return replace(page, **changes)

    def turn(self, count=1, **changes):
        for _ in range(count):
            self.browser.turn_page(1, self.seen(**changes))
        return self.settle()

    def days(self):
        return whaleview.daily_presence(self.store)

    def close(self):
        self.settle().session.close()
