"""Interpret the words and codes in a table's label column."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from whaleview.base.errors import require
from whaleview.base.labels import (
    CALL,
    DEFAULT_CLASS,
    LABEL_OF_WORD,
    NOT_CALL,
    POSSIBLE,
    UNLABELLED,
    LabelMapping,
    normalised,
)
from whaleview.base.offered_classes import OFFERED_CLASSES
from whaleview.base.sound_classes import SoundClass, check_spelling, class_and_label, find_class
from whaleview.tables.cells import number


@dataclass(frozen=True)
class Meaning:
    """What a cell says: a label, and the class that it is about."""

    label: int
    class_name: str = ""  # empty for the class that the whole table is about
    is_known: bool = True  # if not, the label is UNLABELLED and the text should be kept


def meaning(text: str, classes: Sequence[SoundClass] = OFFERED_CLASSES) -> Meaning | None:
    """Return what a cell stands for, or None if that is unknown."""
    if not text:
        return Meaning(UNLABELLED)
    code = number(text)
    if not math.isnan(code):
        return Meaning(int(code)) if code in (NOT_CALL, CALL, POSSIBLE) else None
    if normalised(text) in LABEL_OF_WORD:
        found = Meaning(LABEL_OF_WORD[normalised(text)])
    elif named := class_and_label(text, classes):
        found = Meaning(named[1], named[0].name)
    else:
        return None
    # A question mark is an analyst's doubt, which must not be dropped as punctuation.
    if "?" in text:
        return replace(found, label=POSSIBLE) if found.label == CALL else None
    return found


class Vocabulary:
    """What the texts of a store's tables mean."""

    def __init__(
        self,
        stated: LabelMapping,
        classes: Sequence[SoundClass] = OFFERED_CLASSES,
        class_name: str = DEFAULT_CLASS,
    ) -> None:
        """`stated` has the meanings that the user gave, which override whaleview's own.

        `class_name` is the one among `classes` that the tables' yes and no are about.
        """
        self.class_name = class_name
        self._classes = classes
        self._own_class = [one for one in classes if one.name == class_name]
        self._stated = {
            text.strip().casefold(): self._stated_meaning(text, target)
            for text, target in stated.items()
        }

    def meanings(self, texts: Iterable[str]) -> dict[str, Meaning]:
        """Return the label and class for each text of one table. Nothing is guessed."""
        found = {text: self._known_meaning(text) for text in texts}
        codes = [text for text in found if not math.isnan(number(text))]
        # A table that holds a 5 uses some lab's own codes, so its 1 need not mean a call.
        if any(found[code] is None for code in codes):
            found.update(dict.fromkeys(codes))
        unknown = Meaning(UNLABELLED, self.class_name, is_known=False)
        return {
            text: self._stated.get(text.casefold(), one or unknown) for text, one in found.items()
        }

    def _known_meaning(self, text: str) -> Meaning | None:
        # "noise" is a no for every class but one.
        if "?" not in text and find_class(text, self._own_class):
            return Meaning(CALL, self.class_name)
        found = meaning(text, self._classes)
        return found and replace(found, class_name=found.class_name or self.class_name)

    def _stated_meaning(self, text: str, target: int | str) -> Meaning:
        if not isinstance(target, str):
            require(
                target in (UNLABELLED, NOT_CALL, CALL, POSSIBLE),
                f"'{text}' should be mapped to 1, 0, 2 or a class, not to {target!r}.",
            )
            return Meaning(int(target), self.class_name)
        name = target.strip()
        if known := self._known_meaning(name):
            return known
        check_spelling(name, self._classes)
        return Meaning(CALL, name)


def parse_mapping(pairs: Iterable[str]) -> dict[str, int | str]:
    """Convert the command line's `TEXT=LABEL` and `TEXT=CLASS` pairs to a mapping."""
    mapping: dict[str, int | str] = {}
    for pair in pairs:
        text, equals, target = pair.rpartition("=")
        is_understood = meaning(target.strip()) or any(map(str.isalpha, target))
        require(
            equals and is_understood, f"'{pair}' should read TEXT=1, TEXT=0, TEXT=2 or TEXT=CLASS."
        )
        mapping[text] = target.strip()
    return mapping
