"""Read tables that give each file one label, as Kaggle does and spreadsheets save them."""

import re
from collections.abc import Sequence

from whaleview.tables.rows import BadRow, Format, Row
from whaleview.tables.sheet import LABEL_HEADERS, Sheet, cells_by_header, header_finder
from whaleview.tables.splitting import Line
from whaleview.tables.vocabulary import meaning

# In order of preference, as `normalised` spells them.
NAME_HEADERS = (
    *("clipname", "filename", "file", "clip", "path", "filepath", "soundfile", "audiofile"),
    *("audio", "wav", "recording", "name", "clipid", "fileid", "itemid", "idx", "id"),
)
LINES_TO_INSPECT = 20
_AUDIO_NAME = re.compile(r"\.(wav|aif[fc]?|flac|ogg|mp3)$", re.IGNORECASE)


def read(lines: Sequence[Line]) -> list[Row]:
    sheet = Sheet(lines)
    candidates = sheet.columns(NAME_HEADERS)
    name_column = (_with_audio_names(sheet, candidates) or candidates)[0]
    label_column = sheet.label_column()
    assert label_column is not None  # the header was recognised by it
    return _rows(sheet, name_column, label_column)


def find_start_without_header(lines: Sequence[Line]) -> int | None:
    """Find the first line that looks like a name and a label."""
    for index, (_, cells) in enumerate(lines):
        filled = [text for text in cells if text]
        has_label = any(meaning(text) is not None for text in filled)
        has_audio_name = any(_AUDIO_NAME.search(text) for text in filled)
        if len(filled) >= 2 and (has_label or has_audio_name):
            return index
    return None


def read_without_header(lines: Sequence[Line]) -> list[Row]:
    """Tell the columns of names and labels apart by what they hold."""
    width = max(len(cells) for _, cells in lines)
    empty_header = (0, [""] * width)
    sheet = Sheet([empty_header, *lines])
    unknown_counts = {}  # for each column that is not empty, how many of its texts are no label
    for column in range(width):
        if texts := sheet.texts(column):
            unknown_counts[column] = sum(meaning(text) is None for text in texts)

    columns = list(unknown_counts)
    name_candidates = _with_audio_names(sheet, columns)
    if not name_candidates:
        name_candidates = sorted(columns, key=unknown_counts.__getitem__, reverse=True)
    label_candidates = [column for column in columns if column != name_candidates[0]]
    if len(label_candidates) > 1:
        label_candidates = [column for column in label_candidates if not unknown_counts[column]]
    if len(label_candidates) != 1:
        first_line = lines[0][0]
        raise BadRow(
            first_line, "cannot tell which column is the label. Give it the header 'label'"
        )
    return _rows(sheet, name_candidates[0], label_candidates[0])


def _with_audio_names(sheet: Sheet, columns: Sequence[int]) -> list[int]:
    """Return those of the columns in which some name has an audio file's extension."""
    first_lines = sheet.lines[:LINES_TO_INSPECT]
    return [
        column
        for column in columns
        if any(_AUDIO_NAME.search(cells[column]) for _, cells in first_lines)
    ]


def _rows(sheet: Sheet, name_column: int, label_column: int) -> list[Row]:
    other_columns = sheet.other_columns([name_column, label_column])
    width = len(sheet.header)
    rows = []
    for line, cells in sheet.lines:
        if any(cells[width:]):
            raise BadRow(
                line, "it has more cells than the header. Put text that has a comma in quotes"
            )
        others = cells_by_header(cells, other_columns)
        rows.append(Row(cells[name_column], cells[label_column], line, others=others))
    return rows


FORMAT = Format("labels", header_finder(NAME_HEADERS, LABEL_HEADERS), read, has_spans=False)
FORMAT_WITHOUT_HEADER = Format(
    "labels", find_start_without_header, read_without_header, has_spans=False
)
