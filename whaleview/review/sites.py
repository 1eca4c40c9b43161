"""The site to which the queues and the results are limited."""

import numpy as np
from psygnal import Signal

from whaleview.base.arrays import Mask
from whaleview.base.errors import require
from whaleview.store.clip_times import clip_places
from whaleview.store.view import StoreView

ALL_SITES = ""


class SiteChoice:
    """A site is a deployment. The choice is `ALL_SITES`, or else one deployment's name."""

    changed = Signal()  # another site was chosen
    list_changed = Signal()

    def __init__(self, store: StoreView) -> None:
        self._store = store
        self._names = sorted(store.deployments.name.tolist())
        self._name = ALL_SITES

    @property
    def names(self) -> list[str]:
        return self._names

    @property
    def name(self) -> str:
        return self._name

    def choose(self, name: str) -> None:
        require(name in (ALL_SITES, *self._names), f"There is no site named '{name}'.")
        if name != self._name:
            self._name = name
            self.changed.emit()

    def follow_store(self) -> None:
        """List the sites again. If the chosen one was renamed or joined, all are chosen."""
        names = sorted(self._store.deployments.name.tolist())
        if names != self._names:
            self._names = names
            if self._name not in names:
                self.choose(ALL_SITES)
            self.list_changed.emit()


def clips_at_site(store: StoreView, site: str) -> Mask:
    """Return which clips were recorded at a site, or all of them for `ALL_SITES`."""
    if site == ALL_SITES:
        return np.ones(len(store), bool)
    places = clip_places(store)
    return np.asarray(places.deployment == places.deployment_names.index(site))
