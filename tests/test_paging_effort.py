"""Pages that an analyst turns are evidence of absence only if a call could have been seen."""

import os
import shutil
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest
import soundfile

import whaleview
from tests.box_desk import box
from tests.paging import Analyst
from tests.seasons import START, write_recording
from tests.stores import crashed
from tests.support import noise, read_csv, write
from whaleview import SoundClass, Store
from whaleview.base.errors import WhaleviewError
from whaleview.importing.recordings import refresh_recordings
from whaleview.review.season_results import season_results
from whaleview.store.deployment_editing import move_to_deployment
from whaleview.store.earlier_work import part_on_audio
from whaleview.store.merging import merge_into
from whaleview.store.noaa import noaa_codes
from whaleview.store.reverting import ImportStep, prepare_reversal
from whaleview.store.season_schema import NOAA_DETAILS, PagePurpose, Pages

EFFORT = PagePurpose.EFFORT
PAGES = 10  # of 30 s that overlap by 2 s, in two files of 130 s that join


@pytest.fixture
def audio(tmp_path):
    for index in range(2):
        write_recording(tmp_path / "audio", START + timedelta(seconds=130 * index), seed=index)
    return tmp_path / "audio"


@pytest.fixture
def open_store(model):
    analysts = []

    def start(audio, name="ann"):
        store = Store.create(audio.parent / f"{name}.h5")
        whaleview.import_files(store, [audio])
        analysts.append(Analyst(store, model, name))
        return analysts[-1].start(EFFORT)

    yield start
    for analyst in analysts:
        analyst.close()


@pytest.fixture
def ann(open_store, audio):
    return open_store(audio)


def import_row(analyst, audio, column, value, **options):
    """Import a table with one box, from 20 to 21 s."""
    table = audio.parent / "boxes.csv"
    table.write_text(f"filename,start,end,{column}\nA_20200301T000000Z.wav,20,21,{value}")
    whaleview.import_files(analyst.store, [audio], table, **options)
    analyst.session.writer.contents_changed.emit()
    analyst.settle()


def day_of(store):
    (day,) = whaleview.daily_presence(store)
    return day


def test_a_day_is_an_absence_once_all_of_it_is_paged_through(ann):
    day = day_of(ann.turn(PAGES - 1).store)
    assert (day.presence, day.hours_scanned) == ("NOT_AVAILABLE", round(254 / 3600, 3))
    assert "A_20200301T000210Z.wav has not been scanned or paged through" in day.why
    assert ann.paging.progress_s == (254, 260)
    day = day_of(ann.turn().store)
    assert (day.presence, day.hours_scanned) == ("NOT_DETECTED", day.hours_recorded)
    ann.store.select_class("gunshot")
    assert day_of(ann.store).hours_scanned == 0


def test_the_last_page_is_recorded_once(ann):
    ann.turn(PAGES + 2).paging.withdraw_last()
    assert day_of(ann.store).presence == "NOT_AVAILABLE"
    assert day_of(ann.turn().store).presence == "NOT_DETECTED"


def test_nothing_is_recorded_while_it_is_off(ann):
    assert not len(ann.start(None).turn(PAGES).store.pages)


@pytest.mark.parametrize(
    ("settings", "seen", "why"),
    [
        ({"row_s": 260}, {}, "zoomed out too far for up-call. A row may last up to 79.6 s"),
        ({"high_hz": 300}, {}, "did not show all of the band"),
        ({"low_hz": 80}, {}, "did not show all of the band"),
        ({"high_hz": 4000}, {}, "under a quarter of its height"),
        ({"frame_s": 4}, {}, "window blurs"),
        ({"brightness_db": -15}, {}, "too dark"),
        ({"row_count": 5}, {"channels": (0, 1)}, "each too low"),
        ({}, {"shown_s": 0.5}, "on screen for under 0.7 s"),
        ({"row_count": 4}, {"shown_s": 1}, "on screen for under 1.45 s"),
        ({}, {"blanks": ((0, 0, 30),)}, "damaged or digitally silent"),
    ],
)
def test_a_page_on_which_a_call_could_hide_does_not_count(ann, settings, seen, why):
    ann.browser.change_settings(**settings)
    ann.turn(**seen)
    assert ann.paging.notice.startswith("The last page did not") and why in ann.paging.notice
    assert day_of(ann.store).hours_scanned == 0


