"""Match a table's rows with the files that they name."""

from collections.abc import Sequence

import numpy as np

from whaleview.base.arrays import Ints
from whaleview.base.labels import UNLABELLED
from whaleview.base.report import some_of
from whaleview.importing.name_matching import NameMatcher
from whaleview.importing.row_accounts import RowFilter
from whaleview.tables.roles import Role
from whaleview.tables.row_labels import RowLabels
from whaleview.tables.table import BadRows

NO_FILE = -1


def files_of_rows(
    rows: RowFilter, matcher: NameMatcher, names: Sequence[str], name_of_row: Ints
) -> Ints:
    """Return each row's file, or `NO_FILE`. Rows whose name fits none, or several, are dropped."""
    headers = rows.table.layout.headers(Role.FILE)
    file_of_name = np.full(len(names), NO_FILE)
    is_ambiguous = np.zeros(len(names), bool)
    candidates = ""
    for index, name in enumerate(names):
        found = matcher.find(name) if name else []
        if len(found) == 1:
            file_of_name[index] = found[0]
        elif found:
            is_ambiguous[index] = True
            candidates = candidates or some_of([matcher.paths[file] for file in found])
    if "" in names:
        rows.skip(BadRows(name_of_row == names.index(""), "no file is named"))
    why = f"a name could be any of several files, such as {candidates}"
    rows.skip(BadRows(is_ambiguous[name_of_row], why, headers))
    files = file_of_name[name_of_row]
    rows.lacks_audio(files == NO_FILE)
    return files


def drop_repeats(rows: RowFilter, files: Ints, labels: RowLabels) -> None:
    """Keep one row for each whole file and class. Rows that contradict each other are skipped."""
    kept = rows.rows
    repeated = kept[np.bincount(files[kept])[files[kept]] > 1]
    rows_of_key: dict[tuple[int, str], list[int]] = {}
    for row in repeated.tolist():
        class_name = labels.meanings[labels.of_row[row]].class_name
        rows_of_key.setdefault((int(files[row]), class_name), []).append(row)
    is_contradicted = np.zeros(len(files), bool)
    for same in rows_of_key.values():
        meanings = {row: labels.meanings[labels.of_row[row]] for row in same}
        telling = [
            row for row, one in meanings.items() if one.label != UNLABELLED or not one.is_known
        ]
        if len({meanings[row] for row in telling}) > 1:
            is_contradicted[telling] = True
        rows.is_kept[same] = is_contradicted[same]
        rows.is_kept[(telling or same[:1])[-1]] = True
    headers = rows.table.layout.headers(Role.FILE, Role.LABEL, Role.CLASS)
    rows.skip(BadRows(is_contradicted, "they give one file different labels", headers))
