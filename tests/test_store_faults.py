import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from tests.support import ROOT
from whaleview import Store, merge_into
from whaleview.store.naming import add_clips
from whaleview.store.schema import Clips, EventKind


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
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
        self.verdicts, self.undone, self.own = (
            [set(), set(), set()],
            [set(), set(), set()],
            [[], [], []],
        )

    def standing(self, who, clip):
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
            (action, clip, label, frozenset(x[0] for x in self.standing(who, clip)))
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

    @rule(who=WHO, crash=st.booleans())
    def reopen(self, who, crash):
        self.stores[who]._disk.unlock() if crash else self.stores[who].close()
        self.stores[who] = Store.open(self.stores[who].path)

    @invariant()
    def labels_are_the_models(self):
        for who, store in enumerate(self.stores):
            assert len(store) == 3
            for clip in range(3):
                labels = {one[2] for one in self.standing(who, clip)} or {0}
                assert store.clips.conflict[store.row(str(clip))] == (len(labels) > 1)
                assert store.label(str(clip)) == (labels.pop() if len(labels) == 1 else -1)

    def teardown(self):
        for store in self.stores:
            store.close()
        self.folder.cleanup()


TestTeam = Team.TestCase
TestTeam.settings = settings(max_examples=30, stateful_step_count=30)
