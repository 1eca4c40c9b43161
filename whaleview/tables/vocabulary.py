"""Interpret the words and codes in a table's label column."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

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
    names_class: bool = field(default=False, compare=False)  # and is not only a yes or a no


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
        found = Meaning(named[1], named[0].name, names_class=True)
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
        self._classes = list(classes)  # and then those that only `stated` names
        self._own_class = [one for one in classes if one.name == class_name]
        self.unknown = Meaning(UNLABELLED, class_name, is_known=False)
        self._stated = {
            _key(text): self._stated_meaning(text, target) for text, target in stated.items()
        }
        self._new_classes = self._classes[len(classes) :]

    def meanings(self, texts: Iterable[str], are_codes: bool = False) -> dict[str, Meaning]:
        """Return the label and class for each text of one column. Nothing is guessed.

        With `are_codes`, a number means nothing unless the user has said what.
        """
        found = {text: self._known_meaning(text) for text in texts}
        codes = [text for text in found if not math.isnan(number(text))]
        # A table that holds a 5 uses some lab's own codes, so its 1 need not mean a call.
        if are_codes or any(found[code] is None for code in codes):
            found.update(dict.fromkeys(codes))
        return {
            text: self._stated.get(_key(text), one or self.unknown) for text, one in found.items()
        }

    def class_meaning(self, cells: Sequence[str]) -> Meaning:
        """Return what a species and a call type say together, or either alone."""
        texts = [text for text in cells if text and self._known_meaning(text) != self._nothing]
        joined = " ".join(texts)
        meanings = self.meanings([joined, *texts], are_codes=True)
        if len(texts) < 2 or meanings[joined].is_known:
            return meanings[joined]
        species, call_type = (meanings[text] for text in texts)
        if not species.is_known or _key(texts[1]) in self._stated:
            return call_type if _key(texts[1]) in self._stated else self.unknown
        if species.label == NOT_CALL:
            return species
        if not call_type.is_known:  # as in "Up"
            call_type = self._known_meaning(f"{texts[1]} call") or call_type
        if "?" in texts[1] or (call_type.label == POSSIBLE and not call_type.names_class):
            species = replace(species, label=POSSIBLE)
        if call_type.label == NOT_CALL or normalised(texts[1]) == "none":
            return self.unknown
        if call_type.is_known and not call_type.names_class:
            return species
        if call_type.is_known and (found := self.more_particular(species, call_type)):
            return found
        # "Humpback" takes in any of its sounds. "Right whale" alone stands only for the up-call.
        source = find_class(species.class_name, self._classes)
        return species if source and source.includes(source) else self.unknown

    def more_particular(self, first: Meaning, second: Meaning) -> Meaning | None:
        """Return whichever names a call type of the other's species, or None if they disagree."""
        one, other = (find_class(each.class_name, self._classes) for each in (first, second))
        if not (second.names_class and one and other and one.source_code == other.source_code):
            return None
        is_species = find_class(one.source_code, self._classes) == one
        label = POSSIBLE if POSSIBLE in (first.label, second.label) else first.label
        return replace(second if is_species else first, label=label)

    def guess(self, text: str, named: Meaning) -> Meaning:
        """Return the class that a detector's guess is to be reviewed as. "Noise" is one there."""
        other = None
        if named.label == NOT_CALL:
            other = find_class(text, self._classes)
            if other is None and _key(text) in self._stated:  # a code that is not for the call
                other = find_class("other", self._classes)
        return replace(
            named, label=UNLABELLED, class_name=other.name if other else named.class_name
        )

    def unmatched(self, cells: Iterable[str]) -> list[str]:
        """Return those of the texts that the user has explained which no cell holds.

        A new class that is mapped to itself is only being named, and a cell may spell it otherwise.
        """
        found = set(map(_key, cells))
        unfound = [text for text in self._stated if text not in found]
        return [text for text in unfound if not find_class(text, self._new_classes)]

    @property
    def _nothing(self) -> Meaning:
        return Meaning(UNLABELLED, self.class_name)

    def _known_meaning(self, text: str) -> Meaning | None:
        # "noise" is a no for every class but one.
        if "?" not in text and find_class(text, self._own_class):
            return Meaning(CALL, self.class_name, names_class=True)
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
        self._classes.append(SoundClass(name))
        return Meaning(CALL, name, names_class=True)


def _key(text: str) -> str:
    """A spreadsheet may have turned the code 5 into 5.0."""
    code = number(text.strip())
    return " ".join(text.casefold().split()) if math.isnan(code) else f"{code:.15g}"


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
