"""The long-term average's cache, and how a scan fills it."""

import os
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
import soundfile

import whaleview
from tests.overviews import cached, fill_overview_cache, make_store, name_at, summarised, white
from tests.support import write
from whaleview.audio.decoding import Decoder
from whaleview.base.errors import Cancelled
from whaleview.base.files import cache_folder
from whaleview.dsp.band_density import BandAnalyser
from whaleview.overview import cache
from whaleview.overview.levels import ColumnState


@pytest.fixture
def sea(tmp_path):
    """Files that join, whose ends lie on neither a column's edge nor a block's, and a later one."""
    for start_s, seconds in ((0, 733), (733, 12), (745, 321), (2000, 64)):
        write(name_at(tmp_path / "sea", start_s), white(seconds, seed=start_s))
    return tmp_path / "sea"


def scanned(folder, model="thesis-gmm", **options):
    with whaleview.Store.create(folder / "season.h5") as store:
        whaleview.scan_to_store(store, folder, model, **options)
        return store.snapshot()


def finest(summary, channel=0):
    return summary.levels(channel, 0, 2100, 2100).decibels


def cache_files():
    return sorted(cache_folder("overviews").glob("*.sqlite"))


def assert_same(first, second):
    np.testing.assert_array_equal(first, second)


def test_a_scan_caches_what_reading_the_files_would_give(sea):
    store = scanned(sea)
    summary = cached(store)
    assert summary.due_share == 0
    from_scan = finest(summary)
    shutil.rmtree(cache_folder("overviews"))
    assert cached(store).due_share == 1
    assert_same(from_scan, finest(summarised(store)))


def test_a_scan_summarises_each_channel_at_the_files_own_rate(tmp_path):
    samples = np.column_stack([white(70, 8000), white(70, 8000, 1)])
    samples[:, 1] += 0.1 * np.sin(2 * np.pi * 3500 / 8000 * np.arange(len(samples)))
    write(name_at(tmp_path, 0), samples, 8000)
    summary = cached(scanned(tmp_path), channels=(0, 1))
    plain, with_tone = (summary.levels(channel, 0, 70, 1) for channel in (0, 1))
    band = (with_tone.decibels - plain.decibels).argmax()
    assert plain.edges_hz[band] < 3500 < plain.edges_hz[band + 1]


def test_a_scan_reads_no_more_for_the_summary_and_makes_it_only_once(sea, monkeypatch):
    frames = []
    computed = []
    chunks = Decoder.chunks
    densities = BandAnalyser.densities
    monkeypatch.setattr(Decoder, "chunks", lambda *a: frames.append(a[2]) or chunks(*a))
    monkeypatch.setattr(BandAnalyser, "densities", lambda *a: computed.append(1) or densities(*a))
    scanned(sea)
    read_at_first = sum(frames)
    assert computed
    frames.clear()
    computed.clear()
    (sea / "season.h5").unlink()
    scanned(sea)
    assert sum(frames) == read_at_first
    assert not computed


def test_a_scan_that_is_stopped_keeps_its_whole_pieces(sea):
    def stop(stage, fraction):
        if stage == "Scanning" and fraction > 0:
            raise Cancelled

    with pytest.raises(Cancelled):
        scanned(sea, progress=stop)
    store = whaleview.Store.open(sea / "season.h5", read_only=True)
    states = cached(store).levels(0, 0, 640, 2).states
    assert states.tolist() == [ColumnState.SOUND, ColumnState.PENDING]


@pytest.mark.wine_lacks("Dask's LocalCluster never starts")
def test_a_clusters_workers_send_their_summaries_back(sea):
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options) as cluster:
        assert cached(scanned(sea, scheduler=cluster.scheduler_address)).due_share == 0


def test_a_scan_without_a_store_caches_nothing(sea):
    whaleview.scan(sea, "thesis-gmm")
    assert not cache_files()


def test_a_moved_folder_keeps_its_summary(sea):
    before = finest(summarised(make_store(sea)))
    assert_same(before, finest(cached(make_store(sea.rename(sea.with_name("moved"))))))


def test_a_scanned_folder_keeps_its_summary_when_a_copy_changes_the_files_times(sea):
    store = scanned(sea)
    copy = shutil.copytree(sea, sea.with_name("copy"), copy_function=shutil.copyfile)
    with whaleview.Store.open(copy / "season.h5") as copied:
        whaleview.scan_to_store(copied, model="thesis-gmm")
        assert (copied.recordings.file_modified_ns != store.recordings.file_modified_ns).all()
        assert cached(copied).due_share == 0
        assert_same(finest(cached(store)), finest(cached(copied)))


def edit_between_the_fingerprints_samples(path):
    samples, _ = soundfile.read(path, dtype="int16")
    samples[20_000:40_000] *= 10
    modified_ns = path.stat().st_mtime_ns + 10**9
    write(path, samples)
    os.utime(path, ns=(modified_ns, modified_ns))


