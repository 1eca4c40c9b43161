"""The View menu's actions that change how spectrograms look."""

from functools import partial
from typing import Any

from whaleview.gui.actions import Actions
from whaleview.gui.settings import Settings
from whaleview.gui.widgets.colours import COLOUR_MAPS
from whaleview.gui.widgets.controls import add_choices
from whaleview.review.manager import SessionManager

TOP_FREQUENCIES_HZ = (50, 100, 250, 400, 500, 1000, 2000, 4000, 11025, 24000, 96000)
CONTRAST_STEP = 0.1


class DisplayMenu:
    def __init__(self, manager: SessionManager, actions: Actions, settings: Settings) -> None:
        self._manager = manager
        self._actions = actions
        self._settings = settings
        actions.always_on("equalise", self._set_equalised)
        actions.always_on("more_contrast", partial(self._change_contrast, CONTRAST_STEP))
        actions.always_on("less_contrast", partial(self._change_contrast, -CONTRAST_STEP))
        add_choices(
            actions.submenu("colours"),
            [(name.capitalize(), name) for name in COLOUR_MAPS],
            manager.session.options.display.colour_map,
            self._set_colour_map,
        )
        # A change of model can change the range, so this menu is filled each time that it opens.
        actions.submenu("range").aboutToShow.connect(self._list_ranges)

    def _list_ranges(self) -> None:
        add_choices(
            self._actions.submenu("range"),
            [(f"Up to {hertz:,} Hz", hertz) for hertz in TOP_FREQUENCIES_HZ],
            self._manager.session.options.display.top_hz,
            lambda hertz: self._update(top_hz=float(hertz)),
        )

    def _set_equalised(self) -> None:
        self._update(equalised=self._actions.is_checked("equalise"))

    def _change_contrast(self, step: float) -> None:
        contrast = min(max(self._manager.session.options.display.contrast + step, 0.0), 1.0)
        self._update(contrast=contrast)
        self._settings.set("contrast", contrast)

    def _set_colour_map(self, name: str) -> None:
        self._update(colour_map=name)
        self._settings.set("colours", name)

    def _update(self, **changes: Any) -> None:
        self._manager.session.options.update_display(**changes)
