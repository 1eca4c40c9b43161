"""The kinds of sound that a store's verdicts are about."""

import math
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from whaleview.base.arrays import Floats
from whaleview.base.errors import WhaleviewError, require
from whaleview.base.labels import DEFAULT_CLASS
from whaleview.store.columns import FREE_TEXT, SHORT_TEXT, Columns
from whaleview.store.text import TextColumn

MAX_CLASS_NAME_CHARACTERS = 100


@dataclass(frozen=True)
class SoundClass:
    """A kind of sound.

    Parameters
    ----------
    name : str
        The name that identifies it.
    spellings : tuple of str
        Other names for it.
    source_code, call_type_code : str
        NOAA's codes for the species and the call, if it has any.
    low_hz, high_hz : float
        The band that audio must hold to show that the sound is absent, or NaN if unknown.
    """

    name: str
    spellings: tuple[str, ...] = ()
    source_code: str = ""
    call_type_code: str = ""
    low_hz: float = math.nan
    high_hz: float = math.nan

    def is_called(self, text: str) -> bool:
        """Return whether the text is one of its names, whatever its case and punctuation."""
        return _comparable(text) in map(_comparable, (self.name, *self.spellings))


UP_CALL = SoundClass(DEFAULT_CLASS, ("RW_UPCALL",), "RIWH", "RW_UPCALL", 50.0, 400.0)
OFFERED_CLASSES = (UP_CALL,)


class Classes(Columns):
    """One row for each class. The first is the one that `/clips/label` is about."""

    SCHEMA: ClassVar = {
        "name": (SHORT_TEXT, ""),
        "spellings": (FREE_TEXT, ""),
        "source_code": (SHORT_TEXT, ""),
        "call_type_code": (SHORT_TEXT, ""),
        "low_hz": (np.float64, np.nan),
        "high_hz": (np.float64, np.nan),
    }
    name: TextColumn
    spellings: TextColumn  # one on each line
    source_code: TextColumn
    call_type_code: TextColumn
    low_hz: Floats
    high_hz: Floats

    @classmethod
    def of(cls, sound_class: SoundClass = UP_CALL) -> Self:
        """Return a table with one class."""
        return cls(1, **vars(sound_class) | {"spellings": "\n".join(sound_class.spellings)})

    def all(self) -> list[SoundClass]:
        """Return every class, in order."""
        return [
            SoundClass(
                name=self.name[row],
                spellings=tuple(self.spellings[row].splitlines()),
                source_code=self.source_code[row],
                call_type_code=self.call_type_code[row],
                low_hz=float(self.low_hz[row]),
                high_hz=float(self.high_hz[row]),
            )
            for row in range(len(self))
        ]

    def find(self, text: str) -> SoundClass | None:
        """Return the class with this name or spelling, or None."""
        every_class = self.all()
        named = [one for one in every_class if one.name == text]
        spelt = [one for one in every_class if one.is_called(text)]
        return next(iter(named + spelt), None)

    def require(self, text: str) -> SoundClass:
        """Return the class with this name or spelling, or raise an error that lists them all."""
        found = self.find(text)
        if found is None:
            names = ", ".join(self.name.tolist())
            raise WhaleviewError(f"There is no class '{text}' in the store. It has: {names}.")
        return found

    def ensure(self, text: str) -> str:
        """Return the name of the class that the text names, adding the class if it is new."""
        found = self.find(text)
        if found is not None:
            return found.name
        offered = (one for one in OFFERED_CLASSES if one.is_called(text))
        new = next(offered, SoundClass(" ".join(text.split())))
        require(_comparable(new.name), "A class needs a name with a letter or a digit in it.")
        require(
            len(new.name) <= MAX_CLASS_NAME_CHARACTERS and new.name.isprintable(),
            f"A class's name is plain text of up to {MAX_CLASS_NAME_CHARACTERS} characters.",
        )
        if new.name not in self.name.tolist():
            self.extend(self.of(new))
        return new.name

    def add_missing(self, other: "Classes") -> None:
        """Add the other table's classes whose names are not here."""
        self.extend(other.take(~np.isin(other.name.encoded, self.name.encoded)))

    def event_name(self, name: str) -> str:
        """Return a class's name as `events.class_name` has it, where the first class has none."""
        return "" if name == self.name[0] else name


def _comparable(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
