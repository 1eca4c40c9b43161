"""Find more like these: train a model on a class's boxes, and again as its proposals are judged."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

import numpy as np
from psygnal import Signal

from whaleview.base.arrays import Ints
from whaleview.base.errors import WhaleviewError, require
from whaleview.base.labels import CALL, NOT_CALL, UNLABELLED
from whaleview.base.progress import Progress
from whaleview.base.report import Report, counted
from whaleview.detection.model_arguments import is_for_class
from whaleview.detection.proposing import SearchPlace, store_proposals
from whaleview.models.classifier import Classifier
from whaleview.review.browser import Browser
from whaleview.review.clip_queue import ClipQueue
from whaleview.review.detector_choice import ACTIVE_MODEL, DetectorChoice
from whaleview.review.jobs import JobScope
from whaleview.review.loaded_models import LoadedModels
from whaleview.review.messages import Message, Messages, Remedy, Topic
from whaleview.review.options import Options
from whaleview.review.queues import TEACHING
from whaleview.review.scan_job import BackgroundScan
from whaleview.review.short_files import make_recordings
from whaleview.review.sites import ALL_SITES, SiteChoice
from whaleview.review.store_writer import StoreChange, StoreWriter
from whaleview.review.taught_models import examples_text, remember_files, save_taught_model
from whaleview.review.teaching_job import ProposalBatch, TeachingRequest, require_examples, teach
from whaleview.store.proposals import open_proposals, set_proposals
from whaleview.store.runs import detector_names
from whaleview.store.season_schema import NO_RECORDING
from whaleview.store.store import Store
from whaleview.training.call_fitting import taught_name

TEACH_JOB = "teaching"
TITLE = "Find more like these"
# It learns again after this many verdicts, or after this share of those that it has learnt from.
MIN_NEW_VERDICTS = 8
SHARE_OF_NEW_VERDICTS = 0.2
# Each version of a model searches all the recordings only if that takes less than this.
QUICK_PASS_S = 10.0


class TeachingParts(Protocol):
    """What teaching needs of the session."""

    browser: Browser
    detectors: DetectorChoice
    jobs: JobScope
    messages: Messages
    models: LoadedModels
    options: Options
    queue: ClipQueue
    scan: BackgroundScan
    sites: SiteChoice
    writer: StoreWriter


@dataclass(eq=False)
class _ClassProgress:
    """How far the teaching of one class has come in this session."""

    labels: Ints  # of every clip, when training last began
    learnt: Ints  # likewise, but for the model that is in use
    place: SearchPlace = field(default_factory=SearchPlace)
    site: str = ALL_SITES  # that the pass is through
    is_stopped: bool = False  # by the reviewer, so that only she starts a long search again
    problem: str = ""


@dataclass(eq=False)
class _Round:
    """One training, and the search with its model."""

    class_name: str
    is_asked: bool
    labels: Ints  # of every clip, which it learns from
    report: Report = field(default_factory=Report)
    is_learning: bool = True  # until its model is in use
    is_searching: bool = True
    has_model: bool = False  # even if that is still being saved
    unsaved: ProposalBatch | None = None  # gathered while an earlier save is on its way


class Teaching:
    """One class is trained and searched for at a time. Verdicts go on meanwhile."""

    changed = Signal()  # what `status` says
    began = Signal()  # at the reviewer's request, so that Review is to be shown

    def __init__(self, parts: TeachingParts, store: Store) -> None:
        self._parts = parts
        self._store = store
        self._progress: dict[str, _ClassProgress] = {}
        self._round = _Round("", False, np.zeros(0, int), is_learning=False, is_searching=False)
        self._unsaved_count = 0
        self._after_learning: Callable[[], object] | None = None
        self.changed.connect(self._go_on_after_learning)
        parts.models.taught_unloaded.connect(self._forget)
        parts.writer.file_changed.connect(self._save_beside_new_file)

    @property
    def is_saving(self) -> bool:
        """Whether a change of its own is on its way into the store."""
        return self._unsaved_count > 0

    @property
    def is_learning(self) -> bool:
        """Whether a new model and its first proposals are on their way, for any class."""
        return self._round.is_learning

    @property
    def is_searching(self) -> bool:
        """Whether its job is running, for any class."""
        return self._round.is_searching

    @property
    def is_busy(self) -> bool:
        """Whether more proposals may come for the chosen class."""
        is_working = self.is_saving or self.is_searching
        return is_working and self._round.class_name == self._store.class_name

    @property
    def is_in_use(self) -> bool:
        """Whether the active model is the one that was taught for the chosen class."""
        models = self._parts.models
        return models.taught.get(self._store.class_name) is models.active

    @property
    def status(self) -> str:
        """Say what the chosen class's model has learnt from, and what is being done."""
        name = self._store.class_name
        model = self._parts.models.taught.get(name)
        if self._parts.options.values.is_blind:
            return "The model does not learn in blind mode." if model else ""
        sentences = [f"Learnt from {examples_text(model)}."] if model else []
        if self.is_busy and self._round.is_learning:
            sentences.append("Learning again…" if model else "Learning from your boxes…")
        elif self.is_busy:
            sentences.append("Searching…")
        elif name in self._progress and self._progress[name].problem:
            sentences.append(self._progress[name].problem)
        elif name in self._progress and self._progress[name].is_stopped:
            sentences.append("The search was stopped.")
        return " ".join(sentences)

    def find_more(self, is_confirmed: bool = False) -> None:
        """Train for the chosen class now, search, and list the clips that would teach it most."""
        parts = self._parts
        store = self._store
        parts.writer.require_writable()
        parts.options.require_sight()
        require(not parts.scan.is_running, "A scan is running. Wait for it to finish, or stop it.")
        require_examples(store)
        if not is_confirmed and self._ask_about_better_model():
            return
        parts.messages.withdraw(Topic.SCAN_OFFER)
        progress = self._progress_of_class()
        progress.is_stopped = False
        if progress.place.is_finished:
            progress.place = SearchPlace()
        # Review is shown now and not with the first candidate, when a key may be on its way.
        self.began.emit()
        parts.detectors.choose(ACTIVE_MODEL)
        if parts.queue.choice.key != TEACHING or not parts.queue.choice.lists_whole_queue:
            parts.queue.choose(TEACHING, keeps_search=False)
        start = partial(self._start, store.class_name, is_asked=True)
        boxes = (store.clips.label == CALL) & (store.clips.whole_file == 0)
        if np.any(store.clips.recording[boxes] == NO_RECORDING):
            make_recordings(parts.writer, parts.messages, start)
        else:
            start()

    def discard_proposals(self) -> None:
        """Stop, and withdraw the chosen class's proposals of which nobody has said anything."""
        name = self._store.class_name
        require(len(open_proposals(self._store)), f"No candidate for {name} is waiting.")
        self._stop(name)

        def withdraw(draft: Store) -> None:
            with draft.changing() as contents:
                set_proposals(contents, name, np.zeros(0, int), np.zeros(0))

        self._submit(withdraw, lambda: self._parts.queue.refresh(keeps_progress=True))

    def follow_verdicts(self) -> None:
        """Learn again, if enough was judged in the queue that teaches, or anything taken back."""
        parts = self._parts
        if not self.is_in_use or parts.queue.choice.key != TEACHING or parts.browser.is_shown:
            return
        is_held_up = parts.scan.is_running or parts.options.values.is_blind
        if is_held_up or self._round.is_learning or not parts.writer.is_writable:
            return
        learnt = self._progress_of_class().labels
        labels = self._store.clips.label
        new_count = np.count_nonzero(labels[: len(learnt)] != learnt)
        new_count += np.count_nonzero(labels[len(learnt) :] != UNLABELLED)
        share = SHARE_OF_NEW_VERDICTS * np.count_nonzero(learnt != UNLABELLED)
        is_urgent = parts.queue.row is None or _is_any_taken_back(learnt, labels)
        if new_count >= (1 if is_urgent else max(MIN_NEW_VERDICTS, share)):
            self._start(self._store.class_name, is_asked=False)

    def with_latest_version(self, model: Classifier, use: Callable[[Classifier], object]) -> None:
        """Pass a model on to a scan. A taught one first unlearns what has been taken back."""
        models = self._parts.models
        name = next((name for name, one in models.taught.items() if one.name == model.name), None)
        if name not in self._progress or (model in models.all and model is not models.taught[name]):
            use(model)
            return
        assert name
        progress = self._progress[name]
        is_wrong = _is_any_taken_back(progress.learnt, self._store.for_class(name).clips.label)
        is_learning = self._round.is_learning and self._round.class_name == name
        if not (is_wrong or is_learning):
            use(models.taught[name])
            return
        if not is_learning:
            self._start(name, is_asked=False)
        learnt = progress.learnt

        def go_on() -> None:
            require(
                progress.learnt is not learnt or not is_wrong,
                f"There was no scan: {model.name} has learnt from a verdict that was taken back,"
                f" and did not learn again. {progress.problem}".strip(),
            )
            self.with_latest_version(models.taught.get(name, model), use)

        self._after_learning = go_on

    def _go_on_after_learning(self) -> None:
        if self._after_learning and not self._round.is_learning:
            go_on, self._after_learning = self._after_learning, None
            self._parts.messages.attempt(go_on)

    def _ask_about_better_model(self) -> bool:
        """If the active model knows more calls than the store has, leave the choice to her."""
        store = self._store
        model = self._parts.models.active
        count = int(np.count_nonzero(store.clips.label == CALL))
        is_better = (
            not self.is_in_use and is_for_class(model, store) and model.card.taught_calls > count
        )
        if is_better:
            text = (
                f"{model.name} has learnt from {examples_text(model)}, so it stays in use. A new"
                f" model would learn only from this store's {counted(count, 'call')}. To add your"
                " verdicts to this one, use Model > Learn from the verdicts."
            )
            remedy = Remedy("Teach a new one", partial(self.find_more, is_confirmed=True))
            message = Message(text, remedy=remedy, action=TEACH_JOB, is_warning=True)
            self._parts.messages.post(message)
        return bool(is_better)

    def _model_name(self, class_name: str) -> str:
        """Every version has one name, which no model from elsewhere has."""
        models = self._parts.models
        if earlier := models.taught.get(class_name):
            return earlier.name
        taken = {*detector_names(self._store.runs), *(model.name for model in models.all)}
        usual = taught_name(class_name)
        names = itertools.chain([usual], (f"{usual}-{number}" for number in itertools.count(2)))
        return next(name for name in names if name not in taken)

    def _progress_of_class(self) -> _ClassProgress:
        store = self._store
        if store.class_name not in self._progress:
            labels = store.clips.label.copy()
            self._progress[store.class_name] = _ClassProgress(labels, labels)
        return self._progress[store.class_name]

    def _start(self, name: str, is_asked: bool) -> None:
        parts = self._parts
        store = self._store.for_class(name)
        progress = self._progress[name]
        progress.labels = store.clips.label
        progress.problem = ""
        is_quick = progress.place.is_finished and progress.place.spent_s < QUICK_PASS_S
        if is_quick or progress.site != parts.sites.name:
            progress.place = SearchPlace()
        progress.site = parts.sites.name
        goes_far = not (progress.is_stopped or progress.place.is_finished)
        request = TeachingRequest(
            store, self._model_name(name), progress.site, progress.place, goes_far, is_asked
        )
        this = self._round = _Round(name, is_asked, store.clips.label)

        def take(batch: ProposalBatch) -> None:
            this.has_model = True
            this.is_searching = not batch.is_last
            this.unsaved = this.unsaved.followed_by(batch) if this.unsaved else batch
            self._save_gathered()

        def end() -> None:
            progress.is_stopped |= this.is_searching  # it was cancelled before its last batch
            this.is_searching = False
            this.is_learning &= this.has_model
            self.changed.emit()

        def fail(error: Exception) -> None:
            progress.problem = str(error)
            if is_asked or not isinstance(error, WhaleviewError):
                parts.messages.post_error(error, TEACH_JOB)
            this.is_searching = False
            end()

        parts.messages.withdraw_outcome(TEACH_JOB)
        work = partial(teach, request, this.report)
        parts.jobs.stream(TEACH_JOB, work, take, end, title=TITLE, on_error=fail)
        self.changed.emit()

    def _save_gathered(self) -> None:
        this = self._round
        batch = this.unsaved
        if batch and not self.is_saving:
            this.unsaved = None
            self._progress[this.class_name].place = batch.place
            if batch.calls or batch.waiting is not None:
                self._save(this, batch)

    def _save(self, this: _Round, batch: ProposalBatch) -> None:
        """A new model and the proposals that are left by it reach the store together."""
        parts = self._parts
        name = this.class_name
        path = self._store.path
        assert path
        in_view = parts.queue.rows_in_view
        is_new_model = batch.waiting is not None
        files: dict[str, str] = {}  # the change is made again if the store was saved

        def propose(draft: Store) -> None:
            draft.select_class(name)
            store_proposals(draft, batch.model, batch.calls, batch.waiting, in_view)
            if is_new_model:
                files[name] = files.get(name) or save_taught_model(batch.model, name, draft, path)
                remember_files(draft, files)

        def finish() -> None:
            if is_new_model:
                this.is_learning = False
                self._progress[name].learnt = this.labels
                is_active = this.is_asked and name == self._store.class_name
                parts.models.set_taught(name, batch.model, is_active)
                if this.is_asked:
                    parts.messages.tell(Report(skipped=this.report.skipped), TEACH_JOB)
            self.follow_verdicts()

        def give_up(cause: str) -> None:
            self._progress[name].problem = cause
            self._stop(name)

        self._submit(propose, finish, give_up)

    def _submit(
        self,
        edit: Callable[[Store], object],
        on_done: Callable[[], object] = lambda: None,
        on_failure: Callable[[str], object] = lambda _: None,
    ) -> None:
        def apply(draft: Store, _: Progress) -> Report:
            edit(draft)
            return Report()

        def end(outcome: Report | str) -> None:
            self._unsaved_count -= 1
            if isinstance(outcome, str):
                on_failure(outcome)
            else:
                on_done()
            self._save_gathered()
            self.changed.emit()

        # With no title it has no progress bar, so Cancel goes on meaning the search.
        self._parts.writer.submit(StoreChange("", apply, end, on_failure=end))
        self._unsaved_count += 1

    def _stop(self, name: str) -> None:
        if self._round.class_name == name:
            self._parts.jobs.drop(TEACH_JOB)
            self._round.is_learning = False
            self._round.is_searching = False
            self._round.unsaved = None
            self.changed.emit()

    def _forget(self, name: str) -> None:
        """The store forgets a taught model that is unloaded. Its file stays."""
        self._stop(name)
        if self._parts.writer.is_writable:
            self._submit(lambda draft: remember_files(draft, {name: ""}))

    def _save_beside_new_file(self) -> None:
        """A review that goes on in another store must not replace the first one's models."""
        path = self._store.path
        models: Mapping[str, Classifier] = dict(self._parts.models.taught)
        files: dict[str, str] = {}

        def save(draft: Store) -> None:
            assert path
            for name in models.keys() - files.keys():
                files[name] = save_taught_model(models[name], name, draft, path)
            remember_files(draft, files)

        if models:
            self._submit(save)


def _is_any_taken_back(learnt: Ints, labels: Ints) -> bool:
    """Return whether a yes or a no that was learnt has been undone or changed since."""
    return bool(np.any((labels[: len(learnt)] != learnt) & np.isin(learnt, (CALL, NOT_CALL))))
