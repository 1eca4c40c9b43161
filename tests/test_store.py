import json
import shutil
import sys
import zlib
from contextlib import ExitStack

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.stores import crashed
from tests.support import plain_labels
from whaleview import Report, Store, WhaleviewError
from whaleview.store import annotations
from whaleview.store.disk import SaveFailed
from whaleview.store.schema import EventKind

NAME, OTHER = "synthetic001.wav", "synthetic002.wav"


def test_plain_h5py_sees_labels_and_every_event(store):
    store.undo(store.relabel(NAME, 2, reviewer="Åsa"))
    store.relabel(NAME, 0, reviewer="鯨")
    store.record(EventKind.NOTE, [0], text="long " * 500)
    store.close()
    assert plain_labels(store.path)[NAME] == 0
    assert plain_labels(store.path, "original_label")[NAME] == 1
    with h5py.File(store.path) as file:
        assert file.attrs["format_version"] == 2
        assert {len(column) for column in file["events"].values()} == {4}
        assert list(file["events/kind"].asstr()) == ["verdict", "undo", "verdict", "note"]
        assert list(file["events/reviewer"].asstr()[::2]) == ["Åsa", "鯨"]
    assert not store.files[1].exists()
    assert annotations.texts_or_imported(
        Store.open(store.path, read_only=True), EventKind.NOTE
    ) == {0: "long " * 500}


@pytest.mark.parametrize(
    "arguments", [("nobody.wav", 1), (NAME, 3), (NAME, "1"), (NAME, 0.5), (NAME, 1, "x" * 999)]
)
def test_a_bad_verdict_is_refused(store, arguments):
    with pytest.raises(WhaleviewError):
        store.relabel(*arguments)
    assert not len(store.events)


def test_the_table_for_a_notebook_is_a_copy_with_a_row_for_each_clip(store):
    store.relabel(OTHER, 2, reviewer="Åsa")
    table = store.to_frame()
    store.close()
    assert dict(zip(table.clip_name, table.label, strict=True)) == plain_labels(store.path)
    assert table.reviewer.tolist()[:3] == ["", "Åsa", ""]
    table.loc[1, "label"] = 0
    assert store.label(OTHER) == 2
    assert Store.in_memory().to_frame().clip_name.str.len().tolist() == []


def test_reprs_are_short_and_say_what_is_there(store):
    store.relabel(NAME, 2)
    assert repr(store) == "<Store 'review.h5': 40 clips, 1 reviewed>"
    assert repr(Store.in_memory(folder=".").snapshot()).startswith("<StoreView in memory")
    assert repr(Report(skipped=["x"] * 5000)).startswith("<Report: 5,000 skipped")


def test_an_action_that_names_a_clip_twice_is_still_read_from_the_journal(store, tmp_path):
    store.record(EventKind.NOTE, [3] * 1000, text=np.array(["鯨"] * 1000))
    recovered = Store.open(crashed(store, tmp_path), read_only=True)
    assert annotations.current_texts(recovered, EventKind.NOTE) == {3: "鯨"}


def test_a_setting_that_is_removed_stays_removed(store):
    for settings_now in ({"time_zone": "UTC"}, {}):
        with store.changing() as contents:
            contents.settings = settings_now
        assert Store.open(store.path, read_only=True).settings == settings_now


def test_a_bulk_verdict_is_one_line_and_one_undo(store):
    before = store.clips.label.copy()
    action = store.record(EventKind.VERDICT, np.arange(40), label=2)
    assert store.files[1].read_bytes().strip().count(b"\n") == 0
    store.undo(action)
    np.testing.assert_array_equal(store.clips.label, before)


def test_a_journal_torn_anywhere_keeps_the_lines_before(store, tmp_path):
    store.relabel(NAME, 2)
    first = store.files[1].stat().st_size
    store.relabel(OTHER, 2)
    lines, path = store.files[1].read_bytes(), crashed(store, tmp_path)
    for length in range(first, len(lines) - 1, 7):
        path.with_suffix(".h5.journal").write_bytes(lines[:length])
        torn = Store.open(path, read_only=True)
        assert (torn.label(NAME), torn.label(OTHER) == 2, torn.take_notes()) == (2, False, [])


def test_a_damaged_line_is_reported_and_kept_and_later_lines_count(store, tmp_path):
    for name in (NAME, OTHER):
        store.relabel(name, 2)
    path = crashed(store, tmp_path)
    path.with_suffix(".h5.journal").write_bytes(
        store.files[1].read_bytes().replace(b"verdict", b"verdicd", 1)
    )
    with Store.open(path) as recovered:
        assert (recovered.label(NAME), recovered.label(OTHER)) == (1, 2)
        assert "damaged" in recovered.take_notes()[0]
    assert list(path.parent.glob("*.journal.kept-*"))


def test_exporting_after_a_crash_brings_the_file_up_to_date(store, cli, tmp_path):
    store.relabel(NAME, 2)
    (leftover := (path := crashed(store, tmp_path)).with_name(".review.h5.0123abcd.part")).touch()
    cli("export", path, "--out", tmp_path / "out.csv")
    assert plain_labels(path)[NAME] == 2
    assert not leftover.exists()


def test_a_second_opener_reads_everything_but_cannot_write(store):
    store.relabel(NAME, 2)
    with Store.open(store.path) as second:
        assert second.label(NAME) == 2
        with pytest.raises(SaveFailed, match="another window"):
            second.relabel(NAME, 0)
    store.close()
    with Store.open(store.path) as third:
        assert not third.read_only_because


