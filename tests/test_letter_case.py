"""One file is one clip however its name is spelt, and two files are two."""

import os
import unicodedata

import pytest

import whaleview
from tests.support import noise, with_calls, write
from whaleview import Report, Store, import_files, load_model, scan_to_store

UPPER = "TRAIN00001.AIFF"
LOWER = "train00001.aiff"


@pytest.fixture
def store(tmp_path):
    with Store.create(tmp_path / "store.h5") as store:
        yield store


@pytest.fixture
def clip(tmp_path):
    return write(tmp_path / "Clips" / LOWER, noise())


def renamed(path, name):
    """In two steps, since Wine ignores a change of case alone."""
    return path.rename(path.with_name("between")).rename(path.with_name(name))


def table(folder, **label_of_name):
    rows = [f"{name},{label}" for name, label in label_of_name.items()]
    (path := folder / "labels.csv").write_text("\n".join(["clip_name,label", *rows]), "utf-8")
    return path


@pytest.mark.only_on("win32", "darwin")
@pytest.mark.parametrize("realpath_keeps_case", [False, True], ids=["as it is", "as on macOS"])
def test_a_file_is_stored_as_the_disk_spells_it(store, clip, monkeypatch, realpath_keeps_case):
    if realpath_keeps_case:
        monkeypatch.setattr(os.path, "realpath", os.path.abspath)
    shouted = clip.parent.with_name("CLIPS")
    import_files(store, [shouted / UPPER, clip])
    import_files(store, [shouted, clip.parent])
    assert store.clips.name.tolist() == [LOWER]
    assert store.clips.path.tolist() == [f"Clips/{LOWER}"]


def test_a_table_may_spell_a_name_in_another_case(store, clip, tmp_path):
    import_files(store, clip.parent, table(tmp_path, **{UPPER: 1}))
    assert store.clips.label.tolist() == [1]
    import_files(store, [], table(tmp_path, **{"CLIPS\\Train00001.Aiff": 0}))
    assert store.clips.label.tolist() == [0]


@pytest.mark.parametrize("read_audio", [True, False])
@pytest.mark.parametrize(
    ("old", "new"), [(UPPER, LOWER), ("Ré.wav", unicodedata.normalize("NFD", "Ré.wav"))]
)
def test_a_file_that_a_copy_has_respelt_keeps_its_clip(store, tmp_path, old, new, read_audio):
    """On Linux the old name then leads nowhere, and elsewhere to the same file."""
    path = write(tmp_path / "Clips" / old, noise())
    import_files(store, path.parent, read_audio=read_audio)
    store.relabel(old, 1)
    import_files(store, renamed(renamed(path, new).parent, "clips"))
    assert store.clips.name.tolist() == [old] and store.clips.label.tolist() == [1]
    assert store.clips.path.tolist() == [f"clips/{new}"]


@pytest.mark.parametrize("add", ["import", "scan"])
def test_a_respelt_recording_is_still_one(store, tmp_path, add):
    path = write(tmp_path / "sea" / "SITE_20200301T000000Z.WAV", with_calls([30], 130))
    scan_to_store(store, path.parent, load_model())
    names = store.clips.name.tolist()
    path = renamed(path, "site_20200301T000000Z.wav")
    (import_files if add == "import" else scan_to_store)(store, path.parent)
    assert store.recordings.path.tolist() == [f"sea/{path.name}"] and not len(store.copies)
    assert names and store.clips.name.tolist() == names
    assert set(store.clips.path.tolist()) == {f"sea/{path.name}"}


def test_a_colleagues_copy_in_another_case_merges_into_the_same_clip(tmp_path):
    for folder, name, label in (("ann", UPPER, 1), ("bob", LOWER, 0)):
        path = write(tmp_path / folder / name, noise())
        with Store.create(tmp_path / folder / "s.h5") as store:
            import_files(store, path)
            store.relabel(name, label, folder)
    merged = whaleview.read_source([tmp_path / one / "s.h5" for one in ("ann", "bob")])
    assert merged.clips.conflict.tolist() == [1]


@pytest.mark.only_on("linux")
@pytest.mark.parametrize("seed", [0, 1], ids=["one sound", "two sounds"])
def test_two_files_stay_two_clips(store, clip, tmp_path, seed):
    import_files(store, clip)
    import_files(store, write(clip.with_name(UPPER), noise(seed=seed)))
    import_files(store, clip.parent, table(tmp_path, **{UPPER: 1, LOWER: 0}))
    assert store.clips.path.tolist() == [f"Clips/{LOWER}", f"Clips/{UPPER}"]
    assert store.clips.label.tolist() == [0, 1]


@pytest.mark.only_on("linux")
def test_other_audio_does_not_take_over_the_clip_of_a_missing_file(store, clip):
    import_files(store, clip)
    store.relabel(LOWER, 1)
    clip.unlink()
    import_files(store, write(clip.with_name(UPPER), noise(seed=1)), report=Report())
    assert store.clips.path.tolist() == [f"Clips/{LOWER}", f"Clips/{UPPER}"]
    assert store.clips.label.tolist() == [1, -1]
