import numpy as np

import whaleview
from tests.support import read_csv
from whaleview.store.clip_table import FIXED_COLUMNS, clip_columns
from whaleview.store.schema import EventKind


def annotate(store, tmp_path):
    table = tmp_path / "more.csv"
    table.write_text("file,label,note,buoy\nsynthetic001,1,faint,7\nsynthetic002,0,loud,\n")
    whaleview.import_files(store, [], [table])
    store.relabel("synthetic003.wav", 2, "Åsa")
    store.record(EventKind.NOTE, [1], text="ship")
    store.record(EventKind.BOUNDS, [2], call_start=0.25, call_end=1.5)


def test_the_columns_of_chosen_rows_come_in_their_order(store, tmp_path):
    annotate(store, tmp_path)
    columns = clip_columns(store, np.array([2, 0, 1]))
    assert tuple(columns)[: len(FIXED_COLUMNS)] == FIXED_COLUMNS
    assert columns["clip_name"] == [f"synthetic00{number}.wav" for number in (3, 1, 2)]
    assert columns["note"] == ["", "faint", "ship"]
    assert columns["reviewer"] == ["Åsa", "", ""]
    assert columns["buoy"] == ["", "7", ""]
    np.testing.assert_array_equal(columns["call_end"], [1.5, np.nan, np.nan])
    assert {len(column) for column in clip_columns(store, np.zeros(0, int)).values()} == {0}


def test_the_columns_are_those_of_the_csv_export(store, cli, tmp_path):
    annotate(store, tmp_path)
    cli("export", store.path, "--out", tmp_path / "out.csv")
    exported = read_csv(tmp_path / "out.csv")
    columns = clip_columns(store)
    assert set(exported[0]) - set(columns) == {"audio"}
    for name, column in columns.items():
        cells = [row[name] for row in exported]
        if isinstance(column, list):
            assert column == cells
        else:
            missing = -1 if name.endswith("label") else np.nan
            np.testing.assert_array_equal(column, [float(cell or missing) for cell in cells])