def test_a_page_that_was_not_drawn_says_so_and_can_be_found_again(ann):
    ann.turn(2).browser.turn_page(1, None)
    assert "not drawn" in ann.paging.notice
    assert day_of(ann.turn(PAGES - 3).store).presence == "NOT_AVAILABLE"
    ann.paging.go_to_unpaged()
    assert ann.browser.start_s == 56
    assert day_of(ann.turn().store).presence == "NOT_DETECTED"


def test_only_the_drawn_part_of_a_page_counts(ann):
    ann.turn(blanks=((0, 10, 22),))
    assert ann.paging.notice.startswith("The last page counted only in part")
    assert ann.paging.progress_s[0] == 18
    assert day_of(ann.turn(PAGES - 1).store).presence == "NOT_AVAILABLE"


@pytest.mark.parametrize(
    ("samples", "rate_hz", "why"),
    [(noise(40), 500, "500 Hz, is too low"), (np.zeros(260000), 2000, "digitally silent")],
)
def test_audio_that_cannot_hold_a_call_does_not_count(open_store, tmp_path, samples, rate_hz, why):
    write(tmp_path / "audio" / "A_20200301T000000Z.wav", samples, rate_hz)
    ann = open_store(tmp_path / "audio").turn()
    assert why in ann.paging.notice and not len(ann.store.pages)


def test_a_class_with_no_band_has_no_effort(ann):
    ann.session.classes.choose("ship")
    assert "ship has no band" in ann.turn().paging.notice


def test_only_the_channels_shown_count(open_store, tmp_path):
    both = np.stack([noise(130), noise(130, 1)], axis=1)
    ann = open_store(write(tmp_path / "audio" / "A_20200301T000000Z.wav", both).parent)
    for channel, presence in ((0, "NOT_AVAILABLE"), (1, "NOT_DETECTED")):
        ann.browser.show_channels((channel,))
        ann.browser.show(0, 30)
        day = day_of(ann.turn(5).store)
        assert day.presence == presence and ("channel 2" in day.why) == (channel == 0)


def test_a_file_that_lacks_a_channel_is_done_without_it(open_store, audio):
    write(max(audio.iterdir()), np.stack([noise(130), noise(130, 1)], axis=1))
    ann = open_store(audio).turn(PAGES)
    assert ann.browser.channels == (0, 1) and ann.paging.progress_s == (260, 260)
    assert day_of(ann.store).presence == "NOT_DETECTED"


def test_pages_survive_a_kill_without_a_rewrite(ann, tmp_path):
    before = ann.store.path.stat()
    ann.turn(PAGES)
    assert ann.store.path.stat().st_mtime_ns == before.st_mtime_ns
    with Store.open(crashed(ann.store, tmp_path)) as recovered:
        assert recovered.pages.equals(ann.store.pages) and len(recovered.pages) == PAGES + 1
        path = recovered.path
    assert Store.open(path, read_only=True).pages.equals(ann.store.pages)


@pytest.mark.parametrize("is_changed", [False, True])
def test_a_page_that_is_turned_during_a_save_is_kept(ann, tmp_path, is_changed):
    store = ann.turn().store
    draft = Store.copy_of(store) if is_changed else None
    if is_changed:
        whaleview.define_class(draft, SoundClass("cod"))
    prepared = store.prepare_save(draft)
    ann.turn()
    assert store.commit(prepared)
    assert store.pages.end.tolist() == [30, 58]
    assert Store.open(crashed(store, tmp_path), read_only=True).pages.end.tolist() == [30, 58]


def test_a_save_that_finds_a_change_is_made_again_if_that_file_was_paged_meanwhile(ann, audio):
    draft = Store.copy_of(ann.store)
    ann.turn()
    write(min(audio.iterdir()), noise(130, 9))
    with draft.changing() as contents:
        refresh_recordings(contents, draft.folder, whaleview.Report())
    assert not ann.store.commit(ann.store.prepare_save(draft))


def test_a_subfolder_takes_its_own_pages_and_withdrawals(open_store, tmp_path):
    for index, part in enumerate(("one", "two")):
        write_recording(tmp_path / "sea" / part, START + timedelta(seconds=130 * index), seed=index)
    ann = open_store(tmp_path / "sea")
    with ann.store.changing() as contents:
        move_to_deployment(contents, np.arange(2), "A")
    ann.session.sites.follow_store()
    ann.browser.follow_store()
    ann.turn(PAGES).browser.show(120, 5)
    ann.paging.withdraw_in_view()  # the page that has the end of one file and the start of the next
    part = part_on_audio(Store.in_memory(), ann.store, [tmp_path / "sea" / "two"])
    assert day_of(part).hours_scanned == round(120 / 3600, 3)


