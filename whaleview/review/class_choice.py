"""The class that the reviewer's verdicts are about, and the classes of the number keys."""

from collections.abc import Callable, Sequence

import numpy as np
from psygnal import Signal

from whaleview.base.errors import WhaleviewError, require
from whaleview.base.labels import UNLABELLED
from whaleview.base.offered_classes import with_offered
from whaleview.base.progress import Progress
from whaleview.base.report import Report
from whaleview.base.sound_classes import SoundClass, find_class
from whaleview.detection.model_arguments import class_of_model, is_for_class
from whaleview.models.classifier import Classifier
from whaleview.review.loaded_models import LoadedModels
from whaleview.review.options import Options
from whaleview.review.store_writer import StoreChange, StoreWriter
from whaleview.store.class_editing import define_class, remove_class, require_unused
from whaleview.store.store import Store

KEY_COUNT = 9


class ClassChoice:
    """The chosen class belongs to the store. Once it is in use, no change of model alters it."""

    changed = Signal()  # another class was chosen
    list_changed = Signal()  # the store's classes, or those of the keys

    def __init__(
        self, store: Store, models: LoadedModels, options: Options, writer: StoreWriter
    ) -> None:
        self._store = store
        self._models = models
        self._options = options
        self._writer = writer
        self._announced_count = len(store.classes)

    @property
    def name(self) -> str:
        return self._store.class_name

    @property
    def own(self) -> list[SoundClass]:
        """The store's classes, in order."""
        return self._store.classes.all()

    @property
    def offered(self) -> list[SoundClass]:
        """The offered classes that the store does not have."""
        return with_offered(self.own)[len(self._store.classes) :]

    @property
    def suits_active_model(self) -> bool:
        """Whether the active model's scores are about the chosen class."""
        return is_for_class(self._models.active, self._store)

    @property
    def keyed(self) -> list[str]:
        """The names that the keys 1 to 9 stand for: the reviewer's list, then the store's classes.

        A key keeps its class whichever is chosen, but the chosen class's key is the first class's.
        """
        known = with_offered(self.own)
        typed = self._options.values.keyed_names
        names = [(find_class(text, known) or SoundClass(text)).name for text in typed]
        first, *others = self._store.classes.name.tolist()
        names = [*names, *(name for name in others if name not in names)][:KEY_COUNT]
        if first in names or self.name == first:
            return names
        if self.name in names:
            return [first if name == self.name else name for name in names]
        return [*names, first][:KEY_COUNT]

    def name_for(self, text: str) -> str | None:
        """Return the name that a text has or would have as a class, or None if it cannot be one."""
        try:
            return self._store.classes.known_or_new(text).name
        except WhaleviewError:
            return None

    def set_keyed(self, names: Sequence[str]) -> None:
        self._options.update(keyed_names=names)
        self.list_changed.emit()

    def choose(self, name: str) -> None:
        """Make verdicts be about this class. If a loaded model detects it, make that active."""
        before = self.name
        self._store.select_class(name)
        if self.name == before:
            return
        self.announce_new_classes()
        suitable = [model for model in self._models.all if is_for_class(model, self._store)]
        suitable.sort(key=lambda model: model is not self._models.taught.get(self.name))
        # A taught model can make nothing of another class's sounds.
        if not suitable and self._models.is_active_taught:
            suitable = self._models.for_another_store()
        if suitable and suitable[0] is not self._models.active:
            self._models.activate(suitable[0], is_chosen=False)
        self.changed.emit()

    def follow_model(self, model: Classifier) -> None:
        """Choose the class that a model detects, if nothing has been done in the chosen one."""
        store = self._store
        if is_for_class(model, store) or not self._writer.is_writable:
            return
        is_unused = self.name not in store.classes_in_use()
        name = class_of_model(model, store) or self.name_for(model.card.class_name)
        if name and is_unused and np.all(store.clips.label == UNLABELLED):
            self.choose(name)

    def announce_new_classes(self) -> None:
        """Call this after anything that may have added a class to the store."""
        if self._announced_count != len(self._store.classes):
            self._announced_count = len(self._store.classes)
            self.list_changed.emit()

    def define(self, sound_class: SoundClass, is_new: bool) -> SoundClass:
        """Add or change a class, and return it as it will be saved. A wrong one is refused now.

        A new class is chosen, or the boxes that are drawn next would be the earlier class's.
        """
        checked = self._store.classes.checked(sound_class)
        require(
            not (is_new and self._store.classes.find(checked.name)),
            f"'{sound_class.name}' already names the class {checked.name}.",
        )
        chosen = checked.name if is_new else None
        self._submit("Saving the class", lambda draft: define_class(draft, checked), chosen)
        return checked

    def remove(self, name: str) -> None:
        """Remove a class that nothing uses. If something does, that is refused now."""
        if require_unused(self._store, name) == self.name:
            self.choose(self._store.classes.name[0])
        self._submit("Removing the class", lambda draft: remove_class(draft, name))

    def _submit(
        self, title: str, edit: Callable[[Store], object], chosen: str | None = None
    ) -> None:
        def apply(draft: Store, _: Progress) -> Report:
            edit(draft)
            return Report()

        def finish(_: Report) -> None:
            self._announced_count = len(self._store.classes)
            self.list_changed.emit()
            if chosen:
                self.choose(chosen)

        self._writer.submit(StoreChange(title, apply, finish, is_settings_only=True))
