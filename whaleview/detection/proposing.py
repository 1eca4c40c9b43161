"""Look for more calls like a class's boxes, and keep a limited number of them as proposals.

Unlike a scan, this starts beside the boxes and stops when it has enough. It records no coverage.
"""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import tee

import numpy as np

from whaleview.audio.reading import Unreadable
from whaleview.audio.timeline import Timeline
from whaleview.base.arrays import Floats, Ints, Mask, sigmoid
from whaleview.base.intervals import Intervals
from whaleview.base.labels import CALL, UNLABELLED
from whaleview.base.parallel import each
from whaleview.base.progress import Progress
from whaleview.detection.scan_blocks import (
    END,
    START,
    ScanBlock,
    cut_into_blocks,
    scan_block,
)
from whaleview.detection.scan_findings import FoundCall, found_call
from whaleview.detection.scan_plan import is_readable
from whaleview.detection.scan_storing import boxes_of, outranks_clip
from whaleview.detection.score_table import ScoreTable
from whaleview.detection.store_scoring import score_updates
from whaleview.models.classifier import Classifier
from whaleview.store.contents import Contents
from whaleview.store.naming import add_clips
from whaleview.store.proposals import open_proposals, set_proposals, withdrawn_clips
from whaleview.store.queries import implied_noes
from whaleview.store.sameness import NO_MATCH, match_sounds
from whaleview.store.schema import ClipOrigin, Clips
from whaleview.store.season_schema import NO_RECORDING
from whaleview.store.store import Store
from whaleview.store.view import StoreView

# At most this many proposals wait on each side of the model's threshold.
MAX_LIKELY = 300
MAX_DOUBTFUL = 60
MIN_PROBABILITY = 0.005
# Every version of a model searches this many blocks around the boxes.
NEAR_BLOCKS = 6
# Recordings are laid on one axis this far apart, which is longer than any file.
RECORDING_SPACING_S = 1e7
GOLDEN_RATIO = (1 + 5**0.5) / 2


@dataclass(frozen=True)
class SearchPlace:
    """How far one pass through the recordings has come. Versions of a model share a pass."""

    file_count: int = 0  # those that are finished, in the pass's order
    time_s: float = 0.0  # how much of the next is
    spent_s: float = 0.0  # on the clock
    is_finished: bool = False


@dataclass(frozen=True, eq=False)
class Proposed:
    """What a part of a search has found."""

    calls: Sequence[FoundCall] = ()
    place: SearchPlace = field(default_factory=SearchPlace)


@dataclass(frozen=True, eq=False)
class _Part:
    recording: int
    block: ScanBlock
    own_s: tuple[float, float]
    place: SearchPlace  # once it has been searched


