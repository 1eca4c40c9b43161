"""Match a table's rows with the files that they name."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from whaleview.base.arrays import Ints, Mask
from whaleview.base.labels import UNLABELLED
from whaleview.base.report import some_of
from whaleview.importing.name_matching import NameMatcher, folder_name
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
    _leave_to_own_folders(names, file_of_name, is_ambiguous, matcher)
    if "" in names:
        rows.skip(BadRows(name_of_row == names.index(""), "no file is named"))
    why = "several folders have a file of that name" + (f" ({candidates})" if candidates else "")
    rows.skip(BadRows(is_ambiguous[name_of_row], why, headers))
    files = file_of_name[name_of_row]
    rows.lacks_audio(files == NO_FILE)
    return files


def _leave_to_own_folders(
    names: Sequence[str], file_of_name: Ints, is_ambiguous: Mask, matcher: NameMatcher
) -> None:
    """Where a table has one name in several folders, as for two sites, a file is only its own."""
    found = np.flatnonzero(file_of_name != NO_FILE)
    rivals: defaultdict[int, list[int]] = defaultdict(list)
    for index in found[np.bincount(file_of_name[found])[file_of_name[found]] > 1].tolist():
        if folder_name(names[index]):
            rivals[int(file_of_name[index])].append(index)
    for file, indices in rivals.items():
        folders = np.array([folder_name(names[index]) for index in indices])
        if len(set(folders)) > 1:
            is_other = folders != folder_name(matcher.paths[file])
            file_of_name[np.array(indices)[is_other]] = NO_FILE
            is_ambiguous[indices] = is_other.all()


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
