"""The models that a session has loaded, and the threshold at which a clip is a detection."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from psygnal import Signal

from whaleview.base.errors import require
from whaleview.models.classifier import Classifier


class LoadedModels:
    changed = Signal()
    chosen = Signal()  # the reviewer asked for the active model, and so wants to see its scores
    threshold_changed = Signal()
    unloaded = Signal(Classifier)
    taught_unloaded = Signal(str)  # with its class

    def __init__(self, models: Sequence[Classifier]) -> None:
        self._models = tuple(models)
        self._store_specific: list[Classifier] = []
        self._taught: dict[str, Classifier] = {}
        self._is_unasked = False
        self._usual_threshold = models[0].card.threshold
        self._chosen_threshold: float | None = None

    @property
    def all(self) -> tuple[Classifier, ...]:
        """The loaded models, the active one first."""
        return self._models

    @property
    def active(self) -> Classifier:
        """The model whose scores and paths are shown."""
        return self._models[0]

    @property
    def taught(self) -> Mapping[str, Classifier]:
        """Those that were taught in this store, by class."""
        return self._taught

    @property
    def is_active_taught(self) -> bool:
        return self.active in self._taught.values()

    @property
    def compared(self) -> tuple[Classifier, ...]:
        """The models whose paths are shown on a clip, the active one first.

        A taught model works at its own call's rate and length, so it goes only with its class's.
        """
        active = self.active
        return tuple(
            model
            for model in self._models
            if model.card.class_name == active.card.class_name
            or not (self.is_active_taught or model in self._taught.values())
        )

    @property
    def scoring(self) -> tuple[Classifier, ...]:
        """The models that score clips. Beside a taught one all do, since its clips are few."""
        return self._models if self.is_active_taught else self.compared

    @property
    def is_unasked(self) -> bool:
        """Whether the present signal is of a taught model's new version, or a scan's threshold."""
        return self._is_unasked

    @property
    def threshold(self) -> float:
        return self._usual_threshold if self._chosen_threshold is None else self._chosen_threshold

    @property
    def chosen_threshold(self) -> float | None:
        """None while the threshold is the usual one, which it then follows."""
        return self._chosen_threshold

    def for_another_store(self) -> list[Classifier]:
        """Return the loaded models, without those that were made from this store's verdicts."""
        own = [*self._store_specific, *self._taught.values()]
        return [model for model in self._models if model not in own]

    def activate(
        self, model: Classifier, is_store_specific: bool = False, is_chosen: bool = True
    ) -> None:
        """Make a model the active one, and load it if it is not loaded yet."""
        for loaded in self._models:
            if loaded.fingerprint == model.fingerprint and loaded.card == model.card:
                model = loaded
        if is_store_specific:
            self._store_specific.append(model)
        self._models = (model, *(other for other in self._models if other is not model))
        self.changed.emit()
        if is_chosen:
            self.chosen.emit()

    def set_taught(self, class_name: str, model: Classifier, is_active: bool) -> None:
        """Load a class's taught model, in the place of its earlier one if it had one."""
        earlier = self._taught.get(class_name)
        self._taught[class_name] = model
        models = [model if one is earlier else one for one in self._models]
        if earlier is None:
            models.append(model)
        self._models = tuple(sorted(models, key=lambda one: not (is_active and one is model)))
        with self._unasked():
            self.changed.emit()

    def unload_active(self) -> None:
        require(len(self._models) > 1, "This is the only model that is loaded.")
        model = self.active
        self._models = self._models[1:]
        classes = [name for name, one in self._taught.items() if one is model]
        self._taught = {name: one for name, one in self._taught.items() if one is not model}
        self.changed.emit()
        self.unloaded.emit(model)
        for name in classes:
            self.taught_unloaded.emit(name)

    def set_threshold(self, threshold: float | None) -> None:
        chosen = None if threshold is None else min(max(threshold, 0.0), 1.0)
        self._set_thresholds(self._usual_threshold, chosen)

    def set_usual_threshold(self, threshold: float) -> None:
        with self._unasked():
            self._set_thresholds(threshold, self._chosen_threshold)

    @contextmanager
    def _unasked(self) -> Iterator[None]:
        before = self._is_unasked
        self._is_unasked = True
        try:
            yield
        finally:
            self._is_unasked = before

    def _set_thresholds(self, usual: float, chosen: float | None) -> None:
        before = self.threshold
        self._usual_threshold = usual
        self._chosen_threshold = None if chosen == usual else chosen
        if self.threshold != before:
            self.threshold_changed.emit()
