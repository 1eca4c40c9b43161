"""Recall from random pages: the order, what counts as a call, and the interval's coverage."""

import shutil
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

import whaleview
from tests.effort import Effort
from tests.paging import Analyst
from tests.seasons import START, write_recording
from whaleview import Store
from whaleview.base.errors import WhaleviewError
from whaleview.detection.run_scores import RunScores
from whaleview.detection.store_scoring import scored
from whaleview.evaluation.intervals import clustered_share_interval, wilson_interval
from whaleview.evaluation.recall import (
    QUEUE,
    estimate_recall,
    recalls_by_site,
    sample_for,
    stored_recalls,
)
from whaleview.models.card import TrainingManifest
from whaleview.review.box_place import BoxPlace
from whaleview.review.season_results import season_results
from whaleview.store.merging import merge_into
from whaleview.store.runs import add_detections
from whaleview.store.schema import EventKind
from whaleview.store.season_schema import Detections, Outcome, PagePurpose, Pages

RECALL = PagePurpose.RECALL


class Season(Effort):
    """Four hours that detector "a" has searched, with no audio."""

    def __init__(self, sites="AA", channels=1):
        super().__init__()
        for index, site in enumerate(sites):
            self.record(2 * index, 2, site, fingerprint=index + 7, channels=channels)
        self.run_id = self.search()

    @property
    def detector(self):
        return RunScores(self.store, "a")

    def page(self, number, site=""):
        sample = sample_for(self.detector, site)
        return int(sample.recording[number]), float(sample.start_s[number])

    def finish(self, *numbers, site="", channel=0, purpose=RECALL):
        for number in numbers:
            row, start_s = self.page(number, site)
            where = {"recording": row, "channel": channel, "start": start_s, "end": start_s + 60}
            self.store.record_pages(Pages(1, purpose=purpose, low_hz=0, high_hz=500, **where))

    def call(self, number, at_s, probability=None, label=1, queue=QUEUE, channel=0):
        """Add a call of a second. With a probability, the detector has it."""
        row, start_s = self.page(number)
        name = self.detect(row, start_s + at_s, channel=channel)
        if probability is not None:
            found = Detections(
                1, run=self.run_id, clip=len(self.store) - 1, probability=probability
            )
            self.change(add_detections, found)
        if label is not None:
            self.store.record(EventKind.VERDICT, [self.store.row(name)], label=label, queue=queue)
        return name

    def counts(self, threshold=None):
        estimate = estimate_recall(self.detector, threshold)
        return estimate.found, estimate.calls, estimate.pages


def test_the_order_is_even_and_holds_in_any_store_and_at_any_site():
    both = sample_for(Season("AB").detector)
    assert len(both) == 240 and both.is_whole
    assert len(set(zip(both.recording.tolist(), both.start_s.tolist(), strict=True))) == 240
    assert abs(np.corrcoef(both.start_s + 7200 * both.recording, np.arange(240))[0, 1]) < 0.2
    for alone in (sample_for(Season("A").detector), sample_for(Season("AB").detector, "A")):
        assert alone.start_s.tolist() == both.start_s[both.recording == 0].tolist()


def test_a_long_order_starts_as_the_whole_one_does(monkeypatch):
    whole = sample_for(Season().detector)
    monkeypatch.setattr("whaleview.evaluation.page_sample.MAX_PAGES", 40)
    monkeypatch.setattr("whaleview.evaluation.page_sample.PAGES_PER_STEP", 100)
    start = sample_for(Season().detector)
    assert 20 < len(start) < 60 and not start.is_whole
    assert start.start_s.tolist() == whole.start_s[: len(start)].tolist()


def test_only_searched_audio_in_the_effort_is_sampled():
    season = Effort()
    rows = [season.record(hour, fingerprint=hour + 2, left_out=hour == 3) for hour in range(4)]
    season.search(rows[0], part_h=(0, 0.51))
    season.search(rows[1], outcome=Outcome.SILENT)
    season.search(rows[2], detector="other")
    season.search(rows[3])
    sample = sample_for(RunScores(season.store, "a"))
    assert set(sample.recording) == {0} and sorted(sample.end_s) == list(range(60, 1801, 60))


