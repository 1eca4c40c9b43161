"""The rules for a day's presence and effort, on stores that need no audio."""

from collections import Counter, defaultdict
from datetime import UTC, date, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from tests.effort import HOUR_S, USUAL, Effort
from tests.seasons import START
from whaleview import Clock, WhaleviewError, daily_presence
from whaleview.reporting.presence import AbsenceObstacle as Why
from whaleview.reporting.presence import hourly_calls
from whaleview.store.deployment_editing import set_details, set_left_out
from whaleview.store.schema import Clips
from whaleview.store.season_schema import EVERY_CHANNEL, Outcome, RecordingState

NEW_YORK = "America/New_York"


@pytest.fixture
def effort():
    return Effort()


def obstacles(days):
    return [set(day.obstacles) for day in days]


@pytest.mark.parametrize("seed", range(40))
def test_a_random_season_agrees_with_a_check_of_every_half_hour(effort, seed):
    """The season spans the change to daylight saving, on 8 March 2020."""
    rng = np.random.default_rng(seed)
    chosen = [(), (0,), (1,), (0, 1)][seed % 4]
    thresholds = {"a": USUAL, "b": 0.2, "c": 0.9, "d": np.nan}
    sound = defaultdict(set)  # by channel, the half-hours in which a call could be heard
    searched = defaultdict(set)  # by detector and channel
    recorded = set()
    fit = set()
    for first in rng.choice(np.arange(288, 480), 8, replace=False).tolist():
        length = int(rng.integers(1, 16))
        is_left_out, is_slow = rng.random(2) < 0.1
        columns = {"channels": 2, "left_out": is_left_out, "rate_hz": 200 if is_slow else 2000}
        row = effort.record(first / 2, length / 2, **columns)
        slots = set() if is_left_out else set(range(first, first + length))
        recorded |= slots
        fit |= set() if is_slow else slots
        silent = [channel for channel in (0, 1) if rng.random() < 0.15]
        for channel in (0, 1):
            if channel in silent:
                effort.search(row, channel, Outcome.SILENT)
            else:
                sound[channel] |= slots
        for detector, chance in zip(thresholds, (0.8, 0.5, 0.3, 0.3), strict=True):
            for channel in {0, 1} - set(silent) if rng.random() < chance else ():
                end = length - (rng.random() < 0.1)
                run = {"detector": detector, "threshold": thresholds[detector]}
                effort.search(row, channel, part_h=(0, end / 2), **run)
                if not is_slow:
                    searched[detector, channel] |= slots & set(range(first, first + end))
    effort.change(set_details, "A", {"channels": ",".join(str(one + 1) for one in chosen)})

    channels = chosen or (0, 1)
    first_slot = START.replace(tzinfo=UTC)
    slots_of = defaultdict(set)
    for slot in recorded:
        time = first_slot + timedelta(minutes=30 * slot)
        slots_of[time.astimezone(ZoneInfo(NEW_YORK)).date()].add(slot)
    days = effort.days(day_zone=NEW_YORK)
    assert set(slots_of) <= {day.date for day in days}
    for day in days:
        slots = slots_of[day.date]
        is_audible = (
            slots and slots <= fit and all(any(s in sound[c] for c in channels) for s in slots)
        )
        is_searched = any(
            all(slots & sound[channel] <= searched[detector, channel] for channel in channels)
            for detector in "ab"
        )
        assert day.presence == ("NOT_DETECTED" if is_audible and is_searched else "NOT_AVAILABLE")
        assert bool(day.why) == (day.presence == "NOT_AVAILABLE")
        assert day.hours_recorded == len(slots) / 2
        scanned = set().union(*(searched[name, one] for name in thresholds for one in channels))
        assert day.hours_scanned == len(slots & scanned) / 2


