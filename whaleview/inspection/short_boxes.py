"""Showing a box that is too short to make out in the two seconds that are read around it."""

from whaleview.audio.reading import Sound

# Two frames of a spectrogram of the up-call's band. Nothing shorter has a shape there.
SHORT_BOX_S = 0.25
# A short box is shown in a view of this many times its own length.
VIEW_BOXES = 4
MIN_VIEW_S = 0.05
# Where to look for a short sound whose band nobody has given.
ANY_BAND_HZ = (0.0, 20_000.0)


def is_short(start_s: float, end_s: float) -> bool:
    return 0 < end_s - start_s < SHORT_BOX_S


def short_box_s(sound: Sound) -> tuple[float, float] | None:
    """Return the times of a clip's box in its file, if it has one and that is short."""
    return sound.box_s if sound.box_s and is_short(*sound.box_s) else None


def view_s(sound: Sound) -> tuple[float, float]:
    """Return the times to show of a clip: all of it, or those around a short box."""
    box_s = short_box_s(sound)
    if box_s is None:
        return sound.start_s, sound.end_s
    length_s = max(VIEW_BOXES * (box_s[1] - box_s[0]), MIN_VIEW_S)
    start_s = max(sound.start_s, min((sum(box_s) - length_s) / 2, sound.end_s - length_s))
    return start_s, min(start_s + length_s, sound.end_s)


def cut_to_view(sound: Sound) -> Sound:
    """Return the part of a clip that `view_s` gives, for a picture that cannot be zoomed."""
    return sound.between(*view_s(sound))