def test_recall_is_the_share_of_the_boxed_calls_at_the_threshold():
    season = Season()
    for at_s, probability in ((5, 0.9), (15, 0.6), (25, None)):
        season.call(0, at_s, probability)
    season.call(1, 5, 0.95)
    season.call(1, 15, 0.9, label=None)  # a false detection
    season.call(1, 25, None, label=2)
    season.call(3, 5, 0.9)  # its page is not finished
    season.finish(0, 1, 2)
    assert (season.counts(), season.counts(0.8)) == ((3, 4, 3), (2, 4, 3))
    assert "leaves out 1 judged only possible" in estimate_recall(season.detector).sentences()[1]
    assert "kept nothing under" in estimate_recall(season.detector, 0.1).sentences()[-1]


def test_verdicts_from_the_detectors_list_add_no_calls_but_can_correct_one():
    season = Season()
    season.call(0, 5, 0.9, queue="all")
    missed, found = season.call(0, 15), season.call(0, 25, 0.9)
    season.finish(0)
    season.store.relabel(found, 1)
    assert season.counts() == (1, 2, 1)
    season.store.relabel(missed, 0)
    assert season.counts() == (1, 1, 1)


def test_pages_after_a_gap_and_pages_with_the_detector_in_view_do_not_count():
    season = Season()
    season.call(1, 5)
    season.call(2, 5, 0.9)
    season.finish(0, 2)
    season.finish(1, purpose=PagePurpose.EFFORT)
    assert season.counts() == (0, 0, 1)
    assert "1 more page will count" in estimate_recall(season.detector).sentences()[-1]
    season.finish(1)
    assert season.counts() == (1, 2, 3)


def test_one_sites_sample_is_not_taken_for_all():
    season = Season("AB")
    season.finish(*range(20), site="B")
    overall, at_b = recalls_by_site(season.detector)
    assert overall.pages < 5 and (at_b.site, at_b.pages) == ("B", 20)


@pytest.mark.parametrize(("at_s", "calls"), [(-0.6, 0), (-0.4, 1), (59.4, 1), (59.6, 0)])
def test_a_call_on_an_edge_belongs_to_the_page_with_its_middle(at_s, calls):
    season = Season()
    season.call(0, at_s)
    season.finish(0)
    assert season.counts()[1] == calls
    season.finish(*range(1, 240))
    assert season.counts()[1] == 1 and estimate_recall(season.detector).is_complete


def test_a_call_on_two_channels_is_one_and_is_found_on_either():
    season = Season(channels=2)
    season.call(0, 5)
    season.call(0, 5.1, channel=1)
    season.call(0, 20)
    season.call(0, 20.1, 0.9, label=None, channel=1)
    season.finish(0)
    assert season.counts() == (0, 0, 0)
    season.finish(0, channel=1)
    assert season.counts() == (1, 2, 1)


@pytest.mark.parametrize("page_count", [15, 100])
@pytest.mark.parametrize("recall", [0.6, 0.95])
@pytest.mark.parametrize("likeness", [0.01, 0.4, 0.9])
def test_the_interval_covers_the_truth_when_calls_come_in_bouts(page_count, recall, likeness):
    rng = np.random.default_rng(0)
    shape = (600, page_count)
    calls = (rng.random(shape) < 0.3) * rng.geometric(0.2, shape)
    weight = 1 / likeness - 1
    found = rng.binomial(calls, rng.beta(recall * weight, (1 - recall) * weight, shape))
    lows, highs = np.array(list(map(clustered_share_interval, found, calls))).T
    assert np.mean((lows <= recall) & (recall <= highs)) >= 0.92
    assert page_count < 100 or np.mean(highs - lows) < 0.45
    if likeness > 0.1 and page_count == 100:
        lows, highs = wilson_interval(found.sum(axis=1), calls.sum(axis=1))
        assert np.mean((lows <= recall) & (recall <= highs)) < 0.8


