"""Interpret the words and codes in a table's label column."""

import math
import re
from collections.abc import Iterable, Mapping
from unicodedata import normalize

from whaleview.base.errors import WhaleviewError
from whaleview.base.labels import CALL, NOT_CALL, POSSIBLE, UNLABELLED
from whaleview.tables.cells import number

# All words are spelt as `normalised` returns them.
_CALL_NAMES = (
    "whale rightwhale northatlanticrightwhale upcall riwh narw rw eubalaenaglacialis".split()
)
_NEGATIONS = ("no", "not", "non", "notan")
_WORDS_FOR = {
    CALL: [*_CALL_NAMES, *"yes y true positive present narwupcall rightwhaleupcall".split()],
    NOT_CALL: [
        *(negation + name for negation in _NEGATIONS for name in _CALL_NAMES),
        *"no n false negative absent noise background".split(),
    ],
    POSSIBLE: "possible possibly maybe unsure uncertain possibleupcall".split(),
    UNLABELLED: "na nan null unlabelled unlabeled".split(),
}
_LABEL_OF_WORD = {word: label for label, words in _WORDS_FOR.items() for word in words}


def normalised(text: str) -> str:
    """Return the text in lower case, without spaces or punctuation."""
    return re.sub(r"[\W_]", "", normalize("NFKC", text).casefold())


def meaning(text: str) -> int | None:
    """Return the label that a cell stands for, or None if that is unknown."""
    if not text:
        return UNLABELLED
    code = number(text)
    if not math.isnan(code):
        return int(code) if code in (NOT_CALL, CALL, POSSIBLE) else None
    label = _LABEL_OF_WORD.get(normalised(text))
    # A question mark is an analyst's doubt, which must not be dropped as punctuation.
    if "?" in text:
        return POSSIBLE if label == CALL else None
    return label


def meanings(texts: Iterable[str], stated: Mapping[str, int]) -> dict[str, int | None]:
    """Return the label for each text of one table, or None where it would be a guess.

    `stated` has the meanings that the user gave, which override whaleview's own.
    """
    stated = {text.strip().casefold(): label for text, label in stated.items()}
    labels = {text: meaning(text) for text in texts}
    codes = [text for text in labels if not math.isnan(number(text))]
    # A table that holds a 5 uses some lab's own codes, so its 1 need not mean a call.
    if any(labels[code] is None for code in codes):
        labels.update(dict.fromkeys(codes))
    return {text: stated.get(text.casefold(), label) for text, label in labels.items()}


def parse_mapping(pairs: Iterable[str]) -> dict[str, int]:
    """Convert `TEXT=LABEL` pairs from the command line to a mapping from text to label."""
    mapping = {}
    for pair in pairs:
        text, equals, target = pair.rpartition("=")
        label = meaning(target.strip())
        if not equals or label is None:
            raise WhaleviewError(f"'{pair}' should read TEXT=1, TEXT=0 or TEXT=2.")
        mapping[text] = label
    return mapping
