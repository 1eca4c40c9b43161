"""The worker's part of Find more like these: train, score what is waiting, and search."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from whaleview.base.errors import require
from whaleview.base.labels import CALL, DEFAULT_CLASS, UNLABELLED
from whaleview.base.parallel import leave_one_core_free
from whaleview.base.progress import Progress
from whaleview.base.report import Report, counted
from whaleview.detection.proposing import ProposalSearch, SearchPlace, best_calls
from whaleview.detection.scan_findings import FoundCall
from whaleview.models.classifier import Classifier
from whaleview.review.sites import ALL_SITES
from whaleview.store.schema import ClipOrigin
from whaleview.store.view import StoreView
from whaleview.training.call_examples import MIN_CALLS
from whaleview.training.call_fitting import RECIPE
from whaleview.training.fitting import train

# The first candidates wait this long for others. Later ones wait longer, since each save is whole.
FIRST_GATHERING_S = 0.3
GATHERING_S = 5.0


@dataclass(frozen=True, eq=False)
class TeachingRequest:
    store: StoreView  # for the class that is taught
    model_name: str
    site: str
    place: SearchPlace
    goes_far: bool  # or else it searches only beside the boxes
    is_asked: bool  # the reviewer is waiting for it


@dataclass(frozen=True, eq=False)
class ProposalBatch:
    """Some of a new model's proposals."""

    model: Classifier
    calls: Sequence[FoundCall]
    place: SearchPlace
    waiting: dict[int, float] | None  # in the first batch, the earlier ones that it would make too
    is_last: bool = False

    def followed_by(self, later: "ProposalBatch") -> "ProposalBatch":
        calls = best_calls(self.model, [*self.calls, *later.calls])
        return replace(later, calls=calls, waiting=self.waiting)


def require_examples(store: StoreView) -> None:
    """Raise an error that says what to do, if the selected class has too few calls to teach."""
    name = store.class_name
    clips = store.clips
    count = int(np.count_nonzero(clips.label == CALL))
    if count >= MIN_CALLS:
        return
    sentences = [
        f"Find more like these needs at least {MIN_CALLS} boxes of {name}, and five are better."
        f" It has {count or 'none'}.",
        "In Recordings, drag a box around a call and press Y.",
    ]
    is_unjudged = (clips.origin == ClipOrigin.DRAWN) & (clips.label == UNLABELLED)
    if unjudged := int(np.count_nonzero(is_unjudged & store.candidates)):
        sentences.append(f"A box needs that yes, and there is none on {unjudged:,} of yours.")
    others = store.other_yeses(np.flatnonzero(clips.origin == ClipOrigin.DRAWN))
    if others:
        other = max(others, key=lambda one: others[one].sum())
        calls = counted(int(np.count_nonzero(store.for_class(other).clips.label == CALL)), "call")
        sentences.append(f"For the {calls} marked as {other}, choose that as the Class.")
    elif name == DEFAULT_CLASS:
        sentences.append("For another sound, first choose or define its Class in the toolbar.")
    require(False, " ".join(sentences))


def teach(request: TeachingRequest, report: Report, progress: Progress) -> Iterator[ProposalBatch]:
    """Train a model, and yield what it proposes, beginning with what is near the boxes."""
    store = request.store
    if not request.is_asked:
        leave_one_core_free()
    model = train(store, RECIPE, class_name=store.class_name, report=report, progress=progress)
    model = replace(model, card=replace(model.card, name=request.model_name))
    is_wanted = store.recordings.deployment.equals(request.site) | (request.site == ALL_SITES)
    search = ProposalSearch(store, model, is_wanted)
    rescored = search.rescored(progress)

    waiting: dict[int, float] | None = rescored
    place = request.place
    calls: list[FoundCall] = []
    gathering_s = FIRST_GATHERING_S
    saved_s = time.monotonic()
    for found in search.search(rescored, place, request.goes_far, progress):
        place = found.place
        calls = best_calls(model, [*calls, *found.calls])
        if (calls or waiting) and time.monotonic() >= saved_s + gathering_s:
            yield ProposalBatch(model, calls, place, waiting)
            leave_one_core_free()
            waiting = None
            calls = []
            gathering_s = GATHERING_S
            saved_s = time.monotonic()
    yield ProposalBatch(model, calls, place, waiting, is_last=True)
