"""The timelines of a store's sites, kept until its recordings or their zones change."""

from whaleview.store.site_timeline import SiteTimeline
from whaleview.store.view import StoreView


class SiteTimelines:
    """Building a timeline sorts a site's recordings, and several parts ask for it at every save."""

    def __init__(self, store: StoreView) -> None:
        self._store = store
        self._start_again()

    def of(self, site: str) -> SiteTimeline:
        """Return the site's timeline, as the store is now."""
        store = self._store
        if not (
            store.recordings.equals(self._recordings)
            and store.deployments.equals(self._deployments)
            and store.settings == self._settings
        ):
            self._start_again()
        if site not in self._timelines:
            self._timelines[site] = SiteTimeline.of(store, site)
        return self._timelines[site]

    def _start_again(self) -> None:
        self._recordings = self._store.recordings.snapshot()
        self._deployments = self._store.deployments.snapshot()
        self._settings = dict(self._store.settings)  # they hold the usual zone
        self._timelines: dict[str, SiteTimeline] = {}
