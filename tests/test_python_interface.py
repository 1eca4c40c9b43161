"""The rules that every public name keeps, so that it is easy to use from a notebook."""

import dataclasses
import inspect
import os
import re
import subprocess
import sys
import zipfile
from importlib.metadata import PathDistribution
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure

import whaleview
from tests.support import ROOT, noise, read_csv, with_calls, write
from tests.test_docs import examples
from whaleview.charts.chart import Line
from whaleview.store.schema import EventKind

PUBLIC = {name: getattr(whaleview, name) for name in whaleview.__all__}
CLASSES = {
    name: value
    for name, value in PUBLIC.items()
    if inspect.isclass(value) and not issubclass(value, Exception)
}
QUICK = {"folds": 1, "model.em.restarts": 1, "model.em.max_iterations": 2}
MAX_REPR_CHARACTERS = 300
PNG_SIGNATURE = b"\x89PNG"


def public_functions():
    """Return every public function, and every public method of a public class, by name."""
    functions = {name: value for name, value in PUBLIC.items() if inspect.isfunction(value)}
    for class_name, cls in CLASSES.items():
        fields = getattr(cls, "__dataclass_fields__", {})  # whose defaults may be functions
        for name, method in inspect.getmembers(cls, callable):
            if not name.startswith("_") and name not in fields and not inspect.isclass(method):
                functions[f"{class_name}.{name}"] = method
    return functions


FUNCTIONS = public_functions()


def parameters_of(function):
    parameters = inspect.signature(function).parameters
    return {name: parameter for name, parameter in parameters.items() if name != "self"}


def documented_names(value):
    """Return the names that head an entry of a numpydoc section, as in `first, second : int`."""
    docstring = inspect.getdoc(value) or ""
    headings = re.findall(r"^([\w*, ]+?)(?: : .*)?\n    ", docstring, re.MULTILINE)
    return {name.strip(" *") for heading in headings for name in heading.split(",")}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_functions_docstring_names_every_parameter(name):
    assert inspect.getdoc(FUNCTIONS[name])
    assert set(parameters_of(FUNCTIONS[name])) <= documented_names(FUNCTIONS[name])


@pytest.mark.parametrize("name", CLASSES)
def test_a_classs_docstring_names_every_field(name):
    cls = CLASSES[name]
    assert cls.__doc__ and not cls.__doc__.startswith(f"{name}(")  # which dataclass would write
    if dataclasses.is_dataclass(cls):
        public = {field.name for field in dataclasses.fields(cls) if field.name[0] != "_"}
        assert public <= documented_names(cls)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_reports_and_progress_are_optional_and_paths_may_be_text(name):
    for parameter in parameters_of(FUNCTIONS[name]).values():
        annotation = str(parameter.annotation)
        if parameter.name in ("report", "progress"):
            assert parameter.default is None, parameter
        if "pathlib.Path" in annotation:
            assert "str" in annotation, parameter


@pytest.fixture(scope="module")
def source(demo):
    return whaleview.read_source(str(demo[0]), str(demo[1]))


@pytest.fixture(scope="module")
def season(tmp_path_factory):
    """A recording with one call, scanned and added to a store."""
    path = tmp_path_factory.mktemp("season") / "sea_UTC_20090328_000000.wav"
    scan = whaleview.scan(str(write(path, with_calls([30], 130))))
    store = whaleview.Store.in_memory()
    whaleview.add_to_store(store, scan)
    for reviewer in ("ab", "cd"):
        store.record(EventKind.VERDICT, [0], reviewer, label=1)
    return store, scan


