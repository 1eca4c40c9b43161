"""Work out each row's class and label, from a table's label, species and call type."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from whaleview.base.arrays import Ints, Mask
from whaleview.base.labels import CALL, NOT_CALL, POSSIBLE, normalised
from whaleview.tables import headers
from whaleview.tables.roles import Role, Unit
from whaleview.tables.sheet import factorize
from whaleview.tables.table import Table
from whaleview.tables.vocabulary import Meaning, Vocabulary


@dataclass(frozen=True, eq=False)
class RowLabels:
    """What each distinct combination of a table's texts means."""

    texts: list[str]  # as the user is to map each, if its meaning is unknown
    meanings: list[Meaning]
    of_row: Ints  # each row's index among them
    cells: frozenset[str]  # every text that was looked at, alone or joined
    is_zero_unclear: bool  # a 0 was left unread, as it may be a class


def read_labels(table: Table, vocabulary: Vocabulary, is_detector: bool, rows: Mask) -> RowLabels:
    """Interpret a table's texts. Only `rows` show whether its numbers are a lab's own codes.

    A detector's class says only what a row is to be reviewed as, and is no label.
    """
    label_headers = table.layout.headers(Role.LABEL)
    class_headers = table.layout.headers(Role.CLASS)
    combinations, of_row = _combinations(table, [*label_headers, *class_headers])
    label_texts = [cells[0] if label_headers else None for cells in combinations]
    class_cells = [cells[len(label_headers) :] for cells in combinations]
    in_use = {label_texts[index] or "" for index in np.unique(of_row[rows]).tolist()}
    are_codes = table.layout.unit(Role.LABEL) is Unit.CODES
    known = vocabulary.meanings(in_use, are_codes)
    labels = [None if text is None else known.get(text, vocabulary.unknown) for text in label_texts]
    classes = [vocabulary.class_meaning(cells) for cells in class_cells]

    keys = [normalised(header) for header in (*label_headers, *class_headers)]
    is_about_class = (
        is_detector
        or table.layout.program.is_complete
        or headers.OWN_CLASS in keys
        or bool(headers.matching(headers.NOAA_RESULT, keys))
    )
    with_calls = {
        cells
        for cells, label in zip(class_cells, labels, strict=True)
        if label and label.label in (CALL, POSSIBLE) and any(cells)
    }
    texts = []
    meanings = []
    for text, cells, label, named in zip(label_texts, class_cells, labels, classes, strict=True):
        class_text = " ".join(filter(None, cells))
        if label is None or (is_detector and not text):
            meaning = vocabulary.guess(class_text, named) if is_detector else named
        elif not (label.is_known and class_text):
            meaning = label
        elif label.names_class:
            meaning = label if is_detector else vocabulary.more_particular(label, named) or label
        elif label.label == NOT_CALL and not is_about_class and cells not in with_calls:
            meaning = label  # the class column then says what the sound is instead
        elif named.names_class:
            meaning = replace(label, class_name=named.class_name)
        elif not named.is_known and len(with_calls) > 1 and not is_detector:
            meaning = named  # several kinds of sound have a yes, so this one's must be known
        else:
            meaning = label
        texts.append(class_text if label is None or label.is_known else text or "")
        meanings.append(meaning)
    cells_seen = {text for cells in combinations for text in cells} | set(texts)
    is_zero_unclear = are_codes and any(text == "0" and not known[text].is_known for text in known)
    return RowLabels(texts, meanings, of_row, frozenset(cells_seen), is_zero_unclear)


def _combinations(table: Table, columns: Sequence[str]) -> tuple[list[tuple[str, ...]], Ints]:
    """Return the distinct combinations of some columns' cells, and each row's index among them."""
    of_row = np.zeros(len(table), np.intp)
    for header in columns:
        pairs = of_row * len(table) + factorize(table.sheet[header])[1]
        of_row = np.unique(pairs, return_inverse=True)[1]
    firsts = np.unique(of_row, return_index=True)[1]
    cells = [table.sheet[header][firsts].tolist() for header in columns]
    return list(zip(*cells, strict=True)) if columns else [()], of_row
