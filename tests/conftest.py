import os
import shutil
import sys
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

import whaleview
from tests import systems
from tests.birds import teach_bird
from tests.checkouts import Checkout
from tests.downsweeps import teach_downsweep
from tests.support import DATA, NO_DATA, logged
from whaleview.cli import main
from whaleview.importing.demo import make_demo

collect_ignore = ["installer"]  # it needs Wine, so it runs only when it is named
os.environ["QT_QPA_PLATFORM"] = "offscreen"
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "only_on(*platforms): exists only on these systems")
    config.addinivalue_line("markers", "wine_lacks(reason): runs on Windows, but not under Wine")


def pytest_collection_modifyitems(config, items):
    systems.select(config, items)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    reason = str(report.longrepr)
    is_excused = systems.WINE_LACKS in reason or (NO_DATA in reason and not DATA.exists())
    if report.skipped and os.environ.get("WHALEVIEW_NO_SKIPS") and not is_excused:
        report.outcome, report.longrepr = (
            "failed",
            f"Nothing may be skipped here: {report.longrepr}",
        )
    return report


def move_user_folders(home, monkeypatch):
    for kind in ("CACHE", "CONFIG", "DATA", "STATE"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(home / kind.lower()))
    for kind in ("LOCAL_APPDATA", "APPDATA"):
        monkeypatch.setenv(f"WIN_PD_OVERRIDE_{kind}", str(home))
    if sys.platform == "darwin":  # where no other variable moves the log
        monkeypatch.setenv("HOME", str(home))


@pytest.fixture(scope="session", autouse=True)
def shared_fixtures_folders(tmp_path_factory):
    """Fixtures that last longer than a test are made before it has folders of its own."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        move_user_folders(tmp_path_factory.mktemp("home"), monkeypatch)
        yield


@pytest.fixture(autouse=True)
def own_folders(tmp_path_factory, monkeypatch):
    """No test sees the user's settings, caches and log, or another test's."""
    move_user_folders(tmp_path_factory.mktemp("home"), monkeypatch)


@pytest.fixture(scope="session")
def data():
    if not DATA.exists():
        pytest.skip(NO_DATA)
    return DATA


@pytest.fixture(scope="session")
def model():
    return whaleview.load_model()


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The demo's folder of clips and its table. Do not change them."""
    return make_demo(tmp_path_factory.mktemp("demo"))


@pytest.fixture(scope="session")
def bird(tmp_path_factory):
    """Two annotated songs, and three classes' models from one. Do not change them."""
    return teach_bird(tmp_path_factory.mktemp("bird"))


@pytest.fixture(scope="session")
def downsweeps(tmp_path_factory):
    """Two sets of annotated recordings, and a model from five boxes in one. Do not change them."""
    return teach_downsweep(tmp_path_factory.mktemp("downsweeps"))


@pytest.fixture(scope="session")
def installed_checkout(tmp_path_factory):
    """A stand-in for whaleview's folder, which run.py has set up. Change only a copy."""
    checkout = Checkout.create(tmp_path_factory.mktemp("installed"))
    checkout.run("install")
    return checkout


@pytest.fixture
def clips(demo, tmp_path):
    """Forty of the demo's clips, which a test may change."""
    (folder := tmp_path / "clips").mkdir()
    for path in sorted(demo[0].iterdir())[:40]:
        shutil.copy(path, folder)
    return folder


@pytest.fixture
def store(clips, demo, tmp_path):
    with whaleview.Store.create(tmp_path / "review.h5") as store:
        whaleview.import_files(store, [clips], [demo[1]])
        yield store


@dataclass
class Ran:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        ran = Ran(stop.value.code, *capsys.readouterr())
        assert ran.status == status, ran.err + logged()
        return ran

    return run
