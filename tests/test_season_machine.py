"""Two analysts do things to a synthetic season at random. Presence must agree with its truth."""

import os
import random
import shutil
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
import soundfile

import whaleview
from tests.support import with_calls, write
from whaleview import Report, Store
from whaleview.importing.audio_checks import check_audio
from whaleview.importing.sources import merge_stores
from whaleview.review.drawn_boxes import drawn_clip
from whaleview.store import box_events
from whaleview.store.action_events import CannotBeUndone
from whaleview.store.box_places import Place
from whaleview.store.sameness import NO_MATCH, match_sounds

RATE_HZ = 2000
FILE_S = 30
FILES_A_DAY = 3
FIRST_START = datetime(2020, 3, 1, 12, tzinfo=UTC)
# For each site and day, when its calls start. Those at 29.5 and 59.6 s cross a file's edge.
CALLS_S = {
    ("North", 0): [29.5, 45],
    ("North", 1): [12, 40, 70],
    ("North", 2): [],
    ("South", 0): [],
    ("South", 1): [59.6],
    ("South", 2): [20, 66],
}
SEEDS = range(int(os.environ.get("WHALEVIEW_SEASONS", "8")))
# With no boxes edited, these meet a colleague's damaged file, and a repair in a new folder.
RARE_SEEDS = (35, 66, 117, 125, 141)
STEPS = 16


@pytest.fixture(scope="module")
def sea():
    """Each site's audio on each day, as 16-bit samples."""
    return {
        day: (with_calls(calls_s, FILE_S * FILES_A_DAY, seed, snr_db=12) * 2**15).astype(np.int16)
        for seed, (day, calls_s) in enumerate(CALLS_S.items())
    }


def file_name(day, offset_s, suffix=".wav"):
    site, index = day
    start = FIRST_START + timedelta(days=index, seconds=offset_s)
    return f"{site}_{start:%Y%m%dT%H%M%S}Z{suffix}"


def place_of(path):
    """Return the site and day of a file, and how far into that day's audio it starts."""
    site, stamp = os.path.basename(path).partition(".")[0].split("_")
    since_first = datetime.fromisoformat(stamp) - FIRST_START
    return (site, since_first.days), since_first.seconds