def test_a_changed_file_must_be_paged_through_again(ann, audio):
    path = min(audio.iterdir())
    samples = soundfile.read(path)[0]
    ann.turn(PAGES).session.autosave()
    ann.settle()
    os.utime(path, ns=(1, 1))  # as when it is copied to another drive
    assert day_of(ann.store).presence == "NOT_DETECTED"
    samples[77777] += 0.1
    write(path, samples)
    assert "has changed" in day_of(ann.store).why
    ann.browser.show(0, 30)
    assert "has changed" in ann.turn().paging.notice
    ann.session.check_files()
    ann.settle().paging.go_to_unpaged()
    assert day_of(ann.turn(5).store).presence == "NOT_DETECTED"


def test_pages_lapse_if_the_class_gets_a_band_that_they_did_not_show(ann):
    whaleview.define_class(ann.turn(PAGES).store, SoundClass("up-call", low_hz=50, high_hz=700))
    assert day_of(ann.store).hours_scanned == 0


def test_colleagues_share_a_day_and_a_withdrawal_outlasts_a_merge(ann, open_store, audio, tmp_path):
    bo = open_store(shutil.copytree(audio, tmp_path / "bo" / "audio"), "bo")
    bo.browser.show(112, 30)
    bo.turn(6).session.autosave()
    before = bo.settle().store.snapshot()
    shutil.rmtree(tmp_path / "bo" / "audio")  # her store came by mail
    for _ in range(2):
        merge_into(ann.store, before)
    assert len(ann.store.pages) == len(before.pages)
    assert day_of(ann.turn(4).store).presence == "NOT_DETECTED"

    bo.paging.withdraw_last()
    assert bo.browser.start_s == 252
    for source in (bo.store, before):
        merge_into(ann.store, source)
        assert day_of(ann.store).presence == "NOT_AVAILABLE"


def test_a_colleagues_pages_do_not_count_for_other_audio(ann, open_store, audio, tmp_path):
    theirs = shutil.copytree(audio, tmp_path / "bo" / "audio")
    samples = soundfile.read(min(theirs.iterdir()))[0]
    samples[77777] += 0.1
    write(min(theirs.iterdir()), samples)
    summary = merge_into(ann.store, open_store(theirs, "bo").turn(PAGES).store)
    assert "do not count for 1 recording" in " ".join(summary.messages)
    assert day_of(ann.store).hours_scanned == round(130 / 3600, 3)


def test_only_ones_own_pages_in_view_are_withdrawn(ann):
    ann.turn(4).session.options.update(reviewer="bo")
    ann.turn(2).session.options.update(reviewer="ann")
    ann.browser.show(56, 120)
    assert ann.paging.withdraw_in_view() == "Withdrew 2 pages"
    paged = ann.paging.paged()
    assert (paged.starts.tolist(), paged.ends.tolist()) == ([0, 112], [58, 170])
    with pytest.raises(WhaleviewError, match="None of your pages"):
        ann.paging.withdraw_in_view()


def test_the_results_say_that_the_search_was_by_hand(ann, tmp_path):
    store = ann.turn(PAGES).store
    results = season_results(ann.session.visible.snapshot(), "", 3, None, lambda *_: None)
    assert [day.presence for day in results.days] == ["NOT_DETECTED"]

    whaleview.export(store, "html", tmp_path / "report.html")
    report = (tmp_path / "report.html").read_text("utf-8")
    assert "Analysts paged through" in report and "an analyst" in report
    assert "A detector searched" not in report and "precision of ann" not in report

    details = dict.fromkeys(NOAA_DETAILS, "10") | {
        "deployment_organization_code": "NEFSC",
        "analysis_organization_code": "NEFSC",
        "deployment_platform_type_code": "BOTTOM_MOUNTED_MOORING",
        "recording_device_type_code": "SOUNDTRAP",
    }
    with store.changing() as contents:
        for name, text in details.items():
            contents.deployments.put(name, 0, text)
    whaleview.export(store, "pars", tmp_path / "pars")
    (row,) = read_csv(tmp_path / "pars" / "detectiondata.csv")
    assert row["analysis_detector_code"] == "MANUAL" and "MANUAL" in noaa_codes("detectors")
    assert "by hand" in row["analysis_detector_version"]
    assert (row["detection_effort_secs"], row["detection_result_code"]) == ("260", "NOT_DETECTED")