def test_everything_that_users_get_has_a_short_repr(source, season, model):
    store, scan = season
    recipe = whaleview.load_recipe("thesis-gmm").changed(QUICK)
    selection = whaleview.select(source, recipe, components=1)
    paths = whaleview.trace_paths(source, range(20), model)
    (score_table,) = whaleview.scored(source, model)
    explanation = model.explain(with_calls([0.5]), 2000)
    examples = [
        whaleview.RunScores(store, model.name),
        *map(whaleview.load_model, whaleview.sample_models()),
        *whaleview.agreements(store),
        *whaleview.annotated_recordings(store),
        *whaleview.daily_presence(store),
        *whaleview.list_deployments(store),
        *scan.detections,
        whaleview.Calendar.of(store),
        whaleview.CepstralFrontEnd(),
        whaleview.Clock(),
        whaleview.OFFERED_CLASSES[0],
        whaleview.Report(skipped=["a.wav: is missing"] * 1000),
        whaleview.adapt(source, "thesis-gmm"),
        whaleview.estimate_precision(score_table),
        whaleview.merge_into(whaleview.Store.in_memory(), store),
        whaleview.survey(source, "thesis-gmm"),
        whaleview.TrainingMonitor(),
        explanation,
        explanation.candidate,
        explanation.frames,
        explanation.pitch,
        model.predict(np.stack([noise()] * 50), 2000),
        paths,
        paths.raster(),
        recipe,
        scan,
        score_table,
        selection,
        selection.test,
        source,
    ]
    assert set(CLASSES.values()) <= set(map(type, examples))
    texts = {type(example).__name__: repr(example) for example in examples}
    assert {name for name, text in texts.items() if len(text) > MAX_REPR_CHARACTERS} == set()
    assert {name for name, text in texts.items() if " object at 0x" in text} == set()


@pytest.mark.parametrize(
    "job",
    [
        lambda store: whaleview.adapt(store, "thesis-gmm"),
        lambda store: whaleview.scored(store, "thesis-gmm"),
        lambda store: whaleview.select(store, "thesis-gmm", components=1),
        lambda store: whaleview.survey(store, "thesis-gmm"),
        lambda store: whaleview.trace_paths(store, model="thesis-gmm"),
        lambda store: whaleview.train(store, whaleview.load_recipe("thesis-gmm").changed(QUICK)),
    ],
    ids=["adapt", "scored", "select", "survey", "trace_paths", "train"],
)
def test_without_a_report_a_skipped_clip_gives_one_warning_at_the_callers_line(job, demo, tmp_path):
    gone = write(tmp_path / "gone.wav", noise())
    (tmp_path / "t.csv").write_text("clip_name,label\ngone.wav,1\n")
    store = whaleview.read_source([demo[0], gone], [demo[1], tmp_path / "t.csv"])
    gone.unlink()
    with pytest.warns(whaleview.SkippedInputWarning, match=r"gone\.wav") as caught:
        job(store)
    assert [warning.filename for warning in caught] == [__file__]


def test_train_reports_its_progress(source):
    fractions = []
    recipe = whaleview.load_recipe("thesis-gmm").changed(QUICK)
    whaleview.train(source, recipe, progress=lambda _stage, fraction: fractions.append(fraction))
    assert max(fractions) > 0


@pytest.mark.parametrize(
    ("rows", "expected"),
    [(2, [3]), ([4, 0], [5, 1]), (range(2), [1, 2]), (slice(-1, None), [240]), ([], [])],
)
def test_rows_may_be_given_in_any_usual_way(source, tmp_path, rows, expected):
    whaleview.export(source, "kaggle", str(tmp_path / "out.csv"), rows)
    names = [row["clip_name"] for row in read_csv(tmp_path / "out.csv")]
    assert names == [f"synthetic{number:03}.wav" for number in expected]


def test_rows_may_be_a_mask_and_bad_rows_are_a_clear_error(source, tmp_path):
    whaleview.export(source, "kaggle", tmp_path / "out.csv", source.clips.label == 1)
    assert {row["label"] for row in read_csv(tmp_path / "out.csv")} == {"1"}
    for rows in (240, [0.5], ["synthetic001.wav"], [True]):
        with pytest.raises(whaleview.WhaleviewError, match="store of 240 clips"):
            whaleview.export(source, "kaggle", tmp_path / "out.csv", rows)


def test_one_score_table_stands_for_a_list_of_one(source, model):
    score_tables = whaleview.scored(source, model)
    alone = list(whaleview.suspects_table(score_tables[0]))
    assert alone == list(whaleview.suspects_table(score_tables))
    assert len(alone) == 1 + len(source)


