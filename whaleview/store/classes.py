"""The kinds of sound that a store's verdicts are about."""

from dataclasses import asdict, replace
from typing import ClassVar, Self

import numpy as np

from whaleview.base.arrays import Floats
from whaleview.base.errors import WhaleviewError, require
from whaleview.base.offered_classes import OFFERED_CLASSES, with_offered
from whaleview.base.sound_classes import SoundClass, check_class, find_class, tidied
from whaleview.store.columns import FREE_TEXT, SHORT_TEXT, Columns
from whaleview.store.text import TextColumn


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
    def of(cls, sound_class: SoundClass = OFFERED_CLASSES[0]) -> Self:
        """Return a table with one class."""
        return cls(1, **asdict(sound_class) | {"spellings": "\n".join(sound_class.spellings)})

    def all(self) -> list[SoundClass]:
        """Return every class, in order."""
        return [self._class_at(row) for row in range(len(self))]

    def find(self, text: str) -> SoundClass | None:
        """Return the class with this name or spelling, or None."""
        require(isinstance(text, str), f"A class is named by text, not by {type(text).__name__}.")
        names = self.name.tolist()
        return self._class_at(names.index(text)) if text in names else find_class(text, self.all())

    def _class_at(self, row: int) -> SoundClass:
        return SoundClass(
            name=self.name[row],
            spellings=tuple(self.spellings[row].splitlines()),
            source_code=self.source_code[row],
            call_type_code=self.call_type_code[row],
            low_hz=float(self.low_hz[row]),
            high_hz=float(self.high_hz[row]),
        )

    def require(self, text: str) -> SoundClass:
        """Return the class with this name or spelling, or raise an error that lists them all."""
        found = self.find(text)
        if found is None:
            names = ", ".join(self.name.tolist())
            raise WhaleviewError(f"There is no class '{text}' in the store. It has: {names}.")
        return found

    def known_or_new(self, text: str) -> SoundClass:
        """Return the class that `ensure` would give for this text, without adding it."""
        if found := self.find(text):
            return found
        own = self.all()
        offered = find_class(text, with_offered(own))
        if offered is None:
            return self.checked(SoundClass(text))
        # The store's own classes keep the spellings that they have taken.
        free = [spelling for spelling in offered.spellings if not find_class(spelling, own)]
        return replace(offered, spellings=tuple(free))

    def ensure(self, text: str) -> str:
        """Return the name of the class that the text names, adding the class if it is new."""
        sound_class = self.known_or_new(text)
        if sound_class.name not in self.name.tolist():
            self.save(sound_class)
        return sound_class.name

    def add_species(self, text: str) -> None:
        """Add the offered class that the text names, if it is new and includes one that is here."""
        if self.find(text) is None:
            own = self.all()
            offered = find_class(text, with_offered(own))
            if offered and any(offered.includes(one) for one in own):
                self.ensure(text)

    def checked(self, sound_class: SoundClass) -> SoundClass:
        """Return a new or changed class as it would be saved, unless it breaks a rule."""
        new = tidied(sound_class)
        old = self.find(new.name)
        if old is not None:
            new = tidied(replace(new, name=old.name, spellings=(new.name, *new.spellings)))
        known = old or next((one for one in OFFERED_CLASSES if one.name == new.name), None)
        others = [one for one in self.all() if one.name != new.name]
        check_class(new, others, known.keys if known else ())
        return new

    def save(self, sound_class: SoundClass) -> None:
        """Add a class that has been checked, or put it in place of the one with its name."""
        added = self.of(sound_class)
        is_old = self.name.equals(sound_class.name)
        if not is_old.any():
            self.extend(added)
            return
        for column, values in added.arrays().items():
            self.put(column, is_old, values)

    def add_missing(self, other: "Classes") -> None:
        """Add the other table's classes whose names are not here."""
        self.extend(other.take(~np.isin(other.name.encoded, self.name.encoded)))

    def event_name(self, name: str) -> str:
        """Return a class's name as `events.class_name` has it, where the first class has none."""
        return "" if name == self.name[0] else name
