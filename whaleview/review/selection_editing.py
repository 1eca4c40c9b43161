"""What the keys and the mouse do to the browser's selection, or to its selected box."""

import math
from dataclasses import replace
from functools import partial

from whaleview.base.errors import WhaleviewError, require
from whaleview.base.labels import CALL, label_name
from whaleview.review.box_place import BoxPlace
from whaleview.review.boxes import SiteBoxes
from whaleview.review.browser import Browser
from whaleview.review.browser_pages import BrowserPages
from whaleview.review.class_choice import ClassChoice
from whaleview.review.editing import NotOnScreen
from whaleview.review.messages import Message, Messages, Remedy, Topic

# One press of a key moves an edge by these shares of a row's length and of its height.
TIME_STEP = 1 / 300
BAND_STEP = 1 / 50
FRAMES_IN_NEW_BOX = 8


class SelectionEditor:
    """A selection becomes a box only by a verdict, or by being kept."""

    def __init__(
        self,
        browser: Browser,
        pages: BrowserPages,
        boxes: SiteBoxes,
        classes: ClassChoice,
        messages: Messages,
    ) -> None:
        self._browser = browser
        self._pages = pages
        self._boxes = boxes
        self._classes = classes
        self._messages = messages
        browser.selection_changed.connect(self._withdraw_question)
        # A drag on the last page's picture can select what is not on this page.
        for signal in (browser.moved, browser.settings_changed, browser.selection_changed):
            signal.connect(self._drop_if_out_of_view)

    @property
    def place(self) -> BoxPlace | None:
        """Where the selection or the selected box is drawn."""
        browser = self._browser
        if browser.selected_row is None:
            return browser.selection
        place = self._stored_place(browser.selected_row)
        if place is None:
            return None
        if math.isnan(place.low_hz + place.high_hz):
            settings = browser.settings
            place = replace(place, low_hz=settings.bottom_hz, high_hz=settings.high_hz)
        return place if place.channel >= 0 else replace(place, channel=browser.channels[0])

    @property
    def other_class(self) -> str | None:
        """The class that the selected box is shown as, unless that is the chosen one."""
        box = self._boxes.find(self._browser.selected_row)
        name = box.class_names[box.class_index[0]] if box else None
        return None if name == self._classes.name else name

    def start(self, channel: int, middle_s: float) -> None:
        """Select a span of a usual length in the class's band, to be shaped with the keys."""
        settings = self._browser.settings
        # An up-call lasts 8 frames. A lower call, with its longer frames, lasts fewer.
        usual_s = min(FRAMES_IN_NEW_BOX * settings.frame_s, 2 * settings.frame_s + 1)
        reach_s = max(usual_s, 4 * TIME_STEP * self._browser.row_s) / 2
        low_hz, high_hz = self._browser.class_band_hz
        if high_hz <= settings.low_hz or low_hz >= settings.high_hz:
            low_hz, high_hz = settings.low_hz, settings.high_hz
        band_hz = max(low_hz, settings.bottom_hz), min(high_hz, settings.high_hz)
        self._browser.select(BoxPlace(channel, middle_s - reach_s, middle_s + reach_s, *band_hz))

    def reshape(self, place: BoxPlace) -> None:
        row = self._browser.selected_row
        if row is None:
            self._browser.select(place)
            return
        drawn, stored = self._require_place(), self._stored_place(row)
        # A box with no band is drawn as high as the view, which must not become its band.
        if stored and (place.low_hz, place.high_hz) == (drawn.low_hz, drawn.high_hz):
            place = replace(place, low_hz=stored.low_hz, high_hz=stored.high_hz)
        self._boxes.move(row, place)

    def nudge(self, start: int = 0, end: int = 0, low: int = 0, high: int = 0) -> None:
        """Move each edge by a number of steps."""
        place = self._require_place()
        step_s = TIME_STEP * self._browser.row_s
        moved = BoxPlace(
            place.channel,
            place.start_s + start * step_s,
            place.end_s + end * step_s,
            self._stepped_hz(place.low_hz, low),
            self._stepped_hz(place.high_hz, high),
        )
        has_area = 0 <= moved.start_s < moved.end_s and 0 <= moved.low_hz < moved.high_hz
        if has_area and self._is_in_band(moved):
            if not self._is_in_view(moved):
                self._browser.centre_on((moved.start_s + moved.end_s) / 2)
            self.reshape(moved)

    def judge(self, label: int) -> None:
        place, row = self._require_seen(), self._browser.selected_row
        if row is None and label == CALL and self._is_outside_class(place):
            self._ask_about_band(place)
        elif row is None:
            self._boxes.add(place, label)
        elif (other := self.other_class) is None:
            self._boxes.judge(row, label)
        else:
            self._ask_which_class(row, label, other)

    def keep(self) -> None:
        """Make a box of the selection, with no verdict."""
        if self._browser.selected_row is None:
            self._boxes.keep(self._require_place())

    def classify(self, class_name: str) -> None:
        place, row = self._require_seen(), self._browser.selected_row
        if row is None:
            self._boxes.add(place, CALL, class_name)
        else:
            self._boxes.classify(row, class_name)

    def delete(self) -> None:
        self._require_place()
        if self._browser.selected_row is not None:
            self._require_seen()
            self._boxes.delete(self._browser.selected_row)
        self._browser.select(None)

    def step(self, direction: int) -> None:
        """Select the next box (1) or the previous one (-1), starting from the page's edge."""
        browser = self._browser
        place = self.place
        edge_s = browser.start_s if direction > 0 else browser.end_s
        row = self._boxes.next_after(
            place.start_s if place else edge_s, direction, browser.selected_row
        )
        require(row is not None, f"There is no {'later' if direction > 0 else 'earlier'} box here.")
        assert row is not None
        browser.select_box(row)

    def _ask_which_class(self, row: int, label: int, other: str) -> None:
        """A yes that was meant to confirm a fin whale must not report a right whale."""
        chosen = self._classes.name
        for_chosen = partial(self._boxes.judge, row, label)
        if label == CALL:
            for_chosen = partial(self._boxes.classify, row, chosen)
        message = Message(
            f"Nothing was saved: this box is marked as {other}, and the class is {chosen}."
            " Which do you mean?",
            is_error=True,
            remedy=Remedy(label_name(label, other), partial(self._boxes.judge, row, label, other)),
            other_remedy=Remedy(label_name(label, chosen), for_chosen),
            topic=Topic.REFUSED_VERDICT,
        )
        self._messages.post(message)

    def _is_outside_class(self, place: BoxPlace) -> bool:
        sound_class = next(one for one in self._classes.own if one.name == self._classes.name)
        return place.high_hz < sound_class.low_hz or place.low_hz > sound_class.high_hz

    def _ask_about_band(self, place: BoxPlace) -> None:
        """A newcomer's fin pulses must not become up-calls, because that is the first class."""
        chosen = self._classes.name
        low_hz, high_hz = self._browser.class_band_hz
        message = Message(
            f"Nothing was saved: the class is {chosen}, from {low_hz:g} to {high_hz:g} Hz, and this"
            " box is outside that. For another sound, choose or define its Class in the toolbar.",
            is_error=True,
            remedy=Remedy(f"Save as {chosen}", partial(self._boxes.add, place, CALL, chosen)),
            topic=Topic.REFUSED_VERDICT,
        )
        self._messages.post(message)

    def _withdraw_question(self) -> None:
        self._messages.withdraw(Topic.REFUSED_VERDICT)

    def _stored_place(self, row: int) -> BoxPlace | None:
        box = self._boxes.find(row)
        return box.place(0) if box else None

    def _stepped_hz(self, hertz: float, steps: int) -> float:
        settings = self._browser.settings
        if settings.is_log:
            return float(hertz * (settings.high_hz / settings.bottom_hz) ** (steps * BAND_STEP))
        return hertz + steps * BAND_STEP * (settings.high_hz - settings.low_hz)

    def _require_place(self) -> BoxPlace:
        place = self.place
        if place is None:
            raise WhaleviewError("Nothing is selected. Drag around a sound, or click a box.")
        return place

    def _require_seen(self) -> BoxPlace:
        """Return the selection, if its sound is on screen. A no on any other could hide a call."""
        place = self._require_place()
        if not self._is_in_band(place):
            raise NotOnScreen(
                f"That was not saved, because the box, from {place.low_hz:.0f} to"
                f" {place.high_hz:.0f} Hz, is outside the frequencies that are shown."
            )
        picture = self._pages.picture
        is_drawn = picture and place.touches_span(picture.start_s, picture.end_s)
        if not (is_drawn and self._is_in_view(place)):
            raise NotOnScreen("That was not saved, because the sound was not on screen yet.")
        return place

    def _is_in_view(self, place: BoxPlace) -> bool:
        browser = self._browser
        is_on_page = place.touches_span(browser.start_s, browser.end_s)
        return is_on_page and place.channel in browser.channels

    def _is_in_band(self, place: BoxPlace) -> bool:
        settings = self._browser.settings
        return place.touches_band(settings.bottom_hz, settings.high_hz)

    def _drop_if_out_of_view(self) -> None:
        """A key must never judge or delete what cannot be seen."""
        place = self.place
        if place is None:
            return
        # A box outside the band is still drawn, at the edge.
        is_drawn = self._browser.selected_row is not None or self._is_in_band(place)
        if not (is_drawn and self._is_in_view(place)):
            self._browser.select(None)