class Analyst:
    """One person, with her own store and her own copy of the audio."""

    def __init__(self, home, sea, rng, models):
        self.home = home
        self.sea = sea
        self.rng = rng
        self.models = models
        self.audio = home / f"audio of {home.name}"
        self.others = []  # further folders that hold the same audio
        self.damaged = set()  # file names
        self.folder_count = 0
        self.last_edit = None
        for day in CALLS_S:
            for index in range(FILES_A_DAY):
                self.write(file_name(day, index * FILE_S))
        self.store = Store.create(home / "season.h5")

    def write(self, name):
        day, offset_s = place_of(name)
        write(self.audio / name, self.sea[day][offset_s * RATE_HZ :][: FILE_S * RATE_HZ])

    def new_folder(self):
        self.folder_count += 1
        return self.home / f"drive {chr(ord('a') + self.folder_count)}"

    def sound_files(self):
        return sorted({path.name for path in self.audio.glob("*.wav")} - self.damaged)

    def rename_folder(self):
        self.audio = self.audio.rename(self.new_folder())
        self.others = [folder for folder in self.others if folder.exists()]

    def copy_folder(self):
        if not self.damaged:
            self.others.append(shutil.copytree(self.audio, self.new_folder()))

    def link_folder(self):
        self.others.append(self.new_folder())
        self.others[-1].symlink_to(self.audio)

    def add_flac_copy(self):
        path = self.audio / self.rng.choice(self.sound_files())
        write(path.with_suffix(".flac"), soundfile.read(path, dtype="int16")[0])

    def cut_overlapping_file(self):
        name = file_name(self.rng.choice(list(CALLS_S)), self.rng.choice([5, 15, 35, 50]))
        if name not in self.damaged:
            self.write(name)

    def damage(self):
        path = self.audio / self.rng.choice(self.sound_files())
        self.damaged.add(path.name)
        kind = self.rng.choice(["rubbish", "empty", "cut short", "silent"])
        if kind == "silent":
            write(path, np.zeros(FILE_S * RATE_HZ, np.int16))
        else:
            contents = {
                "rubbish": b"x" * 999,
                "empty": b"",
                "cut short": path.read_bytes()[:20_000],
            }
            path.write_bytes(contents[kind])
        return path.name, kind

    def repair(self):
        while self.damaged:
            self.write(self.damaged.pop())

    def scan(self, model=0, min_probability=None):
        folders = [self.audio, *self.rng.sample(self.others, min(1, len(self.others)))]
        whaleview.scan_to_store(
            self.store, folders, self.models[model], Report(), min_probability=min_probability
        )

    def scan_with_another_model(self):
        self.scan(model=1)

    def scan_with_raised_threshold(self):
        self.scan(min_probability=1.0)

    def import_table(self):
        """An analyst's loose boxes around some of the calls."""
        lines = ["filename,start,end,label"]
        for day, calls_s in CALLS_S.items():
            for call_s in calls_s:
                index, start_s = divmod(call_s - self.rng.uniform(0, 0.4), FILE_S)
                name = file_name(day, int(index) * FILE_S)
                if self.rng.random() < 0.7 and name not in self.damaged:
                    end_s = start_s + self.rng.uniform(1.3, 1.9)
                    lines.append(f"{name},{start_s:.2f},{end_s:.2f},1")
        (self.home / "boxes.csv").write_text("\n".join(lines))
        whaleview.import_files(self.store, self.audio, self.home / "boxes.csv", report=Report())

    def judge(self, share=0.7):
        """Say truly whether each clip that can be heard holds a call."""
        store = self.store
        checked = check_audio(store, Report())
        store.record_observations(checked.observations)
        clips = store.clips
        is_open = ~store.reviewed & ~checked.unreadable & ~(clips.removed & clips.deleted == 1)
        for row in np.flatnonzero(is_open).tolist():
            if self.rng.random() < share and os.path.basename(clips.path[row]) not in self.damaged:
                store.relabel(clips.name[row], int(self.is_call(row)), self.home.name)

    def is_call(self, row):
        clips = self.store.clips
        day, offset_s = place_of(clips.path[row])
        middle_s = offset_s + (clips.start[row] + clips.end[row]) / 2
        return any(abs(middle_s - call_s - 0.5) < 0.6 for call_s in CALLS_S[day])

    def can_hear(self, path):
        return os.path.basename(path) not in self.damaged and os.path.exists(
            self.store.audio_path(path)
        )

    def some_place(self, is_call):
        """Return a box around a call or far from any, in a file that she can hear, or None."""
        places = []
        for row, path in enumerate(self.store.recordings.path.tolist()):
            day, offset_s = place_of(path)
            starts_s = CALLS_S[day] if is_call else (3, 25, 35, 54, 78, 84)
            places += [
                Place(row, 0, start_s - offset_s, start_s - offset_s + 1.1, 70, 250)
                for start_s in np.round(np.add(starts_s, self.rng.uniform(-0.1, 0.1)), 3).tolist()
                if 0 <= start_s - offset_s < FILE_S and self.can_hear(path)
            ]
        return self.rng.choice(places) if places else None

    def some_box(self):
        """Return a box that she can hear, as the window would have read it, or None."""
        store = self.store
        checked = check_audio(store, Report())
        store.record_observations(checked.observations)
        clips = store.clips
        is_box = clips.are_exported() & ~checked.unreadable & (clips.recording >= 0)
        rows = [row for row in np.flatnonzero(is_box).tolist() if self.can_hear(clips.path[row])]
        return self.rng.choice(rows) if rows else None

    def draw_box(self):
        is_call = self.rng.random() < 0.5
        if place := self.some_place(is_call):
            self.some_box()
            clip = drawn_clip(self.store, place)
            values = self.rng.choice([{}, {"label": int(is_call)}])
            (row,) = match_sounds(self.store, clip).tolist()
            if row == NO_MATCH:
                self.last_edit = self.store.add_box(clip, self.home.name, **values)[1]
            else:
                _, self.last_edit = self.store.add_box(row, self.home.name, **values)
        return place

    def move_box(self):
        """A box goes to any site or day, but only where what she said of it is still true."""
        row = self.some_box()
        place = None if row is None else self.some_place(self.is_call(row))
        if place is None:
            return None
        place = replace(place, channel=Place.of_clip(self.store.clips, row).channel)
        if box_events.would_leave_detection(self.store._contents, row, place):
            place = Place.of_clip(self.store.clips, row)
            place = replace(place, end_s=place.end_s + self.rng.uniform(-0.05, 0.05))
        self.last_edit = self.store.move_box(row, place, self.home.name)
        return row, place

    def delete_box(self):
        """She may delete a box around a true call, but not a detection of one."""
        row = self.some_box()
        if row is not None and not (self.is_call(row) and row in self.store.detections.clip):
            self.last_edit = self.store.delete_box(row, self.home.name)
        return row

    def undo_edit(self):
        with suppress(CannotBeUndone):
            if self.last_edit:
                self.store.undo(self.last_edit, self.home.name)
        self.last_edit = None

    def reopen(self):
        self.store.close()
        self.store = Store.open(self.store.path)

    def days(self):
        """Return presence for each site and day. Each may appear only once."""
        if not len(self.store.recordings):
            return {}
        recordings = self.store.recordings
        sites = [place_of(path)[0][0] for path in recordings.path.tolist()]
        pairs = set(zip(recordings.deployment.tolist(), sites, strict=True))
        site_of = dict(pairs)
        assert len(pairs) == len(site_of) == len(set(sites)), pairs
        days = whaleview.daily_presence(self.store)
        return {
            (site_of[one.deployment], (one.date - FIRST_START.date()).days): one for one in days
        }


