"""What the window's actions do in the Recordings workspace."""

from functools import partial

from whaleview.gui.action_table import VERDICT_ACTIONS
from whaleview.gui.actions import Handler
from whaleview.gui.menus.display import CONTRAST_STEP
from whaleview.gui.menus.site_listening import SiteListening
from whaleview.review.session import Session

ZOOM_FACTOR = 2.0
SCROLL_SHARE = 0.2  # of a row


def browsing_handlers(session: Session, listening: SiteListening) -> dict[str, Handler]:
    browser = session.browser
    selection = session.selection

    def focus_s() -> float:
        """The time that the keys act at: the selection's, the cursor's, or the page's middle."""
        if place := selection.place:
            return (place.start_s + place.end_s) / 2
        cursor_s = listening.place_to_start[1]
        if cursor_s is None:
            return (browser.start_s + min(browser.end_s, browser.timeline.duration_s)) / 2
        return cursor_s

    def scroll(direction: int) -> None:
        share = SCROLL_SHARE if browser.settings.row_count == 1 else 1
        browser.show(browser.start_s + direction * share * browser.row_s, browser.span_s)

    def change_contrast(step: float) -> None:
        browser.change_settings(contrast=min(max(browser.settings.contrast + step, 0.0), 1.0))

    verdicts: dict[str, Handler] = {
        name: partial(selection.judge, label) for name, label in VERDICT_ACTIONS.items()
    }
    return verdicts | {
        "next_page": partial(session.pages.turn, 1),
        "previous_page": partial(session.pages.turn, -1),
        "first": lambda: browser.show(0.0, browser.span_s),
        "last": lambda: browser.show(browser.timeline.duration_s - browser.span_s, browser.span_s),
        "left": partial(scroll, -1),
        "right": partial(scroll, 1),
        "zoom_in": lambda: browser.zoom(1 / ZOOM_FACTOR, focus_s()),
        "zoom_out": lambda: browser.zoom(ZOOM_FACTOR, focus_s()),
        "reset": lambda: browser.reset_zoom(focus_s()),
        "clear": partial(browser.select, None),
        "next": partial(selection.step, 1),
        "previous": partial(selection.step, -1),
        "select_here": lambda: selection.start(listening.place_to_start[0], focus_s()),
        "accept_bounds": selection.keep,
        "delete_box": selection.delete,
        "earlier": partial(selection.nudge, start=-1, end=-1),
        "later": partial(selection.nudge, start=1, end=1),
        "box_up": partial(selection.nudge, low=1, high=1),
        "box_down": partial(selection.nudge, low=-1, high=-1),
        "box_taller": partial(selection.nudge, high=1),
        "box_shorter": partial(selection.nudge, high=-1),
        "start_earlier": partial(selection.nudge, start=-1),
        "start_later": partial(selection.nudge, start=1),
        "end_earlier": partial(selection.nudge, end=-1),
        "end_later": partial(selection.nudge, end=1),
        "play": listening.play_or_stop,
        "loop": lambda: None,
        "band_pass": listening.restart,
        "equalise": lambda: browser.change_settings(
            removes_noise=not browser.settings.removes_noise
        ),
        "more_contrast": partial(change_contrast, CONTRAST_STEP),
        "less_contrast": partial(change_contrast, -CONTRAST_STEP),
    }
