"""The values of a label, their names, and the words that tables use for them."""

import re
from collections.abc import Mapping
from typing import TypeAlias
from unicodedata import normalize

UNLABELLED = -1
NOT_CALL = 0
CALL = 1
POSSIBLE = 2

DEFAULT_CLASS = "up-call"
# The verified calls that make a day DETECTED, unless the user chooses another number.
CALLS_FOR_DETECTED = 3

# What the texts of a table's label column mean: each is a label, or the name of a class.
LabelMapping: TypeAlias = Mapping[str, int | str]

# All words are spelt as `normalised` returns them.
_NEGATIONS = ("no", "not", "non", "nota", "notan")
# The words that say something about a class when they come before its name, as in "not up-call".
LABEL_OF_PREFIX = dict.fromkeys(_NEGATIONS, NOT_CALL) | {"possible": POSSIBLE}
# The words that name no class, and so are about whichever class their table is about.
_WORDS_FOR = {
    CALL: "yes y true positive pos present whale detected tp correct definite certain".split(),
    NOT_CALL: [
        *"no n false negative neg absent noise background".split(),
        *"notdetected fp incorrect rejected".split(),
        *(negation + "whale" for negation in _NEGATIONS),
    ],
    POSSIBLE: "possible possibly maybe unsure uncertain probable possiblydetected".split(),
    UNLABELLED: "na nan null unlabelled unlabeled notavailable".split(),
}
LABEL_OF_WORD = {word: label for label, words in _WORDS_FOR.items() for word in words}


def label_name(label: int, class_name: str = DEFAULT_CLASS) -> str:
    """Return a label in words, such as "not up-call"."""
    names = {CALL: class_name, NOT_CALL: f"not {class_name}", POSSIBLE: "possible"}
    return names.get(label, "unlabelled")


def normalised(text: str) -> str:
    """Return the text in lower case, without spaces or punctuation."""
    return re.sub(r"[\W_]", "", normalize("NFKC", text).casefold())