def test_a_box_of_a_call_type_with_no_verdict_keeps_its_species_from_an_absence(ann):
    ann.session.classes.choose("humpback")
    whaleview.define_class(ann.store, replace(ann.store.classes.require("humpback"), high_hz=900))
    ann.session.classes.choose("humpback song")
    row = ann.session.boxes.add(box(20))
    ann.session.classes.choose("humpback")
    where = {"recording": [0, 1], "start": 0, "end": 130}
    ann.store.record_pages(Pages(2, low_hz=0, high_hz=1000, **where))
    assert (day_of(ann.store).presence, day_of(ann.store).unreviewed) == ("NOT_AVAILABLE", 1)
    ann.session.boxes.judge(row, 0)
    assert day_of(ann.store).presence == "NOT_DETECTED"


@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_box_that_is_kept_on_a_rejected_sound_does_not_pass_for_a_no(ann, audio, is_deleted):
    import_row(ann, audio, "score", 0.9, detector="d")
    if is_deleted:
        ann.session.boxes.delete(0)
    else:
        ann.session.boxes.judge(0, 0)
    ann.browser.select(box(19.5, 22))
    with pytest.raises(WhaleviewError, match="has a verdict of no"):
        ann.session.selection.keep()
    assert "selection is not saved" in ann.turn().paging.notice
    ann.browser.set_shown(True)
    ann.settle().session.selection.judge(2)
    assert day_of(ann.turn(PAGES).store).presence == "POSSIBLY_DETECTED"


def test_blind_mode_does_not_let_another_class_s_box_stand_for_a_call(ann, audio):
    import_row(ann, audio, "score", 0.9, detector="d", class_name="gunshot")
    ann.session.options.update(is_blind=True)
    assert "has no verdict" in ann.turn().paging.notice
    assert day_of(ann.turn(PAGES - 1).store).presence == "NOT_AVAILABLE"
    ann.paging.go_to_unpaged()
    ann.session.boxes.judge(0, 0)
    assert day_of(ann.turn().store).presence == "NOT_DETECTED"


@pytest.mark.parametrize(("label", "presence"), [(None, "NOT_AVAILABLE"), (0, "NOT_DETECTED")])
def test_undoing_an_import_withdraws_the_pages_that_relied_on_its_boxes(
    ann, audio, label, presence
):
    before = ann.store.snapshot()
    import_row(ann, audio, "label", 1)
    step = ImportStep.between(before, ann.store)
    if label is not None:
        ann.session.boxes.judge(0, label)
    reversal = prepare_reversal(ann.turn(PAGES).store, step)
    reversal.prepared.discard()
    day = day_of(reversal.prepared.result)
    assert day.presence == presence
    assert day.hours_scanned == round((230 if label is None else 260) / 3600, 3)
    assert reversal.withdrawn_page_count == (label is None)


def test_a_box_does_not_go_to_a_clip_in_a_recording_that_is_left_out(open_store, audio):
    write_recording(audio, START + timedelta(seconds=5), seed=5)
    ann = open_store(audio)
    import_row(ann, audio, "label", 1)
    with ann.store.changing() as contents:
        contents.recordings.put("left_out", contents.clips.recording, 1)
    ann.session.writer.contents_changed.emit()
    overlapping_s = ann.settle().browser.timeline.starts_s[1]
    ann.session.boxes.add(box(overlapping_s + 15))
    day = day_of(ann.turn(2 * PAGES).store)
    assert (day.presence, day.unreviewed) == ("NOT_AVAILABLE", 1)


def test_pages_of_effort_overlap_and_must_be_high_enough(ann):
    ann.turn(height_px=30)
    assert "21 pixels high" in ann.paging.notice and not len(ann.store.pages)
    assert ann.browser.start_s == pytest.approx(28)
    ann.browser.turn_page(-1)
    assert ann.browser.start_s == pytest.approx(0)
    ann.paging.set_mode(None)
    assert ann.turn().browser.start_s == pytest.approx(30)


def test_a_selection_that_is_saved_is_no_longer_said_not_to_be(ann):
    ann.browser.set_shown(True)
    ann.browser.select(box(5))
    assert "not saved" in ann.turn().paging.notice
    row = ann.session.boxes.add(box(5), 1)
    assert ann.paging.notice == "" and ann.session.rows_to_review.tolist() == [row]
