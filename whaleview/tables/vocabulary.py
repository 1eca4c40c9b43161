"""What the words and codes in a label column mean."""

import math
import re
from collections.abc import Iterable, Mapping
from unicodedata import normalize

from whaleview.base.errors import WhaleviewError
from whaleview.base.labels import CALL, NOT_CALL, POSSIBLE, UNLABELLED
from whaleview.tables.cells import number

_CALL_WORDS = "whale rightwhale northatlanticrightwhale upcall riwh narw rw eubalaenaglacialis"
_WORDS = {
    **dict.fromkeys(
        f"{_CALL_WORDS} yes y true positive present narwupcall rightwhaleupcall".split(), CALL
    ),
    **{no + word: NOT_CALL for no in ("no", "not", "non", "notan") for word in _CALL_WORDS.split()},
    **dict.fromkeys("no n false negative absent noise background".split(), NOT_CALL),
    **dict.fromkeys("possible possibly maybe unsure uncertain possibleupcall".split(), POSSIBLE),
    **dict.fromkeys(("", "na", "nan", "null", "unlabelled", "unlabeled"), UNLABELLED),
}


def plain(text: str) -> str:
    """Without letter case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", normalize("NFKC", text).casefold())


def meaning(text: str) -> int | None:
    if not math.isnan(code := number(text)):
        return int(code) if code in (NOT_CALL, CALL, POSSIBLE) else None
    # A question mark is an analyst's doubt, which must not be dropped as punctuation.
    if "?" in text:
        return POSSIBLE if _WORDS.get(plain(text)) == CALL else None
    return _WORDS.get(plain(text)) if plain(text) or not text else None


def meanings(texts: Iterable[str], stated: Mapping[str, int]) -> dict[str, int | None]:
    """The label for each text of one table, or None where it would be a guess."""
    told = {text.strip().casefold(): label for text, label in stated.items()}
    found = {text: meaning(text) for text in texts}
    codes = [text for text in found if not math.isnan(number(text))]
    # Beside a 5, a 1 is some lab's own code, and there is no telling what for.
    if any(found[code] is None for code in codes):
        found.update(dict.fromkeys(codes))
    return {text: told.get(text.casefold(), label) for text, label in found.items()}


def parse_mapping(pairs: Iterable[str]) -> dict[str, int]:
    """From `TEXT=LABEL` pairs."""
    mapping = {}
    for pair in pairs:
        text, equals, target = pair.rpartition("=")
        if not equals or (label := meaning(target.strip())) is None:
            raise WhaleviewError(f"'{pair}' should read TEXT=1, TEXT=0 or TEXT=2.")
        mapping[text] = label
    return mapping
