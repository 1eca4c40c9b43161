"""Define a store's classes, and remove those that nothing uses."""

import numpy as np

from whaleview.base.arguments import require_kind
from whaleview.base.errors import require
from whaleview.base.sound_classes import SoundClass
from whaleview.store.store import Store
from whaleview.store.view import StoreView, require_store


def define_class(store: Store, sound_class: SoundClass) -> SoundClass:
    """Add a class to a store, or replace the spellings, codes and band of one that it has.

    Parameters
    ----------
    store : Store
        The store to change.
    sound_class : SoundClass
        The class. If its name is a spelling of one of the store's, that one keeps its name.

    Returns
    -------
    SoundClass
        The class as it was saved.

    Examples
    --------
    >>> define_class(store, SoundClass("cod grunt", ("cod",), low_hz=40, high_hz=200))
    """
    require_store(store)
    require_kind(sound_class, SoundClass, 'a class, such as SoundClass("cod grunt")')
    with store.changing() as contents:
        checked = contents.classes.checked(sound_class)
        contents.classes.save(checked)
    return checked


def remove_class(store: Store, name: str) -> None:
    """Remove a class that no verdict, table or run has ever used.

    Parameters
    ----------
    store : Store
        The store to change.
    name : str
        The class's name or another spelling.
    """
    require_store(store)
    name = require_unused(store, name)
    if store.class_name == name:
        store.select_class(store.classes.name[0])
    with store.changing() as contents:
        contents.classes = contents.classes.take(~contents.classes.name.equals(name))


def require_unused(store: StoreView, text: str) -> str:
    """Return the name of a class that can be removed, or raise an error that says why not."""
    name = store.classes.require(text).name
    require(store.classes.event_name(name), f"{name} is the store's first class, and must stay.")
    tables = (store.events, store.imported_labels, store.runs, store.pages)
    require(
        not any(np.any(table.class_name.equals(name)) for table in tables),
        f"{name} cannot be removed, because verdicts, labels or scans in the store are about it.",
    )
    return name