CALLS_S = [8, 20, 33, 52, 64, 77, 96, 110, 122]


@pytest.fixture(scope="module")
def scanned(tmp_path_factory, model):
    """Six pages at two sites, with nine loud calls in each file."""
    folder = tmp_path_factory.mktemp("recall") / "sea"
    for index, site in enumerate("AB"):
        start = START + timedelta(hours=index)
        write_recording(folder / site, start, CALLS_S, seed=index, site=site)
    with Store.create(folder / "ann.h5") as store:
        whaleview.scan_to_store(store, [folder], model)
        assert len(store) == 18
    return folder


@pytest.fixture
def open_copy(scanned, model, tmp_path):
    analysts = []

    def start(name):
        if not (tmp_path / name).exists():
            shutil.copytree(scanned, tmp_path / name)
        analysts.append(Analyst(Store.open(tmp_path / name / "ann.h5"), model, name))
        return analysts[-1].start(RECALL)

    yield start
    for analyst in analysts:
        analyst.close()


def box_calls(analyst):
    """Box the true calls in view, and one at 40 s that the detector does not have."""
    browser = analyst.browser
    for start_s in [*CALLS_S, 40]:
        if browser.start_s < start_s < browser.end_s - 1:
            analyst.session.boxes.add(BoxPlace(0, start_s, start_s + 1, 80, 210), label=1)
    return analyst


def place(analyst):
    return analyst.browser.timeline.name, analyst.browser.start_s


def test_a_whole_sample_gives_the_same_figure_everywhere(open_copy, cli, tmp_path):
    ann = open_copy("ann")
    places = []
    while ann.paging.recall.page_number:
        assert ann.browser.hides_detector
        places.append(place(ann))
        box_calls(ann).turn()
    assert len(set(places)) == len(places) == 6
    (sentence,) = ann.paging.recall.estimate.sentences()
    assert sentence.startswith("Recall 90% (") and "has 18 of 20 calls on all 6 pages" in sentence
    assert sentence.endswith("at a threshold of 0.25.")
    results = season_results(ann.session.visible.snapshot(), "", 3, None, lambda *_: None)
    assert results.recall == sentence
    assert sentence in cli("audit", ann.store.path).out
    whaleview.export(ann.store, "html", tmp_path / "report.html")
    report = (tmp_path / "report.html").read_text("utf-8")
    assert "reported 18 of the 20 calls" in report and "Analysts paged" not in report

    ann.session.detectors.set_threshold(1.0)
    assert ann.settle().paging.recall.estimate.found < 18
    ann.session.options.update(is_blind=True)
    assert ann.paging.recall.estimate is None
    assert not ann.start(None).browser.hides_detector


def test_another_programs_recall_is_in_its_own_units(open_copy, cli, tmp_path):
    folder = tmp_path / "ann"
    ann = open_copy("ann")
    while ann.paging.recall.page_number:
        box_calls(ann).turn()
    ann.close()
    rows = [f"A_20200301T000000Z.wav,{at_s},{at_s + 1},{at_s}" for at_s in (8, 20, 40, 45)]
    (tmp_path / "net.csv").write_text("\n".join(["filename,start,end,score", *rows]))
    table = ["--labels", tmp_path / "net.csv", "--detector", "net", "--searched"]
    cli("import", folder / "A", *table, "--store", folder / "ann.h5")
    audit = ["audit", folder / "ann.h5", "--model", "net"]
    assert "net has 3 of 10 calls on all 3 pages" in cli(*audit).out
    assert "net has 2 of 10 calls" in cli(*audit, "--threshold", 15).out