def test_a_chart_gives_a_figure_and_shows_itself_in_a_notebook(tmp_path):
    line = Line(np.arange(3), np.array([2, 0, 1]), "$a^$")
    chart = whaleview.Chart("$b^$", "x", "y", [line], x_names=["$c^$"])
    figure = chart.figure()
    assert isinstance(figure, Figure)
    assert figure.axes[0].lines[0].get_ydata().tolist() == [2, 0, 1]
    figure.savefig(tmp_path / "own.pdf")  # which would fail if the names were read as formulas
    assert chart._repr_png_().startswith(PNG_SIGNATURE)
    assert whaleview.draw_charts([chart] * 4).axes[3].get_subplotspec().rowspan == range(1, 2)
    whaleview.save_charts(chart, str(tmp_path / "one.svg"))
    assert "$b^$" in ElementTree.parse(tmp_path / "one.svg").getroot().itertext()
    with pytest.raises(whaleview.WhaleviewError, match="no chart"):
        whaleview.draw_charts([])


def test_importing_whaleview_needs_only_the_standard_library():
    """run.py imports it before anything is installed, and the command line must start at once."""
    subprocess.run([sys.executable, "-S", "-c", "import whaleview"], cwd=ROOT, check=True)


def test_the_names_can_be_listed_and_a_wrong_one_is_an_attribute_error():
    assert {"train", "Store", "__version__"} <= set(dir(whaleview))
    assert not hasattr(whaleview, "trian")


def without_type_arguments(revealed):
    """Drop what is inside square brackets, where numpy's own types mention Any."""
    while re.search(r"\[[^][]*\]", revealed):
        revealed = re.sub(r"\[[^][]*\]", "", revealed)
    return revealed


def test_a_wheel_has_the_version_and_gives_mypy_real_types(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True)
    site = tmp_path / "site"
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(site)
    assert PathDistribution(next(site.glob("*.dist-info"))).version == whaleview.__version__
    assert (site / "whaleview" / "py.typed").exists()
    assert (site / "whaleview" / "__init__.pyi").exists()

    names = [*PUBLIC, "__version__"]
    lines = [f"reveal_type(whaleview.{name})" for name in names]
    (tmp_path / "script.py").write_text("\n".join(["import whaleview", *lines, "whaleview.trian"]))
    blocks = [code for _, code in examples(ROOT / "docs" / "python.md")]
    mixed_paths = 'from pathlib import Path\nmodel.score(["a.wav", Path("b.wav")])'
    (tmp_path / "examples.py").write_text("\n".join([*blocks, mixed_paths]))
    checked = subprocess.run(
        [
            sys.executable,
            "-m",
            "mypy",
            "--strict",
            "--cache-dir",
            os.devnull,
            "script.py",
            "examples.py",
        ],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(site)},
        capture_output=True,
        text=True,
    )
    revealed = re.findall(r'Revealed type is "(.*)"', checked.stdout)
    for name, text in zip(names, revealed, strict=True):
        assert not re.search(r"\bAny\b", without_type_arguments(text)), f"{name}: {text}"
    (error,) = re.findall(r"error: (.*)", checked.stdout)
    assert 'no attribute "trian"' in error


@pytest.mark.parametrize(
    "call",
    [
        lambda path: whaleview.train(path, whaleview.load_recipe("thesis-gmm")),
        lambda path: whaleview.adapt(path, whaleview.load_model()),
        lambda path: whaleview.export(path, "csv", "out.csv"),
        lambda path: whaleview.merge_into(whaleview.Store.in_memory(), path),
        lambda path: whaleview.import_files(path, "clips"),
        whaleview.daily_presence,
    ],
)
def test_a_path_in_place_of_a_store_says_how_to_open_it(call):
    with pytest.raises(whaleview.WhaleviewError, match="read_source"):
        call("review.h5")


def test_a_path_may_start_in_the_home_folder(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    whaleview.Store.create("~/mine.h5").close()
    with whaleview.Store.open("~/mine.h5") as store:
        whaleview.export(store, "kaggle", "~/out.csv")
    assert (tmp_path / "out.csv").read_text().startswith("clip_name")
