"""Asking about tables before they are imported, and undoing or repeating an import."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Protocol
from weakref import WeakKeyDictionary

from psygnal import Signal

from whaleview.base.arrays import Ints
from whaleview.importing.sources import split_stores
from whaleview.review.import_messages import IMPORTING, import_message, undo_summary
from whaleview.review.import_undo import UNDO_JOB
from whaleview.review.jobs import JobRunner
from whaleview.review.messages import Message, Messages, Remedy
from whaleview.review.opening import Addition, OpenRequest, TablesRefused, store_to_add_to
from whaleview.review.session import Session
from whaleview.review.table_intake import TableIntake
from whaleview.review.table_words import in_window_words
from whaleview.store.reverting import ImportStep, Reversal
from whaleview.store.store import Store


class StoreOpener(Protocol):
    """What `SessionManager` does for imports."""

    @property
    def session(self) -> Session: ...
    def open(self, request: OpenRequest) -> None: ...
    def add(self, request: OpenRequest) -> None: ...
    def go_on_without(self, undone: ImportStep, store: Store, new_rows: Ints) -> None: ...


class TableImports:
    """It outlasts a session, because undoing an import makes a new one."""

    intake_started = Signal(TableIntake)  # it may have questions about some tables

    def __init__(self, opener: StoreOpener, runner: JobRunner, messages: Messages) -> None:
        self._opener = opener
        self._runner = runner
        self._messages = messages
        self._intakes: list[TableIntake] = []
        self._requests: WeakKeyDictionary[ImportStep, OpenRequest] = WeakKeyDictionary()
        messages.explain(TablesRefused, self._offer_preview)

    def ask(
        self,
        request: OpenRequest,
        on_settled: Callable[[OpenRequest], object],
        later_texts: Mapping[Path, Mapping[str, int]] | None = None,
    ) -> None:
        """Settle in the background how the tables are read, with a preview where that is needed."""
        intake = self._intake(request, on_settled, later_texts)
        self._intakes.append(intake)
        intake.ended.connect(lambda: self._intakes.remove(intake))
        self.intake_started.emit(intake)
        intake.start()

    def settle_now(self, request: OpenRequest) -> OpenRequest | None:
        """Settle that on this thread. Returns None if the user must be asked."""
        return self._intake(request, self._opener.open).settle_now()

    def cancel(self) -> None:
        for intake in list(self._intakes):
            intake.cancel()

    def report(self, request: OpenRequest, added: Addition) -> None:
        """Say where the tables' rows went, and make their import the next thing to undo."""
        request = replace(request, paths=split_stores(request.paths)[1])
        undo = None
        if added.step:
            self._opener.session.history.add_import(added.step)
            self._requests[added.step] = request
            undo = partial(self.undo, added.step)
        self._messages.withdraw_outcome(IMPORTING)
        self._messages.withdraw_outcome(UNDO_JOB)
        read_again = partial(self._read_again, request, added)
        offer = self._class_offer(added.labelled_classes)
        self._messages.post(import_message(request, added, read_again, undo, offer))

    def _class_offer(self, labelled: list[str]) -> Remedy | None:
        """Offer the tables' class, if the list is of one that they say nothing about."""
        classes = self._opener.session.classes
        if not labelled or classes.name in labelled:
            return None
        return Remedy(f"Review {labelled[0][:24]}", partial(classes.choose, labelled[0]))

    def undo(self, step: ImportStep, then: Callable[[], object] | None = None) -> None:
        def go_on(store: Store, reversal: Reversal) -> None:
            self._opener.go_on_without(step, store, reversal.new_rows)
            request = self._requests[step]
            preview = partial(self._opener.add, _to_preview(request))
            remedy = None if then else Remedy("Preview the table again…", preview)
            summary = undo_summary(request, reversal)
            self._messages.post(Message(summary, remedy=remedy, action=UNDO_JOB))
            if then:
                then()

        self._opener.session.import_undo.start(step, go_on)

    def redo(self, step: ImportStep) -> None:
        self._opener.add(self._requests[step])

    def _intake(
        self,
        request: OpenRequest,
        on_settled: Callable[[OpenRequest], object],
        later_texts: Mapping[Path, Mapping[str, int]] | None = None,
    ) -> TableIntake:
        session = self._opener.session
        is_open = request.store_path().resolve() == session.store.path
        intake = TableIntake(
            request,
            session.audio_snapshot().snapshot if is_open else partial(store_to_add_to, request),
            session.options.display,
            self._runner,
            lambda settled: self._messages.attempt(on_settled, settled),
            self._messages.post_error,
            later_texts,
        )
        if is_open:  # its answers are about this store, and must not reach the next
            session.closing.connect(intake.cancel)
        return intake

    def _offer_preview(self, error: TablesRefused) -> Message:
        preview = partial(self._opener.open, _to_preview(error.request))
        return Message(in_window_words(str(error)), remedy=Remedy("Preview the table…", preview))

    def _read_again(self, request: OpenRequest, added: Addition) -> None:
        """Show an import's preview. Other choices then take the place of the first."""

        def import_again(settled: OpenRequest) -> None:
            if added.step is None or _only_explains_texts(settled, request, added):
                self._opener.add(settled)
            else:
                self.undo(added.step, then=partial(self._opener.add, settled))

        self.ask(_to_preview(request), import_again, added.unknown_texts)


def _to_preview(request: OpenRequest) -> OpenRequest:
    return replace(request, is_settled=False, wants_preview=True)


def _only_explains_texts(later: OpenRequest, first: OpenRequest, added: Addition) -> bool:
    """Return whether importing again would only label rows that the first import could not."""

    def is_alike(table: Path) -> bool:
        old, new = first.choices_for(table), later.choices_for(table)
        unknown = (*added.unknown_texts.get(table, ()), *old.unexplained)
        known = {text: target for text, target in new.mapping.items() if text not in unknown}
        return old == replace(new, mapping=known, unexplained=old.unexplained)

    return list(later.tables) == list(first.tables) and all(map(is_alike, first.tables))
