import threading

import pytest

from whaleview.base.errors import WhaleviewError
from whaleview.review.jobs import JobRunner, JobScope


class Owner:
    """The thread that starts jobs and takes their results."""

    def __init__(self):
        self.errors = []
        self._wakes = threading.Semaphore(0)
        self.runner = JobRunner(self._wakes.release, self.errors.append)
        self.scope = JobScope(self.runner)

    def finish(self):
        while self.runner.thread_count:
            assert self._wakes.acquire(timeout=60)
            self.runner.deliver()


@pytest.fixture
def owner():
    owner = Owner()
    yield owner
    owner.runner.shut_down()


def test_a_result_is_delivered_on_the_owners_thread(owner):
    threads = []
    owner.scope.start(
        "job",
        lambda _: threading.current_thread(),
        lambda worker: threads.extend([worker, threading.current_thread()]),
    )
    owner.finish()
    assert threads[0] is not threads[1] is threading.current_thread()


def test_a_name_has_one_job_in_flight_and_only_the_last_is_delivered(owner):
    may_end = threading.Event()
    started, delivered, discarded = [], [], []

    def work(number):
        started.append(number)
        may_end.wait(60)
        return number

    for number in range(50):
        owner.scope.start(
            "view", lambda _, n=number: work(n), delivered.append, discard=discarded.append
        )
        assert owner.runner.thread_count == 1
    may_end.set()
    owner.finish()
    assert (started, delivered, discarded) == ([0, 49], [49], [0])


def test_a_result_that_was_ready_when_its_scope_closed_is_discarded(owner):
    delivered, discarded = [], []
    owner.scope.start("job", lambda _: "file", delivered.append, discard=discarded.append)
    for thread in threading.enumerate():
        if thread.name == "job":
            thread.join()
    owner.scope.close()
    owner.scope.start("later", lambda _: "late", delivered.append)
    owner.finish()
    assert (delivered, discarded) == ([], ["file"])


@pytest.mark.parametrize("error", [IndexError("a bug"), ValueError("a bug"), WhaleviewError("no")])
def test_no_error_is_swallowed(owner, error):
    def fail(_):
        raise error

    owner.scope.start("in the worker", fail, print)
    owner.scope.start("in the callback", lambda _: None, fail)
    owner.finish()
    assert owner.errors == [error, error]


def test_cancelling_stops_the_work_and_its_updates(owner):
    updates, ends = [], []

    def count_for_ever(progress):
        while True:
            progress("Counting", 0.0)
            yield 1

    owner.scope.stream("count", count_for_ever, updates.append, lambda: ends.append(1), title="x")
    owner.runner.cancel(owner.runner.job_with_progress())
    owner.finish()
    assert (updates, ends, owner.errors) == ([], [1], [])


def test_a_replaced_result_is_discarded_before_its_successor_starts(owner):
    order = []

    def discard(_):
        for thread in threading.enumerate():
            if thread.name == "open":
                thread.join()
        order.append("discarded")

    owner.scope.start("open", lambda _: "a locked store", print, discard=discard)
    owner.scope.start("open", lambda _: order.append("opened"), lambda _: None)
    owner.finish()
    assert order == ["discarded", "opened"]


def test_a_paused_job_waits_until_it_may_go_on_and_can_still_be_dropped(owner):
    has_begun = threading.Barrier(3)
    steps = []

    def work(name, progress):
        has_begun.wait(60)
        progress("", 0.5)
        steps.append(name)

    owner.scope.paused_names = {"kept", "dropped"}
    for name in ("kept", "dropped"):
        owner.scope.start(name, lambda progress, name=name: work(name, progress), lambda _: None)
    has_begun.wait(60)
    owner.scope.drop("dropped")
    owner.scope.start("other", lambda progress: progress("", 0.5), lambda _: steps.append("other"))
    while owner.runner.thread_count > 1:
        owner.runner.deliver()
    assert steps == ["other"]
    owner.scope.paused_names = set()
    owner.finish()
    assert steps == ["other", "kept"]