class ProposalSearch:
    """One version of a model's search, in a snapshot whose class is the model's."""

    def __init__(self, store: StoreView, model: Classifier, is_wanted: Mask) -> None:
        """`is_wanted` says which recordings may be searched."""
        self._store = store
        self._model = model
        self._is_wanted = is_wanted & is_readable(store.recordings)
        clips = store.clips
        examples = np.flatnonzero((clips.label == CALL) & (clips.recording != NO_RECORDING))
        self._examples = examples[
            np.argsort(clips.origin[examples] != ClipOrigin.DRAWN, stable=True)
        ]
        self._channel = int(np.bincount(clips.channel[examples], minlength=1).argmax())

    def rescored(self, progress: Progress) -> dict[int, float]:
        """Return, by row, this model's log odds for the open proposals that it would make too."""
        draft = Store.copy_of(self._store)
        rows = open_proposals(draft).clip
        table = ScoreTable(draft, self._model)
        if len(rows):
            for update in score_updates([table.snapshot(draft.snapshot())], progress, only=rows):
                update.apply(draft, [table])
        scores = table.scores(rows)
        is_kept = self._model.probability(scores) >= MIN_PROBABILITY
        logits = self._model.card.logit(scores[is_kept])
        return dict(zip(rows[is_kept].tolist(), logits.tolist(), strict=True))

    def search(
        self, waiting: dict[int, float], place: SearchPlace, goes_far: bool, progress: Progress
    ) -> Iterator[Proposed]:
        """Search beside the boxes and then from `place`, until enough likely calls are waiting."""
        model = self._model
        known = _known_times(self._store, np.array(list(waiting), int))
        room = MAX_LIKELY - int(_are_likely(model, np.array(list(waiting.values()))).sum())
        file_count = max(1, int(self._is_wanted.sum()))
        first_spent_s = place.spent_s
        began_s = time.monotonic()
        parts, to_search = tee(self._parts(place, goes_far))
        search_block = partial(scan_block, model, MIN_PROBABILITY)
        results = each(search_block, (one.block for one in to_search))
        for result, part in zip(results, parts, strict=True):
            middles_s = (result.calls[:, START] + result.calls[:, END]) / 2
            own = result.calls[(part.own_s[0] <= middles_s) & (middles_s < part.own_s[1])]
            calls = [found_call(part.recording, 0.0, call) for call in own.tolist()]
            calls = _without_known(calls, known)
            room -= int(_are_likely(model, _logits(model, calls)).sum())
            place = replace(part.place, spent_s=first_spent_s + time.monotonic() - began_s)
            yield Proposed(calls, place)
            if room <= 0:
                return
            progress("Finding more", place.file_count / file_count)
        if goes_far:
            yield Proposed(place=replace(place, is_finished=True))

    def _parts(self, place: SearchPlace, goes_far: bool) -> Iterator[_Part]:
        clips = self._store.clips
        searched: set[tuple[int, float]] = set()
        for row in self._examples[self._is_wanted[clips.recording[self._examples]]].tolist():
            if len(searched) == NEAR_BLOCKS:
                break
            for part in self._parts_of(int(clips.recording[row]), place):
                key = part.recording, part.own_s[0]
                if part.own_s[0] <= clips.start[row] < part.own_s[1] and key not in searched:
                    searched.add(key)
                    yield part
        if not goes_far:
            return
        order = self._order()
        for index in range(place.file_count, len(order)):
            for part in self._parts_of(int(order[index]), place):
                is_done = index == place.file_count and part.own_s[0] < place.time_s
                if not is_done and (part.recording, part.own_s[0]) not in searched:
                    yield replace(part, place=SearchPlace(index, part.own_s[1]))

    def _order(self) -> Ints:
        """Order the recordings: by turns the nearest to the first box, and one from anywhere."""
        rows = np.flatnonzero(self._is_wanted)
        first = self._store.clips.recording[self._examples[:1]].sum()
        nearness = np.argsort(np.argsort(np.abs(rows - first), stable=True))
        # Multiples of the golden ratio spread any number of files evenly over the season.
        spread = np.argsort(np.argsort(np.arange(len(rows)) * GOLDEN_RATIO % 1))
        return rows[np.argsort(np.minimum(nearness, spread + 0.5), stable=True)]

    def _parts_of(self, recording: int, place: SearchPlace) -> Iterator[_Part]:
        store = self._store
        try:
            timeline = Timeline.of(store.audio_path(store.recordings.path[recording]))
        except Unreadable:  # a scan would name it, but nothing here rests on having searched it
            return
        if timeline.rate_hz < self._model.band_hz[0] * 2:
            return
        channel = min(self._channel, timeline.files[0].channels - 1)
        for own_s, (first_s, last_s) in cut_into_blocks(0.0, timeline.duration_s, self._model):
            block = ScanBlock(timeline, channel, (first_s, min(last_s, timeline.duration_s)))
            yield _Part(recording, block, own_s, place)


def best_calls(model: Classifier, calls: Sequence[FoundCall]) -> list[FoundCall]:
    """Return those of these calls for which there could be room among the proposals."""
    return [calls[index] for index in _with_room(model, _logits(model, calls)).tolist()]


