import subprocess
import sys
import tempfile
from itertools import count
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from tests.stores import everything_in
from tests.support import ROOT, plain_labels
from whaleview import Store, merge_into
from whaleview.store.naming import add_clips
from whaleview.store.schema import Clips, EventKind, Observations


@pytest.mark.only_on("linux", "darwin")  # it forks
def test_a_thousand_faults_lose_no_saved_verdict(tmp_path):
    ran = subprocess.run(
        [sys.executable, "-m", "tests.faults", tmp_path], cwd=ROOT, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr
    assert int(ran.stdout.split()[0]) >= 1000


WHO = st.integers(0, 2)


class Team(RuleBasedStateMachine):
    """Three reviewers' stores, beside a model of them made of plain sets."""

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.stores = [Store.create(Path(self.folder.name) / f"{who}.h5") for who in range(3)]
        for who, store in enumerate(self.stores):
            order = [(clip + who) % 3 for clip in range(3)]
            with store.changing() as contents:
                hashes = [clip + 1 for clip in order]
                add_clips(
                    contents.clips,
                    Clips(
                        3,
                        name=list(map(str, order)),
                        hash=hashes,
                        first_hash=hashes,
                        original_label=0,
                    ),
                )
        # A verdict is (action, clip, label, the actions that it replaced).
        self.verdicts = [set(), set(), set()]
        self.undone = [set(), set(), set()]
        self.own = [[], [], []]
        self.added = [set(), set(), set()]  # the names of the clips that drafts have added
        self.sizes = [{}, {}, {}]  # each clip's observed file size, until a crash may lose it
        self.pending = [None, None, None]  # a prepared save, with the name that it adds
        self.snapshots = []  # each with what it held when it was taken
        self.numbers = count(1)

    def current(self, who, clip):
        live = [
            one for one in self.verdicts[who] if one[1] == clip and one[0] not in self.undone[who]
        ]
        return [one for one in live if not any(one[0] in other[3] for other in live)]

    @rule(who=WHO, clips=st.sets(WHO, min_size=1), label=WHO)
    def judge(self, who, clips, label):
        store = self.stores[who]
        action = store.record(
            EventKind.VERDICT, [store.row(str(clip)) for clip in clips], str(who), label=label
        )
        self.verdicts[who] |= {
            (action, clip, label, frozenset(x[0] for x in self.current(who, clip)))
            for clip in clips
        }
        self.own[who].append(action)

    @rule(who=WHO)
    def undo(self, who):
        if self.own[who]:
            self.stores[who].undo(action := self.own[who].pop())
            self.undone[who].add(action)

    @rule(who=WHO, other=WHO)
    def merge(self, who, other):
        merge_into(self.stores[who], Store.open(self.stores[other].path, read_only=True))
        self.verdicts[who] |= self.verdicts[other]
        self.undone[who] |= self.undone[other]
        self.added[who] |= self.added[other]

    @rule(who=WHO, clip=WHO)
    def observe(self, who, clip):
        store = self.stores[who]
        size = next(self.numbers)
        store.record_observations(
            Observations(1, row=store.row(str(clip)), hash=clip + 1, file_size=size)
        )
        self.sizes[who][clip] = size

    @rule(who=WHO, has_draft=st.booleans())
    def prepare(self, who, has_draft):
        self.discard(who)
        snapshot = self.stores[who].snapshot()
        self.snapshots.append((snapshot, everything_in(snapshot)))
        draft = None
        names = set()
        if has_draft:
            draft = Store.copy_of(snapshot)
            names.add(f"added{next(self.numbers)}")
            with draft.changing() as contents:
                add_clips(contents.clips, Clips(1, name=list(names)))
        self.pending[who] = snapshot.prepare_save(draft), names

    @precondition(lambda self: any(self.pending))
    @rule(who=WHO, label=WHO)
    def judge_and_commit(self, who, label):
        who = next(one % 3 for one in range(who, who + 3) if self.pending[one % 3])
        prepared, names = self.pending[who]
        self.pending[who] = None
        self.judge(who, {label}, label)
        if self.stores[who].commit(prepared):
            self.added[who] |= names

    @rule(who=WHO)
    def discard(self, who):
        if self.pending[who]:
            self.pending[who][0].discard()
            self.pending[who] = None

    @rule(who=WHO)
    def checkpoint(self, who):
        store = self.stores[who]
        store.checkpoint()
        assert plain_labels(store.path) == dict(zip(store.names, store.clips.label, strict=True))

    @rule(who=WHO, crash=st.booleans())
    def reopen(self, who, crash):
        if crash:
            self.stores[who]._files.unlock()
            self.sizes[who] = {}
        else:
            self.stores[who].close()
        self.stores[who] = Store.open(self.stores[who].path)

    @invariant()
    def labels_are_the_models(self):
        for who, store in enumerate(self.stores):
            assert sorted(store.names) == sorted(["0", "1", "2", *self.added[who]])
            for clip, size in self.sizes[who].items():
                assert store.clips.file_size[store.row(str(clip))] == size
            for clip in range(3):
                labels = {one[2] for one in self.current(who, clip)} or {0}
                assert store.clips.conflict[store.row(str(clip))] == (len(labels) > 1)
                assert store.label(str(clip)) == (labels.pop() if len(labels) == 1 else -1)

    @invariant()
    def snapshots_never_change(self):
        for snapshot, held in self.snapshots:
            assert everything_in(snapshot) == held

    def teardown(self):
        for store in self.stores:
            store.close()
        self.folder.cleanup()


TestTeam = Team.TestCase
TestTeam.settings = settings(max_examples=30, stateful_step_count=30)
