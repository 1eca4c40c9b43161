"""Tables of a name and a label, as Kaggle gives them and spreadsheets save them."""

import re
from collections.abc import Sequence

from whaleview.tables.cells import Line
from whaleview.tables.rows import LABEL_HEADERS, BadRow, Format, Row, Sheet, header_with
from whaleview.tables.vocabulary import meaning

NAME_HEADERS = (
    *("clipname", "filename", "file", "clip", "path", "filepath", "soundfile", "audiofile"),
    *("audio", "wav", "recording", "name", "clipid", "fileid", "itemid", "idx", "id"),
)
_AUDIO_NAME = re.compile(r"\.(wav|aif[fc]?|flac|ogg|mp3)$", re.IGNORECASE)


def find_unheaded(lines: Sequence[Line]) -> int | None:
    """With no header that it knows: the first line that has a name and a label."""
    for index, (_, cells) in enumerate(lines):
        filled = [text for text in cells if text]
        has_label = any(meaning(text) is not None for text in filled)
        if len(filled) >= 2 and (has_label or any(map(_AUDIO_NAME.search, filled))):
            return index
    return None


def read(lines: Sequence[Line]) -> list[Row]:
    sheet = Sheet(lines)
    candidates = list(sheet.columns(NAME_HEADERS))
    name = next((column for column in candidates if _holds_audio(sheet, column)), candidates[0])
    return _rows(sheet, name, sheet.label_column() or 0)


def read_unheaded(lines: Sequence[Line]) -> list[Row]:
    width = max(len(cells) for _, cells in lines)
    sheet = Sheet([(0, [""] * width), *lines])
    texts = [{cells[column] for _, cells in sheet.lines} - {""} for column in range(width)]
    filled = [column for column in range(width) if texts[column]]
    name = next((column for column in filled if _holds_audio(sheet, column)), None)
    if name is None:
        name = max(filled, key=lambda column: sum(meaning(text) is None for text in texts[column]))
    filled.remove(name)
    labels = [
        column for column in filled if all(meaning(text) is not None for text in texts[column])
    ]
    labels = filled if len(filled) == 1 else labels
    if len(labels) != 1:
        raise BadRow(
            lines[0][0], "cannot tell which column is the label. Give it the header 'label'"
        )
    return _rows(sheet, name, labels[0])


def _holds_audio(sheet: Sheet, column: int) -> bool:
    return any(_AUDIO_NAME.search(cells[column]) for _, cells in sheet.lines[:20])


def _rows(sheet: Sheet, name: int, label: int) -> list[Row]:
    others = sheet.others([name, label])
    for line, cells in sheet.lines:
        if any(cells[len(sheet.header) :]):
            raise BadRow(
                line, "it has more cells than the header. Put text that has a comma in quotes"
            )
    return [
        Row(cells[name], cells[label], line, others=others(cells)) for line, cells in sheet.lines
    ]


FORMAT = Format("labels", header_with(NAME_HEADERS, LABEL_HEADERS), read)
UNHEADED = Format("labels", find_unheaded, read_unheaded)