def store_proposals(
    store: Store,
    model: Classifier,
    calls: Sequence[FoundCall],
    waiting: dict[int, float] | None,
    on_screen: Ints,
) -> None:
    """Add calls to the selected class's open proposals, as far as there is room.

    `waiting` takes the place of the open ones, if a new model has scored those. The clips that are
    `on_screen` are not withdrawn.
    """
    earlier = open_proposals(store)
    logit_of = dict(zip(earlier.clip.tolist(), earlier.score.tolist(), strict=True))
    is_ruled_out = implied_noes(store)
    scored = logit_of if waiting is None else waiting
    kept = {row: scored[row] for row in logit_of if row in scored and not is_ruled_out[row]}
    held = {row: logit_of[row] for row in on_screen.tolist() if row in logit_of}
    calls = _without_known(calls, _known_times(store, np.array([*kept, *held], int), is_ruled_out))
    chosen = _with_room(model, np.append(list(kept.values()), _logits(model, calls)))
    calls = [calls[index] for index in (chosen[chosen >= len(kept)] - len(kept)).tolist()]
    kept_rows = np.array(list(kept), int)[chosen[chosen < len(kept)]].tolist()
    proposed = {row: kept.get(row, logit) for row, logit in held.items()}
    proposed |= {row: kept[row] for row in kept_rows}

    boxes = boxes_of(store, calls, {})
    boxes.put("proposed", slice(None), 1)
    matches = match_sounds(store, boxes)
    is_taken = outranks_clip(store, store.class_name, calls, matches, gives_way=True)
    with store.changing() as contents:
        rows = _clips_for(contents, boxes, matches, is_taken & ~np.isin(matches, on_screen))
        for row, logit in zip(rows.tolist(), _logits(model, calls).tolist(), strict=True):
            if row >= len(store) or not (store.reviewed[row] or is_ruled_out[row]):
                proposed.setdefault(row, logit)
        logits = np.array(list(proposed.values()))
        set_proposals(contents, store.class_name, np.array(list(proposed), int), logits)


def _clips_for(contents: Contents, boxes: Clips, matched: Ints, is_taken: Mask) -> Ints:
    """Return each box's clip: the one that is there, a withdrawn proposal's, or a new one.

    One that `is_taken` from a less likely class gets the box's bounds.
    """
    clips = contents.clips
    rows = matched.copy()
    missing = np.flatnonzero(rows == NO_MATCH)
    withdrawn = np.flatnonzero(withdrawn_clips(contents))
    spare = Contents(clips=clips.take(withdrawn), recordings=contents.recordings)
    spare.clips.put("removed", slice(None), 0)
    matches = match_sounds(spare, boxes.take(missing))
    again = missing[matches != NO_MATCH]
    rows[again] = withdrawn[matches[matches != NO_MATCH]]
    again = np.append(again, np.flatnonzero(is_taken))
    if len(again):
        for name in set(Clips.SCHEMA) - {"name", "details"}:
            clips.put(name, rows[again], boxes.array(name)[again])
    new = np.flatnonzero(rows == NO_MATCH)
    rows[new] = len(clips) + np.arange(len(new))
    add_clips(clips, boxes.take(new))
    return rows


def _known_times(store: StoreView, others: Ints, is_ruled_out: Mask | None = None) -> Intervals:
    """Return the times of these clips, and of those that need no proposal, on one axis."""
    clips = store.clips
    is_known = implied_noes(store) if is_ruled_out is None else is_ruled_out.copy()
    is_known |= store.reviewed | (clips.label != UNLABELLED)
    is_known |= (clips.origin == ClipOrigin.DRAWN) & store.candidates
    is_known[others] = True
    is_known &= (clips.recording != NO_RECORDING) & (clips.removed == 0)
    offsets_s = RECORDING_SPACING_S * clips.recording[is_known]
    return Intervals.of(offsets_s + clips.start[is_known], offsets_s + clips.end[is_known])


def _without_known(calls: Sequence[FoundCall], known: Intervals) -> list[FoundCall]:
    """A loose box and a tight detection may not pass for one sound, so this goes by time alone."""
    offsets_s = RECORDING_SPACING_S * np.array([call.recording for call in calls])
    starts_s = offsets_s + [call.start for call in calls]
    ends_s = offsets_s + [call.end for call in calls]
    is_new = known.length_within(starts_s, ends_s) < (ends_s - starts_s) / 3
    return [calls[index] for index in np.flatnonzero(is_new).tolist()]


def _logits(model: Classifier, calls: Sequence[FoundCall]) -> Floats:
    return model.card.logit(np.array([call.score for call in calls]))


def _are_likely(model: Classifier, logits: Floats) -> Mask:
    return np.asarray(sigmoid(logits) >= model.card.scan_threshold)


def _with_room(model: Classifier, logits: Floats) -> Ints:
    """Return, in order, the positions of the first likely calls and of the best doubtful ones."""
    is_likely = _are_likely(model, logits)
    doubtful = np.flatnonzero(~is_likely)
    best = doubtful[np.argsort(-logits[doubtful], stable=True)[:MAX_DOUBTFUL]]
    return np.sort(np.append(np.flatnonzero(is_likely)[:MAX_LIKELY], best))
