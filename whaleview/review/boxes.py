"""The boxes at the browser's site: finding, drawing, moving, judging and deleting them."""

from dataclasses import replace
from functools import partial

import numpy as np
from psygnal import Signal

from whaleview.audio.reading import Unreadable
from whaleview.base.errors import require
from whaleview.base.labels import CALL, NOT_CALL, POSSIBLE, label_name
from whaleview.evaluation import recall
from whaleview.review.background_scoring import BackgroundScoring
from whaleview.review.blind_mode import BlindMode
from whaleview.review.box_place import BoxPlace
from whaleview.review.browser import Browser
from whaleview.review.drawn_boxes import drawn_clip, drawn_in_file, place_in_recording, read_ends
from whaleview.review.editing import Editor, NoAudioToJudge
from whaleview.review.shown_boxes import ShownBoxes
from whaleview.review.undo import Change
from whaleview.store import annotations, box_events
from whaleview.store.box_places import Place
from whaleview.store.clip_classes import class_states
from whaleview.store.contents import Contents
from whaleview.store.sameness import NO_MATCH, match_sounds
from whaleview.store.schema import Clips, EventKind
from whaleview.store.season_schema import EVERY_CHANNEL
from whaleview.store.view import StoreView

# The history's name for where these verdicts are given. The random audit counts none of them.
QUEUE = "recordings"


