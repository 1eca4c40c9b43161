"""The lock files agree with pyproject.toml and with each other, on every system."""

import re
import tomllib
from itertools import product

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from bootstrap import environment, pythons
from tests.support import ROOT

UPDATE = "Run: .venv/bin/python requirements/update.py"
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
PROGRAM = PYPROJECT["project"]["dependencies"]
EXTRAS = PYPROJECT["project"]["optional-dependencies"]
ASKED_FOR = {
    "build": PYPROJECT["build-system"]["requires"] + PYPROJECT["dependency-groups"]["build"],
    "run": PROGRAM,
    "dask": PROGRAM + EXTRAS["dask"],
    "lint": PROGRAM + EXTRAS["lint"],
    "test": PROGRAM + EXTRAS["test"] + EXTRAS["dask"],
}
SYSTEMS = [
    {
        "sys_platform": system,
        "platform_machine": machine,
        "python_version": version,
        "python_full_version": f"{version}.9",
    }
    for (system, machine), version in product(
        [
            ("win32", "AMD64"),
            *(("darwin", machine) for machine in pythons.OLDEST_MACOS),
            *(("linux", machine) for machine in pythons.OLDEST_GLIBC),
        ],
        pythons.VERSIONS,
    )
]


def entries(name):
    """Each library's requirement, and the hashes and comments below it."""
    text = (ROOT / "requirements" / f"{name}.txt").read_text("utf-8")
    found = re.findall(r"^([^\s#][^\\\n]*).*\n((?: .*\n)*)", text, re.MULTILINE)
    assert found
    return [(Requirement(line), details) for line, details in found]


def applying(requirements, system):
    return [one for one in requirements if not one.marker or one.marker.evaluate(system)]


def versions(name, system):
    pins = applying([pin for pin, _ in entries(name)], system)
    return {pin.name: str(pin.specifier).removeprefix("==") for pin in pins}


def test_every_extra_can_be_installed():
    assert {*environment.LOCKED_EXTRAS, *environment.UNLOCKED_EXTRAS} == set(EXTRAS)
    assert {path.stem for path in (ROOT / "requirements").glob("*.txt")} == set(ASKED_FOR)


@pytest.mark.parametrize("name", ASKED_FOR)
def test_a_lock_has_what_pyproject_asks_for(name):
    constraints = list(map(Requirement, PYPROJECT["tool"]["uv"]["constraint-dependencies"]))
    for system in SYSTEMS:
        locked = versions(name, system)
        for wanted in applying(map(Requirement, ASKED_FOR[name]), system):
            version = locked.get(canonicalize_name(wanted.name))
            assert version and version in wanted.specifier, f"{wanted} on {system}. {UPDATE}"
        for limit in constraints:
            version = locked.get(canonicalize_name(limit.name))
            assert not version or version in limit.specifier, f"{limit}. {UPDATE}"


@pytest.mark.parametrize("name", ASKED_FOR)
def test_a_lock_has_nothing_that_pyproject_no_longer_asks_for(name):
    direct = {pin.name for pin, details in entries(name) if "whaleview (pyproject" in details}
    assert direct, UPDATE
    assert direct <= {canonicalize_name(Requirement(one).name) for one in ASKED_FOR[name]}, UPDATE


@pytest.mark.parametrize("name", ASKED_FOR)
def test_a_lock_gives_one_version_with_its_hashes_and_names_no_index(name):
    for pin, details in entries(name):
        assert re.fullmatch(r"==[\w.]+", str(pin.specifier)) and "--hash=sha256:" in details
    assert "://" not in (ROOT / "requirements" / f"{name}.txt").read_text("utf-8")


def test_installing_one_lock_changes_no_library_of_another():
    for system in SYSTEMS:
        chosen = {}
        for name in ASKED_FOR:
            for library, version in versions(name, system).items():
                assert chosen.setdefault(library, version) == version, f"{library}. {UPDATE}"
