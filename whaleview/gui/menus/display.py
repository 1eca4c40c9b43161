"""The actions that change how spectrograms look."""

from functools import partial

from whaleview.gui.desk import Desk
from whaleview.gui.widgets.controls import COLOUR_MAPS, add_choices

TOPS_HZ = (250, 400, 500, 1000, 2000, 4000, 11025, 24000, 96000)
CONTRAST_STEP = 0.1


def add_look_actions(desk: Desk) -> None:
    def change_contrast(step: float) -> None:
        desk.change_look(contrast=min(max(desk.look.contrast + step, 0.0), 1.0))
        desk.settings.setValue("contrast", desk.look.contrast)

    def change_colours(name: str) -> None:
        desk.colours = name
        desk.settings.setValue("colours", name)
        desk.change_look()

    desk.on("equalise", lambda: desk.change_look(equalised=desk.is_on("equalise")))
    desk.on("more_contrast", partial(change_contrast, CONTRAST_STEP))
    desk.on("less_contrast", partial(change_contrast, -CONTRAST_STEP))
    add_choices(
        desk.menus["colours"],
        ((name.capitalize(), name) for name in COLOUR_MAPS),
        desk.colours,
        change_colours,
    )
    ranges = ((f"Up to {hertz:,} Hz", hertz) for hertz in TOPS_HZ)
    add_choices(
        desk.menus["range"],
        ranges,
        desk.look.top_hz,
        lambda hertz: desk.change_look(top_hz=float(hertz)),
    )
