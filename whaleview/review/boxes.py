"""The boxes at the browser's site: finding, drawing, moving, judging and deleting them."""

from dataclasses import replace
from functools import partial

import numpy as np
from psygnal import Signal

from whaleview.audio.reading import Unreadable
from whaleview.base.errors import WhaleviewError, require
from whaleview.base.labels import CALL, NOT_CALL, POSSIBLE, label_name
from whaleview.evaluation import recall
from whaleview.review import own_marks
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

        It gets a verdict only with a `label`. A sound that has a clip keeps it, with these edges.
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
        row = self._same_sound(clip)
        if row == NO_MATCH:
            name = self._store.classes.known_or_new(class_name or self._store.class_name).name
            change = self._drawing(clip, name, label)
        elif label is None or label < 0:
            self._require_undecided(row)
            change = self._editor.change(EventKind.DRAW, np.array([row]), "box", queue=self._queue)
        else:
            change = replace(self._verdict(row, label, class_name), kind=EventKind.DRAW)
        if row != NO_MATCH and not self._keeps_edges(row):
            change = replace(change, then=self._reshaping(row, Place.of_clip(clip, 0)))
        self._edit(change)
        return int(change.rows[0])

    def destination(self, box: BoxPlace) -> str:
        """Say where a selection would go. It is empty for a new one, and on a random page."""
        if self._browser.hides_detector:
            return ""
        try:
            place = place_in_recording(self._store, self._browser.timeline, box)
        except WhaleviewError:
            return ""
        row = self._same_sound(drawn_clip(self._store, place))
        if row == NO_MATCH:
            return ""
        if self.find(row):
            return "Goes to the box that is here, with these edges"
        is_deleted = self._store.clips.deleted[row] and not self._blind_mode.hides(row)
        return f"Goes to a {'deleted' if is_deleted else 'hidden'} detection, with these edges"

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
        what = "box moved" if _has_same_size(present, place) else "box resized"
        is_leaving = box_events.would_leave_detection(self._store, row, place)
        if self._browser.hides_detector and (is_leaving or self._keeps_edges(row)):
            change = self._leaving_hidden_clip(row, place, what)
        elif is_leaving:
            change = self._leaving_detection(row, place)
        else:
            change = self._editor.change(EventKind.MOVE, np.array([row]), what, place=place)
        self._edit(change)
        return int(change.rows[0])

    def delete(self, row: int) -> None:
        """Delete a box. A detection gets a no for the class that it is shown as, and is hidden.

        On a random page, only what the reviewer did there is taken back.
        """
        place = self._place_of(row)
        change = self._editor.change(EventKind.DELETE, np.array([row]), "box deleted")
        if self._browser.hides_detector:
            if not own_marks.is_made_of(self._store, row, self._own_actions(row)):
                change = self._taking_back(row, "box deleted")
        elif box_events.is_detection(self._store, row):
            self._require_audio(place)
            verdict = self._verdict(row, NOT_CALL, self._shown_class(row))
            description = f"{verdict.description}, so the detection is hidden"
            if others := self._open_classes(row, verdict.class_name):
                description = f"{verdict.description}. It stays, as it may be {others}"
            change = replace(verdict, kind=EventKind.DELETE, description=description)
        self._edit(change)

    def judge(self, row: int, label: int, class_name: str | None = None) -> None:
        """Give a box a verdict for a class, by default the chosen one."""
        self._require_audio(self._place_of(row))
        self._edit(self._verdict(row, label, class_name))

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
        self._edit(change)

    def announce(self) -> None:
        self.changed.emit()

    @property
    def _queue(self) -> str:
        return recall.QUEUE if self._browser.hides_detector else QUEUE

    def _edit(self, change: Change) -> None:
        if self._browser.hides_detector:
            # A name gives the clip's first start, which would tell a detection from a new box.
            what = change.description.rpartition(": ")[2]
            change = replace(change, description=f"Random page: {what}")
        self._editor.edit_box(change)

    def _same_sound(self, clip: Clips) -> int:
        """Return the clip that a drawn box belongs to, or `NO_MATCH`."""
        # A clip in another recording that is left out would wait for no verdict.
        left_out = np.setdiff1d(np.flatnonzero(self._store.recordings.left_out), clip.recording)
        is_allowed = ~np.isin(self._store.clips.recording, left_out) if len(left_out) else None
        row = int(match_sounds(self._store, clip, is_allowed)[0])
        place = Place.of_clip(clip, 0)
        if row != NO_MATCH and box_events.would_leave_detection(self._store, row, place):
            return NO_MATCH
        return row

    def _keeps_edges(self, row: int) -> bool:
        """On a random page, the reviewer cannot see whose work other edges would replace."""
        return self._browser.hides_detector and own_marks.has_edges_of_another(
            self._store, row, self._editor.reviewer
        )

    def _reshaping(self, row: int, place: Place) -> tuple[Change, ...]:
        """Return the step that gives a clip a drawn box's edges, unless it has them."""
        present = Place.of_clip(self._store.clips, row)
        if EVERY_CHANNEL in (present.channel, place.channel):
            place = replace(place, channel=present.channel)
        if repr(place) == repr(present):  # NaN equals nothing
            return ()
        return (self._editor.change(EventKind.MOVE, np.array([row]), "box resized", place=place),)

    def _own_actions(self, row: int) -> list[int]:
        actions = own_marks.own_actions(self._store, row, self._editor.reviewer)
        require(actions, "That box is another analyst's, so it stays as it is on a random page.")
        return actions

    def _taking_back(self, row: int, what: str) -> Change:
        """Return the change that leaves a clip as it was before the reviewer's random page."""
        actions = self._own_actions(row)
        events = self._store.events
        is_own = np.isin(events.action, np.array(actions, np.uint64))
        verdicts = events.take(is_own & events.kind.equals(EventKind.VERDICT))
        first_class = self._store.classes.name[0]
        labels = dict(zip(verdicts.class_name.tolist(), verdicts.label.tolist(), strict=True))
        steps = [self._verdict(row, label, name or first_class) for name, label in labels.items()]
        rows = np.array([row])
        if np.any(is_own & events.kind.equals(EventKind.MOVE)):
            steps.append(self._editor.change(EventKind.MOVE, rows, what, place=self._place_of(row)))
        drawing = self._editor.change(EventKind.DRAW, rows, "box", queue=self._queue)
        again = replace(
            drawing,
            class_name=self._shown_class(row),
            description="Random page: box",
            then=tuple(steps),
        )
        change = self._editor.change(EventKind.UNDO, rows, what, actions=actions)
        return replace(change, opposite=again)

    def _leaving_hidden_clip(self, row: int, place: Place, what: str) -> Change:
        """Return the change that moves only the reviewer's box, and not the clip that it is on."""
        taking_back = self._taking_back(row, what)
        box = self.find(row)
        clip = drawn_clip(self._store, place)
        drawing = self._drawing(clip, self._shown_class(row), int(box.label[0]) if box else None)
        return replace(
            drawing,
            description=taking_back.description,
            then=(replace(taking_back, opposite=None),),
            opposite=taking_back.opposite,
        )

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
            match_sounds(others, drawn_clip(store, one))[0] for one in (present, place)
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