def test_days_and_hours_follow_the_clocks_when_they_change(effort):
    effort.record(24 * 6, 24 * 3)  # 7 to 10 March
    autumn = effort.record(24 * 244, 24 * 3)  # 31 October to 3 November
    effort.search()
    for utc_hour in (5.5, 6.5, 7.5):  # 01:30 twice, and then 02:30
        effort.detect(autumn, (24 + utc_hour) * HOUR_S, label=1)
    calendar = effort.calendar(day_zone=NEW_YORK)
    days = {day.date: day for day in daily_presence(effort.store, calendar)}
    spring_day = date(2020, 3, 8)
    autumn_day = date(2020, 11, 1)
    assert (days[spring_day].hours_recorded, days[autumn_day].hours_recorded) == (23, 25)
    assert (days[autumn_day].presence, days[autumn_day].zone) == ("DETECTED", NEW_YORK)
    hourly = hourly_calls(effort.store, calendar, "A")
    assert hourly.calls[hourly.dates.index(autumn_day)].tolist() == [0, 2, 1] + [0] * 21
    assert hourly.calls.sum() == 3
    assert hourly.recorded_share[hourly.dates.index(spring_day)].tolist() == [1, 1, 0] + [1] * 21
    assert hourly.recorded_share[hourly.dates.index(autumn_day)].tolist() == [1] * 24


def test_every_reason_is_given_with_its_own_files(effort):
    effort.record(0, 0, state=RecordingState.UNREADABLE)
    slow = effort.record(1, rate_hz=200)
    effort.search(effort.record(2), outcome=Outcome.SILENT)
    effort.search(effort.record(3, channels=2), channel=1)
    effort.search(effort.record(4), threshold=0.9)
    effort.search(effort.record(5), outcome=Outcome.OUTDATED)
    effort.search(effort.record(6), threshold=np.nan)
    effort.record(7, state=RecordingState.MISSING)
    effort.search(effort.record(8, state=RecordingState.DAMAGED))
    effort.record(9)
    effort.search(effort.record(10), detector="poor", recall=0.1)
    effort.search(slow)
    effort.detect(slow, 10)
    (day,) = effort.days()
    expected = [Why.UNREADABLE, Why.LOW_RATE, Why.SILENT, Why.CHANNEL_NOT_SCANNED]
    expected += [Why.RAISED_THRESHOLD, Why.CHANGED, Why.UNKNOWN_SETTINGS, Why.MISSING]
    expected += [Why.DAMAGED, Why.NOT_SCANNED, Why.LOW_RECALL]
    assert set(day.obstacles) == {*expected, Why.UNREVIEWED}
    (sentences,) = effort.calendar().effort("A", "up-call").obstacles
    for hour, obstacle in enumerate(expected):
        assert f"A_20200301T{hour:02}0000Z.wav" in sentences[obstacle]
        assert sentences[obstacle].count(".wav") == 1 and sentences[obstacle] in day.why
    assert "channel 1" in day.why and "200 Hz" in day.why and "0.9" in day.why


def test_two_runs_that_share_a_day_are_no_absence(effort):
    rows = [effort.record(hour) for hour in (0, 1, 24)]
    effort.search(rows[0], detector="a")
    effort.search(rows[1:], detector="b")
    assert obstacles(effort.days()) == [{Why.SEVERAL_RUNS}, set()]


def test_a_distance_is_raised_by_lowering_it(effort):
    effort.search(effort.record(0), lower_is_better=1, threshold=0.1)
    effort.search(effort.record(24), lower_is_better=1, threshold=0.9)
    assert obstacles(effort.days()) == [{Why.RAISED_THRESHOLD}, set()]


def test_an_unreadable_file_lasts_the_usual_length_up_to_the_next(effort):
    for hour in (0, 30, 47.75, 60):
        effort.search(effort.record(hour))
    for hour in (23.5, 47.5):
        row = effort.record(hour, 0, state=RecordingState.UNREADABLE)
    assert obstacles(effort.days()) == [{Why.UNREADABLE}, {Why.UNREADABLE}, set()]
    effort.change(set_left_out, [row], True)
    assert obstacles(effort.days())[1] == {Why.UNREADABLE}


def test_a_file_that_has_gone_since_its_search_still_supports_an_absence(effort):
    effort.search(effort.record(0, state=RecordingState.MISSING))
    assert effort.days()[0].presence == "NOT_DETECTED"


def test_a_file_without_the_chosen_channel_is_no_absence(effort):
    effort.record(0, channels=2)
    effort.record(24, channels=1)
    effort.search(channel=EVERY_CHANNEL)
    effort.change(set_details, "A", {"channels": "2"})
    assert obstacles(effort.days()) == [set(), {Why.NO_CHANNEL}]