def test_an_edited_file_does_not_show_its_old_summary(sea):
    before = scanned(sea)
    edit_between_the_fingerprints_samples(name_at(sea, 2000))
    after = make_store(sea)
    assert_same(after.recordings.fingerprint, before.recordings.fingerprint)
    assert cached(after).levels(0, 2000, 2064, 1).states[0] == ColumnState.PENDING
    rise_db = finest(summarised(after))[:, 2015] - finest(cached(before))[:, 2015]
    assert np.median(rise_db) == pytest.approx(20, abs=1)


def test_a_file_that_changed_after_the_store_saw_it_is_not_cached_in_its_name(sea):
    store = make_store(sea)
    edit_between_the_fingerprints_samples(name_at(sea, 2000))
    summarised(store)
    assert cached(store).levels(0, 2000, 2064, 1).states[0] == ColumnState.PENDING


def test_mostly_silent_files_are_not_taken_for_one_another(tmp_path):
    for name, deviation in (("A_one.wav", 0.1), ("A_two.wav", 0)):
        samples = np.zeros(200_000)
        samples[20_000:40_000] = white(10, deviation=deviation)
        os.utime(write(tmp_path / name, samples), (0, 0))
    store = make_store(tmp_path)
    summarised(store)
    assert cached(store).levels(0, 0, 200, 2).states.tolist() == [0, ColumnState.SILENT]


@pytest.mark.parametrize("fault", ["no folder", "full", "locked", "rubbish"])
def test_a_cache_that_fails_stops_neither_a_scan_nor_the_overview(sea, monkeypatch, fault):
    expected = summarised(make_store(sea)).levels(0, 0, 3200, 10).decibels
    (path,) = cache_files()
    shutil.rmtree(path.parent)
    if fault == "no folder":
        path.parent.write_text("")
    else:
        path.parent.mkdir()
    if fault == "full":
        monkeypatch.setattr(cache, "MIN_FREE_BYTES", 2**62)
    if fault == "rubbish":
        path.write_bytes(b"rubbish" * 1000)
    with closing(sqlite3.connect(path if fault == "locked" else ":memory:")) as other_program:
        other_program.execute("BEGIN EXCLUSIVE")
        monkeypatch.setattr(cache.SummaryCache.__init__, "__defaults__", (0.01,))
        store = scanned(sea)
        assert store.scanned.all()
        assert cached(store).due_share == (0 if fault == "rubbish" else 1)
        summary = summarised(store)
        assert_same(summary.levels(0, 0, 3200, 10).decibels, expected)
        assert np.isfinite(finest(summary)[:, :1066]).all()


def test_a_damaged_piece_is_not_shown_and_is_summarised_again(sea):
    store = make_store(sea)
    before = finest(summarised(store))
    with closing(sqlite3.connect(cache_files()[0])) as connection, connection:
        id_, content = connection.execute("SELECT * FROM level0").fetchone()
        damaged = content[:100] + bytes(5000) + content[5100:]
        connection.execute("UPDATE level0 SET content = ? WHERE id = ?", (damaged, id_))
    assert np.nanmax(finest(cached(store))) <= np.nanmax(before)
    assert cached(store).due_share > 0
    assert_same(finest(summarised(store)), before)


def test_a_program_that_is_killed_while_writing_spoils_nothing(sea):
    store = make_store(sea)
    before = finest(summarised(store))
    program = (
        "import os, sqlite3, sys; cache = sqlite3.connect(sys.argv[1]);"
        " cache.execute('PRAGMA cache_size = 1');"
        " cache.execute('UPDATE level0 SET content = zeroblob(50000)'); os._exit(1)"
    )
    subprocess.run([sys.executable, "-c", program, cache_files()[0]], check=False)
    assert list(cache_folder("overviews").glob("*-journal"))
    assert_same(finest(cached(store)), before)


def test_several_writers_and_readers_at_once_lose_nothing(tmp_path):
    stores = []
    for site in range(4):
        for index in range(5):
            write(name_at(tmp_path / str(site), 100 * index), white(20, seed=10 * site + index))
        stores.append(make_store(tmp_path / str(site)))
    with ThreadPoolExecutor(len(stores)) as pool:
        list(pool.map(summarised, stores))
    assert len(cache_files()) == 1
    assert [cached(store).due_share for store in stores] == [0, 0, 0, 0]


def test_the_months_used_longest_ago_make_room(tmp_path, monkeypatch):
    def summarise_month(month):
        write(name_at(tmp_path / str(month), 31 * 86400 * month), white(60))
        summarised(make_store(tmp_path / str(month)))

    for month in range(3):
        summarise_month(month)
        os.utime(cache_files()[-1], (month, month))
    cached(make_store(tmp_path / "0"))
    monkeypatch.setattr(cache, "MAX_BYTES", 2 * cache_files()[0].stat().st_size)
    summarise_month(3)
    assert [cached(make_store(tmp_path / str(one))).due_share for one in range(4)] == [0, 1, 0, 0]


def test_a_made_up_summary_leaves_nothing_to_do(sea):
    store = make_store(sea)
    fill_overview_cache(store)
    assert cached(store).due_share == 0
    assert np.isfinite(finest(cached(store))[:, :1066]).all()
