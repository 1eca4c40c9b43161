"""Remembering the page at which a reviewer stopped browsing a store."""

from dataclasses import dataclass

from whaleview.review.browser import Browser
from whaleview.review.personal_files import personal_file, read_choice, write_choice
from whaleview.store.view import StoreView

SUFFIX = ".page.json"


@dataclass(frozen=True)
class SavedPage:
    site: str
    start_s: float  # by the clock, which holds when files are added, unless the site has no dates
    row_s: float
    is_shown: bool

    @classmethod
    def of(cls, browser: Browser) -> "SavedPage":
        timeline = browser.timeline
        start_s = float(timeline.clock_s(browser.start_s)) if timeline.is_dated else browser.start_s
        return cls(timeline.name, start_s, browser.row_s, browser.is_shown)

    def show_in(self, browser: Browser) -> None:
        if self.site in browser.site_names:
            browser.open_site(self.site)
            timeline = browser.timeline
            start_s = float(timeline.time_at(self.start_s)) if timeline.is_dated else self.start_s
            browser.show(start_s, self.row_s * browser.settings.row_count)
        browser.set_shown(self.is_shown)


def save_page(store: StoreView, browser: Browser) -> None:
    if store.path and len(store.recordings):
        write_choice(personal_file(store, SUFFIX), SavedPage.of(browser))


def restore_page(store: StoreView, browser: Browser) -> None:
    if len(store.recordings) and (page := read_choice(personal_file(store, SUFFIX), SavedPage)):
        page.show_in(browser)