def test_a_page_cannot_be_passed_over(open_copy):
    ann = open_copy("ann").turn()
    second = place(ann)
    assert "on screen for under" in ann.turn(shown_s=0.1).paging.notice
    assert "leave its recording out" in ann.turn(blanks=((0, 0, 130),)).paging.notice
    ann.browser.zoom(0.25, ann.browser.end_s)
    assert "whole page again" in ann.turn().paging.notice and place(ann) == second
    ann.browser.turn_page(-1)
    assert place(ann) != second and place(ann.turn()) == second
    ann.close()
    ann = open_copy("ann")
    assert place(ann) == second and ann.paging.recall.estimate.pages == 1
    ann.paging.withdraw_last()
    assert ann.settle().paging.recall.page_number == 1 and ann.paging.recall.estimate.pages == 0


def test_earlier_verdicts_are_hidden_and_each_box_needs_one(open_copy):
    ann = open_copy("ann")
    ann.store.record(EventKind.VERDICT, np.arange(18), label=1)
    boxes = ann.session.boxes
    assert not len(boxes.between(0, 130))
    start_s = ann.browser.start_s + 3
    assert min(abs(start_s - one) for one in CALLS_S) > 1.5
    row = boxes.add(BoxPlace(0, start_s, start_s + 1, 80, 210))
    assert boxes.between(0, 130).rows.tolist() == [row]
    assert "has no verdict" in ann.turn().paging.notice
    boxes.judge(row, 1)
    estimate = ann.turn().paging.recall.estimate
    assert (estimate.found, estimate.calls, estimate.pages) == (0, 1, 1)
    for _ in range(2):
        ann.session.editor.undo()
    assert ann.settle().paging.recall.estimate.calls == 0


def test_two_analysts_on_the_same_pages_count_each_call_once(open_copy):
    ann, bo = open_copy("ann"), open_copy("bo")
    for analyst, count in ((ann, 3), (bo, 6)):
        for _ in range(count):
            box_calls(analyst).turn()
    merge_into(ann.store, bo.store)
    estimate = estimate_recall(ann.session.visible.snapshot().detector)
    assert (estimate.found, estimate.calls, estimate.pages) == (18, 20, 6)


def test_a_detector_that_searched_nothing_has_no_sample(open_copy):
    ann = open_copy("ann")
    ann.session.classes.choose("gunshot")
    assert "Scan the recordings first" in ann.settle().paging.recall.problem
    assert not len(ann.turn().store.pages)


def test_a_box_with_no_verdict_does_not_show_what_is_known_of_its_sound(open_copy):
    ann = open_copy("ann")
    start_s = next(one for one in CALLS_S if ann.browser.start_s < one < ann.browser.end_s)
    ann.browser.select(BoxPlace(0, start_s, start_s + 1, 80, 210))
    with pytest.raises(WhaleviewError, match="needs a verdict"):
        ann.session.selection.keep()
    assert not len(ann.session.boxes.between(0, 130))


def test_the_estimate_says_that_a_model_was_trained_on_its_calls(open_copy, model):
    ann = open_copy("ann")
    box_calls(ann).turn()
    (table,) = scored(ann.store, model, whaleview.Report())
    assert not estimate_recall(table).trained_on
    hashes = table.store.clips.hash[table.store.reviewed][:2]
    adapted = replace(model, manifest=TrainingManifest.of(hashes, np.zeros(2)))
    (table,) = scored(ann.store, adapted, whaleview.Report())
    assert "was trained on 2 of them" in estimate_recall(table).sentences()[1]


def test_a_box_in_conflict_is_said_to_be_left_out(open_copy):
    ann, bob = open_copy("ann"), open_copy("bob")
    start_s = ann.browser.start_s + 10
    for analyst, label in ((ann, 1), (bob, 0)):
        analyst.session.boxes.add(BoxPlace(0, start_s, start_s + 1, 500, 600), label)
        analyst.turn()
    merge_into(ann.store, bob.store)
    (estimate,) = stored_recalls(ann.store)
    assert "leaves out 1 box in conflict" in " ".join(estimate.sentences())
