"""The Evaluation panel's matrix of several classes."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

import whaleview
from tests.birds import MAPPING, TAUGHT


def window_on(launch, folder, models, tmp_path):
    with whaleview.Store.create(tmp_path / "bird.h5") as store:
        whaleview.import_files(store, folder, folder / "annotations.csv", MAPPING)
    return launch(tmp_path / "bird.h5", models=models).settle()


def cells(table):
    size = range(table.rowCount())
    return [[int(table.item(row, column).text() or 0) for column in size] for row in size]


def test_the_matrix_follows_verdicts_and_a_cell_opens_its_clips(launch, bird, model, tmp_path):
    models = sorted(bird.models, key=lambda one: one.card.class_name)
    app = window_on(launch, bird.song, [*models, model], tmp_path)
    app.session.classes.choose("fall")
    panel = app.settle().panel("evaluation")
    panel.tabs.setCurrentWidget(panel.confusion)
    table = app.settle() and panel.confusion.table
    before = cells(table)
    assert before == whaleview.class_confusion(whaleview.scored(app.store, models))["unseen"]
    assert "&lt;b&gt;flat" in table.verticalHeaderItem(0).toolTip()

    middle = table.visualItemRect(table.item(1, 1)).center()
    QTest.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=middle)
    assert len(app.settle().rows) == before[1][1] > 0
    assert np.all(app.store.clips.label[app.rows] == 1)
    changes = np.subtract(cells(app.do("no") and table), before)
    assert changes[1, 1] == -1 and changes[-1, 1] == 1 and np.abs(changes).sum() == 2

    app.answers.append(tmp_path / "figure.svg")
    app.push(panel, "Save figure…")
    assert "Likeliest class" in (tmp_path / "figure.svg").read_text()


def test_a_cell_chooses_its_class_and_all_models_follow_the_threshold(launch, bird, tmp_path):
    models = sorted(bird.models, key=lambda one: one.card.class_name)
    app = window_on(launch, bird.song, models, tmp_path)
    app.session.classes.choose("fall")
    panel = app.settle().panel("evaluation")
    panel.tabs.setCurrentWidget(panel.confusion)
    table = app.settle() and panel.confusion.table
    assert cells(table)[2] == [0, 0, 16, 0]
    app.session.models.set_threshold(1)
    assert cells(app.settle() and table)[2] == [0, 0, 0, 16]
    expected = whaleview.class_confusion(whaleview.scored(app.store, models), [1, 1, 1])
    assert cells(table) == expected["unseen"]
    assert "threshold of 1.00" in panel.confusion.caption.text()

    middle = table.visualItemRect(table.item(2, 3)).center()
    QTest.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=middle)
    assert app.settle().session.classes.name == app.session.models.active.card.class_name == "rise"
    assert app.store.clips.label[app.rows].tolist() == [1] * 16


def test_the_matrix_is_there_when_the_chosen_class_cannot_be_measured(launch, bird, tmp_path):
    app = window_on(launch, bird.lesson, bird.models, tmp_path)
    app.session.classes.choose("slow rise")
    panel = app.settle().panel("evaluation")
    assert panel.confusion.isVisible() and "needs a model" in panel.notes.toPlainText()
    assert panel.confusion.groups.currentText().startswith("Trained on")
    assert len(cells(panel.confusion.table)) == len(TAUGHT) + 1
    app.do("blind")
    assert not panel.confusion.isVisible()
