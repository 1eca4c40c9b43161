"""A class of sound, and the rules for its name and spellings."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from whaleview.base.errors import WhaleviewError, require
from whaleview.base.labels import CALL, LABEL_OF_PREFIX, LABEL_OF_WORD, normalised

MAX_CLASS_CHARACTERS = 40
MAX_SPELLINGS = 50
# NOAA's call type for the sounds of one source, of any type, has this ending.
MIXED_CALL_TYPES = "_MIX"


@dataclass(frozen=True)
class SoundClass:
    """A kind of sound, which a verdict of yes, no or possible is about.

    Parameters
    ----------
    name : str
        What it is called in the window and in exports.
    spellings : tuple of str, optional
        Other texts that name it in tables and commands. Case, spaces and punctuation never matter.
    source_code, call_type_code : str, optional
        NOAA's codes for it, such as "RIWH" and "RW_UPCALL".
    low_hz, high_hz : float, optional
        The band that audio must hold for the sound to be found in it. NaN if it is unknown.

    Examples
    --------
    >>> SoundClass("cod grunt", ("cod",), "ATCO", "COD_GRUNT", low_hz=40, high_hz=200)
    """

    name: str
    spellings: tuple[str, ...] = ()
    source_code: str = ""
    call_type_code: str = ""
    low_hz: float = math.nan
    high_hz: float = math.nan

    @cached_property
    def keys(self) -> frozenset[str]:
        """The name and the spellings, in the form in which texts are compared."""
        return frozenset(normalised(text) for text in (self.name, *self.spellings))

    def includes(self, other: "SoundClass") -> bool:
        """Return whether this class is all of a species' sounds, and the other is among them.

        Parameters
        ----------
        other : SoundClass
            The class to compare with.

        Returns
        -------
        bool
            True if this is "humpback" and the other is "humpback song".
        """
        is_mixed = self.call_type_code.endswith(MIXED_CALL_TYPES)
        return is_mixed and bool(self.source_code) and other.source_code == self.source_code


def split_names(text: str) -> tuple[str, ...]:
    """Split a list of names or spellings at its commas."""
    return tuple(name.strip() for name in text.split(",") if name.strip())


def find_class(text: str, classes: Iterable[SoundClass]) -> SoundClass | None:
    """Return the first of the classes that has this name or spelling."""
    key = normalised(text)
    return next((one for one in classes if key in one.keys), None)


def class_and_label(text: str, classes: Sequence[SoundClass]) -> tuple[SoundClass, int] | None:
    """Read "gunshot" as a yes for that class, "not gunshot" as a no, and so on."""
    key = normalised(text)
    for prefix, label in {"": CALL, **LABEL_OF_PREFIX}.items():
        if key.startswith(prefix) and (found := find_class(key.removeprefix(prefix), classes)):
            return found, label
    return None


def tidied(sound_class: SoundClass) -> SoundClass:
    """Return a class without stray spaces or repeated spellings, and with its codes in capitals."""
    given = sound_class.spellings
    texts = [sound_class.name, *([given] if isinstance(given, str) else given)]
    codes = [sound_class.source_code, sound_class.call_type_code]
    require(
        all(isinstance(text, str) for text in texts + codes),
        "A class's name, spellings and codes must be text.",
    )
    text_of_key: dict[str, str] = {}
    for text in texts:
        text_of_key.setdefault(normalised(text), " ".join(text.split()))
    name, *spellings = text_of_key.values()
    return replace(
        sound_class,
        name=name,
        spellings=tuple(spellings),
        source_code=sound_class.source_code.strip().upper(),
        call_type_code=sound_class.call_type_code.strip().upper(),
    )


def check_class(new: SoundClass, others: Sequence[SoundClass], own_keys: Collection[str]) -> None:
    """Refuse a class that could not be told from the others, or from a label.

    `own_keys` are the spellings that it has had so far, which need no check.
    """
    require(len(new.spellings) <= MAX_SPELLINGS, f"A class has up to {MAX_SPELLINGS} spellings.")
    for text in (new.name, *new.spellings):
        check_spelling(text, others, own_keys)
    for code in (new.source_code, new.call_type_code):
        is_code = len(code) <= MAX_CLASS_CHARACTERS and code.isprintable() and " " not in code
        require(is_code, f"'{code[:60]}' is not one of NOAA's codes, which read like RW_UPCALL.")
    has_band = 0 <= new.low_hz < new.high_hz < math.inf
    require(
        has_band or (math.isnan(new.low_hz) and math.isnan(new.high_hz)),
        "A band needs a low and a higher frequency, in Hz.",
    )


def check_spelling(text: str, others: Sequence[SoundClass], own_keys: Collection[str] = ()) -> None:
    """Refuse a name or spelling that is empty or long, or that already means something else."""
    require(text.strip(), "A class needs a name.")
    require(
        len(text) <= MAX_CLASS_CHARACTERS,
        f"'{text[:60]}' is too long to name a class: the limit is {MAX_CLASS_CHARACTERS}"
        " characters.",
    )
    # Lists of classes are written with commas, and `--map` with an equals sign.
    require(
        text.isprintable() and not set(text) & set(",|=?"),
        f"{text!r} cannot name a class, which has one line with no comma, bar, = or ?.",
    )
    key = normalised(text)
    require(any(map(str.isalpha, key)), f"'{text}' cannot name a class, as it has no letter.")
    found = class_and_label(text, others)
    if found and found[1] == CALL:
        raise WhaleviewError(f"'{text}' already names the class {found[0].name}.")
    require(
        key in own_keys or not (found or key in LABEL_OF_WORD),
        f"'{text}' cannot name a class, because in a table it reads as a label.",
    )
