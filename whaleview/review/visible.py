"""Everything that views may show of labels, scores and paths. Blind mode is enforced here."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

import numpy as np
from psygnal import Signal

from whaleview.audio.reading import Unreadable
from whaleview.base.arrays import Ints, Mask
from whaleview.base.labels import NOT_CALL, UNLABELLED
from whaleview.base.progress import Progress
from whaleview.inspection.clip_boxes import marked_box
from whaleview.review.background_scoring import BackgroundScoring
from whaleview.review.blind_mode import BlindMode
from whaleview.review.clip_details import ClipDescription, describe_clip
from whaleview.review.clip_places import ClipPlacing
from whaleview.review.clip_queue import ClipQueue
from whaleview.review.current_clip import CurrentClip
from whaleview.review.detector_choice import DetectorChoice
from whaleview.review.listed_classes import listed_classes
from whaleview.review.loaded_models import LoadedModels
from whaleview.review.options import Options
from whaleview.review.queues import queue_sizes
from whaleview.review.render import RenderedClip
from whaleview.review.shown_call import CallSource, ShownCall
from whaleview.review.snapshot import ReviewSnapshot
from whaleview.review.tiles import Tile, TileLoader
from whaleview.store import annotations
from whaleview.store.proposals import are_proposed
from whaleview.store.schema import EventKind
from whaleview.store.season_schema import NO_RECORDING, RecordingState
from whaleview.store.view import StoreView

HIDDEN_DETAILS = ClipDescription(
    "hidden", ["Blind mode. Give a verdict, then go back to see the rest."]
)


@dataclass(frozen=True)
class ClipSummary:
    """One clip in the list or the grid. A hidden clip has only its name, site and time."""

    name: str
    site: str = ""
    time: datetime | None = None  # in the zone of its site's days, or with none if that is unknown
    is_whole_file: bool = True
    is_hidden: bool = True
    label: int = UNLABELLED
    is_reviewed: bool = False  # as far as the current queue is concerned
    is_imported: bool = False  # its label is a table's, and no reviewer's
    is_in_conflict: bool = False
    probability: float = math.nan  # the active model's
    score_text: str = ""  # the chosen detector's
    is_candidate: bool = False  # a scan or a taught model found it
    is_training_clip: bool = False
    is_unreadable: bool = False
    instead: str = ""  # the other classes that it is, if it is not the chosen one
    class_name: str = ""  # what it is or, failing that, may be


class VisibleData:
    """Views have no other way to the store or to the scores, so they cannot leak a hidden value."""

    clip_changed = Signal()
    labels_changed = Signal()  # also notes, reasons, bounds, and what blind mode hides
    scores_changed = Signal()
    tiles_changed = Signal()

    def __init__(
        self,
        store: StoreView,
        scoring: BackgroundScoring,
        detectors: DetectorChoice,
        current: CurrentClip,
        tiles: TileLoader,
        queue: ClipQueue,
        options: Options,
        blind_mode: BlindMode,
        places: ClipPlacing,
        models: LoadedModels,
    ) -> None:
        self._models = models
        self._places = places
        self._store = store
        self._scoring = scoring
        self._detectors = detectors
        self._current = current
        self._tiles = tiles
        self._queue = queue
        self._options = options
        self._blind_mode = blind_mode

    @property
    def clip(self) -> RenderedClip | None:
        """The current clip. None if there is none, or if it is loading or cannot be read."""
        clip = self._current.rendered
        if clip is None:
            return None
        if self._blind_mode.hides(clip.row):
            return replace(clip, explanations=(), box=None, box_pitch=None)
        # Whatever counts as a call here has its call on the path.
        explanations = []
        for model, explanation in clip.explanations:
            is_detection = model is self._models.active and self.is_candidate(clip.row)
            threshold = 0.0 if is_detection else self._models.threshold
            explanations.append((model, explanation.at_threshold(threshold)))
        return replace(clip, explanations=explanations)

    @property
    def event_count(self) -> int:
        """How many events the store has. A view can tell by it that it is up to date."""
        return len(self._store.events)

    def snapshot(self) -> ReviewSnapshot:
        """Return all the labels and scores, for a job. This is refused in blind mode."""
        self._options.require_sight()
        return self._scoring.snapshot()

    def name(self, row: int) -> str:
        return self._store.clips.name[row]

    def reviewed_count(self, rows: Ints) -> int:
        return int(np.count_nonzero(~self._queue.are_waiting(rows)))

    def is_loading(self, row: int) -> bool:
        """Return whether the current clip has neither been drawn nor been found unreadable."""
        is_drawn = self._current.rendered is not None or self._tiles.get(row) is not None
        return not is_drawn and row not in self._scoring.unreadable

    def queue_sizes_job(self, site: str) -> Callable[[Progress], dict[str, int]]:
        """Return work that counts each queue. A count that dropped would reveal a hidden label."""
        if self._blind_mode.is_on:
            return lambda _: {}
        return partial(queue_sizes, self._scoring.snapshot(), site)

    def audio_error(self, row: int) -> Unreadable | None:
        """Return why a clip's audio cannot be read, if that is so."""
        return self._scoring.unreadable.get(row)

    def unreadable_among(self, rows: Ints) -> Ints:
        """Return those of these clips whose audio is known not to be readable."""
        store = self._store
        failed = self._tiles.failed_rows()
        if self._scoring.unreadable:
            failed += self._scoring.unreadable.keys() & rows.tolist()
        # Scoring may not have reached the clips of a recording that is known to be gone.
        recordings = store.clips.recording[rows]
        is_gone = recordings != NO_RECORDING
        is_gone[is_gone] = store.recordings.state.equals(
            RecordingState.MISSING, recordings[is_gone]
        )
        unreadable: Ints = rows[is_gone | np.isin(rows, failed)]
        on_screen = self._current.rendered
        return unreadable[unreadable != on_screen.row] if on_screen else unreadable

    def summaries(self, rows: Ints) -> list[ClipSummary]:
        clips = self._store.clips
        table = self._scoring.tables[0]
        labels = clips.label[rows]
        class_names, class_indices = listed_classes(self._store, rows)
        other_classes = annotations.other_classes(self._store, rows)
        places = self._places.sites_and_times(rows)
        are_reviewed = ~self._queue.are_waiting(rows)
        are_imported = ~self._store.reviewed[rows] & (labels != UNLABELLED)
        probabilities = table.shown_values(rows)
        are_candidates = self._are_candidates(rows)
        score_texts = self._score_texts(rows)
        are_seen = self._scoring.detector.seen(rows)
        if self._scoring.detector is table:
            # The mark is about the figure beside it, which may be from another model's scan.
            from_runs = table.from_runs
            are_seen &= np.isnan(from_runs.shown[rows]) | (probabilities == from_runs.own[rows])
        whole_files = clips.whole_file[rows]
        conflicts = clips.conflict[rows]
        summaries = []
        for index, (row, name) in enumerate(
            zip(rows.tolist(), clips.name.tolist(rows), strict=True)
        ):
            shown = (name, *places[index], bool(whole_files[index]))
            if self._blind_mode.hides(row):
                summaries.append(ClipSummary(*shown))
                continue
            label = int(labels[index])
            summary = ClipSummary(
                *shown,
                is_hidden=False,
                label=label,
                is_reviewed=bool(are_reviewed[index]),
                is_imported=bool(are_imported[index]),
                is_in_conflict=bool(conflicts[index]),
                probability=float(probabilities[index]),
                score_text=score_texts[index],
                is_candidate=bool(are_candidates[index]),
                is_training_clip=bool(are_seen[index]),
                is_unreadable=row in self._scoring.unreadable,
                instead=other_classes.get(row, "") if label in (NOT_CALL, UNLABELLED) else "",
                class_name=class_names[class_indices[index]],
            )
            summaries.append(summary)
        return summaries

    def details(self, row: int) -> ClipDescription:
        if self._blind_mode.hides(row):
            return HIDDEN_DETAILS
        covers_duplicates = self._options.values.covers_duplicates
        has_low_rate = row in self._scoring.low_rate_rows
        return describe_clip(
            self._store, self._scoring.tables, self._detectors, row, covers_duplicates, has_low_rate
        )

    def call(self) -> ShownCall:
        """Return the current clip's call: a reviewer's, or else its box's, or else the model's."""
        clip = self.clip
        if clip is None:
            return ShownCall()
        is_hidden = self._blind_mode.hides(clip.row)
        marked = marked_box(self._store, clip.row, clip.box, self._models.active)
        if marked and is_hidden:
            marked_by = annotations.current_texts(
                self._store, EventKind.BOUNDS, [clip.row], "reviewer"
            )
            if marked_by.get(clip.row) != self._options.values.reviewer:
                marked = None
        if marked:
            pitch = None if is_hidden else marked.pitch(clip.sound, self._scoring.tables[0].model)
            return ShownCall.of_box(marked, clip, CallSource.MARKED, pitch)
        return ShownCall.of_clip(clip, self.is_from_scan(clip.row))

    def is_from_scan(self, row: int) -> bool:
        """Return whether a run of the chosen class found the clip, unless that is hidden."""
        is_found = np.isfinite(self._scoring.tables[0].from_runs.shown[row])
        return bool(is_found) and not self._blind_mode.hides(row)

    def is_candidate(self, row: int) -> bool:
        """Return whether a scan or a taught model found the clip, unless that is hidden."""
        return bool(self._are_candidates(np.array([row]))[0]) and not self._blind_mode.hides(row)

    def load_tiles(self, pages: Sequence[Sequence[int]]) -> None:
        """Have the tiles of these pages of rows loaded, in this order."""
        self._tiles.load(pages)

    def tile(self, row: int) -> Tile | None:
        """Return a clip's tile, or None if it has not been loaded yet."""
        tile = self._tiles.get(row)
        if tile is not None and self._blind_mode.hides(row):
            return replace(tile, path=None)
        return tile

    def _are_candidates(self, rows: Ints) -> Mask:
        are_from_scan = np.isfinite(self._scoring.tables[0].from_runs.shown[rows])
        return np.asarray(are_from_scan | are_proposed(self._store, rows))

    def _score_texts(self, rows: Ints) -> list[str]:
        detector = self._scoring.detector
        values = detector.shown_values(rows).tolist()
        return [
            detector.scale.text(value) or ("found" if is_detected else "")
            for value, is_detected in zip(values, detector.detected(None, rows), strict=True)
        ]
