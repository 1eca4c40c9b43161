"""The audit's verdicts, each with the detector and threshold that it was sampled by."""

from dataclasses import dataclass

import numpy as np

from whaleview.base.arrays import Ints
from whaleview.base.labels import UNLABELLED
from whaleview.store.runs import detector_names
from whaleview.store.schema import EventKind
from whaleview.store.view import StoreView

QUEUE = "audit"
SEPARATOR = " at threshold "
USUAL_THRESHOLD = "default"


@dataclass(frozen=True)
class AuditSetting:
    """What an audit sampled. A verdict keeps it as its text."""

    detector: str  # empty if it is not known
    threshold: float | None  # None for the detector's usual one
    has_threshold: bool = True  # False for a verdict that does not say

    @classmethod
    def of_verdict(cls, text: str, model: str) -> "AuditSetting":
        detector, _, threshold = text.rpartition(SEPARATOR)
        try:
            return cls(detector, None if threshold == USUAL_THRESHOLD else float(threshold))
        except ValueError:
            return cls(model, None, has_threshold=False)

    @property
    def text(self) -> str:
        threshold = USUAL_THRESHOLD if self.threshold is None else float(self.threshold)
        return f"{self.detector}{SEPARATOR}{threshold}"

    def is_about(self, store: StoreView, *names: str) -> bool:
        """Return whether this audit was of a detector that has one of these names."""
        if not self.detector or self.detector in names:
            return True
        if self.detector in detector_names(store.runs, store.class_name):
            return False
        # With a model that has made no scan, the audit is of the other models' scans.
        imported = detector_names(store.runs, store.class_name, only_imported=True)
        return not set(names) & set(imported)


def audit_labels(store: StoreView) -> Ints:
    """Return each clip's latest verdict from the audit's queue, or UNLABELLED."""
    events = store.events
    newest_first = _verdicts(store)[::-1]
    rows, newest = np.unique(events.clip[newest_first], return_index=True)
    labels = np.full(len(store), UNLABELLED)
    labels[rows] = events.label[newest_first[newest]]
    return labels


def audits_of(store: StoreView, *names: str) -> dict[AuditSetting, Ints]:
    """Return the clips that were judged in each audit of the detector with one of these names."""
    events = store.events
    verdicts = _verdicts(store)
    texts, text_of = events.text.factorize(verdicts)
    models, model_of = events.model.factorize(verdicts)
    pair_of = text_of.astype(np.int64) * len(models) + model_of
    audits: dict[AuditSetting, Ints] = {}
    for pair in np.unique(pair_of):
        setting = AuditSetting.of_verdict(texts[pair // len(models)], models[pair % len(models)])
        if setting.is_about(store, *names):
            rows = events.clip[verdicts[pair_of == pair]]
            audits[setting] = np.append(audits.get(setting, rows[:0]), rows)
    return audits


def _verdicts(store: StoreView) -> Ints:
    valid = store.valid_events(EventKind.VERDICT)
    return np.asarray(valid[store.events.queue.equals(QUEUE, valid)])
