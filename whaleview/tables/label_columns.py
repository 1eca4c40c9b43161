"""Find the columns that say what each row is: its label, its species and its call type."""

import math
from collections.abc import Sequence

from whaleview.base.labels import LABEL_OF_WORD, UNLABELLED, normalised
from whaleview.base.offered_classes import OFFERED_CLASSES
from whaleview.base.sound_classes import find_class
from whaleview.tables import headers
from whaleview.tables.cells import number
from whaleview.tables.sheet import Sheet, are_numbers
from whaleview.tables.vocabulary import meaning

GRADES = ("confidence", "certainty")
MAX_CODES = 20
LONGEST_CODE = 20


def label_column(sheet: Sheet, free: Sequence[int], has_times: bool) -> int | None:
    """Return the column that is plainly a label, and in which 1 and 0 are yes and no."""
    keys = sheet.keys
    candidates = [
        position
        for position in headers.matching(headers.LABEL, keys)
        if position in free and not _is_score(sheet, position)
    ]
    if candidates and (keys[candidates[0]] == "label" or headers.OWN_CLASS in keys):
        return candidates[0]
    classes = class_columns(sheet, free)
    for position in candidates:
        if _has_known_text(sheet, position):
            return position
    # Numbers under "Call type" are some program's codes. Under "class" they are Kaggle's labels.
    plain = ("class", "call") if has_times else ("class", "call", "species", "category", "tags")
    for position in headers.matching((*headers.SPECIES, *headers.CALL_TYPE), keys):
        has_number = any(not math.isnan(number(text)) for text in sheet.sample(position))
        if position in free and keys[position] in plain and has_number:
            return position
    if classes:
        return None
    candidates = [position for position in candidates if not keys[position].endswith(GRADES)]
    return min(candidates, key=lambda position: not sheet.sample(position), default=None)


def class_columns(sheet: Sheet, free: Sequence[int]) -> list[int]:
    """Return the column of species and the column of call types, as far as there are any."""
    found = []
    for patterns in (headers.SPECIES, headers.CALL_TYPE):
        candidates = [one for one in headers.matching(patterns, sheet.keys) if one in free]
        candidates = [position for position in candidates if sheet.sample(position)]
        if candidates and sheet.keys[candidates[0]] == headers.OWN_CLASS:
            return candidates[:1]
        found += sorted(candidates, key=lambda position: not _has_known_text(sheet, position))[:1]
    return found


def name_and_label(sheet: Sheet, file: int | None) -> tuple[int, int] | None:
    """Tell the columns of names and labels apart by what they hold, if that can be done."""
    unknown_counts = {
        position: sum(meaning(text) is None for text in set(sheet.sample(position)))
        for position in range(len(sheet.header))
        if sheet.sample(position)
    }
    if file is None:
        file = max(unknown_counts, key=unknown_counts.__getitem__, default=0)
    labels = [position for position in unknown_counts if position != file]
    if len(labels) > 1:
        labels = [position for position in labels if not unknown_counts[position]]
    return (file, labels[0]) if len(labels) == 1 else None


def has_fractions(texts: Sequence[str]) -> bool:
    """Return whether some cells are numbers, and not all whole ones as codes and names are."""
    return are_numbers(texts) and any(number(text) % 1 > 0 for text in texts)


def has_label_words(texts: Sequence[str]) -> bool:
    """Return whether some cells are all words such as yes, no and possible."""
    labels = [LABEL_OF_WORD.get(normalised(text)) for text in set(texts)]
    return None not in labels and any(label != UNLABELLED for label in labels)


def looks_like_labels(key: str, texts: Sequence[str], has_label: bool) -> bool:
    """Return whether a column holds labels by its cells, or is headed by the name of a class."""
    is_binary = set(map(number, set(texts))) == {0, 1}
    is_of_class = find_class(key, OFFERED_CLASSES) is not None
    return has_label_words(texts) or is_of_class or (is_binary and not has_label)


def looks_like_codes(texts: Sequence[str]) -> bool:
    """Return whether a column repeats a few short words, as a lab's own codes do, or a 1."""
    codes = set(texts)
    are_words = all(code[:1].isalpha() and len(code) <= LONGEST_CODE for code in codes)
    are_repeated = len(codes) <= len(texts) // 2 or any(map(meaning, codes))
    return codes == {"1"} or (are_words and are_repeated and 2 <= len(codes) <= MAX_CODES)


def _has_known_text(sheet: Sheet, position: int) -> bool:
    return any(meaning(text) is not None for text in set(sheet.sample(position)))


def _is_score(sheet: Sheet, position: int) -> bool:
    """Under "confidence" or "upcall" may stand an analyst's words, or a detector's scores."""
    key = sheet.keys[position]
    texts = sheet.sample(position)
    return (key.endswith(GRADES) and are_numbers(texts)) or (
        key != "label" and has_fractions(texts)
    )