class SiteBoxes(ShownBoxes):
    """Each edit is one step of undo, is on disk when it returns, and selects its box."""

    changed = Signal()  # `between` may give something else

    def __init__(
        self,
        store: StoreView,
        browser: Browser,
        scoring: BackgroundScoring,
        blind_mode: BlindMode,
        editor: Editor,
    ) -> None:
        super().__init__(store, browser, scoring, blind_mode)
        self._editor = editor

    def add(self, box: BoxPlace, label: int | None = None, class_name: str | None = None) -> int:
        """Mark a sound as a class's, by default the chosen one's, and return its row.

        It gets a verdict only with a `label`. A sound that has a clip keeps that clip and its box.
        """
        require(abs(box.end_s - box.start_s) >= 0.001, "That box has no length.")
        place = place_in_recording(self._store, self._browser.timeline, box)
        self._require_audio(place)
        return self._add(drawn_clip(self._store, place), label, class_name)

    def add_beside(self, row: int, box: BoxPlace) -> int:
        """Add a call to a clip's file, which is too short to be a recording. Times are its own."""
        clip = drawn_in_file(self._store, row, box)
        return self._add(clip, CALL, None)

    def _add(self, clip: Clips, label: int | None, class_name: str | None) -> int:
        # A clip in another recording that is left out would wait for no verdict.
        left_out = np.setdiff1d(np.flatnonzero(self._store.recordings.left_out), clip.recording)
        is_allowed = ~np.isin(self._store.clips.recording, left_out) if len(left_out) else None
        row = int(match_sounds(self._store, clip, is_allowed)[0])
        if row == NO_MATCH:
            name = self._store.classes.known_or_new(class_name or self._store.class_name).name
            change = self._drawing(clip, name, label)
        elif label is None or label < 0:
            self._require_undecided(row)
            change = self._editor.change(EventKind.DRAW, np.array([row]), "box", queue=self._queue)
        else:
            change = replace(self._verdict(row, label, class_name), kind=EventKind.DRAW)
        self._editor.edit_box(change)
        return int(change.rows[0])

    def keep(self, box: BoxPlace) -> int:
        """Add a box with no verdict, and return its row."""
        # It would take the edges and the verdict of a hidden clip, and so lead the reviewer.
        require(not self._browser.hides_detector, "On a random page, a box needs a verdict.")
        return self.add(box)

    def move(self, row: int, box: BoxPlace) -> int:
        """Move or resize a box, and return the row of the box that is then there.

        That is the same row, unless a detection is moved off its sound. Then a new box takes over
        its yeses, and without any it stays where it is, since nobody has said that it is wrong.
        """
        present = self._place_of(row)
        if EVERY_CHANNEL in (present.channel, box.channel):
            box = replace(box, channel=present.channel)
        place = place_in_recording(self._store, self._browser.timeline, box)
        require(
            place.end_s > place.start_s or present.end_s == present.start_s,
            "That box has no length.",
        )
        if repr(place) == repr(present):  # NaN equals nothing
            return row
        self._require_audio(place)
        self._require_free(row, present, place, box)
        if box_events.would_leave_detection(self._store, row, place):
            change = self._leaving_detection(row, place)
        else:
            what = "box moved" if _has_same_size(present, place) else "box resized"
            change = self._editor.change(EventKind.MOVE, np.array([row]), what, place=place)
        self._editor.edit_box(change)
        return int(change.rows[0])

    def delete(self, row: int) -> None:
        """Delete a box. A detection gets a no for the class that it is shown as, and is hidden."""
        place = self._place_of(row)
        change = self._editor.change(EventKind.DELETE, np.array([row]), "box deleted")
        if box_events.is_detection(self._store, row):
            self._require_audio(place)
            verdict = self._verdict(row, NOT_CALL, self._shown_class(row))
            description = f"{verdict.description}, so the detection is hidden"
            if others := self._open_classes(row, verdict.class_name):
                description = f"{verdict.description}. It stays, as it may be {others}"
            change = replace(verdict, kind=EventKind.DELETE, description=description)
        self._editor.edit_box(change)

    def judge(self, row: int, label: int, class_name: str | None = None) -> None:
        """Give a box a verdict for a class, by default the chosen one."""
        self._require_audio(self._place_of(row))
        self._editor.edit_box(self._verdict(row, label, class_name))

    def classify(self, row: int, class_name: str) -> None:
        """Give a box a yes for a class, and a no for the one that it is shown as, if it differs."""
        self._require_audio(self._place_of(row))
        classes = self._store.classes
        wanted = classes.known_or_new(class_name)
        shown = classes.require(self._shown_class(row))
        # A humpback that turns out to be song is still a humpback.
        if wanted.name == shown.name or shown.includes(wanted):
            change = self._verdict(row, CALL, wanted.name)
        else:
            change = self._verdict(row, NOT_CALL, shown.name, instead=wanted.name)
        self._editor.edit_box(change)

    def announce(self) -> None:
        self.changed.emit()

    @property
    def _queue(self) -> str:
        return recall.QUEUE if self._browser.hides_detector else QUEUE

    def _place_of(self, row: int) -> Place:
        box_events.require_box(self._store, row)
        return Place.of_clip(self._store.clips, row)

    def _shown_class(self, row: int) -> str:
        box = self.find(row)
        return box.class_names[box.class_index[0]] if box else self._store.class_name

    def _open_classes(self, row: int, but: str) -> str:
        """Name the other classes that a detection may still be."""
        names = self._store.classes.name.tolist()
        return " or ".join(
            name
            for name, state in zip(names, class_states(self._store, np.array([row])), strict=True)
            if name != but
            and not (state.reviewed[0] and state.label[0] == NOT_CALL)
            and (state.is_detected[0] or state.conflict[0] or state.label[0] > NOT_CALL)
        )

    def _verdict(
        self, row: int, label: int, class_name: str | None = None, instead: str | None = None
    ) -> Change:
        require(label in (NOT_CALL, CALL, POSSIBLE), f"A verdict is 0, 1 or 2, not {label!r}.")
        box = self.find(row)
        return self._editor.verdict(
            np.array([row]),
            label,
            instead,
            class_name=class_name,
            queue=self._queue,
            shows_score=bool(box and np.isfinite(box.score[0])),
        )

    def _drawing(self, clip: Clips, class_name: str, label: int | None) -> Change:
        values: dict[str, object] = {"queue": self._queue}
        what = "box"
        if label is not None and label >= 0:
            require(label in (NOT_CALL, CALL, POSSIBLE), f"A verdict is 0, 1 or 2, not {label!r}.")
            values["label"] = label
            what = label_name(label, class_name)
        rows = np.array([len(self._store)])
        return Change(EventKind.DRAW, rows, values, f"{clip.name[0]}: {what}", class_name, box=clip)

    def _leaving_detection(self, row: int, place: Place) -> Change:
        """Return the change that draws a box at a place, with what a detection was said to be."""
        store = self._store
        clip = drawn_clip(store, place)
        labels = {}
        if not self._blind_mode.hides(row):
            states = zip(
                store.classes.name.tolist(), class_states(store, np.array([row])), strict=True
            )
            labels = {
                name: int(state.label[0])
                for name, state in states
                if state.reviewed[0] and state.label[0] in (CALL, POSSIBLE)
            }
        if not labels:
            drawing = self._drawing(clip, self._shown_class(row), None)
            words = f"{drawing.description}. The detection stays on the sound that was found"
            return replace(drawing, description=words)
        drawing, *others = (self._drawing(clip, name, label) for name, label in labels.items())
        steps = [replace(one, kind=EventKind.VERDICT, box=None) for one in others]
        for text in annotations.current_texts(store, EventKind.NOTE, [row]).values():
            steps.append(replace(drawing, kind=EventKind.NOTE, values={"text": text}, box=None))
        *noes, last = map(partial(self._verdict, row, NOT_CALL), labels)
        steps += [*noes, replace(last, kind=EventKind.DELETE)]
        words = f"{drawing.description}. The detection that it left counts as a false alarm"
        return replace(drawing, description=words, then=tuple(steps))

    def _require_undecided(self, row: int) -> None:
        """A box that is meant to wait for a verdict must not pass for an earlier no."""
        store = self._store
        require(not self._blind_mode.hides(row), "That sound has a box already. Give it a verdict.")
        require(
            not (store.reviewed[row] and store.clips.label[row] == NOT_CALL),
            f"That sound has a verdict of no for {store.class_name}. If it may be one, give it a"
            " verdict of yes or possible.",
        )

    def _require_free(self, row: int, present: Place, place: Place, box: BoxPlace) -> None:
        """Refuse to put a box on the sound of another that is shown, unless it is on it already."""
        store = self._store
        near = self.between(*sorted((box.start_s, box.end_s))).rows
        near = near[near != row]
        if not len(near):
            return
        others = Contents(clips=store.clips.take(near), recordings=store.recordings)
        before, after = (
            match_sounds(others, one.as_clip(store.recordings))[0] for one in (present, place)
        )
        require(after in (NO_MATCH, before), "That sound has a box already.")

    def _require_audio(self, place: Place) -> None:
        try:
            read_ends(self._store, place)
        except Unreadable as error:
            raise NoAudioToJudge(
                f"That was not saved, because the audio there cannot be read.\n{error}"
            ) from error


def _has_same_size(first: Place, second: Place) -> bool:
    sizes = [(one.end_s - one.start_s, one.high_hz - one.low_hz) for one in (first, second)]
    return bool(np.allclose(sizes[0], sizes[1], atol=0.002, rtol=0.002, equal_nan=True))