def test_left_out_audio_is_no_effort_and_blocks_nothing_but_its_calls_count(effort):
    effort.search(effort.record(0))
    effort.detect(effort.record(2, left_out=1), 5)
    effort.detect(effort.record(24, left_out=1), 5, label=1)
    effort.record(72, left_out=1)
    days = effort.days()
    assert [day.presence for day in days[:2]] == ["NOT_DETECTED", "POSSIBLY_DETECTED"]
    assert obstacles(days[2:]) == [{Why.NO_AUDIO}, {Why.LEFT_OUT}]
    assert [day.hours_recorded for day in days] == [1, 0, 0, 0]


def test_a_sliver_past_midnight_is_no_day_of_audio(effort):
    effort.record(23, 1 + 0.2 / HOUR_S)
    effort.search()
    assert len(effort.days()) == 1
    effort.search(effort.record(50))
    assert obstacles(effort.days()) == [set(), {Why.NO_AUDIO}, set()]


def test_a_sound_on_two_channels_or_in_two_files_is_one_call(effort):
    first = effort.record(0, channels=2)
    second = effort.record(0.5, channels=2)
    effort.detect(first, 2000, label=1)
    effort.detect(first, 2000, label=1, channel=1)
    effort.detect(second, 200, label=1)
    effort.detect(second, 900, label=1)
    (day,) = effort.days()
    assert (day.presence, day.calls, day.hours_recorded) == ("POSSIBLY_DETECTED", 2, 1.5)


def test_sites_and_classes_are_kept_apart(effort):
    here = effort.record(0)
    there = effort.record(0, site="B")
    effort.search()
    gunshots = effort.search(there, class_name="gunshot")
    effort.detect(there, 10, run_id=gunshots)
    for start_s in (10, 20, 30):
        effort.detect(here, start_s, label=1)
    assert [(day.deployment, day.presence) for day in effort.days()] == [
        ("A", "DETECTED"),
        ("B", "NOT_DETECTED"),
    ]
    assert obstacles(effort.days("gunshot")) == [{Why.NOT_SCANNED}, {Why.UNREVIEWED}]
    calendar = effort.calendar()
    assert calendar.rows_of_day("A", date(2020, 3, 1)).tolist() == [1, 2, 3]
    assert calendar.day_of.tolist() == [1, 0, 0, 0]


def test_a_species_is_present_when_one_of_its_call_types_is(effort):
    row = effort.record(0)
    effort.search(class_name="humpback")
    effort.search(class_name="humpback social")
    effort.detect(row, 10, label=1, class_name="humpback song")
    assert effort.days("humpback")[0].presence == "POSSIBLY_DETECTED"
    assert effort.days("humpback social")[0].presence == "NOT_DETECTED"


def test_a_deployment_with_no_zone_keeps_its_calls_and_has_no_absence(effort):
    effort.detect(effort.record(23, site="B", zone=""), 5, label=1)
    effort.record(47, site="B", zone="")
    effort.search()
    with pytest.raises(WhaleviewError, match="time zone"):
        effort.days()
    effort.search(effort.record(0))
    days = effort.days(day_zone="UTC+5")[1:]
    assert [(day.date.day, day.calls, day.zone) for day in days] == [(1, 1, ""), (2, 0, "")]
    assert days[1].obstacles == (Why.NO_ZONE,)
    assert "B" in effort.calendar().report.skipped[0]
    assert effort.days(clock=Clock(zone="UTC"))[2].presence == "NOT_DETECTED"
    assert "time_zone" not in effort.store.settings


def test_a_file_dated_decades_away_adds_one_day_and_is_named(effort):
    for year in (1970, 2020, 2099):
        effort.record(24 * (date(year, 1, 1) - START.date()).days)
    effort.record(0)
    assert Counter(day.date.year for day in effort.days()) == {1970: 1, 2020: 61, 2099: 1}
    (note,) = effort.calendar().report.notes
    assert "A_19700101" in note and "A_20990101" in note and "A_2020" not in note


def test_an_old_calendar_gives_no_old_answer(effort):
    row = effort.record(0)
    effort.search()
    calendar = effort.calendar()
    where = {"path": effort.store.recordings.path[row], "recording": row, "whole_file": 0}
    _, action = effort.store.add_box(Clips(1, start=5, end=6, **where), "ab", label=1)
    assert daily_presence(effort.store, calendar)[0].calls == 1
    assert calendar.updated(effort.store).store is calendar.store  # it was not made again
    effort.store.undo(action)
    assert daily_presence(effort.store, calendar)[0].presence == "NOT_DETECTED"
    effort.record(5)
    assert daily_presence(effort.store, calendar)[0].obstacles == (Why.NOT_SCANNED,)