ACTIONS = Counter(
    rename_folder=2,
    copy_folder=1,
    link_folder=1,
    add_flac_copy=1,
    cut_overlapping_file=2,
    damage=2,
    repair=1,
    scan=4,
    scan_with_another_model=1,
    scan_with_raised_threshold=1,
    import_table=2,
    judge=4,
    reopen=1,
    merge=3,
)
BOX_ACTIONS = Counter(draw_box=3, move_box=4, delete_box=2, undo_edit=1)


def category(count):
    return ["NOT_DETECTED", "POSSIBLY_DETECTED", "POSSIBLY_DETECTED", "DETECTED"][count]


@pytest.mark.filterwarnings("ignore::whaleview.SkippedInputWarning")
@pytest.mark.parametrize(
    ("seed", "edit_count"), [*((seed, 2) for seed in SEEDS), *((seed, 0) for seed in RARE_SEEDS)]
)
def test_presence_never_contradicts_the_truth_and_ends_up_equal_to_it(
    sea, tmp_path, seed, edit_count
):
    rng = random.Random(seed)
    models = [whaleview.load_model(name) for name in ("upcall-hmm", "psk-svm")]
    team = [Analyst(tmp_path / name, sea, rng, models) for name in ("Ann", "Bea")]
    for _ in range(STEPS):
        analyst, colleague = team if rng.random() < 0.65 else team[::-1]
        action = rng.choice(list(ACTIONS.elements()))
        actions_before = set(analyst.store.events.action.tolist())
        if action == "merge":
            print(analyst.home.name, action)
            merge_stores(analyst.store, [colleague.store.path])
            actions_before |= set(colleague.store.events.action.tolist())
        else:
            print(analyst.home.name, action, getattr(analyst, action)())
        for _ in range(edit_count):
            action = rng.choice(list(BOX_ACTIONS.elements()))
            print(analyst.home.name, action, getattr(analyst, action)())
        assert actions_before <= set(analyst.store.events.action.tolist())
        for day, found in analyst.days().items():
            assert found.calls <= len(CALLS_S[day]), found
            assert found.presence != "NOT_DETECTED" or not CALLS_S[day], found
            assert found.presence != "NOT_AVAILABLE" or found.why, found
            assert found.hours_scanned <= found.hours_recorded <= FILE_S * FILES_A_DAY / 3600, found

    for analyst in team:
        analyst.repair()
        analyst.scan()
        analyst.judge(share=1)
    merge_stores(team[0].store, [team[1].store.path])
    team[0].judge(share=1)
    for analyst in team:
        found = {
            day: (one.presence, one.calls, one.hours_recorded, one.hours_scanned, one.why)
            for day, one in analyst.days().items()
        }
        hours = FILE_S * FILES_A_DAY / 3600
        assert found == {
            day: (category(len(calls_s)), len(calls_s), hours, hours, "")
            for day, calls_s in CALLS_S.items()
        }
        assert not analyst.store.clips.conflict.any()
        analyst.store.close()
