import gc
import shutil

import pytest
from PySide6.QtWidgets import QApplication

from tests.gui.driver import Driver
from tests.gui.two_sites import two_sites
from whaleview.gui.views import banner


@pytest.fixture
def launch(qapp, model, monkeypatch):
    """Opens windows, and afterwards checks that closing them leaves no widget behind."""
    drivers = []
    # Or a note would go by itself, on a slow machine, before the test had read it.
    monkeypatch.setattr(banner, "TICK_MS", 3_600_000)

    def run(*paths, models=None, **request):
        drivers.append(Driver(models or [model], monkeypatch.setattr, *paths, **request))
        return drivers[-1]

    # As in the program, only the window's thread may collect garbage.
    gc.disable()
    yield run
    for driver in drivers:
        driver.destroy()
    gc.collect()
    gc.enable()
    assert not [widget for widget in QApplication.topLevelWidgets() if widget.isVisible()]


@pytest.fixture
def app(launch, clips, demo, tmp_path):
    return launch(clips, tables=[demo[1]], store=tmp_path / "review.h5").settle()


@pytest.fixture(scope="session")
def scanned_sites(tmp_path_factory):
    return two_sites(tmp_path_factory.mktemp("sites") / "sea")


@pytest.fixture
def season(launch, scanned_sites, tmp_path):
    """A window on a copy of the two sites."""
    folder = shutil.copytree(scanned_sites.parent, tmp_path / "sea")
    return launch(folder / scanned_sites.name).settle()
