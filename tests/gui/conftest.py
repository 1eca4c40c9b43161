import gc

import pytest
from PySide6.QtWidgets import QApplication

from tests.gui.driver import Driver


@pytest.fixture
def launch(qapp, model, monkeypatch):
    """Opens windows, and afterwards checks that closing them leaves no widget behind."""
    drivers = []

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