@pytest.mark.parametrize("mode", ["r", "r+"])
@pytest.mark.parametrize("is_held_first", [True, False])
def test_h5py_holding_the_file_in_this_process_loses_nothing(store, mode, is_held_first):
    store.close()
    with h5py.File(store.path, "r+") as file:
        file["mine"] = [1.5]
    with ExitStack() as stack:
        if is_held_first:
            held = stack.enter_context(h5py.File(store.path, mode))
        opened = stack.enter_context(Store.open(store.path))
        if not is_held_first:
            held = stack.enter_context(h5py.File(store.path, mode))
        if mode == "r+":
            held["not_flushed"] = [2.5]
        opened.relabel(NAME, 2)
        if sys.platform == "win32":
            with pytest.raises(SaveFailed, match="this program has it open with h5py"):
                opened.checkpoint()
        else:
            opened.checkpoint()
        assert held["clips/label"][0] == 1
        assert opened.take_notes() == []
        held.close()
    assert plain_labels(store.path)[NAME] == 2
    assert not list(store.folder.glob("*.kept-*"))
    with h5py.File(store.path) as file:
        assert file["mine"][0] == 1.5
        assert ("not_flushed" in file) == (mode == "r+")


def test_what_a_user_adds_is_kept(store):
    store.close()
    with h5py.File(store.path, "r+") as file:
        file.attrs["cruise"], file["clips/label"].attrs["unit"] = "2009", 7
        file["mine/depth"], file["clips/buoy"] = [1.5], np.arange(40)
        file["elsewhere"] = h5py.ExternalLink("never-opened.h5", "/")
    with Store.open(store.path) as again:
        again.relabel(NAME, 0)
    with h5py.File(store.path) as file:
        assert (file.attrs["cruise"], file["clips/label"].attrs["unit"]) == ("2009", 7)
        assert (file["mine/depth"][0], file["clips/buoy"][39]) == (1.5, 39)
        assert file.get("elsewhere", getlink=True).filename == "never-opened.h5"


def flip_a_label(path):
    with h5py.File(path) as file:
        at = file["clips/original_label"].id.get_chunk_info(0).byte_offset
    content = bytearray(path.read_bytes())
    content[at] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    "harm",
    [
        flip_a_label,
        lambda path: path.write_bytes(path.read_bytes()[:999]),
        lambda path: path.write_bytes(b""),
    ],
)
def test_a_damaged_store_is_never_overwritten_and_can_be_restored(
    store, cli, clips, tmp_path, harm
):
    store.relabel(NAME, 2)
    store.checkpoint()
    store.relabel(OTHER, 2)
    harm(path := crashed(store, tmp_path))
    damaged = path.read_bytes()
    assert "whaleview restore" in cli("import", clips, "--store", path, status=2).err
    assert path.read_bytes() == damaged
    cli("restore", path)
    assert plain_labels(path)[NAME] == plain_labels(path)[OTHER] == 2
    assert next(path.parent.glob("*.h5.kept-*")).read_bytes() == damaged
    assert "not damaged" in cli("restore", path, status=2).err


def test_a_store_damaged_while_open_is_set_aside(store):
    store.relabel(NAME, 2)
    store.path.write_bytes(b"rubbish")
    store.checkpoint()
    assert plain_labels(store.path)[NAME] == 2
    assert next(store.folder.glob("*.kept-*")).read_bytes() == b"rubbish"


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("clips/original_label", np.full(40, 9, np.int8), "cannot be"),
        ("clips/recording", np.zeros(40, np.int32), "cannot be"),
        ("clips/start", np.zeros(3), "differ in length"),
        ("clips/path", np.zeros(40), "wrong type"),
        ("events", h5py.ExternalLink("other.h5", "/events"), "is a link"),
        (None, 3, "newer whaleview"),
    ],
)
def test_a_strangers_store_is_refused_untouched(store, name, value, cause):
    store.close()
    with h5py.File(store.path, "r+") as file:
        if name:
            del file[name]
            file[name] = value
        else:
            file.attrs["format_version"] = value
    before = store.path.read_bytes()
    with pytest.raises(WhaleviewError, match=cause):
        Store.open(store.path)
    assert store.path.read_bytes() == before


def test_when_the_folder_goes_the_verdict_fails_and_another_place_takes_all(
    store, tmp_path_factory
):
    store.relabel(NAME, 2)
    shutil.rmtree(store.folder, ignore_errors=True)  # Windows keeps the lock, which is open
    assert not store.path.exists()
    with pytest.raises(SaveFailed):
        store.relabel(OTHER, 2)
    assert store.label(OTHER) != 2
    store.save_as(tmp_path_factory.mktemp("safe") / "rescued.h5")
    assert plain_labels(store.path)[NAME] == 2


JSON = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=3), st.lists, max_leaves=4
)


@settings(max_examples=300)
@given(st.sampled_from(["clip", "label", "action", "kind", "text", "time", "other"]), JSON)
def test_any_journal_line_is_used_or_reported(store, column, value):
    body = json.dumps(
        {"store": store.id, "rows": 1, "columns": {"kind": "verdict", "action": 1, column: value}}
    ).encode()
    store.files[1].write_bytes(b"%08x %s\n" % (zlib.crc32(body), body))
    opened = Store.open(store.path, read_only=True)
    assert len(opened.events) + len(opened.take_notes()) == 1
    assert all(
        entry.description
        for row in opened.events.clip
        for entry in annotations.clip_history(opened, row)
    )
    Store.copy_of(opened).save_as(path := store.folder / "copy.h5")
    for made in store.folder.glob(f"{path.name}*"):
        made.unlink()
