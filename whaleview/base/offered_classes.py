"""The classes that any store can use without defining them.

Each band is the main part of the call, which audio must hold for the call to be found. It leaves
out harmonics, and the high end of a broad sound.
"""

from collections.abc import Iterable

from whaleview.base.labels import DEFAULT_CLASS, normalised
from whaleview.base.sound_classes import SoundClass, find_class, split_names, tidied


def _call_type(
    name: str, source_code: str, call_type_code: str, band_hz: tuple[int, int], spellings: str
) -> SoundClass:
    all_spellings = (*split_names(spellings), call_type_code)
    return tidied(
        SoundClass(name, all_spellings, source_code, call_type_code, *map(float, band_hz))
    )


# Where NOAA has no code for all of a species' sounds, the species' names mean the call by which it
# is surveyed. So do the right whale's, as in the tables that labs already have.
# fmt: off
OFFERED_CLASSES = (
    _call_type(DEFAULT_CLASS, "RIWH", "RW_UPCALL", (50, 400),
               "right whale, North Atlantic right whale, RIWH, NARW, RW, Eubalaena glacialis,"
               " NARW up-call, right whale up-call, whale"),
    _call_type("gunshot", "RIWH", "GUNSHOT", (50, 900), "right whale gunshot, NARW gunshot"),
    _call_type("moan", "RIWH", "RW_MOAN", (50, 500), "right whale moan, NARW moan"),
    _call_type("scream", "RIWH", "RW_SCREAM", (200, 900), "right whale scream, NARW scream"),
    _call_type("down-call", "RIWH", "RW_DC", (100, 400), "right whale down-call, NARW down-call"),
    _call_type("humpback", "HUWH", "HUWH_MIX", (50, 900),
               "humpback whale, HUWH, Megaptera novaeangliae"),
    _call_type("humpback song", "HUWH", "HUWH_SONG", (50, 900), "humpback whale song"),
    _call_type("humpback social", "HUWH", "HUWH_SOCIAL", (50, 900),
               "humpback social sound, humpback non-song"),
    _call_type("fin whale", "FIWH", "FIWH_MIX", (15, 140),
               "fin, finback, FIWH, Balaenoptera physalus"),
    _call_type("fin 20 Hz pulse", "FIWH", "FIWH_20HZ", (15, 30),
               "20 Hz pulse, fin 20 Hz, fin pulse, fin whale 20 Hz, fin whale 20 Hz pulse"),
    _call_type("fin 40 Hz call", "FIWH", "FIWH_40HZ", (40, 75),
               "40 Hz call, fin 40 Hz, fin downsweep, fin whale 40 Hz"),
    _call_type("fin 130 Hz note", "FIWH", "FIWH_130HZ", (120, 140),
               "130 Hz note, fin 130 Hz, fin whale 130 Hz"),
    _call_type("sei downsweep", "SEWH", "SEWH_DS80HZ", (30, 90),
               "sei, sei whale, sei whale downsweep, SEWH, Balaenoptera borealis"),
    _call_type("sei low downsweep", "SEWH", "SEWH_DS39HZ", (20, 50), "sei 39 Hz downsweep"),
    _call_type("blue whale", "BLWH", "BLWH_MIX", (15, 100), "blue, BLWH, Balaenoptera musculus"),
    _call_type("blue whale song", "BLWH", "BLWH_SONG", (15, 20), "blue song, blue whale AB call"),
    _call_type("blue whale arch", "BLWH", "BLWH_ARCHD", (30, 100),
               "arch call, blue arch, blue whale D call"),
    _call_type("minke pulse train", "MIWH", "MIWH_PT", (50, 400),
               "minke, minke whale, minke whale pulse train, MIWH, Balaenoptera acutorostrata"),
    _call_type("minke downsweep", "MIWH", "MIWH_DS", (50, 130), "minke whale downsweep"),
    SoundClass("ship", ("vessel", "boat", "ship noise", "vessel noise")),
    SoundClass("noise"),
    SoundClass("other"),
)
# fmt: on
UP_CALL = OFFERED_CLASSES[0]


def is_up_call(class_name: str, classes: Iterable[SoundClass]) -> bool:
    """Return whether a name means the right whale's up-call, among a store's classes."""
    own = find_class(class_name, classes) or SoundClass(class_name)
    if normalised(own.name) in UP_CALL.keys or own.call_type_code == UP_CALL.call_type_code:
        return True
    return not own.call_type_code and bool(own.keys & UP_CALL.keys)


def with_offered(classes: Iterable[SoundClass]) -> list[SoundClass]:
    """Return a store's classes, and then the offered ones whose names they have not taken."""
    own = list(classes)
    taken = {key for one in own for key in one.keys}
    return own + [one for one in OFFERED_CLASSES if normalised(one.name) not in taken]
